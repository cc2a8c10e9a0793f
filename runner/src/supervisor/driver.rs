//! The task that carries out one supervisor's decisions.

use std::collections::HashMap;
use std::future::poll_fn;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{Instant, sleep_until};

use super::Deadlines;
use super::call::{Reply, Responder, Submission};
use super::failure::{Cause, Effect, Failure};
use super::instance::{Event, Instance};
use super::loader::{Listing, Loader};
use super::machine::{Action, Supervisor, Ticket};
use crate::backlog::Backlog;
use crate::json::Scratch;
use crate::protocol::schema::Definition;
use crate::sandbox::{self, Engine, Process, Program, Source};
use crate::units::MIB;

/// A guest gets no further call while this much of its replies waits for a slow client.
const MAX_UNDELIVERED: usize = 16 * MIB;

/// A handle to a supervised guest. The callers bound how many calls they have outstanding.
#[derive(Clone)]
pub(crate) struct Guest(mpsc::UnboundedSender<Command>);

/// Which guest to run, and within what limits.
pub(crate) struct Spec {
    pub path: PathBuf,
    pub sandbox: sandbox::Settings,
    pub deadlines: Deadlines,
    pub max_message: u64,
}

/// What all guests share.
pub(crate) struct Services {
    pub engine: Arc<Engine>,
    pub scratch: Scratch,
    /// Each holds a whole guest's file in memory, and a compiler much more.
    pub(super) readers: Semaphore,
    pub(super) compilers: Semaphore,
}

/// News of a guest that concerns no one call.
pub(crate) enum Report {
    Compiling,
    Tools(Vec<Definition>),
    Failed(Failure),
}

enum Command {
    Submit(Box<Submission>),
    Cancel(Ticket),
    ShutDown,
}

/// What happened to the instance, or to the program it is waiting for.
enum News {
    Loaded(Result<Program, String>),
    Event(Event),
}

struct Driver {
    loader: Loader,
    supervisor: Supervisor,
    responders: HashMap<Ticket, Responder>,
    undelivered: Arc<Backlog>,
    source: Option<Source>,
    listing: Option<Listing>,
    loading: Option<BoxFuture<'static, Result<Program, String>>>,
    program: Option<Program>,
    instance: Option<Instance>,
    /// The end of the last instance's log, for as long as there is no other.
    last_words: Vec<String>,
}

impl Services {
    pub(crate) fn new(engine: Engine, scratch: Scratch) -> Self {
        Self {
            engine: Arc::new(engine),
            scratch,
            readers: Semaphore::new(4),
            compilers: Semaphore::new(4),
        }
    }
}

impl Guest {
    /// Returns the handle, and the task to run. The task ends after [`Guest::shut_down`].
    pub(crate) fn new(
        spec: Spec,
        services: Arc<Services>,
        report: impl Fn(Report) + Send + Sync + 'static,
    ) -> (Self, impl Future<Output = ()>) {
        let (commands, receiver) = mpsc::unbounded_channel();
        let loader = Loader { spec: Arc::new(spec), services, report: Arc::new(report) };
        (Self(commands), async move { Driver::new(loader).await.run(receiver).await })
    }

    pub(crate) fn submit(&self, submission: Submission) {
        let _ = submission.guest.set(self.clone());
        let _ = self.0.send(Command::Submit(Box::new(submission)));
    }

    /// Fails all calls and closes the guest's stdin. The task ends when the guest does.
    pub(crate) fn shut_down(&self) {
        let _ = self.0.send(Command::ShutDown);
    }

    pub(super) fn cancel(&self, ticket: Ticket) {
        let _ = self.0.send(Command::Cancel(ticket));
    }
}

impl Driver {
    async fn new(loader: Loader) -> Self {
        let identified = loader.identify().await;
        let (source, listing) = identified.clone().ok().unzip();
        let listing = listing.flatten();
        let known_legacy = listing.as_ref().map(|listing| listing.is_legacy);
        let mut supervisor =
            Supervisor::new(&loader.spec.sandbox.name, loader.spec.deadlines, known_legacy);
        if let Err(problem) = identified {
            supervisor.handle_unloadable(problem);
        }
        Self {
            loader,
            supervisor,
            responders: HashMap::new(),
            undelivered: Backlog::new(MAX_UNDELIVERED),
            source,
            listing,
            loading: None,
            program: None,
            instance: None,
            last_words: Vec::new(),
        }
    }

    async fn run(mut self, mut commands: mpsc::UnboundedReceiver<Command>) {
        let undelivered = self.undelivered.clone();
        let mut timer = pin!(sleep_until(Instant::now()));
        let mut armed = false;
        loop {
            let congested = self.act().await;
            // Moving a timer costs a system call, and one that fires early costs nothing.
            if let Some(at) =
                self.supervisor.next_deadline().filter(|&at| !armed || at < timer.deadline())
            {
                timer.as_mut().reset(at);
                armed = true;
            }
            tokio::task::consume_budget().await;
            tokio::select! {
                biased;
                command = commands.recv() => match command {
                    Some(Command::Submit(submission)) => self.submit(*submission),
                    Some(Command::Cancel(ticket)) => {
                        self.responders.remove(&ticket);
                        self.supervisor.cancel(ticket, Instant::now());
                    }
                    Some(Command::ShutDown) | None => break,
                },
                () = &mut timer, if armed => armed = false,
                () = undelivered.has_room(), if congested => {}
                news = poll_fn(|cx| self.poll_news(cx)) => self.handle(news),
            }
        }
        self.supervisor.shut_down();
        self.act().await;
        if let Some(instance) = &mut self.instance {
            instance.process.stdin.close();
            while !matches!(poll_fn(|cx| instance.poll_event(cx)).await, Event::Ended(_)) {
                tokio::task::consume_budget().await;
            }
            instance.tail();
        }
    }

    fn submit(&mut self, submission: Submission) {
        if !submission.is_cancelled() {
            self.responders.insert(submission.ticket, submission.responder);
            self.supervisor.submit(submission.ticket, submission.request, Instant::now());
        }
    }

    fn poll_news(&mut self, cx: &mut Context<'_>) -> Poll<News> {
        match (&mut self.instance, &mut self.loading) {
            (Some(instance), _) => instance.poll_event(cx).map(News::Event),
            (None, Some(loading)) => loading.poll_unpin(cx).map(News::Loaded),
            (None, None) => Poll::Pending,
        }
    }

    fn handle(&mut self, news: News) {
        self.loading = None;
        match news {
            News::Event(event) => self.supervisor.handle_event(event, Instant::now()),
            News::Loaded(Err(problem)) => self.supervisor.handle_unloadable(problem),
            News::Loaded(Ok(program)) => {
                self.program = Some(program);
                self.start();
            }
        }
    }

    /// Carries out every pending action. Returns whether calls are being held back.
    async fn act(&mut self) -> bool {
        loop {
            let congested = self.undelivered.is_full();
            self.supervisor.set_congested(congested);
            let Some(action) = self.supervisor.poll_action(Instant::now()) else {
                if let Some(instance) = &mut self.instance {
                    instance.set_call(self.supervisor.call_label());
                }
                return congested;
            };
            self.perform(action).await;
        }
    }

    async fn perform(&mut self, action: Action) {
        match action {
            Action::Start => self.start(),
            Action::Send(message) => {
                if let Some(instance) = &mut self.instance {
                    instance.send(message);
                }
            }
            Action::Stop => {
                self.last_words = self.instance.take().map(|mut it| it.tail()).unwrap_or_default()
            }
            Action::Progress(ticket, params) => {
                if let Some(responder) = self.responders.get(&ticket) {
                    responder.progress(params);
                }
            }
            Action::Answer(ticket, answer) => {
                let len = answer.as_ref().unwrap_or_else(|error| error.object()).len();
                self.end(ticket, Ok(Reply { answer, charge: Some(self.undelivered.charge(len)) }));
            }
            Action::Fail(ticket, cause, effect) => {
                let failure = self.explain(cause, effect);
                self.end(ticket, Err(failure));
            }
            Action::Listed { tools, is_legacy } => {
                let listing = Listing { tools, is_legacy };
                if let Some(program) = &self.program
                    && !self.listing.as_ref().is_some_and(|known| known.is_same(&listing))
                {
                    self.loader.update(program.source.clone(), listing.clone()).await;
                    self.listing = Some(listing);
                }
            }
            Action::Unlisted(cause) => {
                let failure = self.explain(cause, Effect::NotRun);
                (self.loader.report)(Report::Failed(failure));
            }
        }
    }

    fn start(&mut self) {
        let Loader { spec, services, .. } = &self.loader;
        let Some(program) = &self.program else {
            self.loading =
                self.source.take().map(|source| self.loader.clone().load(source).boxed());
            return;
        };
        let process = Process::new(program, &spec.sandbox);
        self.instance = Some(Instance::new(
            &spec.sandbox.name,
            process,
            spec.max_message,
            Some(services.scratch.clone()),
        ));
        self.supervisor.handle_started(Instant::now());
    }

    fn end(&mut self, ticket: Ticket, outcome: Result<Reply, Failure>) {
        if let Some(responder) = self.responders.remove(&ticket) {
            responder.end(outcome);
        }
    }

    fn explain(&mut self, cause: Cause, effect: Effect) -> Failure {
        let instance = self.instance.as_mut();
        let doing = instance.as_ref().filter(|_| cause.is_deadline()).map(|it| it.process.doing());
        let log = match instance {
            _ if !cause.concerns_guest() => Vec::new(),
            Some(instance) => instance.tail(),
            None => self.last_words.clone(),
        };
        Failure { guest: self.loader.spec.sandbox.name.clone(), cause, doing, effect, log }
    }
}
