//! `runner replay`: the very same run again, or a clear word on why not.

use std::fs;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::support::*;

/// Makes these calls, and returns the content of each result. The runner then exits.
fn converse(setup: &Setup, calls: &[(&str, Value)]) -> Vec<Value> {
    let mut client = setup.session();
    let call = |(tool, arguments): &(&str, Value)| {
        client.call(tool, arguments.clone())["result"]["content"].clone()
    };
    let contents = calls.iter().map(call).collect();
    client.finish();
    contents
}

fn contents_of(results: Vec<Value>) -> Vec<Value> {
    results.iter().map(|result| result["content"].clone()).collect()
}

#[test]
fn a_session_replays_in_another_home_with_no_file_no_network_and_no_effect() {
    let web = Web::start(|_| response("200 OK", &[], "from the web"));
    let flags = format!(
        "{RECORD} --no-prefix --dir-rw work::/work --allow-host {0} --allow-tcp {0}",
        web.host()
    );
    let setup = Setup::new("reach").put("work/in", "from a file").flags(&flags);
    let contents = converse(
        &setup,
        &[
            ("count", json!({})),
            ("file", json!({ "op": "read", "path": "/work/in" })),
            ("file", json!({ "op": "write", "path": "/work/out", "other": "written" })),
            ("request", json!({ "url": web.url("/page"), "bytes": 100_000 })),
            ("exchange", json!({ "address": web.host(), "text": "GET / HTTP/1.0\r\n\r\n" })),
            ("count", json!({})),
        ],
    );
    fs::remove_dir_all(setup.path("work")).unwrap();

    let (elsewhere, recording) = (Setup::cold(""), setup.only_recording());
    assert_eq!(contents_of(elsewhere.replayed_results(&recording)), contents);
    let replayed = elsewhere.replay(&recording, &["--report=page.html"]).ok();
    assert_has(
        &replayed,
        &["2. file", "    from a file", &format!("request: POST {}: 200", web.url("/page"))],
    );
    assert_has(&elsewhere.read("page.html"), &["<svg", "/work/in: read 11", "/page: 200"]);
    assert_eq!(elsewhere.replay(&recording, &["--interpret"]).ok(), replayed);
    assert_eq!(web.requests().len(), 2);
    assert!(!setup.path("work").exists());
}

#[test]
fn a_preview_1_module_replays() {
    let setup =
        Setup::new("").file("module.wasm", module("")).flags(&format!("{RECORD} --no-prefix"));
    let contents = converse(&setup, &[("work", json!({})), ("work", json!({}))]);
    assert_eq!(contents_of(setup.replayed_results(&setup.only_recording())), contents);
}

#[test]
fn packages_replay_with_their_clocks_their_random_numbers_their_threads_and_their_saved_memories() {
    let script =
        "const fs = await import('node:fs'); await new Promise((go) => setTimeout(go, 20));
        return [Math.random(), Date.now(), crypto.randomUUID(), fs.readdirSync('/work')]";
    let threads = "import os, random, threading, time
order = []
def work(name):
    for _ in range(3): time.sleep(random.random() / 200); order.append(name)
all = [threading.Thread(target=work, args=[name]) for name in 'abc']
[it.start() for it in all]; [it.join() for it in all]
return [order, time.time_ns(), os.urandom(8).hex(), os.listdir('/work')]";
    let flags = format!("{RECORD} --dir work::/work");
    for (setup, code, has_memory) in
        [(Setup::probe(&flags), script, false), (Setup::python_probe(&flags), threads, true)]
    {
        let setup = setup.put("work/the-file", "");
        for _ in 0..2 {
            let contents = converse(&setup, &[("eval", json!({ "code": code }))]);
            assert_has(&contents[0].to_string(), &["the-file"]);
            let recording = setup.only_recording();
            assert_eq!(contents_of(setup.replayed_results(&recording)), contents);
            fs::rename(recording, setup.path("last")).unwrap();
        }
        let contents = setup.replay(&setup.path("last"), &["--inspect"]).ok();
        assert_eq!(contents.contains("of saved memory"), has_memory);
    }
}

#[test]
fn a_hang_replays_at_once_and_says_who_was_waiting_for_what() {
    let (web, _held) = Web::start_held(2);
    let awaited = format!("guest: waiting for the response to POST {}", web.url("/slow"));
    for (guest, tool, arguments, wait) in [
        ("reach", "request", json!({ "url": web.url("/slow") }), &*awaited),
        ("unruly", "spin", json!({}), "guest: computing"),
        (
            "unruly",
            "progress",
            json!({ "steps": 1, "ms": 86_400_000 }),
            "guest: waiting on a timer",
        ),
    ] {
        let setup = Setup::new(guest)
            .flags(&format!("{RECORD} --no-prefix --timeout 1s --allow-host {}", web.host()));
        converse(&setup, &[(tool, arguments)]);
        let path = setup.history(&["--failed"])[0]["recording"].as_str().unwrap().to_owned();
        assert_has(
            &setup.replay(path.as_ref(), &[]).ok(),
            &[
                "(no reply)",
                "A call failed: the guest",
                wait,
                "host: waiting for the reply to call 1",
            ],
        );
    }
}

#[test]
fn a_trap_replays_as_that_trap() {
    let setup = Setup::new("")
        .file("module.wasm", module("unreachable"))
        .flags(&format!("{RECORD} --no-prefix"));
    converse(&setup, &[("work", json!({}))]);
    let path = setup.history(&["--failed"])[0]["recording"].as_str().unwrap().to_owned();
    assert_has(
        &setup.replay(path.as_ref(), &[]).ok(),
        &["the guest trapped: wasm `unreachable`", "Replayed exactly"],
    );
}

#[test]
fn one_byte_that_the_guest_does_not_write_again_fails_the_replay() {
    let setup = Setup::new("echo").flags(RECORD);
    converse(
        &setup,
        &[("echo__echo", json!({ "text": "first" })), ("echo__echo", json!({ "text": "needle" }))],
    );
    let mut frames = frames_of(&setup.only_recording());
    let place = |frame: &[u8]| memchr::memmem::rfind(frame, b"needle").filter(|_| frame[0] == 3);
    let frame = frames.iter_mut().rfind(|frame| place(frame).is_some()).unwrap();
    let at = place(frame).unwrap();
    frame[at] = b'N';
    let setup = setup.put("changed", file_of(&frames));
    let replayed = setup.replay("changed".as_ref(), &[]);
    assert_eq!(replayed.code, Some(1));
    assert_has(
        &replayed.out,
        &["    first", "differs from the recording", "needle", "and not", "Needle"],
    );
}

#[test]
fn a_file_that_is_not_sound_is_refused_with_the_cause() {
    let setup = Setup::new("echo").flags(RECORD);
    converse(&setup, &[("echo__echo", json!({ "text": "a" }))]);
    let (whole, frames) =
        (fs::read(setup.only_recording()).unwrap(), frames_of(&setup.only_recording()));
    let flipped = |at: usize| [&whole[..at], &[!whole[at]], &whole[at + 1..]].concat();
    let header =
        String::from_utf8_lossy(&frames[0]).replace("268435456", "268435456000").into_bytes();
    let other_code = [&frames[1][..100], b"x", &frames[1][101..]].concat();
    for (content, cause) in [
        (Vec::new(), "is not a recording"),
        (module(""), "is not a recording"),
        (b"runner-recording-v2\n".to_vec(), "upgrade the runner"),
        ([b"runner-recording-v1\r\n", &whole[20..]].concat(), "its line ends were changed"),
        (whole[..1000].to_vec(), "is cut short before"),
        (
            file_of(&[&frames[..2], &[vec![3, 3, 0, 1, 0]], &frames[2..]].concat()),
            "goes on after its end",
        ),
        (flipped(21), "the frame at byte 20 is not sound"),
        (flipped(whole.len() - 1), "is not sound"),
        (file_of(&[vec![3; 3 << 20]]), "is not sound"),
        (
            file_of(&[&frames[..1], &[other_code], &frames[2..]].concat()),
            "is not the code that it names",
        ),
        (file_of(&[&[header], &frames[1..]].concat()), "allow that with --memory"),
    ] {
        fs::write(setup.path("bad"), content).unwrap();
        let refused = setup.replay("bad".as_ref(), &[]);
        assert_eq!(refused.code, Some(2), "{cause}");
        assert_has(&refused.err, &[cause]);
    }
}

#[test]
fn a_journal_that_is_damaged_in_any_way_ends_in_a_verdict() {
    let setup =
        Setup::new("reach").put("work/a", "text").flags(&format!("{RECORD} --dir work::/work"));
    converse(&setup, &[("reach__file", json!({ "op": "read", "path": "/work/a" }))]);
    let (journal, rest): (Vec<_>, Vec<_>) =
        frames_of(&setup.only_recording()).into_iter().partition(|it| it[0] == 3);
    let (start, mut rng) = (file_of(&rest), Xoshiro256PlusPlus::seed_from_u64(1));
    for round in 0..40 {
        let mut journal = journal.clone();
        let frame = journal.iter_mut().max_by_key(|frame| frame.len()).unwrap();
        for _ in 0..3 {
            let at = rng.random_range(1..frame.len());
            frame[at] = rng.random();
        }
        fs::write(setup.path("bad"), [&start, &file_of(&journal)[20..]].concat()).unwrap();
        let ran = setup.replay("bad".as_ref(), &[["--report=page.html", "--inspect"][round % 2]]);
        assert!(
            matches!(ran.code, Some(0..=2)) && !ran.err.contains("panicked"),
            "{round}: {}",
            ran.err
        );
    }
}
