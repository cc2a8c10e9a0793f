//! Which files are guests.

use crate::support::*;

#[test]
fn each_kind_of_bad_file_is_named_and_the_rest_still_serve() {
    let echo = std::fs::read(GUESTS.join("echo.wasm")).unwrap();
    let wat = |text| wat::parse_str(text).unwrap();
    let needy = r#"(component (import "acme:db/query" (func))
        (core module $m (func (export "run") (result i32) i32.const 0)) (core instance $i (instantiate $m))
        (func $run (result (result)) (canon lift (core func $i "run")))
        (instance $cli (export "run" (func $run))) (export "wasi:cli/run@0.2.0" (instance $cli)))"#;
    let files = [
        ("script", b"#!/bin/sh".to_vec(), "is not WebAssembly"),
        ("empty", Vec::new(), "is cut short"),
        ("half", echo[..echo.len() / 2].to_vec(), "is cut short"),
        ("garbled", b"\0asm\x01\0\0\0\x01\x01\xff".to_vec(), "is not valid WebAssembly"),
        ("library", wat("(component)"), "is a library, not a program"),
        ("reactor", wat("(module)"), "is a library, not a program"),
        (
            "needy",
            wat(needy),
            "needs an import that the runner does not provide: component imports function `acme:db/query`",
        ),
        (
            "threads",
            wat(r#"(module (import "wasi" "thread-spawn" (func)) (func (export "_start")))"#),
            "needs an import that the runner does not provide: unknown import: `wasi::thread-spawn`",
        ),
    ];
    let setup = files.iter().fold(Setup::new("echo"), |setup, (name, bytes, _)| {
        setup.file(&format!("{name}.wasm"), bytes)
    });
    let mut client = setup.connect();
    assert_eq!(client.tool_names(), ["echo__echo", "echo__blob"]);
    let log = client.finish();
    for (name, _, cause) in files {
        assert_has(&log, &[&format!("{name}.wasm {cause}")]);
    }
}

#[test]
fn a_preview_1_module_is_served_under_every_profile() {
    let floods = module("(call $put (i32.const 2) (i32.const 65536) (i32.const 200000))");
    for profile in PROFILES {
        let mut client =
            Setup::new("").file("old.wasm", &floods).flags(&format!("--pipe {profile}")).connect();
        assert_eq!(client.ask("old__work"), "done");
    }
}

#[test]
fn a_preview_1_module_can_read_stdin_without_blocking() {
    const AGAIN: u32 = 6;
    let checks = module(&format!(
        "(drop (call $set_flags (i32.const 0) (i32.const 4)))
         (if (i32.ne (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)) (i32.const {AGAIN})) (then unreachable))
         (drop (call $set_flags (i32.const 0) (i32.const 0)))"
    ));
    assert_eq!(Setup::new("").file("go.wasm", checks).connect().ask("go__work"), "done");
}

#[test]
fn a_preview_1_module_that_closes_stdout_fails_its_call() {
    let mut client =
        Setup::new("").file("old.wasm", module("(drop (call $close (i32.const 1)))")).connect();
    assert_has(failure(&client.call("old__work", json!({}))), &["old: closed its stdout"]);
}

#[test]
fn the_memory_limit_is_on_the_sum_of_memories() {
    let two =
        wat::parse_str(r#"(module (memory 10) (memory 10) (func (export "_start")))"#).unwrap();
    let setup = Setup::new("").file("two.wasm", two);
    assert_has(
        &setup.run(&["list", "tools", "--memory", "1280KiB"]).err,
        &["exited with status 0"],
    );
    assert_has(
        &setup.run(&["list", "tools", "--memory", "1279KiB"]).err,
        &["1279 KiB memory limit"],
    );
}
