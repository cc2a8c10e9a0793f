//! The store: reading from it, writing to it from a guest, and its limits.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::support::*;

fn link_to(client: &mut Client, block: Value) -> String {
    client.call("unruly__result", json!({ "content": [block] }))["result"]["content"][0]["uri"]
        .as_str()
        .unwrap()
        .into()
}

fn store(client: &mut Client, mb: u64) -> Value {
    client.call("stores__store", json!({ "mb": mb }))["result"]["content"][0].take()
}

fn read(client: &mut Client, uri: &Value) -> Value {
    client.request("resources/read", json!({ "uri": uri }))
}

/// Reads a whole artifact by following each part's pointer to the next.
fn parts(client: &mut Client, uri: &str, key: &str) -> Vec<String> {
    let (mut next, mut parts) = (json!(uri), Vec::new());
    while !next.is_null() {
        let mut part = read(client, &next)["result"]["contents"][0].take();
        parts.push(part[key].as_str().unwrap().to_owned());
        next = part["_meta"]["runner/range"]["next"].take();
    }
    parts
}

#[test]
fn text_is_read_back_whole_in_parts_that_fit_and_split_no_character() {
    let mut client = serve("unruly", "--max-inline 50000");
    let original = "語🦀 \u{1}\"é\n".repeat(10_000);
    let uri = link_to(&mut client, json!({ "type": "text", "text": original }));
    assert!(parts(&mut client, &uri, "text").concat() == original);
    assert_has(
        &read(&mut client, &json!(uri))["result"]["contents"][1].to_string(),
        &["Read on from"],
    );

    let mut tool =
        |arguments| client.call("runner__read_artifact", arguments)["result"]["content"].take();
    let stepped = (0..original.len())
        .step_by(9973)
        .map(|offset| tool(json!({ "uri": uri, "offset": offset, "length": 9973 })));
    assert!(
        stepped.map(|content| content[0]["text"].as_str().unwrap().to_owned()).collect::<String>()
            == original
    );
    let first = tool(json!({ "uri": uri, "offset": 4, "length": 1 }));
    assert_eq!(
        [&first[0]["text"], &first[1]["text"]],
        ["🦀", "[Bytes 3 to 7 of 130000. Continue with offset 7.]"]
    );
    assert_has(&tool(json!({ "uri": uri, "offset": 130_000 })).to_string(), &["That is the end"]);
    assert_has(&tool(json!({ "uri": uri, "offset": 130_001 })).to_string(), &["past the end"]);
    assert!(client.longest_line <= 50_000);
}

#[test]
fn binary_data_is_read_as_a_resource_and_only_described_to_the_model() {
    let mut client = serve("unruly", "--max-inline 50000");
    let original: Vec<u8> = (0..200_001u32).map(|i| (i % 251) as u8).collect();
    let uri = link_to(
        &mut client,
        json!({ "type": "audio", "data": BASE64_STANDARD.encode(&original), "mimeType": "audio/wav" }),
    );
    assert!(
        parts(&mut client, &uri, "blob")
            .iter()
            .flat_map(|part| BASE64_STANDARD.decode(part).unwrap())
            .eq(original)
    );
    assert_eq!(
        read(&mut client, &json!(format!("{uri}?offset=1&length=3")))["result"]["contents"][0]["blob"],
        "AQID"
    );
    assert_has(
        text(&client.call("runner__read_artifact", json!({ "uri": uri }))),
        &["binary data (audio/wav)", "200,001 bytes"],
    );
    assert!(client.longest_line <= 50_000);
}

#[test]
fn a_guest_streams_into_the_store_which_outlives_its_runner() {
    let setup = Setup::new("stores");
    let link = store(&mut setup.spawn().speaking(MODERN), 3);
    assert_eq!(
        json!([link["type"], link["size"], link["name"]]),
        json!(["resource_link", 3_000_000, r"../../odd\nname"])
    );
    let mut other = setup.spawn().speaking("2025-11-25");
    assert!(
        text(&other.call("runner__read_artifact", json!({ "uri": link["uri"] })))
            == &"0123456789".repeat(4000)[..32_768]
    );

    let listed: Value = serde_json::from_str(&setup.run(&["artifacts", "--json"]).out).unwrap();
    let path = listed["artifacts"][0]["path"].as_str().unwrap();
    assert_eq!(
        (&listed["artifacts"][0]["uri"], fs::read(path).unwrap().len()),
        (&link["uri"], 3_000_000)
    );
    #[cfg(unix)]
    for (path, mode) in [(path.into(), 0o600), (setup.path("artifacts/v1"), 0o700)] {
        assert_eq!(
            std::os::unix::fs::MetadataExt::mode(&fs::metadata(path).unwrap()) & 0o777,
            mode
        );
    }
    assert_eq!(setup.run(&["artifacts", "prune"]).out, "removed 0 artifacts, 0 bytes\n");
    assert_eq!(
        setup.run(&["artifacts", "prune", "--all"]).out,
        "removed 1 artifact, 3,000,000 bytes\n"
    );
    assert_has(&read(&mut other, &link["uri"])["error"].to_string(), &["-32002", "it was pruned"]);
}

#[test]
fn unfinished_artifacts_leave_nothing_and_are_limited_in_number() {
    let mut client = serve("stores", "");
    for _ in 0..2 {
        assert_eq!(text(&client.call("stores__open", json!({ "count": 4 }))), "4");
        assert_has(failure(&client.call("stores__open", json!({ "count": 5 }))), &["at most 4"]);
    }
    assert_has(
        failure(&client.call("stores__store", json!({ "mb": 2, "trap": 1 }))),
        &["panicked at test-guests", "state was lost"],
    );
    client.finish();
    assert_eq!(client.setup().run(&["artifacts"]).out, "0 artifacts, 0 bytes\n");
}

#[test]
fn the_quota_removes_the_oldest_and_refuses_what_could_never_fit() {
    let mut client = serve("stores, unruly", "--artifact-quota 3MB");
    let links = [1, 1, 1].map(|mb| store(&mut client, mb));
    let readable = |client: &mut Client| {
        links.each_ref().map(|link| read(client, &link["uri"])["error"].is_null())
    };
    assert_eq!(readable(&mut client), [true; 3]);
    assert_has(
        store(&mut client, 4)["text"].as_str().unwrap(),
        &["quota of 3,000,000 bytes; raise it with --artifact-quota"],
    );
    store(&mut client, 1);
    assert_eq!(readable(&mut client), [false, true, true]);

    let block = json!({ "type": "text", "text": "x".repeat(1_600_000) });
    assert_has(
        failure(&client.call("unruly__result", json!({ "content": [block, block] }))),
        &["--artifact-quota"],
    );
}

#[test]
fn an_expired_or_invented_link_gets_a_clear_error() {
    let mut client = Setup::new("stores").flags("--artifact-expiry 1ns").connect_as(MODERN);
    let uri = store(&mut client, 1)["uri"].take();
    assert_eq!(
        client.setup().run(&["artifacts", "prune"]).out,
        "removed 1 artifact, 1,000,000 bytes\n"
    );
    assert_has(
        &read(&mut client, &uri)["error"].to_string(),
        &["-32602", "The artifact expired at 20"],
    );
    assert_has(failure(&client.call("runner__read_artifact", json!({ "uri": uri }))), &["expired"]);
    for invented in
        ["runner://artifacts/../../cache", "runner://artifacts/lock", "file:///etc/passwd"]
    {
        assert_has(
            &read(&mut client, &json!(invented))["error"].to_string(),
            &["Resource not found"],
        );
    }
}

/// Whatever a release has stored, every later one must read.
#[test]
fn format_1_is_readable() {
    const ID: &str = "e000000000000123456789abcdef0123456789abcdef";
    let setup = Setup::new("echo");
    fs::create_dir_all(setup.path("artifacts/v1")).unwrap();
    fs::write(
        setup.path(&format!("artifacts/v1/{ID}.about")),
        r#"{"name":"n","mediaType":"text/csv","isText":true}"#,
    )
    .unwrap();
    fs::write(setup.path(&format!("artifacts/v1/{ID}.csv")), "a,b").unwrap();
    assert_eq!(parts(&mut setup.connect(), &format!("runner://artifacts/{ID}"), "text"), ["a,b"]);
}
