//! From no instance to one that is ready for calls: handshake, listing and back-off.

use std::mem;
use std::time::Duration;

use tokio::time::Instant;

use super::calls::Slot;
use super::{Action, Phase, Supervisor};
use crate::protocol::{Answer, Params, Revision};
use crate::supervisor::failure::Cause;
use crate::supervisor::handshake::{Handshake, Pages, Step, stamp};

/// A guest has `--timeout` to start, but no less than this: an interpreter may need it.
const MIN_STARTUP: Duration = Duration::from_secs(5);

/// The wait after a failed start doubles from the first of these to the second.
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(30);

/// After this many failed starts, only a call causes another.
const UNPROMPTED_STARTS: u32 = 4;

/// The least time between listings, so that a guest whose tools never stop changing still serves.
const RELIST_GAP: Duration = Duration::from_millis(250);

/// The supervisor's own requests. The one outstanding is always the last it sent.
pub(super) struct Startup {
    work: Work,
    deadline: Instant,
    has_read: bool,
}

pub(super) enum Work {
    Greeting(Handshake),
    Listing(Revision, Pages),
}

impl Work {
    pub(super) fn listing(revision: Revision) -> Self {
        Self::Listing(revision, Pages::default())
    }
}

impl Startup {
    pub(super) fn next_deadline(&self) -> Instant {
        match &self.work {
            Work::Greeting(handshake) => {
                handshake.silent_at().unwrap_or(self.deadline).min(self.deadline)
            }
            Work::Listing(..) => self.deadline,
        }
    }
}

impl Supervisor {
    pub(crate) fn handle_started(&mut self, now: Instant) {
        (self.last_id, self.forgotten_id, self.has_served) = (0, None, false);
        let (handshake, step) = Handshake::begin(self.expect_legacy);
        self.begin(Work::Greeting(handshake), now);
        self.take_step(step, now);
    }

    /// `problem` names the file and its fault. It is not tried again.
    pub(crate) fn handle_unloadable(&mut self, problem: String) {
        let cause = Cause::Unloadable(problem);
        self.fail_queued(&cause);
        self.actions.push_back(Action::Unlisted(cause.clone()));
        self.phase = Phase::Closed(cause);
    }

    pub(super) fn begin(&mut self, work: Work, now: Instant) {
        let deadline = now + self.startup_time();
        self.phase = Phase::Starting(Startup { work, deadline, has_read: false });
    }

    pub(super) fn ask_for_tools(&mut self, revision: Revision, params: Params) {
        if params.fields.is_empty() {
            self.relist_at = None;
        }
        self.ask("tools/list", &stamp(params, revision));
    }

    pub(super) fn handle_reading(&mut self, now: Instant) {
        if let Phase::Starting(Startup { work: Work::Greeting(handshake), has_read, .. }) =
            &mut self.phase
        {
            *has_read = true;
            handshake.handle_reading(now);
        }
    }

    pub(super) fn handle_startup_reply(&mut self, reply: Result<Answer, String>, now: Instant) {
        let Phase::Starting(startup) = &mut self.phase else { return };
        let (revision, listed) = match (&mut startup.work, reply) {
            (Work::Greeting(handshake), Ok(answer)) => {
                let step = handshake.handle_answer(&answer);
                return self.take_step(step, now);
            }
            (Work::Greeting(_), Err(problem)) => {
                return self.handle_no_answer(Cause::BadReply(problem), now);
            }
            (Work::Listing(revision, _), Err(problem)) => {
                (*revision, Err(Cause::BadReply(problem)))
            }
            (&mut Work::Listing(revision, ref mut pages), Ok(answer)) => match pages.push(answer) {
                Ok(Some(next)) => return self.ask_for_tools(revision, next),
                Ok(None) => (revision, Ok(mem::take(&mut pages.tools))),
                Err(problem) => (revision, Err(Cause::Refused(problem))),
            },
        };
        self.actions.push_back(match listed {
            Ok(tools) => Action::Listed { tools, is_legacy: !revision.is_modern() },
            Err(cause) => Action::Unlisted(cause),
        });
        (self.failed_starts, self.needs_listing) = (0, false);
        self.relist_after = Some(now + RELIST_GAP);
        self.relist_at = self.relist_at.and(self.relist_after);
        self.phase = Phase::Ready { revision, slot: Slot::Free };
    }

    pub(super) fn handle_startup_idle(&mut self, unfinished: u64, now: Instant) {
        self.handle_no_answer(Cause::Stalled { unfinished }, now);
    }

    pub(super) fn expire_startup(&mut self, now: Instant) {
        let Phase::Starting(startup) = &self.phase else { return };
        if startup.deadline <= now {
            self.fail_startup(Cause::Timeout(self.startup_time()), now);
        } else if startup.next_deadline() <= now {
            self.handle_no_answer(Cause::Timeout(self.startup_time()), now);
        }
    }

    pub(super) fn fail_startup(&mut self, cause: Cause, now: Instant) {
        if let Phase::Starting(Startup {
            work: Work::Greeting(handshake), has_read: true, ..
        }) = &self.phase
        {
            // The probe itself may be what it could not bear, so the next instance opens the other
            // way. That is not a crash, unless the time to start is used up.
            self.expect_legacy = handshake.probed_first();
            if self.expect_legacy && !cause.is_deadline() {
                self.actions.push_back(Action::Stop);
                return self.start();
            }
        }
        let retry_in =
            FIRST_BACKOFF.saturating_mul(1 << self.failed_starts.min(16)).min(MAX_BACKOFF);
        self.failed_starts += 1;
        self.needs_listing &= self.failed_starts < UNPROMPTED_STARTS;
        let failure = Cause::CannotStart { cause: cause.clone().into(), retry_in };
        self.fail_queued(&failure);
        self.actions.extend([Action::Unlisted(failure), Action::Stop]);
        self.phase = Phase::BackingOff { cause, until: now + retry_in };
    }

    /// Only `server/discover` may go unanswered.
    fn handle_no_answer(&mut self, cause: Cause, now: Instant) {
        if let Phase::Starting(Startup { work: Work::Greeting(handshake), .. }) = &mut self.phase
            && let Some(step) = handshake.handle_silence()
        {
            self.forgotten_id = Some(self.last_id);
            return self.take_step(step, now);
        }
        self.fail_startup(cause, now);
    }

    fn take_step(&mut self, step: Step, now: Instant) {
        match step {
            Step::Ask(method, params) => drop(self.ask(method, &params)),
            Step::Refused(problem) => self.fail_startup(Cause::Refused(problem), now),
            Step::Agreed(revision) => {
                self.expect_legacy = !revision.is_modern();
                if self.expect_legacy {
                    self.notify("notifications/initialized", &Params::default());
                }
                if let Phase::Starting(startup) = &mut self.phase {
                    startup.work = Work::listing(revision);
                }
                self.ask_for_tools(revision, Params::default());
            }
        }
    }

    fn startup_time(&self) -> Duration {
        self.deadlines.timeout.max(MIN_STARTUP)
    }
}
