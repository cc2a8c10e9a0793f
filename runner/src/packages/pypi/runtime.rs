//! The Python runtime that all PyPI packages share: a component, and the folder that it reads.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use toml_edit::DocumentMut;

use crate::file_tree;
use crate::packages::recipe::Recipe;
use crate::packages::{Error, Packages, Progress, inventory};
use crate::sandbox::{self, Tree};

/// The component's name within the runtime's folder.
pub(super) const COMPONENT: &str = "runtime.wasm";

/// Where it finds that folder.
pub(super) const RUNTIME: &str = "/opt/python";

/// As its first argument, this has the engine compile its standard library.
const COMPILE_LIBRARY: &str = "runner:compile-library";

const RECIPE: Recipe = Recipe {
    title: "Python",
    folder: "python",
    command: &["uv", "run", "--quiet", "--no-project", "--python", ">=3.11"],
    script: "recipe",
};

pub(in crate::packages) static FOLDER_NAME: LazyLock<String> =
    LazyLock::new(|| RECIPE.product_name());

/// The version of each native package that is linked into it, by name.
pub(super) static EXTENSIONS: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    const OURS: &str = "the recipe's table is part of this program";
    let (_, table) = RECIPE.sources().into_iter().find(|it| it.0 == "extensions.toml").expect(OURS);
    let table: DocumentMut = String::from_utf8_lossy(table).parse().expect(OURS);
    let version = |entry: &toml_edit::Item| entry["version"].as_str().expect(OURS).into();
    table.iter().map(|(name, entry)| (name.into(), version(entry))).collect()
});

/// Packages that need one exact version of a native package, each with that package.
pub(super) const FOLLOWERS: [(&str, &str); 1] = [("pydantic", "pydantic-core")];

impl Packages {
    /// Returns its folder.
    pub(super) fn python_runtime(&self, progress: Progress<'_>) -> Result<PathBuf, Error> {
        self.runtime(&RECIPE, &FOLDER_NAME, progress, |workshop, path, progress| {
            let staging = self.stage(RECIPE.folder)?;
            file_tree::copy(&workshop.join("out"), staging.path())
                .map_err(Error::io("write", path))?;
            progress("compiling the standard library");
            compile_library(staging.path())?;
            inventory::take(staging.path()).map_err(Error::io("write", path))?;
            staging.put_in_place(staging.path(), path)
        })
    }
}

/// Otherwise each guest would compile what it imports of it, and keep a copy. The runtime does it, since
/// the recipe may be running on another version of Python.
fn compile_library(folder: &Path) -> Result<(), Error> {
    let component = folder.join(COMPONENT);
    let runtime = fs::read(&component).map_err(Error::io("read", &component))?;
    let trees = [Tree { host: folder.into(), guest: RUNTIME, is_ours: true }];
    sandbox::make_bytecode(&runtime, &[COMPILE_LIBRARY.into()], &trees, &folder.join("bytecode"))
        .map_err(|error| RECIPE.failure(error.to_string()))
}

/// A requirement for each. A native package's Python must be of the version whose native half is linked.
pub(super) fn held() -> Vec<String> {
    EXTENSIONS.iter().map(|(name, version)| format!("{name}=={version}")).collect()
}

/// Whether the runtime decides this package's version, and no project can.
pub(super) fn decides_version_of(package: &str) -> bool {
    EXTENSIONS.contains_key(package) || FOLLOWERS.iter().any(|(name, _)| *name == package)
}
