//! The `files` sample.

use std::fs;

use crate::support::*;

fn project(flag: &str) -> Client {
    let utf16: Vec<u8> =
        "\u{FEFF}wide needle\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let setup = Setup::new("files")
        .put("p/.gitignore", "build/\n")
        .put("p/build/out.rs", "needle")
        .put("p/src/main.rs", "one\ntwo Needle\nthree\n")
        .put("p/dos.txt", "a\r\nb\r\nb\r\n")
        .put("p/latin.txt", b"caf\xE9\n")
        .put("p/wide.txt", utf16)
        .put("p/picture.png", b"\x89PNG\0needle");
    setup.flags(&format!("--no-prefix {flag} p::/p")).connect()
}

#[test]
fn with_no_grant_it_names_the_flag() {
    let mut client = serve("files", "--no-prefix");
    for (tool, arguments) in [
        ("roots", json!({})),
        ("read", json!({ "path": "/a" })),
        ("glob", json!({ "pattern": "*" })),
    ] {
        assert_has(failure(&client.call(tool, arguments)), &["--dir FOLDER", "--dir-rw"]);
    }
}

#[test]
fn it_lists_and_reads_and_is_clear_about_what_is_not_utf8() {
    let mut client = project("--dir");
    assert_eq!(client.ask("roots"), "/p (read-only)");
    assert_has(&client.ask("list"), &[".gitignore\t7\nbuild/\ndos.txt\t9\n"]);
    let mut read = |arguments| client.call("read", arguments);
    assert_eq!(
        text(&read(json!({ "path": "src/main.rs", "start_line": 2, "end_line": 2 }))),
        "two Needle\n"
    );
    assert_eq!(text(&read(json!({ "path": "/p/wide.txt" }))), "wide needle\n");
    assert_has(text(&read(json!({ "path": "latin.txt" }))), &["caf\u{FFFD}", "not UTF-8"]);
    for (path, cause) in [
        ("picture.png", "binary file of 11 bytes"),
        ("src", "a folder"),
        ("../x", "outside the granted folders"),
        ("nope", "/p/nope: No such file"),
    ] {
        assert_has(failure(&read(json!({ "path": path }))), &[cause]);
    }
    assert_has(failure(&read(json!({ "path": "dos.txt", "start_line": 4 }))), &["ends at line 3"]);
}

#[test]
fn a_long_file_comes_in_parts_that_meet() {
    let whole: String = (0..20_000).map(|number| format!("line {number}\n")).collect();
    let mut client = Setup::new("files").put("p/long.txt", &whole).flags("--dir p").connect();
    let (mut read, mut next) = (String::new(), Some(1));
    while let Some(start) = next {
        let reply = client.call("files__read", json!({ "path": "long.txt", "start_line": start }));
        let (part, note) = text(&reply).split_once("\n[").unwrap_or((text(&reply), ""));
        assert!(part.len() < 70_000);
        read += part;
        next = note.rsplit(' ').next().unwrap().trim_end_matches(".]").parse::<u32>().ok();
    }
    assert!(read == whole);
}

#[test]
fn searches_honour_gitignore_and_skip_binary_files() {
    let mut client = project("--dir");
    assert_eq!(text(&client.call("glob", json!({ "pattern": "*.rs" }))), "/p/src/main.rs\n");
    let mut search = |arguments| client.call("search", arguments);
    assert_eq!(
        text(&search(json!({ "pattern": "ne+dle", "ignore_case": true }))),
        "/p/src/main.rs:2:two Needle\n/p/wide.txt:1:wide needle\n"
    );
    assert_eq!(text(&search(json!({ "pattern": "^a$", "glob": "*.txt" }))), "/p/dos.txt:1:a\n");
    assert_eq!(text(&search(json!({ "pattern": "needle", "path": "src" }))), "No matches.\n");
    assert_has(failure(&search(json!({ "pattern": "(" }))), &["unclosed group"]);
}

#[test]
fn it_writes_and_edits_only_where_it_may_and_loses_nothing() {
    assert_has(
        failure(&project("--dir").call("write", json!({ "path": "x", "content": "" }))),
        &["read-only", "--dir-rw"],
    );
    let mut client = project("--dir-rw");
    assert_eq!(client.ask("roots"), "/p (writable)");
    text(&client.call("write", json!({ "path": "new/deep/x.txt", "content": "é" })));
    let mut edit = |path, old| {
        client.call("edit", json!({ "path": path, "old_text": old, "new_text": "c\nd" }))
    };
    assert_has(failure(&edit("dos.txt", "b")), &["occurs 2 times"]);
    assert_has(failure(&edit("dos.txt", "z")), &["does not occur"]);
    assert_has(failure(&edit("latin.txt", "caf")), &["not UTF-8"]);
    text(&edit("dos.txt", "a\nb\nb"));
    let saved = |path| fs::read(client.setup().path("p").join(path)).unwrap();
    assert_eq!(
        [saved("new/deep/x.txt"), saved("dos.txt"), saved("latin.txt")],
        ["é".as_bytes(), b"c\r\nd\r\n", b"caf\xE9\n"]
    );
}
