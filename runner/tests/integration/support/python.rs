//! Builds the Python runtime once, and gives it to each setup that runs PyPI packages.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use super::node::{RUNTIME, runtime_flags};
use super::{Ran, Setup};

/// A project with no dependencies, whose tools run whatever they are given.
pub(crate) const PYTHON_PROBE: &str =
    concat!("pypi:", env!("CARGO_MANIFEST_DIR"), "/tests/pypi/probe");

/// A project on the official SDK.
pub(crate) const SDK_PROBE: &str = concat!("pypi:", env!("CARGO_MANIFEST_DIR"), "/tests/pypi/sdk");

/// A project on FastMCP.
pub(crate) const FASTMCP_PROBE: &str =
    concat!("pypi:", env!("CARGO_MANIFEST_DIR"), "/tests/pypi/fastmcp");

/// A guest's first start compiles all that it imports.
const PATIENCE: &str = "--timeout=10min";

/// The runtime has been built and compiled, and what [`SDK_PROBE`] needs has been fetched.
static BUILT: LazyLock<()> = LazyLock::new(|| {
    let mut inspect = Command::new(env!("CARGO_BIN_EXE_runner"));
    let ran = inspect.args(["inspect", SDK_PROBE]).args(runtime_flags()).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
});

pub(crate) fn python_probe_source() -> String {
    fs::read_to_string(Path::new(&PYTHON_PROBE["pypi:".len()..]).join("server.py")).unwrap()
}

impl Setup {
    /// With the runtimes built and compiled, and no package. Its data is in `data`.
    pub(crate) fn python() -> Self {
        LazyLock::force(&BUILT);
        let setup = Self::node().flag(PATIENCE);
        for entry in fs::read_dir(RUNTIME.join("data/runtimes-v1")).unwrap().map(Result::unwrap) {
            if entry.path().is_dir() {
                link_tree(&entry.path(), &setup.path("data/runtimes-v1").join(entry.file_name()));
            }
        }
        setup
    }

    /// What the project `source` needs has been fetched, into a store that outlasts the test.
    pub(crate) fn python_with_packages_of(source: &str) -> Self {
        let setup =
            Self::python().flag(format!("--package-dir={}", RUNTIME.join("data").display()));
        let mut inspect = Command::new(env!("CARGO_BIN_EXE_runner"));
        Ran::of(inspect.args(["inspect", source, "--bin=server.py"]).args(runtime_flags())).ok();
        setup
    }

    /// Serving the probe with no prefix, and with these flags.
    pub(crate) fn python_probe(flags: &str) -> Self {
        Self::python()
            .serving(&[PYTHON_PROBE])
            .flags(&format!("--no-prefix {flags}"))
            .flag(PATIENCE)
    }

    /// Likewise for the server on the official SDK, whose packages are already fetched.
    pub(crate) fn sdk_probe(flags: &str) -> Self {
        let setup = Self::python()
            .serving(&[SDK_PROBE])
            .flags(&format!("--no-prefix {flags}"))
            .flag(PATIENCE);
        let (shared, own) = (RUNTIME.join("data/packages-v1"), setup.path("data/packages-v1"));
        link_tree(&shared.join("resolved"), &own.join("resolved"));
        for tree in fs::read_dir(shared.join("trees")).unwrap().map(Result::unwrap) {
            if tree.path().join("site/aiohttp").exists() {
                link_tree(&tree.path(), &own.join("trees").join(tree.file_name()));
            }
        }
        setup
    }
}

fn link_tree(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.file_type().unwrap().is_dir() {
            true => link_tree(&entry.path(), &to.join(entry.file_name())),
            false => fs::hard_link(entry.path(), to.join(entry.file_name())).unwrap(),
        }
    }
}
