//! Private files for secrets that would otherwise have to stand in `runner.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rand::distr::{Alphanumeric, SampleString};

use super::error::Error;
use super::folders::Folders;
use super::grant::Grant;
use super::paths::with_tilde;
use crate::{atomic_file, platform};

/// Each secret, by the file that it is to have. Nothing is on disk until [`SecretFiles::save`].
#[derive(Clone, Default)]
pub(crate) struct SecretFiles(BTreeMap<PathBuf, String>);

impl SecretFiles {
    /// Returns the grant that gives it to a guest.
    pub(crate) fn add(
        &mut self,
        folders: &Folders,
        name: &str,
        secret: &str,
    ) -> Result<Grant, Error> {
        let stem = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let random = Alphanumeric.sample_string(&mut rand::rng(), 8);
        let path = folders.secrets()?.join(format!("{stem}-{random}"));
        let file = with_tilde(&path)?;
        self.set(path, secret);
        Ok(Grant::SecretFile { name: name.into(), file })
    }

    pub(crate) fn set(&mut self, path: PathBuf, secret: &str) {
        self.0.insert(path, secret.into());
    }

    pub(crate) fn get(&self, path: &Path) -> Option<&String> {
        self.0.get(path)
    }

    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        self.0.keys().cloned().collect()
    }

    pub(crate) fn include(&mut self, others: &Self) {
        self.0.extend(others.0.clone());
    }

    /// Save the configuration that names them first, so that an interruption leaves none unnamed.
    pub(crate) fn save(&self) -> Result<(), Error> {
        self.0.iter().try_for_each(|(path, secret)| {
            platform::private_dir(path.parent().unwrap_or(path))
                .and_then(|()| atomic_file::replace_privately(path, secret.as_bytes(), path))
                .map_err(|error| Error::WriteSecret(path.clone(), error))
        })
    }
}
