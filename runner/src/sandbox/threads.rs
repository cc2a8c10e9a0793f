//! Threads for one guest's files and network.
//!
//! A file operation cannot be aborted: opening a FIFO can block its thread for ever, and so can
//! looking up a name. With a pool of its own, a guest that uses them all up holds up only itself.

use std::io;

use tokio::runtime::{Builder, Handle, Runtime};

const MAX_BLOCKING: usize = 16;

/// Shared by all of a guest's instances, and started when one first needs it.
#[derive(Default)]
pub(crate) struct Threads(Option<Runtime>);

impl Threads {
    pub(super) fn handle(&mut self) -> io::Result<Handle> {
        let runtime = match self.0.take() {
            Some(runtime) => runtime,
            None => Builder::new_multi_thread()
                .worker_threads(1)
                .max_blocking_threads(MAX_BLOCKING)
                .thread_name("guest-io")
                .enable_all()
                .build()?,
        };
        Ok(self.0.insert(runtime).handle().clone())
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
