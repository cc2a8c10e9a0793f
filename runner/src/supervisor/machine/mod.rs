//! The supervisor's decisions: events and the time go in, actions come out.
//!
//! This file shares a guest's calls among its workers. A [`Worker`] speaks to one instance.

mod calls;
mod queue;
mod startup;
mod worker;

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use self::queue::Queue;
use self::worker::Worker;
use super::failure::{Cause, Effect};
use super::instance::Event;
use super::{Policy, Request};
use crate::json::Json;
use crate::protocol::{Answer, Id, Params};

/// The wait after a failed start doubles from the first of these to the second.
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(30);

/// After this many failed starts, only a call causes another.
const UNPROMPTED_STARTS: u32 = 4;

/// Names a call to the supervisor.
pub(crate) type Ticket = u64;

/// Every call that is submitted and not cancelled ends in one [`Action::Answer`] or [`Action::Fail`].
pub(crate) struct Supervisor {
    policy: Policy,
    workers: Vec<Worker>,
    queue: Queue,
    actions: VecDeque<(usize, Action)>,
    /// Why nothing will ever run again.
    closed: Option<Cause>,
    /// Why the last start failed, and when there may be another.
    backoff: Option<(Cause, Instant)>,
    /// Failures to start, since the last success.
    failed_starts: u32,
    /// Whether to start without waiting for a call, to learn the tools.
    needs_listing: bool,
    /// Whether a running instance, not only the cache, has told us its tools.
    has_listed: bool,
    /// Whether to hold calls back until earlier replies have been delivered.
    congested: bool,
}

/// What the driver must do, in order. Each comes with the number of the instance that it concerns.
#[derive(Debug)]
pub(crate) enum Action {
    /// Start the instance, then call [`Supervisor::handle_started`] or
    /// [`Supervisor::handle_unloadable`].
    Start,
    Send(Json),
    /// Drop the instance. No more of its events may be handled.
    Stop,
    /// Like [`Action::Stop`], but it is idle, and may be left to exit by itself.
    Dismiss,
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

impl Supervisor {
    /// `known_legacy` is the era that came with a cached tool list. With one, the guest starts at
    /// its first call; without, at once.
    pub(crate) fn new(name: &str, policy: Policy, known_legacy: Option<bool>) -> Self {
        Self {
            policy,
            workers: (0..policy.instances)
                .map(|_| Worker::new(name, policy, known_legacy == Some(true)))
                .collect(),
            queue: Queue::default(),
            actions: VecDeque::new(),
            closed: None,
            backoff: None,
            failed_starts: 0,
            needs_listing: known_legacy.is_none(),
            has_listed: false,
            congested: false,
        }
    }

    /// The next thing to do. Call it until there is none, after every event and when
    /// [`Supervisor::next_deadline`] comes.
    pub(crate) fn poll_action(&mut self, now: Instant) -> Option<(usize, Action)> {
        if self.actions.is_empty() && self.closed.is_none() {
            self.expire_queued(now);
            self.dispatch(now);
            for index in 0..self.workers.len() {
                self.workers[index].handle_time(self.queue.waiting_since(), now);
                self.collect(index, now);
            }
            self.start_more(now);
        }
        self.actions.pop_front()
    }

    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        let waiting = self.queue.waiting_since();
        let workers = self.workers.iter().filter_map(|worker| worker.next_deadline(waiting));
        let retry = self.backoff.as_ref().filter(|_| self.wants_another()).map(|(_, until)| *until);
        let deadline =
            workers.chain(retry).chain(waiting.map(|since| since + self.policy.patience())).min();
        deadline.filter(|_| self.closed.is_none())
    }

    pub(crate) fn submit(&mut self, ticket: Ticket, request: Request, now: Instant) {
        let refusal = match (&self.closed, &self.backoff) {
            (Some(cause), _) => cause.clone(),
            (_, Some((cause, until)))
                if now < *until && self.workers.iter().all(Worker::is_stopped) =>
            {
                Cause::CannotStart { cause: cause.clone().into(), retry_in: *until - now }
            }
            _ if !self.queue.has_room(&request, self.policy.max_queued) => Cause::Busy,
            _ => return self.queue.push(ticket, request),
        };
        self.actions.push_back((0, Action::Fail(ticket, refusal, Effect::NotRun)));
    }

    /// Nothing more is said about the call, whether it was waiting or running.
    pub(crate) fn cancel(&mut self, ticket: Ticket, now: Instant) {
        self.queue.remove(ticket);
        for index in 0..self.workers.len() {
            self.workers[index].cancel(ticket, now);
            self.collect(index, now);
        }
    }

    pub(crate) fn set_congested(&mut self, congested: bool) {
        self.congested = congested;
    }

    /// Fails every call. The instances are left for the driver to end gently.
    pub(crate) fn shut_down(&mut self, now: Instant) {
        for index in 0..self.workers.len() {
            self.workers[index].release(&Cause::ShuttingDown);
            self.collect(index, now);
        }
        self.close(Cause::ShuttingDown);
    }

    pub(crate) fn handle_started(&mut self, index: usize, now: Instant) {
        // A restart may have changed the tools, but one instance can say so for all.
        let lists = !self.has_listed || (index == 0 && !self.policy.isolates_calls);
        self.workers[index].handle_started(lists, now);
        self.collect(index, now);
    }

    /// `problem` names the file and its fault. It is not tried again.
    pub(crate) fn handle_unloadable(&mut self, problem: String) {
        let cause = Cause::Unloadable(problem);
        self.close(cause.clone());
        self.actions.push_back((0, Action::Unlisted(cause)));
    }

    pub(crate) fn handle_event(&mut self, index: usize, event: Event, now: Instant) {
        if let Event::Missed(_) = event
            && let Some((ticket, request)) = self.workers[index].take_missed()
        {
            self.queue.push(ticket, request);
        }
        self.workers[index].handle_event(event, now);
        self.collect(index, now);
    }

    /// The client's id for the call that an instance is working on, if it is only one.
    pub(crate) fn call_label(&self, index: usize) -> Option<&Id> {
        self.workers[index].call_label()
    }

    /// The id that an instance knows its latest request by.
    pub(crate) fn last_request(&self, index: usize) -> u64 {
        self.workers[index].last_id
    }

    /// Takes over what a worker has decided.
    fn collect(&mut self, index: usize, now: Instant) {
        if let Some(cause) = self.workers[index].start_failure.take() {
            self.back_off(index, cause, now);
        }
        while let Some(action) = self.workers[index].actions.pop_front() {
            if let Action::Listed { is_legacy, .. } = action {
                self.workers.iter_mut().for_each(|worker| worker.expect_legacy = is_legacy);
            }
            if let Action::Listed { .. } | Action::Unlisted(_) = action {
                (self.failed_starts, self.needs_listing, self.has_listed) = (0, false, true);
            }
            self.actions.push_back((index, action));
        }
    }

    fn back_off(&mut self, index: usize, cause: Cause, now: Instant) {
        let retry_in =
            FIRST_BACKOFF.saturating_mul(1 << self.failed_starts.min(16)).min(MAX_BACKOFF);
        self.failed_starts += 1;
        self.needs_listing &= self.failed_starts < UNPROMPTED_STARTS;
        self.backoff = Some((cause.clone(), now + retry_in));
        let failure = Cause::CannotStart { cause: cause.into(), retry_in };
        if self.workers.iter().all(Worker::is_stopped) {
            self.fail_queued(index, &failure);
        }
        self.actions.push_back((index, Action::Unlisted(failure)));
    }

    /// Gives waiting calls to the least busy instances that have room.
    fn dispatch(&mut self, now: Instant) {
        while !self.congested
            && let Some(index) = (0..self.workers.len())
                .filter_map(|it| Some((self.workers[it].load(now)?, it)))
                .min()
                .map(|(_, it)| it)
            && let Some((ticket, request)) = self.queue.pop()
        {
            self.failed_starts = 0;
            self.workers[index].dispatch(ticket, request, now);
            self.collect(index, now);
        }
    }

    fn start_more(&mut self, now: Instant) {
        self.backoff.take_if(|(_, until)| *until <= now);
        if self.backoff.is_none()
            && self.wants_another()
            && let Some(index) = self.workers.iter().position(Worker::is_stopped)
        {
            self.workers[index].start();
            self.collect(index, now);
        }
    }

    /// Whether there is work beyond what the instances that are starting will take.
    fn wants_another(&self) -> bool {
        let starting = self.workers.iter().filter(|worker| worker.is_starting()).count();
        let waiting = if self.congested { 0 } else { self.queue.len() };
        waiting.max(self.needs_listing.into()) > starting * self.policy.concurrency
    }

    fn expire_queued(&mut self, now: Instant) {
        let limit = self.policy.patience();
        while self.queue.waiting_since().is_some_and(|since| since + limit <= now)
            && let Some((ticket, _)) = self.queue.pop()
        {
            let starting =
                self.workers.iter().all(|worker| worker.is_starting() || worker.is_stopped());
            self.actions.push_back((
                0,
                Action::Fail(ticket, Cause::Waited { limit, starting }, Effect::NotRun),
            ));
        }
    }

    fn close(&mut self, cause: Cause) {
        self.fail_queued(0, &cause);
        self.closed = Some(cause);
    }

    fn fail_queued(&mut self, index: usize, cause: &Cause) {
        while let Some((ticket, _)) = self.queue.pop() {
            self.actions.push_back((index, Action::Fail(ticket, cause.clone(), Effect::NotRun)));
        }
    }
}
