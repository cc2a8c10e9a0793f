//! Building with cargo.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::Value;

use super::toolchain::Tool;
use super::{Result, WORK};
use crate::kit::{self, TARGET};
use crate::prebuilt::Prebuilt;

const SAMPLES: [&str; 4] = ["files", "fetch", "slides", "echo"];

/// With it, `files` searches three times as fast.
const SIMD: &str = r#"target.wasm32-wasip2.rustflags=["-Ctarget-feature=+simd128"]"#;

const CARGO: Tool = Tool { program: "cargo", advice: "install Rust with rustup" };
const RUSTC: Tool = Tool { program: "rustc", ..CARGO };

/// Gives a project that refers to the kit its copy, and the versions that we were tested with.
pub(super) fn prepare(dir: &Path) -> Result<()> {
    let manifest = fs::read_to_string(dir.join("Cargo.toml"))?;
    if manifest.contains(&format!("{WORK}/kit")) {
        let uses_lab = manifest.contains(&format!("{WORK}/kit/runner"));
        kit::unpack(
            &dir.join(WORK).join("kit"),
            if uses_lab { kit::EVERYTHING } else { kit::SDK },
        )?;
        if !dir.join("Cargo.lock").exists() {
            fs::copy(dir.join(WORK).join("kit/Cargo.lock"), dir.join("Cargo.lock"))?;
        }
    }
    Ok(())
}

/// `binary` is which one, if the package has several.
pub(super) fn build(dir: &Path, binary: Option<&str>) -> Result<PathBuf> {
    prepare(dir)?;
    let mut arguments = vec!["--release"];
    arguments.extend(binary.into_iter().flat_map(|name| ["--bin", name]));
    cargo_build(dir, &arguments)
}

/// Returns the files that it put in `out`. Any that are not prebuilt are built in `work`.
pub(crate) fn write_samples(work: &Path, out: &Path) -> Result<Vec<PathBuf>> {
    let write = |name| {
        let path = out.join(format!("{name}.wasm"));
        match Prebuilt::find(&format!("samples/{name}.wasm")) {
            Some(prebuilt) => kit::write(&path, prebuilt.content())?,
            None => kit::write(&path, &build_sample(work, name)?)?,
        }
        Ok(path)
    };
    SAMPLES.into_iter().map(write).collect()
}

/// One at a time, or each would get the SDK features of all.
fn build_sample(work: &Path, name: &str) -> Result<Vec<u8>> {
    kit::unpack(work, kit::EVERYTHING)?;
    let built = cargo_build(work, &["--profile", "guest", "--config", SIMD, "--package", name])?;
    Ok(fs::read(built)?)
}

fn cargo_build(dir: &Path, arguments: &[&str]) -> Result<PathBuf> {
    let libraries = RUSTC.read(
        RUSTC
            .command(dir)
            .args(["--print", "target-libdir", "--target", TARGET])
            .stdout(Stdio::piped()),
    )?;
    if !Path::new(libraries.trim()).is_dir() {
        return Err(
            format!("Rust lacks its WebAssembly target; run `rustup target add {TARGET}`").into()
        );
    }
    let mut cargo = CARGO.command(dir);
    cargo
        .args(["build", "--target", TARGET, "--message-format=json-render-diagnostics"])
        .args(arguments);
    let executable =
        |line: &str| Some(PathBuf::from(line.parse::<Value>().ok()?["executable"].as_str()?));
    let mut built: Vec<_> =
        CARGO.read(cargo.stdout(Stdio::piped()))?.lines().filter_map(executable).collect();
    match (built.pop(), built.is_empty()) {
        (Some(only), true) => Ok(only),
        (Some(_), false) => Err("the project has several binaries; name one with --entry".into()),
        (None, _) => Err("the project has no binary; a guest needs a `main`".into()),
    }
}
