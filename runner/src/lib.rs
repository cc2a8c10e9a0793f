//! Runs MCP tool servers as sandboxed WASI components. Every call ends, and says how.
//!
//! A guest is an ordinary stdio MCP server compiled to WASI. Its three streams are our own bounded
//! pipes, so the runner drains, truncates and applies backpressure itself, alike on every platform.
//!
//! [`Runner`] embeds it in an app; [`lab`] runs a guest deterministically, for tests; [`cli`] is
//! the `runner` command.

// Each module imports only from those above it.
mod text;
mod units;

mod atomic_file;
mod backlog;
mod blocking;
mod kit;
mod platform;
mod text_file;

mod json;
mod pipe;

mod stream;

mod log;
mod metrics;
mod protocol;

mod artifact;
mod grants;

mod sandbox;

mod packages;

mod supervisor;

mod gateway;

pub mod lab;
mod transport;

mod check;

mod install;

mod config;

mod embed;
mod project;

pub mod cli;

pub use embed::{Call, Error, LogLine, Logs, Runner};

#[cfg(test)]
mod testing;
