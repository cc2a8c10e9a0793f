//! The Node.js runtime that all npm packages share.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::packages::recipe::Recipe;
use crate::packages::{Error, Packages, Progress};
use crate::{atomic_file, sandbox};

const RECIPE: Recipe =
    Recipe { title: "Node.js", folder: "node", command: &["node"], script: "recipe.mjs" };

/// As its first argument, this has the engine take in scripts, each a name and then its text.
const PRELOAD: &str = "runner:preload";
/// The script that is the runtime, and so comes first.
const MAIN: &str = "main";
/// The script that the runtime takes for its own server.
const SERVER: &str = "server";

pub(in crate::packages) static FILE_NAME: LazyLock<String> =
    LazyLock::new(|| format!("{}.wasm", RECIPE.product_name()));

impl Packages {
    /// One component that holds the runtime and the bundled `server`, and needs no other file.
    pub(crate) fn embed_javascript(
        &self,
        server: String,
        progress: Progress<'_>,
    ) -> Result<Vec<u8>, Error> {
        let path = self.node_runtime(progress)?;
        let _hold = self.hold(&path);
        let runtime = fs::read(&path).map_err(Error::io("read", &path))?;
        let arguments = [PRELOAD.into(), SERVER.into(), server];
        sandbox::snapshot(&runtime, &arguments, &[]).map_err(Error::unembeddable)
    }

    pub(super) fn node_runtime(&self, progress: Progress<'_>) -> Result<PathBuf, Error> {
        self.runtime(&RECIPE, &FILE_NAME, progress, |workshop, path, progress| {
            progress("taking its snapshot");
            let runtime = preload(workshop)?;
            atomic_file::replace(path, &runtime, path).map_err(Error::io("write", path))
        })
    }
}

/// Has the engine run the scripts that the recipe left, and keeps its memory as it then is.
fn preload(workshop: &Path) -> Result<Vec<u8>, Error> {
    let (engine, folder) = (workshop.join("engine.wasm"), workshop.join("scripts"));
    let read = |entry: std::io::Result<fs::DirEntry>| {
        let path = entry?.path();
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok([name, fs::read_to_string(path)?])
    };
    let scripts = fs::read_dir(&folder).and_then(|entries| entries.map(read).collect());
    let mut scripts: Vec<[String; 2]> = scripts.map_err(Error::io("read", &folder))?;
    scripts.sort_by_key(|[name, _]| (name != MAIN, name.clone()));
    let arguments: Vec<_> =
        [PRELOAD.into()].into_iter().chain(scripts.into_iter().flatten()).collect();
    let engine = fs::read(&engine).map_err(Error::io("read", &engine))?;
    sandbox::snapshot(&engine, &arguments, &[]).map_err(|error| RECIPE.failure(error.to_string()))
}
