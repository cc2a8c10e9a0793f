//! Private files for secrets that would otherwise have to stand in `runner.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rand::distr::{Alphanumeric, SampleString};

use super::error::Error;
use super::folders::Folders;
use super::grant::Grant;
use super::header::variable_for;
use super::overrides::Overrides;
use super::paths::{VARIABLE, with_tilde};
use super::setting::Setting;
use crate::grants::secret_words;
use crate::packages::{Remote, Source};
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

    /// Returns `settings` with each secret that is typed out in a header moved to a file.
    pub(crate) fn take_from_headers(
        &mut self,
        settings: &Overrides,
        folders: &Folders,
    ) -> Result<Overrides, Error> {
        let mut unscoped = Vec::new();
        for entry in &settings.unscoped {
            if let Ok(Setting::Grant(Grant::Header(mut header))) = entry.setting()
                && let Some((variable, secret)) = header.take_secret()
            {
                let grants = [self.add(folders, &variable, &secret)?, Grant::Header(header)];
                unscoped.extend(Overrides::granting(&grants).unscoped);
            } else {
                unscoped.push(entry.clone());
            }
        }
        Ok(Overrides { unscoped, scoped: settings.scoped.clone(), ..Overrides::default() })
    }

    /// The same for the keys in the path and the query of a remote server's address. Returns the grants of those too.
    pub(crate) fn take_from_address(
        &mut self,
        source: Source,
        folders: &Folders,
    ) -> Result<(Source, Vec<Grant>), Error> {
        let Source::Remote(remote) = &source else { return Ok((source, Vec::new())) };
        let written = remote.to_string();
        let (start, query) = written.split_once('?').unwrap_or((&written, ""));
        let secrets = secret_words::in_text(&written);
        let mut grants = Vec::new();
        let mut segments: Vec<String> = start.split('/').map(String::from).collect();
        // The first three are the scheme, nothing, and the host.
        for segment in segments.iter_mut().skip(3).filter(|it| secrets.contains(&it.as_str())) {
            let variable = variable_for("PATH", &(grants.len() + 1).to_string());
            grants.push(self.add(folders, &variable, segment)?);
            *segment = format!("{VARIABLE}{variable}}}");
        }
        let mut pairs = Vec::new();
        for pair in query.split('&') {
            match pair
                .split_once('=')
                .filter(|(_, value)| secrets.contains(value) && !value.contains(VARIABLE))
            {
                Some((name, secret)) => {
                    let variable = variable_for("QUERY", name);
                    grants.push(self.add(folders, &variable, secret)?);
                    pairs.push(format!("{name}={VARIABLE}{variable}}}"));
                }
                None => pairs.push(pair.into()),
            }
        }
        let separator = if query.is_empty() { "" } else { "?" };
        let remote = Remote::parse(&(segments.join("/") + separator + &pairs.join("&")))
            .expect("only its path and its query have changed");
        Ok((Source::Remote(remote), grants))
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
