//! Takes each template from `runner new` to a call, and has Python and TypeScript use every grant.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::client::Client;
use crate::http::Server;
use crate::node;
use crate::shell::{NPM, Run, both, command, copy_tree, put_on_path, python_in, root};

pub(crate) fn run(runner: &Path, work: &Path, page: &Server) -> Result<()> {
    let try_out = |compiled, script| {
        new_to_call(runner, work, compiled)?;
        new_to_call(runner, work, script)?;
        use_grants(runner, work, &build_server(runner, work, script)?, page)?;
        println!(
            "ok: a {script} guest reads a variable, a file and a page, reports progress and is cancelled"
        );
        Ok(())
    };
    both(|| try_out("rust", "python"), || try_out("go", "typescript"))?;
    let released = |language| build_released(runner, work, language);
    both(|| released("rust"), || released("typescript"))?;
    Ok(())
}

/// A project that the first release wrote still builds, and its guest answers.
fn build_released(runner: &Path, work: &Path, language: &str) -> Result<()> {
    let project = work.join(format!("released-{language}"));
    copy_tree(&root().join("runner/tests/released/projects").join(language), &project)?;
    let guest = command(runner).arg("build").arg(&project).args(node::folder_flags()).read()?;
    let mut call = command(runner);
    call.args(["call", &guest, "repeat", "text=a", "times=2", "--timeout=10min", "--cache-dir"]);
    ensure!(call.arg(work.join("cache")).read()? == "aa");
    println!("ok: a released {language} project still builds");
    Ok(())
}

fn new_to_call(runner: &Path, work: &Path, language: &str) -> Result<()> {
    let project = create(runner, work, language)?;
    let guest = command(runner).arg("build").arg(&project).args(node::folder_flags()).read()?;
    test_and_lint(runner, &project, work, language)?;
    let arguments = json!({ "text": "ab", "times": 100_000 }).to_string();
    let cached = |subcommand: &str| {
        let mut runner = command(runner);
        runner.args([subcommand, &guest, "--cache-dir"]).arg(work.join("cache"));
        runner
    };
    cached("check").args(["--call", "repeat", "--args", &arguments]).read()?;
    // In a debug build, compiling an interpreter can outlast the default.
    let reply = cached("call").args(["repeat", &arguments, "--timeout=10min"]).read()?;
    ensure!(reply == "ab".repeat(100_000));
    println!("ok: the {language} template, from new to a 200 KB reply");
    Ok(())
}

pub(crate) fn create(runner: &Path, work: &Path, language: &str) -> Result<PathBuf> {
    let project = project(work, language);
    if project.exists() {
        fs::remove_dir_all(&project)?;
    }
    command(runner).args(["new", "--lang", language]).arg(&project).read()?;
    Ok(project)
}

/// Builds interop's own server in the project of that language, and returns the guest.
pub(crate) fn build_server(runner: &Path, work: &Path, language: &str) -> Result<PathBuf> {
    let (project, guest) = (project(work, language), work.join(format!("{language}.wasm")));
    let file = if language == "python" { "guest.py" } else { "server.ts" };
    fs::copy(root().join("interop").join(language).join(file), project.join(file))?;
    command(runner)
        .arg("build")
        .arg(project)
        .args(["--entry", file, "--out"])
        .arg(&guest)
        .args(node::folder_flags())
        .read()?;
    Ok(guest)
}

pub(crate) fn project(work: &Path, language: &str) -> PathBuf {
    work.join(format!("new-{language}"))
}

/// Runs the project's own test, and holds it to the language's usual tools.
fn test_and_lint(runner: &Path, project: &Path, work: &Path, language: &str) -> Result<()> {
    let run = |mut program: Command, arguments: &str| {
        put_on_path(&mut program, runner)?;
        program.env("XDG_CACHE_HOME", work.join("project-cache"));
        program.current_dir(project).args(arguments.split(' ')).run()
    };
    match language {
        "rust" => ["test -q", "clippy -q --all-targets -- -D warnings"]
            .into_iter()
            .try_for_each(|it| run(command("cargo"), it)),
        "go" => ["vet", "test"].into_iter().try_for_each(|it| run(command("go"), it)),
        "python" => run(python_in(&work.join("python")), "-m unittest"),
        _ => run(command(NPM), "test --silent"),
    }
}

fn use_grants(runner: &Path, work: &Path, guest: &Path, page: &Server) -> Result<()> {
    let data = tempfile::tempdir()?;
    fs::write(data.path().join("note"), "é")?;
    let mut serve = crate::serve(runner, work);
    serve
        .arg(guest)
        .args(["--no-prefix", "--timeout=10min", "--env=GREETING=hello", "--allow-host"])
        .arg(format!("127.0.0.1:{}", page.port));
    let mut client =
        Client::connect(serve.arg("--dir-rw").arg(format!("{}::/data", data.path().display())))?;
    let gathered = client.call("gather", json!({ "url": page.url().replace("mcp", "healthz") }))?;
    ensure!(gathered[0]["text"] == "hello é0 ok\n", "{gathered}");

    let id =
        client.send("tools/call", json!({ "name": "toil", "_meta": { "progressToken": 1 } }))?;
    while client.message()?["method"] != "notifications/progress" {}
    client.cancel(id)?;
    ensure!(
        client.call("cancelled", json!({}))?[0]["text"] == "1",
        "the guest did not see the cancel"
    );
    Ok(())
}
