//! `cargo xtask demo`: from a fresh checkout to a picture, a published server and a deadlock.

use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::client::Client;
use crate::shell::{Run, command, root, target_dir};
use crate::{node, prerequisites};

const SERVER: &str = "npm:@modelcontextprotocol/server-filesystem@2026.8.31";

const SLIDES: [(&str, &[&str]); 3] = [
    ("Every call ends, and says how", &[]),
    (
        "A reader that cannot stop",
        &[
            "A guest's stdin, stdout and stderr are the runner's own bounded pipes",
            "stderr is always drained, and long lines are cut at 64 KiB",
            "A guest that traps, spins or stalls fails its call with the cause",
        ],
    ),
    ("Results of any size", &["Large blocks become links", "Nothing is cut silently"]),
];

pub(crate) fn run() -> Result<()> {
    prerequisites::ensure()?;
    crate::tools()?;
    let loud_guest = crate::build_guests(&["test-guests"])?.join("loud_slides.wasm");
    let runner = crate::build_runner(true)?;
    let out = target_dir().join("demo");
    fs::create_dir_all(&out)?;
    node::build(&runner)?;
    make_deck(&runner, &out)?;
    show_client_lines(&runner);
    call_published_server(&runner)?;
    replay_incident(&runner, &loud_guest, &out)
}

fn show_client_lines(runner: &Path) {
    let tools = root().join("tools").join("*.wasm");
    let entry =
        json!({ "mcpServers": { "runner": { "command": runner, "args": ["serve", tools] } } });
    println!("\nTo use these tools, paste this into your MCP client's configuration:\n\n{entry:#}");
    println!(
        "\nor, for Claude Code:\n\n  claude mcp add runner -- \"{}\" serve \"{}\"",
        runner.display(),
        tools.display()
    );
}

fn call_published_server(runner: &Path) -> Result<()> {
    println!("\nThe official filesystem server, unmodified, is granted one folder to read.");
    let call = |tool: &[&str]| {
        let grant = ["--dir", "sample-tools::/tools", "--arg", "/tools"];
        println!("$ runner call {SERVER} {} {}", tool.join(" "), grant.join(" "));
        let mut call = command(runner);
        call.args(["call", SERVER]).args(tool).args(grant).args(node::folder_flags());
        call
    };
    call(&["list_directory", "path=/tools"]).run()?;
    let written = call(&["write_file", "path=/tools/note.txt", "content=hello"]).status()?;
    ensure!(written.code() == Some(1), "the sandbox should have refused that");
    Ok(())
}

fn make_deck(runner: &Path, out: &Path) -> Result<()> {
    println!("\n$ runner serve tools/*.wasm");
    let mut client =
        Client::connect(command(runner).args(["serve", "tools/*.wasm", "--log-level", "warn"]))?;
    let mut call = |tool: &str, arguments: Value| {
        let content = client.call(tool, arguments)?;
        println!(
            "  {tool}: {}",
            content[0]["text"].as_str().unwrap_or("a picture, and a link to it at full size")
        );
        anyhow::Ok(content)
    };
    call("slides__create_presentation", json!({ "title": "runner" }))?;
    for (title, bullets) in SLIDES {
        call(
            "slides__add_slide",
            json!({ "presentation": 1, "title": title, "bullets": bullets }),
        )?;
    }
    let content = call("slides__preview_slide", json!({ "presentation": 1, "slide": 2 }))?;
    let full = client.request("resources/read", json!({ "uri": content[1]["uri"] }))?;
    for (name, data) in
        [("preview.png", &content[0]["data"]), ("slide.png", &full["contents"][0]["blob"])]
    {
        fs::write(
            out.join(name),
            BASE64_STANDARD.decode(data.as_str().context("no picture came back")?)?,
        )?;
        println!("  saved {}", out.join(name).display());
    }
    Ok(())
}

fn replay_incident(runner: &Path, guest: &Path, out: &Path) -> Result<()> {
    let check = |arguments: &[&str]| {
        let mut check = command(runner);
        check
            .arg("check")
            .arg(guest)
            .args(["--call=preview_slide", "--pipe=macos", "--json"])
            .args(arguments);
        // It exits with 1, since it finds what it should.
        let output = check.current_dir(out).output()?;
        serde_json::from_slice::<Value>(&output.stdout)
            .with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())
    };
    // This compiles the guest too, so the times below are those of the runs.
    check(&["--reader=scanner", "--reader=drains", "--report=incident.html"])?;

    println!("\nA slide server logs its whole reply as one line, into a 16 KiB pipe.");
    for (reader, host) in [
        ("scanner", "A host whose reader quits on a 64 KiB line"),
        ("drains", "The runner's drain"),
    ] {
        let began = Instant::now();
        let run = check(&["--reader", reader])?["runs"][0].take();
        println!(
            "  {host}: {} in {:.2} s",
            run["outcome"].as_str().unwrap_or_default(),
            began.elapsed().as_secs_f64()
        );
        run["cause"]
            .as_str()
            .iter()
            .flat_map(|chain| chain.split("; "))
            .for_each(|wait| println!("    {wait}"));
    }
    println!("  saved {}", out.join("incident.html").display());
    Ok(())
}
