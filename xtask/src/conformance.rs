//! `cargo xtask conformance` and `cargo xtask schemas`: the protocol, by its own publishers' measure.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::http::Server;
use crate::shell::{NPM, Run, cargo, command, target_dir};

const SUITE: &str = "@modelcontextprotocol/conformance@0.2.0-alpha.12";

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

    let mut serve = crate::serve(&crate::build_runner(false)?, &work);
    let server = Server::runner(serve.arg(&fixture).arg("--no-prefix"))?;
    for revision in ["2025-11-25", "2026-07-28"] {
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
