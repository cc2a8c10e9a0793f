//! `cargo xtask package-managers`: the tests of packages, with each npm and the oldest uv that the manual names.

use std::env;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::shell::{NPM, Run, cargo, command, path, target_dir};
use crate::{node, prerequisites, python};

/// The latest release of each is taken.
const NPM_MAJORS: [&str; 3] = ["10", "11", "12"];

const OLDEST_UV: &str = "0.6.15";

const NPM_TESTS: [&str; 4] = ["adding::", "local_servers::", "package_managers::", "packages::"];
const UV_TESTS: [&str; 4] =
    ["local_servers::", "package_managers::", "package_versions::", "pypi::"];

pub(crate) fn run() -> Result<()> {
    prerequisites::ensure()?;
    let runner = crate::build_runner(false)?;
    node::build(&runner)?;
    python::build(&runner)?;
    for major in NPM_MAJORS {
        test_with(NPM, &format!("{major}."), install_npm(major)?, &NPM_TESTS)?;
    }
    test_with("uv", &format!("uv {OLDEST_UV}"), install_uv()?, &UV_TESTS)
}

/// `folder` has `program`, whose version must begin with `version`.
fn test_with(program: &str, version: &str, folder: PathBuf, filters: &[&str]) -> Result<()> {
    let search_path = env::join_paths([folder].into_iter().chain(path()))?;
    let found = command(program).env("PATH", &search_path).arg("--version").read()?;
    ensure!(found.starts_with(version), "{program} is {found}, and should be {version}");
    let mut test = cargo(&["test", "--workspace", "--test", "integration", "--"]);
    test.args(filters).env("PATH", search_path).run()?;
    println!("ok: the tests of packages pass with {program}, as {found}");
    Ok(())
}

/// Returns the folder that its executable is in.
fn install_npm(major: &str) -> Result<PathBuf> {
    let folder = target_dir().join(format!("package-managers/npm-{major}"));
    let mut npm = command(NPM);
    npm.args(["install", "--silent", "--ignore-scripts", "--prefix"]).arg(&folder);
    npm.arg(format!("npm@{major}")).run()?;
    Ok(folder.join("node_modules/.bin"))
}

/// Returns the folder that its executable is in.
fn install_uv() -> Result<PathBuf> {
    let folder = target_dir().join(format!("package-managers/uv-{OLDEST_UV}"));
    let mut uv = command("uv");
    uv.args(["pip", "install", "--quiet", "--python", python::VERSION, "--target"]).arg(&folder);
    uv.arg(format!("uv=={OLDEST_UV}")).run()?;
    Ok(folder.join("bin"))
}
