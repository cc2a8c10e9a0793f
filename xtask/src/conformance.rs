//! `cargo xtask conformance` and `cargo xtask schemas`: the protocol, by its own publishers' measure.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::http::Server;
use crate::shell::{NPM, Run, cargo, command, target_dir};
use crate::{interop, node};

const SUITE: &str = "@modelcontextprotocol/conformance@0.2.0-alpha.12";

const REVISIONS: [&str; 2] = ["2025-11-25", "2026-07-28"];

pub(crate) fn run() -> Result<()> {
    const NEEDS: &str = "the conformance suite needs Node.js 22 or later on the PATH";
    let version = command("node").arg("--version").read().context(NEEDS)?;
    ensure!(*version >= *"v22", "{NEEDS}");
    let (work, fixture) =
        (target_dir().join("conformance"), target_dir().join("fixtures/conformance.wasm"));
    fs::create_dir_all(&work)?;
    fs::create_dir_all(target_dir().join("fixtures"))?;
    fs::copy(crate::build_guests(&["test-guests"])?.join("conformance.wasm"), &fixture)?;
    fs::write(work.join("package.json"), "{}")?;
    command(NPM)
        .current_dir(&work)
        .args(["install", "--no-audit", "--no-fund", "--loglevel=error", SUITE])
        .run()?;

    let runner = crate::build_runner(false)?;
    let mut serve = crate::serve(&runner, &work);
    let server = Server::runner(serve.arg(&fixture).arg("--no-prefix"))?;
    for revision in REVISIONS {
        let mut suite = command(NPM);
        suite.current_dir(&work).args([
            "exec",
            "--",
            "conformance",
            "server",
            "--requirements",
            revision,
        ]);
        suite.arg("--url").arg(server.url()).run_within(Duration::from_secs(600))?;
    }
    as_a_client(&runner, &work)
}

/// The suite starts the servers, and a script has the runner reach each as a remote server.
fn as_a_client(runner: &Path, work: &Path) -> Result<()> {
    let scripts = target_dir().join("interop");
    interop::typescript(&scripts)?;
    node::build_remote_guest(runner)?;
    let script = scripts.join("typescript/hosted/conformance_client.js");
    let client = format!(
        "node {} {} {}",
        script.display(),
        runner.display(),
        node::folder_flags().join(" ")
    );
    for revision in REVISIONS {
        node::forget_data()?;
        let mut suite = node::isolated("sh");
        suite
            .args(["-c", r#"ip link set lo up && exec "$@""#, "sh"])
            .arg(work.join("node_modules/.bin/conformance"));
        suite.args([
            "client",
            "--timeout=300000",
            "--requirements",
            revision,
            "--command",
            &client,
        ]);
        suite.current_dir(work).run_within(Duration::from_secs(900))?;
    }
    Ok(())
}

/// `folder` holds `REVISION.json` for each of the five revisions.
pub(crate) fn schemas(folder: &Path) -> Result<()> {
    let folder =
        fs::canonicalize(folder).with_context(|| format!("cannot open {}", folder.display()))?;
    crate::target::ensure()?;
    cargo(&["test", "--workspace", "--test", "integration", "--", "--ignored", "schemas::"])
        .env("MCP_SCHEMAS", folder)
        .run()
}
