//! One running instance of a guest, and which thread it runs on.
//!
//! A short call is fastest with no thread hop, so a guest runs on the thread that polls it. One
//! that uses up its slice moves to a thread of its own, and comes back when it next waits for
//! input.

use std::future::poll_fn;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, ready};
use std::{mem, thread};

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use wasmtime::component::ResourceTableError;
use wasmtime::{Store, Trap, UpdateDeadline};
use wasmtime_wasi::I32Exit;

use super::Settings;
use super::activity::{Activity, Mark};
use super::denials::Denials;
use super::engine::{Code, Program};
use super::host::{Host, MAX_HANDLES};
use super::memory::OverBudget;
use super::stdio::{Input, Output};
use super::threads::Threads;
use super::ticker::Ticker;
use crate::pipe::{self, pipe};
use crate::supervisor::{Doing, Exit, Stream};
use crate::units::Count;
use crate::{platform, text};

/// The tick at which a guest gives way. The first may be one it slept through.
const SLICE: u32 = 3;

/// A guest and the host's ends of its streams. Dropping it stops the guest, wherever it is.
pub(crate) struct Process {
    pub stdin: pipe::Writer,
    pub stdout: pipe::Reader,
    pub stderr: pipe::Reader,
    pub denials: Arc<Denials>,
    /// Closed when the exit is reported, so that end of file is never seen ahead of its reason.
    outputs: [pipe::Writer; 2],
    activity: Arc<Activity>,
    place: Place,
}

enum Place {
    Here(Task),
    Away(oneshot::Receiver<Place>),
    Ended(Exit),
}

/// The part of a process that moves between threads.
struct Task {
    future: BoxFuture<'static, Exit>,
    activity: Arc<Activity>,
    ticker: Option<Arc<Ticker>>,
    /// wasmtime spawns its work on whichever runtime is current.
    threads: Option<Handle>,
}

impl Process {
    /// Nothing runs until it is polled. Without `threads`, files and network use the caller's runtime.
    pub(crate) fn new(
        program: &Program,
        settings: &Settings,
        threads: Option<&mut Threads>,
    ) -> Self {
        let [(stdin, input), (output, stdout), (errors, stderr)] = settings.pipes.map(pipe);
        let activity = Arc::<Activity>::default();
        let closes = matches!(program.code, Code::Module(_));
        let writer = |pipe: &pipe::Writer, stream| Output {
            pipe: pipe.clone(),
            stream,
            activity: activity.clone(),
            closes,
        };
        let stdio = (
            Input { pipe: input, activity: activity.clone(), closes },
            writer(&output, Stream::Stdout),
            writer(&errors, Stream::Stderr),
        );
        let denials = Arc::<Denials>::default();
        let needs_threads =
            !settings.grants.folders.is_empty() || !settings.grants.hosts.is_empty();
        let prepare = || -> wasmtime::Result<Task> {
            let threads = threads.filter(|_| needs_threads).map(Threads::handle).transpose()?;
            let mut store = Host::store(
                &program.engine,
                program.contents.as_deref(),
                settings,
                stdio,
                denials.clone(),
            )?;
            if let Some(simulated) = settings.simulated {
                simulated.add_fuel(&mut store);
            } else {
                store.set_epoch_deadline(1);
                store.epoch_deadline_callback(|store| Ok(on_tick(&store.data().activity)));
            }
            let code = program.code.clone();
            let future = Box::pin(async move {
                run(&code, &mut store).await.unwrap_or_else(|error| Exit::from(&error))
            });
            Ok(Task { future, activity: activity.clone(), ticker: program.ticker.clone(), threads })
        };
        let place = prepare().map_or_else(|error| Place::Ended(Exit::from(&error)), Place::Here);
        Self { stdin, stdout, stderr, outputs: [output, errors], denials, activity, place }
    }

    /// Lets the guest run until it waits or its slice is over. Once ended, it stays ended.
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Exit> {
        loop {
            self.place = match &mut self.place {
                Place::Ended(exit) => {
                    self.stdin.close();
                    self.outputs.iter().for_each(pipe::Writer::close);
                    return Poll::Ready(exit.clone());
                }
                Place::Away(back) => ready!(back.poll_unpin(cx))
                    .unwrap_or_else(|_| Place::Ended(Exit::Trap("the host thread failed".into()))),
                Place::Here(task) => match task.poll(cx) {
                    Poll::Ready(exit) => Place::Ended(exit),
                    Poll::Pending if self.activity.doing() != Doing::Computing => {
                        return Poll::Pending;
                    }
                    Poll::Pending => {
                        ready!(self.move_away());
                        continue;
                    }
                },
            };
        }
    }

    pub(crate) fn doing(&self) -> Doing {
        self.activity.doing()
    }

    /// Whether the guest has taken all its input and can do nothing until it gets more.
    pub(crate) fn is_idle(&self) -> bool {
        matches!(self.place, Place::Here(_))
            && self.doing() == Doing::IDLE
            && self.stdin.level().unread() == 0
    }

    /// Whether the guest has used up a slice since it last waited for input.
    pub(crate) fn is_away(&self) -> bool {
        matches!(self.place, Place::Away(_))
    }

    /// Whether the guest has ever read its stdin, or waited for it.
    pub(crate) fn has_read(&self) -> bool {
        self.activity.has_read()
    }

    /// Pending if there is no thread to be had; the guest then takes turns on this one.
    fn move_away(&mut self) -> Poll<()> {
        let (hand_over, take) = mpsc::sync_channel::<Task>(1);
        let (back, away) = oneshot::channel();
        let runtime = Handle::current();
        let spawned = thread::Builder::new().name("guest".into()).spawn(move || {
            platform::deprioritize_thread();
            if let Ok(task) = take.recv() {
                runtime.block_on(task.run_away(back));
            }
        });
        if spawned.is_err() {
            return Poll::Pending;
        }
        if let Place::Here(task) = mem::replace(&mut self.place, Place::Away(away)) {
            let _ = hand_over.send(task);
        }
        Poll::Ready(())
    }
}

impl Task {
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Exit> {
        let polled = {
            let _ticking = self.ticker.as_deref().map(Ticker::enter);
            let _entered = self.threads.as_ref().map(Handle::enter);
            let _running = self.activity.mark(Mark::Running);
            self.future.poll_unpin(cx)
        };
        if self.activity.doing().waits_for(Stream::Stdin) {
            self.activity.begin_slice();
        }
        polled
    }

    /// Runs until the guest ends or waits for input, or its [`Process`] is dropped.
    async fn run_away(mut self, mut back: oneshot::Sender<Place>) {
        let exit = poll_fn(|cx| {
            if back.poll_closed(cx).is_ready() {
                return Poll::Ready(None);
            }
            match self.poll(cx) {
                Poll::Pending if self.activity.doing().waits_for(Stream::Stdin) => {
                    Poll::Ready(None)
                }
                polled => polled.map(Some),
            }
        });
        let exit = exit.await;
        let _ = back.send(exit.map_or(Place::Here(self), Place::Ended));
    }
}

fn on_tick(activity: &Arc<Activity>) -> UpdateDeadline {
    if activity.tick() < SLICE {
        return UpdateDeadline::Continue(1);
    }
    let activity = activity.clone();
    // wasmtime's own yield asks to be run again at once, ahead of any I/O.
    let give_way = async move {
        let _preempted = activity.mark(Mark::Preempted);
        tokio::task::yield_now().await;
    };
    UpdateDeadline::YieldCustom(1, Box::pin(give_way))
}

async fn run(code: &Code, store: &mut Store<Host>) -> wasmtime::Result<Exit> {
    match code {
        Code::Component(command) => {
            let command = command.instantiate_async(&mut *store).await?;
            let failed = command.wasi_cli_run().call_run(store).await?.is_err();
            Ok(Exit::Status(failed.into()))
        }
        Code::Module(module) => {
            let instance = module.instantiate_async(&mut *store).await?;
            instance.get_typed_func::<(), ()>(&mut *store, "_start")?.call_async(store, ()).await?;
            Ok(Exit::Status(0))
        }
    }
}

impl From<&wasmtime::Error> for Exit {
    fn from(error: &wasmtime::Error) -> Self {
        if let Some(I32Exit(status)) = error.downcast_ref() {
            Self::Status(*status)
        } else if let Some(OverBudget(limit)) = error.downcast_ref() {
            Self::MemoryLimit(*limit)
        } else if let Some(Trap::OutOfFuel) = error.downcast_ref() {
            Self::OutOfFuel
        } else if let Some(ResourceTableError::Full) = error.downcast_ref() {
            Self::Trap(format!("it passed the limit of {} handles", Count(MAX_HANDLES as u64)))
        } else if let Some(trap) = error.downcast_ref::<Trap>() {
            Self::Trap(trap.to_string().trim_start_matches("wasm trap: ").into())
        } else {
            Self::Trap(text::abridged(&error.root_cause().to_string(), 300).into())
        }
    }
}
