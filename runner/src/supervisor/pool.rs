//! Shares a guest's calls among its instances, and decides when to start another.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::connection::Connection;
use super::queue::Queue;
use super::{Action, Audience, CallId, Cause, ClientInfo, Effect, Event, Logger, Policy, Request};
use crate::protocol::{Answer, Id, List};

/// The wait after a failed start doubles from the first of these to the second.
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(30);

/// After this many failed starts, only a call causes another, unless the guest is a remote server's
/// or the runner's readiness waits for it.
const UNPROMPTED_STARTS: u32 = 4;

/// Every call that is submitted and not cancelled ends in one [`Action::Answer`] or [`Action::Fail`].
pub(crate) struct Supervisor {
    policy: Policy,
    connections: Vec<Connection>,
    queue: Queue,
    actions: VecDeque<(usize, Action)>,
    /// Why nothing will ever run again.
    closed: Option<Cause>,
    /// Why the last start failed, and when there may be another.
    backoff: Option<(Cause, Instant)>,
    /// Failures to start, since the last success.
    failed_starts: u32,
    /// Whether to start without waiting for a call, to learn its lists.
    needs_listing: bool,
    /// Whether a running instance, not only the cache, has given us its lists.
    has_listed: bool,
    /// Whether to hold calls back until earlier replies have been delivered, or the client has told its roots.
    congested: bool,
    /// Starts for the sake of subscriptions alone, since the last call, and when there may be another.
    revivals: u32,
    next_revival: Option<Instant>,
}

impl Supervisor {
    /// `known_legacy` is the era that came with a cached listing. With one, the guest starts at
    /// its first call; without, at once.
    pub(crate) fn new(logger: &Logger, policy: Policy, known_legacy: Option<bool>) -> Self {
        Self {
            policy,
            connections: (0..policy.instances)
                .map(|_| {
                    Connection::new(
                        logger.clone(),
                        policy,
                        known_legacy.unwrap_or(policy.prefers_legacy),
                    )
                })
                .collect(),
            queue: Queue::default(),
            actions: VecDeque::new(),
            closed: None,
            backoff: None,
            failed_starts: 0,
            needs_listing: known_legacy.is_none(),
            has_listed: false,
            congested: false,
            revivals: 0,
            next_revival: None,
        }
    }

    /// For the instances that start from now on.
    pub(crate) fn set_client(&mut self, client: &ClientInfo) {
        for connection in &mut self.connections {
            connection.client = client.clone();
        }
    }

    /// Likewise, and for those that are running.
    pub(crate) fn update_client(&mut self, client: &ClientInfo, now: Instant) {
        for index in 0..self.connections.len() {
            self.connections[index].update_client(client, now);
            self.collect(index, now);
        }
    }

    /// The guest has turned out to be an MCP App.
    pub(crate) fn serve_as_app(&mut self) {
        if !self.policy.isolates_calls {
            self.policy.concurrency = self.policy.app_concurrency;
            for connection in &mut self.connections {
                connection.policy = self.policy;
            }
        }
    }

    /// The next thing to do. Call it until there is none, after every event and when
    /// [`Supervisor::next_deadline`] comes.
    pub(crate) fn poll_action(&mut self, now: Instant) -> Option<(usize, Action)> {
        if self.actions.is_empty() && self.closed.is_none() {
            self.expire_queued(now);
            self.dispatch(now);
            for index in 0..self.connections.len() {
                self.connections[index].renew_subscriptions(now);
                self.connections[index].handle_time(self.queue.first(), now);
                self.collect(index, now);
            }
            // A timer may have made room, and have left no action for which we would be called again.
            if self.actions.is_empty() {
                self.dispatch(now);
            }
            self.start_more(now);
        }
        self.actions.pop_front()
    }

    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        let waiting = self.queue.first();
        let connections =
            self.connections.iter().filter_map(|connection| connection.next_deadline(waiting));
        let connections = connections.chain(self.queue.most_urgent().map(|(at, _)| at));
        let retry = self.backoff.as_ref().filter(|_| self.wants_another()).map(|(_, until)| *until);
        let deadline = connections
            .chain(retry)
            .chain(self.next_revival.filter(|_| self.needs_revival()))
            .chain(waiting.map(|it| it.since + self.policy.stall_timeout()))
            .min();
        deadline.filter(|_| self.closed.is_none())
    }

    pub(crate) fn submit(&mut self, call_id: CallId, request: Request, now: Instant) {
        let refusal = match (&self.closed, &self.backoff) {
            (Some(cause), _) => cause.clone(),
            (_, Some((cause, until)))
                if now < *until && self.connections.iter().all(Connection::is_stopped) =>
            {
                Cause::CannotStart { cause: cause.clone().into(), retry_in: *until - now }
            }
            _ if !self.queue.has_room(&request, self.policy.max_queued) => Cause::Busy,
            _ => return self.queue.push(call_id, request),
        };
        self.actions.push_back((0, Action::Fail(call_id, refusal, Effect::NotRun)));
    }

    /// Nothing more is said about the call, whether it was waiting or running.
    pub(crate) fn cancel(&mut self, call_id: CallId, now: Instant) {
        self.queue.remove(call_id);
        for index in 0..self.connections.len() {
            self.connections[index].cancel(call_id, now);
            self.collect(index, now);
        }
    }

    pub(crate) fn answer(&mut self, call_id: CallId, id: &Id, answer: &Answer, now: Instant) {
        for index in 0..self.connections.len() {
            self.connections[index].answer(call_id, id, answer, now);
            self.collect(index, now);
        }
    }

    /// Every instance is subscribed to a resource, whenever it starts, and one is kept running.
    pub(crate) fn set_subscribed(&mut self, uri: &Arc<str>, is_subscribed: bool) {
        for connection in &mut self.connections {
            connection.set_subscribed(uri, is_subscribed);
        }
    }

    /// Has the guest list again, unless it would have said that its resources changed. Returns
    /// whether [`Action::Listed`] or [`Action::Unlisted`] is to come, if the instance does not fail first.
    pub(crate) fn refresh(&mut self, now: Instant) -> bool {
        match self.connections.iter_mut().find(|connection| !connection.is_stopped()) {
            _ if self.closed.is_some() || self.backoff.is_some() => return false,
            Some(connection)
                if connection.relist_at.is_none()
                    && !connection.is_starting()
                    && connection.enquiry.is_none()
                    && connection.profile.announces[List::Resources] =>
            {
                return false;
            }
            Some(connection) => connection.relist_at = Some(now),
            None => self.needs_listing = true,
        }
        self.has_listed = false;
        true
    }

    /// Since when the instance has been ready with nothing to do.
    pub(crate) fn idle_since(&self, index: usize) -> Option<Instant> {
        self.connections[index].idle_since
    }

    /// Whether [`Event::Idle`] would tell it anything.
    pub(crate) fn expects_work_of(&self, index: usize) -> bool {
        let connection = &self.connections[index];
        connection.idle_since.is_none() || connection.subscriptions.unread.is_some()
    }

    /// Whether [`Event::Waiting`] would get the instance another call.
    pub(crate) fn could_overlap(&self, index: usize) -> bool {
        self.policy.overlaps()
            && !self.congested
            && self.queue.first().is_some_and(|next| self.connections[index].could_overlap(next))
    }

    /// Ends an idle instance to make room for another guest's.
    pub(crate) fn evict(&mut self, index: usize, now: Instant) {
        let connection = &mut self.connections[index];
        if connection.has_served {
            connection.untold_loss = Some(format!(
                "Before this call, {} was stopped to stay within --max-instances, and its state was lost.",
                connection.logger.guest()
            ));
        }
        connection.dismiss();
        self.collect(index, now);
    }

    /// Why an earlier instance's state was lost, for the next caller who is given an error.
    pub(crate) fn take_untold_loss(&mut self, index: usize) -> Option<String> {
        self.connections[index].untold_loss.take()
    }

    /// Whether any call or instance is running against a deadline.
    pub(crate) fn is_busy(&self) -> bool {
        let is_busy = |it: &Connection| !it.is_stopped() && it.idle_since.is_none();
        self.closed.is_none() && (self.queue.len() > 0 || self.connections.iter().any(is_busy))
    }

    #[cfg(test)]
    pub(super) fn is_asking(&self) -> bool {
        self.connections.iter().any(|connection| !connection.questions.is_empty())
    }

    pub(crate) fn queued(&self) -> usize {
        self.queue.len()
    }

    pub(crate) fn set_congested(&mut self, congested: bool) {
        self.congested = congested;
    }

    /// Fails every call. The instances are left for the driver to end gently.
    pub(crate) fn shut_down(&mut self, cause: Cause, now: Instant) {
        for index in 0..self.connections.len() {
            self.connections[index].release(&cause);
            self.collect(index, now);
        }
        self.close(cause);
    }

    pub(crate) fn handle_started(&mut self, index: usize, now: Instant) {
        // A restart may have changed the lists, but one instance can say so for all.
        let lists = !self.has_listed || (index == 0 && !self.policy.isolates_calls);
        self.connections[index].handle_started(lists, now);
        self.collect(index, now);
    }

    /// `problem` names the file and its fault. It is not tried again.
    pub(crate) fn handle_unloadable(&mut self, problem: String) {
        let cause = Cause::Unloadable(problem);
        self.close(cause.clone());
        self.actions.push_back((0, Action::Unlisted(cause)));
    }

    /// Likewise, for a fault that may pass. It is tried until it does.
    pub(crate) fn handle_unavailable(&mut self, index: usize, problem: String, now: Instant) {
        self.connections[index].fail_startup(Cause::Unloadable(problem));
        self.collect(index, now);
        self.needs_listing = true;
    }

    pub(crate) fn handle_event(&mut self, index: usize, event: Event, now: Instant) {
        if matches!(event, Event::Waiting) && self.could_overlap(index) {
            self.overlap(index, now);
        }
        if let Event::Missed(_) = event
            && let Some((call_id, request)) = self.connections[index].take_missed()
        {
            self.queue.push(call_id, request);
        }
        self.connections[index].handle_event(event, now);
        self.collect(index, now);
    }

    /// The client's id for the call that an instance is working on, if it is only one.
    pub(crate) fn call_label(&self, index: usize) -> Option<&Id> {
        self.connections[index].call_label()
    }

    /// The calls that an instance is working on, and that are still wanted.
    pub(crate) fn calls_on(&self, index: usize) -> impl Iterator<Item = CallId> {
        self.connections[index].slots.iter().filter_map(|slot| slot.call_id())
    }

    pub(crate) fn audience(&self, index: usize, now: Instant) -> Audience {
        self.connections[index].audience(now)
    }

    /// The id that an instance knows its latest request by.
    pub(crate) fn last_request(&self, index: usize) -> u64 {
        self.connections[index].last_id
    }

    /// Takes over what a connection has decided.
    fn collect(&mut self, index: usize, now: Instant) {
        if let Some(cause) = self.connections[index].start_failure.take() {
            self.back_off(index, cause, now);
        }
        while let Some(action) = self.connections[index].actions.pop_front() {
            if let Action::Listed { listing, .. } = &action {
                self.connections
                    .iter_mut()
                    .for_each(|it| it.expect_legacy = listing.profile.is_legacy);
            }
            if let Action::Listed { .. } | Action::Unlisted(_) = action {
                (self.failed_starts, self.needs_listing, self.has_listed) = (0, false, true);
            }
            self.actions.push_back((index, action));
        }
    }

    fn back_off(&mut self, index: usize, cause: Cause, now: Instant) {
        let retry_in = backoff(self.failed_starts);
        self.failed_starts = self.failed_starts.saturating_add(1);
        self.needs_listing &= self.failed_starts < UNPROMPTED_STARTS
            || self.policy.is_remote
            || self.policy.must_start;
        self.backoff = Some((cause.clone(), now + retry_in));
        let failure = Cause::CannotStart { cause: cause.into(), retry_in };
        if self.connections.iter().all(Connection::is_stopped) {
            self.fail_queued(index, &failure);
        }
        self.actions.push_back((index, Action::Unlisted(failure)));
    }

    /// Gives waiting calls to the least busy instances that have room.
    fn dispatch(&mut self, now: Instant) {
        while !self.congested
            && let Some(index) = (0..self.connections.len())
                .filter_map(|it| Some((self.connections[it].load(now)?, it)))
                .min()
                .map(|(_, it)| it)
            && let Some((call_id, request)) = self.queue.pop()
        {
            (self.failed_starts, self.revivals, self.next_revival) = (0, 0, None);
            self.connections[index].dispatch(call_id, request, now);
            self.collect(index, now);
        }
    }

    /// A listing that is due goes first, or calls that keep overlapping would put it off for ever.
    fn overlap(&mut self, index: usize, now: Instant) {
        let connection = &mut self.connections[index];
        if connection.relist_at.is_some_and(|at| at <= now) {
            connection.begin_enquiry(false, now);
        } else if let Some((call_id, request)) = self.queue.pop() {
            connection.dispatch(call_id, request, now);
        }
    }

    fn needs_revival(&self) -> bool {
        !self.connections[0].subscriptions.uris.is_empty()
            && !self.needs_listing
            && self.connections.iter().all(Connection::is_stopped)
    }

    fn start_more(&mut self, now: Instant) {
        // A guest that dies whenever it is subscribed to must not be restarted in a loop.
        if self.needs_revival() && self.next_revival.is_none_or(|at| at <= now) {
            (self.needs_listing, self.next_revival) = (true, Some(now + backoff(self.revivals)));
            self.revivals += 1;
        }
        self.backoff.take_if(|(_, until)| *until <= now);
        if self.backoff.is_none()
            && self.wants_another()
            && let Some(index) = self.connections.iter().position(Connection::is_stopped)
        {
            self.connections[index].start();
            self.collect(index, now);
        }
    }

    /// Whether there is work beyond what the instances that are starting will take.
    fn wants_another(&self) -> bool {
        let starting =
            self.connections.iter().filter(|connection| connection.is_starting()).count();
        let waiting = if self.congested { 0 } else { self.queue.len() };
        waiting.max(self.needs_listing.into()) > starting * self.policy.concurrency
    }

    fn expire_queued(&mut self, now: Instant) {
        while let Some((_, call_id)) = self.queue.most_urgent().filter(|(at, _)| *at <= now) {
            self.queue.remove(call_id);
            let late = Cause::MaxTime(self.policy.max_time);
            self.actions.push_back((0, Action::Fail(call_id, late, Effect::StateKept)));
        }
        let limit = self.policy.stall_timeout();
        while self.queue.first().is_some_and(|first| first.since + limit <= now)
            && let Some((call_id, _)) = self.queue.pop()
        {
            let starting = self
                .connections
                .iter()
                .all(|connection| connection.is_starting() || connection.is_stopped());
            self.actions.push_back((
                0,
                Action::Fail(call_id, Cause::Waited { limit, starting }, Effect::NotRun),
            ));
        }
    }

    fn close(&mut self, cause: Cause) {
        self.fail_queued(0, &cause);
        self.closed = Some(cause);
    }

    fn fail_queued(&mut self, index: usize, cause: &Cause) {
        while let Some((call_id, _)) = self.queue.pop() {
            self.actions.push_back((index, Action::Fail(call_id, cause.clone(), Effect::NotRun)));
        }
    }
}

/// The wait after that many earlier tries.
fn backoff(tries: u32) -> Duration {
    FIRST_BACKOFF.saturating_mul(1 << tries.min(16)).min(MAX_BACKOFF)
}
