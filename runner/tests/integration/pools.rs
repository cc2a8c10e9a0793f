//! How calls are shared among instances.

use crate::support::*;

#[test]
fn a_pool_serves_calls_side_by_side() {
    let mut client = Setup::new("reach")
        .put("data/x", "")
        .flags("--no-prefix --instances 3 --dir-rw data::/data")
        .connect();
    for _ in 0..2 {
        client.begin_running("nap", json!({ "path": "/data/wake" }));
    }
    client.begin("file", json!({ "op": "write", "path": "/data/wake" }));
    let mut answers = [(); 3].map(|()| text(&client.response()).to_owned());
    answers.sort();
    assert_eq!(answers, ["done", "woke", "woke"]);
}

#[test]
fn concurrency_gives_an_async_guest_a_second_call_while_it_holds_the_first() {
    let mut client = serve("unruly", "--no-prefix --concurrency 2");
    let held = client.begin_running("tick", json!({ "ms": 3_600_000 }));
    assert_eq!(client.ask("count"), "2");
    client.cancel(&held);
}

#[test]
fn isolated_calls_share_nothing() {
    let mut client = serve("shared=reach, fresh=reach", "--for fresh --isolation call");
    assert_eq!([(); 3].map(|()| client.ask("shared__count")), ["1", "2", "3"]);
    assert_eq!([(); 3].map(|()| client.ask("fresh__count")), ["1", "1", "1"]);
}

#[test]
fn an_idle_instance_is_stopped_and_the_next_call_gets_another() {
    let mut client = serve("unruly", "--no-prefix --idle-timeout 100ms");
    assert_eq!(client.ask("count"), "1");
    client.wait_for_log("end of input");
    assert_eq!(client.ask("count"), "1");
}

#[test]
fn a_guest_that_exits_after_each_reply_still_gets_every_call() {
    let mut client = serve("unruly", "--no-prefix");
    let calls = [(); 3].map(|()| client.begin("last", json!({})));
    for id in calls {
        assert_eq!(text(&client.response_to(&id)), "done");
    }
}

#[test]
fn state_lost_between_calls_is_told_with_the_next_failure() {
    let mut client = serve("unruly", "--no-prefix");
    client.ask("last");
    client.wait_for_log("its state is lost");
    let failed = client.call(
        "result",
        json!({ "content": [{ "type": "text", "text": "no such deck" }], "isError": true }),
    );
    assert_has(
        denial(&failed),
        &["Before this call, unruly exited with status 0", "state was lost"],
    );
}

#[test]
fn a_listing_runs_beside_calls() {
    let mut client = serve("overlapping", "--no-prefix --concurrency 8");
    client.tools();
    client.begin_running("hold", json!({}));
    client.ask("add");
    assert_eq!(client.notification()["method"], "notifications/tools/list_changed");
    assert_eq!(client.ask("subscribed"), "0");
}
