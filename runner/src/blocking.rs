//! Keeps slow work off the I/O thread.

use tokio::task::JoinError;

/// Runs `work` on a thread where it may block.
pub(crate) async fn run<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this task too.
        Err(Err(_)) => std::future::pending().await,
    }
}

/// Like [`run`] if `slow`; otherwise runs `work` here, sparing two thread hops.
pub(crate) async fn run_if<T: Send + 'static>(
    slow: bool,
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    if slow { run(work).await } else { work() }
}
