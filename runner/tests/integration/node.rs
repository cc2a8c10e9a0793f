//! The Node.js runtime. The cases in tests/npm/probe/cases state what Node.js does, and
//! `cargo xtask interop` holds them to it.

use crate::support::*;

/// "abc", compressed.
const GZIP: &[u8] = b"\x1f\x8b\x08\0\0\0\0\0\0\x03\x4b\x4c\x4a\x06\0\xc2\x41\x24\x35\x03\0\0\0";

/// Where gzip's bare deflate stream is.
const DEFLATE: std::ops::Range<usize> = 10..15;

#[track_caller]
fn assert_cases_pass(client: &mut Client, file: &str, url: &str) {
    let outcome = client.call("cases", json!({ "file": file, "url": url }));
    assert!(text(&outcome).ends_with(" passed") && !text(&outcome).starts_with('0'), "{outcome}");
}

fn web_page(path: &str) -> Vec<u8> {
    let page = |status, headers: &[&str], body: &[u8]| response(status, headers, body);
    match path {
        "/json" => page("200 OK", &["Set-Cookie: a=1", "Set-Cookie: b=2"], r#"{"é":1}"#.as_bytes()),
        "/moved" => page("301 Moved Permanently", &["Location: /json"], b""),
        "/loop" => page("302 Found", &["Location: /loop"], b""),
        "/gzip" => page("200 OK", &["Content-Encoding: gzip"], GZIP),
        "/long" => page("200 OK", &[], &vec![b'x'; 3_000_000]),
        "/odd" => {
            let mut headers: Vec<_> = (0..120).map(|index| format!("X-{index}: {index}")).collect();
            headers.push("Content-Encoding: deflate".into());
            let headers: Vec<_> = headers.iter().map(String::as_str).collect();
            page("429 Quota Used Up", &headers, &GZIP[DEFLATE])
        }
        "/cut" => b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\npart".into(),
        "/slow" => loop {
            std::thread::park();
        },
        _ => page("404 Not Found", &[], b""),
    }
}

#[test]
fn modules_load_as_on_node_from_source_and_from_bytecode() {
    let setup = Setup::probe("");
    for _ in 0..2 {
        let mut client = setup.session();
        assert_cases_pass(&mut client, "modules", "");
        client.finish();
    }
}

#[test]
fn files_behave_as_on_node() {
    assert_cases_pass(&mut Setup::probe("").connect(), "files", "");
}

#[test]
fn the_event_loop_behaves_as_on_node() {
    assert_cases_pass(&mut Setup::probe("").connect(), "loop", "");
}

#[test]
fn the_language_behaves_as_on_node() {
    assert_cases_pass(&mut Setup::probe("").connect(), "language", "");
}

#[test]
fn buffers_zlib_and_streams_behave_as_on_node() {
    assert_cases_pass(&mut Setup::probe("").connect(), "library", "");
}

#[test]
fn crypto_behaves_as_on_node() {
    assert_cases_pass(&mut Setup::probe("").connect(), "crypto", "");
}

#[test]
fn webassembly_behaves_as_on_node() {
    assert_cases_pass(&mut Setup::probe("").connect(), "webassembly", "");
}

#[test]
fn sqlite_behaves_as_on_node() {
    assert_cases_pass(&mut Setup::probe("").connect(), "sqlite", "");
}

#[test]
fn a_server_can_listen_and_connect_to_itself_with_no_grant() {
    assert_cases_pass(&mut Setup::probe("").connect(), "sockets", "");
}

#[test]
fn a_port_that_it_listens_on_is_not_the_machines() {
    let web = Web::start(web_page);
    let code = format!(
        "const server = require('http').createServer((_, response) => response.end('own'));
        await require('events').once(server.listen({0}, '127.0.0.1'), 'listening');
        return (await fetch('http://127.0.0.1:{0}/json')).text()",
        web.port
    );
    assert_eq!(text(&eval(&mut Setup::probe("").connect(), &code)), "own");
    assert!(web.requests().is_empty());
}

#[test]
fn a_call_that_can_never_end_says_why() {
    let mut client = Setup::probe("").connect();
    let waits_for_a_visitor =
        "await new Promise((done) => require('http').createServer(done).listen(8080))";
    assert_has(failure(&eval(&mut client, waits_for_a_visitor)), &["listen"]);
    assert_has(failure(&eval(&mut client, "await new Promise(() => {})")), &["promise"]);
    let gives_up_late = "setTimeout(() => {}, 300_000);";
    let outcome = eval(&mut client, &format!("{gives_up_late} {waits_for_a_visitor}"));
    assert_has(failure(&outcome), &["denied port 8080", "--allow-listen 8080"]);
}

#[test]
fn a_timer_that_was_cleared_hides_no_stall_and_delays_no_other() {
    let setup = Setup::node();
    let probe = format!("npm:{}", probe_folder().display());
    let after_clearing = |cleared: u32, code: &str| {
        let timer = format!("setTimeout(() => {{}}, {cleared})");
        let code = format!("code=clearTimeout({timer}); clearTimeout({timer}.unref()); {code}");
        setup.run(&["call", &probe, "eval", &code, "--timeout=20s"])
    };
    assert_has(
        &after_clearing(3_600_000, "await new Promise(() => {})").err,
        &["it can never answer"],
    );
    for cleared in [1, 3_600_000] {
        assert_eq!(
            after_clearing(cleared, "return await new Promise((go) => setTimeout(go, 20, 6))").ok(),
            "6"
        );
    }
}

#[test]
fn a_port_that_nobody_visits_stops_no_call_that_has_other_work() {
    let code = "require('http').createServer().listen(8080);
        await require('timers/promises').setTimeout(2500);
        return 'done'";
    assert_eq!(text(&eval(&mut Setup::probe("").connect(), code)), "done");
}

#[test]
fn a_result_tells_of_a_denial_or_a_lack_that_the_server_swallowed() {
    let (web, mut client) = (Web::start(web_page), Setup::probe("").connect());
    let fetches = format!("return fetch('{}').catch(() => 'no connection')", web.url("/json"));
    let runs =
        "try { require('child_process').execSync('git status') } catch { return 'no changes' }";
    for (code, words) in [
        (fetches.as_str(), ["no connection", "--allow-host"]),
        (runs, ["no changes", "a child process (git)"]),
    ] {
        assert_has(&eval(&mut client, code)["result"]["content"].to_string(), &words);
    }
    let probes = "try { require('./build/fast.node') } catch { return 'slow way' }";
    assert_eq!(
        eval(&mut client, probes)["result"]["content"],
        json!([{ "type": "text", "text": "slow way" }])
    );
}

#[test]
fn time_zones_and_intl_behave_as_on_node() {
    assert_cases_pass(&mut Setup::probe("").connect(), "intl", "");
}

#[test]
fn requests_behave_as_on_node() {
    let web = Web::start(web_page);
    let mut client = Setup::probe(&format!("--allow-host {}", web.host())).connect();
    assert_cases_pass(&mut client, "web", &web.url(""));
    let sent = web.requests().join("\n");
    assert_has(&sent, &["authorization: Basic YTpi", "x-name: value", "one two", "a=%C3%A9"]);
    assert_has(&sent, &["filename=\"a.txt\"", &"x".repeat(300_000), "/json?q=%22a%22"]);
    let deleting = web.requests().into_iter().find(|request| request.starts_with("DELETE"));
    assert!(!deleting.unwrap().contains("chunked"));
}

#[test]
fn requests_behave_the_same_over_tls() {
    let (web, certificate) = Web::start_secure(web_page);
    let setup = Setup::probe("--allow-host localhost --ca-file ca.pem").put("ca.pem", certificate);
    assert_cases_pass(&mut setup.connect(), "web", &format!("https://localhost:{}", web.port));
}

#[test]
fn a_package_has_no_files_environment_or_network_of_the_users() {
    let web = Web::start(web_page);
    let mut client = Setup::probe("").env("TOKEN", "private").put("note", "private").connect();
    assert_eq!(text(&eval(&mut client, "return Object.keys(process.env)")), "HOME,TZ");
    let note = json!(client.setup().guest_path("note"));
    for path in [note, json!("/etc/passwd"), json!("/opt/package/local/../../../etc/passwd")] {
        let read = eval(&mut client, &format!("require('fs').readFileSync({path})"));
        assert_has(failure(&read), &["ENOENT"]);
    }
    let fetched = eval(&mut client, &format!("await fetch('{}')", web.url("/json")));
    assert_has(denial(&fetched), &[&format!("--allow-host {}", web.host())]);
    assert!(web.requests().is_empty());
}

#[test]
fn it_gets_its_arguments_its_zone_and_its_folders_and_only_those_are_roots() {
    let setup = Setup::probe("--arg=-v --env TZ=Asia/Tokyo --dir notes::/notes");
    let mut client = setup.put("notes/a.txt", "é").connect();
    let code = "return [process.argv.slice(2), new Date(0).getHours(), require('fs').readFileSync('/notes/a.txt')]";
    assert_eq!(text(&eval(&mut client, code)), "-v,9,é");
    assert_has(
        failure(&eval(&mut client, "require('fs').writeFileSync('/notes/b', '')")),
        &["/notes/b"],
    );
    // During a call the question would go to the client, so it is put once the call has ended.
    let ask = r#"process.stdin.on('data', (chunk) => console.error(JSON.parse(chunk).result.roots));
        setTimeout(() => process.stdout.write('{"jsonrpc":"2.0","id":"r","method":"roots/list"}\n'))"#;
    text(&eval(&mut client, ask));
    client.wait_for_log("[ { uri: 'file:///notes' } ]");
}

#[test]
fn a_deep_stack_leaves_its_message_in_the_error() {
    let server = "const down = (n) => n ? [down(n - 1)] : JSON.parse('{'); Error.stackTraceLimit = 40; down(30)";
    let setup = Setup::node()
        .put("app/server.js", server)
        .put("app/package.json", r#"{ "bin": "server.js" }"#);
    assert_has(&setup.run(&["list", "npm:./app"]).err, &["SyntaxError", "at down"]);
}

#[test]
fn it_starts_in_the_runners_working_folder_if_that_is_granted_and_otherwise_at_home() {
    for (folder, expected) in [("tools", "/home/guest"), (".", "/project")] {
        let mut client = Setup::probe(&format!("--dir {folder}::/project")).connect();
        assert_eq!(text(&eval(&mut client, "return process.cwd()")), expected);
    }
    let mut client = Setup::probe("--env HOME=/tmp").connect();
    assert_eq!(text(&eval(&mut client, "return require('os').homedir()")), "/tmp");
}

#[test]
fn no_instance_repeats_the_random_numbers_or_the_clock_of_the_snapshot() {
    let mut client = Setup::probe("--isolation call").connect();
    for code in [
        "Math.random()",
        "crypto.randomUUID()",
        "require('crypto').randomBytes(16).toString('hex')",
    ] {
        let [first, second] = [(); 2].map(|()| eval(&mut client, &format!("return {code}")));
        assert_ne!(text(&first), text(&second), "{code}");
    }
    let before = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis();
    let origin = eval(&mut client, "return Math.ceil(performance.timeOrigin + performance.now())");
    assert!(text(&origin).parse::<u128>().unwrap() >= before);
}

#[test]
fn what_is_lacking_fails_by_name() {
    let mut client = Setup::probe("").connect();
    for (code, need) in [
        ("(1).toLocaleString('es-AR')", "Intl's data for the locale es-AR"),
        (
            "new Intl.Segmenter('ja', { granularity: 'word' }).segment('今日は晴れ')",
            "Intl's dictionaries, to find the words of text that has no spaces",
        ),
        (
            "require('child_process').execSync('KEY=half/secret git status')",
            "a child process (git)",
        ),
        (
            "require('child_process').execFileSync('/usr/bin/chromium')",
            "a browser other than a Chromium that it drives (chromium)",
        ),
        (
            "require('child_process').spawn('firefox', { stdio: Array(5).fill('pipe') }).stdio[3].write('')",
            "a browser other than a Chromium that it drives (firefox)",
        ),
        ("require('./build/keytar.node')", "a native addon (keytar.node)"),
        ("new (require('worker_threads').Worker)('a.js')", "a worker thread"),
        ("new Date().toLocaleDateString('en-u-ca-hebrew')", "Intl's calendar hebrew"),
        ("require('perf_hooks').createHistogram().record(1)", "a histogram of perf_hooks"),
        ("(await import('node:v8')).writeHeapSnapshot()", "writeHeapSnapshot of node:v8"),
    ] {
        let sentence = format!("This server needs {need}, which the sandbox does not have.");
        assert_eq!(failure(&eval(&mut client, code)), sentence);
    }
    // This is only logged.
    let updater = "require('child_process').spawn('updater', [], { detached: true }).unref()";
    let code = format!("{updater}; await new Promise(setImmediate); return 'alive'");
    assert_eq!(text(&eval(&mut client, &code)), "alive");
    client.wait_for_log("This server needs a child process (updater)");
}

#[test]
fn a_package_that_spins_floods_or_hoards_costs_one_call() {
    let mut client = Setup::probe("--timeout 5s --memory 64MiB").connect();
    client.tools();
    let flood = "console.error('x'.repeat(5e6)); return 'done'";
    assert_eq!(text(&eval(&mut client, flood)), "done");
    for (code, cause) in [
        ("for (;;);", "It was computing"),
        ("for (const all = []; ; ) all.push(Buffer.alloc(1e7, 1))", "64 MiB memory limit"),
        ("setTimeout(() => null.name); await new Promise(() => {})", "TypeError"),
    ] {
        assert_has(failure(&eval(&mut client, code)), &[cause]);
        assert_eq!(text(&eval(&mut client, "return 1")), "1");
    }
}

#[test]
fn a_locale_can_be_subclassed_before_anything_else_of_intl_is_used() {
    let code =
        "class Own extends Intl.Locale { get loud() { return this.language.toUpperCase(); } }
        return new Own('de-AT').loud";
    assert_eq!(text(&eval(&mut Setup::probe("").connect(), code)), "DE");
}
