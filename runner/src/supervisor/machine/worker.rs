//! The supervisor's side of the conversation with one instance.

use std::collections::VecDeque;

use tokio::time::Instant;

use super::Action;
use super::calls::Slot;
use super::startup::Startup;
use crate::json::Object;
use crate::protocol::{self, Answer, Id, Message, Params, Revision, RpcError};
use crate::supervisor::Policy;
use crate::supervisor::failure::Cause;
use crate::supervisor::instance::Event;

/// How many of its own abandoned requests a worker remembers.
const MAX_FORGOTTEN: usize = 64;

pub(super) struct Worker {
    pub name: String,
    pub policy: Policy,
    pub phase: Phase,
    /// The calls that the instance is working on. Empty unless it is ready.
    pub slots: Vec<Slot>,
    pub actions: VecDeque<Action>,
    /// Why it has just failed to start, for the supervisor to take.
    pub start_failure: Option<Cause>,
    /// The last id given to the instance.
    pub last_id: u64,
    /// Requests of ours whose answers no longer matter, and are no surprise.
    forgotten: VecDeque<u64>,
    /// Whether the instance has answered a call, and so may hold state worth keeping.
    pub has_served: bool,
    /// Why an earlier instance's state was lost, if no caller was there to be told.
    pub untold_loss: Option<String>,
    computing_since: Option<Instant>,
    /// Since when it has been ready with nothing to do.
    idle_since: Option<Instant>,
    /// Whether to open with `initialize`.
    pub expect_legacy: bool,
    /// When to list again, the guest having said that its tools changed, and the earliest that
    /// the next such listing may be.
    pub relist_at: Option<Instant>,
    pub relist_after: Option<Instant>,
}

pub(super) enum Phase {
    Stopped,
    Loading,
    /// Greeting or listing, with no call in flight.
    Starting(Startup),
    Ready(Revision),
}

impl Worker {
    pub(super) fn new(name: &str, policy: Policy, expect_legacy: bool) -> Self {
        Self {
            name: name.into(),
            policy,
            phase: Phase::Stopped,
            slots: Vec::new(),
            actions: VecDeque::new(),
            start_failure: None,
            last_id: 0,
            forgotten: VecDeque::new(),
            has_served: false,
            untold_loss: None,
            computing_since: None,
            idle_since: None,
            expect_legacy,
            relist_at: None,
            relist_after: None,
        }
    }

    pub(super) fn is_stopped(&self) -> bool {
        matches!(self.phase, Phase::Stopped)
    }

    pub(super) fn is_starting(&self) -> bool {
        matches!(self.phase, Phase::Loading | Phase::Starting(_))
    }

    pub(super) fn start(&mut self) {
        (self.last_id, self.has_served, self.relist_at) = (0, false, None);
        self.computing_since = None;
        self.forgotten.clear();
        self.phase = Phase::Loading;
        self.actions.push_back(Action::Start);
    }

    /// `waiting` is since when the first call in the queue has been there.
    pub(super) fn next_deadline(&self, waiting: Option<Instant>) -> Option<Instant> {
        match &self.phase {
            Phase::Stopped | Phase::Loading => None,
            Phase::Starting(startup) => Some(startup.next_deadline()),
            Phase::Ready(_) if self.slots.is_empty() => {
                [self.relist_at, self.dismissal(), self.runaway()].into_iter().flatten().min()
            }
            Phase::Ready(_) => self.slots.iter().map(|slot| self.deadline(slot, waiting)).min(),
        }
    }

    pub(super) fn handle_time(&mut self, waiting: Option<Instant>, now: Instant) {
        self.expire_startup(now);
        self.expire_calls(waiting, now);
        let (&Phase::Ready(revision), []) = (&self.phase, &self.slots[..]) else {
            self.idle_since = None;
            return;
        };
        self.idle_since.get_or_insert(now);
        if self.runaway().is_some_and(|at| at <= now) {
            self.fail(&Cause::Refused(
                "went on computing for --max-time with no call to answer".into(),
            ));
        } else if self.relist_at.is_some_and(|at| at <= now) {
            self.relist(revision, now);
        } else if self.dismissal().is_some_and(|at| at <= now) {
            tracing::info!(guest = self.name, "stopped an idle instance");
            (self.phase, self.idle_since) = (Phase::Stopped, None);
            self.actions.push_back(Action::Dismiss);
        }
    }

    pub(super) fn handle_event(&mut self, event: Event, now: Instant) {
        let starting = self.is_starting();
        match event {
            Event::Reading => self.handle_reading(now),
            Event::Computing(is_computing) => self.computing_since = is_computing.then_some(now),
            Event::Message(Message::Request { id, method, .. }) => {
                let answer = if method == "ping" {
                    Ok(Object::default())
                } else {
                    Err(RpcError::method_not_found(&method))
                };
                self.actions.push_back(Action::Send(protocol::response(Some(&id), &answer)));
            }
            Event::Message(Message::Notification { method, params }) => match method.as_str() {
                "notifications/progress" => self.handle_progress(params, now),
                "notifications/tools/list_changed" => {
                    self.relist_at = self.relist_after.max(Some(now))
                }
                _ => {}
            },
            Event::Message(Message::Response { id, answer }) => {
                self.handle_reply(id, Ok(answer), now)
            }
            Event::BadReply { id, problem } => self.handle_reply(id, Err(problem), now),
            Event::Idle { unfinished } if starting => {
                self.handle_no_answer(Cause::Stalled { unfinished }, now)
            }
            Event::Idle { unfinished } => self.handle_idle(unfinished),
            Event::Ended(cause) | Event::Missed(cause) if starting => self.fail_startup(cause),
            Event::Ended(cause) | Event::Missed(cause) => self.fail(&cause),
        }
    }

    fn handle_reply(&mut self, id: Option<Id>, reply: Result<Answer, String>, now: Instant) {
        // With no id, it can only be about what is outstanding.
        let number = id.as_ref().map(Id::number);
        let is_for = |awaited: u64| number.is_none_or(|number| number == Some(awaited));
        if self.is_starting() && is_for(self.last_id) {
            self.handle_startup_reply(reply, now);
        } else if !self.handle_call_reply(is_for, reply, now)
            && !self.forgotten.iter().any(|&id| is_for(id))
        {
            let id = id.unwrap_or(Id::NULL);
            tracing::warn!(
                guest = self.name,
                "discarded a reply that nobody is waiting for (id {id})"
            );
        }
    }

    /// Ends the instance, and with it the calls in flight.
    pub(super) fn fail(&mut self, cause: &Cause) {
        let call = self.call_label().map(tracing::field::display);
        tracing::warn!(guest = self.name, call, "{cause}; its state is lost");
        if self.has_served && !self.is_awaited() {
            self.untold_loss = Some(format!(
                "Before this call, {} {cause}. It was restarted, and its state was lost.",
                self.name
            ));
        }
        self.release(cause);
        self.stop();
    }

    pub(super) fn stop(&mut self) {
        self.slots.clear();
        self.phase = Phase::Stopped;
        self.actions.push_back(Action::Stop);
    }

    pub(super) fn ask(&mut self, method: &str, params: &Params) -> u64 {
        (self.last_id, self.idle_since) = (self.last_id + 1, None);
        self.actions.push_back(Action::Send(protocol::request(
            &self.last_id.into(),
            method,
            params,
        )));
        self.last_id
    }

    pub(super) fn notify(&mut self, method: &str, params: &Params) {
        self.actions.push_back(Action::Send(protocol::notification(method, params)));
    }

    pub(super) fn forget(&mut self, id: u64) {
        self.forgotten.truncate(MAX_FORGOTTEN - 1);
        self.forgotten.push_front(id);
    }

    fn runaway(&self) -> Option<Instant> {
        Some(self.computing_since?.max(self.idle_since?) + self.policy.max_time)
    }

    fn dismissal(&self) -> Option<Instant> {
        Some(self.idle_since? + self.policy.idle_timeout?)
    }
}
