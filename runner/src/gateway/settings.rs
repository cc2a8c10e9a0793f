//! How the guests are presented.

use std::sync::Arc;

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
    /// Set if many clients share the gateway: the name of their token, which may be empty.
    pub tenant: Option<String>,
}
