//! The library's one error.

use std::fmt;

/// The settings were wrong, or a request was answered with a JSON-RPC error.
///
/// A tool that fails, traps or times out is not this: it gives a result with `isError`.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub(super) code: Option<i64>,
    pub(super) message: String,
}

impl Error {
    /// The JSON-RPC error code, if there is one.
    pub fn code(&self) -> Option<i64> {
        self.code
    }

    pub(super) fn new(message: impl fmt::Display) -> Self {
        Self { code: None, message: message.to_string() }
    }
}
