//! `runner::lab`, used as a tool's author would.

use std::sync::LazyLock;
use std::time::Duration;

use runner::lab::{Guest, Loader, Outcome, Reader, Scenario, Step, profile};

use crate::support::*;

fn load(name: &str) -> Guest {
    Loader::new()
        .cache_dir(env!("CARGO_TARGET_TMPDIR"))
        .load(GUESTS.join(format!("{name}.wasm")))
        .unwrap()
}

static UNRULY: LazyLock<Guest> = LazyLock::new(|| load("unruly"));

fn unruly(tool: &str, arguments: Value) -> Scenario {
    UNRULY.scenario().call(tool, arguments)
}

fn logs(bytes: usize) -> Scenario {
    unruly("flood", json!({ "unit": "x", "times": bytes }))
}

#[test]
fn the_post_mortems_regression_test() {
    let text = format!("{}\na normal line\n", "x".repeat(200_000));
    let scenario = unruly("log", json!({ "text": text })).stderr(profile::SYNC, Reader::drains());
    scenario.explore(0..20, |run| {
        run.assert_completed();
        assert!(run.log()[0].ends_with("...[line truncated]"));
        assert!(
            run.log().contains(&"a normal line".into()),
            "stopped draining after oversized line"
        );
    });
}

#[test]
fn the_incident_is_proved_deadlocked_at_the_same_byte_under_every_seed() {
    let scenario = load("loud_slides").scenario().call("preview_slide", json!({}));
    let chain = "guest: writing stderr, 16,384 of 16,384 bytes buffered; stderr reader: quit at byte 65,536; host: waiting for reply 4 on stdout";
    let incident = scenario.clone().stderr(profile::MACOS, Reader::gives_up_on_line_over(65_536));
    incident.explore(0..5, |run| {
        assert_eq!((run.outcome(), run.cause()), (Outcome::Deadlocked, chain))
    });
    assert_eq!(scenario.pipes(profile::MACOS).run().results()[0]["content"][0]["type"], "image");
}

#[test]
fn a_guest_is_suspended_exactly_one_byte_past_what_is_taken() {
    for capacity in [0, 1, 1000, profile::WINDOWS, profile::MACOS, profile::LINUX] {
        for (reader, taken, excuse) in [
            (Reader::never_reads(), 0, "never reads"),
            (Reader::stops_after(5000), 5000, "quit at byte 5,000"),
            (Reader::gives_up_on_line_over(300), 300, "quit at byte 300"),
            (Reader::after_stdout_ends(), 0, "waiting for stdout to end"),
        ] {
            logs(capacity + taken).stderr(capacity, reader.clone()).run().assert_completed();
            let run = logs(capacity + taken + 1).stderr(capacity, reader).run();
            assert_eq!(run.outcome(), Outcome::Deadlocked);
            assert_has(run.cause(), &[&format!("stderr reader: {excuse};")]);
        }
    }
}

#[test]
fn a_slow_reader_only_takes_more_steps() {
    let scenario = unruly("result", json!({ "text": "x".repeat(5000) }))
        .stdin(0)
        .stdout(0, Reader::bytes_per_step(1));
    scenario
        .explore(0..5, |run| assert_eq!(run.results()[0]["text"].as_str().unwrap().len(), 5000));
}

#[test]
fn a_reader_that_closes_fails_the_write_instead_of_blocking_it() {
    let run = logs(1000).stderr(0, Reader::closes_after(10)).run();
    assert_eq!((run.outcome(), run.log()), (Outcome::Trapped, &["x".repeat(10)][..]));
}

#[test]
fn a_stdout_reader_can_be_the_one_that_quits() {
    let large = unruly("result", json!({ "text": "x".repeat(600_000) }));
    let run = large.stdout(profile::LINUX, Reader::gives_up_on_line_over(512 << 10)).run();
    assert_has(
        &run.to_string(),
        &[
            "deadlocked: guest: writing stdout, 65,536 of 65,536 bytes buffered; stdout reader: quit at byte",
        ],
    );
}

#[test]
fn an_author_can_bring_a_reader() {
    let mut lines = 0;
    let two_lines = Reader::custom(move |turn| {
        lines += usize::from(turn.last == b"\n");
        if lines == 2 { Step::Quit } else { Step::Read(1) }
    });
    let scenario = unruly("log", json!({ "text": "one\ntwo\nthree\n" })).stderr(0, two_lines);
    scenario.explore(0..3, |run| {
        assert_eq!(
            (run.outcome(), run.log()),
            (Outcome::Deadlocked, &["one".into(), "two".into()][..])
        )
    });
}

#[test]
fn every_ending_has_its_outcome() {
    for (scenario, outcome, cause) in [
        (
            unruly("forget", json!({})),
            Outcome::Deadlocked,
            "guest: reading stdin, which is empty; host: waiting for reply 4",
        ),
        (unruly("trap", json!({})), Outcome::Trapped, "unreachable"),
        (
            unruly("hog", json!({ "mib": 9 })).memory(8 << 20),
            Outcome::Trapped,
            "8 MiB memory limit",
        ),
        (unruly("spin", json!({})).fuel(50_000_000), Outcome::OutOfFuel, "fuel"),
        (unruly("exit", json!({})), Outcome::Failed, "exited with status 1"),
        (unruly("pings", json!({})), Outcome::Failed, "stopped reading its stdin"),
        (
            unruly("raw", json!({ "text": "{\"jsonrpc\":\"2.0\",\"result\":?\n" })),
            Outcome::Failed,
            "not valid JSON",
        ),
        (
            unruly("poll", json!({})),
            Outcome::OutOfTime,
            "guest: waiting on a timer; host: waiting for reply 4",
        ),
    ] {
        let run = scenario.run();
        assert_eq!(run.outcome(), outcome, "{run}");
        assert_has(run.cause(), &[cause]);
    }
}

#[test]
fn time_is_virtual_and_limited() {
    let (hour, scenario) = (Duration::from_secs(3600), unruly("sleep", json!({ "ms": 3_600_000 })));
    let run = scenario.run();
    assert_eq!(
        (run.outcome(), run.elapsed().as_secs(), run.exited()),
        (Outcome::Completed, 3600, true)
    );
    let run = scenario.time_limit(hour / 2).run();
    assert_eq!((run.outcome(), run.elapsed()), (Outcome::OutOfTime, hour / 2));
}

#[test]
fn a_failure_names_the_seed_that_replays_it() {
    let scenario = logs(100_000).pipes(1000);
    let third = scenario.clone().seed(3).run();
    let explore = || scenario.explore(0..10, |run| assert_ne!(run.digest(), third.digest()));
    let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(explore)).unwrap_err();
    assert_has(panic.downcast_ref::<String>().unwrap(), &["replay this failure with .seed(3)"]);
}

#[test]
fn a_component_gives_one_digest_on_both_engines_with_its_clocks_and_random_numbers() {
    let interpreted = Loader::new().interpreted(true).load(GUESTS.join("unruly.wasm")).unwrap();
    let observe = |guest: &Guest, seed| {
        guest
            .scenario()
            .call("sleep", json!({ "ms": 5 }))
            .call("observe", json!({}))
            .seed(seed)
            .run()
    };
    let run = observe(&UNRULY, 1);
    assert_has(run.results()[1]["content"][0]["text"].as_str().unwrap(), &["tv_sec: 1767225600"]);
    assert_eq!(observe(&interpreted, 1).results(), run.results());
    assert_eq!(
        [observe(&UNRULY, 1).digest(), observe(&interpreted, 1).digest()],
        [run.digest(); 2]
    );
    assert_ne!(observe(&UNRULY, 2).results()[1], run.results()[1]);
}

#[tokio::test]
async fn it_runs_inside_an_async_test() {
    assert_eq!(
        unruly("count", json!({})).call("count", json!({})).run().results()[1]["content"][0]["text"],
        "2"
    );
}
