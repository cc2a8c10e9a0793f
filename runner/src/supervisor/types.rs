//! What goes into a supervisor, and what comes out.

use std::time::{Duration, Instant};

use super::{Cause, Effect, Listing};
use crate::json::Json;
use crate::protocol::{Answer, Id, Message, Params, Question, Revision, capabilities};
use crate::units::KIB;

/// Names a call to the supervisor.
pub(crate) type CallId = u64;

/// Notices over this size are dropped.
pub(crate) const MAX_NOTICE: u64 = 16 * KIB as u64;

/// What to ask a guest. `params` are in the modern form, whatever the client spoke.
#[derive(Debug)]
pub(crate) struct Request {
    /// The client's id for it, which tags the guest's log.
    pub label: Id,
    pub method: &'static str,
    pub params: Params,
    /// Its deadlines count from here.
    pub arrived: Instant,
    /// What earlier rounds of the same call have left of `--max-time`, if there were any.
    pub time_left: Option<Duration>,
    /// The connection or session that it came from. On HTTP, each stateless request has its own.
    pub client: u64,
    /// The session that it came in. A stateless request has none.
    pub session: Option<u64>,
    pub client_revision: Revision,
}

/// What a guest learns of its client outside any call.
#[derive(Clone)]
pub(crate) struct ClientInfo {
    pub capabilities: Json,
    /// The client's roots that lie within the guest's folders, or else those folders.
    pub roots: Json,
    pub has_folders: bool,
    /// Whether a request for roots during a call is put to the caller, and not answered with `roots`.
    pub asks_for_roots: bool,
}

/// Which clients may be shown what an instance does at some moment.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Audience {
    /// It is working on no call.
    #[default]
    Anyone,
    /// Every call that it may be working on is this client's.
    Client(u64),
    /// It may be working on calls of several clients.
    Nobody,
}

/// A notification from a guest that is meant for clients.
#[derive(Clone, Debug)]
pub(crate) enum Notice {
    Progress(Params),
    Log(Params),
    ResourceUpdated(Params),
    ElicitationComplete(Params),
}

/// Something that the supervisor must decide about.
#[derive(Debug)]
pub(crate) enum Event {
    /// The guest has looked at its stdin for the first time.
    Reading,
    Message(Message),
    /// `problem` completes the sentence "the reply ...".
    BadReply {
        id: Option<Id>,
        problem: String,
    },
    /// The guest has taken everything sent to it, all it wrote has been reported, and it can do
    /// nothing more without input. `unfinished` bytes of a line were discarded.
    Idle {
        unfinished: u64,
    },
    /// The guest has taken everything sent to it, and is waiting for more input and for a timer or
    /// the network. It is said only if `Supervisor::could_overlap`, and holds for that moment.
    Waiting,
    /// It wants the user to open the page at this address.
    Page(String),
    /// It has computed for long enough to be given a thread; or, if `false`, it has rested.
    Computing(bool),
    /// Like [`Event::Ended`], and it had read nothing of the last message.
    Missed(Cause),
    Ended(Cause),
}

/// What the driver must do, in order. Each comes with the number of the instance that it concerns.
#[derive(Debug)]
pub(crate) enum Action {
    /// Start the instance, then call `Supervisor::handle_started` or
    /// `Supervisor::handle_unloadable`.
    Start,
    Send(Json),
    /// Drop the instance. No more of its events may be handled.
    Stop,
    /// Like [`Action::Stop`], but it is idle, and may be left to exit by itself.
    Dismiss,
    /// The instance has failed. [`Action::Stop`] follows.
    Lost,
    /// For the caller, or with no call_id for whoever is listening.
    Notify(Option<CallId>, Notice),
    /// Put the question to the caller, and call `Supervisor::answer`.
    Ask(CallId, Id, Question),
    Withdraw(CallId, Id),
    /// With what is left of the call's `--max-time`.
    Answer(CallId, Answer, Duration),
    Fail(CallId, Cause, Effect),
    /// `is_fresh` says that no call has had a part in it.
    Listed {
        listing: Listing,
        is_fresh: bool,
    },
    /// The lists could not be learned.
    Unlisted(Cause),
}

/// A client that can do everything, for a guest that is granted no folder.
impl Default for ClientInfo {
    fn default() -> Self {
        Self {
            capabilities: capabilities::EVERY,
            roots: Json::literal("[]"),
            has_folders: false,
            asks_for_roots: true,
        }
    }
}

impl Request {
    /// A stateless request.
    pub(crate) fn new(label: Id, method: &'static str, params: Params, arrived: Instant) -> Self {
        Self {
            label,
            method,
            params,
            arrived,
            time_left: None,
            client: 0,
            session: None,
            client_revision: Revision::MODERN,
        }
    }

    /// When it fails, whatever its progress.
    pub(super) fn ceiling(&self, max_time: Duration) -> Instant {
        self.arrived + self.time_left.unwrap_or(max_time)
    }
}

impl Notice {
    pub(crate) fn method(&self) -> &'static str {
        match self {
            Self::Progress(_) => "notifications/progress",
            Self::Log(_) => "notifications/message",
            Self::ResourceUpdated(_) => "notifications/resources/updated",
            Self::ElicitationComplete(_) => "notifications/elicitation/complete",
        }
    }

    pub(crate) fn params(&self) -> &Params {
        let (Self::Progress(params)
        | Self::Log(params)
        | Self::ResourceUpdated(params)
        | Self::ElicitationComplete(params)) = self;
        params
    }
}

impl Audience {
    /// For an instance that may be working on a call of `other`'s too.
    pub(super) fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Anyone, only) | (only, Self::Anyone) => only,
            _ if self == other => self,
            _ => Self::Nobody,
        }
    }

    /// `None` is for what any client may come to see.
    pub(crate) fn includes(self, client: Option<u64>) -> bool {
        self == Self::Anyone || Some(self) == client.map(Self::Client)
    }
}
