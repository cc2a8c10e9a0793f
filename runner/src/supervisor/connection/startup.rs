//! From a fresh instance to one whose revision is known.

use std::time::{Duration, Instant};

use super::state::{Connection, Greeting, Phase};
use crate::protocol::{Answer, Params, Revision};
use crate::supervisor::handshake::{Handshake, Step};
use crate::supervisor::{Cause, ClientInfo};

/// A guest has `--timeout` to start, but no less than this: an interpreter may need it.
const MIN_STARTUP: Duration = Duration::from_secs(5);

/// A legacy server asks for its roots as it starts, and would refuse a call for a folder that it had yet to
/// take in. So one that has folders gets its first call once it is idle, or after this if it never is.
const MAX_SETTLING: Duration = Duration::from_millis(250);

impl Connection {
    /// `lists` says whether to ask for its lists.
    pub(crate) fn handle_started(&mut self, lists: bool, now: Instant) {
        // A modern server needs no greeting, and here it would be paid for at every call.
        if self.policy.isolates_calls && self.is_known_modern && !lists {
            self.phase = Phase::Ready(Revision::MODERN);
            return self.begin_subscriptions();
        }
        let (handshake, step) =
            Handshake::begin(self.expect_legacy, self.client.capabilities.clone());
        let deadline = now + self.startup_time();
        self.phase = Phase::Greeting(Greeting { handshake, has_read: false, lists, deadline });
        self.take_step(step, now);
    }

    pub(crate) fn handle_reading(&mut self, now: Instant) {
        if let Phase::Greeting(greeting) = &mut self.phase {
            greeting.has_read = true;
            // HTTP answers every request, so a remote server's silence only means that it is slow.
            if !self.policy.is_remote {
                greeting.handshake.handle_reading(now);
            }
        }
    }

    pub(crate) fn handle_greeting_reply(&mut self, reply: Result<Answer, Cause>, now: Instant) {
        let Phase::Greeting(greeting) = &mut self.phase else { return };
        match reply {
            Ok(answer) if let Some(cause) = Cause::of_remote(&answer) => {
                // That says nothing of its era.
                self.stop();
                self.start_failure = Some(cause);
            }
            Ok(answer) => {
                let step = greeting.handshake.handle_answer(&answer);
                self.take_step(step, now);
            }
            Err(cause) => self.handle_no_answer(cause, now),
        }
    }

    pub(crate) fn fail_startup(&mut self, cause: Cause) {
        // The probe itself may be what it could not bear, so the next instance opens the other
        // way. That is not a crash, unless the time to start is used up.
        let mut retries = false;
        if let Phase::Greeting(Greeting { handshake, has_read: true, .. }) = &self.phase {
            self.expect_legacy = handshake.probed_first();
            retries = self.expect_legacy && !cause.is_deadline();
        }
        if self.enquiry.as_ref().is_some_and(|enquiry| enquiry.pages.is_at_empty_cursor) {
            (self.dies_of_empty_cursor, retries) = (true, true);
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
        if let Phase::Greeting(greeting) = &mut self.phase
            && let Some(step) = greeting.handshake.handle_silence()
        {
            self.forget(self.last_id);
            return self.take_step(step, now);
        }
        self.fail_startup(cause);
    }

    /// Tells a legacy instance if its roots have changed. A modern one asks in each call.
    pub(crate) fn update_client(&mut self, client: &ClientInfo, now: Instant) {
        let has_changed = self.client.roots != client.roots;
        self.client = client.clone();
        if !has_changed || !matches!(self.phase, Phase::Ready(revision) if !revision.is_modern()) {
            return;
        }
        let can_take_them_in = self.may_ask_for_roots && self.slots.is_empty();
        if can_take_them_in && !self.has_served {
            // It started before the client could be asked, and may ask only as it starts.
            let was_listing = self.enquiry.take().is_some();
            self.settling_until = None;
            self.dismiss();
            if was_listing {
                self.start();
            }
            return;
        }
        self.notify("notifications/roots/list_changed", &Params::default());
        if can_take_them_in && self.enquiry.is_none() {
            (self.settling_until, self.idle_since) = (Some(now + MAX_SETTLING), None);
        }
    }

    pub(crate) fn is_only_settling(&self) -> bool {
        self.settling_until.is_some() && self.enquiry.is_none()
    }

    pub(crate) fn startup_time(&self) -> Duration {
        self.policy.timeout.max(MIN_STARTUP)
    }

    fn take_step(&mut self, step: Step, now: Instant) {
        match step {
            Step::Ask(method, params) => drop(self.ask(method, &params)),
            Step::Refused(problem) => self.fail_startup(Cause::Refused(problem)),
            Step::Agreed(revision, profile) => {
                let lists = matches!(self.phase, Phase::Greeting(Greeting { lists: true, .. }));
                (self.expect_legacy, self.profile) = (profile.is_legacy, profile);
                (self.phase, self.is_known_modern) = (Phase::Ready(revision), revision.is_modern());
                if self.expect_legacy {
                    self.notify("notifications/initialized", &Params::default());
                    let settles = self.client.has_folders && self.may_ask_for_roots;
                    self.settling_until = settles.then(|| now + MAX_SETTLING);
                    self.may_ask_for_roots = false;
                }
                self.begin_subscriptions();
                if lists {
                    self.begin_enquiry(true, now);
                }
            }
        }
    }
}
