//! From a call's arrival to its end: the queue, the one call in flight, and cancellation.

use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use tokio::time::Instant;

use super::{Action, Phase, Supervisor, Ticket};
use crate::json::{Json, Object};
use crate::protocol::{Answer, Id, Params, Revision, meta};
use crate::supervisor::Request;
use crate::supervisor::failure::{Cause, Effect};
use crate::supervisor::handshake::stamp;
use crate::units::MIB;

const MAX_QUEUED: usize = 1024;
const MAX_QUEUED_BYTES: u64 = 128 * MIB as u64;

/// How long other calls wait for a guest to let go of an abandoned one, if `--timeout` allows.
const GRACE: Duration = Duration::from_secs(2);

/// Calls waiting their turn, in order of arrival.
#[derive(Default)]
pub(super) struct Queue {
    calls: VecDeque<(Ticket, Request)>,
    bytes: u64,
}

/// A guest works on one call at a time, so stopping it harms no other.
pub(super) enum Slot {
    Free,
    Running(Running),
    /// Nobody wants the answer, but the guest may still be working on it. It has been asked
    /// something cheap, as `probe`: a guest that answers that can take more work.
    Abandoned {
        call: Running,
        probe: u64,
        since: Instant,
    },
}

pub(super) struct Running {
    pub id: u64,
    ticket: Ticket,
    label: Id,
    arrived: Instant,
    dispatched: Instant,
    /// When it arrived or last reported progress.
    heard: Instant,
}

impl Queue {
    pub(super) fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    pub(super) fn has_room(&self, request: &Request) -> bool {
        self.calls.len() < MAX_QUEUED && self.bytes + request.params.len() <= MAX_QUEUED_BYTES
    }

    pub(super) fn push(&mut self, ticket: Ticket, request: Request) {
        self.bytes += request.params.len();
        self.calls.push_back((ticket, request));
    }

    pub(super) fn next_deadline(&self, patience: Duration) -> Option<Instant> {
        self.calls.front().map(|(_, request)| request.arrived + patience)
    }

    fn remove(&mut self, index: usize) -> Option<(Ticket, Request)> {
        self.calls.remove(index).inspect(|(_, request)| self.bytes -= request.params.len())
    }
}

impl Slot {
    pub(super) fn is_freed_by(&self, is_for: impl Fn(u64) -> bool) -> bool {
        matches!(self, Self::Abandoned { call, probe, .. } if is_for(call.id) || is_for(*probe))
    }
}

impl Supervisor {
    /// Nothing more is said about the call, whether it was waiting or running.
    pub(crate) fn cancel(&mut self, ticket: Ticket, now: Instant) {
        if self.running().is_some_and(|call| call.ticket == ticket) {
            self.abandon(now);
        } else if let Some(index) = self.queue.calls.iter().position(|(t, _)| *t == ticket) {
            self.queue.remove(index);
        }
    }

    /// The client's id for the call that the guest is working on.
    pub(crate) fn call_label(&self) -> Option<&Id> {
        match &self.phase {
            Phase::Ready { slot: Slot::Running(call) | Slot::Abandoned { call, .. }, .. } => {
                Some(&call.label)
            }
            _ => None,
        }
    }

    pub(super) fn dispatch(&mut self, revision: Revision, now: Instant) {
        let Some((ticket, Request { label, method, params, arrived })) = self.queue.remove(0)
        else {
            return;
        };
        // Progress is always asked for, since it extends the deadline whoever is listening.
        let mut params = stamp(params, revision);
        params.meta.set(meta::PROGRESS_TOKEN, Id::from(self.last_id + 1).to_json());
        let id = self.ask(method, &params);
        let call = Running { id, ticket, label, arrived, dispatched: now, heard: arrived };
        self.phase = Phase::Ready { revision, slot: Slot::Running(call) };
    }

    pub(super) fn finish(&mut self, reply: Result<Answer, String>, now: Instant) {
        match reply {
            Ok(answer) => {
                let Slot::Running(call) = self.replace_slot(Slot::Free) else { return };
                self.has_served = true;
                self.actions.push_back(Action::Answer(call.ticket, answer));
            }
            // The guest may have much of the line still to write.
            Err(problem) => {
                self.fail_running(Cause::BadReply(problem), Effect::StateKept);
                self.abandon(now);
            }
        }
    }

    pub(super) fn handle_progress(&mut self, params: Params, now: Instant) {
        let token = params.fields.get(meta::PROGRESS_TOKEN).and_then(Id::new);
        if let Phase::Ready { slot: Slot::Running(call), .. } = &mut self.phase
            && token.and_then(|token| token.number()) == Some(call.id)
        {
            call.heard = now;
            self.actions.push_back(Action::Progress(call.ticket, params));
        }
    }

    /// We answer a guest's own requests at once, so it is not waiting for us: it is done.
    pub(super) fn handle_idle(&mut self, unfinished: u64) {
        self.fail_running(Cause::Stalled { unfinished }, Effect::StateKept);
        self.replace_slot(Slot::Free);
    }

    pub(super) fn slot_deadline(&self, slot: &Slot) -> Option<Instant> {
        let ceiling = |call: &Running| call.arrived + self.deadlines.max_time;
        match slot {
            Slot::Free => None,
            Slot::Running(call) => Some(ceiling(call).min(call.heard + self.deadlines.timeout)),
            Slot::Abandoned { call, since, .. } => {
                let grace = GRACE.min(self.patience() / 2);
                let waiting =
                    self.queue.calls.front().map(|(_, next)| next.arrived.max(*since) + grace);
                waiting.into_iter().chain([ceiling(call).max(*since + grace)]).min()
            }
        }
    }

    pub(super) fn expire_running(&mut self, now: Instant) {
        let Phase::Ready { slot, .. } = &self.phase else { return };
        if self.slot_deadline(slot).is_none_or(|deadline| now < deadline) {
            return;
        }
        let Slot::Running(call) = slot else {
            return self.stop(Cause::Refused("kept working on a call that had ended".into()));
        };
        let cause = match call.arrived + self.deadlines.max_time <= now {
            true => Cause::MaxTime(self.deadlines.max_time),
            false => Cause::Timeout(self.deadlines.timeout),
        };
        // A call that spent most of its time in the queue is no evidence against the guest.
        if self.has_served && now - call.dispatched < self.patience() / 2 {
            self.fail_running(cause, Effect::StateKept);
            self.abandon(now);
        } else {
            self.stop(cause);
        }
    }

    pub(super) fn expire_queued(&mut self, now: Instant) {
        let limit = self.patience();
        let starting = !matches!(self.phase, Phase::Ready { .. });
        while self.queue.next_deadline(limit).is_some_and(|deadline| deadline <= now)
            && let Some((ticket, _)) = self.queue.remove(0)
        {
            self.actions.push_back(Action::Fail(
                ticket,
                Cause::Waited { limit, starting },
                Effect::NotRun,
            ));
        }
    }

    /// The caller must also take the call out of the slot.
    pub(super) fn fail_running(&mut self, cause: Cause, effect: Effect) {
        if let Some(call) = self.running() {
            self.actions.push_back(Action::Fail(call.ticket, cause, effect));
        }
    }

    pub(super) fn fail_queued(&mut self, cause: &Cause) {
        let calls = mem::take(&mut self.queue).calls.into_iter();
        self.actions
            .extend(calls.map(|(ticket, _)| Action::Fail(ticket, cause.clone(), Effect::NotRun)));
    }

    fn abandon(&mut self, now: Instant) {
        let Phase::Ready { revision, .. } = self.phase else { return };
        let Slot::Running(call) = self.replace_slot(Slot::Free) else { return };
        let cancel = Object::default().with("requestId", Json::of(&call.id));
        self.notify("notifications/cancelled", &Params::new(cancel));
        let cheap = if revision.is_modern() { "server/discover" } else { "ping" };
        let probe = self.ask(cheap, &stamp(Params::default(), revision));
        self.forgotten_id = Some(probe);
        self.replace_slot(Slot::Abandoned { call, probe, since: now });
    }

    fn running(&self) -> Option<&Running> {
        match &self.phase {
            Phase::Ready { slot: Slot::Running(call), .. } => Some(call),
            _ => None,
        }
    }

    fn replace_slot(&mut self, with: Slot) -> Slot {
        match &mut self.phase {
            Phase::Ready { slot, .. } => mem::replace(slot, with),
            _ => Slot::Free,
        }
    }
}
