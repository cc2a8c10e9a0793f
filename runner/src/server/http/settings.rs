//! Who may connect, and how much they may take.

use std::net::SocketAddr;
use std::time::Duration;

use super::oauth::OauthSettings;
use super::origin::Origin;
use crate::callers::{Caller, CallerKind};

/// Anybody of a company may sign in once, whereas the tokens are few and known.
const SUBJECT_TIMEOUT: Duration = Duration::from_secs(600);

pub(crate) struct Settings {
    pub address: SocketAddr,
    /// Names under which a proxy reaches us.
    pub public_hosts: Vec<String>,
    /// Those of the pages that may use the endpoint.
    pub origins: Vec<Origin>,
    pub max_body: u64,
    pub max_connections: usize,
    pub max_callers: usize,
    /// As it was given.
    pub caller_timeout: Option<Duration>,
    /// For each caller.
    pub max_sessions: usize,
    pub session_timeout: Duration,
    /// How long a connection may be idle, or a body may make no progress in either direction.
    pub connection_timeout: Duration,
    /// How long it goes on serving after SIGTERM, while its load balancer finds out.
    pub drain_delay: Duration,
    pub drain_timeout: Duration,
    /// Whether it is ready only if every guest has started.
    pub requires_guests: bool,
    pub oauth: Option<OauthSettings>,
}

impl Settings {
    /// How long a caller may be idle before it gives its memory back.
    pub(super) fn timeout_for(&self, caller: &Caller) -> Option<Duration> {
        self.caller_timeout.or((caller.kind == CallerKind::Subject).then_some(SUBJECT_TIMEOUT))
    }

    pub(super) fn shortest_caller_timeout(&self) -> Duration {
        self.caller_timeout.unwrap_or(SUBJECT_TIMEOUT)
    }
}
