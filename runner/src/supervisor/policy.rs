//! How a guest's calls are timed, and shared among its instances.

use std::time::Duration;

#[derive(Clone, Copy, Debug, Hash)]
pub(crate) struct Policy {
    /// Counts from a call's arrival, and again whenever the guest reports progress.
    pub timeout: Duration,
    /// The ceiling, whatever the progress.
    pub max_time: Duration,
    /// How long the client has to answer a question.
    pub answer_timeout: Duration,
    pub max_queued: usize,
    /// The most instances, and the most calls in flight on each. Both are at least 1.
    pub instances: usize,
    pub concurrency: usize,
    /// What `concurrency` becomes for an MCP App. Its view may hold a call open, waiting for what
    /// another call will bring.
    pub app_concurrency: usize,
    /// The most calls in flight on an instance that is given each further one only while it waits
    /// for a timer or the network. It counts only if `concurrency` is 1.
    pub overlap: usize,
    /// Whether each call gets a fresh instance. `concurrency` is then 1.
    pub isolates_calls: bool,
    /// Whether a guest of which nothing is known is first sent `initialize`, and not `server/discover`.
    pub prefers_legacy: bool,
    /// Whether it stands for a remote server, whose failures pass with no change to the guest.
    pub is_remote: bool,
    /// Whether it must show that it starts, whatever the cache remembers, and however often it fails.
    pub must_start: bool,
    pub idle_timeout: Option<Duration>,
}

impl Policy {
    /// The `overlap` of a package, whose runtime does file work without waiting. It is less than
    /// the requests that an instance may have open, and the jobs that Python can nest.
    pub(crate) const PACKAGE_OVERLAP: usize = 8;

    /// The `concurrency` of a remote server's guest.
    pub(crate) const REMOTE_CONCURRENCY: usize = 16;

    pub(crate) fn overlaps(&self) -> bool {
        self.overlap > 1 && self.concurrency == 1 && !self.isolates_calls
    }

    /// How long a call may go without progress.
    pub(crate) fn stall_timeout(&self) -> Duration {
        self.timeout.min(self.max_time)
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            // Clients commonly give up at 60 s, and ours is the better error.
            timeout: Duration::from_secs(55),
            max_time: Duration::from_secs(600),
            answer_timeout: Duration::from_secs(600),
            max_queued: 1024,
            instances: 1,
            concurrency: 1,
            app_concurrency: 16,
            overlap: 1,
            isolates_calls: false,
            prefers_legacy: false,
            is_remote: false,
            must_start: false,
            idle_timeout: None,
        }
    }
}
