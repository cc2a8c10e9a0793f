//! Turns a source into an image that can run, or into what a lock records of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::choice::Choice;
use super::folders::LOCAL;
use super::store::TREES;
use super::{
    Ecosystem, Error, Locked, Package, Packages, Progress, Source, data, npm, pypi, recipe, uses,
};
use crate::sandbox::{Binary, Contents, Image};
use crate::store::Cache;

impl Packages {
    /// The folders that no guest may be given to write to, with what each holds.
    pub(crate) fn folders(&self) -> impl Iterator<Item = (PathBuf, &'static str)> {
        let folders = [
            (self.folder(Self::STORE), "the packages"),
            (self.store(), "the packages"),
            (self.folder(uses::FOLDER), "the packages"),
            (self.folder(recipe::FOLDER), "the runtimes"),
            (self.folder(data::FOLDER), "other guests' data"),
            (self.workshop("node"), "the runtimes' build"),
            (self.workshop("python"), "the runtimes' build"),
            (self.workshop("remote"), "the runtimes' build"),
        ];
        folders.into_iter().filter_map(|(folder, what)| Some((folder.ok()?, what)))
    }

    /// Fetches and builds whatever is missing. After that it needs no network and no other program.
    pub(crate) fn image(
        &self,
        source: &Source,
        cache: Option<&Cache>,
        progress: Progress<'_>,
    ) -> Result<Image, Error> {
        let identify = |file: &Path| {
            Binary::identify(file, cache, SystemTime::now()).map_err(Error::unloadable(file))
        };
        let package = match source {
            Source::File(file) => {
                return Ok(Image { binary: identify(file)?, file: file.clone(), contents: None });
            }
            Source::Remote(_) => {
                let file = self.remote_guest(progress)?;
                // Its file is needed only until it is compiled, so it is enough to note the use.
                self.hold(&file);
                return Ok(Image { binary: identify(&file)?, file, contents: None });
            }
            Source::Package(package) => package,
        };
        let (mut file, mut contents) = self.held_contents(package, progress)?;
        // `runner clean` may have taken some of it just before it was held.
        if !file.exists() || contents.trees.iter().any(|tree| !tree.host.exists()) {
            drop(contents);
            (file, contents) = self.held_contents(package, progress)?;
        }
        let binary = identify(&file)?;
        // One recipe can give different code, as with another version of Rust.
        for digest in [&mut contents.digest, &mut contents.cache_key] {
            *digest = super::digest([&*digest, &binary.digest]);
        }
        Ok(Image { file, binary, contents: Some(Arc::new(contents)) })
    }

    /// Returns the runtime's file too.
    pub(super) fn held_contents(
        &self,
        package: &Package,
        progress: Progress<'_>,
    ) -> Result<(PathBuf, Contents), Error> {
        let found = match package.ecosystem {
            Ecosystem::Npm => self.npm_contents(package, progress),
            Ecosystem::Pypi => self.pypi_contents(package, progress),
        };
        let (file, mut contents) = found.map_err(|error| self.unless_baked(error))?;
        let within = |path: &Path, folder: &Path| {
            path.ancestors().find(|path| path.parent() == Some(folder)).map(PathBuf::from)
        };
        let runtime = within(&file, &self.folder(recipe::FOLDER)?);
        contents.holds.extend(runtime.and_then(|runtime| self.hold(&runtime)));
        // A store that is elsewhere is never cleaned.
        let store = self.folder(Self::STORE)?.join(TREES);
        let title = format!("{}{}", package.ecosystem.prefix(), contents.title);
        for tree in &contents.trees {
            let Some(stored) = within(&tree.host, &store) else { continue };
            // A copy of a local file is made anew at each edit, and no lock needs the earlier ones.
            let lock = package.lock_file.as_deref().zip(package.locked.as_deref());
            let lock = lock.filter(|_| tree.guest != LOCAL);
            contents.holds.extend(self.hold(&stored));
            self.note_user(&stored, &title, lock);
        }
        Ok((file, contents))
    }

    /// Asks the registry what `source` is today, or reads its file. A local package that needs
    /// nothing fetched has nothing to lock.
    pub(crate) fn lock(
        &self,
        source: &Source,
        progress: Progress<'_>,
    ) -> Result<Option<Locked>, Error> {
        match source {
            Source::File(file) => {
                let (binary, _) = Binary::read(file).map_err(Error::unloadable(file))?;
                Ok(Some(Locked::Sha256(binary.digest)))
            }
            Source::Remote(_) => Ok(Some(Locked::Remote(source.identity()))),
            Source::Package(package) => match package.ecosystem {
                Ecosystem::Npm => npm::wanted(package)?
                    .map(|wanted| self.resolve(&wanted, progress).map(Locked::Npm))
                    .transpose(),
                Ecosystem::Pypi => pypi::wanted(package)?
                    .map(|wanted| self.resolve(&wanted, progress).map(Locked::Pypi))
                    .transpose(),
            },
        }
    }

    /// As [`Packages::lock`], but it remembers the answer, and gives that if the registry cannot be
    /// reached. What runs without a lock stays as it is.
    pub(crate) fn lock_or_last_known(
        &self,
        source: &Source,
        progress: Progress<'_>,
    ) -> Result<Option<Locked>, Error> {
        let Source::Package(package) = source else { return self.lock(source, progress) };
        match package.ecosystem {
            Ecosystem::Npm => npm::wanted(package)?
                .map(|wanted| self.resolve_or_recall(&wanted, progress).map(Locked::Npm))
                .transpose(),
            Ecosystem::Pypi => pypi::wanted(package)?
                .map(|wanted| self.resolve_or_recall(&wanted, progress).map(Locked::Pypi))
                .transpose(),
        }
    }

    /// Makes `locked` what `source` means wherever no lock says otherwise.
    pub(crate) fn remember_locked(&self, source: &Source, locked: &Locked) -> Result<(), Error> {
        let Source::Package(package) = source else { return Ok(()) };
        match locked {
            Locked::Sha256(_) | Locked::Remote(_) => Ok(()),
            Locked::Npm(resolution) => {
                npm::wanted(package)?.map_or(Ok(()), |wanted| self.remember(&wanted, resolution))
            }
            Locked::Pypi(resolution) => {
                pypi::wanted(package)?.map_or(Ok(()), |wanted| self.remember(&wanted, resolution))
            }
        }
    }
}

impl Source {
    /// What runner.lock has for a published package, unless its settings now ask for something else.
    pub(crate) fn still_locked(&self) -> Option<Locked> {
        let Self::Package(package) = self else { return None };
        let locked = package.locked.as_deref().filter(|_| self.path().is_none())?;
        let is_wanted = match locked {
            Locked::Pypi(resolution) => resolution.answers(&pypi::wanted(package).ok()??),
            _ => true,
        };
        is_wanted.then(|| locked.clone())
    }
}
