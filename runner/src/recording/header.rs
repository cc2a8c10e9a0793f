//! What a recording says of its instance, as JSON.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::units::TEN_YEARS;

/// Each is looked for in all that is printed.
const MAX_SECRETS: usize = 256;

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Header {
    pub guest: String,
    /// The release that made it.
    pub runner: String,
    /// In milliseconds since 1970.
    pub started: u64,
    /// Of the Wasm that ran. For a package, that is its runtime.
    pub sha256: String,
    /// A package's name and version, and the digest of its files.
    pub package: Option<(String, String)>,
    pub memory_limit: usize,
    /// The length of the saved memory that it started from, or zero.
    pub saved_memory: usize,
    /// These four are as the guest saw them.
    pub arguments: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub folders: Vec<GrantedFolder>,
    pub home: Option<String>,
    /// What `allow-host` was given.
    pub hosts: Vec<String>,
    /// The variables that hold a secret, and those that hold only a stand-in for one.
    pub secrets: Vec<String>,
    pub held_secrets: Vec<String>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct GrantedFolder {
    pub path: String,
    pub is_writable: bool,
    pub is_file: bool,
}

impl Header {
    /// Since 1970. A later time than this could not be printed.
    pub(crate) fn started(&self) -> Duration {
        Duration::from_millis(self.started).min(100 * TEN_YEARS)
    }

    pub(crate) fn secret_values(&self) -> impl Iterator<Item = &str> {
        let secrets = self.variables.iter().filter(|(name, _)| self.secrets.contains(name));
        secrets.map(|(_, value)| value.as_str()).take(MAX_SECRETS)
    }
}
