//! What a client is told to start.

/// How the client is to start us.
pub(crate) struct Entry {
    pub command: String,
    pub args: Vec<String>,
    /// Variables that we need from the client's own environment.
    pub variables: Vec<String>,
}
