//! Bearer tokens, and what they keep apart.

use crate::support::*;

const A: &str = "aaaaaaaaaaaaaaaa";
const B: &str = "bbbbbbbbbbbbbbbb";

fn guarded(guests: &str, tokens: &str, flags: &str) -> Remote {
    Remote::start(
        Setup::new(guests)
            .put("keys/tokens", tokens)
            .flags(&format!("--tokens keys/tokens {flags}")),
    )
}

fn both(guests: &str, flags: &str) -> Remote {
    guarded(
        guests,
        &format!("\u{FEFF}# The team\r\nfirst {A}\r\n\r\nsecond\t{B} # all guests\r\n"),
        flags,
    )
}

#[test]
fn an_address_beyond_loopback_is_refused_without_tokens() {
    let ran = Setup::new("echo").run(&["serve", "tools", "--http", "0.0.0.0:0"]);
    assert_eq!(ran.code, Some(2));
    assert_has(&ran.err, &["needs --tokens FILE or RUNNER_TOKENS"]);
}

#[test]
fn a_bad_line_is_named_and_its_secret_is_not_shown() {
    for (line, cause) in [
        ("x hunter2", "at least 16"),
        ("hunter2hunter2hunter2", "expected NAME SECRET"),
        ("../x hunter2hunter2hunter2", "a name is"),
        ("FIRST hunter2hunter2hunter2", "same name"),
    ] {
        let setup = Setup::new("echo").put("tokens", format!("first {A}\n{line}"));
        let ran = setup.run(&["serve", "tools", "--http", "0", "--tokens", "tokens"]);
        assert_has(&ran.err, &["tokens:2: ", cause]);
        assert!(!ran.err.contains("hunter2"));
    }
}

#[test]
fn only_a_valid_token_gets_in_and_only_to_its_own_guests() {
    let mut remote = Remote::start(
        Setup::new("echo, reach").env("RUNNER_TOKENS", format!("first {A}; second {B} echo")),
    );
    let list = || modern("tools/list", json!({}));
    for request in
        [list(), list().token(&A[1..]), list().token("first"), Request::bare("GET", "/metrics")]
    {
        let response = remote.send(request);
        assert_eq!((response.status, response.header("www-authenticate")), (401, Some("Bearer")));
    }
    assert_eq!(remote.get("/healthz").status, 200);
    assert!(!remote.send(list().token(B)).text().contains("reach__"));
    assert_eq!(remote.call_as(B, "reach__count", json!({}))["error"]["code"], -32602);
    assert_eq!(remote.count_as(A), "1");
    assert!(!remote.process.wait_for_log("token=first name=reach__count outcome=ok").contains(A));
}

#[test]
fn instances_artifacts_sessions_and_state_are_not_shared_between_tokens() {
    let remote = both("echo, reach, conformance", "");
    assert_eq!([A, A, B].map(|token| remote.count_as(token)), ["1", "2", "1"]);

    let link = remote.call_as(A, "echo__blob", json!({ "bytes": 2_000_000 }))["result"]["content"]
        [0]["uri"]
        .take();
    let [own, other] =
        [A, B].map(|token| remote.call_as(token, "runner__read_artifact", json!({ "uri": link })));
    assert!(text(&own).starts_with("abc") && failure(&other).contains("no such artifact"));
    assert_has(&remote.process.setup().run(&["artifacts"]).out, &["1 artifact,"]);

    let session = remote.session(A);
    assert_eq!(
        [A, B].map(|token| remote.send(session("ping", json!({})).token(token)).status),
        [200, 404]
    );

    let mut params = json!({ "name": "conformance__test_missing_capability" });
    params["requestState"] =
        remote.send(modern("tools/call", params.clone()).token(A)).json()["result"]["requestState"]
            .take();
    let [own, other] =
        [A, B].map(|token| remote.send(modern("tools/call", params.clone()).token(token)).json());
    assert_eq!(
        (&own["result"]["resultType"], &other["error"]["code"]),
        (&json!("input_required"), &json!(-32602))
    );
}

#[test]
fn tokens_reload_and_a_revoked_one_loses_its_streams() {
    let mut remote = both("reach", "");
    let path = remote.process.setup().path("keys/tokens");
    assert_eq!(remote.count_as(A), "1");
    let mut stream =
        remote.send(modern("subscriptions/listen", json!({ "notifications": {} })).token(B));
    std::fs::write(&path, "broken").unwrap();
    remote.process.wait_for_log("the previous tokens stay");
    assert_eq!(remote.count_as(B), "1");
    std::fs::write(&path, format!("first {A}\nthird {B}c")).unwrap();
    remote.process.wait_for_log("reloaded the tokens");
    assert_eq!(remote.send(modern("tools/list", json!({})).token(B)).status, 401);
    assert_eq!([remote.count_as(A), remote.count_as(&format!("{B}c"))], ["2", "1"]);
    assert!([(); 3].map(|()| stream.event())[2].is_null());
}

#[test]
fn instances_are_capped_by_evicting_the_one_idle_longest() {
    let setup = Setup::new("reach").put("keys/tokens", format!("a {A}\nb {B}\nc {B}c"));
    // With its tools in the cache, no instance that lists them takes a place.
    setup.run(&["list", "tools"]).ok();
    // An instance becomes idle just after it answers. On several threads, a later one could be first.
    let setup = setup.env("TOKIO_WORKER_THREADS", "1");
    let remote = Remote::start(setup.flags("--tokens keys/tokens --max-instances 2"));
    let third = format!("{B}c");
    assert_eq!(
        [A, B, A, &third, A, B].map(|token| remote.count_as(token)),
        ["1", "1", "2", "1", "3", "1"]
    );
}
