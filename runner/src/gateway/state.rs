//! What all the clients of a gateway share.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, broadcast, watch};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::catalog::{Reloader, Subscribers};
use super::forward::{Clearance, RequestStates};
use super::{Catalog, Settings};
use crate::backlog::Backlog;
use crate::clock;
use crate::guest::{Services, Submission};
use crate::json::Scratch;
use crate::protocol::List;
use crate::supervisor::{Cause, Failure, Notice};
use crate::telemetry::Observer;

/// Several clients ignore tools that appear after their first listing, and allow 30 s to start.
const FIRST_LISTING: Duration = Duration::from_secs(25);

/// The guests, running. Dropping it stops them.
pub(crate) struct Gateway {
    pub settings: Settings,
    /// The requests of all its clients that are in memory.
    pub requests: Arc<Backlog>,
    /// Locked before the catalog is changed or a call is routed, so that no call overtakes
    /// another, or goes to a guest that has been retired.
    pub(super) routing: Mutex<Routing>,
    pub(super) catalog: watch::Sender<Catalog>,
    /// What guests say outside any call, each with the guest's id as a member of the catalog.
    pub(super) notices: broadcast::Sender<(u64, Notice)>,
    pub(super) services: Arc<Services>,
    pub(super) observer: Arc<Observer>,
    pub(super) request_states: RequestStates,
    pub(super) closing: CancellationToken,
    pub(super) newly_unrouted: Arc<Notify>,
    pub(super) expiring: JoinHandle<()>,
    /// When to stop waiting for guests that have yet to list. It is set once they can begin to.
    pub(super) first_listing: OnceLock<Instant>,
    pub(super) scratch: Scratch,
}

pub(crate) struct Routing {
    pub(super) reloader: Reloader,
    pub(super) subscribers: Subscribers,
    /// In order of arrival. Their callers bound them.
    pub(super) unrouted: VecDeque<Unrouted>,
}

/// A call for a name that no guest has yet, but that one which is starting may.
pub(crate) struct Unrouted {
    pub(super) list: List,
    pub(super) name: String,
    pub(super) submission: Submission,
    pub(super) clearance: Clearance,
    pub(super) deadline: Instant,
}

impl Gateway {
    /// The first call starts the clock.
    pub(super) fn first_listing(&self) -> Instant {
        *self.first_listing.get_or_init(|| clock::now() + FIRST_LISTING)
    }
}

impl Routing {
    pub(super) fn new(reloader: Reloader) -> Self {
        Self { reloader, subscribers: Subscribers::default(), unrouted: VecDeque::new() }
    }

    pub(super) fn shut_down(&mut self) {
        for Unrouted { name, submission, .. } in self.unrouted.drain(..) {
            submission.end(Err(Failure::not_run(&name, Cause::ShuttingDown)));
        }
        self.reloader.shut_down();
    }
}
