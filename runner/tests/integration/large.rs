//! Messages and results of any size, from a guest that knows nothing of the runner.

use std::fs;
#[cfg(target_os = "linux")]
use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
};

use crate::support::*;

/// Arguments for `stream`: `result` with `…` standing for `unit` that many times, and the id last.
fn stream(result: &str, unit: &str, times: usize) -> Value {
    let (before, after) = result.split_once('…').unwrap();
    let (before, after) =
        (format!("{{\"result\":{before}"), format!("{after},\"jsonrpc\":\"2.0\",\"id\":$ID}}\n"));
    json!({ "before": before, "unit": unit, "times": times, "after": after })
}

const TEXT: &str = r#"{"content":[{"text":"…","type":"text"}]}"#;

/// 64 bytes once decoded.
#[cfg(target_os = "linux")]
const ESCAPED: &str =
    r#"A line with \"quotes\", a back\\slash, \u00e9 and \ud83e\udd80 and 語 in it ...\n"#;

#[cfg(target_os = "linux")]
fn assert_repeats(mut reader: impl Read, unit: &[u8], times: usize) {
    let expected = unit.repeat(4096);
    let mut block = expected.clone();
    for done in (0..times).step_by(4096) {
        let len = unit.len() * (times - done).min(4096);
        reader.read_exact(&mut block[..len]).unwrap();
        assert!(block[..len] == expected[..len], "differs after {done} repeats");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_gigabyte_of_text_and_a_huge_image_become_links_in_little_memory() {
    let mut client = serve("unruly, echo", "--timeout 10min");
    let decoded: String = serde_json::from_str(&format!("\"{ESCAPED}\"")).unwrap();
    let image = r#"{"content":[{"type":"image","data":"…","mimeType":"image/png"}]}"#;
    for (result, unit, bytes, total, kind) in [
        (TEXT, ESCAPED, decoded.as_bytes(), 1usize << 30, "text/plain"),
        (image, r"AAEC\/\/79", &[0, 1, 2, 255, 254, 253], 200 << 20, "image/png"),
    ] {
        let times = total.div_ceil(bytes.len());
        let id = client.begin("unruly__stream", stream(result, unit, times));
        assert_eq!(text(&client.call("echo__echo", json!({ "text": "meanwhile" }))), "meanwhile");
        let link = client.response_to(&id)["result"]["content"][0].take();
        assert_eq!(
            json!([link["type"], link["size"], link["mimeType"]]),
            json!(["resource_link", times * bytes.len(), kind])
        );
        assert_eq!(link["size"], fs::metadata(path_of(&link)).unwrap().len());
        assert_repeats(File::open(path_of(&link)).unwrap(), bytes, times);
    }
    assert!(client.peak_mib() < 96, "{} MiB", client.peak_mib());
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_inline_limit_a_gigabyte_is_relayed_whole_in_little_memory() {
    let setup = Setup::new("unruly").flags("--max-inline off --timeout 10min");
    let mut child = setup.command(&["serve", "tools"]).spawn().unwrap();
    let mut stdout = BufReader::new(child.stdout.take().unwrap());
    let mut client = Client::new(child);
    client.send("initialize", json!({ "protocolVersion": "2025-11-25" }));
    stdout.skip_until(b'\n').unwrap();
    let times = (1usize << 30).div_ceil(ESCAPED.len());
    client.begin("unruly__stream", stream(TEXT, ESCAPED, times));
    assert_repeats(&mut stdout, br#"{"jsonrpc":"2.0","id":102,"result":{"content":[{"text":""#, 1);
    assert_repeats(&mut stdout, ESCAPED.as_bytes(), times);
    assert_repeats(&mut stdout, b"\",\"type\":\"text\"}]}}\n", 1);
    assert!(client.peak_mib() < 96, "{} MiB", client.peak_mib());
}

#[test]
fn a_result_is_moved_only_when_its_line_would_pass_the_limit() {
    for revision in ["2025-11-25", MODERN] {
        let mut client = Setup::new("echo").connect_as(revision);
        client.call("echo__blob", json!({ "bytes": 1000 }));
        let fits = 1000 + 1_000_000 - client.longest_line;
        assert_eq!(text(&client.call("echo__blob", json!({ "bytes": fits }))).len(), fits);
        let link =
            client.call("echo__blob", json!({ "bytes": fits + 1 }))["result"]["content"][0].take();
        assert_has(
            link["description"].as_str().unwrap(),
            &["runner__read_artifact", "It begins:\nabcdefg"],
        );
        assert_eq!(client.longest_line, 1_000_000);
    }
}

#[test]
fn the_largest_blocks_go_first_and_keep_their_places() {
    let mut client = serve("unruly", "--max-inline 20000");
    let text_of = |len: usize| json!({ "type": "text", "text": "x".repeat(len) });
    let resource = json!({ "type": "resource", "resource": { "uri": "file:///a.pdf", "mimeType": "application/pdf", "blob": "QUJD\n".repeat(9000) }, "annotations": { "priority": 1 } });
    let bad_image = json!({ "type": "image", "data": "?".repeat(30_000), "mimeType": "image/png" });
    let unknown = json!({ "type": "hologram", "voxels": "x".repeat(30_000) });
    let sent = json!({ "content": [text_of(9000), resource, text_of(12_000), bad_image, unknown], "isError": true, "extra": 1 });
    let result = client.call("unruly__result", sent.clone())["result"].take();
    let content = &result["content"];
    assert_eq!(
        json!([content[0], result["isError"], result["extra"]]),
        json!([text_of(9000), true, 1])
    );
    assert_eq!(
        json!([content[1]["name"], content[1]["mimeType"], content[1]["annotations"]]),
        json!(["file:///a.pdf", "application/pdf", { "priority": 1 }])
    );
    assert!(fs::read(path_of(&content[1])).unwrap() == b"ABC".repeat(9000));
    assert_eq!(content[2]["size"], 12_000);
    assert!([stored_json(&content[3]), stored_json(&content[4])] == [bad_image, unknown]);
    assert!(client.longest_line <= 20_000);
}

#[test]
fn a_revision_without_links_is_told_in_words() {
    let mut client = Setup::new("echo").connect_as("2024-11-05");
    assert_has(
        text(&client.call("echo__blob", json!({ "bytes": 2_000_000 }))),
        &["runner://artifacts/", "text/plain, 2000000 bytes", "abcdefg"],
    );
}

#[test]
fn a_moved_block_loses_none_of_its_members_in_a_revision_without_links() {
    let mut client = Setup::new("unruly").connect_as("2025-03-26");
    let mut moved = |member: &str| {
        let result = format!(r#"{{"content":[{{"type":"image",{member},"data":"…"}}]}}"#);
        client.call("unruly__stream", stream(&result, "AAAA", 300_000))["result"]["content"][0]
            .take()
    };
    assert_eq!(moved(r#""annotations":{"priority":1}"#)["annotations"], json!({ "priority": 1 }));
    let link = json!({ "description": moved(r#""text":"a caption""#)["text"] });
    assert_eq!(stored_json(&link)["text"], "a caption");
}

#[test]
fn what_cannot_be_moved_by_the_block_is_stored_whole() {
    let mut client = Setup::new("unruly").connect_as(MODERN);
    let blocks = stream(
        r#"{"content":[…{"type":"text","text":"last"}]}"#,
        r#"{"type":"text","text":"x"},"#,
        1_000_000,
    );
    let result = client.call("unruly__stream", blocks)["result"].take();
    assert_eq!(json!([result["isError"], result["resultType"]]), json!([null, "complete"]));
    assert_eq!(stored_json(&result["content"][0])["content"][1_000_000]["text"], "last");

    let data = stream(r#"{"content":[],"structuredContent":{"rows":[…0]}}"#, "1,", 1_000_000);
    for (tool, is_kept) in [("unruly__stream", false), ("unruly__typed", true)] {
        let result = client.call(tool, data.clone())["result"].take();
        assert_eq!(result.get("isError"), None);
        assert_eq!(result.get("structuredContent").is_some(), is_kept);
        assert_eq!(stored_json(&result["content"][0])["rows"][1_000_000], 0);
    }
    let error = json!({ "before": r#"{"jsonrpc":"2.0","id":$ID,"error":{"code":7,"message":""#, "unit": "x", "times": 2 << 20, "after": "\"}}\n" });
    assert_has(
        &client.call("unruly__stream", error)["error"].to_string(),
        &["\"code\":7", "runner://artifacts/"],
    );
    assert!(client.longest_line < 40_000);
    #[cfg(target_os = "linux")]
    assert!(client.peak_mib() < 96, "{} MiB", client.peak_mib());
}

#[test]
fn listings_are_paged_under_the_limit() {
    let mut client = serve("many=lists, huge=lists", "--max-inline 4096");
    let (mut names, mut cursor) = (Vec::new(), Value::Null);
    while names.is_empty() || !cursor.is_null() {
        let mut page = client.request("tools/list", json!({ "cursor": cursor }))["result"].take();
        names.extend(page["tools"].as_array().unwrap().iter().map(|tool| tool["name"].clone()));
        cursor = page["nextCursor"].take();
    }
    assert_eq!(
        json!([names.len(), names[0], names[300]]),
        json!([302, "huge__small", "many__t299"])
    );
    assert!(client.longest_line <= 4096);
    assert_eq!(
        client.request("tools/list", json!({ "cursor": "nonsense" }))["error"]["code"],
        -32602
    );
    assert_has(&client.finish(), &["withheld tool huge__huge"]);
}

#[test]
fn a_message_past_a_limit_fails_its_call_and_the_guest_keeps_its_state() {
    let mut client = serve("unruly", "--max-message 2MiB");
    let nested =
        |depth: usize| stream(&format!("{{\"x\":…{}}}", "]".repeat(depth - 2)), "[", depth - 2);
    let long = client.call("unruly__stream", stream(TEXT, "x", 20 << 20));
    assert_has(
        failure(&long),
        &["longer than the limit of 2 MiB; raise it with --max-message", "its state was kept"],
    );
    assert_has(
        failure(&client.call("unruly__stream", nested(513))),
        &["nested past the limit of 512 levels"],
    );
    client.begin("unruly__stream", nested(512));
    assert_has(&client.receive_line(), &[&"[".repeat(510)]);
    assert_eq!(client.ask("unruly__count"), "4");
}

#[test]
fn a_line_that_never_ends_fails_at_once_and_then_costs_the_instance() {
    let mut client = serve("unruly", "--max-message 2MiB");
    assert_has(
        failure(&client.call("unruly__stream", stream(TEXT, "x", usize::MAX))),
        &["--max-message"],
    );
    assert_eq!(client.ask("unruly__count"), "1");
}

#[test]
#[cfg(unix)]
fn a_disk_that_takes_no_more_fails_the_call_loudly() {
    let setup = Setup::new("unruly").flags("--max-inline 100KB");
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", r#"ulimit -f 200 && exec "$0" "$@""#, env!("CARGO_BIN_EXE_runner")]);
    let mut client = Client::new(setup.command_in(limited, &["serve", "tools"]).spawn().unwrap())
        .speaking(MODERN);
    assert_has(
        failure(&client.call("unruly__stream", stream(TEXT, "x", 9 << 20))),
        &["could not be kept on disk"],
    );
    assert_has(
        failure(&client.call("unruly__stream", stream(TEXT, "x", 500_000))),
        &["the artifact folder cannot be written"],
    );
    assert_eq!(client.ask("unruly__count"), "3");
}

#[test]
#[cfg(target_os = "linux")]
fn spill_files_do_not_outlive_a_crash() {
    let mut client = serve("unruly", "");
    client.begin("unruly__stream", stream(TEXT, "x", usize::MAX));
    let (folder, descriptors) =
        (client.setup().path("artifacts/v1/incoming"), format!("/proc/{}/fd", client.child.id()));
    let is_spill =
        |fd: fs::DirEntry| fs::read_link(fd.path()).is_ok_and(|file| file.starts_with(&folder));
    while !fs::read_dir(&descriptors).unwrap().flatten().any(is_spill) {
        std::thread::yield_now();
    }
    client.child.kill().unwrap();
    client.child.wait().unwrap();
    assert_eq!(fs::read_dir(folder).unwrap().count(), 0);
}
