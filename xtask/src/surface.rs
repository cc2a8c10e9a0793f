//! `cargo xtask surface`: whatever a release has offered to programs, and has shown in its manual, must still be there.
//!
//! The surface is a sorted list with a line for each flag, key, route, metric and public item.

mod items;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::http::{Connection, Server};
use crate::shell::{Run, command, root, target_dir};

type Surface = BTreeSet<String>;

/// A route can only be found by asking for it.
const ROUTES: [&str; 4] = ["/healthz", "/mcp", "/metrics", "/readyz"];

/// The words that come before the name of a public item.
const KINDS: [&str; 10] =
    ["const", "enum", "field", "fn", "impl", "struct", "trait", "type", "use", "variant"];

pub(crate) fn check() -> Result<()> {
    let surface = of(root(), &crate::build_runner(false)?)?;
    let released = fs::read_to_string(record_file())?;
    ensure!(!released.is_empty(), "the record is empty");
    let gone: Vec<_> = released.lines().filter(|line| !surface.contains(*line)).collect();
    ensure!(gone.is_empty(), "these were released, and are gone or changed:\n{}", gone.join("\n"));
    println!("ok: all {} released items are still there", released.lines().count());
    Ok(())
}

/// Adds the surface of a release to the record, given its checkout and its binary.
pub(crate) fn record(checkout: &Path, runner: &Path) -> Result<()> {
    let mut surface = of(checkout, runner)?;
    let manual = words_of_manual(checkout)?;
    surface.retain(|line| is_shown(line, &manual));
    surface.extend(fs::read_to_string(record_file())?.lines().map(String::from));
    Ok(fs::write(record_file(), surface.into_iter().map(|line| line + "\n").collect::<String>())?)
}

/// Those of its pages, and of the projects that `runner new` writes.
fn words_of_manual(checkout: &Path) -> Result<BTreeSet<String>> {
    let mut list = command("git");
    list.current_dir(checkout).args(["ls-files", "README.md", "docs/*.md"]);
    let mut words = BTreeSet::new();
    for file in list.arg("runner/templates/rust").read()?.lines() {
        words.extend(words_in(&fs::read_to_string(checkout.join(file))?).map(String::from));
    }
    Ok(words)
}

fn words_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
    words.map(|word| word.trim_start_matches('-')).filter(|word| !word.is_empty())
}

/// The WIT is always kept, since guests that are already built depend on it.
fn is_shown(line: &str, manual: &BTreeSet<String>) -> bool {
    let has = |word: &str| manual.contains(word);
    let words: Vec<_> = words_in(line).collect();
    match words[..] {
        ["wit", ..] => true,
        ["metric", name, ..] => {
            manual.iter().any(|word| word.contains(name.trim_start_matches("runner_")))
        }
        ["command" | "flag" | "key" | "route", .., name] => has(name),
        _ if line.contains("__private") => false,
        // A member is named after its type. An `impl` needs both its trait and its type.
        _ => {
            match words.iter().position(|word| KINDS.contains(word)).map(|start| &words[start..]) {
                Some(["field" | "variant", _, name, ..]) => has(name),
                Some(["impl", name, .., target]) => has(name) && has(target),
                Some([_, name, ..]) => has(name),
                _ => true,
            }
        }
    }
}

fn record_file() -> PathBuf {
    root().join("runner/tests/released/surface.txt")
}

fn of(checkout: &Path, runner: &Path) -> Result<Surface> {
    let mut surface = Surface::new();
    add_flags(runner, &[], &mut surface)?;
    let schema = fs::read_to_string(checkout.join("docs/runner.schema.json"))?;
    add_keys(&schema.parse()?, "", &mut surface);
    add_routes_and_metrics(runner, &mut surface)?;
    for (name, folder) in
        [("runner", "runner"), ("guest_sdk", "guest-sdk"), ("guest_sdk", "guest-sdk/macros")]
    {
        items::add(name, &checkout.join(folder).join("src/lib.rs"), &mut surface)?;
    }
    let wit = fs::read_to_string(checkout.join("wit/deps/runner-host/host.wit"))?;
    let declarations =
        wit.lines().map(str::trim).filter(|it| it.len() > 1 && !it.starts_with("//"));
    surface.extend(declarations.map(|line| format!("wit {line}")));
    Ok(surface)
}

/// Those of the command `words`, and of the commands under it.
fn add_flags(runner: &Path, words: &[&str], surface: &mut Surface) -> Result<()> {
    let help = command(runner).args(words).arg("-h").read()?;
    let name = [&["runner"], words].concat().join(" ");
    surface.insert(format!("command {name}"));
    let mut heading = "";
    for line in help.lines() {
        let indent = line.len() - line.trim_start().len();
        let mut terms = line.split([' ', ',']).filter(|term| !term.is_empty());
        match (indent, terms.clone().next()) {
            (0, Some(_)) => heading = line,
            (2, Some(word)) if heading == "Commands:" && word != "help" => {
                add_flags(runner, &[words, &[word]].concat(), surface)?;
            }
            (2 | 6, Some(_)) => {
                while let Some(flag) = terms.next().filter(|term| term.starts_with('-')) {
                    surface.insert(format!("flag {name} {flag}"));
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// `place` is where in the JSON Schema of runner.toml this part is.
fn add_keys(schema: &Value, place: &str, surface: &mut Surface) {
    for (key, _) in schema["properties"].as_object().into_iter().flatten() {
        surface.insert(format!("key {place}/{key}"));
    }
    for (key, part) in schema.as_object().into_iter().flatten() {
        let step = if key == "properties" { String::new() } else { format!("/{key}") };
        add_keys(part, &format!("{place}{step}"), surface);
    }
}

fn add_routes_and_metrics(runner: &Path, surface: &mut Surface) -> Result<()> {
    let echo = crate::build_guests(&["echo"])?.join("echo.wasm");
    let server = Server::runner(crate::serve(runner, &target_dir().join("surface")).arg(echo))?;
    let mut connection = Connection::open(server.port)?;
    connection.call("echo__echo", json!({ "text": "" }))?;
    for route in ROUTES {
        connection.get(route)?;
        if connection.head.split(' ').nth(1).context("there is no status")? != "404" {
            surface.insert(format!("route {route}"));
        }
    }
    let metrics = connection.get("/metrics")?;
    let types = metrics.lines().filter_map(|line| line.strip_prefix("# TYPE "));
    surface.extend(types.map(|metric| format!("metric {metric}")));
    Ok(())
}
