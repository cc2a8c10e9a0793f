//! By default, a package's calls overlap while they wait, and only then.

use std::collections::BTreeSet;

use crate::support::*;

/// Sends the calls together, and returns the texts of their results.
fn together(client: &mut Client, tool: &str, calls: Vec<Value>) -> BTreeSet<String> {
    let ids: Vec<_> = calls.into_iter().map(|arguments| client.begin(tool, arguments)).collect();
    ids.iter().map(|_| text(&client.response()).into()).collect()
}

fn numbered(count: usize, text: impl Fn(usize) -> String) -> BTreeSet<String> {
    (1..=count).map(text).collect()
}

#[test]
fn calls_that_wait_for_the_network_overlap() {
    // With a folder, the guest is on a thread of its own.
    for (revision, folder) in [("2025-11-25", ""), (MODERN, "--dir tools")] {
        let (web, _) = Web::start_held(4);
        let setup = Setup::probe(&format!("--allow-host {} {folder}", web.host()));
        let get = |number| {
            let url = web.url(&format!("/{number}"));
            json!({ "code": format!("return (await fetch('{url}')).text()") })
        };
        let texts = together(&mut setup.connect_as(revision), "eval", (1..=4).map(get).collect());
        assert_eq!(texts, numbered(4, |number| format!("/{number}")));
    }
}

#[test]
fn file_work_is_never_interleaved_though_a_timer_is_pending() {
    const ADD_ONE: &str = "const fs = require('fs/promises'), path = '/tmp/count';
        globalThis.timer ??= setInterval(() => {}, 1e6).unref();
        const seen = Number(await fs.readFile(path, 'utf8').catch(() => 0));
        for (const until = Date.now() + 20; Date.now() < until; ) await fs.stat('/tmp');
        await fs.writeFile(path, String(seen + 1));
        return seen + 1";
    for folder in ["", "--dir tools"] {
        let calls = vec![json!({ "code": ADD_ONE }); 40];
        let counts = together(&mut Setup::probe(folder).connect(), "eval", calls);
        assert_eq!(counts, numbered(40, |count| count.to_string()));
    }
}

#[test]
fn an_explicit_concurrency_is_kept_to() {
    const COUNT_OTHERS: &str = "globalThis.running = (globalThis.running ?? 0) + 1;
        await new Promise((wake) => setTimeout(wake, 200));
        return running--";
    let calls = vec![json!({ "code": COUNT_OTHERS }); 3];
    let counts = together(&mut Setup::probe("--concurrency 1").connect(), "eval", calls);
    assert_eq!(counts, numbered(1, |count| count.to_string()));
}

#[test]
fn a_denial_goes_to_the_calls_of_its_time_whichever_ends_first() {
    let mut client = Setup::probe("").connect();
    let denied = format!(
        "await fetch('http://{}/').catch(() => {{}});
        await new Promise((wake) => {{ globalThis.wake = wake; setTimeout(wake, 1e6).unref() }});
        throw new Error('first')",
        closed_address()
    );
    let first = client.begin("eval", json!({ "code": denied }));
    while text(&eval(&mut client, "return typeof globalThis.wake")) != "function" {}
    let later = eval(&mut client, "throw new Error('later')");
    assert!(later["result"]["content"][1].is_null(), "{later}");
    eval(&mut client, "setImmediate(wake)");
    assert_has(denial(&client.response_to(&first)), &["--allow-host"]);
}

#[test]
fn a_call_that_is_stuck_ends_alone() {
    let mut client = Setup::probe("--timeout 2s").connect();
    let note_ids = "require('readline').createInterface(process.stdin).on('line', (line) => globalThis.id = JSON.parse(line).id)";
    while eval(&mut client, note_ids)["result"]["isError"] == true {}
    let stuck = "await new Promise((wake) => setTimeout(wake, 1e6))";
    let stuck = client.begin("eval", json!({ "code": stuck }));
    // It ends when the guest is asked whether it has let go of the other.
    let patient = "const timer = setInterval(() => console.log(JSON.stringify({ jsonrpc: '2.0',
            method: 'notifications/progress', params: { progressToken: +id, progress: 1 } })), 100);
        await new Promise((wake) => setImmediate(wake));
        await new Promise((wake) => process.stdin.once('data', wake));
        clearInterval(timer);
        return 'done'";
    let patient = client.begin("eval", json!({ "code": patient }));
    assert_has(failure(&client.response_to(&stuck)), &["timed out", "its state was kept"]);
    assert_eq!(text(&client.response_to(&patient)), "done");
}

#[test]
fn pythons_tools_overlap_and_keep_their_locks_their_locals_and_their_questions() {
    let (web, _) = Web::start_held(4);
    let setup = Setup::sdk_probe(&format!("--allow-host {}", web.host()));
    let mut client = setup.connect_with("2025-11-25", json!({ "elicitation": {} }));
    for tool in ["get_awaiting", "get_blocking"] {
        let calls = (1..=4).map(|number| json!({ "url": web.url(&format!("/{number}")) }));
        let texts = together(&mut client, tool, calls.collect());
        assert_eq!(texts, numbered(4, |number| format!("/{number}")));
    }
    let totals = together(&mut client, "add_one", vec![json!({}); 6]);
    assert_eq!(totals, numbered(6, |total| total.to_string()));

    client.begin("get_awaiting", json!({ "url": web.url("/") }));
    let asking = client.begin("ask", json!({}));
    client.answer(json!({ "action": "accept", "content": { "tea": "oolong" } }));
    assert_eq!(text(&client.response_to(&asking)), "oolong");
}
