//! Threads for one guest's files and network.
//!
//! A file operation cannot be aborted: opening a FIFO can block its thread for ever, and so can
//! looking up a name. With a pool of its own, a guest that uses them all up holds up only itself.

use std::io;
use std::sync::Arc;

use tokio::runtime::{Builder, Handle, Runtime};

/// Of each kind: instances' own threads, and the pool's. Those of stopped instances that are stuck
/// count too, so there are enough for many to be.
const MAX_THREADS: usize = 128;

/// Shared by all of a guest's instances, and started when one first needs it.
#[derive(Default)]
pub(crate) struct Threads {
    runtime: Option<Runtime>,
    occupied: Arc<()>,
}

/// Counts one instance's own thread, for as long as it is held.
pub(super) struct Occupancy {
    _counted: Arc<()>,
}

impl Threads {
    pub(super) fn occupy(&self) -> io::Result<Occupancy> {
        if Arc::strong_count(&self.occupied) > MAX_THREADS {
            return Err(io::Error::other(
                "too many of its earlier instances are stuck in file operations",
            ));
        }
        Ok(Occupancy { _counted: self.occupied.clone() })
    }

    pub(super) fn handle(&mut self) -> io::Result<Handle> {
        let runtime = match self.runtime.take() {
            Some(runtime) => runtime,
            None => Builder::new_multi_thread()
                .worker_threads(1)
                .max_blocking_threads(MAX_THREADS)
                .thread_name("guest-io")
                .enable_all()
                .build()?,
        };
        Ok(self.runtime.insert(runtime).handle().clone())
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
