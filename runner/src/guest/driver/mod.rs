//! The task that carries out one supervisor's decisions.

mod actions;
mod explaining;
mod instances;
mod observing;
mod recorders;

use std::collections::BTreeMap;
use std::future::{poll_fn, ready};
use std::io;
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};
use std::time::Instant;

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinSet;
use tokio::time::sleep_until;
use tokio_util::sync::CancellationToken;

use super::call::{Command, Responder, Submission};
use super::instance_limit::Permit;
use super::loader::{Loaded, Loader};
use super::observer::GuestObserver;
use super::roots::{self, ClientRoots};
use super::running_time::RunningTime;
use super::trial::Trial;
use super::{Access, Instance, Report};
use crate::backlog::Backlog;
use crate::grants::{Lacked, Need};
use crate::lines::Tail;
use crate::recording::Recorder;
use crate::sandbox::{Image, Program, Threads};
use crate::supervisor::{Action, Audience, CallId, Cause, Event, Listing, Supervisor};
use crate::telemetry::history::Accesses;
use crate::units::MIB;
use crate::{clock, packages};

/// A guest gets no further call while this much of its replies waits for a slow client.
const MAX_UNDELIVERED: usize = 16 * MIB;

pub(super) struct Driver {
    loader: Loader,
    own: mpsc::WeakUnboundedSender<Command>,
    supervisor: Supervisor,
    responders: BTreeMap<CallId, Responder>,
    undelivered: Arc<Backlog>,
    image: Option<Image>,
    listing: Option<Listing>,
    /// Those who are waiting for the next listing.
    refreshing: Vec<oneshot::Sender<()>>,
    /// The loading of the program, and all else that instances wait for before they start.
    preparing: FuturesUnordered<BoxFuture<'static, News>>,
    /// The instances that are to start once there is a program.
    awaiting_program: Vec<usize>,
    is_loading: bool,
    program: Arc<OnceLock<Loaded>>,
    time: RunningTime,
    instances: Vec<Option<Instance>>,
    permits: Vec<Option<Permit>>,
    /// Each outlasts its instance, until the calls that were on that have been ended.
    recorders: Vec<Option<Recorder>>,
    /// The instance that is polled first. It goes round, so that a talkative one starves no other.
    first: usize,
    /// The instances that have been dismissed or stopped, and have yet to end.
    leaving: JoinSet<()>,
    /// For a guest that writes, each is cancelled when the last instance of that number has ended.
    departures: Vec<Option<CancellationToken>>,
    /// What the one instance of a guest on trial has been given.
    trial: Option<Box<Trial>>,
    /// Whether the sandbox has refused it something on trial that its real grants might allow.
    was_denied_on_trial: bool,
    threads: Threads,
    /// The end of the log of the instance that was stopped last.
    last_words: Tail<Audience>,
    /// What that instance went without.
    last_lacked: Lacked,
    /// Why its remote server could not be listed, the last time.
    last_failure: Option<String>,
    /// A sentence for each file that it was writing over, until a call has been told.
    untold_overwrites: Vec<String>,
    /// What it has added to the gauges of queued calls and of instances.
    gauged: [i64; 2],
    observer: GuestObserver,
    /// What it has done outside any call. Each thing is recorded once, so that it cannot flood the history.
    background: Accesses,
    /// A sentence for each thing that it is known to lack, such as a variable or its newest release.
    missing: Vec<String>,
    is_package: bool,
    /// Only a guest with folders follows them.
    roots: Option<watch::Receiver<ClientRoots>>,
    /// Last, so that its turn ends after its instances have.
    access: Access,
}

/// What happened to an instance, or to what it is waiting for.
enum News {
    Loaded(Result<Loaded, packages::Error>),
    /// Something that had its data has ended.
    Vacated(usize),
    Prepared(usize, io::Result<Box<Trial>>),
    Permitted(usize, Permit),
    Event(usize, Event),
}

impl Driver {
    /// If `program` is empty, it is filled once the guest has been loaded.
    pub(super) async fn new(
        loader: Loader,
        access: Access,
        program: Arc<OnceLock<Loaded>>,
        own: mpsc::WeakUnboundedSender<Command>,
        observer: GuestObserver,
    ) -> Self {
        let (preparing, spec) = (FuturesUnordered::new(), &loader.spec);
        let has_folders = !spec.sandbox.grants.folders.is_empty();
        if has_folders {
            loader.services.roots.send_modify(|client| client.is_wanted = true);
        }
        let roots = has_folders.then(|| loader.services.roots.subscribe());
        let inherited = program.get().map(|(program, _)| program);
        let (image, listing) = match inherited {
            Some(_) => (None, None),
            None => match loader.identify().await {
                Ok((image, listing)) => (Some(image), listing),
                Err(error) => {
                    preparing.push(ready(News::Loaded(Err(error))).boxed());
                    (None, None)
                }
            },
        };
        let needs = image.as_ref().map(Image::needs).or(inherited.map(Program::needs));
        let needs = needs.unwrap_or_default();
        let missing = Need::missing_variables(needs, &spec.sandbox.grants, &spec.sandbox.advice);
        for sentence in missing.iter().filter(|_| loader.services.warns_of_needs && image.is_some())
        {
            spec.logger().warn(None, sentence);
        }
        let mut missing: Vec<_> =
            missing.iter().map(|sentence| format!("It {sentence}.")).collect();
        let identified = image.as_ref().and_then(|image| image.contents.as_ref());
        for sentence in identified.iter().flat_map(|contents| &contents.warnings) {
            spec.logger().warn(None, sentence);
        }
        let contents = identified.or_else(|| inherited?.contents.as_ref());
        missing.extend(contents.iter().flat_map(|contents| contents.notes(&spec.sandbox.grants)));
        let is_package = contents.is_some();
        let mut supervisor = Supervisor::new(
            &spec.logger(),
            spec.policy,
            listing.as_ref().map(|it| it.profile.is_legacy),
        );
        if inherited.is_some() {
            supervisor.set_client(&loader.client());
        }
        Self {
            departures: vec![None; spec.policy.instances],
            instances: (0..spec.policy.instances).map(|_| None).collect(),
            permits: (0..spec.policy.instances).map(|_| None).collect(),
            recorders: vec![None; spec.policy.instances],
            gauged: [0; 2],
            observer,
            background: Accesses::default(),
            missing,
            is_package,
            roots,
            own,
            loader,
            supervisor,
            responders: BTreeMap::new(),
            undelivered: Backlog::new(MAX_UNDELIVERED),
            image,
            listing,
            refreshing: Vec::new(),
            is_loading: !preparing.is_empty(),
            preparing,
            time: RunningTime::default(),
            awaiting_program: Vec::new(),
            program,
            first: 0,
            leaving: JoinSet::new(),
            trial: None,
            was_denied_on_trial: false,
            access,
            threads: Threads::default(),
            last_words: Tail::default(),
            last_lacked: Lacked::default(),
            last_failure: None,
            untold_overwrites: Vec::new(),
        }
    }

    pub(super) async fn run(mut self, mut commands: mpsc::UnboundedReceiver<Command>) {
        let undelivered = self.undelivered.clone();
        let mut timer = pin!(sleep_until(clock::now().into()));
        let (mut armed, mut retiring, mut ending) = (false, false, Cause::ShuttingDown);
        // The driver's own receiver says what the supervisor has been told. This one only wakes it.
        let mut roots_news = self.roots.clone();
        loop {
            let congested = self.act().await;
            if retiring && self.responders.is_empty() {
                break;
            }
            // Moving a timer costs a system call, and one that fires early costs nothing.
            let look =
                self.time.next_look(self.supervisor.next_deadline(), self.supervisor.is_busy());
            if let Some(at) = look.filter(|&at| !armed || at < timer.deadline().into_std()) {
                timer.as_mut().reset(at.into());
                armed = true;
            }
            tokio::task::consume_budget().await;
            tokio::select! {
                biased;
                command = commands.recv() => match command {
                    Some(Command::Submit(mut submission)) => {
                        if self.roots.is_some() {
                            let params = &mut submission.request.params.fields;
                            roots::confine_responses(params, &self.loader.spec.sandbox.grants).await;
                        }
                        self.submit(*submission);
                    }
                    Some(Command::Cancel(call_id)) => {
                        self.record_all_accesses();
                        self.keep_recording_of_cancelled(call_id);
                        self.responders.remove(&call_id);
                        self.supervisor.cancel(call_id, self.time.now());
                    }
                    Some(Command::Answer(call_id, id, mut answer)) => {
                        if let Ok(answer) = &mut answer {
                            roots::confine(answer, &self.loader.spec.sandbox.grants).await;
                        }
                        self.supervisor.answer(call_id, &id, &answer, self.time.now());
                    }
                    Some(Command::SetSubscribed(uri, is_subscribed)) => {
                        self.supervisor.set_subscribed(&uri, is_subscribed);
                    }
                    Some(Command::Refresh(done)) => {
                        self.refreshing.retain(|waiter| !waiter.is_closed());
                        self.refreshing.extend(self.supervisor.refresh(self.time.now()).then_some(done));
                    }
                    Some(Command::Wake) => {}
                    Some(Command::Retire) => retiring = true,
                    Some(Command::Revoke) => {
                        self.record_all_accesses();
                        (0..self.instances.len()).for_each(|index| self.stop(index));
                        ending = Cause::Refused("was stopped, since a grant or a tool was revoked".into());
                        break;
                    }
                    Some(Command::ShutDown) | None => break,
                },
                () = &mut timer, if armed => {
                    armed = false;
                    self.record_all_accesses();
                }
                Some(()) = async { roots_news.as_mut()?.changed().await.ok() } => {}
                () = undelivered.has_room(), if congested => {}
                news = poll_fn(|cx| self.poll_news(cx)) => self.handle(news),
            }
        }
        self.record_all_accesses();
        self.supervisor.shut_down(ending, self.time.now());
        self.act().await;
        (0..self.instances.len()).for_each(|index| self.dismiss(index));
        self.settle_recordings();
        self.gauge();
        while self.leaving.join_next().await.is_some() {}
    }

    fn submit(&mut self, mut submission: Submission) {
        if !submission.is_cancelled() {
            let now = self.time.now();
            submission.request.arrived = self.time.of(submission.request.arrived);
            self.responders.insert(submission.call_id, submission.responder);
            self.supervisor.submit(submission.call_id, submission.request, now);
        }
    }

    fn poll_news(&mut self, cx: &mut Context<'_>) -> Poll<News> {
        if !self.preparing.is_empty()
            && let Poll::Ready(Some(news)) = self.preparing.poll_next_unpin(cx)
        {
            return Poll::Ready(news);
        }
        for index in (self.first..self.instances.len()).chain(0..self.first) {
            let Some(instance) = &mut self.instances[index] else { continue };
            let mut polled = instance.poll_event(cx);
            if polled.is_pending() && self.supervisor.could_overlap(index) {
                polled = instance.poll_waiting(cx).map(|()| Event::Waiting);
            }
            self.record_accesses(index);
            match polled {
                // It goes idle after every call, and is then waiting only for input.
                Poll::Ready(Event::Idle { .. }) if !self.supervisor.expects_work_of(index) => {}
                Poll::Ready(event) => {
                    self.first = index + 1;
                    return Poll::Ready(News::Event(index, event));
                }
                Poll::Pending => {}
            }
        }
        Poll::Pending
    }

    fn handle(&mut self, news: News) {
        match news {
            News::Vacated(index) => self.start(index),
            News::Prepared(index, Ok(trial)) => {
                self.trial = Some(trial);
                self.start(index);
            }
            News::Prepared(_, Err(error)) => {
                self.loader.spec.logger().warn(None, error);
                (self.loader.report)(Report::NeedsItsData);
            }
            News::Permitted(index, permit) => {
                self.permits[index] = Some(permit);
                self.start(index);
            }
            News::Event(index, event) => {
                self.supervisor.handle_event(index, event, self.time.now())
            }
            News::Loaded(Err(error)) if error.may_pass() => {
                self.is_loading = false;
                for index in std::mem::take(&mut self.awaiting_program) {
                    self.supervisor.handle_unavailable(index, error.to_string(), self.time.now());
                }
            }
            News::Loaded(Err(error)) => self.supervisor.handle_unloadable(error.to_string()),
            News::Loaded(Ok(program)) => {
                let _ = self.program.set(program);
                self.supervisor.set_client(&self.loader.client());
                for index in std::mem::take(&mut self.awaiting_program) {
                    self.start(index);
                }
            }
        }
    }

    /// Carries out every pending action. Returns whether calls are being held back for a slow client.
    async fn act(&mut self) -> bool {
        let mut now = self.time.now();
        loop {
            let congested = self.undelivered.is_full();
            let awaits_roots = self.follow_roots(now);
            self.supervisor.set_congested(congested || awaits_roots);
            let Some((index, action)) = self.supervisor.poll_action(now) else {
                let is_wanted = |&it: &usize| {
                    self.permits[it]
                        .as_ref()
                        .is_some_and(|permit| permit.review(self.supervisor.idle_since(it)))
                };
                if let Some(index) = (0..self.permits.len()).find(is_wanted) {
                    self.loader.spec.logger().info("evicted an idle instance");
                    self.supervisor.evict(index, now);
                    continue;
                }
                self.settle_recordings();
                self.gauge();
                for (index, instance) in self.instances.iter_mut().enumerate() {
                    if let Some(instance) = instance {
                        let audience = self.supervisor.audience(index, now);
                        instance.set_call(self.supervisor.call_label(index), audience);
                        if self.loader.spec.policy.overlaps() {
                            instance.set_overlapping(self.supervisor.calls_on(index));
                        }
                    }
                }
                return congested;
            };
            let is_quick = matches!(action, Action::Send(_));
            let is_answer = matches!(action, Action::Answer(..));
            self.perform(index, action).await;
            if is_answer && self.responders.is_empty() {
                let_others_run().await;
            }
            if !is_quick {
                now = self.time.now();
            }
        }
    }

    /// Gives the supervisor any news of the client's roots. Returns whether more is about to come.
    fn follow_roots(&mut self, now: Instant) -> bool {
        let Some(roots) = &mut self.roots else { return false };
        let (has_changed, is_awaited) = {
            let client = roots.borrow_and_update();
            (client.has_changed(), client.is_awaited)
        };
        if has_changed {
            self.supervisor.update_client(&self.loader.client(), now);
        }
        is_awaited
    }
}

/// So that an answer is sent before we tidy up after it. tokio's own yield would poll for I/O first.
async fn let_others_run() {
    let mut has_yielded = false;
    poll_fn(|cx| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
