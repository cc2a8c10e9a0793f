//! A clock that stands still while the runner is not running, so that no guest is blamed for a
//! laptop's sleep or a SIGSTOP.

use std::time::{Duration, Instant};

use crate::clock;

/// While deadlines are running, the driver looks at the clock at least this often.
const BEAT: Duration = Duration::from_millis(250);

/// A look that comes this much later than promised shows that the runner was not running.
const LATE: Duration = Duration::from_millis(750);

#[derive(Default)]
pub(super) struct RunningTime {
    /// How far it is behind the real clock.
    stopped_for: Duration,
    /// The real time by which the next look was promised.
    due: Option<Instant>,
}

impl RunningTime {
    pub(super) fn now(&mut self) -> Instant {
        let real = clock::now();
        if let Some(due) = self.due.take_if(|due| real > *due + LATE) {
            self.stopped_for += real - due;
        }
        self.of(real)
    }

    /// What it showed at a real time that is not long past.
    pub(super) fn of(&self, real: Instant) -> Instant {
        real - self.stopped_for
    }

    /// The real time at which to look next, so as to meet `deadline`, and notice a stop if `is_busy`.
    pub(super) fn next_look(
        &mut self,
        deadline: Option<Instant>,
        is_busy: bool,
    ) -> Option<Instant> {
        self.due = is_busy.then(|| clock::now() + BEAT);
        deadline.map(|deadline| deadline + self.stopped_for).into_iter().chain(self.due).min()
    }
}
