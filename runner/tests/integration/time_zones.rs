//! The local time of npm and PyPI packages.

use std::fs;
use std::process::Command;

use crate::support::*;

const IN_NODE: &str = "code=return new Date(0).getHours()";
const IN_PYTHON: &str = "code=import time; return time.localtime(0).tm_hour";

#[test]
fn a_package_has_the_machines_zone_at_each_start_unless_it_is_given_another() {
    for (package, code) in [(PROBE, IN_NODE), (PYTHON_PROBE, IN_PYTHON)] {
        let setup = Setup::python();
        let hour = |zone: &str, flags: &[&str]| {
            let mut call = setup.command(&[&["call", package, "eval", code], flags].concat());
            Ran::of(call.env("TZ", zone)).ok()
        };
        assert_eq!(hour("Asia/Tokyo", &[]), "9");
        assert_eq!(hour("America/New_York", &[]), "19");
        assert_eq!(hour(":/usr/share/zoneinfo/Europe/Paris", &[]), "1");
        assert_eq!(hour("", &[]), "0");
        assert_eq!(hour("Asia/Tokyo", &["--env=TZ=Europe/Paris"]), "1");
    }
}

#[test]
fn the_zone_is_no_grant_and_reaches_neither_a_saved_memory_nor_the_lab_nor_other_guests() {
    let setup = Setup::python().env("TZ", "Asia/Thimphu");
    assert!(!setup.run(&["inspect", PYTHON_PROBE]).ok().contains("TZ"));
    assert_eq!(setup.run(&["call", PYTHON_PROBE, "eval", IN_PYTHON]).ok(), "5");
    let saved = fs::read(&saved_memories(&setup)[0]).unwrap();
    assert_eq!(memchr::memmem::find(&saved, b"TZ=Asia/Thimphu"), None);

    let fail = json!({ "code": "throw Error(`hour ${new Date(0).getHours()}`)" }).to_string();
    let mut check = Command::new(env!("CARGO_BIN_EXE_runner"));
    check.args(["check", PROBE, "--reader=drains", "--pipe=linux", "--call=eval", "--args", &fail]);
    assert_has(&Ran::of(check.args(runtime_flags()).env("TZ", "Asia/Thimphu")).out, &["hour 0"]);

    let mut client = Setup::new("a=reach").env("TZ", "Asia/Thimphu").connect();
    assert!(!client.ask("a__surroundings").contains("TZ"));
}

#[test]
fn a_description_that_names_the_zone_is_neither_frozen_by_the_cache_nor_held_back_by_the_lock() {
    const SERVER: &str = r#"
        import { createInterface } from "node:readline";
        const description = `Use '${process.env.TZ}', as for 'Asia/Tokyo'.`;
        const results = {
          initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} } },
          "tools/list": { tools: [{ name: "now", description, inputSchema: { type: "object" } }] },
        };
        for await (const line of createInterface({ input: process.stdin })) {
          const { id, method } = JSON.parse(line);
          const answer = method in results ? { result: results[method] } : { error: { code: -32601, message: "" } };
          if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
        }
        process.exit();"#;
    let registry = Registry::start();
    registry.server("clock@1.0.0", json!({}), SERVER);
    let setup = registry.setup();
    let run_in =
        |zone: &str, words: &[&str]| Ran::of(setup.command(words).arg(CONFIG).env("TZ", zone));
    run_in("UTC", &["add", "npm:clock"]).ok();
    assert_has(&setup.read("conf/runner.lock"), &["Use 'UTC'"]);
    for zone in ["Europe/Paris", "Asia/Tokyo"] {
        let listed = run_in(zone, &["list"]);
        assert!(!listed.err.contains("differs"), "{}", listed.err);
        assert_has(&listed.ok(), &[&format!("Use '{zone}'")]);
    }
}
