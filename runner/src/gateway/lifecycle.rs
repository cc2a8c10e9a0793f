//! Starting a gateway, changing its guests, and shutting it down.

use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, broadcast, watch};
use tokio::time::{timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use super::catalog::Reloader;
use super::forward::{RequestStates, expire_unrouted};
use super::state::Routing;
use super::{Catalog, Gateway, Settings, Wanted};
use crate::backlog::Backlog;
use crate::blocking;
use crate::guest::{Report, Services};
use crate::json::Object;
use crate::protocol::capabilities;
use crate::telemetry::Observer;
use crate::units::MIB;

/// How long guests get to exit by themselves once their stdin is closed.
const EXIT_GRACE: Duration = Duration::from_millis(150);

const MAX_REQUEST_BYTES: usize = 256 * MIB;

const MAX_NOTICES: usize = 256;

impl Gateway {
    /// Returns at once; the guests load in the background.
    pub(crate) fn start(
        guests: Vec<Wanted>,
        services: Arc<Services>,
        settings: Settings,
    ) -> Arc<Self> {
        let newly_unrouted = Arc::<Notify>::default();
        let is_shared = settings.tenancy.is_some();
        let observer =
            Arc::new(Observer::new(services.telemetry.clone(), is_shared, settings.caller()));
        let gateway = Arc::new_cyclic(|gateway| Self {
            requests: Backlog::new(MAX_REQUEST_BYTES),
            scratch: settings.artifacts.scratch(),
            routing: Mutex::new(Routing::new(Reloader::new(
                services.clone(),
                settings.clone(),
                observer.clone(),
                listener(gateway.clone()),
            ))),
            catalog: watch::Sender::new(Catalog::new(settings.prefixed)),
            notices: broadcast::Sender::new(MAX_NOTICES),
            request_states: RequestStates::new(settings.key, settings.caller_key()),
            closing: CancellationToken::new(),
            expiring: tokio::spawn(expire_unrouted(gateway.clone(), newly_unrouted.clone())),
            newly_unrouted,
            first_listing: OnceLock::new(),
            observer,
            services,
            settings,
        });
        if gateway.services.capabilities.initialized() {
            gateway.first_listing();
        }
        gateway.change(|reloader, catalog| {
            for wanted in guests {
                catalog.insert(reloader.start(wanted));
            }
        });
        gateway
    }

    /// Makes `guests` the ones that are served. Calls in flight finish where they began.
    pub(crate) fn reload(&self, guests: Vec<Wanted>) {
        self.change(|reloader, catalog| reloader.reload(catalog, guests));
    }

    pub(crate) fn catalog(&self) -> watch::Receiver<Catalog> {
        self.catalog.subscribe()
    }

    /// Waits until every guest has given its lists or failed, or clients would give up.
    pub(crate) async fn listed(&self) {
        let mut catalog = self.catalog();
        if timeout_at(self.first_listing().into(), catalog.wait_for(Catalog::is_complete))
            .await
            .is_err()
        {
            for member in self.catalog.borrow().guests().iter().filter(|it| it.is_pending()) {
                tracing::warn!(
                    guest = &*member.name,
                    "is still starting, and will be listed later"
                );
            }
        }
    }

    /// Where guests are waiting to hear what their one client can do, tells them. Otherwise, and
    /// from then on, it does nothing.
    pub(super) fn declare(&self, capabilities: impl FnOnce() -> Option<Object>) {
        if !self.services.capabilities.initialized() {
            let declared = capabilities().filter(|it| it.len() <= capabilities::MAX_LEN);
            let relayed = capabilities::relayed(declared.unwrap_or_default());
            let _ = self.services.capabilities.set(relayed.to_json().normalized());
            self.first_listing();
        }
    }

    /// Ends subscriptions and open questions, which would otherwise hold up a shutdown.
    pub(crate) fn close(&self) {
        self.closing.cancel();
    }

    /// Fails every call that is still outstanding, and tells the guests to end.
    pub(crate) fn stop(&self) {
        self.close();
        self.declare(|| None);
        let mut routing = self.routing.lock();
        routing.shut_down();
        self.catalog.borrow().guests().iter().for_each(|member| member.guest.shut_down());
    }

    /// Likewise, and waits a moment for them to, or longer for one that is in the middle of a save.
    pub(crate) async fn shut_down(&self) {
        self.shut_down_with(Duration::ZERO).await;
    }

    /// The same, for a caller that has some time to `spare` for guests that are still at work.
    pub(crate) async fn shut_down_with(&self, spare: Duration) {
        self.stop();
        let mut tasks = std::mem::take(&mut self.routing.lock().reloader.tasks);
        let all_ended = async { while tasks.join_next().await.is_some() {} };
        let _ = timeout(EXIT_GRACE + spare, all_ended).await;
        // Where there are tenants, the others go on.
        if self.settings.tenancy.is_none() {
            let telemetry = self.services.telemetry.clone();
            blocking::run(move || telemetry.finish()).await;
        }
        self.last_saves().await;
    }

    /// Waits until no instance that has been told to exit is writing over a file.
    pub(crate) async fn last_saves(&self) {
        self.services.last_saves.closed().await;
    }

    /// It completes the sentence "the guest ...".
    pub(crate) fn recording_problem(&self) -> Option<&String> {
        self.services.recording_problem.get()
    }

    /// Whether a client has been asked something, and may yet come back with the answer.
    pub(crate) fn awaits_answers(&self) -> bool {
        self.request_states.has_any_waiting()
    }

    /// Waits for [`Gateway::close`].
    pub(crate) async fn closed(&self) {
        self.closing.cancelled().await;
    }

    fn update(&self, id: u64, report: Report) {
        match report {
            Report::Notice(notice) => drop(self.notices.send((id, notice))),
            report => self.change(|reloader, catalog| reloader.update(catalog, id, report)),
        }
    }

    fn change(&self, change: impl FnOnce(&mut Reloader, &mut Catalog)) {
        let mut routing = self.routing.lock();
        self.catalog.send_modify(|catalog| change(&mut routing.reloader, catalog));
        routing.subscribers.distribute(&self.catalog.borrow());
        self.retry(&mut routing);
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        self.expiring.abort();
    }
}

fn listener(gateway: Weak<Gateway>) -> impl Fn(u64, Report) {
    move |id, report| {
        if let Some(gateway) = gateway.upgrade() {
            gateway.update(id, report);
        }
    }
}
