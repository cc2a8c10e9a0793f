//! Carries sessions: one on a pair of byte streams, or many over Streamable HTTP.

pub(crate) mod http;
pub(crate) mod stdio;

/// The longest message from a client.
const MAX_MESSAGE: u64 = 64 * crate::units::MIB as u64;

const SHUT_DOWN: &str = "The runner shut down before this was answered";
