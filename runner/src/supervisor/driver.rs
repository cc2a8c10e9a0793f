//! The task that carries out one supervisor's decisions.

use std::collections::HashMap;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout};

use super::call::{Reply, Responder, Submission};
use super::failure::{Cause, Effect, Failure};
use super::guest::{Command, Report};
use super::instance::{Event, Instance};
use super::loader::{Listing, Loader};
use super::machine::{Action, Supervisor, Ticket};
use crate::backlog::Backlog;
use crate::protocol::{Answer, content};
use crate::sandbox::{Process, Program, Source, Threads};
use crate::units::MIB;

/// A guest gets no further call while this much of its replies waits for a slow client.
const MAX_UNDELIVERED: usize = 16 * MIB;

/// How long an instance whose stdin has been closed may take to exit.
const EXIT_GRACE: Duration = Duration::from_secs(2);

pub(super) struct Driver {
    loader: Loader,
    supervisor: Supervisor,
    responders: HashMap<Ticket, Responder>,
    undelivered: Arc<Backlog>,
    source: Option<Source>,
    listing: Option<Listing>,
    loading: Option<BoxFuture<'static, Result<Program, String>>>,
    /// The instances that are to start once there is a program.
    awaiting_program: Vec<usize>,
    program: Option<Program>,
    instances: Vec<Option<Instance>>,
    /// The instance that is polled first. It goes round, so that a talkative one starves no other.
    first: usize,
    dismissed: JoinSet<()>,
    threads: Threads,
    /// The end of the log of the instance that was stopped last.
    last_words: Vec<String>,
}

/// What happened to an instance, or to the program that it is waiting for.
enum News {
    Loaded(Result<Program, String>),
    Event(usize, Event),
}

impl Driver {
    pub(super) async fn new(loader: Loader) -> Self {
        let identified = loader.identify().await;
        let (source, listing) = identified.clone().ok().unzip();
        let (listing, spec) = (listing.flatten(), &loader.spec);
        let mut supervisor = Supervisor::new(
            &spec.sandbox.name,
            spec.policy,
            listing.as_ref().map(|it| it.is_legacy),
        );
        if let Err(problem) = identified {
            supervisor.handle_unloadable(problem);
        }
        Self {
            instances: (0..spec.policy.instances).map(|_| None).collect(),
            loader,
            supervisor,
            responders: HashMap::new(),
            undelivered: Backlog::new(MAX_UNDELIVERED),
            source,
            listing,
            loading: None,
            awaiting_program: Vec::new(),
            program: None,
            first: 0,
            dismissed: JoinSet::new(),
            threads: Threads::default(),
            last_words: Vec::new(),
        }
    }

    pub(super) async fn run(mut self, mut commands: mpsc::UnboundedReceiver<Command>) {
        let undelivered = self.undelivered.clone();
        let mut timer = pin!(sleep_until(Instant::now()));
        let (mut armed, mut retiring) = (false, false);
        loop {
            let congested = self.act().await;
            if retiring && self.responders.is_empty() {
                break;
            }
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
                    Some(Command::Retire) => retiring = true,
                    Some(Command::ShutDown) | None => break,
                },
                () = &mut timer, if armed => armed = false,
                () = undelivered.has_room(), if congested => {}
                news = poll_fn(|cx| self.poll_news(cx)) => self.handle(news),
            }
        }
        self.supervisor.shut_down(Instant::now());
        self.act().await;
        (0..self.instances.len()).for_each(|index| self.dismiss(index));
        while self.dismissed.join_next().await.is_some() {}
    }

    fn submit(&mut self, submission: Submission) {
        if !submission.is_cancelled() {
            self.responders.insert(submission.ticket, submission.responder);
            self.supervisor.submit(submission.ticket, submission.request, Instant::now());
        }
    }

    fn poll_news(&mut self, cx: &mut Context<'_>) -> Poll<News> {
        if let Some(loading) = &mut self.loading {
            return loading.poll_unpin(cx).map(News::Loaded);
        }
        for index in (self.first..self.instances.len()).chain(0..self.first) {
            if let Some(Poll::Ready(event)) =
                self.instances[index].as_mut().map(|it| it.poll_event(cx))
            {
                self.first = index + 1;
                return Poll::Ready(News::Event(index, event));
            }
        }
        Poll::Pending
    }

    fn handle(&mut self, news: News) {
        self.loading = None;
        match news {
            News::Event(index, event) => self.supervisor.handle_event(index, event, Instant::now()),
            News::Loaded(Err(problem)) => self.supervisor.handle_unloadable(problem),
            News::Loaded(Ok(program)) => {
                self.program = Some(program);
                std::mem::take(&mut self.awaiting_program)
                    .into_iter()
                    .for_each(|index| self.start(index));
            }
        }
    }

    /// Carries out every pending action. Returns whether calls are being held back.
    async fn act(&mut self) -> bool {
        loop {
            let congested = self.undelivered.is_full();
            self.supervisor.set_congested(congested);
            let Some((index, action)) = self.supervisor.poll_action(Instant::now()) else {
                for (index, instance) in self.instances.iter_mut().enumerate() {
                    instance
                        .iter_mut()
                        .for_each(|it| it.set_call(self.supervisor.call_label(index)));
                }
                return congested;
            };
            self.perform(index, action).await;
        }
    }

    async fn perform(&mut self, index: usize, action: Action) {
        match action {
            Action::Start => self.start(index),
            Action::Send(message) => {
                if let Some(instance) = &mut self.instances[index] {
                    instance.send(message);
                }
            }
            Action::Stop => {
                self.last_words =
                    self.instances[index].take().map(|mut it| it.tail()).unwrap_or_default()
            }
            Action::Dismiss => self.dismiss(index),
            Action::Progress(ticket, params) => {
                if let Some(responder) = self.responders.get(&ticket) {
                    responder.progress(params);
                }
            }
            Action::Answer(ticket, answer) => {
                let answer = self.with_denials(index, answer);
                let len = answer.as_ref().unwrap_or_else(|error| error.object()).len();
                self.end(ticket, Ok(Reply { answer, charge: Some(self.undelivered.charge(len)) }));
            }
            Action::Fail(ticket, cause, effect) => {
                let failure = self.explain(index, cause, effect);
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
                let failure = self.explain(index, cause, Effect::NotRun);
                (self.loader.report)(Report::Failed(failure));
            }
        }
    }

    fn start(&mut self, index: usize) {
        let Loader { spec, services, .. } = &self.loader;
        let Some(program) = &self.program else {
            self.awaiting_program.push(index);
            if let Some(source) = self.source.take() {
                self.loading = Some(self.loader.clone().load(source).boxed());
            }
            return;
        };
        self.supervisor.handle_started(index, Instant::now());
        let process = Process::new(program, &spec.sandbox, Some(&mut self.threads));
        let scratch = Some(services.scratch.clone());
        self.instances[index] =
            Some(Instance::new(&spec.sandbox, process, spec.max_message, scratch));
    }

    /// Closes an instance's stdin, and goes on reading from it until it exits.
    fn dismiss(&mut self, index: usize) {
        let Some(mut instance) = self.instances[index].take() else { return };
        while self.dismissed.try_join_next().is_some() {}
        instance.process.stdin.close();
        self.dismissed.spawn(async move {
            let exits = async {
                while !matches!(
                    poll_fn(|cx| instance.poll_event(cx)).await,
                    Event::Ended(_) | Event::Missed(_)
                ) {
                    tokio::task::consume_budget().await;
                }
            };
            let _ = timeout(EXIT_GRACE, exits).await;
            instance.tail();
        });
    }

    fn end(&mut self, ticket: Ticket, outcome: Result<Reply, Failure>) {
        if let Some(responder) = self.responders.remove(&ticket) {
            responder.end(outcome);
        }
    }

    /// A guest knows only that it was refused. We know which flag would have allowed it.
    fn with_denials(&mut self, index: usize, answer: Answer) -> Answer {
        let denials =
            self.instances[index].as_mut().map(Instance::take_denials).unwrap_or_default();
        if denials.is_empty() {
            answer
        } else {
            content::annotate_failure(answer, &denials.join("\n"))
        }
    }

    fn explain(&mut self, index: usize, cause: Cause, effect: Effect) -> Failure {
        let Loader { spec, .. } = &self.loader;
        let mut failure = Failure {
            effect,
            ..Failure::not_run(&spec.sandbox.name, cause.masked(&spec.sandbox.grants.secrets))
        };
        match &mut self.instances[index] {
            _ if !failure.cause.concerns_guest() => {}
            Some(instance) => {
                failure.doing = failure.cause.is_deadline().then(|| instance.process.doing());
                (failure.log, failure.denials) = (instance.tail(), instance.take_denials());
            }
            None => failure.log = self.last_words.clone(),
        }
        failure
    }
}
