//! All that a guest can call.

pub(crate) mod access_log;
pub(crate) mod artifacts;
pub(crate) mod bindings;
pub(super) mod browser;
mod browsers;
pub(crate) mod files;
pub(crate) mod imports;
pub(crate) mod journal;
mod lacks;
pub(crate) mod names;
pub(crate) mod network;
pub(crate) mod preview1;
pub(crate) mod stage;
pub(crate) mod state;
pub(crate) mod stdio;
pub(crate) mod witness;
mod wrappers;
