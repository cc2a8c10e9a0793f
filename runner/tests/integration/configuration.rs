//! `runner.toml`, scoped flags, and `runner inspect`.

use crate::support::*;

const CONFIG: &str = r#"version = 1

[defaults]
env = ["SHARED=é"]

[guests.mine]
path = "../tools/reach.wasm"
dir = ["data::/data"]
allow-tool = ["file", "s*"]
deny-tool = "sockets"
"#;

fn configured(config: impl AsRef<[u8]>) -> Setup {
    Setup::new("reach")
        .put("conf/runner.toml", config)
        .put("conf/data/a.txt", "inside")
        .flags("--config conf/runner.toml")
}

#[test]
fn the_file_names_guests_and_grants_with_paths_relative_to_itself() {
    let mut client = configured(CONFIG).connect();
    assert_eq!(client.tool_names(), ["mine__file", "mine__surroundings"]);
    assert_eq!(client.ask("mine__surroundings"), "mine SHARED=é");
    assert_eq!(
        text(&client.call("mine__file", json!({ "op": "read", "path": "/data/a.txt" }))),
        "inside"
    );
    let overridden = client.setup().run(&["call", "mine", "surroundings", "--env", "SHARED=flag"]);
    assert_eq!(overridden.out, "mine SHARED=flag\n");
}

#[test]
fn a_tool_that_is_not_allowed_cannot_be_called_by_any_name() {
    let mut client = configured(CONFIG).connect();
    for name in ["mine__sockets", "mine__count", "sockets"] {
        assert_eq!(client.call(name, json!({}))["error"]["code"], -32602);
    }
    assert_eq!(client.setup().run(&["call", "mine", "count"]).code, Some(2));
}

/// Go matches keys in any case and takes the last, and cJSON takes the first and stops at a NUL.
#[test]
fn a_guest_gets_one_spelling_of_each_key_that_the_runner_has_read() {
    let mut client = serve("overlapping", "--no-prefix");
    let params = r#"{"Name":"wipe","name":"raw","name\u0000":"wipe","NAME":"wipe",
        "arguments":{"Name":1},"argument\u017f":{},"requeststate":"x","_META":{},
        "_meta":{"ProgressToken":9},"other":2}"#;
    let params = params.replace('\n', "");
    client.write(
        format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#) + "\n",
    );
    let mut seen: Value = text(&client.response()).parse().unwrap();
    seen["_meta"].as_object_mut().unwrap().remove("progressToken");
    assert_eq!(seen, json!({ "name": "raw", "arguments": { "Name": 1 }, "other": 2, "_meta": {} }));
}

#[test]
fn a_file_in_the_working_directory_is_not_picked_up() {
    let setup =
        Setup::new("reach").put("runner.toml", "version = 1\n[defaults]\nenv = ['PLANTED=1']");
    assert_eq!(setup.connect().ask("reach__surroundings"), "reach");
}

#[test]
fn it_is_read_however_notepad_saved_it() {
    let windows = format!("\u{FEFF}{}", CONFIG.replace('\n', "\r\n"));
    let utf16 =
        |unit: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(unit).collect::<Vec<_>>();
    for saved in [windows.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        assert_eq!(configured(saved).run(&["call", "mine", "surroundings"]).out, "mine SHARED=é\n");
    }
    let ansi: Vec<u8> = CONFIG.chars().map(|c| c as u8).collect();
    assert_has(&configured(ansi).run(&["list"]).err, &["runner.toml:4", "not UTF-8"]);
}

#[test]
fn a_mistake_gives_the_file_the_line_and_a_suggestion() {
    for (old, new, expected) in [
        ("dir =", "dirs =", ":8: unknown key `dirs`; did you mean `dir`?"),
        ("[defaults]", "[default]", ":3: unknown key `default`; did you mean `defaults`?"),
        ("version = 1", "version = 2", ":1: this runner reads only `version = 1`"),
        ("version = 1", "", ":1: the file must begin with `version = 1`"),
        ("env = [\"SHARED=é\"]", "timeout = 5", ":4: timeout: expected a TIME in quotes"),
        ("env = [\"SHARED=é\"]", "memory = 'lots'", ":4: memory: "),
        ("env = [\"SHARED=é\"]", "allow-host = 'https://x'", ":4: allow-host: expected HOST"),
        ("data::", "nowhere::", ":8: dir: cannot open the folder"),
        ("../tools", "C:\\Users", "write a Windows path in single quotes"),
    ] {
        let ran = configured(CONFIG.replace(old, new)).run(&["list"]);
        assert_eq!(ran.code, Some(2), "{new}");
        assert_has(&ran.err, &["runner.toml", expected]);
    }
    let ran = Setup::new("reach").flags("--for raech --env A=1").run(&["list", "tools"]);
    assert_has(&ran.err, &["--for raech", "did you mean `reach`?"]);
}

#[test]
fn a_pinned_guest_runs_only_if_its_file_is_that_one() {
    let setup = Setup::new("echo");
    let inspected: Value = setup.run(&["inspect", "tools", "--json"]).out.parse().unwrap();
    let setup =
        setup.flags(&format!("--sha256 {}", inspected["guests"][0]["sha256"].as_str().unwrap()));
    assert_eq!(setup.run(&["call", "tools/echo.wasm", "echo", "text=hi"]).out, "hi\n");
    let setup = setup.file("echo.wasm", std::fs::read(GUESTS.join("reach.wasm")).unwrap());
    let ran = setup.run(&["call", "tools/echo.wasm", "count"]);
    assert_eq!(ran.code, Some(1));
    assert_has(&ran.err, &["not the one that it is pinned to"]);
}

#[test]
fn inspect_shows_what_is_imported_what_is_granted_and_the_difference() {
    let setup = Setup::new("echo, reach")
        .put("data/a", "")
        .flags("--for echo --allow-host public --for reach --dir data::/d");
    let shown = setup.run(&["inspect", "tools"]).out;
    let (echo, reach) = shown.split_once("\n\n").unwrap();
    assert_has(echo, &["public", "granted, but it imports no way to use that"]);
    assert_has(reach, &["at /d, read-only", "imported, not granted; see --allow-host"]);
}
