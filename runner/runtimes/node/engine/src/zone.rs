//! The local time zone, which wasi-libc lacks. QuickJS is edited to ask for its offsets here.

use std::cell::RefCell;
use std::ffi::c_int;

use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, TimeZone};
use rquickjs::function::Func;
use rquickjs::{Object, Result};

thread_local! {
    static LOCAL: RefCell<TimeZone> = const { RefCell::new(TimeZone::UTC) };
}

pub(crate) fn add(host: &Object<'_>) -> Result<()> {
    host.set("setTimeZone", Func::from(set))?;
    let is_summer = |instant: f64| {
        LOCAL.with_borrow(|zone| zone.to_offset_info(timestamp(instant as i64)).dst().is_dst())
    };
    host.set("isSummerTime", Func::from(is_summer))
}

/// Returns the zone's proper name, or nothing if there is no such zone.
fn set(name: String) -> Option<String> {
    let zone = TimeZone::get(&name).ok()?;
    let name = zone.iana_name()?.to_owned();
    LOCAL.set(zone);
    Some(name)
}

#[unsafe(no_mangle)]
extern "C" fn offset_at_instant(instant: i64) -> c_int {
    LOCAL.with_borrow(|zone| zone.to_offset(timestamp(instant))).seconds()
}

/// A time that is skipped or repeated goes by the offset before the change, as ECMAScript says.
#[unsafe(no_mangle)]
extern "C" fn offset_at_wall_clock(wall_clock: i64) -> c_int {
    let shown = TimeZone::UTC.to_datetime(timestamp(wall_clock));
    match LOCAL.with_borrow(|zone| zone.to_ambiguous_timestamp(shown).offset()) {
        AmbiguousOffset::Unambiguous { offset }
        | AmbiguousOffset::Gap { before: offset, .. }
        | AmbiguousOffset::Fold { before: offset, .. } => offset.seconds(),
    }
}

fn timestamp(milliseconds: i64) -> Timestamp {
    let limit = if milliseconds < 0 { Timestamp::MIN } else { Timestamp::MAX };
    Timestamp::from_second(milliseconds.div_euclid(1000)).unwrap_or(limit)
}
