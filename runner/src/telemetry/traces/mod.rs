//! A span for each call, by OpenTelemetry's conventions for MCP.
//!
//! A span has no arguments, no results and no text of a guest's but the hosts that it reached.
//! It is made whole when its call ends, and then left in a bounded queue for a thread to send.

mod outgoing;
mod span;
mod tracer;

pub(crate) use outgoing::OutgoingRequest;
pub(super) use span::{EndedCall, Span};
pub(crate) use tracer::{TRACE_PARENT, TRACE_STATE, Tracer};
