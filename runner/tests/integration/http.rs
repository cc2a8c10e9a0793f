//! Streamable HTTP: both eras, the limits, and clients that dawdle or vanish.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::support::*;

fn remote(guests: &str, flags: &str) -> Remote {
    Remote::start(Setup::new(guests).flags(&format!("--no-prefix {flags}")))
}

fn call(tool: &str, arguments: Value) -> Value {
    json!({ "name": tool, "arguments": arguments })
}

/// A call that reports progress once it is running.
fn running(tool: &str, ms: u64) -> Value {
    json!({ "name": tool, "arguments": { "ms": ms }, "_meta": { "progressToken": 1 } })
}

fn hello() -> Request {
    modern("tools/call", call("echo", json!({ "text": "hi" })))
}

#[test]
fn both_eras_are_served_on_one_endpoint_and_each_call_is_logged() {
    let mut remote = remote("echo", "");
    let response = remote.send(hello());
    assert_eq!((response.status, response.header("mcp-session-id")), (200, None));
    assert_eq!(text(&response.json()), "hi");
    assert_has(remote.process.wait_for_log("tools/call"), &["name=echo outcome=ok duration_ms="]);

    let session = remote.session("");
    assert_eq!(
        remote
            .send(session("", json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })))
            .status,
        202
    );
    assert_eq!(
        text(&remote.send(session("tools/call", call("echo", json!({ "text": "a\nb" })))).json()),
        "a\nb"
    );
    assert_eq!(remote.send(session("no/such", json!({}))).status, 200);
    assert_eq!(
        remote.send(session("ping", json!({})).header("mcp-protocol-version", "1999")).status,
        400
    );
    assert_eq!(remote.send(session("ping", json!({})).header("mcp-session-id", "")).status, 400);
    assert_eq!(remote.send(session("DELETE", json!({}))).status, 200);
    assert_eq!(remote.send(session("ping", json!({}))).status, 404);
}

#[test]
fn each_fault_has_its_status_and_its_code() {
    let remote = remote("echo, legacy, conformance", "--max-body 20KB");
    let region = || modern("tools/call", call("result", json!({ "region": "é" })));
    let with = |arguments: Value| modern("tools/call", call("result", arguments));
    let mut wide: serde_json::Map<_, _> =
        (0..1024).map(|key| (key.to_string(), json!(0))).collect();
    wide.insert("region".into(), json!("east"));
    let mut future = hello().header("mcp-protocol-version", "2099");
    future.body["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!("2099");
    let mut unable = modern("tools/call", call("ask", json!({ "method": "roots/list" })));
    unable.body["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
    for (request, status, code) in [
        (hello().header("host", "evil.example"), 403, -32600),
        (hello().header("origin", "http://evil.example"), 403, -32600),
        (hello().header("origin", "null"), 403, -32600),
        (hello().header("origin", "http://localhost:3000"), 403, -32600),
        (hello().header("origin", "http://[::1]:1").header("host", "[::1]:1"), 200, 0),
        (hello().header("content-type", "text/plain"), 415, -32600),
        (hello().header("mcp-method", ""), 400, -32020),
        (hello().header("mcp-name", "blob"), 400, -32020),
        (hello().header("mcp-protocol-version", "2025-11-25"), 400, -32020),
        (region(), 400, -32020),
        (region().header("mcp-param-region", "e"), 400, -32020),
        (region().header("mcp-param-region", "=?base64?w6k=?="), 200, 0),
        (with(wide.into()), 400, -32020),
        (with(json!({ "Region": "west" })), 400, -32020),
        (future, 400, -32022),
        (unable, 400, -32021),
        (modern("ping", json!({})), 404, -32601),
        (modern("tools/call", call("nothing", json!({}))), 200, -32602),
        (modern("tools/call", call("echo", json!({ "text": "x".repeat(19_000) }))), 200, 0),
        (modern("tools/call", call("echo", json!({ "text": "x".repeat(20_000) }))), 413, -32600),
        (Request::bare("GET", "/mcp"), 405, -32600),
    ] {
        let (shown, response) =
            (format!("{:.300}", request.body.to_string()), remote.send(request));
        assert_eq!(
            (response.status, response.json()["error"]["code"].as_i64().unwrap_or(0)),
            (status, code),
            "{shown}"
        );
    }
}

#[test]
fn a_proxys_name_is_admitted_only_when_given() {
    let remote = remote("echo", "--public-host mcp.example");
    let status = |host| {
        remote
            .send(hello().header("host", host).header("origin", &format!("https://{host}")))
            .status
    };
    assert_eq!(["MCP.example:443", "mcp.example.evil", "192.0.2.1"].map(status), [200, 403, 403]);
}

#[test]
fn a_dropped_connection_cancels_a_modern_call_but_not_a_legacy_one() {
    let mut remote = remote("unruly", "");
    let mut stream = remote.send(modern("tools/call", running("tick", 3_600_000)));
    assert_eq!(stream.event()["method"], "notifications/progress");
    drop(stream);
    remote.process.wait_for_log("name=tick outcome=cancelled");
    remote.process.wait_for_log("stderr: cancelled");

    let session = remote.session("");
    drop(remote.send(session("tools/call", running("tick", 300))));
    remote.process.wait_for_log("name=tick outcome=ok");
    // The first call's id is in use until a moment after it is logged.
    let mut second = session("tools/call", running("tick", 3_600_000));
    second.body["id"] = json!(2);
    let mut stream = remote.send(second);
    stream.event();
    remote.send(session("", json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 2 } })));
    assert_eq!(stream.event(), Value::Null);
}

#[test]
fn a_question_goes_only_to_the_session_whose_call_caused_it() {
    let remote = remote("legacy", "");
    let [asker, other] = [(); 2].map(|()| remote.session(""));
    let mut others_stream = remote.send(other("GET", json!({})));
    remote.send(other("resources/subscribe", json!({ "uri": "shared://one" })));
    let mut stream =
        remote.send(asker("tools/call", call("ask", json!({ "method": "roots/list" }))));
    let question = stream.event();
    let answer = |uri| json!({ "jsonrpc": "2.0", "id": question["id"], "result": { "roots": [{ "uri": uri }] } });
    assert_eq!(
        [
            remote.send(other("", answer("file:///other"))).status,
            remote.send(asker("", answer("file:///own"))).status
        ],
        [202, 202]
    );
    assert_has(text(&stream.event()), &["file:///own"]);
    remote.send(asker("tools/call", call("touch", json!({}))));
    assert_eq!(others_stream.event()["method"], "notifications/resources/updated");
}

#[test]
fn nothing_that_a_cancelled_call_may_have_caused_reaches_another_session() {
    let remote = remote("overlapping", "");
    let [first, second] = [(); 2].map(|()| remote.session(""));
    let mut held = remote.send(first("tools/call", running("hold", 0)));
    held.event();
    let cancel = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": "hold" } });
    remote.send(first("", cancel));

    // Neither its question nor its log message comes, so the response is not a stream.
    let refused = remote.send(second("tools/call", call("ask", json!({})))).json();
    assert_has(text(&refused), &["no telling whom to ask"]);
    let mut own = remote.send(first("tools/call", call("ask", json!({}))));
    assert_eq!(
        [own.event()["method"].take(), own.event()["method"].take()],
        ["notifications/message", "roots/list"]
    );
}

#[test]
fn a_client_that_does_not_read_holds_up_nobody_and_is_dropped() {
    let mut remote = remote("echo", "--max-inline off --connection-timeout 1s --max-connections 2");
    let mut deaf = remote.begin(modern("tools/call", call("blob", json!({ "bytes": 60_000_000 }))));
    remote.process.wait_for_log("name=blob outcome=ok");
    assert_eq!(text(&remote.send(hello()).json()), "hi");
    remote.process.wait_for_log("closed a connection");
    assert!(deaf.read_to_end(&mut Vec::new()).is_ok_and(|len| len < 60_000_000));
    assert_eq!(
        text(
            &remote.send(modern("tools/call", call("blob", json!({ "bytes": 5_000_000 })))).json()
        )
        .len(),
        5_000_000
    );
}

#[test]
fn connections_are_limited_in_number_and_in_patience() {
    let remote = remote("echo", "--max-connections 2 --connection-timeout 2s");
    let connect = || TcpStream::connect(&remote.address).unwrap();
    let [oldest, idle, mut stalled] = [(); 3].map(|()| connect());
    write!(stalled, "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\ncontent-length: 9\r\n\r\n{{").unwrap();
    let [oldest, idle, stalled] =
        [oldest, idle, stalled].map(|it| std::io::read_to_string(it).unwrap());
    assert_eq!([&oldest, &idle, &stalled[..12]], ["", "", "HTTP/1.1 408"]);

    let listen = modern("subscriptions/listen", json!({ "notifications": {} }));
    let _busy = [(); 2].map(|()| remote.send(listen.clone()));
    assert!(std::io::read_to_string(connect()).unwrap().starts_with("HTTP/1.1 503"));
}

#[test]
fn idle_sessions_make_way_and_expire_but_busy_ones_do_not() {
    let mut remote = remote("echo", "--max-sessions 2 --session-timeout 2s");
    let (busy, idle) = (remote.session(""), remote.session(""));
    let _stream = remote.send(busy("GET", json!({})));
    let newest = remote.session("");
    assert_eq!([&idle, &newest].map(|it| remote.send(it("ping", json!({}))).status), [404, 200]);
    remote.process.wait_for_log("a session expired");
    assert_eq!([&busy, &newest].map(|it| remote.send(it("ping", json!({}))).status), [200, 404]);
}

#[test]
fn a_notification_is_a_sign_of_a_sessions_life() {
    let remote = remote("echo", "--max-sessions 2");
    let (older, newer) = (remote.session(""), remote.session(""));
    let notice = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    assert_eq!(remote.send(older("", notice)).status, 202);
    let _third = remote.session("");
    assert_eq!([&older, &newer].map(|it| remote.send(it("ping", json!({}))).status), [200, 404]);
}

#[test]
fn replicas_that_share_a_folder_take_each_others_state_and_links() {
    let one = remote("echo, conformance", "");
    let other = Remote::beside(one.process.setup());
    let mut params = call("test_input_required_result_list_roots", json!({}));
    params["requestState"] =
        one.send(modern("tools/call", params.clone())).json()["result"]["requestState"].take();
    params["inputResponses"] = json!({ "client_roots": { "roots": [{ "uri": "file:///a" }] } });
    assert_eq!(text(&other.send(modern("tools/call", params)).json()), "file:///a");

    let link = one.send(modern("tools/call", call("blob", json!({ "bytes": 2_000_000 })))).json()["result"]["content"][0].take();
    assert!(!link["description"].as_str().unwrap().contains("also the file"));
    assert_eq!(
        text(
            &other
                .send(modern(
                    "tools/call",
                    call("runner__read_artifact", json!({ "uri": link["uri"], "length": 3 }))
                ))
                .json()
        ),
        "abc"
    );
}

#[test]
fn health_readiness_and_metrics_tell_what_happened() {
    let stuck = remote("sleeps=starts", "");
    assert_eq!(["/healthz", "/readyz"].map(|path| stuck.get(path).status), [200, 503]);

    let remote = remote("unruly", "--pipe sync");
    for (tool, arguments) in [
        ("count", json!({})),
        ("flood", json!({ "unit": "x", "times": 200_000, "after": "\n" })),
        ("trap", json!({})),
        ("a", json!({})),
    ] {
        remote.send(modern("tools/call", call(tool, arguments))).json();
    }
    let _running = remote.send(modern("tools/call", running("sleep", 3_600_000)));
    let _queued = remote.begin(modern("tools/call", call("count", json!({}))));
    assert_eq!(remote.get("/readyz").status, 200);
    let metrics = (0..1000)
        .map(|_| remote.get("/metrics").text())
        .find(|it| it.contains("queue_depth{guest=\"unruly\"} 1"))
        .unwrap();
    let value = |series: &str| {
        metrics
            .lines()
            .find_map(|it| it.strip_prefix(&format!("runner_{} ", series.replace('\'', "\""))))
            .unwrap()
            .parse::<f64>()
            .unwrap()
    };
    assert_eq!(value("calls_total{guest='unruly',outcome='ok'}"), 2.0);
    assert_eq!(value("calls_total{guest='unruly',outcome='failed'}"), 1.0);
    assert_eq!(value("call_duration_seconds_count{guest='unruly'}"), 3.0);
    assert_eq!(
        [
            value("restarts_total{guest='unruly'}"),
            value("log_lines_truncated_total{guest='unruly'}"),
            value("log_lines_dropped_total")
        ],
        [1.0, 1.0, 0.0]
    );
    assert!(value("pipe_blocked_seconds_total{guest='unruly',pipe='stderr'}") > 0.0);
}

#[cfg(unix)]
#[test]
fn sigterm_lets_calls_finish_ends_streams_and_fails_what_outlasts_the_drain() {
    let mut remote = remote("unruly", "--instances 2 --drain-timeout 2s");
    let [mut short, mut long] =
        [1000, 3_600_000].map(|ms| remote.send(modern("tools/call", running("sleep", ms))));
    let mut listen = remote.send(modern("subscriptions/listen", json!({ "notifications": {} })));
    assert!(
        std::process::Command::new("kill")
            .arg(remote.process.child.id().to_string())
            .status()
            .unwrap()
            .success()
    );
    let [short, long, listen] = [&mut short, &mut long, &mut listen]
        .map(|stream| [stream.event(), stream.event()][1].take());
    assert_eq!((text(&short), &listen["result"]["resultType"]), ("done", &json!("complete")));
    assert_has(failure(&long), &["told to shut down"]);
    remote.process.wait();
}
