//! The two ends of a call: the caller's, and the guest's.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use super::machine::Ticket;
use super::{Cause, Failure, Guest};
use crate::backlog::Charge;
use crate::protocol::{Answer, Id, Params};
use crate::units::KIB;

/// Progress beyond this many unread notifications, or over this size, is dropped.
const MAX_PROGRESS: usize = 256;
const MAX_PROGRESS_BYTES: u64 = 16 * KIB as u64;

/// What to ask a guest.
#[derive(Debug)]
pub(crate) struct Request {
    /// The client's id for it, which tags the guest's log.
    pub label: Id,
    pub method: &'static str,
    pub params: Params,
    /// Its deadlines count from here.
    pub arrived: Instant,
}

/// A call in progress. Dropping it cancels it.
pub(crate) struct Call {
    ticket: Ticket,
    /// Set when the call is submitted, which may be some time after it is made.
    guest: Arc<OnceLock<Guest>>,
    progress: Option<mpsc::Receiver<Params>>,
    outcome: oneshot::Receiver<Result<Reply, Failure>>,
    ended: bool,
}

/// The next thing to happen to a call.
pub(crate) enum CallEvent {
    Progress(Params),
    /// Nothing follows this.
    Ended(Result<Reply, Failure>),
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
    pub(super) guest: Arc<OnceLock<Guest>>,
    pub(super) responder: Responder,
}

/// Speaks to the caller.
pub(super) struct Responder {
    progress: Option<mpsc::Sender<Params>>,
    outcome: oneshot::Sender<Result<Reply, Failure>>,
}

impl Call {
    pub(crate) fn new(request: Request, wants_progress: bool) -> (Self, Submission) {
        static TICKETS: AtomicU64 = AtomicU64::new(0);
        let ticket = TICKETS.fetch_add(1, Ordering::Relaxed);
        let (progress_sender, progress) =
            wants_progress.then(|| mpsc::channel(MAX_PROGRESS)).unzip();
        let (outcome_sender, outcome) = oneshot::channel();
        let responder = Responder { progress: progress_sender, outcome: outcome_sender };
        let call = Self { ticket, guest: Arc::default(), progress, outcome, ended: false };
        let submission = Submission { request, ticket, guest: call.guest.clone(), responder };
        (call, submission)
    }

    pub(crate) async fn next(&mut self) -> CallEvent {
        // The progress channel closes when the outcome is sent, so nothing is out of order.
        if let Some(progress) = &mut self.progress
            && let Some(params) = progress.recv().await
        {
            return CallEvent::Progress(params);
        }
        let outcome = (&mut self.outcome).await;
        self.ended = true;
        CallEvent::Ended(
            outcome.unwrap_or_else(|_| Err(Failure::not_run("runner", Cause::ShuttingDown))),
        )
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        // Closed first: a submission that overtakes this is then seen to be cancelled.
        self.outcome.close();
        if let Some(guest) = self.guest.get().filter(|_| !self.ended) {
            guest.cancel(self.ticket);
        }
    }
}

impl Submission {
    pub(crate) fn is_cancelled(&self) -> bool {
        self.responder.outcome.is_closed()
    }

    /// Ends the call without troubling any guest.
    pub(crate) fn end(self, outcome: Result<Answer, Failure>) {
        self.responder.end(outcome.map(|answer| Reply { answer, charge: None }));
    }
}

impl Responder {
    pub(super) fn progress(&self, params: Params) {
        if let Some(progress) =
            self.progress.as_ref().filter(|_| params.len() <= MAX_PROGRESS_BYTES)
        {
            let _ = progress.try_send(params);
        }
    }

    pub(super) fn end(self, outcome: Result<Reply, Failure>) {
        let _ = self.outcome.send(outcome);
    }
}
