//! `runner replay --against` and `lab::Recording`: other code, in the world that was recorded.

use std::fs;

use runner::lab::{Guest, Outcome, Recording};

use crate::support::*;

/// A server whose one tool, `work`, is this function's body. It has `fs`, `input` and `kept`.
fn server(setup: Setup, name: &str, body: &str) -> Setup {
    let script = format!(
        "import fs from 'node:fs'; import {{ createInterface }} from 'node:readline';
        const kept = [], work = async (input) => {{ {body} }};
        for await (const line of createInterface({{ input: process.stdin }})) {{
          const {{ id, method, params }} = JSON.parse(line);
          const result = {{
            initialize: async () => ({{ protocolVersion: '2025-11-25', capabilities: {{ tools: {{}} }}, serverInfo: {{ name: 'a', version: '1' }} }}),
            'tools/list': async () => ({{ tools: [{{ name: 'work', inputSchema: {{ type: 'object' }} }}] }}),
            'tools/call': async () => ({{ content: [{{ type: 'text', text: String(await work(params.arguments).catch((error) => error.code ?? error)) }}] }}),
          }}[method];
          const answer = result ? {{ result: await result() }} : {{ error: {{ code: -32601, message: 'no' }} }};
          if (id !== undefined) console.log(JSON.stringify({{ jsonrpc: '2.0', id, ...answer }}));
        }}"
    );
    let manifest = r#"{ "type": "module", "bin": "server.js" }"#;
    setup.put(&format!("{name}/server.js"), script).put(&format!("{name}/package.json"), manifest)
}

#[test]
fn other_code_gets_the_recorded_files_and_responses_and_fails_by_name_for_any_other() {
    let web = Web::start(|_| response("200 OK", &[], "3"));
    let url = web.url("/rate");
    let sum = |step: &str| {
        format!(
            "kept.push(input.n); fs.appendFileSync('/work/seen', 'x');
            const rate = Number(await (await fetch('{url}')).text());
            const price = Number(fs.readFileSync('/work/price', 'utf8'));
            return [kept.length {step} price * rate, fs.readFileSync('/work/seen'), fs.readdirSync('/work').sort(), process.env.MODE].join('\\n');"
        )
    };
    let curious = format!(
        "await fetch('{url}?other').catch(() => {{}}); await fetch('https://other.example.com/').catch(() => {{}});
        return fs.readFileSync('/work/unread', 'utf8');"
    );
    let mut setup = Setup::node().put("work/price", "10").put("work/unread", "private");
    for (name, body) in
        [("old", sum("-")), ("same", sum("-")), ("new", sum("+")), ("curious", curious)]
    {
        setup = server(setup, name, &body);
    }
    let flags = format!(
        "{RECORD} --no-prefix --dir-rw work::/work --env MODE=real --allow-host {}",
        web.host()
    );
    let setup = setup.serving(&["npm:./old"]).flags(&flags);
    let mut client = setup.session();
    assert_eq!(text(&client.call("work", json!({ "n": 1 }))), "-29\nx\nprice,seen,unread\nreal");
    fs::write(setup.path("work/price"), "200").unwrap();
    fs::write(setup.path("work/later"), "").unwrap();
    assert_eq!(
        text(&client.call("work", json!({ "n": 2 }))),
        "-598\nxx\nlater,price,seen,unread\nreal"
    );
    client.finish();
    fs::remove_dir_all(setup.path("work")).unwrap();

    let against = |name: &str| {
        setup.replay(&setup.only_recording(), &["--against", &format!("npm:./{name}")])
    };
    assert_has(
        &against("same").ok(),
        &["2. work {\"n\":2}: the same", "Results that differ: 0 of 2."],
    );
    let fixed = against("new");
    assert_has(
        &fixed.out,
        &["  - -29\n  + 31\n", "  - -598\n  + 602\n    xx\n", "Results that differ: 2 of 2."],
    );
    let curious = against("curious");
    assert_has(
        &curious.out,
        &[
            "never recorded",
            &format!("GET {url}?other"),
            "other.example.com",
            "the content of /work/unread",
        ],
    );
    assert_eq!([fixed.code, curious.code], [Some(1); 2]);
    assert_eq!(web.requests().len(), 2);
    assert!(!setup.path("work").exists());
}

#[test]
fn a_recording_is_a_test_in_the_lab() {
    let setup = Setup::new("reach").put("work/a", "kept").serving(&["tools/reach.wasm"]);
    let setup = setup.flags(&format!("{RECORD} --dir work/a::/work/a"));
    let mut client = setup.session();
    client.ask("reach__count");
    client.call("reach__file", json!({ "op": "read", "path": "/work/a" }));
    client.finish();
    fs::remove_dir_all(setup.path("work")).unwrap();

    let recording = Recording::open(setup.only_recording()).unwrap();
    let run = Guest::load(setup.path("tools/reach.wasm")).unwrap().replay(&recording).run();
    assert_eq!(run.results()[1]["content"][0]["text"], "kept", "{run}");
    assert_eq!((run.outcome(), run.results()), (Outcome::Completed, &recording.results()[..]));

    let scenario = Guest::load(setup.path("tools/reach.wasm")).unwrap().replay(&recording);
    let run = scenario.call("request", json!({ "url": "http://127.0.0.1:1/new" })).run();
    assert_eq!(run.outcome(), Outcome::Failed);
    assert_has(run.cause(), &["never recorded: POST http://127.0.0.1:1/new"]);
}

#[test]
fn the_same_code_gives_the_same_whoever_moved_or_changed_a_file_and_nothing_is_made_up() {
    let setup = Setup::new("reach").put("work/a", "hello").put("work/in/b", "within");
    let setup = setup.flags(&format!("{RECORD} --dir-rw work::/work"));
    let mut client = setup.session();
    let mut file = |op: &str, path: &str, other: &str| {
        text(&client.call("reach__file", json!({ "op": op, "path": path, "other": other })))
            .to_owned()
    };
    file("rename", "/work/a", "/work/moved");
    file("hardlink", "/work/moved", "/work/linked");
    file("rename", "/work/in", "/work/out");
    assert_eq!(
        [file("read", "/work/linked", ""), file("read", "/work/out/b", "")],
        ["hello", "within"]
    );
    file("write", "/work/new", "one");
    assert_eq!(file("read", "/work/new", ""), "one");
    fs::write(setup.path("work/new"), "edited").unwrap();
    assert_eq!(file("read", "/work/new", ""), "edited");
    client.finish();

    let recording = Recording::open(setup.only_recording()).unwrap();
    let scenario = Guest::load(setup.path("tools/reach.wasm")).unwrap().replay(&recording);
    let run = scenario.run();
    assert_eq!(
        (run.outcome(), run.results()),
        (Outcome::Completed, &recording.results()[..]),
        "{run}"
    );

    let with = |op| json!({ "op": op, "path": "/work/unseen", "other": "saved" });
    scenario.clone().call("file", with("write")).run().assert_completed();
    let run = scenario.call("file", with("read")).call("file", with("write")).run();
    assert_has(run.cause(), &["never recorded: the file /work/unseen"]);
}
