//! A guest's code as a future, and the slices of time that it runs in.
//!
//! A slice lasts until the guest rests: it waits for input alone, or for input among other things
//! and the wait is a real one. New input begins a slice too. Glancing at an empty stdin between steps
//! of work does not.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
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
struct Wakes {
    is_woken: AtomicBool,
    poller: AtomicWaker,
}

impl Task {
    /// A panic in a host call ends the guest, and nothing else.
    pub(crate) fn new(
        guest: impl Future<Output = Exit> + Send + 'static,
        activity: Arc<Activity>,
        ticker: Option<Arc<Ticker>>,
        pool: Option<Arc<Pool>>,
    ) -> Self {
        let panicked = |_| Exit::Trap("the runner failed in a call from it".into());
        let future =
            AssertUnwindSafe(guest).catch_unwind().map(move |it| it.unwrap_or_else(panicked));
        let wakes = Arc::new(Wakes { is_woken: true.into(), poller: AtomicWaker::new() });
        let waker = wakes.clone().into();
        Self { future: future.boxed(), activity, ticker, pool, waiting_since: None, wakes, waker }
    }

    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Exit> {
        if self.waiting_since.take_if(|since| since.elapsed() >= REST).is_some() {
            self.activity.begin_slice();
        }
        self.wakes.poller.register(cx.waker());
        if !self.wakes.is_woken.swap(false, Ordering::AcqRel) {
            return Poll::Pending;
        }
        self.waiting_since = None;
        let polled = {
            let _ticking = self.ticker.as_deref().map(Ticker::enter);
            let _entered = self.pool.as_ref().map(|pool| pool.handle.enter());
            let _running = self.activity.begin_run();
            self.future.poll_unpin(&mut Context::from_waker(&self.waker))
        };
        match self.activity.doing() {
            Doing::IDLE => self.activity.begin_slice(),
            doing if doing.waits_for(Stream::Stdin) => self.waiting_since = Some(Instant::now()),
            _ => {}
        }
        polled
    }
}

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.is_woken.store(true, Ordering::Release);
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
        let mut task = Task::new(async { panic!("a fault of ours") }, Arc::default(), None, None);
        let polled = task.poll(&mut Context::from_waker(Waker::noop()));
        assert!(matches!(polled, Poll::Ready(Exit::Trap(_))));
    }
}
