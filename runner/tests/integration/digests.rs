//! Runs whose digests are committed. Their guests are text, so no toolchain can change them.

use std::sync::atomic::{AtomicBool, Ordering};

use runner::lab::{Loader, Reader, Scenario, profile};

use crate::support::*;

const FLOOD: &str = "(memory.fill (i32.const 65536) (i32.const 120) (i32.const 200000))
    (call $put (i32.const 2) (i32.const 65536) (i32.const 200000))";

/// Sleeps an hour, computes for a while, and logs both clocks, random bytes and two NaNs.
const OBSERVE: &str = "(local $n i32)
    (i32.store (i32.const 8208) (i32.const 1))
    (i64.store (i32.const 8216) (i64.const 3600000000000))
    (drop (call $poll (i32.const 8192) (i32.const 8256) (i32.const 1) (i32.const 8)))
    (loop $spin (br_if $spin (i32.ne (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 300000))))
    (drop (call $clock (i32.const 0) (i64.const 1) (i32.const 9000)))
    (drop (call $clock (i32.const 1) (i64.const 1) (i32.const 9008)))
    (drop (call $random (i32.const 9016) (i32.const 16)))
    (f32.store (i32.const 9032) (f32.div (f32.load (i32.const 9100)) (f32.load (i32.const 9100))))
    (f64.store (i32.const 9036) (f64.sqrt (f64.sub (f64.load (i32.const 9100)) (f64.const 1))))
    (call $put (i32.const 2) (i32.const 9000) (i32.const 44))";

const COMPUTE: &str = "(local $n i32)
    (loop $spin (br_if $spin (i32.ne (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 110000))))";

fn scenarios(interpreted: bool) -> Vec<(&'static str, Scenario)> {
    let dir = tempfile::tempdir().unwrap();
    // Its work and the loading of its data take over a slice of fuel, which neither does alone.
    let heavy = format!("{COMPUTE}) (data (i32.const 65536) \"{}\"", "x".repeat(400_000));
    let guest = |work| {
        std::fs::write(dir.path().join("guest.wasm"), module(work)).unwrap();
        Loader::new()
            .interpreted(interpreted)
            .load(dir.path().join("guest.wasm"))
            .unwrap()
            .scenario()
            .call("work", json!({}))
    };
    vec![
        (
            "incident",
            guest(FLOOD).stderr(profile::MACOS, Reader::gives_up_on_line_over(65_536)).seed(1),
        ),
        ("drained", guest(FLOOD).pipes(profile::SYNC).seed(2)),
        ("observer", guest(OBSERVE).pipes(7).seed(3)),
        ("spinner", guest("(loop $spin (br $spin))").fuel(2_500_000).seed(4)),
        ("heavy", guest(&heavy).seed(5)),
    ]
}

fn digests(scenarios: &[(&str, Scenario)]) -> String {
    let line = |(name, scenario): &(&str, Scenario)| {
        let run = scenario.run();
        format!("{name}: {}, {}\n", run.outcome(), run.digest())
    };
    scenarios.iter().map(line).collect()
}

fn expected() -> String {
    include_str!("../wat/digests.txt").replace('\r', "")
}

#[test]
fn both_engines_give_the_committed_digests() {
    for interpreted in [false, true] {
        let digests = digests(&scenarios(interpreted));
        assert!(digests == expected(), "interpreted: {interpreted}\n{digests}");
    }
}

#[test]
fn a_thousand_runs_under_load_give_the_same_digests() {
    let (scenarios, done) = (scenarios(false), AtomicBool::new(false));
    let differing = std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while !done.load(Ordering::Relaxed) {
                    std::hint::spin_loop()
                }
            });
        }
        let differing =
            scope.spawn(|| (0..1000).filter(|_| digests(&scenarios) != expected()).count()).join();
        done.store(true, Ordering::Relaxed);
        differing
    });
    assert_eq!(differing.unwrap(), 0);
}
