//! `cargo xtask package`: installs the runner as a user would, and uses it with no checkout.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use toml_edit::DocumentMut;

use crate::shell::{Run, cargo, command, copy_tree, root, target_dir};

/// The second half needs its changes committed.
pub(crate) fn run() -> Result<()> {
    crate::target::ensure()?;
    let (outside, name) =
        (tempfile::tempdir()?, concat!("wasi-mcp-runner-", env!("CARGO_PKG_VERSION")));
    cargo(&["package", "--package", "wasi-mcp-runner", "--no-verify", "--allow-dirty"]).run()?;
    command("tar")
        .current_dir(&outside)
        .arg("xzf")
        .arg(target_dir().join(format!("package/{name}.crate")))
        .run()?;
    let git = format!("file://{}", root().display());
    let profiles = format!("--config={}", write_profiles(outside.path())?.display());
    // As git on Windows does it: each link is a small file.
    let clone = ["clone", "--quiet", "--config=core.symlinks=false", &git, "linkless"];
    in_folder(outside.path(), "git".as_ref(), &clone).run()?;
    in_folder(
        &outside.path().join("linkless"),
        "cargo".as_ref(),
        &["build", "--locked", &profiles],
    )
    .run()?;
    println!("ok: a checkout with no symbolic links builds");
    for (label, source) in
        [("crate", &["--path", name][..]), ("git", &["--git", &git, "wasi-mcp-runner"])]
    {
        let home = outside.path().join(label);
        in_folder(
            outside.path(),
            "cargo".as_ref(),
            &["install", "--debug", "--locked", &profiles, "--root", label],
        )
        .args(source)
        .run()?;
        if label == "crate" {
            fs::remove_dir_all(outside.path().join(name))?;
        }
        try_out(&home)?;
        println!("ok: installed from the {label}");
    }
    try_released_lab(&outside.path().join("crate"))
}

/// The workspace's profiles as a file of settings, since a packaged crate has none. Without them,
/// Cranelift would take ten minutes over a runtime.
fn write_profiles(folder: &Path) -> Result<PathBuf> {
    let mut settings: DocumentMut = fs::read_to_string(root().join("Cargo.toml"))?.parse()?;
    settings.retain(|table, _| table == "profile");
    // Only the runner is built anew for each source.
    settings["profile"]["dev"]["package"]["wasi-mcp-runner"]["opt-level"] = toml_edit::value(0);
    let file = folder.join("profiles.toml");
    fs::write(&file, settings.to_string())?;
    Ok(file)
}

/// A project from the first release runs its backpressure test in `runner::lab`.
fn try_released_lab(home: &Path) -> Result<()> {
    let project = home.join("released");
    copy_tree(&root().join("runner/tests/released/projects/rust"), &project)?;
    let build = ["build", "--out=greeter.wasm"];
    in_folder(&project, &home.join("bin/runner"), &build).read()?;
    in_folder(&project, "cargo".as_ref(), &["test", "--features", "lab"]).run()
}

fn try_out(home: &Path) -> Result<()> {
    let runner = |arguments: &[&str]| in_folder(home, &home.join("bin/runner"), arguments).read();
    runner(&["new", "greeter"])?;
    runner(&["build", "greeter"])?;
    ensure!(runner(&["call", "greeter/greeter.wasm", "repeat", "text=a", "times=2"])? == "aa");
    ensure!(runner(&["samples"])?.lines().count() == 4);
    let mut client = crate::client::Client::connect(&mut in_folder(
        home,
        &home.join("bin/runner"),
        &["serve", "tools/echo.wasm"],
    ))?;
    ensure!(client.call("echo__echo", serde_json::json!({ "text": "a" }))?[0]["text"] == "a");

    // These build the runtimes from the sources that the binary carries.
    let folders = ["--config=conf/runner.toml", "--data-dir=data", "--timeout=1h"];
    runner(
        &[&["add", "npm:@modelcontextprotocol/server-memory@2026.8.31"], &folders[..]].concat(),
    )?;
    ensure!(
        runner(&[&["call", "memory", "read_graph"], &folders[..]].concat())?.contains("entities")
    );
    runner(&[&["add", "pypi:mcp-server-time"], &folders[..]].concat())?;
    let call = ["call", "time", "get_current_time", "timezone=Asia/Tokyo"];
    ensure!(runner(&[&call, &folders[..]].concat())?.contains("+09:00"));
    Ok(())
}

/// All builds share one folder, and are made as quick as they can be.
fn in_folder(dir: &Path, program: &Path, arguments: &[&str]) -> std::process::Command {
    let (mut command, shared) = (command(program), target_dir().join("package/builds"));
    command
        .current_dir(dir)
        .args(arguments)
        .env("CARGO_TARGET_DIR", &shared)
        .env("XDG_CACHE_HOME", &shared);
    command.envs([("CARGO_PROFILE_DEV_OPT_LEVEL", "0"), ("CARGO_PROFILE_DEV_DEBUG", "false")]);
    command
}
