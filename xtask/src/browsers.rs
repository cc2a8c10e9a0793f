//! `cargo xtask browsers`: the grant `--browser`, with Debian's Chromium.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::shell::{Run, cargo, command, root, target_dir};
use crate::{interop, manual, node};

const CHROMIUM: &str = "/usr/lib/chromium/chromium";

/// Each guard must hold by itself too, as it has to where the kernel cannot help.
pub(crate) fn guards(filter: &str) -> Result<()> {
    prepare(false)?;
    for is_confined in [true, false] {
        let cargo = cargo(&[]);
        let mut test = as_a_user(cargo.get_program(), is_confined);
        test.args(["test", "--offline", "--workspace", "--test", "integration", "--", "--ignored"]);
        test.arg(if filter.is_empty() { "chromium::" } else { filter });
        test.envs((!is_confined).then_some(("RUNNER_TEST_UNCONFINED", "1")));
        test.current_dir(root()).run()?;
    }
    Ok(())
}

pub(crate) fn servers() -> Result<()> {
    let runner = prepare(false)?;
    let script = fetch(&runner)?;
    node::step(as_a_user("node", true), &script, "compare", &runner).run()?;
    let mut with_display = as_a_user("xvfb-run", true);
    with_display.args(["--auto-servernum", "node"]);
    node::step(with_display, &script, "use", &runner).run()
}

pub(crate) fn figures() -> Result<()> {
    let runner = prepare(true)?;
    let script = fetch(&runner)?;
    let table = node::step(as_a_user("node", true), &script, "measure", &runner).read()?;
    println!("{table}");
    manual::fill(&root().join("docs/browser.md"), "browsers figures", &(table + "\n"))
}

fn prepare(is_release: bool) -> Result<PathBuf> {
    ensure!(Path::new(CHROMIUM).exists(), "this needs Debian's package chromium");
    crate::target::ensure()?;
    let runner = crate::build_runner(is_release)?;
    node::build(&runner)?;
    Ok(runner)
}

/// Returns the script.
fn fetch(runner: &Path) -> Result<PathBuf> {
    let work = target_dir().join("interop");
    interop::typescript(&work)?;
    node::forget_data()?;
    let script = work.join("typescript/browsers/main.js");
    node::step(command("node"), &script, "fetch", runner).run()?;
    Ok(script)
}

/// With only a loopback, and not as root, so that Chromium has its own sandbox.
fn as_a_user(program: impl AsRef<OsStr>, may_make_namespaces: bool) -> Command {
    let limit =
        if may_make_namespaces { "" } else { "echo 1 > /proc/sys/user/max_user_namespaces &&" };
    let script = format!(
        r#"ip link set lo up && {limit} exec unshare --map-user=1000 --map-group=1000 "$@""#
    );
    let mut shell = node::isolated("sh");
    shell.args(["-c", &script, "sh"]).arg(program);
    shell
}
