//! The parts of MCP's OAuth. The `oauth2` crate has the flow itself.

pub(crate) mod callback;
pub(crate) mod challenge;
pub(crate) mod discovery;
mod documents;
pub(crate) mod registration;
pub(crate) mod store;
pub(crate) mod tokens;
