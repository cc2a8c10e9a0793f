//! Published npm servers, against the same packages on Node.js.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::report::{Report, Target, time};
use super::{Bench, Contender, ROUNDS, Times, expect, take_turns, ten};
use crate::client::Client;
use crate::node;
use crate::process::{Usage, usage};
use crate::shell::{NPM, Run, command};

/// The official servers are released together.
const VERSION: &str = "2026.8.31";

/// Each server's name, a small call, and some text of its answer.
pub(super) const SERVERS: [(&str, &str, &str, &str); 4] = [
    ("memory", "search_nodes", r#"{"query":"tea"}"#, "entities"),
    ("filesystem", "list_allowed_directories", "{}", "Allowed"),
    ("everything", "echo", r#"{"message":"hello"}"#, "hello"),
    (
        "sequential-thinking",
        "sequentialthinking",
        r#"{"thought":"a","thoughtNumber":1,"totalThoughts":1,"nextThoughtNeeded":false}"#,
        "thoughtNumber",
    ),
];

/// Node.js compiles a server's code as it runs, and so is slower at first.
const EARLY_CALLS: usize = 200;

/// Fetches, and then has [`measure_isolated`] run with no network.
pub(super) fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let folder = bench.work.join("published");
    fs::create_dir_all(folder.join("files"))?;
    fs::write(folder.join("package.json"), "{}")?;
    let mut install = command(NPM);
    install.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]);
    install.args(ten::all().map(|(package, ..)| package)).current_dir(&folder).read()?;
    ten::add(&bench.runner, &folder)?;
    // Those that are served by name go by another lock than the ten's.
    for (name, ..) in SERVERS {
        let inspect = ["inspect", &format!("npm:{}", official(name))];
        command(&bench.runner).args(inspect).args(node::folder_flags()).read()?;
    }
    let mut ourselves = node::isolated(std::env::current_exe()?);
    let rows = ourselves.args(["bench", "--isolated"]).arg(&bench.runner).arg(folder).read()?;
    println!("{rows}");
    report.published.extend(rows.lines().map(String::from));
    Ok(())
}

/// Prints its rows.
pub(crate) fn measure_isolated(runner: &Path, folder: &Path) -> Result<()> {
    for (name, tool, arguments, expected) in SERVERS {
        let arguments: Value = arguments.parse()?;
        let call = |client: &mut Client, _: &str| {
            let is_right = |it: &Value| it["text"].as_str().is_some_and(|it| it.contains(expected));
            expect(client, tool, arguments.clone(), is_right)
        };
        let mut both = contenders(runner, folder, name)?;
        let held = race_starts(name, &mut both, call)?;
        let mut early = [Vec::new(), Vec::new()];
        for _ in 0..ROUNDS {
            for (contender, times) in both.iter_mut().zip(&mut early) {
                let mut client = contender.connect()?;
                for _ in 0..EARLY_CALLS {
                    times.push(call(&mut client, "")?);
                }
            }
        }
        race(
            &format!("{name}: small call, among the first {EARLY_CALLS}"),
            &early.map(Times::new),
            2.5,
        );
        race(
            &format!("{name}: small call, among the next 2,000"),
            &take_turns(&mut both, EARLY_CALLS, call)?,
            2.5,
        );
        compare_memory(name, held, 0.5);
    }
    ten::measure(runner, folder)
}

/// Prints the row for their starts, and returns what each then held.
pub(super) fn race_starts(
    name: &str,
    both: &mut [Contender; 2],
    call: impl Fn(&mut Client, &str) -> Result<Duration>,
) -> Result<[Usage; 2]> {
    let (mut starts, mut held) = ([Vec::new(), Vec::new()], [Usage::default(); 2]);
    // A first start fills the cache, and a second saves the memory.
    for round in 0..2 + 2 * ROUNDS {
        for (index, contender) in both.iter_mut().enumerate() {
            let began = Instant::now();
            let mut client = contender.connect()?;
            client.request("tools/list", json!({}))?;
            call(&mut client, "")?;
            starts[index].extend((round > 1).then(|| began.elapsed()));
            held[index] = usage(client.server.id())?;
        }
    }
    race(&format!("{name}: start to first result"), &starts.map(Times::new), 0.2);
    Ok(held)
}

/// Prints its rows.
pub(super) fn compare_memory(name: &str, held: [Usage; 2], limit: f64) {
    let rows = [
        ("resident memory", held.map(|it| it.resident_mib), Some(limit)),
        ("of that, private", held.map(|it| it.private_mib), None),
    ];
    for (what, [ours, native], limit) in rows {
        let ratio = Target::at_most(ours / native, limit, "x");
        println!("| {name}: {what} | {ours:.1} MiB | {native:.1} MiB | {ratio} |");
    }
}

pub(super) fn official(name: &str) -> String {
    format!("@modelcontextprotocol/server-{name}@{VERSION}")
}

/// The executable of `NAME@VERSION`, as npm has installed it.
pub(super) fn script_of(folder: &Path, package: &str) -> Result<PathBuf> {
    let (name, _) = package.rsplit_once('@').context("it has no version")?;
    let root = folder.join("node_modules").join(name);
    let manifest: Value = fs::read_to_string(root.join("package.json"))?.parse()?;
    let bin = &manifest["bin"];
    let bin = bin.as_object().and_then(|all| all.values().next()).unwrap_or(bin);
    Ok(root.join(bin.as_str().context("it has no executable")?))
}

fn contenders(runner: &Path, folder: &Path, name: &str) -> Result<[Contender; 2]> {
    let script = script_of(folder, &official(name))?;
    let mut both = [serving(runner, folder), Contender::new(command("node"), Some(script))];
    both[0].command.args(["--no-prefix", &format!("npm:{}", official(name))]);
    if name == "filesystem" {
        let files: PathBuf = folder.join("files");
        both[0].command.arg("--dir").arg(&files).arg("--arg").arg(&files);
        both[1].command.arg(files);
    }
    both[1].quiet();
    Ok(both)
}

pub(super) fn serving(runner: &Path, folder: &Path) -> Contender {
    let mut contender = Contender::new(command(runner), None);
    contender.command.arg("serve").args(node::folder_flags());
    contender.command.arg("--artifact-dir").arg(folder.join("artifacts"));
    contender.quiet();
    contender
}

pub(super) fn race(work: &str, times: &[Times; 2], limit: f64) {
    let [ours, native] = times.each_ref().map(Times::median);
    let ratio = Target::at_most(ours.div_duration_f64(native), Some(limit), "x");
    println!("| {work} | {} | {} | {ratio} |", time(ours), time(native));
}
