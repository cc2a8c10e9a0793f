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
    pool: Option<Arc<Pool>>,
    occupied: Arc<()>,
}

/// It runs for as long as any instance holds it. One may still be running after its guest has been
/// stopped, and tokio panics if a timer is used on a runtime that has shut down.
pub(crate) struct Pool {
    pub handle: Handle,
    runtime: Option<Runtime>,
}

/// Counts one instance's own thread, for as long as it is held.
pub(crate) struct Occupancy {
    _counted: Arc<()>,
}

impl Threads {
    pub(crate) fn occupy(&self) -> io::Result<Occupancy> {
        if Arc::strong_count(&self.occupied) > MAX_THREADS {
            return Err(io::Error::other(
                "too many of its earlier instances are stuck in file operations",
            ));
        }
        Ok(Occupancy { _counted: self.occupied.clone() })
    }

    pub(crate) fn pool(&mut self) -> io::Result<Arc<Pool>> {
        if let Some(pool) = &self.pool {
            return Ok(pool.clone());
        }
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .max_blocking_threads(MAX_THREADS)
            .thread_name("guest-io")
            .enable_all()
            .build()?;
        let pool = Pool { handle: runtime.handle().clone(), runtime: Some(runtime) };
        Ok(self.pool.insert(pool.into()).clone())
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn an_instance_that_outlives_its_guest_can_still_use_timers() {
        let pool = Threads::default().pool().unwrap();
        let slept = pool.handle.block_on(async {
            let began = tokio::time::Instant::now();
            tokio::time::sleep(Duration::from_millis(50)).await;
            began.elapsed()
        });
        assert!(slept >= Duration::from_millis(50));
    }
}
