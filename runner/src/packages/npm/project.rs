//! A JavaScript package or file on this machine: what to run, and where its dependencies come from.

use std::path::{Path, PathBuf};

use super::manifest::{Manifest, is_named_as_script};
use super::resolution::{Dependencies, Resolution, Wanted};
use crate::packages::{Error, Package, local};
use crate::text_file;
use crate::units::MIB;

const MAX_LOCK: u64 = 32 * MIB as u64;

pub(super) struct Project {
    /// As the user named it.
    pub path: PathBuf,
    pub is_single_file: bool,
    /// The canonical folder that it is, or that it is in.
    pub folder: PathBuf,
    /// Its path within `folder`.
    pub executable: String,
    /// The `package.json` whose dependencies it has.
    manifest: Option<Manifest>,
}

impl Project {
    pub(super) fn read(package: &Package, path: &Path) -> Result<Self, Error> {
        let is_single_file = path.is_file();
        let (folder, executable) = match is_single_file {
            true => split_file(path)?,
            false => {
                let manifest = match package.bin.is_some() && path.is_dir() {
                    true => Manifest::read_if_any(path)?.unwrap_or_else(|| Manifest::empty(path)),
                    false => Manifest::read(path)?,
                };
                (local::canonical(path)?, manifest.executable(package.bin.as_deref(), true)?)
            }
        };
        let manifest = match is_single_file || package.is_in_place {
            true => nearest_manifest(&folder.join(&executable))?,
            false => Manifest::read_if_any(&folder)?,
        };
        Ok(Self { path: path.into(), is_single_file, folder, executable, manifest })
    }

    pub(super) fn title(&self) -> String {
        match &self.manifest {
            Some(manifest) if !self.is_single_file => manifest.title(),
            _ => self.path.display().to_string(),
        }
    }

    pub(super) fn file(&self) -> PathBuf {
        self.folder.join(&self.executable)
    }

    /// What the nearest `package.json` says that a `.js` file is.
    pub(super) fn module_type(&self) -> Option<String> {
        let nearest = self.folder.ancestors().find_map(|place| Manifest::read(place).ok())?;
        nearest.module_type().map(String::from)
    }

    /// The nearest, between the server and its `package.json`.
    pub(super) fn node_modules(&self) -> Option<PathBuf> {
        let root = self.manifest.as_ref().map_or(&self.folder, |manifest| &manifest.folder);
        let places = self.folder.ancestors().take_while(|place| place.starts_with(root));
        places.map(|place| place.join("node_modules")).find(|place| place.is_dir())
    }

    /// What has to be fetched for the local `package`, if anything.
    pub(super) fn wanted(package: &Package, path: &Path) -> Result<Option<Wanted>, Error> {
        // What a folder needs does not depend on which of its executables is run.
        if path.is_dir() && !package.is_in_place {
            let manifest = Manifest::read_if_any(path)?;
            return Ok(manifest.and_then(|manifest| wanted_by(&manifest, |_| true)));
        }
        let project = Self::read(package, path)?;
        let is_missing = |name: &str| !package.is_in_place || project.holder_of(name).is_none();
        Ok(project.manifest.as_ref().and_then(|manifest| wanted_by(manifest, is_missing)))
    }

    /// Each `node_modules` outside its folder that has a dependency of it, as in a workspace.
    pub(super) fn installed_above(&self) -> Vec<PathBuf> {
        let names = self.manifest.iter().flat_map(|manifest| manifest.dependencies.keys());
        let holders = names.filter_map(|name| local::canonical(&self.holder_of(name)?).ok());
        let mut holders: Vec<_> = holders.filter(|path| !path.starts_with(&self.folder)).collect();
        holders.sort();
        holders.dedup();
        holders
    }

    /// The `node_modules` in which Node.js would find this package.
    fn holder_of(&self, name: &str) -> Option<PathBuf> {
        let file = self.file();
        let mut places = file.ancestors().skip(1).map(|folder| folder.join("node_modules"));
        places.find(|place| place.join(name).is_dir())
    }
}

/// A package that has a `node_modules` of its own is left to that.
fn wanted_by(manifest: &Manifest, is_missing: impl Fn(&str) -> bool) -> Option<Wanted> {
    let mut dependencies: Dependencies = manifest.dependencies.clone();
    dependencies.retain(|name, _| is_missing(name));
    if dependencies.is_empty() || manifest.folder.join("node_modules").is_dir() {
        return None;
    }
    let lock = text_file::read_up_to(&manifest.folder.join("package-lock.json"), MAX_LOCK);
    let preferred = lock.ok().and_then(|lock| Resolution::from_project(lock.as_bytes()));
    Some(Wanted { dependencies, preferred })
}

/// Its canonical folder, and its name.
fn split_file(path: &Path) -> Result<(PathBuf, String), Error> {
    let mut real = local::canonical(path)?;
    let name = real.file_name().unwrap_or_default().to_string_lossy().into_owned();
    if !is_named_as_script(&name) {
        let problem = "is not a folder, nor a file that ends in .js, .mjs, .cjs, .ts, .mts or .cts";
        return Err(Error::Package {
            package: path.display().to_string(),
            problem: problem.into(),
        });
    }
    real.pop();
    Ok((real, name))
}

/// One that has neither a name nor dependencies is passed over. It only gives the type of a build's files.
fn nearest_manifest(file: &Path) -> Result<Option<Manifest>, Error> {
    for place in file.ancestors().skip(1) {
        match Manifest::read_if_any(place)? {
            Some(manifest) if manifest.name.is_some() || !manifest.dependencies.is_empty() => {
                return Ok(Some(manifest));
            }
            _ => {}
        }
    }
    Ok(None)
}
