//! All that a connection knows.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::unanswered::Unanswered;
use crate::protocol::{Answer, Id, LogLevel, Revision};
use crate::supervisor::handshake::Handshake;
use crate::supervisor::listing::Pages;
use crate::supervisor::{Action, CallId, Cause, ClientInfo, Logger, Policy, Profile, Request};

pub(crate) struct Connection {
    pub logger: Logger,
    pub policy: Policy,
    pub phase: Phase,
    /// The calls that the instance is working on. Empty unless it is ready.
    pub slots: Vec<Slot>,
    pub unanswered: Unanswered,
    /// Its open questions, and since when there have been any.
    pub questions: Vec<Open>,
    pub paused_since: Option<Instant>,
    /// Answers that wait for a question to close. It was put to their caller, but may be another call's.
    pub held: Vec<HeldAnswer>,
    pub client: ClientInfo,
    pub profile: Profile,
    pub enquiry: Option<Box<Enquiry>>,
    /// Until when calls wait for a guest that has just been greeted to go idle.
    pub settling_until: Option<Instant>,
    /// False once an instance has been greeted, until it asks for its roots.
    pub may_ask_for_roots: bool,
    pub subscriptions: Subscriptions,
    pub actions: VecDeque<Action>,
    /// Why it has just failed to start, for the supervisor to take.
    pub start_failure: Option<Cause>,
    /// The last id given to the instance.
    pub last_id: u64,
    /// Requests of ours whose answers no longer matter, and are no surprise.
    pub forgotten: VecDeque<u64>,
    /// Whether the instance has answered a call, and so may hold state worth keeping.
    pub has_served: bool,
    /// Why an earlier instance's state was lost, if no caller was there to be told.
    pub untold_loss: Option<String>,
    pub computing_since: Option<Instant>,
    /// Since when it has been ready with nothing to do.
    pub idle_since: Option<Instant>,
    /// Whether to open with `initialize`.
    pub expect_legacy: bool,
    /// Whether an instance has died or hung when it was given the empty cursor.
    pub dies_of_empty_cursor: bool,
    /// Whether the last instance that was greeted answered as a modern one.
    pub is_known_modern: bool,
    /// When to list again, the guest having said that a list changed, and the earliest that
    /// the next such listing may be.
    pub relist_at: Option<Instant>,
    pub relist_after: Option<Instant>,
}

pub(crate) enum Phase {
    Stopped,
    Loading,
    Greeting(Greeting),
    Ready(Revision),
}

/// One call in flight.
pub(crate) struct Slot {
    pub id: u64,
    pub request: Request,
    pub state: State,
}

#[derive(Clone, Copy)]
pub(crate) enum State {
    /// `heard` is when it arrived or last reported progress.
    Running { call_id: CallId, dispatched: Instant, heard: Instant },
    /// Nobody wants the answer, but the guest may still be working on it. It has been asked
    /// something cheap, as `probe`: a guest that answers that can take more work.
    Abandoned { probe: u64, since: Instant },
}

/// A question that the client has yet to answer. While there is any, the instance's calls do not age.
pub(crate) struct Open {
    pub id: Id,
    pub call_id: CallId,
    pub session: Option<u64>,
    pub since: Instant,
    /// Whether the guest has asked it, and waits for the answer. Otherwise it offers the user a page.
    pub is_the_guests: bool,
}

pub(crate) struct HeldAnswer {
    pub call_id: CallId,
    pub answer: Answer,
    pub time_left: Duration,
}

/// The handshake. The request that is outstanding is always the last that was sent.
pub(crate) struct Greeting {
    pub handshake: Handshake,
    pub has_read: bool,
    /// Whether to ask for its lists next.
    pub lists: bool,
    pub deadline: Instant,
}

/// The asking for its lists, a page at a time. It takes the room of one call.
pub(crate) struct Enquiry {
    /// That of the request for the next page.
    pub id: u64,
    pub pages: Pages,
    /// Whether it is part of starting, so that calls wait for it.
    pub is_first: bool,
    pub deadline: Instant,
}

/// What it is to keep telling us. These requests take no call's room, and have no deadline.
#[derive(Default)]
pub(crate) struct Subscriptions {
    /// The resources that it should be subscribed to, and those of which it has been told otherwise.
    pub uris: BTreeSet<Arc<str>>,
    pub changed: BTreeSet<Arc<str>>,
    /// The last request that told it of a change, until it has shown that it has read that.
    pub unread: Option<u64>,
    /// A modern guest is told of no more changes before this, unless a call comes.
    pub quiet_until: Option<Instant>,
    /// The id of our `subscriptions/listen`.
    pub listen: Option<u64>,
    pub log_level: Option<LogLevel>,
}

impl Connection {
    pub(crate) fn new(logger: Logger, policy: Policy, expect_legacy: bool) -> Self {
        Self {
            logger,
            policy,
            phase: Phase::Stopped,
            slots: Vec::new(),
            unanswered: Unanswered::default(),
            questions: Vec::new(),
            paused_since: None,
            held: Vec::new(),
            client: ClientInfo::default(),
            profile: Profile::default(),
            enquiry: None,
            settling_until: None,
            may_ask_for_roots: true,
            subscriptions: Subscriptions::default(),
            actions: VecDeque::new(),
            start_failure: None,
            last_id: 0,
            forgotten: VecDeque::new(),
            has_served: false,
            untold_loss: None,
            computing_since: None,
            idle_since: None,
            expect_legacy,
            dies_of_empty_cursor: false,
            is_known_modern: false,
            relist_at: None,
            relist_after: None,
        }
    }

    pub(crate) fn is_stopped(&self) -> bool {
        matches!(self.phase, Phase::Stopped)
    }

    pub(crate) fn is_starting(&self) -> bool {
        matches!(self.phase, Phase::Loading | Phase::Greeting(_))
            || self.enquiry.as_ref().is_some_and(|enquiry| enquiry.is_first)
            || self.settling_until.is_some()
    }
}

impl Slot {
    pub(crate) fn call_id(&self) -> Option<CallId> {
        match self.state {
            State::Running { call_id, .. } => Some(call_id),
            State::Abandoned { .. } => None,
        }
    }

    /// Takes time that was spent waiting for a person off its clocks.
    pub(crate) fn postpone(&mut self, by: Duration) {
        self.request.arrived += by;
        if let State::Running { dispatched, heard, .. } = &mut self.state {
            (*dispatched, *heard) = (*dispatched + by, *heard + by);
        }
    }
}
