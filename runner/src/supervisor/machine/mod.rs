//! The supervisor's decisions: events and the time go in, actions come out.

mod calls;
mod startup;

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use self::calls::{Queue, Slot};
use self::startup::{Startup, Work};
use super::failure::{Cause, Effect};
use super::instance::Event;
use super::{Deadlines, Request};
use crate::json::{Json, Object};
use crate::protocol::{self, Answer, Id, Message, Params, Revision, RpcError};

/// Names a call to the supervisor.
pub(crate) type Ticket = u64;

/// Every call that is submitted and not cancelled ends in one [`Action::Answer`] or [`Action::Fail`].
pub(crate) struct Supervisor {
    name: String,
    deadlines: Deadlines,
    phase: Phase,
    queue: Queue,
    actions: VecDeque<Action>,
    /// The last id given to the current instance.
    last_id: u64,
    /// A request of ours whose answer no longer matters, and is no surprise.
    forgotten_id: Option<u64>,
    /// Whether the current instance has answered a call, and so may hold state worth keeping.
    has_served: bool,
    /// Whether to open with `initialize`.
    expect_legacy: bool,
    /// Failures to start, since the last success.
    failed_starts: u32,
    /// Whether to start without waiting for a call, to learn the tools.
    needs_listing: bool,
    /// When to list again, the guest having said that its tools changed, and the earliest that
    /// the next such listing may be.
    relist_at: Option<Instant>,
    relist_after: Option<Instant>,
    /// Whether to hold calls back until earlier replies have been delivered.
    congested: bool,
}

/// What the driver must do, in order.
#[derive(Debug)]
pub(crate) enum Action {
    /// Start an instance, then call [`Supervisor::handle_started`] or
    /// [`Supervisor::handle_unloadable`].
    Start,
    Send(Json),
    /// Drop the instance. No more of its events may be handled.
    Stop,
    Progress(Ticket, Params),
    Answer(Ticket, Answer),
    Fail(Ticket, Cause, Effect),
    Listed {
        tools: Vec<Json>,
        is_legacy: bool,
    },
    /// The tools could not be learned.
    Unlisted(Cause),
}

enum Phase {
    Stopped,
    Loading,
    /// Greeting or listing, with no call in flight.
    Starting(Startup),
    Ready {
        revision: Revision,
        slot: Slot,
    },
    BackingOff {
        cause: Cause,
        until: Instant,
    },
    /// Nothing will ever run again.
    Closed(Cause),
}

impl Supervisor {
    /// `known_legacy` is the era that came with a cached tool list. With one, the guest starts at
    /// its first call; without, at once.
    pub(crate) fn new(name: &str, deadlines: Deadlines, known_legacy: Option<bool>) -> Self {
        Self {
            name: name.into(),
            deadlines,
            phase: Phase::Stopped,
            queue: Queue::default(),
            actions: VecDeque::new(),
            last_id: 0,
            forgotten_id: None,
            has_served: false,
            expect_legacy: known_legacy == Some(true),
            failed_starts: 0,
            needs_listing: known_legacy.is_none(),
            relist_at: None,
            relist_after: None,
            congested: false,
        }
    }

    /// The next thing to do. Call it until there is none, after every event and when
    /// [`Supervisor::next_deadline`] comes.
    pub(crate) fn poll_action(&mut self, now: Instant) -> Option<Action> {
        if self.actions.is_empty() {
            self.expire_queued(now);
            self.expire_running(now);
            self.expire_startup(now);
            self.advance(now);
        }
        self.actions.pop_front()
    }

    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        let phase = match &self.phase {
            Phase::Starting(startup) => Some(startup.next_deadline()),
            Phase::Ready { slot: Slot::Free, .. } => self.relist_at,
            Phase::Ready { slot, .. } => self.slot_deadline(slot),
            Phase::BackingOff { until, .. } => self.needs_listing.then_some(*until),
            Phase::Stopped | Phase::Loading | Phase::Closed(_) => None,
        };
        phase.into_iter().chain(self.queue.next_deadline(self.patience())).min()
    }

    pub(crate) fn submit(&mut self, ticket: Ticket, request: Request, now: Instant) {
        let refusal = match &self.phase {
            Phase::Closed(cause) => cause.clone(),
            Phase::BackingOff { cause, until } if now < *until => {
                Cause::CannotStart { cause: cause.clone().into(), retry_in: *until - now }
            }
            _ if !self.queue.has_room(&request) => Cause::Busy,
            _ => return self.queue.push(ticket, request),
        };
        self.actions.push_back(Action::Fail(ticket, refusal, Effect::NotRun));
    }

    /// The id that the guest knows the latest request by.
    pub(crate) fn last_request(&self) -> u64 {
        self.last_id
    }

    pub(crate) fn set_congested(&mut self, congested: bool) {
        self.congested = congested;
    }

    /// Fails every call. The instance is left for the driver to end gently.
    pub(crate) fn shut_down(&mut self) {
        self.fail_running(Cause::ShuttingDown, Effect::StateLost);
        self.fail_queued(&Cause::ShuttingDown);
        self.phase = Phase::Closed(Cause::ShuttingDown);
    }

    pub(crate) fn handle_event(&mut self, event: Event, now: Instant) {
        let starting = matches!(self.phase, Phase::Starting(_));
        match event {
            Event::Reading => self.handle_reading(now),
            Event::Message(Message::Request { id, method, .. }) => {
                self.handle_request(&id, &method)
            }
            Event::Message(Message::Notification { method, params }) => {
                self.handle_notification(&method, params, now);
            }
            Event::Message(Message::Response { id, answer }) => {
                self.handle_reply(id, Ok(answer), now)
            }
            Event::BadReply { id, problem } => self.handle_reply(id, Err(problem), now),
            Event::Idle { unfinished } if starting => self.handle_startup_idle(unfinished, now),
            Event::Idle { unfinished } => self.handle_idle(unfinished),
            Event::Ended(cause) if starting => self.fail_startup(cause, now),
            Event::Ended(cause) => self.stop(cause),
        }
    }

    /// A reply with no id can only be about the one request that is outstanding.
    fn handle_reply(&mut self, id: Option<Id>, reply: Result<Answer, String>, now: Instant) {
        let number = id.as_ref().map(Id::number);
        let is_for = |awaited: u64| number.is_none_or(|number| number == Some(awaited));
        match &mut self.phase {
            Phase::Starting(_) if is_for(self.last_id) => self.handle_startup_reply(reply, now),
            Phase::Ready { slot: Slot::Running(call), .. } if is_for(call.id) => {
                self.finish(reply, now)
            }
            Phase::Ready { slot, .. } if slot.is_freed_by(is_for) => *slot = Slot::Free,
            _ if self.forgotten_id.is_some_and(is_for) => {}
            _ => {
                let id = id.unwrap_or(Id::NULL);
                tracing::warn!(
                    guest = self.name,
                    "discarded a reply that nobody is waiting for (id {id})"
                );
            }
        }
    }

    fn handle_request(&mut self, id: &Id, method: &str) {
        let answer = match method {
            "ping" => Ok(Object::default()),
            _ => Err(RpcError::method_not_found(method)),
        };
        self.actions.push_back(Action::Send(protocol::response(Some(id), &answer)));
    }

    fn handle_notification(&mut self, method: &str, params: Params, now: Instant) {
        match method {
            "notifications/progress" => self.handle_progress(params, now),
            "notifications/tools/list_changed" => self.relist_at = self.relist_after.max(Some(now)),
            "notifications/message" => {
                let data = params.fields.get("data").map(Json::to_string).unwrap_or_default();
                tracing::info!(
                    guest = self.name,
                    call = self.call_label().map(tracing::field::display),
                    "{data}"
                );
            }
            _ => {}
        }
    }

    /// Starts whatever can start now.
    fn advance(&mut self, now: Instant) {
        let wanted = self.needs_listing || !self.queue.is_empty();
        match self.phase {
            Phase::Stopped if wanted => self.start(),
            Phase::BackingOff { until, .. } if wanted && until <= now => self.start(),
            Phase::Ready { revision, slot: Slot::Free } => {
                if self.relist_at.is_some_and(|at| at <= now) {
                    self.begin(Work::listing(revision), now);
                    self.ask_for_tools(revision, Params::default());
                } else if !self.congested {
                    self.dispatch(revision, now);
                }
            }
            _ => {}
        }
    }

    fn start(&mut self) {
        self.phase = Phase::Loading;
        self.actions.push_back(Action::Start);
    }

    /// Ends the instance, and with it the call in flight.
    fn stop(&mut self, cause: Cause) {
        tracing::warn!(
            guest = self.name,
            call = self.call_label().map(tracing::field::display),
            "{cause}; its state is lost"
        );
        self.fail_running(cause, Effect::StateLost);
        self.phase = Phase::Stopped;
        self.actions.push_back(Action::Stop);
    }

    fn ask(&mut self, method: &str, params: &Params) -> u64 {
        self.last_id += 1;
        self.actions.push_back(Action::Send(protocol::request(
            &self.last_id.into(),
            method,
            params,
        )));
        self.last_id
    }

    fn notify(&mut self, method: &str, params: &Params) {
        self.actions.push_back(Action::Send(protocol::notification(method, params)));
    }

    /// How long a call may go without progress.
    fn patience(&self) -> Duration {
        self.deadlines.timeout.min(self.deadlines.max_time)
    }
}
