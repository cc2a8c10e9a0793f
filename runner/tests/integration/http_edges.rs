//! HTTP as browsers, proxies and careless or greedy clients speak it.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::support::*;

const A: &str = "aaaaaaaaaaaaaaaa";
const B: &str = "bbbbbbbbbbbbbbbb";

fn call(tool: &str, arguments: Value) -> Request {
    modern(
        "tools/call",
        json!({ "name": tool, "arguments": arguments, "_meta": { "progressToken": 1 } }),
    )
}

fn two_tokens(flags: &str) -> Remote {
    Remote::start(
        Setup::new("echo").env("RUNNER_TOKENS", format!("first {A}; second {B}")).flags(flags),
    )
}

#[test]
fn the_head_of_a_response_does_not_wait_for_a_long_call() {
    let remote = Remote::start(
        Setup::new("unruly, sleeps=starts").flags("--timeout 1h --max-time 1h --instances 2"),
    );
    let endless = || modern("tools/call", json!({ "name": "unruly__poll", "arguments": {} }));
    let requests = [
        (endless(), "text/event-stream"),
        (endless().header("accept", "application/json"), "application/json"),
        (modern("tools/call", json!({ "name": "sleeps__seen" })), "text/event-stream"),
    ];
    for (stream, media_type) in
        requests.map(|(request, media_type)| (remote.begin(request), media_type))
    {
        let mut response = Response::read(stream);
        assert_eq!((response.status, response.header("content-type")), (200, Some(media_type)));
        assert!(matches!(response.byte(), b':' | b'\n'));
    }
}

#[test]
fn a_client_gets_the_form_of_response_that_it_accepts() {
    let remote = Remote::start(Setup::scripted(&[("a", json!({}))]));
    let talkative = call("a__result", json!({ "$progress": [1], "content": [] }));
    for (accept, media_type) in [
        ("application/json", "application/json"),
        ("Application/JSON; charset=utf-8", "application/json"),
        ("*/*, text/event-stream;q=0", "application/json"),
        ("*/*", "text/event-stream"),
        ("", "text/event-stream"),
    ] {
        let response = remote.send(talkative.clone().header("accept", accept));
        assert_eq!(response.header("content-type"), Some(media_type), "{accept}");
    }
    let quiet = modern("tools/list", json!({})).header("accept", "text/event-stream");
    assert_eq!(remote.send(quiet).event()["id"], 1);
    let listen = modern("subscriptions/listen", json!({ "notifications": {} }));
    assert_eq!(remote.send(listen.header("accept", "application/json")).status, 406);

    let session = remote.session("");
    let asks = session(
        "tools/call",
        json!({ "name": "a__result", "arguments": { "$ask": { "method": "roots/list" } } }),
    );
    assert!(remote.send(asks.header("accept", "application/json")).json()["result"].is_object());
    assert_has(
        text(&remote.send(call("a__seen", json!({}))).json()),
        &["does not accept text/event-stream"],
    );
}

#[test]
fn an_address_is_served_however_it_is_slashed_or_the_body_says_what_is_wrong() {
    let remote = Remote::start(Setup::new("echo"));
    for path in ["/mcp/", "//mcp", "/MCP", "/mcp/?key=value"] {
        assert_eq!(remote.send(modern("tools/list", json!({})).at(path)).status, 200, "{path}");
    }
    assert_eq!(remote.get("/healthz/").status, 200);
    for (request, status) in [
        (modern("tools/list", json!({})).at("/"), 404),
        (modern("tools/list", json!({})).at("/mcp/mcp"), 404),
        (Request::bare("GET", "/sse"), 404),
        (Request::bare("PUT", "/mcp"), 405),
    ] {
        let response = remote.send(request);
        assert_eq!(response.status, status);
        assert_has(response.json()["error"]["message"].as_str().unwrap(), &["/mcp"]);
    }
}

#[test]
fn pages_from_exactly_the_admitted_origins_may_use_the_endpoint() {
    let remote = two_tokens("--public-host app.example");
    for (origin, is_admitted) in [
        ("https://app.example", true),
        ("http://localhost:6274", true),
        ("https://other.example", false),
        ("null", false),
    ] {
        let preflight = Request::bare("OPTIONS", "/mcp")
            .header("access-control-request-headers", "authorization, mcp-param-x");
        let list = modern("tools/list", json!({}));
        for (request, status) in [(preflight, 204), (list.clone().token(A), 200), (list, 401)] {
            let response = remote.send(request.header("origin", origin));
            let expected = if is_admitted { (status, Some(origin)) } else { (403, None) };
            assert_eq!((response.status, response.header("access-control-allow-origin")), expected);
            if response.status == 204 {
                assert_eq!(
                    response.header("access-control-allow-headers"),
                    Some("authorization, mcp-param-x")
                );
                assert_has(
                    response.header("access-control-expose-headers").unwrap(),
                    &["mcp-session-id"],
                );
            }
        }
    }
}

#[test]
fn headers_that_name_one_request_never_carry_another() {
    let remote = Remote::start(Setup::new("echo, old=legacy"));
    let session = remote.session("");
    let echo =
        || session("tools/call", json!({ "name": "echo__echo", "arguments": { "text": "hi" } }));
    let mirrored = || echo().header("mcp-method", "tools/call").header("mcp-name", "echo__echo");
    let regional =
        session("tools/call", json!({ "name": "old__result", "arguments": { "region": "east" } }));
    for request in [
        mirrored().header("mcp-protocol-version", MODERN).header("mcp-name", "echo__blob"),
        mirrored().header("mcp-name", "echo__blob"),
        mirrored().header("mcp-method", "tools/list"),
        echo().header("mcp-protocol-version", MODERN),
        regional.header("mcp-param-region", "west"),
        session("", json!([echo().body])).header("mcp-method", "ping"),
        call("echo__echo", json!({})).header("mcp-method", "=?base64?dG9vbHMvY2FsbA==?="),
    ] {
        let response = remote.send(request);
        assert_eq!((response.status, &response.json()["error"]["code"]), (400, &json!(-32020)));
    }
    assert_eq!(text(&remote.send(mirrored()).json()), "hi");
}

#[test]
fn a_token_that_trickles_bodies_on_every_connection_shuts_nobody_out() {
    let remote = two_tokens("--max-connections 4");
    let trickle = |_| {
        let mut stream = TcpStream::connect(&remote.address).unwrap();
        let head = "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\ncontent-length: 99";
        write!(stream, "{head}\r\nauthorization: Bearer {A}\r\nexpect: 100-continue\r\n\r\n")
            .unwrap();
        let mut invitation = [0; 12];
        stream.read_exact(&mut invitation).unwrap();
        assert_eq!(&invitation, b"HTTP/1.1 100");
        stream.write_all(b"{").unwrap();
        stream
    };
    let mut held = Vec::new();
    for request in [Request::bare("GET", "/healthz"), modern("tools/list", json!({})).token(B)] {
        held.extend((0..4).map(trickle));
        assert_eq!(remote.send(request).status, 200);
    }
}

#[test]
fn a_token_that_listens_on_every_connection_shuts_nobody_out() {
    let remote = two_tokens("--max-connections 4");
    let listen = modern("subscriptions/listen", json!({ "notifications": {} }));
    let held = [A, A, A, A, B].map(|token| remote.send(listen.clone().token(token)));
    assert_eq!(held.each_ref().map(|response| response.status), [200, 200, 200, 503, 200]);
}

#[test]
fn a_wrong_token_and_a_token_for_an_unknown_guest_are_logged() {
    let setup =
        Setup::new("echo").put("keys/tokens", format!("first {A}")).flags("--tokens keys/tokens");
    let mut remote = Remote::start(setup);
    assert_eq!(remote.send(modern("tools/list", json!({})).token(B)).status, 401);
    std::fs::write(remote.process.setup().path("keys/tokens"), format!("first {A} ecko")).unwrap();
    let log = remote.process.wait_for_log("reloaded the tokens");
    assert_has(log, &["from 127.0.0.1 with a wrong token", "names the guest `ecko`"]);
    assert!(!log.contains(B));
}

#[test]
fn with_no_tokens_a_local_page_is_refused_unless_its_origin_is_named() {
    let named = "--allow-origin http://LOCALHOST:6274/ --allow-origin https://app.example:443";
    let remote = Remote::start(Setup::new("echo").flags(named));
    for (origin, is_admitted) in [
        ("http://localhost:6274", true),
        ("https://app.example", true),
        // This is the runner's own.
        ("http://localhost:8080", true),
        ("http://localhost:3000", false),
        ("http://localhost", false),
        ("http://127.0.0.1:6274", false),
        ("https://localhost:6274", false),
        ("https://app.example:8443", false),
    ] {
        let list = modern("tools/list", json!({}));
        for (request, status) in [(Request::bare("OPTIONS", "/mcp"), 204), (list, 200)] {
            let response =
                remote.send(request.header("host", "localhost:8080").header("origin", origin));
            let expected = if is_admitted { (status, Some(origin)) } else { (403, None) };
            assert_eq!((response.status, response.header("access-control-allow-origin")), expected);
        }
    }
    for origin in ["*", "null", "localhost:3000", "https://*.example", "https://a.example/app"] {
        let ran = Setup::new("echo").run(&["serve", "tools", "--http=0", "--allow-origin", origin]);
        assert_eq!(ran.code, Some(2), "{origin}");
        assert_has(&ran.err, &["expected a scheme, a host"]);
    }
}
