//! Whether the guests have started. Once they have, no reload makes the runner unready, since it
//! would do that to every replica at once.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use super::Roster;
use crate::gateway::{Catalog, Gateway, Member, Status, Wanted};

pub(super) struct Readiness {
    /// Whether a guest that cannot start keeps the runner from being ready.
    requires_guests: bool,
    is_reached: Arc<AtomicBool>,
    watching: Mutex<Option<AbortOnDropHandle<()>>>,
}

impl Readiness {
    pub(super) fn new(requires_guests: bool) -> Self {
        Self { requires_guests, is_reached: Arc::default(), watching: Mutex::default() }
    }

    pub(super) fn is_reached(&self) -> bool {
        self.is_reached.load(Relaxed)
    }

    /// For the gateway that is to be watched. A list in the cache is no proof that a guest starts.
    pub(super) fn prepare(&self, mut guests: Vec<Wanted>) -> Vec<Wanted> {
        for guest in &mut guests {
            guest.spec.policy.must_start = self.requires_guests && !self.is_reached();
        }
        guests
    }

    pub(super) fn watch(&self, gateway: Arc<Gateway>) {
        self.spawn(self.until_started(gateway));
    }

    /// For a gateway that only compiles the guests and shows what is wrong, and is then shut down.
    pub(super) fn watch_trial(&self, gateway: Arc<Gateway>, roster: Arc<Roster>) {
        let started = self.until_started(gateway.clone());
        self.spawn(async move {
            started.await;
            roster.warn_of_unmatched_tools(&gateway.catalog().borrow());
            gateway.shut_down().await;
        });
    }

    fn spawn(&self, watching: impl Future<Output = ()> + Send + 'static) {
        *self.watching.lock() = Some(AbortOnDropHandle::new(tokio::spawn(watching)));
    }

    fn until_started(&self, gateway: Arc<Gateway>) -> impl Future<Output = ()> + use<> {
        let (is_reached, is_strict) =
            (self.is_reached.clone(), self.requires_guests && !self.is_reached());
        async move {
            let mut catalog = gateway.catalog();
            let _ = catalog.wait_for(Catalog::is_complete).await.map(drop);
            if is_strict {
                for member in catalog.borrow().guests().iter().filter(|member| holds_up(member)) {
                    tracing::error!(
                        guest = &*member.name,
                        "has not started, so the runner is not ready"
                    );
                }
                let _ = catalog
                    .wait_for(|catalog| !catalog.guests().iter().any(holds_up))
                    .await
                    .map(drop);
            }
            is_reached.store(true, Relaxed);
        }
    }
}

/// A remote server is another's to keep running, and may answer only those who have signed in to it.
fn holds_up(member: &Member) -> bool {
    !matches!(member.status, Status::Listed) && !member.guest.spec.policy.is_remote
}
