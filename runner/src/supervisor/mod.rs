//! One guest: its instance, its queue, its deadlines and its restarts.
//!
//! [`Supervisor`] makes every decision and does no I/O. [`Instance`] moves bytes to and from one
//! process, and the driver behind a [`Guest`] joins the two with a clock.

mod call;
mod driver;
mod failure;
mod guest_log;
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
pub(crate) use guest_log::Transcript;
pub(crate) use instance::{Event, Instance};
pub(crate) use machine::{Action, Supervisor};

/// How long a call may take, counted from its arrival.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deadlines {
    /// Starts again whenever the guest reports progress.
    pub timeout: Duration,
    /// The ceiling, whatever the progress.
    pub max_time: Duration,
}
