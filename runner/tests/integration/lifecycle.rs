//! Starting the runner, and stopping it.

use std::fs::{self, File};
use std::io::Read;

use crate::support::*;

const HELLO: &str =
    r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}"#;

#[test]
fn at_end_of_input_every_accepted_call_is_answered() {
    let mut client = serve("unruly, stuck=unruly", "");
    client.tools();
    let stuck = client.begin_running("stuck__spin", json!({}));
    let queued = client.begin("stuck__count", json!({}));
    let ids = [1, 2, 3].map(|_| client.begin("unruly__count", json!({})));
    client.close_input();
    assert_eq!(ids.map(|id| text(&client.response_to(&id)).to_owned()), ["1", "2", "3"]);
    for id in [stuck, queued] {
        assert_has(failure(&client.response_to(&id)), &["told to shut down"]);
    }
    assert_has(&client.wait(), &["unruly stderr: end of input"]);
}

#[test]
fn files_will_do_for_stdio_and_the_last_line_needs_no_ending() {
    let setup = Setup::new("echo");
    let call = r#"{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"echo__blob","arguments":{"bytes":3}}}"#;
    fs::write(setup.path("in"), format!("{HELLO}\n{call}")).unwrap();
    let mut command = setup.command(&["serve", "tools"]);
    command
        .stdin(File::open(setup.path("in")).unwrap())
        .stdout(File::create(setup.path("out")).unwrap());
    assert!(command.status().unwrap().success());
    assert!(fs::read_to_string(setup.path("out")).unwrap().ends_with("\"text\":\"abc\"}]}}\n"));
}

#[test]
#[cfg(unix)]
fn a_socket_will_do_for_stdio_and_is_left_as_it_was_found() {
    use std::io::Write;
    use std::os::fd::OwnedFd;

    let setup = Setup::new("echo");
    let (mut ours, theirs) = std::os::unix::net::UnixStream::pair().unwrap();
    let shared = || OwnedFd::from(theirs.try_clone().unwrap());
    let mut child =
        setup.command(&["serve", "tools"]).stdin(shared()).stdout(shared()).spawn().unwrap();
    writeln!(ours, "{HELLO}").unwrap();
    ours.shutdown(std::net::Shutdown::Write).unwrap();
    assert!(child.wait().unwrap().success());
    assert!(!rustix::fs::fcntl_getfl(&theirs).unwrap().contains(rustix::fs::OFlags::NONBLOCK));
    drop(theirs);
    assert_has(&std::io::read_to_string(ours).unwrap(), &["serverInfo"]);
}

#[test]
#[cfg(unix)]
fn sigterm_answers_and_exits() {
    use rustix::process::{Pid, Signal, kill_process};

    let mut client = serve("unruly", "");
    let id = client.begin_running("unruly__spin", json!({}));
    kill_process(Pid::from_child(&client.child), Signal::TERM).unwrap();
    assert_has(failure(&client.response_to(&id)), &["told to shut down"]);
    client.wait();
}

#[test]
fn a_client_that_never_reads_bounds_memory_and_cannot_prevent_the_exit() {
    let setup = Setup::new("unruly").flags("--max-inline off");
    let mut child = setup.command(&["serve", "tools"]).spawn().unwrap();
    let mut stdout = child.stdout.take().unwrap();
    let mut client = Client::new(child);
    client.write(format!("{HELLO}\n"));
    let large = json!({ "before": r#"{"jsonrpc":"2.0","id":$ID,"result":{"x":""#, "unit": "x", "times": 900_000, "after": "\"}}\n" });
    for _ in 0..300 {
        client.begin("unruly__stream", large.clone());
    }
    stdout.read_exact(&mut [0; 1000]).unwrap();
    client.begin("unruly__count", json!({}));
    #[cfg(target_os = "linux")]
    {
        let peak = client.close_input_and_watch_peak_mib();
        assert!(peak < 64, "{peak} MiB");
    }
    client.close_input();
    assert_has(&client.wait(), &["end of input"]);
}

#[test]
fn a_closed_stdout_ends_the_runner() {
    let setup = Setup::new("echo");
    let mut child = setup.command(&["serve", "tools"]).spawn().unwrap();
    child.stdout = None;
    let mut client = Client::new(child);
    client.write(format!("{HELLO}\n"));
    client.wait();
}

#[test]
fn paths_are_expanded_with_no_shell() {
    let setup = Setup::new("echo").file("._echo.wasm", "left by macOS").file("notes.txt", "");
    fs::rename(setup.path("tools"), setup.path("mes outils [é]")).unwrap();
    let absolute = setup.path("mes outils [é]/*.wasm");
    for (argument, cwd) in [
        ("mes outils [é]/*.wasm", setup.path("")),
        ("~/mes outils [é]", "/".into()),
        (absolute.to_str().unwrap(), "/".into()),
    ] {
        let mut client =
            Client::new(setup.command(&["serve", argument]).current_dir(cwd).spawn().unwrap())
                .speaking(MODERN);
        assert_eq!(client.tool_names(), ["echo__echo", "echo__blob"]);
        assert!(!client.finish().contains("ERROR"));
    }
    let ran = setup.run(&["serve", "*.wasm"]);
    assert_eq!(
        (ran.code, ran.err),
        (Some(2), format!("error: no guest matches {}\n", setup.path("*.wasm").display()))
    );
}
