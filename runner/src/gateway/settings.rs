//! How the guests are presented.

use std::sync::Arc;

use crate::callers::{Caller, Limiter};
use crate::store::artifact::Store;

pub(crate) type Key = [u8; 32];

#[derive(Clone)]
pub(crate) struct Settings {
    /// Whether the names of tools and prompts begin with their guest's.
    pub prefixed: bool,
    /// The longest line that a client is sent, its line feed included. At least `MIN_LINE`.
    pub max_line: u64,
    pub artifacts: Arc<Store>,
    /// Whether to log guests that fail to start. A command that prints them itself need not.
    pub log_failures: bool,
    /// Seals the state that clients are given to bring back.
    pub key: Key,
    /// Whether two tools of the runner's own are listed in place of the guests'.
    pub searches_tools: bool,
    /// Set if many clients share the gateway, over HTTP.
    pub tenancy: Option<Tenancy>,
}

/// Whose a gateway is, in a runner that has one for each caller.
#[derive(Clone, Default)]
pub(crate) struct Tenancy {
    /// `None` if the runner does not ask.
    pub caller: Option<Arc<Caller>>,
    /// Tells it from other gateways of the same caller, whose access tokens fit other rules.
    pub number: usize,
    pub limiter: Arc<Limiter>,
}

impl Settings {
    pub(super) fn caller(&self) -> Option<&Caller> {
        self.tenancy.as_ref()?.caller.as_deref()
    }

    /// What its data and its sealed state go by. It is empty where all clients are one caller.
    pub(super) fn caller_key(&self) -> Option<&str> {
        self.tenancy.as_ref().map(|_| self.caller().map_or("", |caller| &caller.key))
    }
}
