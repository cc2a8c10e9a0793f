//! The local time zone, which wasi-libc lacks.

use std::cell::RefCell;
use std::ffi::c_int;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use rquickjs::function::Func;
use rquickjs::{Object, Result};

thread_local! {
    static LOCAL: RefCell<TimeZone> = const { RefCell::new(TimeZone::UTC) };
}

/// The beginning of wasi-libc's `struct tm`.
#[repr(C)]
struct BrokenDownTime {
    calendar: [c_int; 9],
    seconds_east: c_int,
}

pub(crate) fn add(host: &Object<'_>) -> Result<()> {
    host.set("setTimeZone", Func::from(set))
}

/// Returns the zone's proper name, or nothing if there is no such zone.
fn set(name: String) -> Option<String> {
    let zone = TimeZone::get(&name).ok()?;
    let name = zone.iana_name()?.to_owned();
    LOCAL.set(zone);
    Some(name)
}

/// The recipe has QuickJS call this in place of `localtime_r`. It reads only the offset.
#[unsafe(no_mangle)]
extern "C" fn local_offset<'a>(time: &i64, out: &'a mut BrokenDownTime) -> &'a mut BrokenDownTime {
    let limit = if *time < 0 { Timestamp::MIN } else { Timestamp::MAX };
    let time = Timestamp::from_second(*time).unwrap_or(limit);
    out.seconds_east = LOCAL.with_borrow(|zone| zone.to_offset(time)).seconds();
    out
}
