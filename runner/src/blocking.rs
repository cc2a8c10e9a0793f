//! Keeps slow work off the I/O thread.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::task::spawn_blocking;

/// Runs `work` on a thread where it may block, or here if the system has no thread to give.
pub(crate) async fn run<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, done) = oneshot::channel();
    let job = Arc::new(Mutex::new(Some(move || sender.send(catch_unwind(AssertUnwindSafe(work))))));
    let take_job = move || {
        let job = job.lock().take();
        if let Some(job) = job {
            let _ = job();
        }
    };
    // tokio panics if it has no thread and cannot start one, and yet keeps the job for the next.
    if catch_unwind(AssertUnwindSafe(|| spawn_blocking(take_job.clone()))).is_err() {
        take_job();
    }
    done.await
        .expect("the job is held until it has run")
        .unwrap_or_else(|panic| resume_unwind(panic))
}

/// Like [`run`] if `slow`; otherwise runs `work` here, sparing two thread hops.
pub(crate) async fn run_if<T: Send + 'static>(
    slow: bool,
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    if slow { run(work).await } else { work() }
}

#[cfg(test)]
mod tests {
    #[test]
    fn work_is_done_when_no_thread_can_be_started() {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder.thread_stack_size(usize::MAX / 2).build().unwrap();
        assert_eq!(runtime.block_on(super::run(|| 7)), 7);
    }
}
