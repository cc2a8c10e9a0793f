//! One guest: its instance, its queue, its deadlines and its restarts.
//!
//! [`machine::Supervisor`] makes every decision and does no I/O. [`instance::Instance`] moves bytes to and from one
//! process, and the driver behind a [`Guest`] joins the two with a clock.

mod call;
mod driver;
mod failure;
mod handshake;
mod instance;
mod loader;
mod machine;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub(crate) use call::{Call, CallEvent, Reply, Request, Submission};
pub(crate) use driver::{Guest, Report, Services, Spec};
pub(crate) use failure::{Cause, Failure};

/// How long a call may take, counted from its arrival.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deadlines {
    /// Starts again whenever the guest reports progress.
    pub timeout: Duration,
    /// The ceiling, whatever the progress.
    pub max_time: Duration,
}
