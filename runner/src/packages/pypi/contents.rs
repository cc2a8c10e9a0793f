//! Puts a Python package, its requirements and the runtime together.

use std::fs;
use std::path::{Path, PathBuf};

use super::installed::{FETCHED, Scripts};
use super::project::Project;
use super::resolution::{Resolution, Wanted};
use super::runtime::{COMPONENT, RUNTIME, decides_version_of};
use super::uv::SITE;
use crate::packages::choice::Choice;
use crate::packages::folders::LOCAL;
use crate::packages::spelling::{python_name, python_requirement};
use crate::packages::{
    Ecosystem, Error, Locked, Origin, Package, Packages, Progress, digest, server_json,
};
use crate::platform;
use crate::sandbox::{self, Contents, Language, Layout, Tree};

/// Where the runtime looks for a local project's metadata.
const METADATA: &str = "/opt/package/metadata";

/// As its first argument, this has the engine take in every file that it can reach.
const EMBED: &str = "runner:embed";

/// The wheels that a server runs with.
struct Wheels {
    resolution: Resolution,
    site: PathBuf,
    warnings: Vec<String>,
}

/// A package's own part of its [`Contents`].
struct Server {
    title: String,
    executable: String,
    layout: Layout,
    trees: Vec<Tree>,
    own: PathBuf,
}

impl Packages {
    /// Returns the runtime's file too.
    pub(in crate::packages) fn pypi_contents(
        &self,
        package: &Package,
        progress: Progress<'_>,
    ) -> Result<(PathBuf, Contents), Error> {
        let wheels = wanted(package)?.map(|wanted| self.wheels(package, &wanted, progress));
        let wheels = wheels.transpose()?;
        let Server { title, executable, layout, mut trees, own } = match &package.origin {
            Origin::Registry { name, .. } => {
                published(package, name, wheels.as_ref().expect("it is its own requirement"))?
            }
            Origin::Local(path) => {
                self.local_project(package, &Project::read(package, path)?, wheels.as_ref())?
            }
        };
        let runtime = self.python_runtime(progress)?;
        let runtime_name = runtime.file_name().unwrap_or_default().to_string_lossy();
        let versions = wheels.as_ref().map(|wheels| wheels.resolution.digest()).unwrap_or_default();
        // What is kept under it has nothing of a local project's, and so outlasts an edit.
        let cache_key = digest([&versions, &*runtime_name]);
        let version = digest([versions, package.fingerprint().unwrap_or_default()]);
        if let Some(Wheels { site, .. }) = &wheels {
            trees.insert(0, Tree { host: site.clone(), guest: FETCHED, is_ours: true });
        }
        trees.push(Tree { host: runtime.clone(), guest: RUNTIME, is_ours: true });
        let contents = Contents {
            title,
            digest: digest([&cache_key, &executable, &version]),
            cache_key,
            version,
            language: Language::Python,
            trees,
            layout,
            executable,
            needs: server_json::needs(&own, "pypi"),
            own,
            held_back: wheels.as_ref().and_then(|wheels| wheels.resolution.held_back()),
            holds: Vec::new(),
            warnings: wheels.map(|wheels| wheels.warnings).unwrap_or_default(),
        };
        Ok((runtime.join(COMPONENT), contents))
    }

    /// One component that holds the runtime, the project and its packages, and needs no other file.
    pub(crate) fn embed_python(
        &self,
        folder: &Path,
        entry: Option<&str>,
        progress: Progress<'_>,
    ) -> Result<Vec<u8>, Error> {
        let mut package = Package::new(Ecosystem::Pypi, Origin::Local(folder.into()));
        package.bin = entry.map(String::from);
        let (path, Contents { trees, executable, holds: _holds, .. }) =
            self.held_contents(&package, progress)?;
        let runtime = fs::read(&path).map_err(Error::io("read", &path))?;
        progress("putting the server into its runtime");
        sandbox::snapshot(&runtime, &[EMBED.into(), executable], &trees)
            .map_err(Error::unembeddable)
    }

    fn wheels(
        &self,
        package: &Package,
        wanted: &Wanted,
        progress: Progress<'_>,
    ) -> Result<Wheels, Error> {
        let locked = match package.locked.as_deref() {
            Some(Locked::Pypi(locked)) => Some(locked),
            _ => None,
        };
        let mut resolution = self.settled(wanted, locked, progress)?;
        resolution.require_sound()?;
        let mut expected = wanted.expected();
        expected.retain(|name, _| !decides_version_of(name));
        let mut warnings = Vec::from_iter(resolution.differences_from(&expected).map(|all| {
            format!(
                "runs with {all}; its project's own versions cannot run here, or have changed since `runner update`"
            )
        }));
        if !resolution.unlinked().is_empty() {
            let versions = resolution.versions();
            resolution = self.adapted(&resolution, wanted, progress)?;
            resolution.require_sound()?;
            warnings.extend(resolution.differences_from(&versions).map(|all| {
                format!("runs with {all}; runner.lock is from a runner with other native packages")
            }));
        }
        let site = self.tree(&resolution, wanted, progress)?.join(SITE);
        Ok(Wheels { resolution, site, warnings })
    }

    fn local_project(
        &self,
        package: &Package,
        project: &Project,
        wheels: Option<&Wheels>,
    ) -> Result<Server, Error> {
        let bin = package.bin.as_deref();
        let executable = match &project.file {
            Some(file) if package.is_in_place => platform::guest_path(file),
            Some(file) => {
                let within = file.strip_prefix(&project.folder).unwrap_or(file);
                format!("{LOCAL}/{}", within.to_string_lossy().replace('\\', "/"))
            }
            // `uv run` takes the executable of a dependency too.
            None => project.entry_point(bin).or_else(|error| {
                bin.zip(wheels).and_then(|(name, wheels)| wheels.executable(name)).ok_or(error)
            })?,
        };
        let mut trees = Vec::new();
        let layout = match &project.file {
            file if package.is_in_place => {
                let root = project.root.as_ref().filter(|root| root.starts_with(&project.folder));
                let folder = root.unwrap_or(&project.folder).clone();
                Layout::InPlace { folder, file: file.clone(), installed_above: Vec::new() }
            }
            // A script is copied, since the folder that it is in may hold anything.
            Some(file) if !project.path.is_dir() => {
                let name = file.file_name().unwrap_or_default().to_string_lossy();
                let host = self.tree_of(&[(&name, project.script(file)?.as_bytes())])?;
                trees.push(Tree { host, guest: LOCAL, is_ours: true });
                Layout::SingleFile
            }
            _ => {
                trees.push(Tree { host: project.path.clone(), guest: LOCAL, is_ours: false });
                Layout::Package
            }
        };
        // Servers ask `importlib.metadata` for their own version.
        if let Some((name, version)) = &project.release {
            let file = format!("{}-0.dist-info/METADATA", python_name(name).replace('-', "_"));
            let text = format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n");
            let host = self.tree_of(&[(&file, text.as_bytes())])?;
            trees.push(Tree { host, guest: METADATA, is_ours: true });
        }
        Ok(Server { title: project.title(), executable, layout, trees, own: project.path.clone() })
    }
}

impl Wheels {
    /// The one called `name`, of whichever package has it.
    fn executable(&self, name: &str) -> Option<String> {
        let mut packages = self.resolution.packages.keys();
        packages.find_map(|package| {
            Scripts::installed(&self.site, package).choose(package, Some(name)).ok()
        })
    }
}

/// What has to be fetched for it, if anything.
pub(in crate::packages) fn wanted(package: &Package) -> Result<Option<Wanted>, Error> {
    let mut wanted = match &package.origin {
        Origin::Registry { name, extras, version } => Wanted {
            own: vec![python_requirement(name, extras, version.as_deref())],
            published: Some(name.clone()),
            ..Wanted::default()
        },
        Origin::Local(path) => Project::read(package, path)?.wanted()?,
    };
    wanted.with.clone_from(&package.with);
    Ok(Some(wanted).filter(|wanted| !wanted.requirements().is_empty()))
}

fn published(package: &Package, name: &str, wheels: &Wheels) -> Result<Server, Error> {
    let title = format!("{name}@{}", wheels.resolution.version_of(name).unwrap_or_default());
    let chosen = Scripts::installed(&wheels.site, name).choose(name, package.bin.as_deref());
    let problem = |problem| Error::Package { package: title.clone(), problem };
    let executable = chosen.map_err(|error| problem(error.to_string()))?;
    let own = code_of(&wheels.site, name, &executable);
    Ok(Server { title, executable, layout: Layout::Package, trees: Vec::new(), own })
}

/// The folder or the file of the top module that `executable` is in. If that is a file by itself, it is
/// the module that is named as the package is, or else that file.
fn code_of(site: &Path, package: &str, executable: &str) -> PathBuf {
    if let Some(file) = executable.strip_prefix(FETCHED) {
        let module = Some(site.join(package.replace('-', "_"))).filter(|module| module.is_dir());
        return module.unwrap_or_else(|| site.join(file.trim_start_matches('/')));
    }
    let is_part = |c: char| c.is_alphanumeric() || c == '_';
    let top = site.join(executable.split(|c| !is_part(c)).next().unwrap_or_default());
    if top.is_dir() { top } else { top.with_extension("py") }
}
