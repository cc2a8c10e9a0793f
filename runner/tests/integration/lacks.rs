//! What a server lacked, and whether that is what ended it, as `import` then tells it.

use crate::support::*;

const GIT: &str = "it needs a child process (git), which the sandbox does not have";
const DENIED: &str = "exited with status 1.\n  The runner denied a TCP connection";

/// Why `import` says that the one server of `entry` stays, or that it can move.
fn verdict(setup: &Setup, entry: Value) -> String {
    let servers = json!({ "mcpServers": { "tried": entry } });
    std::fs::write(setup.path("servers.json"), servers.to_string()).unwrap();
    let ran = setup.configure("import --client cursor --file servers.json");
    ran.out + &ran.err
}

#[test]
fn a_node_server_stays_for_a_lack_only_if_that_ended_it() {
    let registry = Registry::start();
    let setup = registry.setup();
    let port = closed_address().port();
    let prelude = format!(
        "import {{ execSync }} from 'node:child_process'; import net from 'node:net'; import {{ once }} from 'node:events';
        const git = () => execSync('git'), main = async () => {{ await null; git(); }};
        const connect = () => once(net.connect({port}, '127.0.0.1'), 'connect');
        const probe = () => {{ try {{ new WebAssembly.Module(); }} catch {{}} }};"
    );
    let cases = [
        ("probe(); git();", GIT),
        ("try { git(); } catch (cause) { probe(); throw new Error('no', { cause }); }", GIT),
        ("try { git(); } catch (error) { throw new Error(`no: ${error.message}`); }", GIT),
        (
            "try { git(); } catch (error) { console.error('Fatal:', error); console.error('Bye'); process.exit(1); }",
            GIT,
        ),
        ("main().catch((error) => process.exit(1));", GIT),
        ("main().catch((error) => { console.log(error.message); process.exitCode = 2; });", GIT),
        ("process.on('unhandledRejection', () => process.exit(1)); main();", GIT),
        ("probe(); await connect();", DENIED),
        (
            "probe(); connect().catch((error) => { console.error(error); process.exit(1); });",
            DENIED,
        ),
        ("try { git(); } catch (error) { console.error(error); } await connect();", DENIED),
        ("probe(); console.error('Set KEY'); process.exit(3);", "exited with status 3"),
        ("console.error('This server needs love'); process.exit(3);", "exited with status 3"),
        ("execSync('\x1b[2J' + process.env.A_TOKEN);", "[2J[secret]), which"),
    ];
    for (number, (code, expected)) in cases.into_iter().enumerate() {
        registry.server(&format!("s{number}@1.0.0"), json!({}), &format!("{prelude}\n{code}"));
        let entry = json!({ "command": "npx", "args": [format!("s{number}")], "env": { "A_TOKEN": "hunter2-and-more" } });
        let verdict = verdict(&setup, entry);
        assert!(verdict.contains(expected) && !verdict.contains('\x1b'), "{code}\n{verdict}");
    }
}

#[test]
fn a_python_server_stays_for_a_lack_only_if_that_ended_it() {
    let index = Index::start();
    let setup = index.setup().flags("");
    let port = closed_address().port();
    let prelude = format!(
        "import os, socket, subprocess, sys\n\
        def git(): subprocess.run(['git'])\n\
        def connect(): socket.create_connection(('127.0.0.1', {port})).recv(1)\n\
        try: os.kill(1, 0)\n\
        except OSError: pass"
    );
    let probe = python_probe_source();
    let cases = [
        ("git()", GIT),
        ("try: git()\nexcept OSError: sys.exit('Install git')", GIT),
        (
            "try: git()\nexcept OSError as error: print(error, file=sys.stderr, flush=True)\nos._exit(1)",
            GIT,
        ),
        ("import fast; fast.run()", "it needs the native extension"),
        ("import curses; curses.initscr()", "it needs the standard module curses"),
        ("connect()", DENIED),
        ("try: git()\nexcept OSError: connect()", DENIED),
        ("try: import fast\nexcept ImportError: connect()", "cannot start: it exited with status"),
        ("import fast; from probe import main", "the sandbox does not have the native package s8"),
        ("sys.exit(3)", "cannot start: it exited with status"),
    ];
    for (number, (code, expected)) in cases.into_iter().enumerate() {
        let source = format!("{prelude}\n{code}");
        let files = [("tried.py", &*source), ("probe.py", &*probe), ("fast.abi3.so", "")];
        let files = &files[..if code.contains("fast") { 3 } else { 1 }];
        let wheel = Wheel { metadata: &[], scripts: &[&format!("s{number} = tried:main")], files };
        index.publish(&format!("s{number}@1.0"), &wheel);
        let verdict = verdict(&setup, json!({ "command": "uvx", "args": [format!("s{number}")] }));
        assert!(verdict.contains(expected), "{code}\n{verdict}");
    }
}
