//! Has maturin build the binary and its wheel, and tar and npm pack the same binary.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use super::{NAME, VERSION, image};
use crate::shell::{NPM, Run, command, copy_tree, empty_folder, root, target_dir};

const MATURIN: &str = "maturin==1.17.1";

/// On Linux, Zig links the binary against the oldest glibc that Node.js runs on, whatever this system has.
const ZIG: &str = "ziglang==0.17.1";
const LINUX: &str = "manylinux_2_28";

const DESCRIPTION: &str =
    "Runs MCP servers from npm and PyPI, unmodified, in a WebAssembly sandbox";

/// The systems and processors that have a release, by Rust's names and by Node's.
const SYSTEMS: [(&str, &str); 3] = [("linux", "linux"), ("macos", "darwin"), ("windows", "win32")];
const PROCESSORS: [(&str, &str); 2] = [("x86_64", "x64"), ("aarch64", "arm64")];

pub(super) struct Downloads {
    pub binary: PathBuf,
    pub archive: PathBuf,
    pub wheel: PathBuf,
    /// The one that users name, and the one with this system's binary.
    pub npm: [PathBuf; 2],
}

pub(super) fn pack(contents: &Path, out: &Path) -> Result<Downloads> {
    let (out, work) = (empty_folder(out)?, empty_folder(&target_dir().join("dist-work"))?);
    let wheel = wheel(contents, &work.join("wheel"), &out)?;
    let unpacked = work.join("unpacked");
    command("uv")
        .args(["pip", "install", "--quiet", "--target"])
        .arg(&unpacked)
        .arg(&wheel)
        .run()?;

    let (name, binary) = (format!("{NAME}-{VERSION}-{OS}-{ARCH}"), format!("runner{EXE_SUFFIX}"));
    let folder = work.join(&name);
    add_documents(contents, &folder)?;
    fs::copy(unpacked.join("bin").join(&binary), folder.join(&binary))?;
    // By relative names, since tar would take a drive's letter for a host.
    let file = format!("{name}.tar.gz");
    command("tar").current_dir(&work).args(["-czf", &file, &name]).run()?;
    let archive = out.join(&file);
    fs::rename(work.join(file), &archive)?;

    if OS == "linux" {
        image::write(&folder, &work, &out)?;
    }

    let npm = [launcher_package(&work.join("launcher"), &out)?, binary_package(&folder, &out)?];
    Ok(Downloads { binary: folder.join(binary), archive, wheel, npm })
}

fn add_documents(contents: &Path, folder: &Path) -> Result<()> {
    copy_tree(&contents.join("licenses"), &folder.join("licenses"))?;
    fs::copy(root().join("README.md"), folder.join("README.md"))?;
    Ok(())
}

fn wheel(contents: &Path, project: &Path, out: &Path) -> Result<PathBuf> {
    add_documents(contents, project)?;
    // Given the crate by a flag, maturin would pass over this file.
    let settings = include_str!("../../dist/pyproject.toml");
    let manifest = json!(root().join("runner/Cargo.toml"));
    fs::write(project.join("pyproject.toml"), format!("{settings}manifest-path = {manifest}\n"))?;
    let mut maturin = command("uv");
    maturin.current_dir(project).args(["tool", "run", "--quiet"]);
    let build = [MATURIN, "build", "--release", "--locked"];
    match OS {
        "linux" => {
            maturin.args(["--with", ZIG]).args(build).args(["--zig", "--compatibility", LINUX])
        }
        _ => maturin.args(build),
    };
    maturin.arg("--out").arg(out).env("RUNNER_PREBUILT", with_machine_code(contents)?).run()?;
    Ok(fs::read_dir(out)?.next().context("maturin wrote no wheel")??.path())
}

/// Returns a copy of what is prebuilt, with each runtime compiled for this system.
fn with_machine_code(contents: &Path) -> Result<PathBuf> {
    let prebuilt = empty_folder(&target_dir().join("dist-prebuilt"))?;
    copy_tree(&contents.join("prebuilt"), &prebuilt)?;
    let code = empty_folder(&prebuilt.join("code"))?;
    let runner = crate::build_runner(false)?;
    for runtime in fs::read_dir(prebuilt.join("runtimes"))? {
        let runtime = runtime?.path();
        let component = if runtime.is_dir() { runtime.join("runtime.wasm") } else { runtime };
        command(&runner).arg("precompile").arg(component).arg("--ship-in").arg(&code).run()?;
    }
    Ok(prebuilt)
}

/// It depends on every system's package, of which npm installs the one that fits.
fn launcher_package(folder: &Path, out: &Path) -> Result<PathBuf> {
    fs::create_dir_all(folder)?;
    for file in ["xtask/dist/runner.cjs", "README.md", "LICENSE"].map(|file| root().join(file)) {
        fs::copy(&file, folder.join(file.file_name().unwrap_or_default()))?;
    }
    let mut binaries = Map::new();
    for (_, system) in SYSTEMS {
        for (_, processor) in PROCESSORS {
            binaries.insert(format!("{NAME}-{system}-{processor}"), VERSION.into());
        }
    }
    let manifest = json!({ "name": NAME, "bin": { "runner": "runner.cjs" }, "optionalDependencies": binaries });
    npm_pack(folder, manifest, out)
}

fn binary_package(folder: &Path, out: &Path) -> Result<PathBuf> {
    let in_node = |names: &[(&str, &'static str)], own: &str| {
        let found = names.iter().find(|(in_rust, _)| *in_rust == own);
        found.map(|(_, in_node)| *in_node).with_context(|| format!("{own} has no release"))
    };
    let (system, processor) = (in_node(&SYSTEMS, OS)?, in_node(&PROCESSORS, ARCH)?);
    let name = format!("{NAME}-{system}-{processor}");
    npm_pack(folder, json!({ "name": name, "os": [system], "cpu": [processor] }), out)
}

fn npm_pack(folder: &Path, mut manifest: Value, out: &Path) -> Result<PathBuf> {
    manifest["version"] = VERSION.into();
    manifest["description"] = DESCRIPTION.into();
    manifest["license"] = env!("CARGO_PKG_LICENSE").into();
    fs::write(folder.join("package.json"), format!("{manifest:#}\n"))?;
    let mut npm = command(NPM);
    npm.current_dir(folder).args(["pack", "--loglevel=error", "--pack-destination"]).arg(out);
    Ok(out.join(npm.read()?))
}
