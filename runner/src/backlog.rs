//! Counts bytes that have been produced and not yet delivered, so that producers can hold off.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::Notify;

/// A running total with a limit.
pub(crate) struct Backlog {
    limit: u64,
    bytes: AtomicU64,
    relieved: Notify,
}

/// Bytes that count towards a backlog until this is dropped.
pub(crate) struct Charge(Arc<Backlog>, u64);

impl Backlog {
    pub(crate) fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit: limit as u64, bytes: AtomicU64::new(0), relieved: Notify::new() })
    }

    pub(crate) fn charge(self: &Arc<Self>, bytes: u64) -> Charge {
        self.bytes.fetch_add(bytes, Ordering::AcqRel);
        Charge(self.clone(), bytes)
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.bytes.load(Ordering::Acquire)
    }

    pub(crate) fn is_full(&self) -> bool {
        self.bytes() > self.limit
    }

    pub(crate) async fn has_room(&self) {
        loop {
            let relieved = self.relieved.notified();
            if !self.is_full() {
                return;
            }
            relieved.await;
        }
    }
}

impl Charge {
    pub(crate) fn bytes(&self) -> u64 {
        self.1
    }

    /// Adds to the charge, and says whether the backlog is still within its limit.
    pub(crate) fn grow(&mut self, bytes: u64) -> bool {
        self.1 += bytes;
        self.0.bytes.fetch_add(bytes, Ordering::AcqRel) + bytes <= self.0.limit
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        let Self(backlog, bytes) = self;
        if backlog.bytes.fetch_sub(*bytes, Ordering::AcqRel) > backlog.limit {
            backlog.relieved.notify_waiters();
        }
    }
}
