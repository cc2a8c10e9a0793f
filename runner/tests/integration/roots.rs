//! Which of a client's roots a guest is told of.

use crate::support::*;

const LEGACY: &str = "2025-11-25";

fn granting_code(setup: Setup) -> Setup {
    let setup = setup.put("code/shop/a", "").put("code/my blog/b", "").put("code-too/c", "");
    #[cfg(unix)]
    std::os::unix::fs::symlink(setup.path("code-too"), setup.path("code/link")).unwrap();
    setup.flag("--dir=code::/src")
}

fn roots(setup: &Setup, folders: &[&str]) -> Value {
    let root = |folder: &&str| json!({ "uri": url::Url::from_file_path(setup.path(folder)).unwrap().as_str() });
    json!({ "roots": folders.iter().map(root).collect::<Vec<_>>() })
}

fn tell_roots(client: &mut Client, folders: &[&str]) {
    let answer = roots(client.setup(), folders);
    assert_eq!(client.answer(answer)["method"], "roots/list");
}

fn say_changed(client: &mut Client) {
    client.write_json(&json!({ "jsonrpc": "2.0", "method": "notifications/roots/list_changed" }));
}

fn connect(setup: Setup, revision: &str) -> Client {
    granting_code(setup).connect_with(revision, json!({ "roots": { "listChanged": true } }))
}

#[test]
fn a_guest_that_asks_as_it_starts_gets_only_the_roots_that_lie_within_a_grant() {
    for (folders, expected) in [
        (&["code/shop", "code-too", "code/link", "code/../code-too", ""][..], "file:///src/shop"),
        (&["code/my blog"], "file:///src/my%20blog"),
        (&["code-too", ""], "file:///src"),
        (&[], "file:///src"),
    ] {
        let mut client = connect(Setup::new("a=legacy"), LEGACY);
        // The call is made before the client has answered.
        let id = client.begin("a__first_roots", json!({}));
        tell_roots(&mut client, folders);
        let expected = json!({ "roots": [{ "uri": expected }] });
        assert_eq!(text(&client.response_to(&id)), expected.to_string());
    }
}

#[test]
fn a_guest_hears_when_its_own_roots_change_and_keeps_its_state() {
    let mut client = connect(Setup::scripted(&[("a", json!({}))]), LEGACY);
    tell_roots(&mut client, &["code/shop"]);
    let before = client.seen_by("a").len();
    for folders in [&["code/shop", "code-too"], &["code/my blog", "code-too"]] {
        say_changed(&mut client);
        tell_roots(&mut client, folders);
        client.ask("a__seen");
    }
    client.call("a__result", json!({ "$ask": { "method": "roots/list" } }));
    let seen = client.seen_by("a").split_off(before);
    let changes =
        seen.iter().filter(|message| message["method"] == "notifications/roots/list_changed");
    assert_eq!(changes.count(), 1);
    assert_eq!(
        seen[seen.len() - 2]["result"],
        json!({ "roots": [{ "uri": "file:///src/my%20blog" }] })
    );
}

#[test]
fn a_client_that_never_tells_its_roots_is_still_served() {
    let mut client = connect(Setup::new("a=legacy"), LEGACY);
    assert_eq!(client.ask("a__first_roots"), r#"{"roots":[{"uri":"file:///src"}]}"#);
}

#[test]
fn the_roots_that_a_modern_client_gives_in_a_call_are_held_to_the_grants() {
    let mut client = connect(Setup::new("a=legacy, b=conformance"), MODERN);
    for mut params in [
        json!({ "name": "a__ask", "arguments": { "method": "roots/list", "params": {} } }),
        json!({ "name": "b__test_input_required_result_list_roots" }),
    ] {
        let asked = client.request("tools/call", params.clone())["result"].take();
        let key = asked["inputRequests"].as_object().unwrap().keys().next().unwrap();
        params["inputResponses"] =
            json!({ key: roots(client.setup(), &["code-too", "code/shop"]) });
        params["requestState"] = asked["requestState"].clone();
        let told = text(&client.request("tools/call", params)).to_owned();
        assert!(told.contains("file:///src/shop") && !told.contains("code-too"), "{told}");
    }
}

#[test]
fn on_http_a_guest_that_could_keep_a_sessions_roots_is_told_its_granted_folders() {
    let remote = Remote::start(granting_code(Setup::new("a=legacy")));
    let ask = json!({ "name": "a__ask", "arguments": { "method": "roots/list", "params": {} } });
    // The session is not asked, so the response is not a stream.
    let told = remote.send(remote.session("")("tools/call", ask)).json();
    assert_has(text(&told), &[r#"{"roots":[{"uri":"file:///src"}]}"#]);
}
