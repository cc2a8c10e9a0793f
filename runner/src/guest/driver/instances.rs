//! Starts instances and ends them, so that none runs beside the one that it replaces.

use std::future::poll_fn;
use std::time::Duration;

use futures::FutureExt;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::recorders::with_recorder;
use super::{Driver, News};
use crate::blocking;
use crate::guest::instance_limit::Permit;
use crate::guest::loader::Loader;
use crate::guest::trial::Trial;
use crate::guest::{Access, Instance};
use crate::sandbox::Process;
use crate::supervisor::Event;

/// How long an instance whose stdin has been closed may take to exit.
const EXIT_GRACE: Duration = Duration::from_secs(2);

/// The same, for as long as it is writing over a file. That is looked at so often.
const SAVE_GRACE: Duration = Duration::from_secs(30);
const GLANCE: Duration = Duration::from_millis(20);

/// How long a stopped instance's thread is waited for. It may be stuck in a file operation for ever.
const STOP_GRACE: Duration = Duration::from_secs(2);

impl Driver {
    /// If it lacks something, it is called again when that has come.
    pub(super) fn start(&mut self, index: usize) {
        let Loader { spec, services, .. } = &self.loader;
        let Some((program, _)) = self.program.get() else {
            self.awaiting_program.push(index);
            if !std::mem::replace(&mut self.is_loading, true) {
                let loading = self.loader.clone().load(self.image.take());
                self.preparing.push(loading.map(News::Loaded).boxed());
            }
            return;
        };
        let departure = self.departures[index].as_ref().filter(|gone| !gone.is_cancelled());
        if let Some(gone) = self.earlier_version().or(departure) {
            let vacated = gone.clone().cancelled_owned().map(move |()| News::Vacated(index));
            return self.preparing.push(vacated.boxed());
        }
        if let (Access::Trial, None) = (&self.access, &self.trial) {
            let spec = spec.clone();
            let services = services.clone();
            let prepared = blocking::run(move || Trial::prepare(&spec.sandbox, &services.packages));
            let prepared = prepared.map(move |trial| News::Prepared(index, trial.map(Box::new)));
            return self.preparing.push(prepared.boxed());
        }
        if let (Some(limit), None) = (&services.instance_limit, &self.permits[index]) {
            let permitted = limit
                .clone()
                .take(self.own.clone())
                .map(move |permit| News::Permitted(index, permit));
            return self.preparing.push(permitted.boxed());
        }
        self.supervisor.handle_started(index, self.time.now());
        let program = program.clone();
        self.begin_recording(index);
        let Loader { spec, services, .. } = &self.loader;
        let settings = self.trial.as_ref().map_or(&spec.sandbox, |trial| &trial.settings);
        let settings = with_recorder(settings, self.recorders[index].as_ref());
        let process = Process::new(&program, &settings, Some(&mut self.threads));
        let scratch = spec.sandbox.storage.scratch();
        self.instances[index] = Some(
            Instance::new(&spec.sandbox, process, spec.max_message, scratch)
                .observed(self.observer.meters().cloned(), services.lines.clone())
                .on_trial(self.trial.is_some()),
        );
    }

    /// The end of a version of this guest that still has its data.
    pub(super) fn earlier_version(&self) -> Option<&CancellationToken> {
        match &self.access {
            Access::Turn(turn) => turn.awaited(),
            Access::Trial => None,
        }
    }

    /// Stops an instance where it is.
    pub(super) fn stop(&mut self, index: usize) {
        self.permits[index] = None;
        let Some(instance) = self.instances[index].take() else { return };
        let stopped = instance.process.stopped.clone();
        let overwrites = instance.process.interrupt_overwrites();
        if !instance.has_told_of_overwrites && !overwrites.is_empty() {
            self.untold_overwrites = overwrites;
        }
        drop(instance);
        let trial = self.trial.take();
        if trial.is_some() || !stopped.is_cancelled() {
            self.see_off(index, stopped, async {}, trial);
        }
    }

    /// Closes an instance's stdin, and goes on reading from it until it exits.
    pub(super) fn dismiss(&mut self, index: usize) {
        let Some(instance) = self.instances[index].take() else { return };
        instance.process.stdin.close();
        let stopped = instance.process.stopped.clone();
        let leaving = Leaving { instance, _permit: self.permits[index].take() };
        let trial = self.trial.take();
        self.see_off(index, stopped, leaving.exit(self.loader.services.last_saves.clone()), trial);
    }

    /// `exit` ends the instance, and `stopped` is cancelled when it can do nothing more.
    fn see_off(
        &mut self,
        index: usize,
        stopped: CancellationToken,
        exit: impl Future<Output = ()> + Send + 'static,
        trial: Option<Box<Trial>>,
    ) {
        let gone = self.loader.spec.writes_data().then(CancellationToken::new);
        self.departures[index].clone_from(&gone);
        let gone = gone.map(CancellationToken::drop_guard);
        while self.leaving.try_join_next().is_some() {}
        self.leaving.spawn(async move {
            exit.await;
            if gone.is_some() {
                let _ = timeout(STOP_GRACE, stopped.cancelled()).await;
            }
            blocking::run_if(trial.is_some(), move || drop(trial)).await;
            drop(gone);
        });
    }
}

/// A dismissed instance. Its log is brought up to date even if the runner exits before it does.
struct Leaving {
    instance: Instance,
    _permit: Option<Permit>,
}

impl Leaving {
    async fn exit(mut self, last_saves: watch::Sender<()>) {
        let dismissed = Instant::now();
        let mut save = None;
        loop {
            let is_saving = self.instance.process.is_overwriting();
            save = is_saving.then(|| save.unwrap_or_else(|| last_saves.subscribe()));
            let grace = if is_saving { SAVE_GRACE } else { EXIT_GRACE };
            if dismissed.elapsed() > grace || timeout(GLANCE, self.run_to_end()).await.is_ok() {
                return;
            }
        }
    }

    async fn run_to_end(&mut self) {
        while !matches!(
            poll_fn(|cx| self.instance.poll_event(cx)).await,
            Event::Ended(_) | Event::Missed(_)
        ) {
            tokio::task::consume_budget().await;
        }
    }
}

impl Drop for Leaving {
    fn drop(&mut self) {
        self.instance.tail();
    }
}
