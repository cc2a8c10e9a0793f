//! `cargo xtask instructions`: what a small call costs, by a count that a busy machine barely changes.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::client::Client;
use crate::shell::{command, target_dir};

/// For the build that the tests use, since CI has no time for a release build. It is about 8% over
/// what was measured, which covers the differences between processors, and the further writes to the
/// history on a slow machine. Lower it when a change allows.
const CEILING: u64 = 242_000;

/// The runner checks cached code at every start until the file is three seconds old, and once more.
const CACHE_SETTLES: Duration = Duration::from_secs(4);

const FEW_CALLS: u64 = 200;
const MORE_CALLS: u64 = 1200;

pub(crate) fn check() -> Result<()> {
    let echo = crate::build_guests(&["echo"])?.join("echo.wasm");
    let count = of_small_call(&crate::build_runner(false)?, &echo)?;
    ensure!(
        count <= CEILING,
        "a small call takes {count} instructions, over the ceiling of {CEILING}"
    );
    println!("ok: a small call takes {count} instructions, within the ceiling of {CEILING}");
    Ok(())
}

/// On all of the runner's threads, with the guest's and without the kernel's. Starting and stopping
/// cancel out between two runs.
pub(crate) fn of_small_call(runner: &Path, echo: &Path) -> Result<u64> {
    // Valgrind hides some of the processor's features, so the guest is compiled anew for it.
    of_run(runner, echo, 1)?;
    std::thread::sleep(CACHE_SETTLES);
    of_run(runner, echo, 1)?;

    let one = of_run(runner, echo, 1)?;
    let (few, more) = (of_run(runner, echo, FEW_CALLS)?, of_run(runner, echo, MORE_CALLS)?);
    let early = few.saturating_sub(one) / (FEW_CALLS - 1);
    let count = more.saturating_sub(few) / (MORE_CALLS - FEW_CALLS);
    ensure!(
        early.abs_diff(count) < count / 4,
        "the first calls take {early} instructions and later ones {count}, so the runs did not start alike"
    );
    Ok(count)
}

fn of_run(runner: &Path, echo: &Path, calls: u64) -> Result<u64> {
    let work = target_dir().join("tmp/instructions");
    fs::create_dir_all(&work)?;
    let (serve, counts) = (crate::serve(runner, &work), work.join("counts"));
    let mut valgrind = command("valgrind");
    valgrind.args(["--tool=cachegrind", "--cache-sim=no", "--fair-sched=yes"]);
    valgrind.arg(format!("--cachegrind-out-file={}", counts.display()));
    valgrind.arg(runner).args(serve.get_args()).arg(echo).arg("--timeout=10m");
    valgrind.env("XDG_DATA_HOME", &work).stderr(Stdio::null());
    let mut client =
        Client::connect(&mut valgrind).context("cannot run the runner under valgrind")?;
    for _ in 0..calls {
        let content = client.call("echo__echo", json!({ "text": "hello" }))?;
        ensure!(content[0]["text"] == "hello", "echo gave {content}");
    }
    drop(client);
    let counts = fs::read_to_string(counts)?;
    let total = counts.lines().find_map(|line| line.strip_prefix("summary: "));
    Ok(total.context("valgrind gave no total")?.trim().parse()?)
}
