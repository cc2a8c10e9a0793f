//! A server that could move, and all that would be done for it.

use std::path::PathBuf;

use super::proposed::Findings;
use super::saved_data::SavedData;
use crate::clients::Server;
use crate::config::{Grant, SecretFiles};

/// Its guest is in the configuration, though that has not been saved.
pub(crate) struct Candidate {
    pub server: Server,
    pub guest: String,
    /// Its package and its version.
    pub title: String,
    /// If the guest is one that was moved before, a phrase for each grant that it has.
    pub shared_grants: Option<Vec<String>>,
    pub findings: Findings,
    /// Whole sentences on what it does less here than natively.
    pub warnings: Vec<String>,
    /// `None` if it could not start without its grants.
    pub tools: Option<usize>,
    /// For a remote server that wants a sign-in, the command for that.
    pub login: Option<String>,
    pub saved: SavedData,
    /// The guest's own data.
    pub data: PathBuf,
    pub(super) secrets: SecretFiles,
    /// The variables of its entry that change. One with no value goes.
    pub(super) entry_variables: Vec<(String, Option<String>)>,
    pub(super) uses_project: bool,
}

impl Candidate {
    /// The variables that its guest takes from the client.
    pub(super) fn passed_variables(&self) -> Vec<&str> {
        let passed = self.findings.grants.iter().filter_map(|proposed| match &proposed.grant {
            Grant::Variable { name, value: None } => Some(name.as_str()),
            _ => None,
        });
        passed.collect()
    }
}
