//! Ten published servers in one runner, against ten processes of Node.js.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::published::{SERVERS, official, script_of, serving};
use super::report::{Target, time};
use super::{Contender, ROUNDS, Times};
use crate::client::Client;
use crate::node;
use crate::process::usage;
use crate::shell::{Run, command};

/// With the official servers these make ten. Each has a call, which gets as far as the network.
const MORE: [(&str, &str, &str); 6] = [
    ("@modelcontextprotocol/server-github@2025.4.8", "search_repositories", r#"{"query":"tea"}"#),
    ("@notionhq/notion-mcp-server@2.5.2", "API-get-self", "{}"),
    ("@upstash/context7-mcp@4.7.1", "resolve-library-id", r#"{"query":"tea","libraryName":"tea"}"#),
    ("airtable-mcp-server@1.14.0", "list_bases", "{}"),
    ("firecrawl-mcp@3.26.0", "firecrawl_scrape", r#"{"url":"https://example.com"}"#),
    ("tavily-mcp@0.2.22", "tavily_search", r#"{"query":"tea"}"#),
];

const KEYS: [&str; 3] = ["AIRTABLE_API_KEY", "FIRECRAWL_API_KEY", "TAVILY_API_KEY"];

/// Each one's package, its call, and the call's arguments.
pub(super) fn all() -> impl Iterator<Item = (String, &'static str, &'static str)> {
    let officials = SERVERS.map(|(name, tool, arguments, _)| (official(name), tool, arguments));
    officials
        .into_iter()
        .chain(MORE.map(|(package, tool, arguments)| (package.into(), tool, arguments)))
}

pub(super) fn add(runner: &Path, folder: &Path) -> Result<()> {
    for (package, ..) in all() {
        let mut add = command(runner);
        add.args(["add", &format!("npm:{package}")]).args(node::folder_flags());
        add.args(KEYS.map(|key| format!("--env={key}=made-up")));
        add.arg("--config").arg(folder.join("ten/runner.toml")).read()?;
    }
    Ok(())
}

/// Prints its rows.
pub(super) fn measure(runner: &Path, folder: &Path) -> Result<()> {
    let mut ten = serving(runner, folder);
    ten.command.arg("--config").arg(folder.join("ten/runner.toml"));
    all_called(&mut ten, folder)?;
    listed(&mut ten)
}

fn all_called(ten: &mut Contender, folder: &Path) -> Result<()> {
    let (mut ours, mut native) = (0.0, 0.0);
    // A first start fills the cache, and a second saves the memory.
    for _ in 0..3 {
        let mut client = ten.connect()?;
        let names = tool_names(&mut client)?;
        for (package, tool, arguments) in all() {
            let name = names.iter().find(|name| name.ends_with(&format!("__{tool}")));
            let answer = call(&mut client, name.context("a tool was not listed")?, arguments)?;
            ensure!(!answer.to_string().contains("was not run"), "{package} gave {answer}");
        }
        ours = usage(client.server.id())?.resident_mib;
    }
    for (package, tool, arguments) in all() {
        let mut server = Contender::new(command("node"), Some(script_of(folder, &package)?));
        server.command.envs(KEYS.map(|key| (key, "made-up"))).env("DO_NOT_TRACK", "1");
        server.quiet();
        let mut client = server.connect()?;
        tool_names(&mut client)?;
        call(&mut client, tool, arguments)?;
        native += usage(client.server.id())?.resident_mib;
        client.server.kill()?;
    }
    let target = Target::at_most(ours / native, Some(0.35), "x");
    println!(
        "| Ten servers, each called once: resident memory | {ours:.0} MiB | {native:.0} MiB | {target} |"
    );
    Ok(())
}

fn listed(ten: &mut Contender) -> Result<()> {
    let (mut times, mut resident) = (Vec::new(), 0.0);
    for _ in 0..2 * ROUNDS {
        let began = Instant::now();
        let mut client = ten.connect()?;
        let names = tool_names(&mut client)?;
        times.push(began.elapsed());
        resident = usage(client.server.id())?.resident_mib;
        let mut guests: Vec<_> =
            names.iter().filter_map(|it| Some(it.split_once("__")?.0)).collect();
        guests.retain(|&guest| guest != "runner");
        guests.dedup();
        ensure!(guests.len() == 10, "only these were listed: {guests:?}");
    }
    let took = Times::new(times).median();
    let target = Target::at_most(took.as_secs_f64() * 1e3, Some(50.0), " ms");
    println!(
        "| Ten servers, none called: start to their list of tools | {} | | {target} |",
        time(took)
    );
    let target = Target::at_most(resident, Some(30.0), " MiB");
    println!("| Ten servers, none called: resident memory | {resident:.1} MiB | | {target} |");
    Ok(())
}

fn tool_names(client: &mut Client) -> Result<Vec<String>> {
    let listing = client.request("tools/list", json!({}))?;
    let tools = listing["tools"].as_array().context("no tools were listed")?;
    Ok(tools.iter().filter_map(|tool| Some(tool["name"].as_str()?.into())).collect())
}

/// Returns the answer, which may be a failure.
fn call(client: &mut Client, tool: &str, arguments: &str) -> Result<Value> {
    let params = json!({ "name": tool, "arguments": arguments.parse::<Value>()? });
    let id = client.send("tools/call", params)?;
    loop {
        let message = client.message()?;
        if message["id"] == id && message["method"].is_null() {
            return Ok(message);
        }
    }
}
