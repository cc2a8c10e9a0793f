//! The runner as a library.

use std::time::Duration;

use runner::{Builder, GuestConfig, Runner};

use crate::support::*;

async fn start(setup: &Setup, flag: &str) -> Result<Runner, runner::Error> {
    let path = |name| setup.path(name).display().to_string();
    Runner::start([
        &*path("tools"),
        flag,
        "--cache-dir",
        &path("cache"),
        "--artifact-dir",
        &path("artifacts"),
    ])
    .await
}

#[tokio::test(flavor = "multi_thread")]
async fn an_app_lists_calls_cancels_and_reads_logs() {
    let setup = Setup::new("careless");
    let runner = start(&setup, "--no-prefix").await.unwrap();
    let mut logs = runner.logs();
    assert_eq!(runner.tools().await.unwrap()[0]["name"], "chatter");
    let mut toil = runner.call("toil", json!({}));
    assert_eq!(toil.notification().await.unwrap()["method"], "notifications/progress");
    drop(toil);
    let line = logs.next().await.unwrap();
    assert_eq!((&*line.guest, &*line.text, line.dropped), ("careless", "gave up", 0));
    assert_eq!(runner.call("crash", json!({ "index": 9 })).await.unwrap()["isError"], true);
    assert_eq!(runner.call("nothing", json!({})).await.unwrap_err().code(), Some(-32602));
    let unfinished = runner.call("toil", json!({}));
    drop(runner);
    assert_has(&unfinished.await.unwrap().to_string(), &["shut down"]);
}

#[tokio::test]
async fn a_log_that_is_not_read_loses_lines_and_delays_nothing() {
    let setup = Setup::new("unruly");
    assert_has(&start(&setup, "--log-dir=x").await.err().unwrap().to_string(), &["Runner::logs"]);
    let runner = start(&setup, "--no-prefix").await.unwrap();
    let mut logs = runner.logs();
    runner.call("flood", json!({ "unit": "x\n", "times": 1000 })).await.unwrap();
    assert_eq!(logs.next().await.unwrap().dropped, 1000 - 256);
}

fn builder(setup: &Setup) -> Builder {
    Runner::builder().cache_dir(setup.path("cache")).artifact_dir(setup.path("artifacts"))
}

#[tokio::test]
async fn a_builder_gives_each_guest_its_own_settings() {
    let file =
        "version = 1\n[defaults]\nenv = 'SHARED=1'\n[guests.filed]\npath = 'tools/reach.wasm'";
    let setup = Setup::new("reach").put("runner.toml", file).put("data/a.txt", "inside");
    let reach = GuestConfig::new(setup.path("tools/reach.wasm"));
    let granted = reach.clone().name("granted").dir(setup.path("data")).env("A", "b=c").arg("-v");
    let granted = granted.timeout(Duration::from_millis(30_500)).memory(64 << 20);
    let builder = builder(&setup).config_file(setup.path("runner.toml"));
    let builder = builder.guest(granted).guest(reach.set("deny-tool", "count"));
    let runner = builder.start().await.unwrap();

    let call =
        async |tool, arguments| json!({ "result": runner.call(tool, arguments).await.unwrap() });
    assert_eq!(text(&call("granted__surroundings", json!({})).await), "granted -v SHARED=1 A=b=c");
    assert_eq!(text(&call("filed__surroundings", json!({})).await), "filed SHARED=1");
    #[cfg(unix)]
    {
        let read = json!({ "op": "read", "path": setup.path("data/a.txt") });
        assert_eq!(text(&call("granted__file", read.clone()).await), "inside");
        failure(&call("reach__file", read).await);
    }
    assert_eq!(runner.call("reach__count", json!({})).await.unwrap_err().code(), Some(-32602));
}

#[tokio::test]
async fn a_builder_names_its_mistake_and_is_held_to_the_same_guard() {
    let setup = Setup::new("echo");
    let echo = || GuestConfig::new(setup.path("tools/echo.wasm"));
    let with = |guest| builder(&setup).guest(guest);
    for (builder, cause) in [
        (builder(&setup), "there are no guests"),
        (with(echo()).guest(echo()), "two guests are called `echo`"),
        (with(echo()).max_inline(Some(10)), "at least 4 KiB"),
        (with(echo().set("timeuot", "1s")), "did you mean `timeout`?"),
        (with(echo().timeout(Duration::ZERO)), "echo: timeout: the time must be above zero"),
        (with(echo().name("../x")), "must be fit for a file's"),
        (with(echo().dir("/tmp::/x")), "a path with no `::`"),
        (with(echo().dir_rw(setup.path("cache/entries"))), "the cache of compiled code"),
        (with(GuestConfig::new(setup.path("none.wasm"))), "there is no file at"),
    ] {
        assert_has(&builder.start().await.err().unwrap().to_string(), &[cause]);
    }
}
