//! The local time zone, which wasi-libc lacks. These functions replace its own.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::{CString, c_char, c_int};

use jiff::civil::{Date, DateTime};
use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{Span, Timestamp};
use pyo3::prelude::*;

/// 400 years, in seconds.
const CYCLE: i64 = 146_097 * 86_400;

/// A time that is a little short of the end of jiff's.
const LIMIT: i64 = 237_000_000_000;

thread_local! {
    static LOCAL: RefCell<TimeZone> = const { RefCell::new(TimeZone::UTC) };
    /// C keeps pointers to these for as long as it likes.
    static ABBREVIATIONS: RefCell<BTreeSet<CString>> = const { RefCell::new(BTreeSet::new()) };
}

/// wasi-libc's `struct tm`.
#[repr(C)]
struct BrokenDownTime {
    second: c_int,
    minute: c_int,
    hour: c_int,
    day: c_int,
    months_since_january: c_int,
    years_since_1900: c_int,
    days_since_sunday: c_int,
    days_since_new_year: c_int,
    /// Negative if it is not known.
    is_summer: c_int,
    seconds_east: c_int,
    abbreviation: *const c_char,
    nanosecond: c_int,
}

/// `rules` is the zone's file, if it has one. Otherwise `name` is a rule such as `EST5EDT`.
/// Returns whether it is a zone. What is not counts as UTC, as on Linux.
#[pyfunction]
pub(crate) fn set_time_zone(name: &str, rules: Option<&[u8]>) -> bool {
    let zone = rules.map_or_else(|| TimeZone::posix(name), |rules| TimeZone::tzif(name, rules));
    let is_zone = zone.is_ok();
    LOCAL.set(zone.unwrap_or(TimeZone::UTC));
    is_zone
}

#[unsafe(no_mangle)]
extern "C" fn localtime_r<'a>(
    time: &i64,
    out: &'a mut BrokenDownTime,
) -> Option<&'a mut BrokenDownTime> {
    *out = break_down(*time)?;
    Some(out)
}

#[unsafe(no_mangle)]
extern "C" fn mktime(local: &mut BrokenDownTime) -> i64 {
    let Some(time) = combine(local) else { return -1 };
    localtime_r(&time, local).map_or(-1, |_| time)
}

fn break_down(time: i64) -> Option<BrokenDownTime> {
    // C's years go on where jiff's end, and the calendar repeats every 400 of them.
    let beyond = time - time.clamp(-LIMIT, LIMIT);
    let cycles = beyond / CYCLE + beyond.signum();
    let within = Timestamp::from_second(time.checked_sub(cycles.checked_mul(CYCLE)?)?).ok()?;
    LOCAL.with_borrow(|zone| {
        let info = zone.to_offset_info(within);
        let local = info.offset().to_datetime(within);
        let year = i64::from(local.year()) + cycles * 400;
        Some(BrokenDownTime {
            second: local.second().into(),
            minute: local.minute().into(),
            hour: local.hour().into(),
            day: local.day().into(),
            months_since_january: c_int::from(local.month()) - 1,
            years_since_1900: (year - 1900).try_into().ok()?,
            days_since_sunday: local.weekday().to_sunday_zero_offset().into(),
            days_since_new_year: c_int::from(local.day_of_year()) - 1,
            is_summer: info.dst().is_dst().into(),
            seconds_east: info.offset().seconds(),
            abbreviation: keep(info.abbreviation())?,
            nanosecond: 0,
        })
    })
}

/// Fields may be out of their ranges, as the 32nd of a month is.
fn combine(local: &BrokenDownTime) -> Option<i64> {
    let year = i16::try_from(local.years_since_1900.checked_add(1900)?).ok()?;
    let months = Span::new().try_months(local.months_since_january).ok()?;
    let days = i64::from(local.day) - 1;
    let minutes = (days * 24 + i64::from(local.hour)) * 60 + i64::from(local.minute);
    let seconds = Span::new().try_seconds(minutes * 60 + i64::from(local.second)).ok()?;
    let month = DateTime::from(Date::new(year, 1, 1).ok()?.checked_add(months).ok()?);
    let civil = month.checked_add(seconds).ok()?;
    let offset = match LOCAL.with_borrow(|zone| zone.to_ambiguous_timestamp(civil).offset()) {
        AmbiguousOffset::Unambiguous { offset } => offset,
        AmbiguousOffset::Fold { after, .. } if local.is_summer == 0 => after,
        AmbiguousOffset::Gap { after, .. } if local.is_summer > 0 => after,
        AmbiguousOffset::Fold { before, .. } | AmbiguousOffset::Gap { before, .. } => before,
    };
    Some(offset.to_timestamp(civil).ok()?.as_second())
}

fn keep(abbreviation: &str) -> Option<*const c_char> {
    let abbreviation = CString::new(abbreviation).ok()?;
    ABBREVIATIONS.with_borrow_mut(|kept| {
        kept.insert(abbreviation.clone());
        kept.get(&abbreviation).map(|kept| kept.as_ptr())
    })
}
