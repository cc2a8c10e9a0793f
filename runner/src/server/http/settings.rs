//! Who may connect, and how much they may take.

use std::net::SocketAddr;
use std::time::Duration;

use super::origin::Origin;

pub(crate) struct Settings {
    pub address: SocketAddr,
    /// Names under which a proxy reaches us.
    pub public_hosts: Vec<String>,
    /// Those of the pages that may use the endpoint.
    pub origins: Vec<Origin>,
    pub max_body: u64,
    pub max_connections: usize,
    /// For each token.
    pub max_sessions: usize,
    pub session_timeout: Duration,
    /// How long a connection may be idle, or a body may make no progress in either direction.
    pub connection_timeout: Duration,
    pub drain_timeout: Duration,
}
