//! Work whose cost must not grow with how much of it has been done already.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use super::report::{Report, Target, time};
use super::{Bench, ROUNDS, Times, expect, take_turns};
use crate::client::Client;

pub(super) fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    many_tools(bench, report)?;
    full_store(bench, report)?;
    subscriptions(bench, report)
}

fn many_tools(bench: &Bench, report: &mut Report) -> Result<()> {
    let crowd = |count: usize| {
        let folder = bench.work.join(format!("hundreds-{count}"));
        fs::create_dir_all(&folder)?;
        let guest = fs::read(bench.guests.join("lists.wasm"))?;
        for path in (0..count).map(|index| folder.join(format!("hundred{index}.wasm"))) {
            if fs::read(&path).ok().as_ref() != Some(&guest) {
                fs::write(path, &guest)?;
            }
        }
        bench.serving(&[&folder], &[])
    };
    let (mut crowds, mut times) = ([crowd(100)?, crowd(1000)?], [Vec::new(), Vec::new()]);
    for _ in 0..ROUNDS {
        for (crowd, times) in crowds.iter_mut().zip(&mut times) {
            let began = Instant::now();
            let mut client = crowd.connect()?;
            expect(&mut client, "hundred99__t99", json!({}), |it| it["text"] == "t99")?;
            times.push(began.elapsed());
        }
    }
    let [hundred, thousand] = times.map(|times| Times::new(times).median());
    let target =
        Target::at_most(thousand.div_duration_f64(hundred), Some(10.0), "x 100 such guests");
    report.row("Start with 1,000 guests of 100 tools each", &[time(thousand)], target);
    Ok(())
}

fn full_store(bench: &Bench, report: &mut Report) -> Result<()> {
    let [full, empty] = [(); 2].map(|()| tempfile::tempdir_in(&bench.work));
    let [full, empty] =
        [full?, empty?].map(|dir| (format!("--artifact-dir={}", dir.path().display()), dir));
    let mut filler = bench.echo(&[&full.0, "--max-inline=4096"])?.connect()?;
    for _ in 0..10_000 {
        filler.call("echo__blob", json!({ "bytes": 5000 }))?;
    }
    ensure!(fs::read_dir(full.1.path().join("v1"))?.count() >= 20_000, "the store was not filled");
    let large = |client: &mut Client, _: &str| {
        expect(client, "echo__blob", json!({ "bytes": 1_000_000 }), |it| it["size"] == 1_000_000)
    };
    let mut both = [bench.echo(&[&full.0])?, bench.echo(&[&empty.0])?];
    let [full, empty] = take_turns(&mut both, 5, large)?.map(|times| times.median());
    let target = Target::at_most(full.div_duration_f64(empty), Some(1.5), "x an empty store");
    report.row("1 MB result, with 10,000 artifacts stored", &[time(full)], target);
    Ok(())
}

fn subscriptions(bench: &Bench, report: &mut Report) -> Result<()> {
    let capabilities = json!({ "resources": { "subscribe": true } });
    let script = json!({ "server/discover": { "supportedVersions": ["2026-07-28"], "capabilities": capabilities } });
    let flag = format!("--env=scripted={script}");
    let mut client = bench.serving(&[&bench.guests.join("scripted.wasm")], &[&flag])?.connect()?;
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (count, times) in [1024, 128].into_iter().zip(&mut times) {
            times.push(subscribe_and_drop(&mut client, count)?);
        }
    }
    let [many, few] = times.map(|times| Times::new(times).median());
    let target = Target::at_most(many.div_duration_f64(8 * few), Some(1.5), "x for each, of 128");
    report.row("Subscribing to and dropping 1,024 URIs", &[time(many)], target);
    Ok(())
}

fn subscribe_and_drop(client: &mut Client, count: u32) -> Result<Duration> {
    let began = Instant::now();
    for method in ["resources/subscribe", "resources/unsubscribe"] {
        for number in 0..count {
            client.request(method, json!({ "uri": format!("note://{number}") }))?;
        }
        // The guest answers this only once it has heard of them all.
        client.call("scripted__result", json!({ "content": [] }))?;
    }
    Ok(began.elapsed())
}
