//! A running guest: the tokio shell around its supervisor.
//!
//! [`Instance`] moves bytes to and from one process, and the driver behind a [`Guest`] joins its
//! instances to the supervisor and to a clock.

mod call;
mod driver;
mod handle;
mod instance;
mod instance_limit;
mod lister;
mod loader;
mod log;
mod masking;
mod observer;
mod report;
mod roots;
mod running_time;
mod services;
mod spec;
mod tool_filter;
mod trial;
mod turns;

pub(crate) use call::{Call, CallEvent, Reply, Submission};
pub(crate) use handle::{Code, Guest};
pub(crate) use instance::Instance;
pub(crate) use instance_limit::InstanceLimit;
pub(crate) use log::{GuestLine, Transcript};
pub(crate) use masking::Masking;
pub(crate) use report::Report;
pub(crate) use roots::Root;
pub(crate) use services::Services;
pub(crate) use spec::{Pin, Spec};
pub(crate) use tool_filter::{CallerTools, ToolFilter};
pub(crate) use turns::Access;
