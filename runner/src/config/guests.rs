//! What has been said about guests outside `runner.toml`, by flags or by an app.

use std::path::PathBuf;

use super::GuestConfig;
use super::error::Error;
use super::keys::{Entry, apply_all};
use super::paths::Named;
use crate::packages::Source;

#[derive(Default)]
pub(crate) struct GuestSettings {
    /// The `runner.toml` to read, if one was named.
    pub file: Option<PathBuf>,
    /// Guests that an app has given, which join those of the file.
    pub given: Vec<GuestConfig>,
    /// For every guest.
    pub(super) unscoped: Vec<Entry>,
    /// For the guest of each name.
    pub(super) scoped: Vec<(String, Vec<Entry>)>,
}

impl GuestSettings {
    pub(crate) fn has_settings(&self) -> bool {
        !self.unscoped.is_empty() || !self.scoped.is_empty()
    }

    /// Whether the settings can be applied to this guest. Blocks.
    pub(crate) fn check(&self, name: &str, source: &Source) -> Result<(), Error> {
        let guest = Named { name: name.into(), source: source.clone(), sha256: None };
        match apply_all(&guest, self.unscoped.iter())?.spec.unmet {
            Some(problem) => Err(Error::Unmet(problem)),
            None => Ok(()),
        }
    }
}
