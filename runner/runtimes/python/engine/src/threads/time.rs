//! Sleeping, and C's deadlines.

use std::ffi::{c_int, c_uint};
use std::time::Duration;

use libc::{clockid_t, timespec};
use wasip2::clocks::monotonic_clock::{Instant, now};
use wasip2::clocks::wall_clock;

use super::scheduler::{Wait, wait};
use super::turns;

#[derive(Clone, Copy)]
#[repr(u32)]
pub(super) enum Clock {
    Wall = 0,
    Monotonic,
}

impl From<clockid_t> for Clock {
    fn from(clock: clockid_t) -> Self {
        // SAFETY: each is a pointer, by which wasi-libc tells them apart.
        let address = |clock| unsafe { std::mem::transmute::<clockid_t, usize>(clock) };
        if address(clock) == address(libc::CLOCK_REALTIME) { Self::Wall } else { Self::Monotonic }
    }
}

pub(crate) fn after(duration: Duration) -> Instant {
    now().saturating_add(nanoseconds(duration))
}

/// When `clock` will show `time`.
pub(super) fn instant_of(clock: Clock, time: &timespec) -> Instant {
    match clock {
        Clock::Monotonic => nanoseconds(duration_of(time)),
        Clock::Wall => {
            let wall = wall_clock::now();
            after(duration_of(time).saturating_sub(Duration::new(wall.seconds, wall.nanoseconds)))
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn clock_nanosleep(
    clock: clockid_t,
    flags: c_int,
    time: &timespec,
    _left: *mut timespec,
) -> c_int {
    let is_absolute = flags & libc::TIMER_ABSTIME != 0;
    sleep_until(if is_absolute { instant_of(clock.into(), time) } else { after(duration_of(time)) })
}

#[unsafe(no_mangle)]
extern "C" fn nanosleep(time: &timespec, _left: *mut timespec) -> c_int {
    sleep_until(after(duration_of(time)))
}

#[unsafe(no_mangle)]
extern "C" fn usleep(microseconds: c_uint) -> c_int {
    sleep_until(after(Duration::from_micros(microseconds.into())))
}

#[unsafe(no_mangle)]
extern "C" fn sleep(seconds: c_uint) -> c_int {
    sleep_until(after(Duration::from_secs(seconds.into())))
}

fn sleep_until(end: Instant) -> c_int {
    if end <= now() {
        turns::give_way();
    } else {
        wait(&Wait { until: Some(end), ..Wait::default() });
    }
    0
}

fn duration_of(time: &timespec) -> Duration {
    Duration::new(time.tv_sec.try_into().unwrap_or(0), time.tv_nsec.try_into().unwrap_or(0))
}

fn nanoseconds(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}
