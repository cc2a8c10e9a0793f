//! Write MCP tool servers that run as WASI components, or natively.
//!
//! A server answers clients of every revision from 2024-11-05 to 2026-07-28, one call at a time,
//! with no async runtime.
//!
//! ```no_run
//! use guest_sdk::{Server, Tool};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Add {
//!     /// How much to add.
//!     amount: i64,
//! }
//!
//! fn main() -> std::io::Result<()> {
//!     let add = Tool::new("add", "Adds to a running total.", |total, _, args: Add| {
//!         *total += args.amount;
//!         Ok(format!("The total is {total}."))
//!     });
//!     Server::with_state("counter", "1.0.0", 0).tool(add).run()
//! }
//! ```
//!
//! Build it with `cargo build --release --target wasm32-wasip2`.

#[cfg(feature = "artifacts")]
mod artifact;
mod content;
#[cfg(feature = "image")]
mod image;
mod server;
mod tool;
mod traffic;

#[cfg(feature = "artifacts")]
pub use artifact::Artifact;
pub use content::{Content, IntoContent};
#[cfg(feature = "image")]
pub use image::Image;
pub use server::Server;
pub use tool::{Context, Tool};

/// Any error. One that a tool returns reaches the model as the text of a failed call.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// What a tool returns.
pub type Result<T> = std::result::Result<T, Error>;
