//! Puts a source, its packages and its runtime together.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::manifest::Manifest;
use super::resolution::Dependencies;
use super::{
    Error, Locked, Origin, Package, Packages, Progress, Source, data, digest, local, runtime, store,
};
use crate::sandbox::{Binary, Contents, Image, Tree};
use crate::store::Cache;

/// Where a guest finds what was fetched for it, and a local package within that.
const FETCHED: &str = "/opt/package";
const LOCAL: &str = "/opt/package/local";

impl Packages {
    /// The folders that no guest may be given to write to, with what each holds.
    pub(crate) fn folders(&self) -> impl Iterator<Item = (PathBuf, &'static str)> {
        let folders = [
            (self.folder(store::FOLDER), "the packages"),
            (self.folder(runtime::FOLDER), "the runtimes"),
            (self.folder(data::FOLDER), "other guests' data"),
            (self.workshop(), "the runtimes' build"),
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
            Source::Npm(package) => package,
        };
        let mut contents = self.contents(package, progress)?;
        let file = self.node_runtime(progress)?;
        let binary = identify(&file)?;
        contents.digest = digest([&contents.digest, &contents.executable, &binary.digest]);
        Ok(Image { file, binary, contents: Some(Arc::new(contents)) })
    }

    /// Asks the registry what `source` is today, or reads its file. A local package that has its
    /// own `node_modules` has nothing to lock.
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
            Source::Npm(package) => {
                let Some(wanted) = wanted(&package.origin)? else { return Ok(None) };
                Ok(Some(Locked::Npm(self.resolve(&wanted, progress)?)))
            }
        }
    }

    fn contents(&self, package: &Package, progress: Progress<'_>) -> Result<Contents, Error> {
        let (mut trees, mut versions) = (Vec::new(), String::new());
        let mut fetched = PathBuf::new();
        if let Some(wanted) = wanted(&package.origin)? {
            let resolution = match package.locked.clone().filter(|it| it.is_for(&wanted)) {
                Some(locked) => locked,
                None => self.remembered(&wanted, progress)?.into(),
            };
            versions = resolution.digest();
            fetched = self.tree(&resolution, &versions, progress)?;
            trees.push(Tree { host: fetched.clone(), guest: FETCHED, is_ours: true });
        }
        let (host, guest) = match &package.origin {
            Origin::Registry { name, .. } => {
                (fetched.join("node_modules").join(name), format!("{FETCHED}/node_modules/{name}"))
            }
            Origin::Folder(folder) => {
                versions += &local::fingerprint(folder);
                trees.push(Tree { host: folder.clone(), guest: LOCAL, is_ours: false });
                (folder.clone(), LOCAL.into())
            }
        };
        let manifest = Manifest::read(&host)?;
        let is_local = matches!(package.origin, Origin::Folder(_));
        let executable = manifest.executable(package.bin.as_deref(), is_local)?;
        Ok(Contents {
            title: manifest.title(),
            digest: versions,
            trees,
            executable: format!("{guest}/{executable}"),
        })
    }
}

/// What has to be fetched for it, if anything.
fn wanted(origin: &Origin) -> Result<Option<Dependencies>, Error> {
    Ok(match origin {
        Origin::Registry { name, version } => {
            // With no version, npm takes the one tagged `latest`, as it does for npx.
            Some([(name.clone(), version.as_deref().unwrap_or("*").into())].into())
        }
        Origin::Folder(folder) if folder.join("node_modules").is_dir() => None,
        Origin::Folder(folder) => {
            Some(Manifest::read(folder)?.dependencies).filter(|all| !all.is_empty())
        }
    })
}
