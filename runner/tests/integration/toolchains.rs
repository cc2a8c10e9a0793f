//! Guests that use exceptions, garbage collection and atomics, in `serve` and in the lab.

use std::path::Path;
use std::process::Command;

use runner::lab::{Loader, Outcome, Run};

use crate::support::*;

const TYPES: &str = "(type $bytes (array (mut i8)))
    (type $chain (struct (field (ref $bytes)) (field (ref null $chain))))
    (tag $oops (param i32))";

/// A server whose tool runs these instructions, with [`TYPES`].
fn module_with_types(work: &str) -> Vec<u8> {
    let source = include_str!("../wat/server.wat");
    wat::parse_str(source.replace(";; WORK", &format!("{TYPES} (func $work {work})"))).unwrap()
}

/// Allocates a MiB `times` over, and keeps them all or only the last.
fn allocator(times: u32, keeps: bool) -> Vec<u8> {
    let rest = if keeps { "(local.get $kept)" } else { "(ref.null $chain)" };
    module_with_types(&format!(
        "(local $kept (ref null $chain)) (local $n i32)
        (loop $more
            (local.set $kept (struct.new $chain (array.new_default $bytes (i32.const 1048576)) {rest}))
            (br_if $more (i32.ne (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const {times}))))"
    ))
}

/// A run that is the same twice over, and on both engines.
fn in_lab(guest: &Path) -> Run {
    let [first, second, interpreted] = [false, false, true].map(|interpreted| {
        let guest = Loader::new().interpreted(interpreted).load(guest).unwrap();
        guest.scenario().call("work", json!({})).run()
    });
    assert_eq!([second.digest(), interpreted.digest()], [first.digest(); 2]);
    first
}

#[test]
fn a_c_guest_recovers_with_longjmp() {
    let setup = Setup::cold("");
    let flags = [
        "-mexception-handling",
        "-mllvm",
        "-wasm-enable-sjlj",
        "-mllvm",
        "-wasm-use-legacy-eh=false",
    ];
    build_c("setjmp.c", &flags, &setup.path("tools/c.wasm"));
    assert_eq!(in_lab(&setup.path("tools/c.wasm")).results()[0]["content"][0]["text"], "recovered");
    let mut client = setup.connect();
    assert_eq!([client.ask("c__work"), client.ask("c__work")], ["recovered"; 2]);
}

#[test]
fn garbage_is_collected_and_what_is_kept_counts_towards_the_memory_limit() {
    let setup = Setup::cold("")
        .file("wasteful.wasm", allocator(100, false))
        .file("modest.wasm", allocator(3, true))
        .file("greedy.wasm", allocator(100, true));
    in_lab(&setup.path("tools/modest.wasm")).assert_completed();
    let mut client = setup.flags("--memory 32MiB").connect();
    assert_eq!([client.ask("wasteful__work"), client.ask("modest__work")], ["done"; 2]);
    assert_has(failure(&client.call("greedy__work", json!({}))), &["32 MiB memory limit"]);
}

#[test]
fn atomics_run_and_an_exception_that_nothing_catches_is_named() {
    let setup = Setup::cold("")
        .file("atomic.wasm", module("(drop (i32.atomic.rmw.add (i32.const 9000) (i32.const 1)))"))
        .file("throws.wasm", module_with_types("(throw $oops (i32.const 1))"));
    assert_eq!(in_lab(&setup.path("tools/throws.wasm")).outcome(), Outcome::Trapped);
    let mut client = setup.connect();
    assert_eq!(client.ask("atomic__work"), "done");
    assert_has(
        failure(&client.call("throws__work", json!({}))),
        &["an exception that nothing caught"],
    );
}

#[test]
fn a_guest_for_wasi_0_3_is_told_what_to_build_for() {
    let command = r#"(component
        (core module $code (func (export "run") (result i32) (i32.const 0)))
        (core instance $code (instantiate $code))
        (func $run async (result (result)) (canon lift (core func $code "run")))
        (instance $command (export "run" (func $run)))
        (export "wasi:cli/run@0.3.0" (instance $command)))"#;
    let setup = Setup::cold("").file("next.wasm", wat::parse_str(command).unwrap());
    assert_has(&setup.run(&["list", "tools"]).err, &["built for WASI 0.3", "WASI 0.2"]);
}

#[cfg(target_os = "linux")]
#[test]
fn guests_run_under_a_limit_on_address_space_or_it_is_named() {
    let grow =
        module("(if (i32.lt_s (memory.grow (i32.const 65000)) (i32.const 0)) (then unreachable))");
    let setup = Setup::cold("").file("plain.wasm", module("")).file("gc.wasm", allocator(3, true));
    let setup = setup.file("huge.wasm", grow).flags("--memory 4GiB");
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"ulimit -v 4194304 && exec "$0" "$@""#, env!("CARGO_BIN_EXE_runner")]);
    let child = setup.command_in(shell, &["serve", "tools"]).spawn().unwrap();
    let mut client = Client::new(child).speaking(MODERN);
    assert_eq!([client.ask("plain__work"), client.ask("gc__work")], ["done"; 2]);
    assert_has(failure(&client.call("huge__work", json!({}))), &["`ulimit -v`", "4 GiB"]);
}
