//! Secrets in what a guest lists.

use std::fs;

use crate::support::*;

const PASSWORD: &str = "hunter2-and-more";
const ADDRESS: &str = "postgres://me:hunter2-and-more@db/tea";

/// A guest that puts `address` in all that it lists.
fn script(address: &str) -> Value {
    let about = format!("Queries postgres at {address}");
    let properties = json!({ "url": { "type": "string", "default": address }, "note": {} });
    let schema = json!({ "type": "object", "properties": properties });
    let capabilities = json!({ "tools": {}, "prompts": {}, "resources": { "subscribe": true } });
    json!({
        "initialize": { "protocolVersion": "2025-11-25", "capabilities": capabilities, "instructions": about },
        "tools/list": { "tools": [
            { "name": "query", "description": about, "inputSchema": schema },
            { "name": "seen" },
            { "name": "touch" },
        ] },
        "prompts/list": { "prompts": [{ "name": "p", "arguments": [{ "name": "a", "description": about }] }] },
        "resources/list": { "resources": [{ "uri": format!("{address}/schema"), "name": about }] },
        "resources/templates/list": { "resourceTemplates": [
            { "uriTemplate": format!("{address}/rows/{{table}}"), "name": "rows" },
        ] },
    })
}

/// The script's slashes are escaped, so that only `flag` tells the runner of the password.
fn serving(address: &str, flag: &str) -> Setup {
    let escaped = script(address).to_string().replace("://", ":\\/\\/");
    Setup::new("a=scripted").env("DATABASE", address).flag(format!("--env=a={escaped}")).flag(flag)
}

fn all_lists(client: &mut Client) -> String {
    let methods = ["tools/list", "prompts/list", "resources/list", "resources/templates/list"];
    methods.map(|method| client.request(method, json!({})).to_string()).concat()
}

#[test]
fn a_password_that_a_guest_lists_reaches_no_client_no_output_no_cache_and_no_lock() {
    for flag in [
        format!("--arg={ADDRESS}"),
        format!("--env=DATABASE={ADDRESS}?ssl=1"),
        "--env=DATABASE".into(),
    ] {
        let setup = serving(ADDRESS, &flag);
        let mut shown = all_lists(&mut setup.session());
        let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {} });
        shown += &setup.spawn().request("initialize", hello).to_string();
        assert_has(&shown, &["Queries postgres at", "[secret]", "instructions", "/schema"]);
        shown += &setup.run(&["list", "tools"]).ok();
        shown += &setup.configure("add tools/a.wasm").ok();
        shown += &setup.read("conf/runner.lock");
        let cached = ["tools", "profile"].map(|kind| files(&setup.path("cache/entries"), kind));
        assert!(cached.iter().all(|entries| !entries.is_empty()));
        for entry in cached.concat() {
            shown += &String::from_utf8_lossy(&fs::read(entry).unwrap());
        }
        assert!(!shown.contains(PASSWORD), "{flag}: {shown}");
    }
}

#[test]
fn a_password_that_is_an_ordinary_word_is_masked_only_where_it_is_one() {
    let address = "postgres://me:postgres@db/tea";
    let listed = all_lists(&mut serving(address, &format!("--arg={address}")).connect());
    assert_has(&listed, &["Queries postgres at postgres://me:[secret]@db/tea"]);
    assert!(!listed.contains(":postgres@"), "{listed}");
}

#[test]
fn what_a_client_sends_back_has_its_secret_again_but_only_where_the_guest_had_it() {
    for flag in [format!("--arg={ADDRESS}"), "--env=DATABASE".into()] {
        let mut client = serving(ADDRESS, &flag).connect();
        let default = client.tools()[0]["inputSchema"]["properties"]["url"]["default"].take();
        let shown = default.as_str().unwrap();
        assert!(shown.starts_with("postgres://") && !shown.contains(PASSWORD), "{shown}");
        let listed = client.request("resources/list", json!({}))["result"]["resources"].take();
        assert_eq!(listed[0]["uri"], format!("{shown}/schema"));

        for (path, own) in [
            ("/schema".into(), format!("{ADDRESS}/schema")),
            ("/rows/cups".into(), format!("{ADDRESS}/rows/cups")),
            (format!("/rows/{shown}"), format!("{ADDRESS}/rows/{shown}")),
            (".example/".into(), format!("{shown}.example/")),
        ] {
            let uri = format!("{shown}{path}");
            let read = client.request("resources/read", json!({ "uri": uri }));
            let content = json!({ "uri": uri, "text": format!("a {own}") });
            assert_eq!(read["result"]["contents"][0], content);
        }

        client.request("resources/subscribe", json!({ "uri": listed[0]["uri"] }));
        client.call("a__query", json!({ "url": shown, "note": shown }));
        let seen = client.seen_by("a");
        let params_of = |method: &str| {
            &seen.iter().find(|message| message["method"] == method).unwrap()["params"]
        };
        assert_eq!(params_of("tools/call")["arguments"], json!({ "url": ADDRESS, "note": shown }));
        assert_eq!(params_of("resources/subscribe")["uri"], format!("{ADDRESS}/schema"));
        client.call("a__touch", json!({ "uri": format!("{ADDRESS}/schema") }));
        assert_eq!(client.notification()["params"]["uri"], listed[0]["uri"]);
    }
}

#[test]
fn a_lock_has_one_plain_mask_for_a_password_wherever_it_was_listed() {
    let address = "postgres://me:secret@db/tea";
    let setup = serving(address, &format!("--arg={address}"));
    setup.configure("add tools/a.wasm").ok();
    let lock = setup.read("conf/runner.lock");
    // In the instructions, the description and the default.
    assert_eq!(lock.matches("postgres://me:[secret]@db/tea").count(), 3, "{lock}");
}
