//! The Python runtime. The cases in tests/pypi/probe/cases state what CPython does, and
//! `cargo xtask interop` holds them to it.

use std::fs;

use crate::support::*;

#[track_caller]
fn assert_cases_pass(client: &mut Client, file: &str, url: &str) {
    let outcome = client.call("cases", json!({ "file": file, "url": url }));
    assert!(text(&outcome).ends_with(" passed") && !text(&outcome).starts_with('0'), "{outcome}");
}

fn web_page(path: &str) -> Vec<u8> {
    match path {
        "/json" => response("200 OK", &["Set-Cookie: a=1", "Set-Cookie: b=2"], r#"{"é":1}"#),
        "/moved" => response("301 Moved Permanently", &["Location: /json"], ""),
        "/long" => response("200 OK", &[], vec![b'x'; 3_000_000]),
        "/unframed" => {
            b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n\
            6\r\nuntil \r\n7\r\nthe end\r\n0\r\n\r\n"
                .into()
        }
        "/slow" => loop {
            std::thread::park();
        },
        _ => response("404 Not Found", &[], ""),
    }
}

#[test]
fn the_library_and_concurrency_behave_as_on_cpython_at_a_first_start_and_from_a_saved_memory() {
    let setup = Setup::python_probe("");
    for _ in 0..2 {
        let mut client = setup.session();
        assert_cases_pass(&mut client, "library", "");
        assert_cases_pass(&mut client, "concurrency", "");
        assert_cases_pass(&mut client, "system", "");
        #[cfg(unix)]
        assert_cases_pass(&mut client, "unix_files", "");
        client.finish();
        assert_eq!(saved_memories(&setup).len(), 1);
    }
}

#[test]
fn requests_behave_as_on_cpython_with_and_without_tls() {
    let (plain, (secure, certificate)) = (Web::start(web_page), Web::start_secure(web_page));
    let flags = format!("--allow-host {} --allow-host localhost --ca-file ca.pem", plain.host());
    let mut client = Setup::python_probe(&flags).put("ca.pem", certificate).connect();
    assert_cases_pass(&mut client, "web", &plain.url(""));
    assert_cases_pass(&mut client, "web", &format!("https://localhost:{}", secure.port));
    for web in [plain, secure] {
        assert_has(
            &web.requests().join("\n"),
            &["x-name: value", "one two", "left unread", &"x".repeat(300_000)],
        );
    }
}

#[test]
fn requests_past_the_limit_wait_for_their_turns() {
    let (web, _) = Web::start_held(64);
    let gather = format!(
        "import asyncio
async def get():
    reader, writer = await asyncio.open_connection('127.0.0.1', {})
    writer.write(b'GET /tea HTTP/1.0\\r\\n\\r\\n')
    return (await reader.read()).endswith(b'/tea')
async def main():
    return sum(await asyncio.gather(*(get() for _ in range(128))))
return asyncio.run(main())",
        web.port
    );
    let mut client = Setup::python_probe(&format!("--allow-host {}", web.host())).connect();
    assert_eq!(text(&eval(&mut client, &gather)), "128");
}

#[test]
fn a_saved_memory_has_no_secret_and_each_instance_has_its_own_variables_folders_and_randomness() {
    const SEE: &str = "import os, random, sys, time, uuid\n\
        print(os.environ['KEY'], sys.argv[1][:12], time.tzname[0], os.listdir('/data'), file=sys.stderr)\n\
        return f'{random.random()} {uuid.uuid4()} {os.getpid()}'";
    let setup = Setup::python().put("one/a", "").put("two/b", "");
    let see = |word: &str, zone: &str| {
        let flags = [
            format!("--env=KEY={}", format!("secret-{word}-").repeat(20)),
            format!("--arg=argument-{word}{}", "q#z%".repeat(50)),
            format!("--env=TZ={zone}"),
            format!("--dir={word}::/data"),
            format!("code={SEE}"),
        ];
        let flags = flags.each_ref().map(String::as_str);
        setup.run(&[&["call", PYTHON_PROBE, "eval", "--log-level=info"], &flags[..]].concat())
    };
    let first = see("one", "UTC");
    let [image] = &saved_memories(&setup)[..] else { panic!("there is not one saved memory") };
    let (saved, when) =
        (fs::read(image).unwrap(), || fs::metadata(image).unwrap().modified().unwrap());
    for private in ["ret-one", "one-sec", "ent-one", "q#z%q#"] {
        assert_eq!(memchr::memmem::find(&saved, private.as_bytes()), None, "{private}");
    }
    let (before, second, third) = (when(), see("two", "Asia/Tokyo"), see("two", "Asia/Tokyo"));
    assert_has(&second.err, &["argument-two JST ['b']"]);
    let drawn = [first, second, third].map(Ran::ok).join(" ");
    assert_eq!(drawn.split(' ').collect::<std::collections::HashSet<_>>().len(), 9, "{drawn}");
    assert_eq!(when(), before);

    fs::write(image, &saved[..saved.len() / 2]).unwrap();
    see("one", "UTC").ok();
    assert!(fs::read(image).unwrap().len() > saved.len() / 2);
}

#[test]
fn each_guest_has_a_hash_seed_of_its_own() {
    let hash = || {
        text(&eval(&mut Setup::python_probe("").connect(), "return hash('a'), hash('b')"))
            .to_owned()
    };
    assert_ne!(hash(), hash());
}

#[test]
fn what_the_sandbox_lacks_is_named_when_it_is_used() {
    let mut client = Setup::python_probe("").connect();
    for (code, need) in [
        ("import subprocess; subprocess.run(['/usr/bin/git', 'log'])", "a child process (git)"),
        ("import os; os.system('KEY=half/secret ls -l')", "a child process (ls)"),
        (
            "import asyncio; asyncio.run(asyncio.create_subprocess_exec('uv'))",
            "a child process (uv)",
        ),
        ("import socket; socket.create_server(('', 80))", "a port to listen on"),
        ("import socket; socket.socket().bind(('', 80))", "a port to listen on"),
        ("import os; os.kill(1, 0)", "a signal to another process"),
        (
            "import http.client as h; h.HTTPConnection('127.0.0.1', 1).request('GET', 'http://a.example/')",
            "a proxy of its own",
        ),
        (
            "import http.client as h; c = h.HTTPSConnection('127.0.0.1', 1); c.set_tunnel('a.example'); c.connect()",
            "a proxy of its own",
        ),
    ] {
        assert_has(failure(&eval(&mut client, code)), &[&format!("This server needs {need}")]);
    }
}

#[test]
fn a_test_of_a_port_that_is_not_granted_tcp_is_not_left_to_pass_for_an_answer() {
    let port = closed_address().port();
    for probe in ["socket.create_connection(at).close()", "socket.socket().connect_ex(at)"] {
        let mut client = Setup::python_probe("--allow-host 127.0.0.1").connect();
        let result =
            eval(&mut client, &format!("import socket; at = '127.0.0.1', {port}; {probe}"));
        assert_has(&result.to_string(), &[&format!("needs a TCP connection to 127.0.0.1:{port}")]);
    }
}

#[test]
fn only_a_granted_name_is_looked_up_and_only_an_address_that_may_be_reached_is_told() {
    // `socket` knows this name by itself, so the runner is asked directly.
    const LOOK_UP: &str = "import _host; return '127.0.0.1' in _host.look_up('localhost')";
    let setup = Setup::python();
    let look_up = |grant: &str| {
        setup.run(&[
            "call",
            PYTHON_PROBE,
            "eval",
            &format!("code={LOOK_UP}"),
            "--allow-host",
            grant,
        ])
    };
    assert_eq!(look_up("localhost:8080").ok(), "True");
    assert_has(&look_up("127.0.0.1").err, &["Error", "allow it with --allow-host localhost"]);
    assert_has(&look_up("public").ok(), &["False", "which is not public"]);
    let unknown = "code=import socket; socket.gethostbyname('a.example')";
    let denied = setup.run(&["call", PYTHON_PROBE, "eval", unknown]);
    assert_has(&denied.err, &["gaierror", "--allow-host a.example"]);
}

#[test]
fn the_official_sdk_has_its_types_overlapping_calls_progress_cancels_and_questions() {
    let setup = Setup::sdk_probe("--concurrency 4");
    let mut client = setup.connect_with("2025-11-25", json!({ "elicitation": {} }));
    let brewed = client.call("brew", json!({ "order": { "tea": "green" }, "note": null }));
    assert_eq!(
        brewed["result"]["structuredContent"],
        json!({ "tea": "green None 1.2.3", "sugars": 2 })
    );
    let tools = client.tools();
    assert_eq!(tools[0]["inputSchema"]["$defs"]["Order"]["required"], json!(["tea"]), "{tools:?}");

    // While one call blocks as if on a thread, another is cancelled and a third is answered.
    let (blocked, waiting) =
        (client.begin_running("block", json!({})), client.begin_running("wait", json!({})));
    client.cancel(&waiting);
    while client.ask("cancels") != "1" {}
    client.begin("release", json!({}));
    let answers = [client.response(), client.response()];
    assert_eq!(answers.iter().find(|it| it["id"] == blocked).map(text), Some("released"));

    let asking = client.begin("ask", json!({}));
    client.answer(json!({ "action": "accept", "content": { "tea": "oolong" } }));
    assert_eq!(text(&client.response_to(&asking)), "oolong");
    assert_has(&client.finish(), &["a stray line"]);
}

#[test]
fn http_clients_and_native_extensions_work() {
    let (web, certificate) = Web::start_secure(web_page);
    let setup = Setup::sdk_probe("--allow-host localhost --ca-file ca.pem");
    let mut client = setup.put("ca.pem", certificate).connect();
    let mut result = |tool, arguments| {
        let response = client.call(tool, arguments);
        assert_eq!(response["result"]["isError"], false, "{response}");
        response["result"]["structuredContent"]["result"].clone()
    };
    let url = format!("https://localhost:{}/moved", web.port);
    assert_eq!(result("get", json!({ "url": url })), json!([r#"{"é":1}"#; 6].to_vec()));
    let sealed = "0388dace60b6a392f328c2b971b2fe78ab6e47d42cec13bdf53a67b21257bddf";
    assert_eq!(
        result("native", json!({})),
        json!(["茶", "thés", "2", "(255, 0, 0)", r#"{"a":[1]}"#, "8da4e775a563c18f", sealed])
    );
}
