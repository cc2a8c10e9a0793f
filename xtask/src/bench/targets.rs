//! The measurements that have a target.

use std::io;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::report::{Report, Target, time};
use super::{Bench, ROUNDS, Times, echo, expect, take_turns};
use crate::client::Client;
use crate::http::{Connection, Server, free_port};
use crate::instructions;
use crate::process::usage;
use crate::shell::root;

pub(super) fn calls(bench: &Bench, report: &mut Report) -> Result<()> {
    let all = &mut bench.contenders()?;
    let small = take_turns(all, 1000, echo)?;
    report.chart = small.each_ref().map(Times::median).into();
    report.race("Small call, median", &small, 50, Some(0.45));
    report.race("Small call, 99th percentile", &small, 99, Some(0.6));
    let count = instructions::of_small_call(&bench.runner, &root().join("tools/echo.wasm"))?;
    let target = Target::at_most(count as f64 / 1e3, Some(45.0), " thousand");
    report.row("Small call, instructions on all threads", &[count.to_string()], target);
    let [recorded, unrecorded] =
        take_turns(&mut [bench.echo(&[])?, bench.echo(&["--history=off"])?], 5000, echo)?;
    let ratio = recorded.median().div_duration_f64(unrecorded.median());
    let target = Target::at_most(ratio, Some(1.05), "x with no history");
    report.row("Small call, which is recorded", &[time(recorded.median())], target);
    let [isolated, rmcp] =
        take_turns(&mut [bench.echo(&["--isolation=call"])?, bench.native("native")], 300, echo)?;
    report.race("Small call with `isolation = \"call\"`", &[isolated, rmcp], 50, Some(2.0));

    let blob = |bytes: usize| {
        let text = "abcdefghijklmnopqrstuvwxyz".repeat(bytes / 26 + 1);
        move |client: &mut Client, prefix: &str| {
            expect(client, &format!("{prefix}blob"), json!({ "bytes": bytes }), |it| {
                it["text"] == text[..bytes]
            })
        }
    };
    report.race("512 KiB result", &take_turns(all, 20, blob(512 << 10))?, 50, Some(0.9));
    all[0] = bench.echo(&["--max-inline=off"])?;
    report.race(
        "5 MiB result, with `--max-inline off`",
        &take_turns(all, 3, blob(5 << 20))?,
        50,
        Some(1.0),
    );
    Ok(())
}

pub(super) fn starts(bench: &Bench, report: &mut Report) -> Result<()> {
    let mut all = bench.contenders()?;
    let mut crowds =
        [bench.serving(&[&bench.many(100)?], &[])?, bench.serving(&[&bench.many(1000)?], &[])?];
    let (mut times, mut resident) = ([(); 7].map(|()| Vec::new()), [0.0; 7]);
    for _ in 0..2 * ROUNDS {
        for (index, contender) in all.iter_mut().chain(&mut crowds).enumerate() {
            let (took, client) = contender.start()?;
            resident[index] = usage(client.server.id())?.resident_mib;
            times[index].push(took);
        }
    }
    let times = times.map(Times::new);
    report.race("Start to first result, warm cache", &times[..5], 50, Some(1.8));
    let [one, hundred, thousand] = [0, 5, 6].map(|index| times[index].median());
    let target = Target::at_most(hundred.div_duration_f64(one), Some(3.0), "x one guest");
    report.row("The same with 100 distinct guests", &[time(hundred)], target);
    let target = Target::at_most(thousand.div_duration_f64(hundred), Some(10.0), "x 100 guests");
    report.row("The same with 1,000 distinct guests", &[time(thousand)], target);
    let mib = |mib: &f64| format!("{mib:.1} MiB");
    report.row(
        "Resident memory, one guest",
        &resident[..5].iter().map(mib).collect::<Vec<_>>(),
        Target::at_most(resident[0], Some(20.0), " MiB"),
    );
    for (count, crowd) in [100, 1000].into_iter().zip(&mut crowds) {
        let (_, mut client) = crowd.start()?;
        (1..count).try_for_each(|index| echo(&mut client, &format!("g{index}__")).map(drop))?;
        let each = (usage(client.server.id())?.resident_mib - resident[0]) / f64::from(count - 1);
        let work = format!("Each further guest of {count}, called once and now idle");
        report.row(
            &work,
            &[format!("{each:.2} MiB")],
            Target::at_most(each, (count == 100).then_some(1.0), " MiB"),
        );
    }

    // Threads that have had nothing to do for ten seconds end, and timers that were set go off.
    let (_, client) = all[0].start()?;
    std::thread::sleep(Duration::from_secs(11));
    let before = usage(client.server.id())?.switches;
    std::thread::sleep(Duration::from_secs(10));
    let woken = usage(client.server.id())?.switches - before;
    report.row(
        "Wake-ups in 10 idle seconds",
        &[woken.to_string()],
        Target::at_most(woken as f64, Some(0.0), ""),
    );
    Ok(())
}

/// Guests that do their worst.
pub(super) fn floods(bench: &Bench, report: &mut Report) -> Result<()> {
    flood(bench, 1, report)?;
    flood(bench, 10, report)?;
    spinners(bench, report)
}

pub(super) fn http(bench: &Bench, report: &mut Report) -> Result<()> {
    http_with(bench, 64, report)?;
    http_with(bench, 640, report)
}

fn flood(bench: &Bench, gib: u64, report: &mut Report) -> Result<()> {
    let (mut reader, writer) = io::pipe()?;
    let discarding = std::thread::spawn(move || {
        while io::Read::read(&mut reader, &mut [0; 1 << 16]).is_ok_and(|len| len > 0) {}
    });
    let mut floor = bench.native("floor");
    floor.command.stderr(writer);
    let mut clients = [
        bench.serving(&[&bench.guests.join("unruly.wasm")], &["--no-prefix"])?.connect()?,
        floor.connect()?,
    ];
    floor.command.stderr(Stdio::null());
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..if gib == 1 { 5 } else { 1 } {
        for (client, times) in clients.iter_mut().zip(&mut times) {
            times.push(expect(
                client,
                "flood",
                json!({ "unit": "x", "times": gib << 30, "after": "\n" }),
                |it| it["text"] == "done",
            )?);
        }
    }
    drop(clients);
    discarding.join().ok().context("the reader failed")?;
    let [ours, pipe] = times.map(|it| Times::new(it).median());
    let cells = [time(ours), String::new(), String::new(), String::new(), time(pipe)];
    report.row(
        &format!("{gib} GiB on stderr"),
        &cells,
        Target::at_most(ours.div_duration_f64(pipe), (gib == 1).then_some(0.5), "x an OS pipe"),
    );
    Ok(())
}

fn http_with(bench: &Bench, clients: usize, report: &mut Report) -> Result<()> {
    const TURN: Duration = Duration::from_secs(1);
    let port = free_port()?;
    let servers = [
        (Server::runner(&mut bench.echo(&[])?.command)?, "echo__echo"),
        (Server::start(bench.native("native").command.arg(port.to_string()), port)?, "echo"),
    ];
    let mut rates = [0.0; 2];
    for _ in 0..5 {
        for ((server, tool), rate) in servers.iter().zip(&mut rates) {
            // One thread keeps a call in flight on each connection, and so leaves the server its share of the cores.
            let mut connections =
                (0..clients).map(|_| Connection::open(server.port)).collect::<Result<Vec<_>>>()?;
            let call = |connection: &mut Connection| {
                connection.begin_call(1, tool, json!({ "text": "hello" }))
            };
            // Each later answer must be the same as this, which costs the client less than parsing it.
            call(&mut connections[0])?;
            let expected = connections[0].body()?;
            ensure!(expected.parse::<Value>()?["result"]["content"][0]["text"] == "hello");
            let (began, mut answered) = (Instant::now(), 0u32);
            connections.iter_mut().try_for_each(call)?;
            while began.elapsed() < TURN {
                for connection in &mut connections {
                    ensure!(connection.body()? == expected);
                    answered += 1;
                    connection.repeat()?;
                }
            }
            *rate += f64::from(answered) / began.elapsed().as_secs_f64() / 5.0;
            connections.iter_mut().try_for_each(|connection| connection.receive().map(drop))?;
        }
    }
    let target = Target::at_least(rates[0] / rates[1], (clients == 64).then_some(1.3), "x rmcp");
    report.row(
        &format!("HTTP, {clients} clients, small calls a second"),
        &rates.map(|rate| format!("{rate:.0}")),
        target,
    );
    Ok(())
}

fn spinners(bench: &Bench, report: &mut Report) -> Result<()> {
    let guests = [&*root().join("tools/echo.wasm"), &bench.guests.join("unruly.wasm")];
    let mut client = bench.serving(&guests, &["--for=unruly", "--instances=4"])?.connect()?;
    for token in 0..4 {
        client.send(
            "tools/call",
            json!({ "name": "unruly__spin", "_meta": { "progressToken": token } }),
        )?;
        client.message()?;
    }
    let paced = |_| {
        std::thread::sleep(Duration::from_millis(1));
        echo(&mut client, "echo__")
    };
    let p99 = Times::new((0..3000).map(paced).collect::<Result<_>>()?).percentile(99);
    report.row(
        "Small call beside four spinning guests, 99th percentile",
        &[time(p99)],
        Target::at_most(p99.as_secs_f64() * 1e3, Some(5.0), " ms"),
    );
    Ok(())
}
