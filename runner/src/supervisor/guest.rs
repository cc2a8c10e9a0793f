//! What a guest is, and the handle to a running one.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use glob::Pattern;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, broadcast, mpsc, oneshot};

use super::driver::Driver;
use super::loader::{Loader, Shared};
use super::machine::{Subscriptions, Ticket};
use super::{Failure, GuestLine, Logger, Notice, Profile, Seats, Submission};
use crate::json::Scratch;
use crate::metrics::Metrics;
use crate::packages::{self, Packages, Source};
use crate::protocol::schema::Definition;
use crate::protocol::{Answer, Id};
use crate::sandbox::{self, Binary, Engine, LoadError, PrivateData};

/// A handle to a supervised guest. The callers bound how many calls they have outstanding.
#[derive(Clone)]
pub(crate) struct Guest {
    pub spec: Arc<Spec>,
    commands: mpsc::UnboundedSender<Command>,
}

/// Which guest to run, with what, and within what limits.
#[derive(Clone, Hash)]
pub(crate) struct Spec {
    pub source: Source,
    pub pin: Option<Pin>,
    pub sandbox: sandbox::Settings,
    pub policy: Policy,
    pub max_message: u64,
    pub tools: ToolFilter,
    /// Why it cannot start, if its settings name a folder, file or variable that is not there.
    pub unmet: Option<String>,
}

/// What a guest's file must be.
#[derive(Clone, Hash)]
pub(crate) struct Pin {
    pub sha256: String,
    /// Whether it comes from runner.lock, and not from a setting.
    pub is_locked: bool,
}

/// How a guest's calls are timed, and shared among its instances.
#[derive(Clone, Copy, Debug, Hash)]
pub(crate) struct Policy {
    /// Counts from a call's arrival, and again whenever the guest reports progress.
    pub timeout: Duration,
    /// The ceiling, whatever the progress.
    pub max_time: Duration,
    /// How long the client has to answer a question.
    pub answer_timeout: Duration,
    pub max_queued: usize,
    /// The most instances, and the most calls in flight on each. Both are at least 1.
    pub instances: usize,
    pub concurrency: usize,
    /// Whether each call gets a fresh instance. `concurrency` is then 1.
    pub isolates_calls: bool,
    pub idle_timeout: Option<Duration>,
}

/// Which of a guest's tools exist for clients, by the guest's own names.
#[derive(Clone, Default, Hash)]
pub(crate) struct ToolFilter {
    /// `None` allows all.
    pub allow: Option<Vec<Pattern>>,
    pub deny: Vec<Pattern>,
}

/// What all guests share.
pub(crate) struct Services {
    pub engine: Arc<Engine>,
    pub packages: Packages,
    pub scratch: Scratch,
    pub seats: Option<Arc<Seats>>,
    pub metrics: Option<Metrics>,
    /// Where guests' logs go, besides `tracing`.
    pub lines: Option<broadcast::Sender<GuestLine>>,
    /// The programs in use, by digest, so that each is compiled and mapped once.
    pub(super) programs: Mutex<HashMap<String, Weak<Shared>>>,
    /// Whether to start guests at once, rather than trust a cached listing.
    pub(super) eager: bool,
    /// Each holds a whole guest's file in memory, and a compiler much more.
    pub(super) readers: Semaphore,
    pub(super) compilers: Semaphore,
}

/// News of a guest that concerns no one call.
pub(crate) enum Report {
    /// Its file has been read, and there is no listing to trust. This is what the cache knows of it.
    Starting(Profile),
    /// A slow step in getting its code has begun, such as "fetching zod".
    Preparing(String),
    Compiling,
    /// With the definitions in each [`List`](crate::protocol::List).
    Listed(Profile, [Vec<Definition>; 4]),
    Notice(Notice),
    Failed(Failure),
}

pub(super) enum Command {
    Submit(Box<Submission>),
    Cancel(Ticket),
    Answer(Ticket, Id, Answer),
    Subscribe(Subscriptions),
    /// The sender is dropped once the lists are up to date.
    Refresh(oneshot::Sender<()>),
    /// Only to make the driver look at its seats.
    Wake,
    Retire,
    ShutDown,
}

impl Guest {
    /// Returns the handle, and the task to run. The task ends once the guest has been told to.
    pub(crate) fn new<R>(
        spec: Spec,
        services: Arc<Services>,
        report: R,
    ) -> (Self, impl Future<Output = ()> + use<R>)
    where
        R: Fn(Report) + Send + Sync + 'static,
    {
        let (commands, receiver) = mpsc::unbounded_channel();
        let (spec, own) = (Arc::new(spec), commands.downgrade());
        let loader = Loader { spec: spec.clone(), services, report: Arc::new(report) };
        (Self { spec, commands }, async move { Driver::new(loader, own).await.run(receiver).await })
    }

    pub(crate) fn submit(&self, submission: Submission) {
        submission.address(self);
        self.send(Command::Submit(Box::new(submission)));
    }

    /// Replaces the resources that it is subscribed to.
    pub(crate) fn subscribe(&self, uris: Subscriptions) {
        self.send(Command::Subscribe(uris));
    }

    /// Waits until what it has reported of its resources is current.
    pub(crate) async fn refresh(self) {
        let (done, refreshed) = oneshot::channel();
        self.send(Command::Refresh(done));
        let _ = refreshed.await;
    }

    /// Lets the calls that it has been given finish, and then shuts it down.
    pub(crate) fn retire(&self) {
        self.send(Command::Retire);
    }

    /// Fails all calls, and closes the guest's stdin.
    pub(crate) fn shut_down(&self) {
        self.send(Command::ShutDown);
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.commands.is_closed()
    }

    pub(super) fn send(&self, command: Command) {
        let _ = self.commands.send(command);
    }
}

impl Spec {
    pub(crate) fn logger(&self) -> Logger {
        Logger::new(&self.sandbox.name, self.sandbox.grants.clone())
    }

    pub(crate) fn check_pin(&self, binary: &Binary) -> Result<(), packages::Error> {
        let (Some(pin), Source::File(path)) = (&self.pin, &self.source) else { return Ok(()) };
        if pin.sha256 == binary.digest {
            return Ok(());
        }
        Err(packages::Error::unloadable(path)(match pin.is_locked {
            true => LoadError::Changed(self.sandbox.name.clone()),
            false => LoadError::Pin(binary.digest.clone()),
        }))
    }

    /// Gives a package that has no data yet that which is for `token`'s clients. If there is
    /// nowhere to keep any, loading the package says so.
    pub(crate) fn add_data(&mut self, packages: &Packages, token: Option<&str>) {
        if self.sandbox.data.is_none()
            && let Ok(Some(folder)) = packages.data_of(&self.sandbox.name, &self.source)
        {
            let path = folder.join(Packages::part_for(token));
            self.sandbox.data = Some(PrivateData::new(path, self.sandbox.data_quota).into());
        }
    }
}

impl Policy {
    /// How long a call may go without progress.
    pub(crate) fn patience(&self) -> Duration {
        self.timeout.min(self.max_time)
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            // Clients commonly give up at 60 s, and ours is the better error.
            timeout: Duration::from_secs(55),
            max_time: Duration::from_secs(600),
            answer_timeout: Duration::from_secs(600),
            max_queued: 1024,
            instances: 1,
            concurrency: 1,
            isolates_calls: false,
            idle_timeout: None,
        }
    }
}

impl ToolFilter {
    pub(crate) fn permits(&self, tool: &str) -> bool {
        let any_match = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(tool));
        self.allow.as_deref().is_none_or(any_match) && !any_match(&self.deny)
    }
}

impl Services {
    pub(crate) fn new(engine: Engine, packages: Packages, scratch: Scratch, eager: bool) -> Self {
        Self {
            engine: Arc::new(engine),
            packages,
            scratch,
            seats: None,
            metrics: None,
            lines: None,
            programs: Mutex::default(),
            eager,
            readers: Semaphore::new(4),
            compilers: Semaphore::new(4),
        }
    }
}
