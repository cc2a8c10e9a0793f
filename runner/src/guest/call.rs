//! The two ends of a call: the caller's, and the guest's.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Poll, Waker};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

use super::Spec;
use crate::backlog::Charge;
use crate::json::{Json, Object};
use crate::protocol::{Answer, Id, Question, RpcError, content};
use crate::sandbox::SavedDocument;
use crate::supervisor::{CallId, Cause, Failure, Notice, Request};
use crate::telemetry::{Approval, ObservedCall, Outcome};

/// Beyond this many unread events, notices are dropped and questions are refused.
const MAX_UNREAD: usize = 256;

/// A call in progress. Dropping it cancels it.
pub(crate) struct Call {
    call_id: CallId,
    mailbox: Arc<Mutex<Mailbox>>,
}

/// The next thing to happen to a call.
pub(crate) enum CallEvent {
    Notice(Notice),
    /// The guest waits for [`Call::answer`], under this id.
    Asked(Id, Question),
    /// It no longer does.
    Withdrawn(Id),
    /// It was not run, since the user must first accept this question about the tool of this name. Nothing follows.
    Held(String, Question),
    /// Nothing follows this.
    Ended(Result<Reply, Failure>),
}

/// A guest's answer.
pub(crate) struct Reply {
    pub answer: Answer,
    /// Keep this until the answer is delivered: a guest with much undelivered gets no more calls.
    pub charge: Option<Charge>,
    /// Of the call's `--max-time`, if it comes from a guest.
    pub time_left: Option<Duration>,
    /// Those that it names in the guest's own folders, of which the client is to have copies.
    pub files: Vec<SavedDocument>,
}

/// A call that has yet to be given to a guest.
pub(crate) struct Submission {
    pub request: Request,
    pub(super) call_id: CallId,
    pub(super) responder: Responder,
}

/// What a guest's driver is told.
pub(super) enum Command {
    Submit(Box<Submission>),
    Cancel(CallId),
    Answer(CallId, Id, Answer),
    SetSubscribed(Arc<str>, bool),
    /// The sender is dropped once the lists are up to date.
    Refresh(oneshot::Sender<()>),
    /// Only to make the driver look at its permits.
    Wake,
    Retire,
    Revoke,
    ShutDown,
}

/// Speaks to the caller. Dropping it ends the call, if nothing else has.
pub(super) struct Responder {
    mailbox: Arc<Mutex<Mailbox>>,
    pub client: u64,
    /// Whether a reply that the caller is slow to take may hold the guest back.
    pub holds_guest: bool,
    /// `None` once it has ended.
    pub observed: Option<ObservedCall>,
}

#[derive(Default)]
struct Mailbox {
    events: VecDeque<CallEvent>,
    reader: Option<Waker>,
    /// Set when the call is submitted, which may be some time after it is made.
    guest: Option<(Arc<Spec>, mpsc::UnboundedSender<Command>)>,
    /// Whether the call has ended, or been cancelled.
    is_over: bool,
}

impl Call {
    /// `holds_guest` is for a caller that has its guests to itself: see [`Reply::charge`].
    pub(crate) fn new(
        request: Request,
        holds_guest: bool,
        observed: ObservedCall,
    ) -> (Self, Submission) {
        static CALL_IDS: AtomicU64 = AtomicU64::new(0);
        let call =
            Self { call_id: CALL_IDS.fetch_add(1, Ordering::Relaxed), mailbox: Arc::default() };
        let responder = Responder {
            mailbox: call.mailbox.clone(),
            client: request.client,
            holds_guest,
            observed: Some(observed),
        };
        let submission = Submission { request, call_id: call.call_id, responder };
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
        self.mailbox.lock().tell_guest(Command::Answer(self.call_id, id, answer));
    }

    /// For a legacy guest whose client cannot be asked. One with folders was told that there are
    /// roots. Otherwise this is what a client without the capability would say.
    pub(crate) fn answer_without_client(&self, question: &Question) -> Answer {
        match self.spec() {
            Some(spec) if question.is_for_roots() && !spec.sandbox.grants.folders.is_empty() => {
                Ok(Object::default().with("roots", spec.roots()))
            }
            _ => Err(RpcError::method_not_found(question.method)),
        }
    }

    /// That of the guest that it was given to.
    pub(crate) fn spec(&self) -> Option<Arc<Spec>> {
        self.mailbox.lock().guest.as_ref().map(|(spec, _)| spec.clone())
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        let mut mailbox = self.mailbox.lock();
        // Marked first: a submission that overtakes this is then seen to be cancelled.
        if !std::mem::replace(&mut mailbox.is_over, true) {
            mailbox.tell_guest(Command::Cancel(self.call_id));
        }
    }
}

impl Submission {
    pub(crate) fn is_cancelled(&self) -> bool {
        self.responder.mailbox.lock().is_over
    }

    pub(crate) fn set_approval(&mut self, approval: Approval) {
        if let Some(observed) = &mut self.responder.observed {
            observed.set_approval(approval);
        }
    }

    /// Ends the call without troubling any guest.
    pub(crate) fn end(self, outcome: Result<Answer, Failure>) {
        self.responder.end(outcome.map(Reply::from));
    }

    pub(super) fn address(&self, spec: Arc<Spec>, driver: mpsc::UnboundedSender<Command>) {
        self.responder.mailbox.lock().guest = Some((spec, driver));
    }
}

impl Mailbox {
    fn tell_guest(&self, command: Command) {
        if let Some((_, driver)) = &self.guest {
            let _ = driver.send(command);
        }
    }
}

impl Responder {
    /// `false` if the caller is too far behind.
    pub(super) fn tell(&self, event: CallEvent) -> bool {
        let mut mailbox = self.mailbox.lock();
        let is_end = matches!(event, CallEvent::Ended(_) | CallEvent::Held(..));
        if mailbox.is_over || (mailbox.events.len() >= MAX_UNREAD && !is_end) {
            return false;
        }
        mailbox.is_over = is_end;
        mailbox.events.push_back(event);
        let reader = mailbox.reader.take();
        drop(mailbox);
        if let Some(reader) = reader {
            reader.wake();
        }
        true
    }

    pub(super) fn end(mut self, outcome: Result<Reply, Failure>) {
        if let Some(observed) = self.observed.take() {
            let kind = Reply::outcome(&outcome);
            let error = outcome.as_ref().ok().and_then(|reply| reply.answer.as_ref().err());
            observed.end(kind, error.map(RpcError::code), || match (&outcome, kind) {
                (Ok(reply), Outcome::Error) => content::first_text(&reply.answer),
                (Ok(_), _) => String::new(),
                (Err(failure), _) => failure.to_string(),
            });
        }
        self.tell(CallEvent::Ended(outcome));
    }

    pub(super) fn hold(mut self, tool: &str, question: Question) {
        if let Some(observed) = self.observed.take() {
            observed.end(Outcome::InputRequired, None, String::new);
        }
        self.tell(CallEvent::Held(tool.into(), question));
    }
}

impl Drop for Responder {
    fn drop(&mut self) {
        if !self.mailbox.lock().is_over {
            let failure = Failure::not_run("runner", Cause::ShuttingDown);
            if let Some(observed) = self.observed.take() {
                observed.end(Outcome::Failed, None, || failure.to_string());
            }
            self.tell(CallEvent::Ended(Err(failure)));
        }
    }
}

impl Reply {
    fn outcome(outcome: &Result<Self, Failure>) -> Outcome {
        match outcome.as_ref().map(|reply| &reply.answer) {
            Ok(Ok(_)) if outcome.as_ref().is_ok_and(Self::is_interim) => Outcome::InputRequired,
            Ok(Ok(_)) if outcome.as_ref().is_ok_and(|it| it.unknown_type().is_some()) => {
                Outcome::Error
            }
            Ok(Ok(result)) if !result.flag("isError") => Outcome::Ok,
            Ok(_) => Outcome::Error,
            Err(Failure { cause: Cause::Forbidden(_), .. }) => Outcome::Refused,
            Err(_) => Outcome::Failed,
        }
    }

    /// Its `resultType`, if that is none that the runner knows.
    pub(crate) fn unknown_type(&self) -> Option<&Json> {
        let kind = self.answer.as_ref().ok()?.get("resultType")?;
        let is_known = self.is_interim() || kind.is(r#""complete""#) || kind.is("null");
        (!is_known).then_some(kind)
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
        Self { answer, charge: None, time_left: None, files: Vec::new() }
    }
}
