//! What a package needs to sign in by itself: `--allow-listen`, `--allow-open` and `runner run`.

use std::io::Write;
use std::net::{TcpListener, TcpStream};

use crate::support::*;

const PAGE: &str = "https://accounts.example/authorize?a=1&b=$(2)";

/// Each probe, with these flags, and its own code for the same job.
fn both(flags: &str, [node, python]: [String; 2]) -> [(Setup, String); 2] {
    [(Setup::probe(flags), node), (Setup::python_probe(flags), python)]
}

/// It listens on every address, logs its port, and returns the path of the first request.
fn wait_for_a_visit(port: u16) -> [String; 2] {
    let node = format!(
        "const {{ once }} = require('events');
        const server = require('http').createServer().listen({port}, '0.0.0.0');
        await once(server, 'listening');
        console.error(`port ${{server.address().port}};`);
        const [request, response] = await once(server, 'request');
        response.end('thanks');
        await once(server.close(), 'close');
        return request.url"
    );
    let python = format!(
        "import http.server, sys
paths = []
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        paths.append(self.path)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'thanks')
with http.server.HTTPServer(('0.0.0.0', {port}), Handler) as server:
    print(f'port {{server.server_port}};', file=sys.stderr, flush=True)
    server.handle_request()
return paths[0]"
    );
    [node, python]
}

fn open(page: &str) -> [String; 2] {
    let node = format!(
        "const opener = require('child_process').spawn('xdg-open', ['{page}'], {{ stdio: 'ignore' }});
        return (await require('events').once(opener, 'close'))[0] === 0"
    );
    [node, format!("import webbrowser\nreturn str(webbrowser.open('{page}')).lower()")]
}

#[test]
fn a_guest_listens_on_loopback_and_nowhere_else() {
    for (setup, code) in both("--allow-listen", wait_for_a_visit(0)) {
        let mut client = setup.connect();
        let call = client.begin("eval", json!({ "code": code }));
        let log = client.wait_for_log(";").rsplit_once("port ").unwrap().1;
        let port: u16 = log.split_once(';').unwrap().0.parse().unwrap();
        // A socket that listened on every address would take this too.
        assert!(TcpStream::connect(("127.0.0.2", port)).is_err());
        let page = visit(&format!("http://localhost:{port}/back?code=1").parse().unwrap());
        assert_has(&page, &[" 200 OK", "thanks"]);
        assert_eq!(text(&client.response_to(&call)), "/back?code=1");
        assert!(TcpStream::connect(("127.0.0.1", port)).is_err());
    }
}

#[test]
fn a_port_that_is_in_use_ends_the_call_with_the_cause() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    for (setup, code) in both(&format!("--allow-listen {port}"), wait_for_a_visit(port)) {
        let result = eval(&mut setup.connect(), &code);
        assert_has(failure(&result), &["in use"]);
        assert_has(denial(&result), &[&port.to_string(), "in use"]);
    }
}

#[test]
fn a_port_that_is_not_granted_is_not_opened_and_the_call_says_how_to_grant_it() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    // Had it tried the machine's port, it would have found that in use.
    for (setup, code) in both("--allow-listen 1", wait_for_a_visit(port)) {
        let result = eval(&mut setup.flag("--timeout=20s").connect(), &code);
        failure(&result);
        assert_has(&all_text(&result), &[&format!("--allow-listen {port}")]);
    }
}

#[test]
fn only_an_https_page_of_a_granted_host_is_opened() {
    let others =
        ["https://other.example/", "http://accounts.example/", "https://me@accounts.example/"];
    for (index, (setup, code)) in
        both("--allow-open accounts.example", open(PAGE)).into_iter().enumerate()
    {
        let setup = setup.with_users_browser();
        let mut client = setup.session();
        for other in others {
            let result = eval(&mut client, &open(other)[index]);
            assert_has(&all_text(&result), &["asks the user to open a page", other]);
        }
        assert!(
            !all_text(&eval(&mut client, &open("file:///etc/passwd")[index])).starts_with("true")
        );
        assert_eq!(text(&eval(&mut client, &code)), "true");
        assert_eq!(setup.opened_page().as_str(), PAGE);
    }
}

#[test]
fn a_page_that_is_not_granted_is_offered_through_a_client_that_can_ask() {
    let [code, _] = open(PAGE);
    let capabilities = json!({ "elicitation": { "url": {} } });
    let mut client = Setup::probe("").with_users_browser().connect_with("2025-11-25", capabilities);
    let call = client.begin("eval", json!({ "code": code }));
    let question = client.answer(json!({ "action": "accept" }));
    assert_eq!([&question["params"]["mode"], &question["params"]["url"]], ["url", PAGE]);
    assert_has(&all_text(&client.response_to(&call)), &["--allow-open accounts.example"]);
    assert_eq!(client.setup().read("opened"), "");
}

#[test]
fn a_packages_own_command_runs_with_the_data_that_it_is_served_with() {
    let registry = Registry::start();
    let command = "const fs = require('fs'), file = require('os').homedir() + '/token';
        if (process.argv[2] === 'auth') {
            require('readline').createInterface({ input: process.stdin }).once('line', (code) => {
                fs.writeFileSync(file, code);
                console.log('Saved.');
                console.error(process.argv.slice(2).join(' '));
                process.exit(3);
            });
        } else import('./probe.mjs');";
    let [probe, cases] = ["server.js", "cases.js"]
        .map(|file| std::fs::read_to_string(probe_folder().join(file)).unwrap());
    let probe = probe.replace("cases.js", "cases.mjs");
    let files = [("main.js", command), ("probe.mjs", &probe), ("cases.mjs", &cases)];
    registry.publish("mail@1.0.0", json!({ "bin": "main.js" }), &files);
    let setup = registry.setup();
    setup.configure("add npm:mail").ok();

    let mut run = setup.command(&["run", "mail", CONFIG]);
    let mut run = run.args(["--", "auth", "--now"]).spawn().unwrap();
    run.stdin.as_mut().unwrap().write_all(b"4711\n").unwrap();
    let ran = run.wait_with_output().unwrap();
    assert_eq!((ran.status.code(), &ran.stdout[..]), (Some(3), &b"Saved.\n"[..]));
    assert_has(&String::from_utf8_lossy(&ran.stderr), &["auth --now"]);

    let read = "code=return require('fs').readFileSync(require('os').homedir() + '/token')";
    assert_eq!(setup.run(&["call", "mail", "eval", read, CONFIG]).ok(), "4711");
}

#[test]
fn a_guest_that_is_taken_for_the_port_is_named() {
    let ran = Setup::cold("echo").run(&["serve", "--allow-listen", "tools/echo.wasm"]);
    assert_has(&ran.err, &["'tools/echo.wasm' for '--allow-listen", "expected a port"]);
}
