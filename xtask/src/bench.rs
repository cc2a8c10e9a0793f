//! `cargo xtask bench`: times the release binary over stdio, and checks every answer.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::client::Client;
use crate::shell::command;

const SMALL_CALLS: usize = 20_000;
const RUNS: usize = 3;

/// 64 bytes once decoded, one of them escaped.
const LINE: &str = r"The quick brown fox jumps over the lazy dog, 0123456789 ABCDEFG\n";

pub(crate) fn run() -> Result<()> {
    let guests = crate::build_guests(&["echo", "test-guests"])?;
    let artifacts = tempfile::tempdir_in(crate::shell::target_dir())?;
    let mut serve = command(crate::build_runner(true)?);
    serve.arg("serve").args(["echo.wasm", "unruly.wasm"].map(|guest| guests.join(guest)));
    let mut client =
        Client::connect(serve.args(["--log-level=warn", "--artifact-dir"]).arg(artifacts.path()))?;
    client.call("unruly__count", json!({}))?;

    let mut small = Vec::new();
    for _ in 0..SMALL_CALLS {
        small.push(echo(&mut client)?.0);
    }
    println!(
        "`echo` alone: median {:.0?}, 99th percentile {:.0?}\n",
        percentile(&mut small, 50),
        percentile(&mut small, 99)
    );

    println!(
        "| Text result | Time to its link | Per MiB | `echo` meanwhile, 99th percentile | Slowest |\n|---|---|---|---|---|"
    );
    for mib in [1, 4, 16, 64, 256, 1024] {
        let (mut times, mut beside) = (Vec::new(), Vec::new());
        for _ in 0..RUNS {
            times.push(large(&mut client, mib, &mut beside)?);
        }
        let time = percentile(&mut times, 50);
        let (p99, slowest) = (percentile(&mut beside, 99), percentile(&mut beside, 100));
        println!("| {mib} MiB | {time:.1?} | {:.1?} | {p99:.1?} | {slowest:.1?} |", time / mib);
    }
    Ok(())
}

/// Times one large result, while calling another guest every millisecond.
fn large(client: &mut Client, mib: u32, beside: &mut Vec<Duration>) -> Result<Duration> {
    let (before, after) = (
        r#"{"result":{"content":[{"type":"text","text":""#,
        "\"}]},\"jsonrpc\":\"2.0\",\"id\":$ID}\n",
    );
    let arguments = json!({ "before": before, "unit": LINE, "times": mib << 14, "after": after });
    let began = Instant::now();
    client.send("tools/call", json!({ "name": "unruly__stream", "arguments": arguments }))?;
    loop {
        let (time, other) = echo(client)?;
        beside.push(time);
        if let Some(result) = other {
            ensure!(result["content"][0]["size"] == mib << 20, "wrong result: {result}");
            return Ok(began.elapsed());
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Times one small call. Returns any other result that came first.
fn echo(client: &mut Client) -> Result<(Duration, Option<Value>)> {
    let (began, mut other) = (Instant::now(), None);
    let id = client
        .send("tools/call", json!({ "name": "echo__echo", "arguments": { "text": "hello" } }))?;
    loop {
        match client.receive()? {
            (answered, result) if answered == id => {
                ensure!(result["content"][0]["text"] == "hello", "wrong result: {result}");
                return Ok((began.elapsed(), other));
            }
            (_, result) => other = Some(result),
        }
    }
}

fn percentile(times: &mut [Duration], percent: usize) -> Duration {
    times.sort();
    times[(times.len() - 1) * percent / 100]
}
