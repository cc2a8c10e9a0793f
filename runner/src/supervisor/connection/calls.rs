//! The calls that one instance is working on: their deadlines, their ends, and cancellation.

use std::mem;
use std::time::{Duration, Instant};

use super::state::{Connection, HeldAnswer, Phase, Slot, State};
use crate::protocol::{Answer, Id, Params, content, meta};
use crate::supervisor::handshake::stamp;
use crate::supervisor::queue::Waiting;
use crate::supervisor::{Action, Audience, CallId, Cause, Effect, Request};

/// How long other calls wait for a guest to let go of an abandoned one, if `--timeout` allows.
const GRACE: Duration = Duration::from_secs(2);

impl Connection {
    /// How many calls it is working on, if it can take another.
    pub(crate) fn load(&self, now: Instant) -> Option<usize> {
        let is_listing = self.enquiry.is_some() || self.relist_at.is_some_and(|at| at <= now);
        self.has_room_beside(is_listing.into()).then_some(self.slots.len())
    }

    /// Whether it can take one more request, beside its calls and so many `others`.
    pub(crate) fn has_room_beside(&self, others: usize) -> bool {
        matches!(self.phase, Phase::Ready(_))
            && !self.is_starting()
            && self.slots.len() + others < self.policy.concurrency
            && self.slots.iter().all(|slot| slot.call_id().is_some())
            && self.paused_since.is_none()
    }

    pub(crate) fn call_label(&self) -> Option<&Id> {
        match &self.slots[..] {
            [only] => Some(&only.request.label),
            _ => None,
        }
    }

    pub(crate) fn audience(&self, now: Instant) -> Audience {
        let clients = self.slots.iter().map(|slot| Audience::Client(slot.request.client));
        clients.fold(self.unanswered.audience(now), Audience::and)
    }

    /// The call that the guest must be speaking for, and its session: the only one in flight, or
    /// one of several that are all one session's, or that overlap.
    pub(crate) fn caller(&self, now: Instant) -> Option<(CallId, Option<u64>)> {
        if self.policy.overlaps() {
            // The latest is the likeliest, since the others were waiting when it came.
            let latest = self.slots.iter().rfind(|slot| slot.call_id().is_some())?;
            let is_sure = self.unanswered.audience(now).includes(Some(latest.request.client));
            return Some((latest.call_id().filter(|_| is_sure)?, latest.request.session));
        }
        let (first, others) = self.slots.split_first()?;
        let session = first.request.session;
        let is_sure =
            others.iter().all(|other| session.is_some() && other.request.session == session)
                && self.unanswered.audience(now).includes(Some(first.request.client));
        Some((first.call_id().filter(|_| is_sure)?, session))
    }

    pub(crate) fn dispatch(&mut self, call_id: CallId, mut request: Request, now: Instant) {
        let Phase::Ready(revision) = self.phase else { return };
        self.send_subscriptions();
        self.set_log_level(&request.params);
        // Progress is always asked for, since it extends the deadline whoever is listening.
        let Params { fields, meta } = &mut request.params;
        let mut params = stamp(Params { fields: mem::take(fields), meta: meta.clone() }, revision);
        params.meta.set(meta::PROGRESS_TOKEN, Id::from(self.last_id + 1).to_json());
        let id = self.ask(request.method, &params);
        // They are kept, in case the instance ends before it has read them.
        request.params.fields = params.fields;
        let state = State::Running { call_id, dispatched: now, heard: request.arrived };
        self.slots.push(Slot { id, request, state });
    }

    pub(crate) fn cancel(&mut self, call_id: CallId, now: Instant) {
        if let Some(index) = self.slots.iter().position(|slot| slot.call_id() == Some(call_id)) {
            self.abandon(index, now);
        } else if self.held.extract_if(.., |held| held.call_id == call_id).count() > 0 {
            self.dismiss_questions(call_id, now);
        }
    }

    /// Takes back a call that the instance never read. One that has not served yet never would.
    pub(crate) fn take_missed(&mut self) -> Option<(CallId, Request)> {
        let slot = self.slots.pop_if(|slot| self.has_served && slot.id == self.last_id)?;
        Some((slot.call_id()?, slot.request))
    }

    /// Whether any caller is waiting for it.
    pub(crate) fn is_awaited(&self) -> bool {
        self.slots.iter().any(|slot| slot.call_id().is_some())
    }

    /// Fails every call in flight, for an instance that is about to end.
    pub(crate) fn release(&mut self, cause: &Cause) {
        self.questions.clear();
        self.release_answers();
        self.fail_all(cause, Effect::StateLost);
    }

    /// `false` if the reply is to none of the calls.
    pub(crate) fn handle_call_reply(
        &mut self,
        is_for: impl Fn(u64) -> bool,
        reply: Result<Answer, Cause>,
        now: Instant,
    ) -> bool {
        let concerns = |slot: &Slot| {
            is_for(slot.id) || matches!(slot.state, State::Abandoned { probe, .. } if is_for(probe))
        };
        let mut concerned = (0..self.slots.len()).filter(|&index| concerns(&self.slots[index]));
        let (Some(index), is_ambiguous) = (concerned.next(), concerned.next().is_some()) else {
            return false;
        };
        let reply = reply.and_then(|answer| {
            if is_ambiguous { Err(Cause::BadReply("has no id".into())) } else { Ok(answer) }
        });
        match (reply, self.slots[index].call_id()) {
            (Ok(answer), Some(call_id)) if let Some(cause) = Cause::of_remote(&answer) => {
                self.slots.remove(index);
                self.actions.push_back(Action::Fail(call_id, cause, self.effect_of_giving_up()));
                self.dismiss_questions(call_id, now);
                self.end_if_isolated();
            }
            (Ok(answer), call_id) => {
                let ceiling = self.slots.remove(index).request.ceiling(self.policy.max_time);
                let time_left = ceiling - self.paused_since.unwrap_or(now);
                // A listing may have been waiting behind it.
                let fresh_deadline = now + self.startup_time();
                if let Some(enquiry) = &mut self.enquiry {
                    enquiry.deadline = fresh_deadline;
                }
                self.has_served |= call_id.is_some();
                if let Some(call_id) = call_id {
                    let answer = self
                        .untold_loss
                        .take()
                        .iter()
                        .fold(answer, |answer, loss| content::annotate_failure(answer, loss));
                    self.renew_grace(now);
                    self.deliver(HeldAnswer { call_id, answer, time_left }, now);
                }
                self.end_if_isolated();
            }
            // The guest may have much of the line still to write.
            (Err(cause), _) => {
                for index in if is_ambiguous { 0..self.slots.len() } else { index..index + 1 } {
                    self.give_up(index, cause.clone(), now);
                }
            }
        }
        true
    }

    /// Returns the call that it is about.
    pub(crate) fn handle_progress(&mut self, params: &Params, now: Instant) -> Option<CallId> {
        let token = params.fields.get(meta::PROGRESS_TOKEN).and_then(Id::new)?.number()?;
        let slot = self.slots.iter_mut().find(|slot| slot.id == token)?;
        if let State::Running { heard, .. } = &mut slot.state {
            *heard = self.paused_since.unwrap_or(now);
        }
        slot.call_id()
    }

    /// Unless it is waiting for an answer from us, it is done.
    pub(crate) fn handle_idle(&mut self, unfinished: u64, now: Instant) {
        self.subscriptions.unread = None;
        if self.questions.is_empty() {
            self.abandon_enquiry(&Cause::Stalled { unfinished }, now);
        }
        if !self.slots.is_empty() && self.questions.is_empty() {
            for index in 0..self.slots.len() {
                self.note_unanswered(index, now);
            }
            self.fail_all(&Cause::Stalled { unfinished }, self.effect_of_giving_up());
            self.end_if_isolated();
        }
    }

    pub(crate) fn deadline(&self, slot: &Slot, waiting: Option<Waiting>) -> Option<Instant> {
        let ceiling = slot.request.ceiling(self.policy.max_time);
        match slot.state {
            State::Running { heard, .. } => Some(ceiling.min(heard + self.policy.timeout)),
            State::Abandoned { .. } if self.has_overlapping_call() => None,
            State::Abandoned { since, .. } => {
                let grace = GRACE.min(self.policy.stall_timeout() / 2);
                let overstayed = waiting.map(|waiting| waiting.since.max(since) + grace);
                Some(overstayed.into_iter().fold(ceiling.max(since + grace), Instant::min))
            }
        }
    }

    pub(crate) fn expire_calls(&mut self, waiting: Option<Waiting>, now: Instant) {
        while self.paused_since.is_none()
            && let Some(index) = self
                .slots
                .iter()
                .position(|slot| self.deadline(slot, waiting).is_some_and(|at| at <= now))
        {
            let Slot { ref request, state: State::Running { dispatched, .. }, .. } =
                self.slots[index]
            else {
                return self.fail(&Cause::Refused("kept working on a call that had ended".into()));
            };
            let cause = match request.ceiling(self.policy.max_time) <= now {
                true => Cause::MaxTime(self.policy.max_time),
                false => Cause::Timeout(self.policy.timeout),
            };
            // Stopping it would harm the other calls. And a call that spent most of its time in
            // the queue is no evidence against the guest.
            let is_shared = self.slots.iter().filter_map(Slot::call_id).count() > 1;
            if is_shared || (self.has_served && now - dispatched < self.policy.stall_timeout() / 2)
            {
                self.give_up(index, cause, now);
            } else {
                self.fail(&cause);
            }
        }
    }

    pub(crate) fn give_up_on(&mut self, call_id: CallId, cause: Cause, now: Instant) {
        if let Some(index) = self.slots.iter().position(|slot| slot.call_id() == Some(call_id)) {
            self.give_up(index, cause, now);
        }
    }

    /// Fails one call, and leaves the instance running.
    fn give_up(&mut self, index: usize, cause: Cause, now: Instant) {
        if let Some(call_id) = self.slots.get(index).and_then(Slot::call_id) {
            self.actions.push_back(Action::Fail(call_id, cause, self.effect_of_giving_up()));
            self.abandon(index, now);
        }
    }

    fn abandon(&mut self, index: usize, now: Instant) {
        self.end_if_isolated();
        let Phase::Ready(revision) = self.phase else { return };
        self.note_unanswered(index, now);
        self.notify_cancelled(self.slots[index].id);
        if let Some(call_id) = self.slots[index].call_id() {
            self.dismiss_questions(call_id, now);
        }
        let cheap = if revision.is_modern() { "server/discover" } else { "ping" };
        let probe = self.tell(cheap, &stamp(Params::default(), revision));
        self.slots[index].state = State::Abandoned { probe, since: now };
        self.renew_grace(now);
        self.dismiss_orphaned_questions(now);
    }

    fn note_unanswered(&mut self, index: usize, now: Instant) {
        if let Slot { id, request, state: State::Running { .. } } = &self.slots[index] {
            self.unanswered.add(*id, request.client, now + self.policy.max_time);
        }
    }

    fn fail_all(&mut self, cause: &Cause, effect: Effect) {
        let call_ids = self.slots.drain(..).filter_map(|slot| slot.call_id());
        self.actions.extend(call_ids.map(|call_id| Action::Fail(call_id, cause.clone(), effect)));
    }

    fn end_if_isolated(&mut self) {
        if self.policy.isolates_calls {
            self.stop();
        }
    }

    fn effect_of_giving_up(&self) -> Effect {
        if self.policy.isolates_calls { Effect::StateLost } else { Effect::StateKept }
    }
}
