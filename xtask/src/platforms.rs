//! `cargo xtask platforms`: what can be checked of Windows, macOS and Arm from Linux on x86-64.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::shell::{Run, both, cargo, command, copy_tree, empty_folder, root, target_dir};
use crate::{node, python, target};

const MACOS: &str = "aarch64-apple-darwin";
const WINDOWS: &str = "x86_64-pc-windows-msvc";
const MINGW: &str = "x86_64-pc-windows-gnu";
const ARM: &str = "aarch64-unknown-linux-gnu";

const MINGW_GCC: &str = "x86_64-w64-mingw32-gcc";
const ARM_GCC: &str = "aarch64-linux-gnu-gcc";

/// The tests that are left out under Wine, a line each, among comments that say why.
const NOT_UNDER_WINE: &str = include_str!("../platform/not-under-wine.txt");

pub(crate) fn run() -> Result<()> {
    lint_everything()?;
    test_on_arm()?;
    test_under_wine(&[])
}

/// Clippy on the `platform` module, which is all of the runner that only some systems compile.
pub(crate) fn lint() -> Result<()> {
    for system in [MACOS, WINDOWS] {
        target::add(system)?;
        clippy(system, &["--package=platform", "--lib", "--profile=test"]).run()?;
    }
    Ok(())
}

/// The same on its callers, on the tests and on these tasks.
pub(crate) fn lint_everything() -> Result<()> {
    require(&[(MINGW_GCC, "gcc-mingw-w64-x86-64")])?;
    for system in [MACOS, MINGW] {
        target::add(system)?;
        let mut clippy =
            clippy(system, &["--package=wasi-mcp-runner", "--package=xtask", "--all-targets"]);
        // Nothing is linked for macOS, so the dependencies' C need not be compiled.
        clippy
            .env("CC_aarch64_apple_darwin", "true")
            .env("AR_aarch64_apple_darwin", "true")
            .run()?;
    }
    println!("ok: everything type-checks for macOS and Windows");
    Ok(())
}

pub(crate) fn test_on_arm() -> Result<()> {
    require(&[("qemu-aarch64", "qemu-user"), (ARM_GCC, "gcc-aarch64-linux-gnu")])?;
    target::add(ARM)?;
    let mut test = test_with(ARM, ARM_GCC, "qemu-aarch64");
    test.env("QEMU_LD_PREFIX", "/usr/aarch64-linux-gnu");
    // Its guests are tiny, so it is quickest with nothing optimised.
    for setting in ["inherits='release'", "opt-level=0", "lto='off'", "codegen-units=16"] {
        test.arg(format!("--config=profile.emulated.{setting}"));
    }
    test.args(["--profile=emulated", "--test=integration", "digests::both_engines"]).run()?;
    println!("ok: aarch64 gives the committed digests");
    Ok(())
}

/// With `filters`, only the integration tests that they select are run, left out or not.
pub(crate) fn test_under_wine(filters: &[&str]) -> Result<()> {
    require(&[("wine", "wine"), (MINGW_GCC, "gcc-mingw-w64-x86-64")])?;
    target::add(MINGW)?;
    prepare_wine()?;
    let guests = prepare_guests()?;
    let test = |selection: &[&str]| {
        let mut test = test_with(MINGW, MINGW_GCC, "wine");
        test.envs(wine_variables()).env("RUNNER_TEST_GUESTS", &guests);
        test.args(selection).arg("--");
        test
    };
    if !filters.is_empty() {
        return test(&["--test=integration"]).args(filters).run();
    }

    let mut units = test(&["--package=platform", "--lib"]);
    let foreign = tempfile::tempdir()?;
    if command("chown").arg("nobody").arg(foreign.path()).read().is_ok() {
        units.arg("--include-ignored").env("RUNNER_TEST_FOREIGN_FOLDER", foreign.path());
    } else {
        eprintln!(
            "not checked: that another user's folder is refused, since only root can make one"
        );
    }
    units.run()?;

    let left_out = NOT_UNDER_WINE.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    test(&["--test=integration"]).args(left_out.map(|name| format!("--skip={name}"))).run()
}

fn clippy(system: &str, selection: &[&str]) -> Command {
    let mut clippy = cargo(&["clippy", "--target", system]);
    clippy.args(selection).args(["--", "-D", "warnings"]);
    clippy
}

fn test_with(system: &str, linker: &str, emulator: &str) -> Command {
    let setting = format!("CARGO_TARGET_{}", system.to_uppercase().replace('-', "_"));
    let mut test = cargo(&["test", "--target", system]);
    test.env(format!("{setting}_LINKER"), linker).env(format!("{setting}_RUNNER"), emulator);
    test
}

/// Each is a program, and the Debian package that has it.
fn require(programs: &[(&str, &str)]) -> Result<()> {
    for (program, package) in programs {
        let is_there = command(program).arg("--version").output().is_ok();
        ensure!(is_there, "{program} was not found; on Debian, install {package}");
    }
    Ok(())
}

fn wine_home() -> PathBuf {
    target_dir().join("wine")
}

fn wine_variables() -> [(&'static str, String); 3] {
    [
        ("WINEPREFIX", wine_home().display().to_string()),
        ("WINEDEBUG", "-all".into()),
        // Otherwise it would offer to download these.
        ("WINEDLLOVERRIDES", "mscoree,mshtml=".into()),
    ]
}

fn prepare_wine() -> Result<()> {
    let library = wine_home().join("drive_c/windows/system32/bcryptprimitives.dll");
    if !library.exists() {
        command("wine").envs(wine_variables()).args(["wineboot", "--init"]).run()?;
    }
    if !library.exists() {
        let source = root().join("xtask/platform/process_prng.c");
        command(MINGW_GCC).arg("-shared").arg(source).arg("-o").arg(library).run()?;
    }
    Ok(())
}

/// Wine has no cargo or uv, so the guests, the runtimes and the Python SDK are got ready for it.
/// Returns the guests' folder.
fn prepare_guests() -> Result<PathBuf> {
    let (guests, runner) = (crate::build_all_guests()?, crate::build_runner(false)?);
    both(|| node::build(&runner), || python::build(&runner))?;
    let on_the_sdk = format!("pypi:{}", root().join("runner/tests/pypi/sdk").display());
    command(&runner).args(["inspect", &on_the_sdk]).args(node::folder_flags()).read()?;
    for store in ["tmp/runtime/data/runtimes-v1", "tmp/runtime/data/packages-v1"] {
        copy_tree(
            &target_dir().join(store),
            &empty_folder(&target_dir().join(MINGW).join(store))?,
        )?;
    }
    Ok(guests)
}
