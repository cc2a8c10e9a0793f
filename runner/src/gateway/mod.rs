//! Many guests as one server: the catalogue, the names, and the routing of calls.

mod catalogue;
mod methods;
pub(crate) mod names;
mod offload;
mod outbox;
mod reading;
mod roster;
mod session;
mod shape;

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::time::Duration;

pub(crate) use catalogue::{Catalogue, Status, Tool};
pub(crate) use outbox::{Outbox, Outgoing};
use parking_lot::Mutex;
pub(crate) use roster::Wanted;
pub(crate) use session::Session;
pub(crate) use shape::{MIN_LINE, Shape};
use tokio::sync::{Notify, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout, timeout_at};

use self::catalogue::Route;
use self::roster::Roster;
use crate::artifact::Store;
use crate::json::{Json, Scratch};
use crate::protocol::{Id, Params, RpcError};
use crate::supervisor::{Call, Cause, Failure, Report, Request, Services, Submission};

/// Several clients ignore tools that appear after their first listing, and allow 30 s to start.
const FIRST_LISTING: Duration = Duration::from_secs(25);

/// How long guests get to exit by themselves once their stdin is closed.
const EXIT_GRACE: Duration = Duration::from_millis(150);

/// How the guests are presented.
pub(crate) struct Settings {
    /// Whether tool names begin with their guest's.
    pub prefixed: bool,
    /// The longest line that a client is sent, its line feed included. At least [`MIN_LINE`].
    pub max_line: u64,
    pub artifacts: Arc<Store>,
    /// Whether to log guests that fail to start. A command that prints them itself need not.
    pub log_failures: bool,
}

/// The guests, running. Dropping it stops them.
pub(crate) struct Gateway {
    /// Locked before the catalogue is changed or a call is routed, so that no call overtakes
    /// another, or goes to a guest that has been retired.
    routing: Mutex<Routing>,
    catalogue: watch::Sender<Catalogue>,
    newly_parked: Arc<Notify>,
    expiring: JoinHandle<()>,
    first_listing: Instant,
    pub max_line: u64,
    artifacts: Arc<Store>,
    scratch: Scratch,
}

struct Routing {
    roster: Roster,
    /// Calls to tools that are not known yet, in order of arrival. Their callers bound them.
    parked: VecDeque<Parked>,
}

struct Parked {
    name: String,
    submission: Submission,
    deadline: Instant,
}

impl Gateway {
    /// Returns at once; the guests load in the background.
    pub(crate) fn start(guests: Vec<Wanted>, services: Services, settings: Settings) -> Arc<Self> {
        let newly_parked = Arc::<Notify>::default();
        let gateway = Arc::new_cyclic(|gateway| Self {
            scratch: services.scratch.clone(),
            routing: Mutex::new(Routing {
                roster: Roster::new(services, settings.log_failures),
                parked: VecDeque::new(),
            }),
            catalogue: watch::Sender::new(Catalogue::new(settings.prefixed)),
            expiring: tokio::spawn(expire_parked(gateway.clone(), newly_parked.clone())),
            newly_parked,
            first_listing: Instant::now() + FIRST_LISTING,
            max_line: settings.max_line,
            artifacts: settings.artifacts,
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

    /// Waits until every guest has listed its tools or failed, or clients would give up.
    pub(crate) async fn listed(&self) {
        let mut catalogue = self.catalogue();
        if timeout_at(self.first_listing, catalogue.wait_for(Catalogue::is_complete)).await.is_err()
        {
            for member in self.catalogue.borrow().guests().iter().filter(|it| it.is_pending()) {
                tracing::warn!(guest = member.name, "is still starting, and will be listed later");
            }
        }
    }

    /// Calls a tool by its published name. Calls reach each guest in the order they are made.
    pub(crate) fn call_tool(
        &self,
        label: Id,
        name: &str,
        params: Params,
        wants_progress: bool,
    ) -> Call {
        let request = Request { label, method: "tools/call", params, arrived: Instant::now() };
        let (call, submission) = Call::new(request, wants_progress);
        let mut routing = self.routing.lock();
        if let Some(parked) = self.route(name, submission) {
            routing.parked.retain(|parked| !parked.submission.is_cancelled());
            routing.parked.push_back(parked);
            self.newly_parked.notify_one();
        }
        call
    }

    /// Fails every call that is still outstanding, and ends the guests.
    pub(crate) async fn shut_down(&self) {
        let mut tasks = {
            let mut routing = self.routing.lock();
            for Parked { name, submission, .. } in routing.parked.drain(..) {
                submission.end(Err(Failure::not_run(&name, Cause::ShuttingDown)));
            }
            self.catalogue.borrow().guests().iter().for_each(|member| member.guest.shut_down());
            routing.roster.shut_down();
            std::mem::take(&mut routing.roster.tasks)
        };
        let _ = timeout(EXIT_GRACE, async { while tasks.join_next().await.is_some() {} }).await;
    }

    fn update(&self, id: u64, report: Report) {
        self.change(|roster, catalogue| roster.update(catalogue, id, report));
    }

    fn change(&self, change: impl FnOnce(&mut Roster, &mut Catalogue)) {
        let mut routing = self.routing.lock();
        self.catalogue.send_modify(|catalogue| change(&mut routing.roster, catalogue));
        self.retry(&mut routing.parked);
    }

    fn retry(&self, parked: &mut VecDeque<Parked>) {
        *parked = parked.drain(..).filter_map(|it| self.route(&it.name, it.submission)).collect();
    }

    /// Gives the submission back if it has to wait.
    fn route(&self, name: &str, mut submission: Submission) -> Option<Parked> {
        let arrived = submission.request.arrived;
        match self.catalogue.borrow().route(name) {
            Route::Contested(member, _)
                if let deadline = self.first_listing.min(arrived + member.patience / 2)
                    && Instant::now() < deadline =>
            {
                return Some(Parked { name: name.into(), submission, deadline });
            }
            Route::To(member, tool) | Route::Contested(member, tool) => {
                submission.request.params.fields.set("name", tool.own_name.clone());
                member.guest.submit(submission);
            }
            Route::Pending(member) => {
                let deadline = arrived + member.patience;
                if Instant::now() < deadline {
                    return Some(Parked { name: name.into(), submission, deadline });
                }
                let cause = Cause::Waited { limit: member.patience, starting: true };
                submission.end(Err(Failure::not_run(&member.name, cause)));
            }
            Route::Failed(failure) => submission.end(Err(failure.clone())),
            Route::Unknown => {
                let unknown = format!("Unknown tool: {}", Json::of(name));
                submission.end(Ok(Err(RpcError::invalid_params(unknown))));
            }
        }
        None
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        self.expiring.abort();
    }
}

/// Parked calls have no supervisor yet to hold them to their deadline.
async fn expire_parked(gateway: Weak<Gateway>, newly_parked: Arc<Notify>) {
    let sweep = |gateway: Arc<Gateway>| {
        let parked = &mut gateway.routing.lock().parked;
        gateway.retry(parked);
        parked.iter().map(|parked| parked.deadline).min()
    };
    loop {
        match gateway.upgrade().and_then(sweep) {
            Some(deadline) => drop(timeout_at(deadline, newly_parked.notified()).await),
            None => newly_parked.notified().await,
        }
    }
}
