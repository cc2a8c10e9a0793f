//! From a fresh instance to one that is ready for calls: the handshake and the listing.

use std::mem;
use std::time::{Duration, Instant};

use super::state::{Connection, Phase, Startup, Work};
use crate::protocol::{Answer, List, Params, Revision};
use crate::supervisor::handshake::{Handshake, Step, stamp};
use crate::supervisor::listing::Pages;
use crate::supervisor::{Action, Cause};

/// A guest has `--timeout` to start, but no less than this: an interpreter may need it.
const MIN_STARTUP: Duration = Duration::from_secs(5);

/// The least time between listings, so that a guest whose lists never stop changing still serves.
const RELIST_GAP: Duration = Duration::from_millis(250);

impl Startup {
    pub(crate) fn next_deadline(&self) -> Instant {
        match &self.work {
            Work::Greeting { handshake, .. } => {
                handshake.silent_at().into_iter().fold(self.deadline, Instant::min)
            }
            Work::Listing(..) => self.deadline,
        }
    }
}

impl Connection {
    /// `lists` says whether to ask for its lists.
    pub(crate) fn handle_started(&mut self, lists: bool, now: Instant) {
        // A modern server needs no greeting, and here it would be paid for at every call.
        if self.policy.isolates_calls && self.is_known_modern && !lists {
            self.phase = Phase::Ready(Revision::MODERN);
            return;
        }
        let (handshake, step) = Handshake::begin(self.expect_legacy);
        self.begin(Work::Greeting { handshake, has_read: false, lists }, now);
        self.take_step(step, now);
    }

    pub(crate) fn relist(&mut self, revision: Revision, now: Instant) {
        self.relist_at = None;
        self.begin(Work::Listing(revision, Pages::new(self.profile.clone()).into()), now);
        self.ask(List::Tools.method(), &stamp(Params::default(), revision));
    }

    pub(crate) fn handle_reading(&mut self, now: Instant) {
        if let Some(Work::Greeting { handshake, has_read, .. }) = self.work() {
            *has_read = true;
            handshake.handle_reading(now);
        }
    }

    pub(crate) fn handle_startup_reply(&mut self, reply: Result<Answer, String>, now: Instant) {
        let (revision, pages) = match (self.work(), &reply) {
            (None, _) => return,
            (Some(Work::Greeting { handshake, .. }), Ok(answer)) => {
                let step = handshake.handle_answer(answer);
                return self.take_step(step, now);
            }
            (Some(Work::Greeting { .. }), Err(problem)) => {
                return self.handle_no_answer(Cause::BadReply(problem.clone()), now);
            }
            (Some(Work::Listing(revision, pages)), _) => (*revision, pages),
        };
        let pushed =
            reply.map_err(Cause::BadReply).and_then(|it| pages.push(it).map_err(Cause::Refused));
        // Trouble with its other lists must not cost a guest its tools.
        let (next, trouble) = match pushed {
            Ok(Some(next)) => (Ok(Some(next)), None),
            Err(cause) if pages.list == List::Tools => (Err(cause), None),
            ended => (Ok(pages.advance().then(Params::default)), ended.err()),
        };
        let (list, listing) =
            (pages.list, matches!(next, Ok(None)).then(|| mem::take(&mut pages.listing)));
        if let Some(cause) = trouble {
            self.logger.warn(None, format_args!("{cause}; that list is incomplete"));
        }
        let action = match next {
            Ok(Some(params)) => {
                self.ask(list.method(), &stamp(params, revision));
                return;
            }
            Ok(None) => {
                Action::Listed { listing: listing.unwrap_or_default(), is_fresh: !self.has_served }
            }
            Err(cause) => Action::Unlisted(cause),
        };
        self.actions.push_back(action);
        self.relist_after = Some(now + RELIST_GAP);
        self.relist_at = self.relist_at.and(self.relist_after);
        self.phase = Phase::Ready(revision);
    }

    pub(crate) fn expire_startup(&mut self, now: Instant) {
        let Phase::Starting(startup) = &self.phase else { return };
        if startup.deadline <= now {
            self.fail_startup(Cause::Timeout(self.startup_time()));
        } else if startup.next_deadline() <= now {
            self.handle_no_answer(Cause::Timeout(self.startup_time()), now);
        }
    }

    pub(crate) fn fail_startup(&mut self, cause: Cause) {
        // The probe itself may be what it could not bear, so the next instance opens the other
        // way. That is not a crash, unless the time to start is used up.
        let mut retries = false;
        if let Some(Work::Greeting { handshake, has_read: true, .. }) = self.work() {
            self.expect_legacy = handshake.probed_first();
            retries = self.expect_legacy && !cause.is_deadline();
        }
        self.stop();
        if retries {
            self.start();
        } else {
            self.start_failure = Some(cause);
        }
    }

    /// Only `server/discover` may go unanswered.
    pub(crate) fn handle_no_answer(&mut self, cause: Cause, now: Instant) {
        if let Some(Work::Greeting { handshake, .. }) = self.work()
            && let Some(step) = handshake.handle_silence()
        {
            self.forget(self.last_id);
            return self.take_step(step, now);
        }
        self.fail_startup(cause);
    }

    fn take_step(&mut self, step: Step, now: Instant) {
        match step {
            Step::Ask(method, params) => drop(self.ask(method, &params)),
            Step::Refused(problem) => self.fail_startup(Cause::Refused(problem)),
            Step::Agreed(revision, profile) => {
                (self.expect_legacy, self.profile) = (profile.is_legacy, profile);
                self.is_known_modern = revision.is_modern();
                if self.expect_legacy {
                    self.notify("notifications/initialized", &Params::default());
                }
                self.renew_subscriptions(revision);
                match self.work() {
                    Some(Work::Greeting { lists: true, .. }) => self.relist(revision, now),
                    _ => self.phase = Phase::Ready(revision),
                }
            }
        }
    }

    fn begin(&mut self, work: Work, now: Instant) {
        self.phase = Phase::Starting(Startup { work, deadline: now + self.startup_time() });
    }

    fn work(&mut self) -> Option<&mut Work> {
        match &mut self.phase {
            Phase::Starting(startup) => Some(&mut startup.work),
            _ => None,
        }
    }

    fn startup_time(&self) -> Duration {
        self.policy.timeout.max(MIN_STARTUP)
    }
}
