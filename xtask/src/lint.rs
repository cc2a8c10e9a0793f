//! `cargo xtask lint`: the order of imports, the links, rustfmt, clippy, rustdoc and the checks of
//! TypeScript, Python, the workflows and the code for other systems.

use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::interop::{self, rmcp};
use crate::shell::{Run, both, cargo, command, root, target_dir};
use crate::target::WASM;
use crate::{imports, kit_links, manual, node, platforms, prerequisites, python};

pub(crate) fn run() -> Result<()> {
    imports::check(&root().join("runner/src"))?;
    manual::check_links(root())?;
    kit_links::check()?;
    prerequisites::ensure()?;
    command("actionlint").run()?;
    both(workspace_and_fuzz, interop_and_runtimes).map(drop)
}

fn interop_and_runtimes() -> Result<()> {
    rmcp(&["fmt", "--check"]).run()?;
    clippy(rmcp, &[])?;
    node::lint()?;
    python::lint()?;
    interop::lint()
}

fn workspace_and_fuzz() -> Result<()> {
    cargo(&["fmt", "--all", "--check"]).run()?;
    clippy(cargo, &["--workspace"])?;

    // The guests' own profile shares its macros and build scripts with their build.
    let for_wasm = |selection: &[&str]| {
        clippy(cargo, &[&["--profile=guest", "--target", WASM], selection].concat())
    };
    for_wasm(&[
        "--workspace",
        "--exclude=wasi-mcp-runner",
        "--exclude=xtask",
        "--exclude=platform",
        "--exclude=guest-sdk-macros",
    ])?;
    // Alone, it has the SDK without its optional features.
    for_wasm(&["--package=echo"])?;

    let fuzz = "--manifest-path=fuzz/Cargo.toml";
    cargo(&["fmt", "--check", fuzz]).run()?;
    clippy(
        cargo,
        &[fuzz, "--no-default-features", "--target-dir", &target_dir().to_string_lossy()],
    )?;
    platforms::lint()?;
    rustdoc()
}

fn clippy(cargo: fn(&[&str]) -> Command, arguments: &[&str]) -> Result<()> {
    cargo(&["clippy", "--all-targets"]).args(arguments).args(["--", "-D", "warnings"]).run()
}

/// `--examples` brings in the dev-dependencies' features, so what clippy checked is reused. But
/// naming one kind of target means naming them all.
fn rustdoc() -> Result<()> {
    cargo(&["doc", "--workspace", "--no-deps", "--document-private-items", "--lib", "--examples"])
        .args(documented_binaries()?)
        .env("RUSTDOCFLAGS", "-D warnings")
        .run()
}

/// A `--bin` for each binary that a plain `cargo doc` would document.
fn documented_binaries() -> Result<Vec<String>> {
    let metadata: Value =
        serde_json::from_str(&cargo(&["metadata", "--no-deps", "--format-version=1"]).read()?)?;
    let mut flags = Vec::new();
    for package in metadata["packages"].as_array().context("cargo listed no packages")? {
        let targets = package["targets"].as_array().context("cargo listed no targets")?;
        for target in targets.iter().filter(|it| it["kind"][0] == "bin" && it["doc"] == true) {
            let name = target["name"].as_str().context("a target has no name")?;
            if targets.iter().all(|it| it["kind"][0] != "lib" || it["name"] != name) {
                flags.push(format!("--bin={name}"));
            }
        }
    }
    Ok(flags)
}
