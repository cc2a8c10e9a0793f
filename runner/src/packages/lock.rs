//! `runner.lock`: exactly what each guest of a `runner.toml` was when it was added or updated.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::choice::Choice;
use super::{npm, pypi};
use crate::protocol::Descriptions;
use crate::text_file;
use crate::units::MIB;

const VERSION: u64 = 1;

/// Room for a few hundred large servers.
const MAX_SIZE: u64 = 64 * MIB as u64;

#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Lock {
    version: u64,
    guests: BTreeMap<String, Entry>,
}

#[derive(Clone, Deserialize, Serialize)]
struct Entry {
    /// As `runner.toml` had it. Once that is changed, the entry is for something else.
    path: String,
    #[serde(flatten)]
    locked: Locked,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    descriptions: Option<Descriptions>,
}

#[derive(Clone, Deserialize, Hash, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Locked {
    Sha256(String),
    Npm(npm::Resolution),
    Pypi(pypi::Resolution),
    /// Its address. Only its descriptions can be held to anything.
    Remote(String),
}

impl Locked {
    pub(super) fn digest(&self) -> String {
        match self {
            Self::Npm(resolution) => resolution.digest(),
            Self::Pypi(resolution) => resolution.digest(),
            Self::Sha256(_) | Self::Remote(_) => String::new(),
        }
    }

    pub(crate) fn package_count(&self) -> usize {
        match self {
            Self::Sha256(_) | Self::Remote(_) => 0,
            Self::Npm(resolution) => resolution.package_count(),
            Self::Pypi(resolution) => resolution.package_count(),
        }
    }

    pub(crate) fn version_of(&self, package: &str) -> Option<&str> {
        match self {
            Self::Sha256(_) | Self::Remote(_) => None,
            Self::Npm(resolution) => resolution.version_of(package),
            Self::Pypi(resolution) => resolution.version_of(package),
        }
    }

    /// A whole sentence, if there was a newer release that could not run here when this was resolved.
    pub(crate) fn held_back(&self) -> Option<String> {
        match self {
            Self::Pypi(resolution) => resolution.held_back(),
            Self::Sha256(_) | Self::Npm(_) | Self::Remote(_) => None,
        }
    }
}

/// It prints as the end of the sentence "the file ...".
#[derive(Debug, thiserror::Error)]
pub(crate) enum LockError {
    #[error("has version {0}, and this runner reads only version {VERSION}")]
    Version(u64),
    #[error("is damaged ({0}); restore it, or delete it and run `runner update`")]
    Damaged(#[from] serde_json::Error),
    /// This one is a whole sentence.
    #[error(transparent)]
    Unreadable(#[from] text_file::Error),
}

impl Lock {
    /// An empty one, if there is none.
    pub(crate) fn read(path: &Path) -> Result<Self, LockError> {
        if !path.exists() {
            return Ok(Self::default());
        }
        Self::parse(&text_file::read_up_to(path, MAX_SIZE)?)
    }

    pub(crate) fn parse(text: &str) -> Result<Self, LockError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        match serde_json::from_str(text)? {
            Versioned { version: VERSION } => Ok(serde_json::from_str(text)?),
            Versioned { version } => Err(LockError::Version(version)),
        }
    }

    pub(crate) fn to_text(&self) -> String {
        serde_json::to_string_pretty(self).expect("its keys are strings") + "\n"
    }

    pub(crate) fn get(&self, guest: &str, path: &str) -> Option<&Locked> {
        let entries = [guest, &previous(guest)].map(|key| self.guests.get(key));
        entries.into_iter().flatten().find(|entry| entry.path == path).map(|entry| &entry.locked)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Locked> {
        self.guests.values().map(|entry| &entry.locked)
    }

    /// The same, with each entry of `earlier` that it has lost, or has for another `path`.
    pub(crate) fn also_covering(&self, earlier: &Self) -> Self {
        let mut both = self.clone();
        for (guest, entry) in &earlier.guests {
            let key = match self.guests.get(guest) {
                None => guest.clone(),
                Some(own) if own.path != entry.path => previous(guest),
                Some(_) => continue,
            };
            both.guests.insert(key, entry.clone());
        }
        both
    }

    /// They outlast a change of `path`, so that no new version goes unreviewed.
    pub(crate) fn descriptions(&self, guest: &str) -> Option<&Descriptions> {
        self.guests.get(guest)?.descriptions.as_ref()
    }

    pub(crate) fn set(&mut self, guest: &str, path: &str, locked: Option<Locked>) {
        self.guests.remove(&previous(guest));
        let descriptions = self.guests.remove(guest).and_then(|entry| entry.descriptions);
        if let Some(locked) = locked {
            self.guests.insert(guest.into(), Entry { path: path.into(), locked, descriptions });
        }
    }

    /// For a guest that is locked.
    pub(crate) fn set_descriptions(&mut self, guest: &str, descriptions: Option<Descriptions>) {
        if let Some(entry) = self.guests.get_mut(guest) {
            entry.descriptions = descriptions;
        }
    }
}

impl Default for Lock {
    fn default() -> Self {
        Self { version: VERSION, guests: BTreeMap::new() }
    }
}

/// The key of a guest's earlier entry, while its `path` is being changed. No guest can have this name.
fn previous(guest: &str) -> String {
    format!("{guest}/previous")
}
