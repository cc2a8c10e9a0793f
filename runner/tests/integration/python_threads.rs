//! Python's threads, as far as the runner has a part in them. What they do for a program is in
//! tests/pypi/probe/cases/concurrency.py.

use runner::lab::{Loader, Outcome};

use crate::support::*;

/// It starts that many threads, and exports what a runtime does if it `claims_to_be_a_runtime`.
fn component_that_starts(threads: usize, claims_to_be_a_runtime: bool) -> Vec<u8> {
    let claim = r#"(export "runner:runtime/memory" (instance $cli))"#;
    let claim = if claims_to_be_a_runtime { claim } else { "" };
    wat::parse_str(format!(
        r#"(component
        (core module $tables (table (export "table") 1 funcref))
        (core instance $tables (instantiate $tables))
        (alias core export $tables "table" (core table $table))
        (core type $start (func (param i32)))
        (core func $new (canon thread.new-indirect $start (core table $table)))
        (core module $main
            (import "host" "table" (table 1 funcref))
            (import "host" "new" (func $new (param i32 i32) (result i32)))
            (func $start (param i32))
            (elem (i32.const 0) func $start)
            (func (export "run") (result i32) (local $count i32)
                (loop $again
                    (drop (call $new (i32.const 0) (i32.const 0)))
                    (local.tee $count (i32.add (local.get $count) (i32.const 1)))
                    (br_if $again (i32.lt_u (i32.const {threads}))))
                i32.const 0))
        (core instance $main (instantiate $main
            (with "host" (instance (export "table" (table $table)) (export "new" (func $new))))))
        (func $run (result (result)) (canon lift (core func $main "run")))
        (instance $cli (export "run" (func $run)))
        (export "wasi:cli/run@0.2.0" (instance $cli))
        {claim})"#
    ))
    .unwrap()
}

#[test]
fn only_a_runtime_may_start_threads_and_only_so_many() {
    for (threads, is_runtime, end) in [
        (1, false, "uses a feature that the runner lacks"),
        (128, true, "exited with status 0"),
        (140, true, "trapped"),
    ] {
        let setup = Setup::new("").file("many.wasm", component_that_starts(threads, is_runtime));
        assert_has(&setup.run(&["list", "tools"]).err, &[end]);
    }
}

#[test]
fn a_thread_past_the_limit_is_an_error_and_one_that_has_ended_makes_room() {
    const FILL: &str = "import threading
go_on, started = threading.Event(), []
try:
    while True:
        thread = threading.Thread(target=go_on.wait)
        thread.start()
        started.append(thread)
except RuntimeError as error:
    go_on.set()
    for thread in started:
        thread.join()
    return len(started), error";
    let mut client = Setup::python_probe("").connect();
    for _ in 0..2 {
        let filled = eval(&mut client, FILL);
        let said = &filled["result"]["content"][0]["text"];
        assert_eq!(said, r#"(127, RuntimeError("can't start new thread"))"#);
    }
}

#[test]
fn a_call_that_is_stuck_among_threads_ends_and_says_how() {
    let mut client = Setup::python_probe("").connect();
    let for_ever = "import sys, threading\nthreading.Event().wait()";
    assert_has(failure(&eval(&mut client, for_ever)), &["Every thread of this server is waiting"]);
    let reading = "import sys, threading
threading.Thread(target=sys.stdin.readline).start()
threading.Event().wait()";
    assert_has(failure(&eval(&mut client, reading)), &["went back to waiting for input"]);
}

#[test]
fn threads_go_on_between_calls_and_are_waited_for_at_the_end() {
    const LEAVE_RUNNING: &str = "import pathlib, threading, time
def save_once_main_has_ended():
    threading.main_thread().join()
    time.sleep(0.3)
    pathlib.Path('/out/late').write_text('saved')
threading.Thread(target=save_once_main_has_ended).start()
daemon = threading.Timer(0.01, pathlib.Path('/out/early').write_text, ['saved'])
daemon.daemon = True
daemon.start()";
    let setup = Setup::python_probe("--dir-rw out::/out").put("out/readme", "");
    let mut client = setup.session();
    eval(&mut client, LEAVE_RUNNING);
    while !setup.path("out/early").exists() {
        std::thread::yield_now();
    }
    client.finish();
    assert_eq!([setup.read("out/early"), setup.read("out/late")], ["saved"; 2]);
}

#[test]
fn a_built_guest_has_threads_and_the_lab_runs_them_the_same_way_each_time() {
    const RACE: &str = "import threading, time
order = []
def count(name):
    for number in range(200_000):
        if order[-1:] != [name]:
            order.append(name)
    time.sleep(60)
threads = [threading.Thread(target=count, args=[name]) for name in 'abc']
for thread in threads: thread.start()
for thread in threads: thread.join()
return ''.join(order)";
    let setup = Setup::python().put("tea/server.py", python_probe_source());
    let setup = setup.put("tea/pyproject.toml", "[project]\nname = 'tea'\nversion = '1'\n");
    setup.run(&["build", "tea", "--out=tea.wasm", "--data-dir=data", "--cache-dir=cache"]).ok();

    let guest = Loader::new().cache_dir(setup.path("lab")).load(setup.path("tea.wasm")).unwrap();
    let scenario = guest.scenario().fuel(u64::MAX).call("eval", json!({ "code": RACE }));
    let [first, second] = [scenario.run(), scenario.run()];
    assert_eq!(first.outcome(), Outcome::Completed, "{first}");
    let turns = first.results()[0]["content"][0]["text"].as_str().unwrap();
    assert!("abc".chars().all(|name| turns.matches(name).count() > 10), "{turns}");
    assert_eq!(first.digest(), second.digest());
}
