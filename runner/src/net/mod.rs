//! The only way out: connections that are held to a guest's grants, and HTTP over them.

mod body;
mod client;
mod connector;
mod error;
mod pool;
mod proxy;
mod secrets;
mod tls;
mod tunnels;

pub(crate) use client::{BUFFER, Client, MAX_REQUESTS, REASON_PHRASE, Timeouts};
pub(crate) use error::Error;
pub(crate) use proxy::{Routes, is_proxy_address, proxy_variable};
pub(crate) use secrets::Withheld;
pub(crate) use tunnels::Tunnels;
