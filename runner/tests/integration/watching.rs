//! `runner serve --watch`.

use std::fs;

use crate::support::*;

fn install(client: &Client, name: &str, guest: &str) {
    fs::copy(
        GUESTS.join(format!("{guest}.wasm")),
        client.setup().path(&format!("tools/{name}.wasm")),
    )
    .unwrap();
}

fn wait_for_change(client: &mut Client) {
    assert_eq!(client.receive()["method"], "notifications/tools/list_changed");
}

#[test]
fn added_changed_and_removed_guests_are_announced() {
    let mut client = serve("a=echo", "--watch");
    assert_eq!(client.tool_names(), ["a__echo", "a__blob"]);
    install(&client, "b", "stores");
    wait_for_change(&mut client);
    assert_eq!(client.tool_names(), ["a__echo", "a__blob", "b__store", "b__open"]);
    install(&client, "b", "echo");
    wait_for_change(&mut client);
    assert_eq!(client.tool_names(), ["a__echo", "a__blob", "b__echo", "b__blob"]);
    fs::remove_file(client.setup().path("tools/a.wasm")).unwrap();
    wait_for_change(&mut client);
    assert_eq!(client.tool_names(), ["b__echo", "b__blob"]);
}

#[test]
fn a_call_in_flight_finishes_on_the_old_code() {
    let mut client =
        Setup::new("a=reach").put("data/x", "").flags("--watch --dir data::/data").connect();
    client.tools();
    let napping = client.begin_running("a__nap", json!({ "path": "/data/wake" }));
    install(&client, "a", "echo");
    wait_for_change(&mut client);
    assert_eq!(text(&client.call("a__echo", json!({ "text": "new" }))), "new");
    fs::write(client.setup().path("data/wake"), "").unwrap();
    assert_eq!(text(&client.response_to(&napping)), "woke");
}

#[test]
fn a_half_written_guest_leaves_the_old_one_serving_with_its_state() {
    let mut client = serve("reach", "--watch");
    assert_eq!(client.ask("reach__count"), "1");
    let path = client.setup().path("tools/reach.wasm");
    fs::write(&path, &fs::read(&path).unwrap()[..10_000]).unwrap();
    client.wait_for_log("is cut short; copy or build it again; the previous version stays");
    assert_eq!(client.ask("reach__count"), "2");
}

#[test]
fn a_changed_configuration_restarts_only_the_guests_that_it_concerns() {
    let config =
        |value| format!("version = 1\n[guests.a]\npath = 'tools/a.wasm'\nenv = ['V={value}']");
    let mut client = Setup::new("a=reach, b=reach")
        .put("runner.toml", config(1))
        .flags("--watch --config runner.toml")
        .connect();
    assert_eq!([client.ask("a__surroundings"), client.ask("b__count")], ["a V=1", "1"]);
    fs::write(client.setup().path("runner.toml"), "version = 1\n[guests.a").unwrap();
    client.wait_for_log("nothing was reloaded");
    assert_eq!(client.ask("a__surroundings"), "a V=1");
    fs::write(client.setup().path("runner.toml"), config(2)).unwrap();
    client.wait_for_log("a: loaded");
    assert_eq!([client.ask("a__surroundings"), client.ask("b__count")], ["a V=2", "2"]);
}

#[test]
fn what_is_revoked_is_gone_at_once_though_the_new_version_cannot_start() {
    let config = |more| format!("version = 1\n[guests.a]\npath = 'tools/a.wasm'\n{more}");
    for (before, after) in [
        ("dir = ['data']", ""),
        ("dir-rw = ['data']", "dir = ['data']"),
        ("allow-host = ['localhost']", ""),
        ("env = ['A=b']", ""),
        ("", "deny-tool = ['count']"),
    ] {
        let setup = Setup::new("a=reach").put("runner.toml", config(before)).put("data/x", "");
        let mut client = setup.serving(&["--watch", "--config=runner.toml"]).connect();
        assert_eq!(client.ask("a__count"), "1");
        fs::write(client.setup().path("tools/a.wasm"), "broken").unwrap();
        client.wait_for_log("the previous version stays");
        fs::write(client.setup().path("runner.toml"), config(after)).unwrap();
        wait_for_change(&mut client);
        assert_has(failure(&client.call("a__count", json!({}))), &["is not WebAssembly"]);
    }
}
