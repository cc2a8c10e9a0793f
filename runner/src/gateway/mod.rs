//! Many guests as one server: the catalogue, the routing of requests, and each client's session.

mod catalogue;
mod client;
mod errand;
mod exchange;
mod lists;
pub(crate) mod names;
mod offload;
mod outbox;
mod reading;
mod resumption;
mod roster;
mod routing;
mod session;
mod shape;
mod subject;
mod subscriptions;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use catalogue::{Catalogue, Item, Member, Status};
pub(crate) use client::Client;
pub(crate) use outbox::{Kind, Messages, Outbox, Outgoing};
use parking_lot::Mutex;
pub(crate) use resumption::Key;
pub(crate) use roster::Wanted;
pub(crate) use session::{Session, Work};
pub(crate) use shape::{MIN_LINE, Shape};
pub(crate) use subject::Subject;
use tokio::sync::{Notify, broadcast, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout, timeout_at};

use self::resumption::Resumptions;
use self::roster::Roster;
use self::routing::Routing;
use crate::artifact::Store;
use crate::backlog::Backlog;
use crate::json::Scratch;
use crate::supervisor::{Notice, Report, Services};
use crate::units::MIB;

/// Several clients ignore tools that appear after their first listing, and allow 30 s to start.
const FIRST_LISTING: Duration = Duration::from_secs(25);

/// How long guests get to exit by themselves once their stdin is closed.
const EXIT_GRACE: Duration = Duration::from_millis(150);

const MAX_REQUEST_BYTES: usize = 256 * MIB;
const MAX_NOTICES: usize = 256;

/// How the guests are presented.
#[derive(Clone)]
pub(crate) struct Settings {
    /// Whether the names of tools and prompts begin with their guest's.
    pub prefixed: bool,
    /// The longest line that a client is sent, its line feed included. At least [`MIN_LINE`].
    pub max_line: u64,
    pub artifacts: Arc<Store>,
    /// Whether to log guests that fail to start. A command that prints them itself need not.
    pub log_failures: bool,
    /// Seals the state that clients are given to bring back.
    pub key: Key,
    /// Set if many clients share the gateway: the name of their token, which may be empty.
    pub tenant: Option<String>,
}

/// The guests, running. Dropping it stops them.
pub(crate) struct Gateway {
    pub settings: Settings,
    /// The requests of all its clients that are in memory.
    pub requests: Arc<Backlog>,
    /// Locked before the catalogue is changed or a call is routed, so that no call overtakes
    /// another, or goes to a guest that has been retired.
    routing: Mutex<Routing>,
    catalogue: watch::Sender<Catalogue>,
    /// What guests say outside any call.
    notices: broadcast::Sender<Notice>,
    resumptions: Resumptions,
    closing: watch::Sender<bool>,
    newly_parked: Arc<Notify>,
    expiring: JoinHandle<()>,
    first_listing: Instant,
    scratch: Scratch,
}

impl Gateway {
    /// Returns at once; the guests load in the background.
    pub(crate) fn start(
        guests: Vec<Wanted>,
        services: Arc<Services>,
        settings: Settings,
    ) -> Arc<Self> {
        let newly_parked = Arc::<Notify>::default();
        let gateway = Arc::new_cyclic(|gateway| Self {
            requests: Backlog::new(MAX_REQUEST_BYTES),
            scratch: services.scratch.clone(),
            routing: Mutex::new(Routing::new(Roster::new(services, settings.log_failures))),
            catalogue: watch::Sender::new(Catalogue::new(settings.prefixed)),
            notices: broadcast::Sender::new(MAX_NOTICES),
            resumptions: Resumptions::new(settings.key, settings.tenant.as_deref()),
            closing: watch::Sender::new(false),
            expiring: tokio::spawn(routing::expire_parked(gateway.clone(), newly_parked.clone())),
            newly_parked,
            first_listing: Instant::now() + FIRST_LISTING,
            settings,
        });
        gateway.change(|roster, catalogue| {
            for wanted in guests {
                catalogue.insert(roster.start(&gateway, wanted));
            }
        });
        gateway
    }

    /// Makes `guests` the ones that are served. Calls in flight finish where they began.
    pub(crate) fn reload(self: &Arc<Self>, guests: Vec<Wanted>) {
        self.change(|roster, catalogue| roster.reload(self, catalogue, guests));
    }

    pub(crate) fn catalogue(&self) -> watch::Receiver<Catalogue> {
        self.catalogue.subscribe()
    }

    /// Waits until every guest has given its lists or failed, or clients would give up.
    pub(crate) async fn listed(&self) {
        let mut catalogue = self.catalogue();
        if timeout_at(self.first_listing, catalogue.wait_for(Catalogue::is_complete)).await.is_err()
        {
            for member in self.catalogue.borrow().guests().iter().filter(|it| it.is_pending()) {
                tracing::warn!(
                    guest = &*member.name,
                    "is still starting, and will be listed later"
                );
            }
        }
    }

    /// Ends subscriptions and open questions, which would otherwise hold up a shutdown.
    pub(crate) fn close(&self) {
        self.closing.send_replace(true);
    }

    /// Fails every call that is still outstanding, and tells the guests to end.
    pub(crate) fn stop(&self) {
        self.close();
        let mut routing = self.routing.lock();
        routing.shut_down();
        self.catalogue.borrow().guests().iter().for_each(|member| member.guest.shut_down());
    }

    /// Likewise, and waits a moment for them to.
    pub(crate) async fn shut_down(&self) {
        self.stop();
        let mut tasks = std::mem::take(&mut self.routing.lock().roster.tasks);
        let _ = timeout(EXIT_GRACE, async { while tasks.join_next().await.is_some() {} }).await;
    }

    /// Waits for [`Gateway::close`].
    pub(crate) async fn closed(&self) {
        let _ = self.closing.subscribe().wait_for(|closing| *closing).await;
    }

    fn update(&self, id: u64, report: Report) {
        match report {
            Report::Notice(notice) => drop(self.notices.send(notice)),
            report => self.change(|roster, catalogue| roster.update(catalogue, id, report)),
        }
    }

    fn change(&self, change: impl FnOnce(&mut Roster, &mut Catalogue)) {
        let mut routing = self.routing.lock();
        self.catalogue.send_modify(|catalogue| change(&mut routing.roster, catalogue));
        routing.subscribers.distribute(&self.catalogue.borrow());
        self.retry(&mut routing);
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        self.expiring.abort();
    }
}
