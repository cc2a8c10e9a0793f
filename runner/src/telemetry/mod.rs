//! What the runner says of itself: its log, its counters, its traces and the history of calls.
//!
//! Each call is one [`ObservedCall`], from which all four learn of it.

mod call;
mod call_name;
pub(crate) mod history;
mod line_file;
pub(crate) mod log;
mod masking;
pub(crate) mod metrics;
mod moment;
mod outcome;
mod sinks;
pub(crate) mod traces;

pub(crate) use call::{Callee, ObservedCall, Observer};
pub(crate) use outcome::{Approval, Outcome};
pub(crate) use sinks::Telemetry;
