//! The only way out: connections that are held to a guest's grants, and HTTP over them.

mod body;
mod client;
mod connector;
mod error;
mod own_client;
mod pool;
mod proxy;
mod records;
mod secrets;
mod sockets;
pub(crate) mod tls;
mod tunnels;
mod websocket;

pub(crate) use client::{BUFFER, Client, MAX_REQUESTS, REASON_PHRASE, Timeouts, target_of};
pub(crate) use connector::Stream;
pub(crate) use error::Error;
pub(crate) use own_client::OwnClient;
pub(crate) use pool::RequestBody;
pub(crate) use proxy::{Routes, is_proxy_address, proxy_variable};
pub(crate) use records::{QueryError, Record, RecordKind, query};
pub(crate) use secrets::Withheld;
pub(crate) use sockets::{ConnectError, Family, ListenError, Listener, Sockets};
pub(crate) use tunnels::Tunnels;
