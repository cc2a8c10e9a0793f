//! The runner as a library.

use runner::Runner;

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
