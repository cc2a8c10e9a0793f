//! Puts an npm package, its dependencies and the runtime together.

use std::path::PathBuf;

use serde_json::json;

use super::manifest::Manifest;
use super::project::Project;
use super::resolution::{Resolution, Wanted};
use crate::packages::choice::Choice;
use crate::packages::folders::LOCAL;
use crate::packages::{
    Error, Locked, Origin, Package, Packages, Progress, digest, local, server_json,
};
use crate::sandbox::{Contents, Language, Layout, PACKAGE, Tree};
use crate::units::MIB;
use crate::{platform, text_file};

/// Where a single file finds the packages that are installed for it.
const INSTALLED: &str = "/opt/package/node_modules";

/// A bundle holds all of a server's dependencies.
const MAX_FILE: u64 = 64 * MIB as u64;

/// A package's own part of its [`Contents`].
struct Server {
    title: String,
    executable: String,
    layout: Layout,
    trees: Vec<Tree>,
    own: PathBuf,
    /// Changes when a local one does.
    edits: String,
}

impl Packages {
    /// Returns the runtime's file too.
    pub(in crate::packages) fn npm_contents(
        &self,
        package: &Package,
        progress: Progress<'_>,
    ) -> Result<(PathBuf, Contents), Error> {
        let mut trees = Vec::new();
        let mut versions = String::new();
        let mut fetched = PathBuf::new();
        if let Some(wanted) = wanted(package)? {
            let locked = match package.locked.as_deref() {
                Some(Locked::Npm(locked)) => Some(locked),
                _ => None,
            };
            let resolution: Resolution = self.settled(&wanted, locked, progress)?;
            versions = resolution.digest();
            fetched = self.tree(&resolution, &wanted, progress)?;
            trees.push(Tree { host: fetched.clone(), guest: PACKAGE, is_ours: true });
        }
        let server = match &package.origin {
            Origin::Registry { name, .. } => {
                published(package, name, fetched.join("node_modules").join(name))?
            }
            Origin::Local(path) => self.local_server(package, &Project::read(package, path)?)?,
        };
        let Server { title, executable, layout, own, .. } = server;
        trees.extend(server.trees);
        let runtime = self.node_runtime(progress)?;
        let runtime_name = runtime.file_name().unwrap_or_default().to_string_lossy();
        let version = digest([&versions, &server.edits]);
        let digest = digest([&version, &executable, &*runtime_name]);
        let contents = Contents {
            title,
            cache_key: digest.clone(),
            digest,
            version,
            language: Language::JavaScript,
            trees,
            layout,
            executable,
            needs: server_json::needs(&own, "npm"),
            own,
            warnings: Vec::new(),
            held_back: None,
            holds: Vec::new(),
        };
        Ok((runtime, contents))
    }

    fn local_server(&self, package: &Package, project: &Project) -> Result<Server, Error> {
        let mut server = Server {
            title: project.title(),
            executable: format!("{LOCAL}/{}", project.executable),
            layout: Layout::Package,
            trees: Vec::new(),
            own: project.path.clone(),
            edits: package.fingerprint().unwrap_or_default(),
        };
        if package.is_in_place {
            let file = local::canonical(&project.file())?;
            server.executable = platform::guest_path(&file);
            server.layout = Layout::InPlace {
                folder: project.folder.clone(),
                file: Some(file),
                installed_above: project.installed_above(),
            };
        } else if project.is_single_file {
            server.layout = Layout::SingleFile;
            let copy = self.copy_of_file(project)?;
            // Its name covers the file's content and its type.
            server.edits = copy.to_string_lossy().into();
            server.trees.push(Tree { host: copy, guest: LOCAL, is_ours: true });
            if let Some(host) = project.node_modules() {
                server.edits += &local::fingerprint(&host);
                server.trees.push(Tree { host, guest: INSTALLED, is_ours: false });
            }
        } else {
            server.trees.push(Tree { host: project.path.clone(), guest: LOCAL, is_ours: false });
        }
        Ok(server)
    }

    /// The folder that it is in may hold anything. Of its `package.json`, it gets only the type.
    fn copy_of_file(&self, project: &Project) -> Result<PathBuf, Error> {
        let text = text_file::read_up_to(&project.file(), MAX_FILE).map_err(|error| {
            Error::Package { package: project.title(), problem: format!("cannot be run: {error}") }
        })?;
        let manifest = project.module_type().map(|name| json!({ "type": name }).to_string());
        let mut files = vec![(&*project.executable, text.as_bytes())];
        files.extend(manifest.as_ref().map(|manifest| ("package.json", manifest.as_bytes())));
        self.tree_of(&files)
    }
}

/// What has to be fetched for it, if anything.
pub(in crate::packages) fn wanted(package: &Package) -> Result<Option<Wanted>, Error> {
    Ok(match &package.origin {
        Origin::Registry { name, version, .. } => {
            // With no version, npm takes the one tagged `latest`, as it does for npx.
            let dependencies = [(name.clone(), version.as_deref().unwrap_or("*").into())].into();
            Some(Wanted { dependencies, preferred: None })
        }
        Origin::Local(path) => Project::wanted(package, path)?,
    })
}

fn published(package: &Package, name: &str, folder: PathBuf) -> Result<Server, Error> {
    let manifest = Manifest::read(&folder)?;
    let executable = manifest.executable(package.bin.as_deref(), false)?;
    Ok(Server {
        title: manifest.title(),
        executable: format!("{INSTALLED}/{name}/{executable}"),
        layout: Layout::Package,
        trees: Vec::new(),
        own: folder,
        edits: String::new(),
    })
}
