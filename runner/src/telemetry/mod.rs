//! What the runner says of itself: its log and its counters.

pub(crate) mod log;
pub(crate) mod metrics;
