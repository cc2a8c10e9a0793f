//! Which thread a guest runs on.
//!
//! A short call is fastest with no thread hop, so a guest runs on the thread that polls it. One that
//! uses up its slice moves to a thread of its own, and comes back when it next rests. One that
//! has files of the user's is always on a thread of its own, so that it can work on files with no hop at all.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, ready};
use std::{io, mem, thread};

use futures::FutureExt;
use futures::task::AtomicWaker;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};

use super::task::{REST, Task};
use super::threads::{Occupancy, Pool};
use crate::platform;
use crate::supervisor::{Doing, Exit, Stream};

/// Dropping it stops the guest, wherever it is, as soon as that is not in a file operation.
pub(crate) enum Executor {
    Inline(Task),
    Thread {
        /// How it ended, or the task if it comes back.
        back: oneshot::Receiver<Executor>,
        /// Woken when it rests, if it does not come back for that.
        watcher: Arc<AtomicWaker>,
    },
    Ended(Exit),
}

impl Executor {
    /// For the whole of the guest's life. `occupancy` is held until its thread ends.
    pub(crate) fn on_own_thread(
        mut task: Task,
        pool: Arc<Pool>,
        occupancy: Occupancy,
    ) -> io::Result<Self> {
        let ((mut sender, back), watcher) = (oneshot::channel(), Arc::<AtomicWaker>::default());
        let theirs = watcher.clone();
        let live = async move {
            let _occupancy = occupancy;
            loop {
                match run_until_rest(&mut task, &mut sender, &theirs).await {
                    Stop::Dropped => return,
                    Stop::Ended(exit) => return drop(sender.send(Self::Ended(exit))),
                    Stop::Resting => {}
                }
                theirs.wake();
                // The guest's wakers are ours, so we are next polled when it has something to do.
                futures::pending!();
            }
        };
        thread::Builder::new().name("guest".into()).spawn(move || pool.handle.block_on(live))?;
        Ok(Self::Thread { back, watcher })
    }

    /// Lets the guest run until it waits or its slice is over. Once ended, it stays ended.
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Exit> {
        loop {
            *self = match self {
                Self::Ended(exit) => return Poll::Ready(exit.clone()),
                Self::Thread { back, watcher } => {
                    watcher.register(cx.waker());
                    let lost = |_| Self::Ended(Exit::Trap("the host thread failed".into()));
                    ready!(back.poll_unpin(cx)).unwrap_or_else(lost)
                }
                Self::Inline(task) => match task.poll(cx) {
                    Poll::Ready(exit) => Self::Ended(exit),
                    Poll::Pending if task.activity.doing() != Doing::Computing => {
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

    /// Pending if there is no thread to be had; the guest then takes turns on this one.
    fn move_away(&mut self) -> Poll<()> {
        let (hand_over, take) = mpsc::sync_channel::<Task>(1);
        let ((mut sender, back), runtime) = (oneshot::channel(), Handle::current());
        let spawned = thread::Builder::new().name("guest".into()).spawn(move || {
            platform::deprioritize_thread();
            let Ok(mut task) = take.recv() else { return };
            let _ =
                match runtime.block_on(run_until_rest(&mut task, &mut sender, &AtomicWaker::new()))
                {
                    Stop::Dropped => return,
                    Stop::Ended(exit) => sender.send(Self::Ended(exit)),
                    Stop::Resting => sender.send(Self::Inline(task)),
                };
        });
        if spawned.is_err() {
            return Poll::Pending;
        }
        if let Self::Inline(task) =
            mem::replace(self, Self::Thread { back, watcher: Arc::default() })
        {
            let _ = hand_over.send(task);
        }
        Poll::Ready(())
    }
}

enum Stop {
    /// Nobody wants the guest any more.
    Dropped,
    Ended(Exit),
    Resting,
}

/// `watcher` is woken when the guest first looks at its stdin, and when it uses up its slice.
async fn run_until_rest(
    task: &mut Task,
    back: &mut oneshot::Sender<Executor>,
    watcher: &AtomicWaker,
) -> Stop {
    let (mut rested, mut may_be_resting) = (pin!(sleep(REST)), false);
    poll_fn(|cx| {
        if back.poll_closed(cx).is_ready() {
            return Poll::Ready(Stop::Dropped);
        }
        let has_rested = may_be_resting && rested.is_elapsed();
        let before = (task.activity.has_read(), task.activity.has_used_slice());
        if let Poll::Ready(exit) = task.poll(cx) {
            return Poll::Ready(Stop::Ended(exit));
        }
        if before != (task.activity.has_read(), task.activity.has_used_slice()) {
            watcher.wake();
        }
        let doing = task.activity.doing();
        may_be_resting = doing.waits_for(Stream::Stdin);
        if doing == Doing::IDLE || (may_be_resting && has_rested) {
            return Poll::Ready(Stop::Resting);
        } else if may_be_resting {
            rested.as_mut().reset(Instant::now() + REST);
            let _ = rested.poll_unpin(cx);
        }
        Poll::Pending
    })
    .await
}
