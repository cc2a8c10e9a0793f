//! The id by which the history, the log, the metrics and spans all know a call.

use std::fmt;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

/// Tells this process's calls from those of other runners.
static MARK: LazyLock<String> = LazyLock::new(|| format!("{:012x}-", rand::random::<u64>() >> 16));

#[derive(Clone, Copy)]
pub(super) struct CallName(u64);

impl CallName {
    pub(super) fn next() -> Self {
        static LAST: AtomicU64 = AtomicU64::new(0);
        Self(LAST.fetch_add(1, Ordering::Relaxed) + 1)
    }
}

impl fmt::Display for CallName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&MARK)?;
        self.0.fmt(f)
    }
}
