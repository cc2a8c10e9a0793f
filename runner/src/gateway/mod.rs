//! Many guests as one server: the catalogue, the names, and the routing of calls.

mod catalogue;
mod methods;
pub(crate) mod names;
mod offload;
mod outbox;
mod reading;
mod session;
mod shape;

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::time::Duration;

pub(crate) use catalogue::{Catalogue, Status, Tool};
pub(crate) use outbox::{Outbox, Outgoing};
use parking_lot::Mutex;
pub(crate) use session::Session;
pub(crate) use shape::{MIN_LINE, Shape};
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout, timeout_at};

use self::catalogue::Route;
use crate::artifact::Store;
use crate::json::{Json, Scratch};
use crate::protocol::{Id, Params, RpcError};
use crate::supervisor::{Call, Cause, Failure, Guest, Report, Request, Services, Spec, Submission};

/// Several clients ignore tools that appear after their first listing, and allow 30 s to start.
const FIRST_LISTING: Duration = Duration::from_secs(25);

/// How long guests get to exit by themselves once their stdin is closed.
const EXIT_GRACE: Duration = Duration::from_millis(150);

/// How the guests are presented.
pub(crate) struct Settings {
    /// Whether tool names begin with their guest's.
    pub prefixed: bool,
    /// How long a call may wait for its guest to list its tools.
    pub patience: Duration,
    /// The longest line that a client is sent, its line feed included. At least [`MIN_LINE`].
    pub max_line: u64,
    pub artifacts: Arc<Store>,
    /// Whether to log guests that fail to start. A command that prints them itself need not.
    pub log_failures: bool,
}

/// The guests, running. Dropping it stops them.
pub(crate) struct Gateway {
    guests: Vec<Guest>,
    tasks: Mutex<JoinSet<()>>,
    catalogue: watch::Sender<Catalogue>,
    /// Calls to tools that are not known yet, in order of arrival. Their callers bound them.
    parked: Mutex<VecDeque<(String, Submission)>>,
    newly_parked: Arc<Notify>,
    first_listing: Instant,
    patience: Duration,
    pub max_line: u64,
    artifacts: Arc<Store>,
    scratch: Scratch,
}

impl Gateway {
    /// Returns at once; the guests load in the background.
    pub(crate) fn start(specs: Vec<Spec>, services: Services, settings: &Settings) -> Arc<Self> {
        let catalogue =
            Catalogue::new(specs.iter().map(|spec| spec.sandbox.name.clone()), settings.prefixed);
        let services = Arc::new(services);
        let mut drivers = Vec::new();
        let gateway = Arc::new_cyclic(|gateway: &Weak<Self>| {
            let start = |(index, spec)| {
                let (gateway, log_failures) = (gateway.clone(), settings.log_failures);
                let report = move |report| {
                    if let Report::Failed(Failure { guest, cause, .. }) = &report
                        && log_failures
                    {
                        tracing::error!(guest, "{cause}");
                    }
                    if let Some(gateway) = gateway.upgrade() {
                        gateway.update(index, report);
                    }
                };
                let (guest, driver) = Guest::new(spec, services.clone(), report);
                drivers.push(driver);
                guest
            };
            Self {
                guests: specs.into_iter().enumerate().map(start).collect(),
                tasks: Mutex::default(),
                catalogue: watch::Sender::new(catalogue),
                parked: Mutex::default(),
                newly_parked: Arc::default(),
                first_listing: Instant::now() + FIRST_LISTING,
                patience: settings.patience,
                max_line: settings.max_line,
                artifacts: settings.artifacts.clone(),
                scratch: services.scratch.clone(),
            }
        });
        let mut tasks: JoinSet<()> = drivers.into_iter().collect();
        tasks.spawn(expire_parked(Arc::downgrade(&gateway), gateway.newly_parked.clone()));
        *gateway.tasks.lock() = tasks;
        gateway
    }

    pub(crate) fn catalogue(&self) -> watch::Receiver<Catalogue> {
        self.catalogue.subscribe()
    }

    /// Waits until every guest has listed its tools or failed, or clients would give up.
    pub(crate) async fn listed(&self) {
        let mut catalogue = self.catalogue();
        if timeout_at(self.first_listing, catalogue.wait_for(Catalogue::is_complete)).await.is_err()
        {
            for member in
                self.catalogue.borrow().guests().iter().filter(|member| member.is_pending())
            {
                tracing::warn!(
                    guest = member.name,
                    "is still starting; its tools will be listed when it has"
                );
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
        let mut parked = self.parked.lock();
        if let Some(submission) = self.route(name, submission) {
            self.newly_parked.notify_one();
            parked.retain(|(_, submission)| !submission.is_cancelled());
            parked.push_back((name.into(), submission));
        }
        call
    }

    /// Fails every call that is still outstanding, and ends the guests.
    pub(crate) async fn shut_down(&self) {
        for (name, submission) in self.parked.lock().drain(..) {
            submission.end(Err(Failure::not_run(&name, Cause::ShuttingDown)));
        }
        self.guests.iter().for_each(Guest::shut_down);
        let mut tasks = std::mem::take(&mut *self.tasks.lock());
        let exits = async {
            for _ in &self.guests {
                tasks.join_next().await;
            }
        };
        let _ = timeout(EXIT_GRACE, exits).await;
    }

    fn update(&self, guest: usize, report: Report) {
        // Locked throughout, so that no new call overtakes those that were parked.
        let mut parked = self.parked.lock();
        self.catalogue.send_modify(|catalogue| catalogue.update(guest, report));
        self.retry(&mut parked);
    }

    fn retry(&self, parked: &mut VecDeque<(String, Submission)>) {
        let retry =
            |(name, submission): (String, _)| self.route(&name, submission).map(|it| (name, it));
        *parked = parked.drain(..).filter_map(retry).collect();
    }

    /// Gives the submission back if it has to wait.
    fn route(&self, name: &str, mut submission: Submission) -> Option<Submission> {
        let catalogue = self.catalogue.borrow();
        match catalogue.route(name) {
            Route::To(guest, tool) => {
                submission.request.params.fields.set("name", tool.own_name.clone());
                self.guests[guest].submit(submission);
            }
            Route::Pending(_) if submission.request.arrived.elapsed() < self.patience => {
                return Some(submission);
            }
            Route::Pending(guest) => {
                let cause = Cause::Waited { limit: self.patience, starting: true };
                submission.end(Err(Failure::not_run(&catalogue.guests()[guest].name, cause)));
            }
            Route::Failed(failure) => submission.end(Err(failure)),
            Route::Unknown => {
                submission.end(Ok(Err(RpcError::invalid_params(format!(
                    "Unknown tool: {}",
                    Json::of(name)
                )))));
            }
        }
        None
    }
}

/// Parked calls have no supervisor yet to hold them to their deadline.
async fn expire_parked(gateway: Weak<Gateway>, newly_parked: Arc<Notify>) {
    let sweep = |gateway: Arc<Gateway>| {
        let mut parked = gateway.parked.lock();
        gateway.retry(&mut parked);
        parked.front().map(|(_, submission)| submission.request.arrived + gateway.patience)
    };
    loop {
        match gateway.upgrade().and_then(sweep) {
            Some(deadline) => sleep_until(deadline).await,
            None => newly_parked.notified().await,
        }
    }
}
