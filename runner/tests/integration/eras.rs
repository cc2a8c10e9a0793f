//! Clients and guests of every revision, in every pairing.

use crate::support::*;

const LEGACY: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];

/// The messages that a `starts` guest has been sent.
fn seen(client: &mut Client, guest: &str) -> Vec<Value> {
    serde_json::from_str(&client.ask(&format!("{guest}__seen"))).unwrap()
}

fn methods(client: &mut Client, guest: &str) -> String {
    seen(client, guest)
        .iter()
        .map(|it| it["method"].as_str().unwrap())
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn every_client_calls_every_guest() {
    let guests = ["modern", "v2024-11-05", "v2025-03-26", "v2025-06-18", "v2025-11-25"];
    for revision in LEGACY.into_iter().chain([MODERN]) {
        let mut client = Setup::new(&guests.map(|name| format!("{name}=starts")).join(", "))
            .connect_as(revision);
        let listing = client.request("tools/list", json!({}))["result"].take();
        let hints = [&listing["resultType"], &listing["ttlMs"], &listing["cacheScope"]];
        assert_eq!(
            json!(hints),
            if revision == MODERN {
                json!(["complete", 0, "private"])
            } else {
                json!([null, null, null])
            }
        );
        for guest in guests {
            let response = client.call(&format!("{guest}__seen"), json!({}));
            assert_eq!(response["result"]["resultType"] == "complete", revision == MODERN);
            assert_eq!(response["result"].get("resultType").is_some(), revision == MODERN);
            let call = seen(&mut client, guest).pop().unwrap();
            assert_eq!(
                call.to_string().contains("io.modelcontextprotocol/"),
                guest == "modern",
                "{call}"
            );
        }
    }
}

#[test]
fn a_guest_that_does_not_understand_the_probe_is_legacy_and_is_remembered() {
    const GREETED: &str = "initialize notifications/initialized tools/list tools/call";
    for guest in ["exits-on-discover", "ignores-discover", "invalid-discover", "empty-discover"] {
        let setup = Setup::new(&format!("{guest}=starts"));
        let mut first = setup.spawn().speaking(MODERN);
        let probe = if guest == "exits-on-discover" { "" } else { "server/discover " };
        assert_eq!(methods(&mut first, guest), format!("{probe}{GREETED}"));
        let log = first.finish();
        assert!(!log.contains("WARN") && !log.contains("ERROR"), "{log}");
        assert_eq!(methods(&mut setup.spawn().speaking(MODERN), guest), GREETED);
    }
}

#[test]
fn a_modern_guest_that_missed_the_probe_is_probed_again() {
    let mut client = serve("slow-modern=starts", "");
    assert_eq!(
        methods(&mut client, "slow-modern"),
        "server/discover initialize server/discover tools/list tools/call"
    );
}

#[test]
fn a_guest_from_the_future_is_reported() {
    let ran = Setup::new("future=starts").run(&["list", "tools"]);
    assert_has(&ran.err, &["future: cannot start: it has no revision in common"]);
}

#[test]
fn discover_then_initialize_are_both_answered_and_legacy_service_follows() {
    let setup = Setup::new("echo");
    let mut client = setup.spawn();
    let meta = json!({ "io.modelcontextprotocol/protocolVersion": MODERN, "io.modelcontextprotocol/clientCapabilities": {} });
    let discover = client.send("server/discover", json!({ "_meta": meta }));
    let initialize =
        client.send("initialize", json!({ "protocolVersion": "1999-01-01", "capabilities": {} }));
    // Both wait for the guests to be read, and either may be the first to wake.
    let responses = [client.response(), client.response()];
    let [discovered, initialized] = [discover, initialize]
        .map(|id| &responses.iter().find(|it| it["id"] == id).unwrap()["result"]);
    assert_eq!(discovered["supportedVersions"][0], MODERN);
    assert_eq!(discovered["_meta"]["io.modelcontextprotocol/serverInfo"]["name"], "runner");
    assert_eq!(initialized["protocolVersion"], "2025-11-25");
    assert_eq!(
        client.call("echo__echo", json!({ "text": "hi" }))["result"],
        json!({ "content": [{ "type": "text", "text": "hi" }] })
    );
}

#[test]
fn a_modern_request_must_say_what_it_speaks() {
    let setup = Setup::new("echo");
    let mut client = setup.spawn();
    let mut list = |meta| client.request("tools/list", json!({ "_meta": meta }))["error"].take();
    assert_eq!(list(json!({}))["code"], -32602);
    assert_eq!(list(json!({ "io.modelcontextprotocol/protocolVersion": MODERN }))["code"], -32602);
    let error = list(json!({ "io.modelcontextprotocol/protocolVersion": "2099-01-01" }));
    assert_eq!(
        json!([error["code"], error["data"]["requested"], error["data"]["supported"][0]]),
        json!([-32022, "2099-01-01", MODERN])
    );
}

#[test]
fn what_a_revision_lacks_is_said_another_way() {
    let audio = json!({ "type": "audio", "data": "AAAA", "mimeType": "audio/wav" });
    let link = json!({ "type": "resource_link", "uri": "file:///a", "name": "a" });
    for (revision, kinds, keeps_data) in [
        ("2024-11-05", json!(["resource", "text", "text"]), false),
        ("2025-03-26", json!(["audio", "text", "text"]), false),
        ("2025-06-18", json!(["audio", "resource_link", "text"]), false),
        (MODERN, json!(["audio", "resource_link"]), true),
    ] {
        let mut client = Setup::new("unruly").connect_as(revision);
        let result = client.call(
            "unruly__result",
            json!({ "content": [audio, link], "structuredContent": ["a\"b"] }),
        )["result"]
            .take();
        let content = result["content"].as_array().unwrap();
        assert_eq!(content.iter().map(|block| block["type"].clone()).collect::<Value>(), kinds);
        assert_has(&result.to_string(), &["AAAA", "audio/wav", "file:///a"]);
        assert_eq!(result.get("structuredContent").is_some(), keeps_data);
        assert!(keeps_data || content[2]["text"] == r#"["a\"b"]"#);
        let code = client.call("unruly__refuse", json!({ "code": -32002 }))["error"]["code"].take();
        assert_eq!(code, if revision == MODERN { -32602 } else { -32002 });
    }
}
