//! The runner's own limits destroy nothing, and nothing that a guest saves is lost from sight.

use std::fs;

use crate::support::*;

fn rescued(setup: &Setup) -> Vec<String> {
    let entries = fs::read_dir(setup.path("data").join("rescued-v1")).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path().display().to_string()).collect()
}

#[test]
fn python_collects_large_garbage_before_it_reaches_the_memory_limit() {
    let code =
        "for _ in range(60):\n    document = [bytes(16_000_000)]\n    document.append(document)";
    let mut client = Setup::python_probe("--memory 128MiB").connect();
    text(&eval(&mut client, code));
}

#[test]
fn a_file_that_was_being_written_over_when_its_guest_was_stopped_can_still_be_had() {
    for (flag, stop, cause) in [
        ("w", "for (const all = []; ; ) all.push(Buffer.alloc(1 << 24))", "memory limit"),
        ("r+", "for (;;);", "timed out"),
    ] {
        let setup = Setup::probe("--dir-rw work::/work --timeout 3s");
        let mut client = setup.put("work/report.docx", "the old text").connect();
        let code = format!(
            "const fs = require('fs'); fs.writeSync(fs.openSync('/work/report.docx', '{flag}'), 'half'); {stop}"
        );
        let failed = eval(&mut client, &code);
        let [copy] = &rescued(client.setup())[..] else { panic!("{failed}") };
        assert_has(failure(&failed), &[cause, "writing over /work/report.docx", copy]);
        assert_eq!(fs::read_to_string(copy).unwrap(), "the old text");
        #[cfg(unix)]
        assert!(is_private(copy.as_ref()));
        assert_eq!(eval(&mut client, "")["result"]["content"].as_array().unwrap().len(), 1);
    }
}

#[test]
fn if_no_call_is_there_to_be_told_the_next_one_is() {
    let setup = Setup::probe("--dir-rw work::/work").put("work/a.txt", "old");
    let mut client = setup.connect();
    let code = "require('fs').openSync('/work/a.txt', 'w'); console.error('begun'); for (;;);";
    let cancelled = client.begin("eval", json!({ "code": code }));
    client.wait_for_log("begun");
    client.cancel(&cancelled);
    let next = eval(&mut client, "return 'next'");
    assert_eq!(text(&next), "next");
    let note = next["result"]["content"][1]["text"].as_str().unwrap();
    assert_has(note, &["writing over /work/a.txt", &rescued(client.setup())[0]]);
}

#[test]
fn a_save_that_the_quota_cuts_short_leaves_the_old_content_too() {
    let mut client = Setup::probe("--data-quota 1MiB").connect();
    text(&eval(&mut client, "require('fs').writeFileSync('my-journal', 'old')"));
    let failed = eval(&mut client, "require('fs').writeFileSync('my-journal', Buffer.alloc(2e6))");
    let [copy] = &rescued(client.setup())[..] else { panic!("{failed}") };
    assert_has(denial(&failed), &["--data-quota"]);
    assert_has(failed["result"]["content"][2]["text"].as_str().unwrap(), &[copy]);
    assert_eq!(fs::read_to_string(copy).unwrap(), "old");
}

#[test]
fn the_copy_has_what_another_program_added_after_the_guest_opened_the_file() {
    let mut client = Setup::probe("--dir-rw work::/work").put("work/a.txt", "").connect();
    text(&eval(&mut client, "globalThis.kept = require('fs').openSync('/work/a.txt', 'r+')"));
    fs::write(client.setup().path("work/a.txt"), "added").unwrap();
    let stop = "require('fs').ftruncateSync(kept); for (const all = []; ; ) all.push(Buffer.alloc(1 << 24))";
    failure(&eval(&mut client, stop));
    assert_eq!(fs::read_to_string(&rescued(client.setup())[0]).unwrap(), "added");
}

#[test]
fn a_save_that_is_under_way_when_the_client_quits_is_finished() {
    let mut client = Setup::probe("--dir-rw work::/work").put("work/a.txt", "old").connect();
    // It takes longer than the runner would otherwise wait.
    let code = "const fs = require('fs'); const file = fs.openSync('/work/a.txt', 'w');
        console.error('begun'); await new Promise((wake) => setTimeout(wake, 4500));
        fs.writeSync(file, 'new'); fs.closeSync(file)";
    let call = client.begin("eval", json!({ "code": code }));
    client.wait_for_log("begun");
    client.close_input();
    failure(&client.response_to(&call));
    client.wait();
    assert_eq!(client.setup().read("work/a.txt"), "new");
    assert_eq!(rescued(client.setup()), [""; 0]);
}

#[test]
fn a_save_that_is_finished_leaves_no_copy() {
    let setup =
        Setup::probe("--dir-rw work::/work").put("work/a.txt", "old").put("work/log", "old");
    let mut client = setup.session();
    text(&eval(
        &mut client,
        "const fs = require('fs'); fs.writeFileSync('/work/a.txt', 'new'); fs.openSync('/work/log', 'w')",
    ));
    assert_eq!(rescued(&setup).len(), 1);
    failure(&eval(&mut client, "process.exit(0)"));
    assert_eq!(rescued(&setup), [""; 0]);
}

#[test]
fn a_document_that_is_saved_in_a_private_folder_is_linked_to_where_it_really_is() {
    let mut client = Setup::probe("").connect();
    let code = "const fs = require('fs'); fs.mkdirSync('img'); fs.mkdirSync('.cache');
        fs.writeFileSync('/tmp/part', 'picture'); fs.renameSync('/tmp/part', 'img/a b.png');
        fs.writeFileSync('.cache/page.html', ''); fs.writeFileSync('state.json', '');
        fs.writeFileSync('/tmp/response.txt', '');
        fs.writeFileSync('/tmp/gone.pdf', ''); fs.unlinkSync('/tmp/gone.pdf'); return 'saved'";
    let saved = eval(&mut client, code);
    let [own, note, link] = &saved["result"]["content"].as_array().unwrap()[..] else {
        panic!("{saved}")
    };
    let real = url::Url::parse(link["uri"].as_str().unwrap()).unwrap().to_file_path().unwrap();
    assert_eq!(
        (&own["text"], fs::read_to_string(&real).unwrap()),
        (&json!("saved"), "picture".into())
    );
    assert_has(
        note["text"].as_str().unwrap(),
        &["/home/guest/img/a b.png", real.to_str().unwrap(), "--dir-rw"],
    );
    assert_eq!(eval(&mut client, "")["result"]["content"].as_array().unwrap().len(), 1);
}
