//! The merged list of tools.

use crate::support::*;

#[test]
fn awkward_names_are_published_validly_and_called_by_their_own() {
    let mut client = serve("3d.tools v2=lists", "");
    let names = client.tool_names();
    assert_eq!(names[..2], ["g3d_tools_v2__a_b-86905885", "g3d_tools_v2__a_b"]);
    for (name, own) in names.iter().zip(["a.b", "a_b", "x/y", "résumé", &"long".repeat(18)[..70]])
    {
        assert!(
            name.len() <= 48
                && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b)),
            "{name}"
        );
        assert_eq!(client.ask(name), own);
    }
    assert_eq!(names.len(), 5);
}

#[test]
fn names_that_could_clash_are_distinct_whatever_else_is_served() {
    let mut both = serve("a=lists, a__b=lists", "");
    assert_eq!(both.tool_names(), ["a__b__c", "a_b__c"]);
    assert_eq!([both.ask("a__b__c"), both.ask("a_b__c")], ["b__c", "c"]);
    assert_eq!(serve("a__b=lists", "").tool_names(), ["a_b__c"]);
}

#[test]
fn two_files_with_one_stem_are_an_error_naming_both() {
    let setup = Setup::new("echo");
    std::fs::copy(setup.path("tools/echo.wasm"), setup.path("echo.wasm")).unwrap();
    let ran = setup.run(&["serve", "tools", "echo.wasm"]);
    assert_eq!(ran.code, Some(2));
    assert_has(
        &ran.err,
        &[
            setup.path("tools").join("echo.wasm").to_str().unwrap(),
            setup.path("echo.wasm").to_str().unwrap(),
        ],
    );
    assert_eq!(
        setup.run(&["list", "tools", "tools/echo.wasm"]).code,
        Some(0),
        "one file named twice is no clash"
    );
}

#[test]
fn without_prefixes_the_earlier_guest_keeps_a_contested_name() {
    let mut client = serve("one=echo, two=echo", "--no-prefix");
    assert_eq!(text(&client.call("echo", json!({ "text": "hi" }))), "hi");
    assert_eq!(client.tool_names(), ["echo", "blob", "two__echo", "two__blob"]);
    assert_has(
        &client.finish(),
        &["tool \"echo\" is published as two__echo: one has one of that name"],
    );
}

#[test]
fn pages_are_merged_into_one_in_a_stable_order() {
    let mut client = serve("paged=lists, many=lists, endless=lists", "");
    let expected = (0..300)
        .map(|index| format!("many__t{index}"))
        .chain(["z", "y", "x"].map(|it| format!("paged__{it}")));
    assert!(client.tool_names().into_iter().eq(expected));
    assert_has(&client.finish(), &["ERROR endless: lists more than the limit"]);
}

#[test]
fn schemas_are_repaired_or_withheld_and_sound_ones_are_untouched() {
    for revision in ["2025-11-25", MODERN] {
        let mut client = Setup::new("schemas=lists").flags("--no-prefix").connect_as(revision);
        let tools = client.tools();
        assert_eq!(client.tool_names(), ["bare", "empty", "nested", "fine", "numbers"]);
        assert_eq!(
            [&tools[0]["inputSchema"], &tools[1]["inputSchema"]],
            [&json!({ "type": "object", "properties": {} }); 2]
        );
        assert_eq!(
            tools[2]["inputSchema"]["properties"],
            json!({ "any": {}, "list": { "items": {} } })
        );
        let fine = r#"{"name":"fine","x-unknown":1,"inputSchema":{"required":[],"properties":{"b":{"default":true}},"additionalProperties":true,"type":"object"}}"#;
        assert_eq!(tools[3].to_string(), fine);
        assert_eq!(tools[4].get("outputSchema").is_some(), revision == MODERN);
        assert_has(
            &client.finish(),
            &[r#"WARN  schemas: withheld tool "array": its inputSchema has type "array""#],
        );
    }
}

#[test]
fn a_good_guest_serves_beside_ones_that_cannot_start() {
    let mut client = serve("echo, mute=starts, sleeps=starts, traps=starts", "--timeout 5s");
    assert_eq!(text(&client.call("echo__echo", json!({ "text": "hi" }))), "hi");
    assert_eq!(client.tool_names(), ["echo__echo", "echo__blob"]);
    assert_has(
        failure(&client.call("traps__seen", json!({}))),
        &["traps: cannot start: it trapped", "no configuration"],
    );
    let reports = [
        "ERROR mute: cannot start: it took the request",
        "ERROR sleeps: cannot start: it timed out",
        "ERROR traps",
    ];
    assert_has(&client.finish(), &reports);
}

#[test]
fn a_call_to_a_guest_that_has_not_listed_still_ends() {
    let mut client = serve("sleeps=starts", "--timeout 100ms");
    assert_has(
        failure(&client.call("sleeps__seen", json!({}))),
        &["sleeps: timed out: still compiling or starting"],
    );
}

#[test]
fn clients_are_told_when_the_tools_change() {
    for revision in ["2025-11-25", MODERN] {
        let mut client = Setup::new("grows=lists").connect_as(revision);
        let listen = (revision == MODERN).then(|| {
            let id = client.send(
                "subscriptions/listen",
                json!({ "notifications": { "toolsListChanged": true, "other": true } }),
            );
            assert_eq!(
                client.receive()["params"]["notifications"],
                json!({ "toolsListChanged": true })
            );
            id
        });
        assert_eq!(client.tool_names(), ["grows__grow"]);
        client.ask("grows__grow");
        let notice = client.notifications.pop().unwrap_or_else(|| client.receive());
        assert_eq!(notice["method"], "notifications/tools/list_changed");
        assert_eq!(
            notice["params"]["_meta"].get("io.modelcontextprotocol/subscriptionId"),
            listen.as_ref()
        );
        assert_eq!(client.tool_names(), ["grows__grow", "grows__grown"]);
        client.close_input();
        listen.inspect(|id| assert_eq!(client.response_to(id)["result"]["resultType"], "complete"));
        client.wait();
    }
}
