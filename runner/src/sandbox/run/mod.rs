//! Runs one instance: on which thread, for how long, and in how much memory.

pub(crate) mod activity;
pub(crate) mod executor;
#[cfg(test)]
pub(crate) mod fake;
pub(crate) mod instance_builder;
pub(crate) mod memory;
pub(crate) mod process;
mod recording;
pub(crate) mod replay;
pub(crate) mod simulated;
pub(crate) mod task;
pub(crate) mod threads;
pub(crate) mod ticker;
