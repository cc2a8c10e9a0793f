//! The measurements that have no target: real work against its native build, and very large results.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use super::report::{Report, time};
use super::{Bench, Contender, Times, echo, expect, take_turns};
use crate::client::Client;
use crate::process::usage;
use crate::shell::{Run, cargo, command, root, target_dir};
use crate::templates;

/// 64 bytes once decoded, one of them escaped.
const LINE: &str = r"The quick brown fox jumps over the lazy dog, 0123456789 ABCDEFG\n";

pub(super) fn searches(bench: &Bench, report: &mut Report) -> Result<()> {
    cargo(&["build", "--release", "--package", "files"]).run()?;
    [1000, 10_000].into_iter().try_for_each(|files| search(bench, files, report))
}

pub(super) fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    cargo(&["build", "--release", "--package", "slides"]).run()?;
    slides(bench, report)?;
    scripts(bench, report)?;
    large(bench, report)
}

fn sample(bench: &Bench, name: &str, flags: &[&str]) -> Result<[Contender; 2]> {
    let guest = bench.serving(
        &[&root().join(format!("tools/{name}.wasm"))],
        &[&["--no-prefix"], flags].concat(),
    )?;
    let mut native = Contender::new(command(target_dir().join("release").join(name)), None);
    native.quiet();
    Ok([guest, native])
}

fn search(bench: &Bench, files: usize, report: &mut Report) -> Result<()> {
    let (tree, text) = (tempfile::tempdir()?, LINE.replace(r"\n", "\n").repeat(256));
    for index in 0..files {
        let folder = tree.path().join((index / 50).to_string());
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("{index}.txt")), format!("{text}needle {index}\n"))?;
    }
    let mut both = sample(bench, "files", &["--dir", &tree.path().to_string_lossy()])?;
    both[1].command.current_dir(&tree);
    let find = |client: &mut Client, _: &str| {
        expect(client, "search", json!({ "pattern": r"needle 7\d7$" }), |it| {
            it["text"].as_str().is_some_and(|it| it.lines().count() == 10)
        })
    };
    report.pair(
        &format!("`files` searches {files} files of 16 KiB"),
        &take_turns(&mut both, 1, find)?,
    );
    Ok(())
}

fn slides(bench: &Bench, report: &mut Report) -> Result<()> {
    let render = |client: &mut Client, _: &str| {
        client.call("create_presentation", json!({ "title": "Bench" }))?;
        client.call(
            "add_slide",
            json!({ "presentation": 1, "title": "Title", "bullets": ["One", "Two", "Three"] }),
        )?;
        expect(client, "preview_slide", json!({ "presentation": 1, "slide": 1 }), |it| {
            it["type"] == "image"
        })
    };
    report.pair(
        "`slides` renders a preview",
        &take_turns(&mut sample(bench, "slides", &[])?, 1, render)?,
    );
    Ok(())
}

fn scripts(bench: &Bench, report: &mut Report) -> Result<()> {
    let python = templates::project(&bench.work, "python").join("guest.py");
    for (language, name, native) in
        [("typescript", "TypeScript", bench.node()), ("python", "Python", bench.python(python))]
    {
        templates::create(&bench.runner, &bench.work, language)?;
        let guest = templates::build_server(&bench.runner, &bench.work, language)?;
        let cache = tempfile::tempdir()?;
        let mut cold = Contender::new(command(&bench.runner), None);
        cold.command
            .args(["serve", "--no-prefix", "--timeout=10min", "--log-level=warn", "--cache-dir"])
            .arg(cache.path())
            .arg(&guest);
        let megabytes = fs::metadata(&guest)?.len() / 1_000_000;
        report.pairs.push(format!(
            "| {name}: start with nothing cached, {megabytes} MB | {} | | |",
            time(cold.start()?.0)
        ));
        // Cached code is authenticated at each start, until its file has been unchanged for 3 s.
        std::thread::sleep(Duration::from_secs(4));
        let mut both = [cold, native];
        let mut starts = [Vec::new(), Vec::new()];
        for _ in 0..5 {
            for (contender, times) in both.iter_mut().zip(&mut starts) {
                times.push(contender.start()?.0);
            }
        }
        report.pair(&format!("{name}: start to first result"), &starts.map(Times::new));
        report.pair(&format!("{name}: small call"), &take_turns(&mut both, 100, echo)?);
    }
    Ok(())
}

fn large(bench: &Bench, report: &mut Report) -> Result<()> {
    let guests = [&*root().join("tools/echo.wasm"), &bench.guests.join("unruly.wasm")];
    let mut client = bench.serving(&guests, &["--artifact-quota=1100MiB"])?.connect()?;
    for mib in [1, 16, 128, 1024] {
        let (mut beside, mut resident) = (Vec::new(), 0.0);
        let times = (0..3)
            .map(|_| deliver(&mut client, mib, &mut beside, &mut resident))
            .collect::<Result<_>>()?;
        let (took, p99) = (Times::new(times).median(), Times::new(beside).percentile(99));
        report.large.push(format!(
            "| {mib} MiB | {} | {} | {} | {resident:.0} MiB |",
            time(took),
            time(took / mib),
            time(p99)
        ));
    }
    command(&bench.runner)
        .args(["artifacts", "prune", "--all"])
        .env("XDG_DATA_HOME", &bench.work)
        .read()
        .map(drop)
}

/// Times one large result, with its id last, while calling another guest every millisecond.
fn deliver(
    client: &mut Client,
    mib: u32,
    beside: &mut Vec<Duration>,
    resident: &mut f64,
) -> Result<Duration> {
    let (before, after) = (
        r#"{"result":{"content":[{"type":"text","text":""#,
        "\"}]},\"jsonrpc\":\"2.0\",\"id\":$ID}\n",
    );
    let (arguments, began) = (
        json!({ "before": before, "unit": LINE, "times": mib << 14, "after": after }),
        Instant::now(),
    );
    let large =
        client.send("tools/call", json!({ "name": "unruly__stream", "arguments": arguments }))?;
    let mut took = None;
    loop {
        let asked = Instant::now();
        client.send(
            "tools/call",
            json!({ "name": "echo__echo", "arguments": { "text": "hello" } }),
        )?;
        let (id, mut result) = client.receive()?;
        if id == large {
            ensure!(result["content"][0]["size"] == mib << 20, "wrong result: {result}");
            (took, result) = (Some(began.elapsed()), client.receive()?.1);
        }
        beside.push(asked.elapsed());
        ensure!(result["content"][0]["text"] == "hello", "wrong result: {result}");
        if beside.len().is_multiple_of(50) || took.is_some() {
            *resident = usage(client.server.id())?.resident_mib.max(*resident);
        }
        match took {
            Some(took) => return Ok(took),
            None => std::thread::sleep(Duration::from_millis(1)),
        }
    }
}
