//! Has a package manager choose versions, and remembers what it chose.
//!
//! ```text
//! packages-v1/resolved/DIGEST.json      what runs, where no lock covers a package
//! packages-v1/last-known/DIGEST.json    what the registry last gave for it, for when that cannot be reached
//! ```

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::inventory::{self, State};
use super::store::NAME_LEN;
use super::{Error, Packages, Progress, digest, slimming};
use crate::atomic_file;

const RESOLVED: &str = "resolved";
const LAST_KNOWN: &str = "last-known";

/// How long a registry has to begin its first answer, unless the user has set the tool's own limit.
pub(super) const PATIENCE_SECONDS: u32 = 10;

/// The exact packages that a package manager chose, and the way to have it choose and fetch them.
///
/// Each `folder` here is empty, and only that of [`Choice::install`] is kept.
pub(super) trait Choice: Clone + Serialize + DeserializeOwned {
    /// What it is asked for.
    type Wanted;

    /// Fails within seconds, with [`Error::Offline`], unless the registry answers. By itself a package
    /// manager would try for minutes, or pass off what it has cached as the newest.
    fn require_registry(wanted: &Self::Wanted, folder: &Path) -> Result<(), Error>;

    fn resolve(wanted: &Self::Wanted, network: Network, folder: &Path) -> Result<Self, Error>;

    /// Fills `folder`, checking every hash.
    fn install(&self, folder: &Path) -> Result<(), Error>;

    /// Whether the package manager's own records find nothing missing from `tree`.
    fn is_installed_in(&self, tree: &Path) -> bool;

    /// Whether it was chosen for the same requirements.
    fn answers(&self, wanted: &Self::Wanted) -> bool;

    /// A digest of all that a choice depends on, but for the registry.
    fn key(wanted: &Self::Wanted) -> String;

    /// What to call it in a message.
    fn describe(wanted: &Self::Wanted) -> String;

    /// A digest of what it installs.
    fn digest(&self) -> String {
        digest([serde_json::to_vec(self).expect("its keys are strings")])
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Network {
    On,
    /// The package manager has only its cache.
    Off,
}

impl Packages {
    /// The folder that it is installed in. It is fetched again if any of it has been deleted.
    pub(super) fn tree<C: Choice>(
        &self,
        choice: &C,
        wanted: &C::Wanted,
        progress: Progress<'_>,
    ) -> Result<PathBuf, Error> {
        let is_whole = |tree: &Path| match inventory::check(tree) {
            State::Unlisted if choice.is_installed_in(tree) => {
                // Without the list, each start is only slower.
                let _ = inventory::take(tree);
                true
            }
            state => state == State::Whole,
        };
        self.tree_named(&choice.digest(), is_whole, |folder| {
            progress(&format!("fetching {}", C::describe(wanted)));
            choice.install(folder)?;
            slimming::slim(folder, &self.store()?).map_err(Error::io("write to", folder))?;
            inventory::take(folder).map_err(Error::io("write to", folder))
        })
    }

    /// What is locked, if that is still what is `wanted`. Otherwise it is what was chosen the first
    /// time, so that it stays the same and needs no network.
    pub(super) fn settled<C: Choice>(
        &self,
        wanted: &C::Wanted,
        locked: Option<&C>,
        progress: Progress<'_>,
    ) -> Result<C, Error> {
        match locked.filter(|locked| locked.answers(wanted)) {
            Some(locked) => Ok(locked.clone()),
            None => self.chosen_once(&C::key(wanted), || {
                let newest = self.resolve(wanted, progress);
                newest.or_else(|error| self.resolve_from_cache(wanted, error))
            }),
        }
    }

    /// What `choose` gave the first time that it was called under this `key`.
    pub(super) fn chosen_once<C: Choice>(
        &self,
        key: &str,
        choose: impl FnOnce() -> Result<C, Error>,
    ) -> Result<C, Error> {
        if let Some(choice) = self.recall(RESOLVED, key) {
            return Ok(choice);
        }
        let _turn = self.stage_in_store(&format!("choosing-{}", &key[..NAME_LEN]))?;
        // Whoever had the turn before us may have chosen.
        if let Some(choice) = self.recall(RESOLVED, key) {
            return Ok(choice);
        }
        let choice = choose()?;
        self.record(RESOLVED, key, &choice)?;
        Ok(choice)
    }

    /// Makes it what `wanted` means wherever no lock says otherwise.
    pub(super) fn remember<C: Choice>(&self, wanted: &C::Wanted, choice: &C) -> Result<(), Error> {
        self.record(RESOLVED, &C::key(wanted), choice)
    }

    /// What the registry has today.
    pub(super) fn resolve<C: Choice>(
        &self,
        wanted: &C::Wanted,
        progress: Progress<'_>,
    ) -> Result<C, Error> {
        progress(&format!("resolving {}", C::describe(wanted)));
        let name = &C::key(wanted)[..NAME_LEN];
        C::require_registry(wanted, self.stage(name)?.path())?;
        C::resolve(wanted, Network::On, self.stage(name)?.path())
    }

    /// What the registry has today, or if it cannot be reached, what it had when it last could be.
    pub(super) fn resolve_or_recall<C: Choice>(
        &self,
        wanted: &C::Wanted,
        progress: Progress<'_>,
    ) -> Result<C, Error> {
        let key = C::key(wanted);
        let error = match self.resolve(wanted, progress) {
            Ok(choice) => return self.record(LAST_KNOWN, &key, &choice).map(|()| choice),
            Err(error @ Error::Offline { .. }) => error,
            Err(error) => return Err(error),
        };
        progress("the registry cannot be reached, so what was last known of it is used");
        let known = self.recall(LAST_KNOWN, &key).or_else(|| self.recall(RESOLVED, &key));
        known.map_or_else(|| self.resolve_from_cache(wanted, error), Ok)
    }

    /// Returns `error`, unless that is for want of a network and the package manager can do without.
    fn resolve_from_cache<C: Choice>(&self, wanted: &C::Wanted, error: Error) -> Result<C, Error> {
        let Error::Offline { .. } = error else { return Err(error) };
        let staging = self.stage(&C::key(wanted)[..NAME_LEN])?;
        C::resolve(wanted, Network::Off, staging.path()).or(Err(error))
    }

    fn recall<C: Choice>(&self, kind: &str, key: &str) -> Option<C> {
        serde_json::from_slice(&fs::read(self.record_of(kind, key).ok()?).ok()?).ok()
    }

    fn record<C: Choice>(&self, kind: &str, key: &str, choice: &C) -> Result<(), Error> {
        let path = self.record_of(kind, key)?;
        let text = serde_json::to_vec(choice).expect("its keys are strings");
        atomic_file::replace(&path, &text, &path).map_err(Error::io("write", &path))
    }

    fn record_of(&self, kind: &str, key: &str) -> Result<PathBuf, Error> {
        Ok(self.store()?.join(kind).join(format!("{}.json", &key[..NAME_LEN])))
    }
}
