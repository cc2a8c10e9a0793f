//! Tells at what time of day an [`Instant`] was.

use std::time::{Instant, SystemTime};

const READINGS: usize = 3;

/// What both clocks showed at once.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub instant: Instant,
    pub time: SystemTime,
}

impl Moment {
    pub(super) fn now() -> Self {
        Self::read(Instant::now, SystemTime::now)
    }

    pub(super) fn time_of(self, earlier: Instant) -> SystemTime {
        self.time - self.instant.saturating_duration_since(earlier)
    }

    /// A thread can be put aside between one clock and the other. That would date some calls too
    /// late, and show them after those that followed them. So the quickest reading is taken.
    fn read(monotonic: impl Fn() -> Instant, wall: impl Fn() -> SystemTime) -> Self {
        let timed_reading = |_| {
            let moment = Self { instant: monotonic(), time: wall() };
            (monotonic() - moment.instant, moment)
        };
        let quickest = (0..READINGS).map(timed_reading).min_by_key(|(took, _)| *took);
        quickest.expect("there are several readings").1
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;

    #[test]
    fn a_pause_between_any_two_looks_at_a_clock_moves_no_time() {
        let start = Instant::now();
        for paused_before in 0..3 * READINGS {
            let looks = Cell::new(0);
            let elapsed = || match looks.replace(looks.get() + 1) < paused_before {
                true => Duration::ZERO,
                false => Duration::from_millis(30),
            };
            let moment = Moment::read(|| start + elapsed(), || UNIX_EPOCH + elapsed());
            assert_eq!(moment.time_of(start), UNIX_EPOCH, "paused before look {paused_before}");
        }
    }
}
