//! One guest: its instances, its queue, its deadlines and its restarts.
//!
//! [`Supervisor`] makes every decision and does no I/O. [`Instance`] moves bytes to and from one
//! process, and the driver behind a [`Guest`] joins the two with a clock.

mod call;
mod driver;
mod failure;
mod guest;
mod guest_log;
mod handshake;
mod instance;
mod listing;
mod loader;
mod logger;
mod machine;
mod seats;
#[cfg(test)]
mod tests;

pub(crate) use call::{Call, CallEvent, Notice, Reply, Request, Submission};
pub(crate) use failure::{Cause, Failure};
pub(crate) use guest::{Guest, Pin, Policy, Report, Services, Spec, ToolFilter};
pub(crate) use guest_log::{GuestLine, Transcript};
pub(crate) use instance::{Event, Instance};
pub(crate) use listing::Profile;
pub(crate) use logger::Logger;
pub(crate) use machine::{Action, Supervisor};
pub(crate) use seats::Seats;
