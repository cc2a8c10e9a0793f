//! All the clients of one caller, with the gateway that only they use.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Settings;
use super::sessions::Sessions;
use crate::backlog::Backlog;
use crate::callers::{Caller, Limiter};
use crate::clock;
use crate::gateway::{self, Gateway, Tenancy, Wanted};
use crate::guest::Services;

pub(super) struct Tenant {
    pub gateway: Arc<Gateway>,
    pub sessions: Arc<Sessions>,
    /// How many of its caller's requests are being answered, each of which holds a connection.
    pub answering: Arc<Backlog>,
    pub tenancy: Tenancy,
    /// How long it may be idle before its instances are stopped, and it is forgotten.
    timeout: Option<Duration>,
    last_used: Mutex<Instant>,
}

impl Tenant {
    /// `presentation` is what all gateways share. `sibling` is another of the same caller's.
    pub(super) fn start(
        tenancy: Tenancy,
        sibling: Option<&Arc<Self>>,
        guests: Vec<Wanted>,
        services: Arc<Services>,
        presentation: &gateway::Settings,
        settings: &Settings,
    ) -> Arc<Self> {
        let caller = tenancy.caller.as_deref();
        let timeout = caller.and_then(|caller| settings.timeout_for(caller));
        let artifacts = presentation.artifacts.remote(caller.map(|caller| &*caller.key)).into();
        let own =
            gateway::Settings { artifacts, tenancy: Some(tenancy.clone()), ..presentation.clone() };
        let share = (settings.max_connections.saturating_mul(3) / 4).max(1);
        Arc::new(Self {
            gateway: Gateway::start(with_timeout(guests, timeout), services, own),
            sessions: Sessions::new(settings.max_sessions, settings.session_timeout),
            answering: sibling.map_or_else(|| Backlog::new(share), |it| it.answering.clone()),
            tenancy,
            timeout,
            last_used: clock::now().into(),
        })
    }

    pub(super) fn caller(&self) -> Option<&Arc<Caller>> {
        self.tenancy.caller.as_ref()
    }

    pub(super) fn limiter(&self) -> &Limiter {
        &self.tenancy.limiter
    }

    pub(super) fn reload(&self, guests: Vec<Wanted>) {
        self.gateway.reload(with_timeout(guests, self.timeout));
    }

    pub(super) fn touch(&self) {
        *self.last_used.lock() = clock::now();
    }

    /// `None` while it has a request, a stream or an open question. Only the list of tenants may hold it.
    pub(super) fn idle_since(self: &Arc<Self>) -> Option<Instant> {
        let is_busy = Arc::strong_count(self) > 1
            || self.answering.bytes() > 0
            || self.sessions.are_at_work()
            || self.gateway.awaits_answers();
        if is_busy {
            self.touch();
        }
        (!is_busy).then(|| *self.last_used.lock())
    }

    /// A session is kept for its own time.
    pub(super) fn can_be_forgotten(self: &Arc<Self>, now: Instant) -> bool {
        self.idle_since().zip(self.timeout).is_some_and(|(since, timeout)| since + timeout <= now)
            && self.sessions.is_empty()
    }

    /// Its clients lose their sessions at once, and their calls as the result is awaited.
    pub(super) fn dismiss(self: Arc<Self>, why: &str) -> impl Future<Output = ()> + use<> {
        self.sessions.end_all(why);
        async move { self.gateway.shut_down().await }
    }
}

/// A client that is open and idle keeps its stream, and so its tenant. Its instances stop all the same.
fn with_timeout(mut guests: Vec<Wanted>, timeout: Option<Duration>) -> Vec<Wanted> {
    for guest in &mut guests {
        guest.spec.policy.idle_timeout = guest.spec.policy.idle_timeout.or(timeout);
    }
    guests
}
