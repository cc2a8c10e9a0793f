//! A guest's code as a future, and the slices of time that it runs in.
//!
//! A slice lasts until the guest rests: it waits for input alone, or for input among other things
//! and the wait is a real one. New input begins a slice too. Glancing at an empty stdin between steps
//! of work does not.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::BoxFuture;
use futures::task::AtomicWaker;
use wasmtime::UpdateDeadline;

use super::activity::{Activity, Mark};
use super::threads::Pool;
use super::ticker::Ticker;
use crate::supervisor::{Doing, Exit, Stream};

/// The shortest wait that is a rest.
pub(crate) const REST: Duration = Duration::from_millis(1);

/// The part of a process that moves between threads.
pub(crate) struct Task {
    future: BoxFuture<'static, Exit>,
    pub activity: Arc<Activity>,
    ticker: Option<Arc<Ticker>>,
    /// wasmtime spawns its work on whichever runtime is current.
    pool: Option<Arc<Pool>>,
    /// When a wait that may turn out to be a rest began.
    waiting_since: Option<Instant>,
    wakes: Arc<Wakes>,
    waker: Waker,
}

/// Whoever polls a task has other things to wait for too. Resuming a guest only to find that it must go
/// on waiting is dear, so it has a waker of its own.
pub(crate) struct Wakes {
    /// How many there have been, and for how many of those the guest has run.
    count: AtomicU64,
    served: AtomicU64,
    poller: AtomicWaker,
}

impl Task {
    /// A panic in a host call ends the guest, and nothing else.
    pub(crate) fn new(
        guest: impl Future<Output = Exit> + Send + 'static,
        activity: Arc<Activity>,
        ticker: Option<Arc<Ticker>>,
        pool: Option<Arc<Pool>>,
        wakes: Arc<Wakes>,
    ) -> Self {
        let panicked = |_| Exit::Trap("the runner failed in a call from it".into());
        let future =
            AssertUnwindSafe(guest).catch_unwind().map(move |it| it.unwrap_or_else(panicked));
        let waker = wakes.clone().into();
        Self { future: future.boxed(), activity, ticker, pool, waiting_since: None, wakes, waker }
    }

    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Exit> {
        if self.waiting_since.take_if(|since| since.elapsed() >= REST).is_some() {
            self.activity.begin_slice();
        }
        self.wakes.poller.register(cx.waker());
        let count = self.wakes.count.load(Ordering::Acquire);
        if count == self.wakes.served.load(Ordering::Relaxed) {
            return Poll::Pending;
        }
        self.waiting_since = None;
        let polled = {
            let _ticking = self.ticker.as_deref().map(Ticker::enter);
            let _entered = self.pool.as_ref().map(|pool| pool.handle.enter());
            let _running = self.activity.begin_run();
            self.future.poll_unpin(&mut Context::from_waker(&self.waker))
        };
        self.wakes.served.store(count, Ordering::Release);
        match self.activity.doing() {
            Doing::IDLE => self.activity.begin_slice(),
            doing if doing.waits_for(Stream::Stdin) => self.waiting_since = Some(Instant::now()),
            _ => {}
        }
        polled
    }
}

impl Wakes {
    /// A number that stays the same for as long as one wait lasts. `None` if the guest is to run.
    pub(crate) fn current_wait(&self) -> Option<u64> {
        let served = self.served.load(Ordering::Acquire);
        (served == self.count.load(Ordering::Acquire)).then_some(served)
    }
}

/// A new task is to run.
impl Default for Wakes {
    fn default() -> Self {
        Self { count: 1.into(), served: 0.into(), poller: AtomicWaker::new() }
    }
}

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.count.fetch_add(1, Ordering::Release);
        self.poller.wake();
    }
}

pub(crate) fn on_tick(activity: &Arc<Activity>) -> wasmtime::Result<UpdateDeadline> {
    // It has come back from a file operation that outlasted its process.
    wasmtime::ensure!(!activity.is_stopped(), "it was stopped");
    activity.tick();
    if !activity.has_used_slice() {
        return Ok(UpdateDeadline::Continue(1));
    }
    let activity = activity.clone();
    // wasmtime's own yield asks to be run again at once, ahead of any I/O.
    let give_way = async move {
        let _preempted = activity.mark(Mark::Preempted);
        tokio::task::yield_now().await;
    };
    Ok(UpdateDeadline::YieldCustom(1, Box::pin(give_way)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_in_a_host_call_is_a_trap() {
        let mut task = Task::new(
            async { panic!("a fault of ours") },
            Arc::default(),
            None,
            None,
            Arc::default(),
        );
        let polled = task.poll(&mut Context::from_waker(Waker::noop()));
        assert!(matches!(polled, Poll::Ready(Exit::Trap(_))));
    }
}
