//! Builds the Node.js runtime once, and gives it to each setup that runs packages.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::{Client, KEY, Ran, Setup, Value, files, json};

/// A package with no dependencies, whose tools run whatever they are given.
pub(crate) const PROBE: &str = concat!("npm:", env!("CARGO_MANIFEST_DIR"), "/tests/npm/probe");

/// It has `data` with the runtime in it, and `cache` with its code. It lasts from run to run.
pub(super) static RUNTIME: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("runtime");
    let mut call = Command::new(env!("CARGO_BIN_EXE_runner"));
    call.args(["call", PROBE, "eval", "code=", "--timeout=1h"]).args(flags_for(&folder));
    let called = call.arg("--artifact-dir").arg(folder.join("artifacts")).output().unwrap();
    assert!(called.status.success(), "{}", String::from_utf8_lossy(&called.stderr));
    folder
});

pub(crate) fn probe_folder() -> &'static Path {
    Path::new(&PROBE["npm:".len()..])
}

/// Builds a file of tests/c as a preview 1 module, with the Zig that was fetched to build the runtime.
pub(crate) fn build_c(source: &str, flags: &[&str], output: &Path) {
    let mut zig = Command::new(RUNTIME.join("cache/node-runtime/compiler/ziglang/zig"));
    zig.args(["cc", "--target=wasm32-wasi", "-O1"]).args(flags);
    zig.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/c").join(source))
        .arg("-o")
        .arg(output);
    zig.env("ZIG_GLOBAL_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("zig"));
    Ran::of(&mut zig).ok();
}

/// For what runs outside a [`Setup`].
pub(crate) fn runtime_flags() -> [String; 2] {
    flags_for(&RUNTIME)
}

/// Those of its one guest.
pub(crate) fn saved_memories(setup: &Setup) -> Vec<PathBuf> {
    let entries = fs::read_dir(own_data(setup).join("memory-v1")).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}

/// The folder of the only guest's data.
pub(crate) fn own_data(setup: &Setup) -> PathBuf {
    let guest = fs::read_dir(setup.path("data/guests-v1")).unwrap().next().unwrap().unwrap();
    guest.path().join("own")
}

/// Has the probe, served with no prefix, run the body of an async function.
pub(crate) fn eval(client: &mut Client, code: &str) -> Value {
    client.call("eval", json!({ "code": code }))
}

impl Setup {
    /// With the runtime built and compiled, and no package. Its data is in `data`.
    pub(crate) fn node() -> Self {
        let setup = Self::cold("");
        for (folder, extension) in [("data/runtimes-v1", "wasm"), ("cache/entries", "code")] {
            fs::create_dir_all(setup.path(folder)).unwrap();
            for file in files(&RUNTIME.join(folder), extension) {
                fs::hard_link(&file, setup.path(folder).join(file.file_name().unwrap())).unwrap();
            }
        }
        fs::copy(RUNTIME.join("data").join(KEY), setup.path("data").join(KEY)).unwrap();
        setup
    }

    /// Serving the probe with no prefix, and with these flags.
    pub(crate) fn probe(flags: &str) -> Self {
        Self::node().serving(&[PROBE]).flags(&format!("--no-prefix {flags}"))
    }
}

fn flags_for(folder: &Path) -> [String; 2] {
    ["cache", "data"].map(|name| format!("--{name}-dir={}", folder.join(name).display()))
}
