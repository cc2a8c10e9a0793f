//! One instance of the guest and the readers of its streams, moved a step at a time.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use bytes::Bytes;
use futures::task::AtomicWaker;

use super::Scenario;
use super::tap::{Tap, Tapped};
use crate::guest::Instance;
use crate::pipe::Level;
use crate::sandbox::{PrivateData, Process, Settings, Simulated, Stage, Storage, Witness};
use crate::supervisor::{Doing, Event};
use crate::units::{Count, MIB};

/// Replies stay in memory here, so the limit is lower than when serving.
const MAX_MESSAGE: u64 = 256 * MIB as u64;

const STREAMS: [&str; 3] = ["stdin", "stdout", "stderr"];

/// Who can take a step.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Party {
    Host,
    Guest,
    StdoutReader,
    StderrReader,
}

pub(super) struct World {
    pub instance: Instance,
    /// Set if it replays a recording.
    pub stage: Option<Arc<Stage>>,
    /// Of stdout and of stderr.
    taps: [Tap; 2],
    signal: Arc<Signal>,
}

/// A step that was taken.
#[derive(Default)]
pub(super) struct Moved {
    /// What a reader read.
    pub bytes: Bytes,
    pub event: Option<Event>,
}

/// The guest's waker. While it has not been called, the guest cannot run.
struct Signal {
    woken: AtomicBool,
    simulation: AtomicWaker,
}

impl World {
    pub(super) fn new(scenario: &Scenario) -> Self {
        let Scenario { guest, readers, seed, fuel, past, .. } = scenario;
        let usual = Simulated::new(*seed, *fuel);
        let began = past.as_ref().map_or(usual.began, |past| past.header.started());
        let simulated = Some(Simulated { began, ..usual });
        let mut settings =
            Settings { simulated, storage: Storage::Discard, ..scenario.settings.clone() };
        if let Some(warm) = &guest.warm {
            let data = PrivateData::temporary(settings.data_quota, Some(warm));
            settings.data = Some(data.expect("there is room for a temporary folder").into());
        }
        let stage = past.clone().map(|past| {
            let staged = Stage::set_up(past, settings.data.as_deref());
            let (stage, grants) = staged.expect("there is room for a temporary folder");
            (settings.grants, settings.witness) =
                (grants.into(), Some(Witness::Stage(stage.clone())));
            stage
        });
        let process = Process::new(&guest.program, &settings, None);
        let taps = [
            Tap::new(&readers[0], process.stdout.clone()),
            Tap::new(&readers[1], process.stderr.clone()),
        ];
        let instance = Instance::new(&settings, process, MAX_MESSAGE, None).with_transcript();
        Self {
            instance,
            stage,
            taps,
            signal: Arc::new(Signal { woken: true.into(), simulation: AtomicWaker::new() }),
        }
    }

    /// Lets `party` take one step, of at most `chunk` bytes. `None` if it cannot.
    pub(super) fn step(&mut self, party: Party, chunk: usize) -> Option<Moved> {
        // Only the guest needs waking: every other party is simply asked.
        let mut asked = Context::from_waker(Waker::noop());
        let stdout_ended = self.taps[0].has_ended();
        let mut moved = Moved::default();
        match party {
            Party::Host => self.instance.feed(&asked, chunk).then_some(())?,
            Party::Guest => {
                let can_run = self.instance.exit().is_none()
                    && self.signal.woken.swap(false, Ordering::Relaxed);
                can_run.then(|| {
                    self.instance.run(&mut Context::from_waker(&self.signal.clone().into()))
                })?;
                moved.event = self.instance.first_read();
            }
            Party::StdoutReader => {
                if self.instance.is_framed()
                    && let Tapped::Read(read) = self.taps[0].turn(chunk, stdout_ended)?
                {
                    moved.bytes = read.as_ref().cloned().unwrap_or_default();
                    self.instance.take_stdout(read);
                }
                moved.event = self.instance.frame(&mut asked);
            }
            Party::StderrReader => {
                if let Tapped::Read(Ok(bytes)) = self.taps[1].turn(chunk, stdout_ended)? {
                    self.instance.take_stderr(&bytes);
                    moved.bytes = bytes;
                }
            }
        }
        Some(moved)
    }

    pub(super) fn is_guest_runnable(&self) -> bool {
        self.instance.exit().is_none() && self.signal.woken.load(Ordering::Relaxed)
    }

    /// Whether the passing of time alone could make the guest runnable.
    pub(super) fn has_timer(&self) -> bool {
        self.instance.exit().is_none()
            && matches!(self.instance.process.doing(), Doing::Waiting { other: true, .. })
    }

    pub(super) async fn guest_wakes(&self) {
        poll_fn(|cx| {
            self.signal.simulation.register(cx.waker());
            if self.is_guest_runnable() { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }

    pub(super) fn levels(&self) -> [Level; 3] {
        let Process { stdin, stdout, stderr, .. } = &self.instance.process;
        [stdin.level(), stdout.level(), stderr.level()]
    }

    /// The pipes that the guest is waiting for.
    pub(super) fn awaited_pipes(&self) -> [bool; 3] {
        match self.instance.process.doing() {
            Doing::Waiting { streams, .. } => streams,
            Doing::Computing => [false; 3],
        }
    }

    /// Who is waiting for whom, given that the host is waiting for the reply to `request`.
    pub(super) fn chain(&self, request: u64) -> String {
        let levels = self.levels();
        let writing = |pipe: usize| {
            let Level { buffered, capacity, .. } = levels[pipe];
            format!(
                "writing {}, {} of {} bytes buffered",
                STREAMS[pipe],
                Count(buffered as u64),
                Count(capacity as u64)
            )
        };
        let pipes = (0..3).filter(|&pipe| self.awaited_pipes()[pipe]);
        let guest: Vec<String> = (self.instance.exit().map(ToString::to_string).into_iter())
            .chain(pipes.map(|pipe| {
                if pipe == 0 { "reading stdin, which is empty".into() } else { writing(pipe) }
            }))
            .chain(self.has_timer().then(|| "waiting on a timer".into()))
            .collect();
        let readers = self
            .taps
            .iter()
            .zip(&STREAMS[1..])
            .filter_map(|(tap, name)| Some(format!("{name} reader: {}", tap.excuse()?)));
        let feeding = if levels[0].held > 0 { writing(0) + ", and " } else { String::new() };
        let host = format!("host: {feeding}waiting for reply {request} on stdout");
        [format!("guest: {}", guest.join(", and "))]
            .into_iter()
            .chain(readers)
            .chain([host])
            .collect::<Vec<_>>()
            .join("; ")
    }
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.woken.store(true, Ordering::Relaxed);
        self.simulation.wake();
    }
}
