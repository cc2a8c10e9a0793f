//! One running instance of a guest.

use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures::FutureExt;
use tokio_util::sync::CancellationToken;
use wasmtime::component::ResourceTableError;
use wasmtime::{ThrownException, Trap};
use wasmtime_wasi::I32Exit;

use super::activity::Activity;
use super::executor::Executor;
use super::instance_builder::InstanceBuilder;
use super::memory::OverBudget;
use super::task::{Task, Wakes};
use super::threads::Threads;
use super::ticker::Ticker;
use crate::pipe::{self, pipe};
use crate::recording::Ending;
use crate::sandbox::Settings;
use crate::sandbox::compile::engine::Program;
use crate::sandbox::host::access_log::AccessLog;
use crate::sandbox::host::files::{Documents, Overwrites, SavedDocument};
use crate::supervisor::{Doing, Exit};
use crate::units::{Count, Size};
use crate::{platform, text};

/// A guest and the host's ends of its streams. Dropping it stops the guest, wherever it is.
pub(crate) struct Process {
    pub stdin: pipe::Writer,
    pub stdout: pipe::Reader,
    pub stderr: pipe::Reader,
    pub access_log: Arc<AccessLog>,
    overwrites: Arc<Overwrites>,
    documents: Arc<Documents>,
    /// Its guest's, for the log.
    name: String,
    /// Cancelled when it can do nothing more. On another thread, that is a moment after it is dropped.
    pub stopped: CancellationToken,
    /// Closed when the exit is reported, so that end of file is never seen ahead of its reason.
    outputs: [pipe::Writer; 2],
    activity: Arc<Activity>,
    wakes: Arc<Wakes>,
    executor: Executor,
    ticker: Option<Arc<Ticker>>,
}

impl Process {
    /// Without `threads`, nothing runs until it is polled, and its network uses the caller's runtime.
    pub(crate) fn new(
        program: &Program,
        settings: &Settings,
        threads: Option<&mut Threads>,
    ) -> Self {
        let [(stdin, input), (output, stdout), (errors, stderr)] = settings.pipes.map(pipe);
        let mut builder = InstanceBuilder::new(program, settings, input, [&output, &errors]);
        let (activity, access_log) = (builder.stdio.0.activity.clone(), builder.access_log.clone());
        let (overwrites, documents) = (builder.overwrites.clone(), builder.documents.clone());
        let grants = &settings.grants;
        let mut trees = program.contents.iter().flat_map(|contents| &contents.trees);
        // An operation on a file of the user's can block for ever, as on a FIFO or a lost network drive.
        let has_users_files = !grants.folders.is_empty() || trees.any(|tree| !tree.is_ours);
        let threads = threads.filter(|_| has_users_files || grants.has_network());
        let has_own_thread = threads.is_some() && has_users_files;
        builder.has_own_thread = has_own_thread;
        let max_handles = settings.max_handles;
        let explain = move |error| exit_for(&error, max_handles);
        let stopped = CancellationToken::new();
        let running = stopped.clone().drop_guard();
        let log = access_log.clone();
        let guest = builder.run().map(move |ended| {
            let exit = ended.unwrap_or_else(explain);
            log.end_recording(|| Ending::Exited(exit.to_string()));
            drop(running);
            exit
        });
        let wakes = Arc::<Wakes>::default();
        let prepare = || -> wasmtime::Result<Executor> {
            let occupancy =
                threads.as_ref().filter(|_| has_own_thread).map(|it| it.occupy()).transpose()?;
            let pool = threads.map(Threads::pool).transpose()?;
            let task = Task::new(
                guest,
                activity.clone(),
                program.ticker.clone(),
                pool.clone(),
                wakes.clone(),
            );
            Ok(match pool.zip(occupancy) {
                Some((pool, occupancy)) => Executor::on_own_thread(task, pool, occupancy)?,
                None => Executor::Inline(task),
            })
        };
        let executor = prepare().unwrap_or_else(|error| Executor::Ended(explain(error)));
        let ticker = program.ticker.clone();
        Self {
            stdin,
            stdout,
            stderr,
            outputs: [output, errors],
            access_log,
            overwrites,
            documents,
            name: settings.name.clone(),
            stopped,
            activity,
            wakes,
            executor,
            ticker,
        }
    }

    /// Lets the guest run until it waits or its slice is over. Once ended, it stays ended.
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Exit> {
        let exit = ready!(self.executor.poll(cx));
        self.stdin.close();
        self.outputs.iter().for_each(pipe::Writer::close);
        Poll::Ready(exit)
    }

    /// Whether the guest has taken all its input and can do nothing until it gets more.
    pub(crate) fn is_idle(&self) -> bool {
        // In this order, since the guest may be on another thread, and about to take its input.
        self.stdin.level().unread() == 0 && self.doing() == Doing::IDLE
    }

    /// Whether the guest has taken all its input, and waits for more and for a timer or the network.
    /// The number stays the same for as long as that one wait lasts.
    pub(crate) fn current_wait(&self) -> Option<u64> {
        const WAITING: Doing = Doing::Waiting { streams: [true, false, false], other: true };
        let wait = self.wakes.current_wait()?;
        (self.stdin.level().unread() == 0 && self.activity.doing() == WAITING).then_some(wait)
    }

    /// Whether the guest has used up a slice since it last rested.
    pub(crate) fn is_computing(&self) -> bool {
        self.activity.has_used_slice()
    }

    pub(crate) fn doing(&self) -> Doing {
        match (self.activity.doing(), &self.executor) {
            // If it were computing for long, it would have used its slice. It is in a file operation.
            (Doing::Computing, Executor::Thread { .. }) if !self.is_computing() => {
                Doing::Waiting { streams: [false; 3], other: true }
            }
            (doing, _) => doing,
        }
    }

    pub(crate) fn is_overwriting(&self) -> bool {
        self.overwrites.is_any_under_way()
    }

    /// For when it is about to be stopped. Returns a sentence for each file that it was writing over.
    pub(crate) fn interrupt_overwrites(&self) -> Vec<String> {
        self.overwrites.interrupt()
    }

    /// The documents that it has saved in its own folders since the last time.
    pub(crate) fn take_documents(&self) -> Vec<SavedDocument> {
        self.documents.take()
    }

    /// Whether the guest has ever read its stdin, or waited for it.
    pub(crate) fn has_read(&self) -> bool {
        self.activity.has_read()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.access_log.end_recording(|| Ending::Stopped(self.doing().to_string()));
        for sentence in self.interrupt_overwrites() {
            tracing::warn!(guest = self.name, "{sentence}");
        }
        // A thread that is still running the guest may be stuck, and then needs no ticks.
        let is_running = self.activity.doing() == Doing::Computing;
        self.activity.stop(self.ticker.as_deref().filter(|_| is_running).map(Ticker::excuse));
    }
}

pub(super) fn exit_for(error: &wasmtime::Error, max_handles: usize) -> Exit {
    if let Some(I32Exit(status)) = error.downcast_ref() {
        Exit::Status(*status)
    } else if let Some(OverBudget(limit)) = error.downcast_ref() {
        Exit::MemoryLimit(*limit)
    } else if let Some(Trap::OutOfFuel) = error.downcast_ref() {
        Exit::OutOfFuel
    } else if let Some(ResourceTableError::Full) = error.downcast_ref() {
        Exit::Trap(format!("it passed the limit of {} handles", Count(max_handles as u64)))
    } else if let Some(trap) = error.downcast_ref::<Trap>() {
        Exit::Trap(trap.to_string().trim_start_matches("wasm trap: ").into())
    } else if error.is::<ThrownException>() {
        Exit::Trap("it threw an exception that nothing caught".into())
    } else {
        let mut cause = text::abridged(&error.root_cause().to_string(), 300).into_owned();
        if let Some(limit) = platform::address_space_limit() {
            cause += &format!("; `ulimit -v` holds the runner to {} of address space", Size(limit));
        }
        Exit::Trap(cause)
    }
}
