//! MCP clients' configuration files. Whatever is not being changed is left exactly as it is.

mod client;
mod document;
mod entry;
mod error;
mod file;
mod json;
mod placeholders;
mod server;
mod toml;

pub(crate) use client::Client;
pub(crate) use document::Document;
pub(crate) use entry::{Entry, is_for_the_runner};
pub(crate) use error::Untouched;
pub(crate) use file::{ClientFile, backup};
pub(crate) use placeholders::Filled;
pub(crate) use server::Server;
