//! The two ends of a call: the caller's, and the guest's.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Poll, Waker};

use parking_lot::Mutex;
use tokio::time::Instant;

use super::guest::Command;
use super::machine::Ticket;
use super::{Cause, Failure, Guest};
use crate::backlog::Charge;
use crate::metrics::Outcome;
use crate::protocol::{Answer, Id, Params, Question};
use crate::units::KIB;

/// Notices beyond this many unread events, or over this size, are dropped. Questions are refused.
const MAX_UNREAD: usize = 256;
pub(super) const MAX_NOTICE: u64 = 16 * KIB as u64;

/// What to ask a guest. `params` are in the modern form, whatever the client spoke.
#[derive(Debug)]
pub(crate) struct Request {
    /// The client's id for it, which tags the guest's log.
    pub label: Id,
    pub method: &'static str,
    pub params: Params,
    /// Its deadlines count from here.
    pub arrived: Instant,
    /// The connection or session that it came from. On HTTP, each stateless request has its own.
    pub client: u64,
    /// The session that it came in. A stateless request has none.
    pub session: Option<u64>,
}

/// A call in progress. Dropping it cancels it.
pub(crate) struct Call {
    ticket: Ticket,
    mailbox: Arc<Mutex<Mailbox>>,
}

/// The next thing to happen to a call.
pub(crate) enum CallEvent {
    Notice(Notice),
    /// The guest waits for [`Call::answer`], under this id.
    Asked(Id, Question),
    /// It no longer does.
    Withdrawn(Id),
    /// Nothing follows this.
    Ended(Result<Reply, Failure>),
}

/// A notification from a guest that is meant for clients.
#[derive(Clone, Debug)]
pub(crate) enum Notice {
    Progress(Params),
    Log(Params),
    ResourceUpdated(Params),
    ElicitationComplete(Params),
}

/// A guest's answer.
pub(crate) struct Reply {
    pub answer: Answer,
    /// Keep this until the answer is delivered: a guest with much undelivered gets no more calls.
    pub charge: Option<Charge>,
}

/// A call that has yet to be given to a guest.
pub(crate) struct Submission {
    pub request: Request,
    pub(super) ticket: Ticket,
    pub(super) responder: Responder,
}

/// Speaks to the caller. Dropping it ends the call, if nothing else has.
pub(super) struct Responder {
    mailbox: Arc<Mutex<Mailbox>>,
    pub arrived: Instant,
    /// Whether a reply that the caller is slow to take may hold the guest back.
    pub holds_guest: bool,
}

#[derive(Default)]
struct Mailbox {
    events: VecDeque<CallEvent>,
    reader: Option<Waker>,
    /// Set when the call is submitted, which may be some time after it is made.
    guest: Option<Guest>,
    /// Whether the call has ended, or been cancelled.
    is_over: bool,
}

impl Request {
    /// A stateless request that arrives now.
    pub(crate) fn new(label: Id, method: &'static str, params: Params) -> Self {
        Self { label, method, params, arrived: Instant::now(), client: 0, session: None }
    }
}

impl Call {
    /// `holds_guest` is for a caller that has its guests to itself: see [`Reply::charge`].
    pub(crate) fn new(request: Request, holds_guest: bool) -> (Self, Submission) {
        static TICKETS: AtomicU64 = AtomicU64::new(0);
        let call =
            Self { ticket: TICKETS.fetch_add(1, Ordering::Relaxed), mailbox: Arc::default() };
        let responder =
            Responder { mailbox: call.mailbox.clone(), arrived: request.arrived, holds_guest };
        let submission = Submission { request, ticket: call.ticket, responder };
        (call, submission)
    }

    pub(crate) async fn next(&self) -> CallEvent {
        poll_fn(|cx| {
            let mut mailbox = self.mailbox.lock();
            let event = mailbox.events.pop_front();
            mailbox.reader = event.is_none().then(|| cx.waker().clone());
            event.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    /// An answer that comes too late is ignored.
    pub(crate) fn answer(&self, id: Id, answer: Answer) {
        self.guest().inspect(|guest| guest.send(Command::Answer(self.ticket, id, answer)));
    }

    pub(crate) fn guest(&self) -> Option<Guest> {
        self.mailbox.lock().guest.clone()
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        let mut mailbox = self.mailbox.lock();
        // Marked first: a submission that overtakes this is then seen to be cancelled.
        if !std::mem::replace(&mut mailbox.is_over, true) {
            mailbox.guest.as_ref().inspect(|guest| guest.send(Command::Cancel(self.ticket)));
        }
    }
}

impl Submission {
    pub(crate) fn is_cancelled(&self) -> bool {
        self.responder.mailbox.lock().is_over
    }

    /// Ends the call without troubling any guest.
    pub(crate) fn end(self, outcome: Result<Answer, Failure>) {
        self.responder.end(outcome.map(Reply::from));
    }

    pub(super) fn address(&self, guest: &Guest) {
        self.responder.mailbox.lock().guest = Some(guest.clone());
    }
}

impl Responder {
    /// `false` if the caller is too far behind.
    pub(super) fn tell(&self, event: CallEvent) -> bool {
        let mut mailbox = self.mailbox.lock();
        let is_end = matches!(event, CallEvent::Ended(_));
        if mailbox.is_over || (mailbox.events.len() >= MAX_UNREAD && !is_end) {
            return false;
        }
        mailbox.is_over = is_end;
        mailbox.events.push_back(event);
        let reader = mailbox.reader.take();
        drop(mailbox);
        reader.into_iter().for_each(Waker::wake);
        true
    }

    pub(super) fn end(self, outcome: Result<Reply, Failure>) {
        self.tell(CallEvent::Ended(outcome));
    }
}

impl Drop for Responder {
    fn drop(&mut self) {
        if !self.mailbox.lock().is_over {
            self.tell(CallEvent::Ended(Err(Failure::not_run("runner", Cause::ShuttingDown))));
        }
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

impl Reply {
    pub(crate) fn outcome(outcome: &Result<Self, Failure>) -> Outcome {
        match outcome.as_ref().map(|reply| &reply.answer) {
            Ok(Ok(_)) if outcome.as_ref().is_ok_and(Self::is_interim) => Outcome::InputRequired,
            Ok(Ok(result)) if !result.flag("isError") => Outcome::Ok,
            Ok(_) => Outcome::Error,
            Err(_) => Outcome::Failed,
        }
    }

    /// Whether it is `input_required`.
    pub(crate) fn is_interim(&self) -> bool {
        self.answer
            .as_ref()
            .is_ok_and(|it| it.get("resultType").is_some_and(|it| it.is(r#""input_required""#)))
    }
}

impl From<Answer> for Reply {
    fn from(answer: Answer) -> Self {
        Self { answer, charge: None }
    }
}
