//! A legacy guest's requests to the client, the pages that any guest offers the user, and the time that they take.

use std::time::{Duration, Instant};

use super::state::{Connection, HeldAnswer, Open};
use crate::json::{Json, Object};
use crate::protocol::{self, Answer, Id, Params, Question, RpcError, code, meta};
use crate::supervisor::queue::Waiting;
use crate::supervisor::{Action, CallId, Cause};

const MAX_OPEN: usize = 16;

/// How long other clients' calls wait for a question to be answered, if `--timeout` allows.
const GRACE: Duration = Duration::from_secs(30);

impl Connection {
    pub(crate) fn handle_request(
        &mut self,
        id: Id,
        method: &str,
        mut params: Params,
        now: Instant,
    ) {
        let named =
            params.meta.remove(meta::RELATED_REQUEST).and_then(|id| self.call_of(Id::new(&id)?));
        let refuse = |why| Err(RpcError::new(code::INTERNAL, why));
        let question = Question::new(method, params);
        self.may_ask_for_roots |= question.as_ref().is_some_and(Question::is_for_roots);
        let answer = match (question, named.or_else(|| self.caller(now))) {
            (None, _) if method == "ping" => Ok(Object::default()),
            (None, _) => Err(RpcError::method_not_found(method)),
            (Some(question), _) if question.is_for_roots() && !self.client.asks_for_roots => {
                Ok(Object::default().with("roots", self.client.roots.clone()))
            }
            (Some(_), Some(_)) if self.questions.len() == MAX_OPEN => {
                refuse("Too many questions are open")
            }
            (Some(question), Some((call_id, session))) => {
                let open = Open { id, call_id, session, since: now, is_the_guests: true };
                return self.open_question(open, question);
            }
            (Some(_), None) if self.is_awaited() => refuse(
                "Another client has a call that is in flight, or was cancelled and may be, so there is no telling whom to ask",
            ),
            // Servers often ask as they start. These are the only folders that they can reach anyway.
            (Some(question), None) if question.is_for_roots() => {
                Ok(Object::default().with("roots", self.client.roots.clone()))
            }
            (Some(_), None) => refuse("No call is in flight, so there is no client to ask"),
        };
        self.respond(&id, &answer);
    }

    /// One page is offered at a time. With no caller to ask, the log and the next result have its address.
    pub(crate) fn offer_page(&mut self, address: &str, now: Instant) {
        let is_free = self.questions.iter().all(|open| open.is_the_guests);
        let Some((call_id, session)) = self.caller(now).filter(|_| is_free) else { return };
        let id = Id::new(&Json::literal(r#""runner/page""#)).expect("it is a string");
        let open = Open { id, call_id, session, since: now, is_the_guests: false };
        self.open_question(open, Question::page(self.logger.guest(), address));
    }

    fn open_question(&mut self, open: Open, question: Question) {
        self.paused_since.get_or_insert(open.since);
        self.actions.push_back(Action::Ask(open.call_id, open.id.clone(), question));
        self.questions.push(open);
    }

    pub(crate) fn answer(&mut self, call_id: CallId, id: &Id, answer: &Answer, now: Instant) {
        for open in self.close_questions(|open| open.call_id == call_id && open.id == *id, now) {
            if open.is_the_guests {
                self.respond(&open.id, answer);
            }
        }
        self.release_answers();
    }

    pub(crate) fn withdraw(&mut self, id: Option<Id>, now: Instant) {
        for open in self.close_questions(|open| Some(&open.id) == id.as_ref(), now) {
            self.actions.push_back(Action::Withdraw(open.call_id, open.id));
        }
        self.release_answers();
    }

    /// For a call that is over. The guest may be blocked until it hears something.
    pub(crate) fn dismiss_questions(&mut self, call_id: CallId, now: Instant) {
        self.dismiss_all(|open| open.call_id == call_id, now);
    }

    /// Ends a call with its answer. But the caller may be showing a question that is really that of an
    /// overlapping call, and the answer would take it away, so it is held until that is closed.
    pub(crate) fn deliver(&mut self, ended: HeldAnswer, now: Instant) {
        let HeldAnswer { call_id, answer, time_left } = ended;
        if self.questions.is_empty() {
            return self.actions.push_back(Action::Answer(call_id, answer, time_left));
        }
        self.held.push(HeldAnswer { call_id, answer, time_left });
        self.dismiss_orphaned_questions(now);
        self.release_answers();
    }

    /// Closes the questions of calls that have been answered, if no other call can have asked them.
    pub(crate) fn dismiss_orphaned_questions(&mut self, now: Instant) {
        if !self.has_overlapping_call() {
            let answered: Vec<_> = self.held.iter().map(|held| held.call_id).collect();
            // A page stays on offer until the user has seen it.
            self.dismiss_all(|open| open.is_the_guests && answered.contains(&open.call_id), now);
        }
    }

    /// Delivers the answers whose callers have no question open.
    pub(crate) fn release_answers(&mut self) {
        let is_free =
            |held: &mut HeldAnswer| self.questions.iter().all(|open| open.call_id != held.call_id);
        for HeldAnswer { call_id, answer, time_left } in self.held.extract_if(.., is_free) {
            self.actions.push_back(Action::Answer(call_id, answer, time_left));
        }
    }

    /// When the first question expires, and whose it is. The client that was asked may never come
    /// back, so it has less time while somebody else is waiting.
    pub(crate) fn question_deadline(&self, waiting: Option<Waiting>) -> Option<(Instant, CallId)> {
        let deadline = |open: &Open| {
            let others = waiting.filter(|it| it.session.is_none() || it.session != open.session);
            let yielded = others
                .map(|it| it.since.max(open.since) + GRACE.min(self.policy.stall_timeout() / 2));
            (
                yielded.into_iter().fold(open.since + self.policy.answer_timeout, Instant::min),
                open.call_id,
            )
        };
        self.questions.iter().map(deadline).min()
    }

    pub(crate) fn expire_questions(&mut self, waiting: Option<Waiting>, now: Instant) {
        while let Some((_, call_id)) = self.question_deadline(waiting).filter(|(at, _)| *at <= now)
        {
            self.dismiss_questions(call_id, now);
            self.give_up_on(call_id, Cause::Unanswered, now);
        }
    }

    /// The call that the guest knows by this id, and its session.
    fn call_of(&self, id: Id) -> Option<(CallId, Option<u64>)> {
        let slot = self.slots.iter().find(|slot| Some(slot.id) == id.number())?;
        Some((slot.call_id()?, slot.request.session))
    }

    fn dismiss_all(&mut self, which: impl Fn(&Open) -> bool, now: Instant) {
        let refusal =
            Err(RpcError::new(code::INTERNAL, "The call ended before the client answered"));
        for open in self.close_questions(which, now).iter().filter(|open| open.is_the_guests) {
            self.respond(&open.id, &refusal);
        }
        self.release_answers();
    }

    fn close_questions(&mut self, which: impl Fn(&Open) -> bool, now: Instant) -> Vec<Open> {
        let closed = self.questions.extract_if(.., |open| which(open)).collect();
        if let Some(since) = self.paused_since.take_if(|_| self.questions.is_empty()) {
            for slot in &mut self.slots {
                slot.postpone(now - since);
            }
            if let Some(enquiry) = &mut self.enquiry {
                enquiry.deadline += now - since;
            }
        }
        closed
    }

    fn respond(&mut self, id: &Id, answer: &Answer) {
        self.actions.push_back(Action::Send(protocol::response(Some(id), answer)));
    }
}
