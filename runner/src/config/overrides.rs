//! What has been said about guests outside `runner.toml`, by flags or by an app.

use std::path::PathBuf;

use super::keys::Entry;
use super::{Grant, GuestConfig};

#[derive(Default)]
pub(crate) struct Overrides {
    /// The `runner.toml` to read, if one was named.
    pub file: Option<PathBuf>,
    /// Guests that an app has given, which join those of the file.
    pub given: Vec<GuestConfig>,
    /// The names of the only guests of the file to run, if not all.
    pub only: Vec<String>,
    /// For every guest.
    pub unscoped: Vec<Entry>,
    /// For the guest of each name.
    pub scoped: Vec<(String, Vec<Entry>)>,
}

impl Overrides {
    /// As if these keys and values were flags.
    pub(crate) fn of<'a>(settings: impl IntoIterator<Item = (&'a str, String)>) -> Self {
        let unscoped = settings.into_iter().map(|(key, value)| Entry::flag(key, value)).collect();
        Self { unscoped, ..Self::default() }
    }

    pub(crate) fn granting<'a>(grants: impl IntoIterator<Item = &'a Grant>) -> Self {
        Self::of(grants.into_iter().map(Grant::spelled))
    }

    /// Those that apply to the guest of this name.
    pub(crate) fn for_guest(&self, name: &str) -> Self {
        let scoped =
            self.scoped.iter().filter(|(own, _)| own == name).flat_map(|(_, entries)| entries);
        Self { unscoped: self.unscoped.iter().chain(scoped).cloned().collect(), ..Self::default() }
    }

    /// Whether they could change what a guest says of itself.
    pub(crate) fn may_change_tools(&self) -> bool {
        let keys = ["arg", "bin", "dir", "dir-rw", "env", "header", "secret-file", "with"];
        keys.iter().any(|key| self.has_key(key))
    }

    pub(crate) fn has_key(&self, key: &str) -> bool {
        self.unscoped.iter().any(|entry| entry.key.name == key)
    }

    pub(crate) fn has_settings(&self) -> bool {
        !self.unscoped.is_empty() || !self.scoped.is_empty()
    }
}
