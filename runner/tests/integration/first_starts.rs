//! What is slow the first time is done once among all runners, and keeps no client waiting twice.

use std::fs;

use crate::support::*;

/// It is large enough to be compiled in a process of its own, and that takes a while.
fn large_guest() -> Setup {
    let setup = Setup::cold("slides");
    let padding = [&b"\0\x80\x80\x80\x02"[..], &[0; 4 << 20]].concat();
    let padded = [fs::read(setup.path("tools/slides.wasm")).unwrap(), padding].concat();
    setup.file("slides.wasm", padded)
}

#[test]
fn runners_that_start_together_compile_a_guest_once() {
    for setup in [Setup::cold("echo"), large_guest()] {
        let mut clients = [(); 4].map(|()| setup.spawn().speaking(MODERN));
        for client in &mut clients {
            client.send("tools/list", json!({}));
        }
        for client in &mut clients {
            assert!(client.response()["result"]["tools"].is_array());
        }
        let logs = clients.map(|mut client| client.finish());
        assert_eq!(logs.iter().filter(|log| log.contains("compiled in")).count(), 1, "{logs:#?}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn compiling_goes_on_when_a_client_kills_the_runner_and_all_its_group() {
    use std::os::unix::process::CommandExt;

    use rustix::process::{Pid, Signal, getpgid, kill_process_group};

    let setup = large_guest();
    let mut runner = setup.command(&["list", "tools"]).process_group(0).spawn().unwrap();
    let group = Pid::from_child(&runner);
    let has_detached_child = || {
        let threads = fs::read_dir(format!("/proc/{}/task", group.as_raw_nonzero())).unwrap();
        let lists =
            threads.flatten().flat_map(|thread| fs::read_to_string(thread.path().join("children")));
        let lists: String = lists.collect();
        let mut children =
            lists.split_whitespace().filter_map(|child| Pid::from_raw(child.parse().ok()?));
        children.any(|child| getpgid(Some(child)).is_ok_and(|other| other != group))
    };
    while !has_detached_child() {
        assert!(runner.try_wait().unwrap().is_none(), "it started no compiler");
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    kill_process_group(group, Signal::KILL).unwrap();
    // The compiler has none of the runner's pipes, or this would wait for it.
    assert!(runner.wait_with_output().unwrap().stdout.is_empty());

    let listed = setup.run(&["list", "tools", "--log-level=info"]);
    assert!(!listed.err.contains("compiled in"), "{}", listed.err);
    assert_has(&listed.ok(), &["preview_slide"]);
}

#[test]
fn runners_that_start_together_ask_the_registry_as_often_as_one_does() {
    let requests_of = |count: usize| {
        let registry = Registry::start();
        let setup = registry.probe("tool@1.0.0").setup();
        let start =
            |_| setup.command(&["call", "npm:tool", "eval", "code=return 6"]).spawn().unwrap();
        for runner in (0..count).map(start).collect::<Vec<_>>() {
            assert_eq!(runner.wait_with_output().unwrap().stdout, b"6\n");
        }
        registry.web.requests().len()
    };
    assert_eq!(requests_of(3), requests_of(1));
}

#[test]
fn with_a_new_runtime_a_client_has_the_tools_before_the_guest_has_started() {
    let waits = "while (process.getBuiltinModule('fs').existsSync('/scene/wait')) await new Promise((go) => setTimeout(go, 5));";
    let registry = Registry::start();
    registry.server(
        "tool@1.0.0",
        json!({}),
        &server_saying(&format!("{waits} console.error('is up');")),
    );
    let setup = registry.setup().put("scene/a", "").serving(&["npm:tool"]);
    let setup = setup.flags("--dir scene::/scene --timeout 10min");
    let mut before = setup.session();
    let tools = before.tool_names();
    before.finish();

    let runtimes = files(&setup.path("data/runtimes-v1"), "wasm");
    for runtime in runtimes.iter().filter(|path| path.to_string_lossy().contains("node-")) {
        let upgraded = [fs::read(runtime).unwrap(), b"\0\x02\x01x".into()].concat();
        fs::remove_file(runtime).unwrap();
        fs::write(runtime, upgraded).unwrap();
    }
    let setup = setup.put("scene/wait", "");
    let mut after = setup.session();
    assert_eq!(after.tool_names(), tools);
    // It is started with no call, to be ready for one.
    fs::remove_file(setup.path("scene/wait")).unwrap();
    after.wait_for_log("is up");
}

#[test]
fn the_first_instance_has_the_turn_to_compile_until_it_reads_and_holds_up_nobody_for_ever() {
    let waits = "console.error('is loading'); while (!process.env.GOES_ON && process.getBuiltinModule('fs').existsSync('/scene/wait'));";
    let registry = Registry::start();
    registry.server("tool@1.0.0", json!({}), &server_saying(waits));
    let setup = registry.setup().put("scene/wait", "").serving(&["npm:tool"]);
    let setup = setup.flags("--dir scene::/scene --timeout 10min");
    let is_turn_free = || {
        let locks = files(&own_data(&setup).join("cache"), "lock");
        fs::File::open(&locks[0]).unwrap().try_lock().is_ok()
    };
    let mut first = setup.spawn().speaking(MODERN);
    first.send("tools/list", json!({}));
    first.wait_for_log("is loading");
    assert!(!is_turn_free());
    let second = setup.run(&["call", "npm:tool", "eval", "code=return 6", "--env=GOES_ON=1"]);
    assert_eq!(second.ok(), "6");

    fs::remove_file(setup.path("scene/wait")).unwrap();
    assert!(first.response()["result"]["tools"].is_array());
    assert!(is_turn_free());
}

#[test]
fn a_python_guest_compiles_its_own_modules_and_not_the_standard_library() {
    let index = Index::start();
    let setup = index.server("tool@1.0", &[], "").setup();
    let code = "code=import inspect, unittest.mock\nwith unittest.mock.patch('builtins.open'): import sched\nreturn inspect.getsource(sched.scheduler.empty)";
    assert_has(&setup.run(&["call", "pypi:tool", "eval", code]).ok(), &["def empty(self):"]);
    let version = files(&own_data(&setup).join("cache"), "lock")[0].with_extension("");
    let compiled = &files(&version, "bytecode")[0];
    assert!(compiled.join("opt/package/site").is_dir());
    assert!(!compiled.join("opt/python/lib/sched.cpython-314.pyc").exists());
}
