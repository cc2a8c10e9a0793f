//! Joins what is polled with a waker to a guest that tries, and then waits on a pollable.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use futures::task::AtomicWaker;
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;
use wasmtime::Result;
use wasmtime::component::{Resource, ResourceTable};
use wasmtime_wasi_io::async_trait;
use wasmtime_wasi_io::poll::{DynPollable, Pollable, subscribe};

/// It is ready unless the last attempt has had to wait, and has not been woken since.
#[derive(Default)]
pub(super) struct Signal {
    is_waiting: AtomicBool,
    guest: AtomicWaker,
}

/// Work that goes on whether or not the guest is looking. Dropping it stops that.
pub(super) struct Background<T> {
    outcome: oneshot::Receiver<T>,
    signals: Vec<Arc<Signal>>,
    _task: AbortOnDropHandle<()>,
}

struct Subscription(Arc<Signal>);

impl Signal {
    /// `None` if it has to wait.
    pub(super) fn attempt<T>(
        self: &Arc<Self>,
        poll: impl FnOnce(&mut Context<'_>) -> Poll<T>,
    ) -> Option<T> {
        self.is_waiting.store(true, Ordering::SeqCst);
        let Poll::Ready(outcome) = poll(&mut Context::from_waker(&Waker::from(self.clone())))
        else {
            return None;
        };
        self.wake_by_ref();
        Some(outcome)
    }

    pub(super) fn subscribe(
        self: Arc<Self>,
        table: &mut ResourceTable,
    ) -> Result<Resource<DynPollable>> {
        let subscription = table.push(Subscription(self))?;
        subscribe(table, subscription)
    }
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.is_waiting.store(false, Ordering::SeqCst);
        self.guest.wake();
    }
}

impl<T: Send + 'static> Background<T> {
    /// The `signals` are ready once it has ended, and not before.
    pub(super) fn start(
        work: impl Future<Output = T> + Send + 'static,
        signals: Vec<Arc<Signal>>,
    ) -> Self {
        let (sender, outcome) = oneshot::channel();
        let to_wake = signals.clone();
        signals.iter().for_each(|signal| signal.is_waiting.store(true, Ordering::SeqCst));
        let task = tokio::spawn(async move {
            let _ = sender.send(work.await);
            to_wake.into_iter().for_each(Signal::wake);
        });
        Self { outcome, signals, _task: AbortOnDropHandle::new(task) }
    }

    /// It gives the outcome once.
    pub(super) fn take(&mut self) -> Option<T> {
        let outcome = self.outcome.try_recv().ok()?;
        self.signals.iter().for_each(Signal::wake_by_ref);
        Some(outcome)
    }
}

#[async_trait]
impl Pollable for Subscription {
    async fn ready(&mut self) {
        let Self(signal) = self;
        poll_fn(|cx| {
            signal.guest.register(cx.waker());
            if signal.is_waiting.load(Ordering::SeqCst) { Poll::Pending } else { Poll::Ready(()) }
        })
        .await;
    }
}
