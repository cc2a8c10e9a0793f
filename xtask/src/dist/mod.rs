//! `cargo xtask dist`: an archive, a wheel, npm packages and a container image, for users who have no compiler.

mod image;
mod licenses;
mod packing;
mod trial;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
pub(crate) use image::image_file;

use crate::shell::{both, copy_tree, empty_folder, root, target_dir};
use crate::{TOOLS, node, prerequisites, python};

const NAME: &str = "wasi-mcp-runner";
const VERSION: &str = env!("CARGO_PKG_VERSION");

pub(crate) fn run() -> Result<()> {
    pack_and_try(&gather_contents()?)
}

/// Returns the binary that the downloads have.
pub(crate) fn build_binary() -> Result<PathBuf> {
    Ok(packing::pack(&gather_contents()?, &target_dir().join("dist"))?.binary)
}

/// Builds all that is the same for every system, and returns its folder. That holds `prebuilt`, which
/// goes into the binary, and `licenses`.
pub(crate) fn gather_contents() -> Result<PathBuf> {
    prerequisites::ensure()?;
    let contents = empty_folder(&target_dir().join("dist-contents"))?;
    let (guests, samples) = (crate::build_guests(&TOOLS)?, contents.join("prebuilt/samples"));
    fs::create_dir_all(&samples)?;
    for file in TOOLS.map(|tool| format!("{tool}.wasm")) {
        fs::copy(guests.join(&file), samples.join(&file))?;
    }

    // Emptied first, so that it comes to hold only the runtimes of this source.
    let store = empty_folder(&node::home().join("data/runtimes-v1"))?;
    let runner = crate::build_runner(false)?;
    both(|| node::build(&runner), || python::build(&runner))?;
    node::build_remote_guest(&runner)?;
    copy_tree(&store, &contents.join("prebuilt/runtimes"))?;

    licenses::gather(&contents.join("licenses"))?;
    fs::copy(root().join("LICENSE"), contents.join("licenses/LICENSE"))?;
    Ok(contents)
}

/// Writes this system's downloads to `target/dist`, and uses each as a user would.
pub(crate) fn pack_and_try(contents: &Path) -> Result<()> {
    let downloads = packing::pack(&std::path::absolute(contents)?, &target_dir().join("dist"))?;
    trial::try_each(&downloads)
}
