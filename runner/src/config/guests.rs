//! What has been said about guests outside `runner.toml`, by flags or by an app.

use std::path::PathBuf;

use super::error::Error;
use super::keys::{Entry, apply_all};
use super::paths::Named;
use super::{Assumptions, GuestConfig};
use crate::packages::Source;

#[derive(Default)]
pub(crate) struct GuestSettings {
    /// The `runner.toml` to read, if one was named.
    pub file: Option<PathBuf>,
    /// Guests that an app has given, which join those of the file.
    pub given: Vec<GuestConfig>,
    /// The names of the only guests of the file to run, if not all.
    pub only: Vec<String>,
    pub(super) assumptions: Assumptions,
    /// For every guest.
    pub(super) unscoped: Vec<Entry>,
    /// For the guest of each name.
    pub(super) scoped: Vec<(String, Vec<Entry>)>,
}

impl GuestSettings {
    /// As if these keys and values were flags.
    pub(crate) fn of<'a>(settings: impl IntoIterator<Item = (&'a str, String)>) -> Self {
        let unscoped = settings.into_iter().map(|(key, value)| Entry::flag(key, value)).collect();
        Self { unscoped, ..Self::default() }
    }

    /// Those that apply to the guest of this name.
    pub(crate) fn for_guest(&self, name: &str) -> Self {
        let scoped =
            self.scoped.iter().filter(|(own, _)| own == name).flat_map(|(_, entries)| entries);
        Self { unscoped: self.unscoped.iter().chain(scoped).cloned().collect(), ..Self::default() }
    }

    /// Whether they could change what a guest says of itself.
    pub(crate) fn may_change_tools(&self) -> bool {
        let keys = ["arg", "bin", "dir", "dir-rw", "env", "secret-file", "with"];
        self.unscoped.iter().any(|entry| keys.contains(&entry.key.name))
    }

    pub(crate) fn has_settings(&self) -> bool {
        !self.unscoped.is_empty() || !self.scoped.is_empty()
    }

    /// Whether the settings can be applied to this guest. Blocks.
    pub(crate) fn check(&self, name: &str, source: &Source) -> Result<(), Error> {
        let guest = Named::new(name.into(), source.clone());
        match apply_all(&guest, self.unscoped.iter(), &Assumptions::VARIABLES)?.unmet() {
            Some(problem) => Err(Error::Unmet { guest: name.into(), problem }),
            None => Ok(()),
        }
    }
}
