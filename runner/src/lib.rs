//! Runs MCP tool servers as sandboxed WASI components. Every call ends, and says how.
//!
//! A guest is an ordinary stdio MCP server compiled to WASI. Its three streams are our own bounded
//! pipes, so the runner drains, truncates and applies backpressure itself, alike on every platform.
//!
//! [`Runner`] embeds it in an app; [`lab`] runs a guest deterministically, for tests; [`cli`] is
//! the `runner` command.

// Each module imports only from those above it. `cargo xtask lint` checks that.
mod text;
mod units;

mod platform;

mod atomic_file;
mod backlog;
mod blocking;
mod clock;
mod file_tree;
mod kit;
mod lock_wait;
mod prebuilt;
mod text_file;

mod json;

mod pipe;

mod lines;

mod protocol;

mod callers;
mod grants;

mod supervisor;

mod telemetry;

mod recording;

mod picture;
mod store;

mod net;

mod browser;

mod sandbox;

mod packages;

mod guest;

mod gateway;

mod server;

pub mod lab;

mod check;

mod replay;

mod clients;

mod config;

mod plan;

mod flags;

mod app;

mod import;

pub mod cli;

pub use app::{Builder, Call, Error, LogLine, Logs, Runner};
pub use config::GuestConfig;

#[cfg(test)]
mod testing;
