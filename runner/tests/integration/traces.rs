//! Spans, as a collector gets them.

use crate::support::*;

const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
const PARENT: &str = "b7ad6b7169203331";

fn collector() -> Web {
    Web::start(|_| response("200 OK", &["Content-Type: application/json"], "{}"))
}

fn traced(setup: Setup, collector: &Web) -> Setup {
    let setup = setup.env("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url(""));
    setup.env("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json").env("OTEL_BSP_SCHEDULE_DELAY", "10")
}

/// Each has its attributes as members of its own.
fn spans(collector: &Web) -> Vec<Value> {
    let mut all = Vec::new();
    for request in collector.requests() {
        assert!(request.starts_with("POST /v1/traces "));
        let body: Value = request.split_once("\r\n\r\n").unwrap().1.parse().unwrap();
        for mut span in
            body["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap().clone()
        {
            for attribute in span["attributes"].take().as_array().into_iter().flatten() {
                let value = attribute["value"].as_object().unwrap().values().next().unwrap();
                span[attribute["key"].as_str().unwrap()] = value.clone();
            }
            all.push(span);
        }
    }
    all
}

#[track_caller]
fn named<'a>(spans: &'a [Value], name: &str) -> &'a Value {
    spans
        .iter()
        .find(|span| span["name"] == name)
        .unwrap_or_else(|| panic!("no {name} in {spans:#?}"))
}

#[test]
fn a_span_joins_its_callers_trace_and_covers_the_queue_the_guest_and_its_requests() {
    let (collector, web) = (collector(), Web::start(|_| response("404 Not Found", &[], "")));
    let setup = Setup::new("reach")
        .put("key", "hunter2-key")
        .flags(&format!("--secret-file KEY=key --allow-host {}", web.host()));
    // With its tools in the cache, the call waits in the queue for an instance.
    setup.session().tools();
    let mut client =
        traced(setup, &collector).env("OTEL_EXPORTER_OTLP_HEADERS", "x-team=blue").connect();
    client.tools();
    let arguments = json!({ "url": web.url("/private?key=hunter2-key"), "scheme": "Bearer" });
    let meta =
        json!({ "traceparent": format!("00-{TRACE}-{PARENT}-01"), "tracestate": "vendor=1" });
    client.request(
        "tools/call",
        json!({ "name": "reach__get_with_key", "arguments": arguments, "_meta": meta }),
    );
    client.finish();

    let spans = spans(&collector);
    let [call, queue, guest, get] =
        ["tools/call reach__get_with_key", "queue", "guest", "GET"].map(|name| named(&spans, name));
    assert!(
        spans.len() == 4
            && spans
                .iter()
                .all(|span| span["traceId"] == TRACE && span["traceState"] == "vendor=1")
    );
    let parents = [call, queue, guest, get].map(|span| &span["parentSpanId"]);
    assert_eq!(parents, [&json!(PARENT), &call["spanId"], &call["spanId"], &guest["spanId"]]);
    let time = |span: &Value, key: &str| span[key].as_str().unwrap().parse::<u64>().unwrap();
    let [start, end] = ["startTimeUnixNano", "endTimeUnixNano"];
    assert!(
        [
            time(call, start),
            time(queue, end),
            time(guest, start),
            time(get, start),
            time(get, end),
            time(guest, end),
            time(call, end)
        ]
        .is_sorted()
    );
    for (key, value) in [
        ("mcp.method.name", "tools/call"),
        ("mcp.protocol.version", "2025-11-25"),
        ("gen_ai.tool.name", "reach__get_with_key"),
        ("gen_ai.operation.name", "execute_tool"),
        ("network.transport", "pipe"),
        ("runner.guest", "reach"),
    ] {
        assert_eq!(call[key], value);
    }
    assert_eq!(call["runner.call.id"], client.setup().history(&[])[0]["id"]);
    assert_eq!((&get["server.address"], &get["error.type"]), (&json!("127.0.0.1"), &json!("404")));
    let sent = collector.requests().concat();
    assert_has(&sent, &["x-team: blue", "\"runner\""]);
    assert!(!sent.contains("hunter2") && !sent.contains("private"));
}

#[test]
fn on_http_the_header_names_the_trace_and_the_guest_is_told_of_our_span() {
    let (collector, issuer) = (collector(), Issuer::start());
    let remote = Remote::start(issuer.guard(traced(Setup::new("scripted"), &collector)));
    let token = issuer.token("ada", json!({}));
    let call = |flags| {
        let call = modern("tools/call", json!({ "name": "scripted__seen" })).token(&token);
        text(
            &remote
                .send(call.header("traceparent", &format!("00-{TRACE}-{PARENT}-{flags}")))
                .json(),
        )
        .to_owned()
    };
    call("00");
    let seen = call("01");
    let spans = loop {
        let spans = spans(&collector);
        if spans.iter().any(|span| span["name"] == "guest") {
            break spans;
        }
    };
    let call = named(&spans, "tools/call scripted__seen");
    assert_eq!(
        (&call["parentSpanId"], &call["runner.caller"]),
        (&json!(PARENT), &json!("subject:ada"))
    );
    assert_eq!(
        spans.iter().filter(|span| span["kind"] == 2).count(),
        1,
        "one call was not sampled"
    );
    assert_has(
        &seen,
        &[&format!("00-{TRACE}-{}-01", named(&spans, "guest")["spanId"].as_str().unwrap())],
    );
    assert!(!collector.requests().concat().contains(&token));
}

#[test]
fn a_span_says_how_its_call_failed_and_which_request_never_ended() {
    let (collector, (web, _held)) = (collector(), Web::start_held(2));
    let flags = format!("--for reach --timeout 2s --allow-host {}", web.host());
    let mut client = traced(Setup::new("reach, scripted").flags(&flags), &collector).connect();
    client.tools();
    client.call(
        "scripted__result",
        json!({ "isError": true, "content": [{ "type": "text", "text": "private" }] }),
    );
    client.call("ghp_0123456789abcdefghij", json!({}));
    failure(&client.call("reach__request", json!({ "url": web.url("/") })));
    client.finish();
    let spans = spans(&collector);
    let errors = ["tools/call scripted__result", "tools/call", "tools/call reach__request", "POST"]
        .map(|name| named(&spans, name)["error.type"].as_str());
    assert_eq!(errors, [Some("tool_error"), None, Some("failed"), Some("unfinished")]);
    assert_eq!(named(&spans, "tools/call")["rpc.status_code"], "-32602");
    assert!(["private", "ghp_"].iter().all(|word| !collector.requests().concat().contains(word)));
}

#[test]
fn calls_go_on_while_the_collector_never_answers_or_is_gone() {
    let (stuck, _held) = Web::start_held(usize::MAX);
    let setup = traced(Setup::new("reach"), &stuck)
        .env("OTEL_BSP_MAX_QUEUE_SIZE", "4")
        .env("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000");
    let mut client = setup.connect();
    let mut calls = 0;
    while calls < 100 || stuck.requests().is_empty() {
        calls += 1;
        assert_eq!(client.ask("reach__count"), calls.to_string());
    }
    client.finish();
    assert_eq!(stuck.requests().len(), 1);

    let gone = format!("http://{}", closed_address());
    let mut client =
        traced(Setup::new("reach"), &stuck).env("OTEL_EXPORTER_OTLP_ENDPOINT", gone).connect();
    assert_eq!(client.ask("reach__count"), "1");
    client.wait_for_log("cannot send spans to the collector at 127.0.0.1");
    assert_eq!(client.ask("reach__count"), "2");
}

#[test]
fn the_usual_variables_switch_it_off_and_grpc_is_refused_by_name() {
    for (name, value, logged) in [
        ("OTEL_SDK_DISABLED", "true", ""),
        ("OTEL_TRACES_EXPORTER", "none", ""),
        ("OTEL_TRACES_SAMPLER", "always_off", ""),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", "the runner does not speak `grpc`"),
    ] {
        let collector = collector();
        let mut client = traced(Setup::new("reach"), &collector).env(name, value).connect();
        assert_eq!(client.ask("reach__count"), "1");
        assert_has(&client.finish(), &[logged]);
        assert!(collector.requests().is_empty(), "{name}");
    }
}
