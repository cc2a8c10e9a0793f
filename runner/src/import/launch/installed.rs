//! Which package a launcher would really run, given what is installed and configured around it.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

use super::outcome::Launch;
use super::words::Published;
use crate::config::is_too_wide;
use crate::import::reasons::Stays;
use crate::import::surroundings::Surroundings;
use crate::packages::{Ecosystem, Origin, Package, Source};
use crate::text_file;
use crate::units::MIB;

const MAX_LOCK: u64 = 64 * MIB as u64;

pub(super) fn as_launched(
    published: Published,
    surroundings: &Surroundings,
) -> Result<Launch, Stays> {
    let Published { ecosystem, package, mut bin, with, prefers_installed, may_fetch } = published;
    let mut source = from_the_registry(ecosystem, &package)?;
    if let Source::Package(Package { origin: Origin::Registry { name, version, .. }, .. }) = &source
        && ecosystem == Ecosystem::Npm
    {
        // An entry for every project is judged by the one that the user is in, but is not tied to it.
        let is_for_one_folder = surroundings.real_start().is_some();
        let start = surroundings.real_start().or(env::current_dir().ok());
        let folders = || start.iter().flat_map(|start| start.ancestors());
        // The runner's npm reads the one in the home folder too.
        for folder in folders().take_while(|folder| !is_too_wide(folder)) {
            refuse_own_registry(&folder.join(".npmrc"))?;
        }
        let command = bin.as_deref().unwrap_or(name);
        let installed = folders().find_map(|folder| copy_in(folder, name, command).transpose());
        let installed =
            installed.filter(|_| prefers_installed && (version.is_none() || !may_fetch));
        match installed.transpose()?.filter(|_| is_for_one_folder) {
            Some(copy) => {
                bin = bin.or(Some(name.clone()).filter(|_| copy.name != *name));
                source = from_the_registry(ecosystem, &format!("{}@{}", copy.name, copy.version))?;
            }
            None if !may_fetch => return Err(Stays::NotInstalled),
            None => {}
        }
    }
    Ok(Launch { bin, with, ..Launch::of(source) })
}

pub(super) fn from_the_registry(ecosystem: Ecosystem, package: &str) -> Result<Source, Stays> {
    match Source::parse(format!("{}{package}", ecosystem.prefix()).as_ref()) {
        Some(Ok(source)) if source.path().is_none() => Ok(source),
        _ => Err(Stays::NotFromTheRegistry),
    }
}

/// The runner would fetch without it, and so could get somebody else's package of the same name.
fn refuse_own_registry(npmrc: &Path) -> Result<(), Stays> {
    if !npmrc.is_file() {
        return Ok(());
    }
    let names_one = |line: &str| {
        let key = line.split('=').next().unwrap_or_default().trim();
        !key.starts_with(['#', ';']) && (key == "registry" || key.ends_with(":registry"))
    };
    match text_file::read(npmrc).map_err(Stays::other)?.lines().any(names_one) {
        true => Err(Stays::OwnRegistry(npmrc.display().to_string())),
        false => Ok(()),
    }
}

struct InstalledPackage {
    name: String,
    version: String,
}

/// The package that `folder` has under this name, or with this command. It is an error if that
/// cannot be shown to be a published one.
fn copy_in(folder: &Path, name: &str, command: &str) -> Result<Option<InstalledPackage>, Stays> {
    let read = |path: PathBuf| -> Value {
        let text = path.is_file().then(|| text_file::read_up_to(&path, MAX_LOCK).ok()).flatten();
        text.and_then(|text| text.parse().ok()).unwrap_or_default()
    };
    let own = read(folder.join("package.json"));
    if !own["bin"][command].is_null() || (own["name"] == name && own["bin"].is_string()) {
        return Err(Stays::ProjectsOwnCopy(folder.into()));
    }
    let modules = folder.join("node_modules");
    let executable = modules.join(".bin").join(command);
    let Some(found) = [executable, modules.join(name)].into_iter().find(|path| path.exists())
    else {
        return Ok(None);
    };
    let lock = read(modules.join(".package-lock.json"));
    let packages = || lock["packages"].as_object().into_iter().flatten();
    let entry = packages().find(|(_, entry)| !entry["bin"][command].is_null());
    let entry =
        entry.or_else(|| packages().find(|(path, _)| **path == format!("node_modules/{name}")));
    let published = entry.and_then(|(path, entry)| {
        let name = path.strip_prefix("node_modules/")?;
        let version = entry["version"].as_str()?;
        let archive = format!("{name}/-/{}-{version}.tgz", name.rsplit('/').next()?);
        let is_published = entry["resolved"].as_str()?.ends_with(&archive);
        is_published.then(|| InstalledPackage { name: name.into(), version: version.into() })
    });
    published.map(Some).ok_or(Stays::ProjectsOwnCopy(found))
}

/// The packages that a Python has, found without running it.
pub(super) struct PythonEnvironment {
    /// The `.dist-info` folder of each.
    packages: Vec<PathBuf>,
}

impl PythonEnvironment {
    /// `interpreter` is a path, or a name on the `PATH`.
    pub(super) fn of(interpreter: &Path) -> Self {
        let path = env::var_os("PATH").unwrap_or_default();
        let mut choices = env::split_paths(&path).map(|folder| folder.join(interpreter));
        let program = choices.find(|program| program.exists()).unwrap_or(interpreter.into());
        let mut prefixes: Vec<_> = program.ancestors().skip(1).take(2).map(PathBuf::from).collect();
        if !prefixes.iter().any(|prefix| prefix.join("pyvenv.cfg").exists()) {
            prefixes.extend(env::home_dir().map(|home| home.join(".local")));
            prefixes.push("/usr/local".into());
        }
        let libraries = prefixes
            .iter()
            .flat_map(|prefix| entries_of(&prefix.join("lib")).chain([prefix.join("Lib")]));
        let sites = libraries
            .flat_map(|library| ["site-packages", "dist-packages"].map(|name| library.join(name)));
        let is_package = |path: &PathBuf| path.extension().is_some_and(|end| end == "dist-info");
        Self { packages: sites.flat_map(|site| entries_of(&site)).filter(is_package).collect() }
    }

    /// The name and the version of the package that has this top module, if that is from an index.
    pub(super) fn provider_of(&self, module: &str) -> Option<(String, String)> {
        let is_its = |line: &str| {
            line.strip_prefix(module)
                .is_some_and(|rest| rest.starts_with('/') || rest.starts_with(".py,"))
        };
        let has_it = |package: &&PathBuf| {
            let record = text_file::read_up_to(&package.join("RECORD"), MAX_LOCK);
            record.is_ok_and(|record| record.lines().any(is_its))
        };
        let is_published = |package: &&PathBuf| !package.join("direct_url.json").exists();
        let package = self.packages.iter().find(has_it).filter(is_published)?;
        let (name, version) = package.file_stem()?.to_str()?.rsplit_once('-')?;
        Some((name.into(), version.into()))
    }
}

fn entries_of(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
