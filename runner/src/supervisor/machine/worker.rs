//! The supervisor's side of the conversation with one instance.

use std::collections::VecDeque;

use tokio::time::Instant;

use super::calls::Slot;
use super::questions::Open;
use super::standing::{Standing, Subscriptions};
use super::startup::Startup;
use super::unanswered::Unanswered;
use super::{Action, Waiting};
use crate::json::{Json, Object};
use crate::protocol::{self, Answer, Id, List, Message, Params, Revision};
use crate::supervisor::call::MAX_NOTICE;
use crate::supervisor::failure::Cause;
use crate::supervisor::instance::Event;
use crate::supervisor::{Logger, Notice, Policy, Profile};

/// How many of its own unawaited requests a worker remembers: more than there can be subscriptions.
const MAX_FORGOTTEN: usize = 2048;

pub(super) struct Worker {
    pub logger: Logger,
    pub policy: Policy,
    pub phase: Phase,
    /// The calls that the instance is working on. Empty unless it is ready.
    pub slots: Vec<Slot>,
    pub unanswered: Unanswered,
    /// Its open questions, and since when there have been any.
    pub questions: Vec<Open>,
    pub paused_since: Option<Instant>,
    /// The folders that it is granted, as MCP's roots.
    pub roots: Json,
    pub profile: Profile,
    /// What it should be subscribed to.
    pub subscriptions: Subscriptions,
    pub standing: Standing,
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
    pub idle_since: Option<Instant>,
    /// Whether to open with `initialize`.
    pub expect_legacy: bool,
    /// Whether the last instance that was greeted answered as a modern one.
    pub is_known_modern: bool,
    /// When to list again, the guest having said that a list changed, and the earliest that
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
    pub(super) fn new(logger: Logger, policy: Policy, roots: Json, expect_legacy: bool) -> Self {
        Self {
            logger,
            policy,
            phase: Phase::Stopped,
            slots: Vec::new(),
            unanswered: Unanswered::default(),
            questions: Vec::new(),
            paused_since: None,
            roots,
            profile: Profile::default(),
            subscriptions: Subscriptions::default(),
            standing: Standing::default(),
            actions: VecDeque::new(),
            start_failure: None,
            last_id: 0,
            forgotten: VecDeque::new(),
            has_served: false,
            untold_loss: None,
            computing_since: None,
            idle_since: None,
            expect_legacy,
            is_known_modern: false,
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
        (self.computing_since, self.standing) = (None, Standing::default());
        self.forgotten.clear();
        self.unanswered = Unanswered::default();
        self.phase = Phase::Loading;
        self.actions.push_back(Action::Start);
    }

    pub(super) fn next_deadline(&self, waiting: Option<Waiting>) -> Option<Instant> {
        match &self.phase {
            Phase::Stopped | Phase::Loading => None,
            Phase::Starting(startup) => Some(startup.next_deadline()),
            Phase::Ready(_) if self.slots.is_empty() => {
                [self.relist_at, self.dismissal(), self.runaway()].into_iter().flatten().min()
            }
            Phase::Ready(_) if self.paused_since.is_some() => {
                self.question_deadline(waiting).map(|(at, _)| at)
            }
            Phase::Ready(_) => self.slots.iter().map(|slot| self.deadline(slot, waiting)).min(),
        }
    }

    pub(super) fn handle_time(&mut self, waiting: Option<Waiting>, now: Instant) {
        self.expire_startup(now);
        self.expire_questions(waiting, now);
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
            self.logger.info("stopped an idle instance");
            self.dismiss();
        }
    }

    /// Ends an idle instance.
    pub(super) fn dismiss(&mut self) {
        (self.phase, self.idle_since) = (Phase::Stopped, None);
        self.actions.push_back(Action::Dismiss);
    }

    pub(super) fn handle_event(&mut self, event: Event, now: Instant) {
        let starting = self.is_starting();
        match event {
            Event::Reading => self.handle_reading(now),
            Event::Computing(is_computing) => self.computing_since = is_computing.then_some(now),
            Event::Message(Message::Request { id, method, params }) => {
                self.handle_request(id, &method, params, now)
            }
            Event::Message(Message::Notification { method, params }) => {
                self.handle_notification(&method, params, now)
            }
            Event::Message(Message::Response { id, answer }) => {
                self.handle_reply(id, Ok(answer), now)
            }
            Event::BadReply { id, problem } => self.handle_reply(id, Err(problem), now),
            Event::Idle { unfinished } if starting => {
                self.handle_no_answer(Cause::Stalled { unfinished }, now)
            }
            Event::Idle { unfinished } => self.handle_idle(unfinished, now),
            Event::Ended(cause) | Event::Missed(cause) if starting => self.fail_startup(cause),
            Event::Ended(cause) | Event::Missed(cause) => self.fail(&cause),
        }
    }

    fn handle_notification(&mut self, method: &str, params: Params, now: Instant) {
        let caller = self.caller(now).map(|(ticket, _)| ticket);
        let is_about_no_call = self.slots.is_empty() && !self.unanswered.has_others(None, now);
        let (ticket, notice) = match method {
            "notifications/progress" => match self.handle_progress(&params, now) {
                Some(ticket) => (Some(ticket), Notice::Progress(params)),
                None => return,
            },
            // With calls of several clients in flight, it could be about any of them.
            "notifications/message" if caller.is_some() || is_about_no_call => {
                (caller, Notice::Log(params))
            }
            "notifications/elicitation/complete" if caller.is_some() => {
                (caller, Notice::ElicitationComplete(params))
            }
            "notifications/resources/updated" => (None, Notice::ResourceUpdated(params)),
            "notifications/cancelled" => {
                return self.withdraw(params.fields.get("requestId").and_then(Id::new), now);
            }
            _ if List::ALL.iter().any(|list| list.notification() == method) => {
                self.relist_at = self.relist_after.max(Some(now));
                return;
            }
            _ => return,
        };
        if notice.params().len() <= MAX_NOTICE {
            self.actions.push_back(Action::Notify(ticket, notice));
        }
    }

    fn handle_reply(&mut self, id: Option<Id>, reply: Result<Answer, String>, now: Instant) {
        // With no id, it can only be about what is outstanding.
        let number = id.as_ref().map(Id::number);
        let is_for = |awaited: u64| number.is_none_or(|number| number == Some(awaited));
        let is_late = number.flatten().is_some_and(|id| self.unanswered.remove(id));
        if self.is_starting() && is_for(self.last_id) {
            self.handle_startup_reply(reply, now);
        } else if !self.handle_call_reply(is_for, reply, now)
            && !is_late
            && !self.forgotten.iter().any(|&id| is_for(id))
        {
            let id = id.unwrap_or(Id::NULL);
            let message = format_args!("discarded a reply that nobody is waiting for (id {id})");
            self.logger.warn(None, message);
        }
    }

    /// Ends the instance, and with it the calls in flight.
    pub(super) fn fail(&mut self, cause: &Cause) {
        self.logger.warn(self.call_label(), format_args!("{cause}; its state is lost"));
        if self.has_served && !self.is_awaited() {
            self.untold_loss = Some(self.logger.masked(format_args!(
                "Before this call, {} {cause}. It was restarted, and its state was lost.",
                self.logger.guest()
            )));
        }
        self.release(cause);
        self.actions.push_back(Action::Lost);
        self.stop();
    }

    pub(super) fn stop(&mut self) {
        self.slots.clear();
        self.questions.clear();
        (self.phase, self.paused_since, self.idle_since) = (Phase::Stopped, None, None);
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

    /// Asks for something whose answer does not matter.
    pub(super) fn tell(&mut self, method: &str, params: &Params) -> u64 {
        let (idle_since, id) = (self.idle_since, self.ask(method, params));
        self.idle_since = idle_since;
        self.forget(id);
        id
    }

    pub(super) fn notify_cancelled(&mut self, id: u64) {
        self.notify(
            "notifications/cancelled",
            &Params::new(Object::default().with("requestId", Json::of(&id))),
        );
    }

    pub(super) fn forget(&mut self, id: u64) {
        self.forgotten.truncate(MAX_FORGOTTEN - 1);
        self.forgotten.push_front(id);
    }

    fn runaway(&self) -> Option<Instant> {
        Some(self.computing_since?.max(self.idle_since?) + self.policy.max_time)
    }

    fn dismissal(&self) -> Option<Instant> {
        Some(self.idle_since? + self.policy.idle_timeout?).filter(|_| self.subscriptions.is_empty())
    }
}
