//! Every moment at which a connection must act, by name, and what it does then.
//!
//! A timer is read off the state, not stored beside it. A call's deadline moves with its progress,
//! with a question and with whoever is first in the queue, so a stored one could be left stale.

use std::time::Instant;

use super::state::{Connection, Phase};
use crate::supervisor::Cause;
use crate::supervisor::queue::Waiting;

#[derive(Clone, Copy)]
enum Timer {
    /// The handshake has taken too long.
    Greeting,
    /// `server/discover` has been ignored.
    Silence,
    /// A guest that has been greeted has not gone idle.
    Settling,
    /// A client has not answered the guest's question.
    Question,
    /// A call is late, or the guest has not let go of one that was abandoned.
    Call,
    /// A listing is late.
    Listing,
    /// A list has changed, and there is room to ask for it.
    Relist,
    /// Its subscriptions have changed, and it may be told again.
    Resubscribe,
    /// It has computed for `--max-time` with no call.
    Runaway,
    /// It has had nothing to do for `--idle-timeout`.
    Idle,
}

/// In the order in which they go off, when several are due.
const TIMERS: [Timer; 10] = [
    Timer::Greeting,
    Timer::Silence,
    Timer::Settling,
    Timer::Question,
    Timer::Call,
    Timer::Listing,
    Timer::Relist,
    Timer::Resubscribe,
    Timer::Runaway,
    Timer::Idle,
];

impl Connection {
    pub(crate) fn next_deadline(&self, waiting: Option<Waiting>) -> Option<Instant> {
        TIMERS.into_iter().filter_map(|timer| self.when(timer, waiting)).min()
    }

    pub(crate) fn handle_time(&mut self, waiting: Option<Waiting>, now: Instant) {
        self.note_idleness(now);
        for timer in TIMERS {
            if self.when(timer, waiting).is_some_and(|at| at <= now) {
                self.go_off(timer, waiting, now);
                self.note_idleness(now);
            }
        }
    }

    /// `None` if the timer is not running.
    #[inline(always)]
    fn when(&self, timer: Timer, waiting: Option<Waiting>) -> Option<Instant> {
        match (&self.phase, timer) {
            (Phase::Greeting(greeting), Timer::Greeting) => Some(greeting.deadline),
            (Phase::Greeting(greeting), Timer::Silence) => greeting.handshake.silent_at(),
            (Phase::Ready(_), Timer::Settling) => self.settling_until,
            (Phase::Ready(_), Timer::Question) => Some(self.question_deadline(waiting)?.0),
            (Phase::Ready(_), Timer::Resubscribe) if self.has_changes_to_tell() => {
                self.subscriptions.quiet_until
            }
            _ if self.paused_since.is_some() => None,
            (Phase::Ready(_), Timer::Call) => {
                self.slots.iter().filter_map(|slot| self.deadline(slot, waiting)).min()
            }
            (Phase::Ready(_), Timer::Listing) => Some(self.enquiry.as_ref()?.deadline),
            (Phase::Ready(_), Timer::Relist) => self.next_enquiry(),
            (Phase::Ready(_), Timer::Runaway) => {
                Some(self.computing_since?.max(self.idle_since?) + self.policy.max_time)
            }
            (Phase::Ready(_), Timer::Idle) if self.subscriptions.uris.is_empty() => {
                Some(self.idle_since? + self.policy.idle_timeout?)
            }
            _ => None,
        }
    }

    fn go_off(&mut self, timer: Timer, waiting: Option<Waiting>, now: Instant) {
        match timer {
            Timer::Greeting => self.fail_startup(Cause::Timeout(self.startup_time())),
            Timer::Silence => self.handle_no_answer(Cause::Timeout(self.startup_time()), now),
            Timer::Settling => self.settling_until = None,
            Timer::Question => self.expire_questions(waiting, now),
            Timer::Call => self.expire_calls(waiting, now),
            Timer::Listing => self.expire_enquiry(now),
            Timer::Relist => self.begin_enquiry(false, now),
            Timer::Resubscribe => self.renew_subscriptions(now),
            Timer::Runaway => self.fail(&Cause::Refused(
                "went on computing for --max-time with no call to answer".into(),
            )),
            Timer::Idle => {
                self.logger.info("stopped an idle instance");
                self.dismiss();
            }
        }
    }

    fn note_idleness(&mut self, now: Instant) {
        let is_ready = matches!(self.phase, Phase::Ready(_)) && self.settling_until.is_none();
        let is_idle = is_ready && self.slots.is_empty() && self.enquiry.is_none();
        self.idle_since = is_idle.then(|| self.idle_since.unwrap_or(now));
    }
}
