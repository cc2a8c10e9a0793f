//! `cargo xtask interop`: other people's clients and servers, against the real binary.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::client::Client;
use crate::http::Server;
use crate::node;
use crate::shell::{
    NPM, PYTHON, Run, both, cargo, command, copy_tree, python_in, root, target_dir,
};
use crate::target::WASM;

const CLIENT_LIMIT: Duration = Duration::from_secs(300);

pub(crate) fn run() -> Result<()> {
    for (program, flag, needs) in [
        ("node", "--version", "Node.js 24"),
        (NPM, "--version", "npm"),
        (PYTHON, "--version", "Python 3.10"),
        ("go", "version", "Go 1.22"),
        ("nginx", "-v", "nginx 1.20"),
        ("initdb", "--version", "PostgreSQL 14"),
    ] {
        command(program)
            .arg(flag)
            .read()
            .with_context(|| format!("interop needs {needs} or later on the PATH"))?;
    }
    let work = target_dir().join("interop");
    fs::create_dir_all(work.join("guests"))?;
    crate::tools()?;
    let runner = crate::build_runner(false)?;
    let built = crate::build_guests(&["test-guests"])?;
    for (guest, name) in [("legacy.wasm", "old.wasm"), ("conformance.wasm", "new.wasm")] {
        fs::copy(built.join(guest), work.join("guests").join(name))?;
    }
    let (rust, [typescript, python]) = both(
        || rust(&work),
        || {
            let clients = [typescript(&work)?, python(&work)?];
            build_go_guest(&work)?;
            Ok(clients)
        },
    )?;

    let serve = || {
        let mut serve = crate::serve(&runner, &work);
        serve.args([root().join("tools"), work.join("guests")]);
        serve
    };
    // This compiles the guests too, which in a debug build would outlast the clients' patience.
    let remote = Server::runner(&mut serve())?;
    for mut client in [rust, typescript, python] {
        client
            .env("MCP_URL", remote.url())
            .arg(&runner)
            .args(serve().get_args())
            .run_within(CLIENT_LIMIT)?;
    }
    go_keeps_reading(Client::connect(&mut serve())?)?;
    crate::replicas::run(&runner, &built, &work)?;
    examples(&runner, &built, &work)?;
    node::run_cases_natively()?;
    crate::python::run_cases_natively()?;
    differential(&runner, &work)?;
    libraries(&runner, &work)?;
    crate::templates::run(&runner, &work, &remote)
}

/// Official servers, directly and through the runner.
fn differential(runner: &Path, work: &Path) -> Result<()> {
    node::build(runner)?;
    let script = work.join("typescript/differential/main.js");
    command("node").arg(&script).arg("fetch").arg(runner).args(node::folder_flags()).run()?;
    node::isolated("node").arg(&script).arg("compare").arg(runner).args(node::folder_flags()).run()
}

/// The libraries that servers depend on most, on Node.js and in the sandbox.
fn libraries(runner: &Path, work: &Path) -> Result<()> {
    let script = work.join("typescript/libraries/main.js");
    for (mut node, step) in [(command("node"), "fetch"), (node::isolated("node"), "compare")] {
        node.arg(&script).arg(step).arg(source("libraries"));
        node.arg(runner).args(node::folder_flags()).run()?;
    }
    Ok(())
}

fn examples(runner: &Path, guests: &Path, work: &Path) -> Result<()> {
    // Selected as in `build_runner`, and for the same reason.
    cargo(&["build", "--workspace", "--test", "integration", "--example", "embed"]).run()?;
    let mut embed = command(target_dir().join("debug/examples/embed"));
    embed.env("XDG_CACHE_HOME", work).env("XDG_DATA_HOME", work).run_within(CLIENT_LIMIT)?;
    let go = || {
        let mut go = command("go");
        go.current_dir(root().join("runner/examples/gohost"));
        go
    };
    go().arg("vet").run()?;
    let mut host = go();
    host.args(["run", "-buildvcs=false", "."])
        .arg(runner)
        .args(["slides.wasm", "loud_slides.wasm", "echo.wasm"].map(|it| guests.join(it)));
    host.arg("--cache-dir")
        .arg(work.join("cache"))
        .arg("--artifact-dir")
        .arg(work.join("artifacts"))
        .run_within(CLIENT_LIMIT)
}

/// While one handler sleeps, the guest must still hear a cancel and take the next call.
fn go_keeps_reading(mut client: Client) -> Result<()> {
    let params = json!({ "name": "go__sleep", "arguments": { "ms": 3_600_000 }, "_meta": { "progressToken": 1 } });
    let id = client.send("tools/call", params)?;
    ensure!(client.message()?["method"] == "notifications/progress");
    client.cancel(id)?;
    ensure!(
        client.call("go__sleeping", json!({}))?[0]["text"] == "somebody",
        "the Go guest was restarted"
    );
    println!("ok: Go guest, reading while a handler sleeps");
    Ok(())
}

fn build_go_guest(work: &Path) -> Result<()> {
    let go = |arguments: &[&str]| {
        let mut go = command("go");
        go.current_dir(source("go"))
            .envs([("GOOS", "wasip1"), ("GOARCH", "wasm"), ("CGO_ENABLED", "0")])
            .args(arguments);
        go
    };
    go(&["vet"]).run()?;
    go(&["build", "-buildvcs=false", "-o"]).arg(work.join("guests/go.wasm")).run()
}

/// Cargo, in the workspace of the programs on rmcp.
pub(crate) fn rmcp(arguments: &[&str]) -> Command {
    let mut cargo = cargo(arguments);
    cargo.current_dir(source("rust")).env("CARGO_TARGET_DIR", rmcp_target_dir());
    cargo
}

pub(crate) fn rmcp_target_dir() -> PathBuf {
    target_dir().join("interop/rust")
}

/// Builds the guest too, and returns the client.
fn rust(work: &Path) -> Result<Command> {
    let out = rmcp_target_dir();
    rmcp(&["build", "--bin", "client"]).run()?;
    rmcp(&["build", "--bin", "guest", "--target", WASM]).run()?;
    fs::copy(out.join(WASM).join("debug/guest.wasm"), work.join("guests/rmcp.wasm"))?;
    Ok(command(out.join("debug/client")))
}

/// Holds the TypeScript and Python here, and that of the templates, to their usual tools.
pub(crate) fn lint() -> Result<()> {
    let work = target_dir().join("interop");
    typescript(&work)?;
    let folders = [
        "interop/libraries",
        "interop/typescript",
        "runner/runtimes",
        "runner/templates",
        "runner/tests/node",
        "runner/tests/npm",
        "xtask/dist",
    ];
    let mut oxlint = command(NPM);
    oxlint.current_dir(work.join("typescript")).args(["exec", "--", "oxlint", "--deny-warnings"]);
    oxlint.args(folders.map(|folder| root().join(folder))).run()?;
    let launcher = work.join("typescript/runner.cjs");
    fs::copy(root().join("xtask/dist/runner.cjs"), &launcher)?;
    let mut tsc = command(NPM);
    tsc.current_dir(work.join("typescript")).args([
        "exec",
        "--",
        "tsc",
        "--ignoreConfig",
        "--noEmit",
    ]);
    tsc.args(["--allowJs", "--checkJs", "--strict", "--types", "node"]).arg(launcher).run()?;

    python(&work)?;
    let own = ["client.py", "guest.py", "native.py"].map(|file| source("python").join(file));
    for tool in [&["-m", "ruff", "check", "--no-cache"][..], &["-m", "mypy", "--strict"]] {
        let mut python = python_in(&work.join("python"));
        python.current_dir(work.join("python")).args(tool).args(&own);
        python.arg(root().join("runner/templates/python/server.py")).run()?;
    }
    Ok(())
}

/// Installs and compiles, and returns the client.
pub(crate) fn typescript(work: &Path) -> Result<Command> {
    let dir = work.join("typescript");
    copy_tree(&source("typescript"), &dir)?;
    let npm = |arguments: &[&str]| command(NPM).current_dir(&dir).args(arguments).run();
    npm(&["install", "--no-audit", "--no-fund", "--loglevel=error"])?;
    npm(&["exec", "--", "tsc"])?;
    let mut client = command("node");
    client.arg(dir.join("client.js"));
    Ok(client)
}

/// Installs, and returns the client.
pub(crate) fn python(work: &Path) -> Result<Command> {
    let environment = work.join("python");
    command(PYTHON).args(["-m", "venv"]).arg(&environment).run()?;
    let install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r"];
    python_in(&environment).args(install).arg(source("python").join("requirements.txt")).run()?;
    let mut client = python_in(&environment);
    client.current_dir(&environment).arg(source("python").join("client.py"));
    Ok(client)
}

pub(crate) fn source(language: &str) -> PathBuf {
    root().join("interop").join(language)
}
