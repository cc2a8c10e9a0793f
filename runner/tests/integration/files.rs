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
    assert_has(text(&search(json!({ "pattern": "needle", "path": "src" }))), &["No matches."]);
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

fn saved(client: &Client, path: &str) -> String {
    client.setup().read(&format!("p/{path}"))
}

fn names(client: &Client, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(client.setup().path("p").join(folder)).unwrap();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn an_argument_that_it_does_not_have_changes_nothing() {
    let mut client = project("--dir-rw");
    let edit = json!({ "path": "dos.txt", "old_text": "a", "new_text": "z" });
    let with = |key: &str| {
        let mut edit = edit.clone();
        edit[key] = json!(true);
        edit
    };
    for (tool, arguments, said) in [
        (
            "write",
            json!({ "path": "dos.txt", "content": "", "append": true }),
            ["`append`", "path, content"],
        ),
        ("edit", with("dryRun"), ["`dryRun`", "dry_run"]),
        (
            "edit_many",
            json!({ "edits": [with("replaceAll")] }),
            ["`edits.0.replaceAll`", "replace_all"],
        ),
        ("read", json!({ "path": "dos.txt", "offset": 3 }), ["`offset`", "start_line"]),
    ] {
        assert_has(failure(&client.call(tool, arguments)), &said);
    }
    assert_eq!(saved(&client, "dos.txt"), "a\r\nb\r\nb\r\n");
}

#[test]
fn it_shows_a_tree_details_numbered_lines_several_files_and_pictures() {
    let mut client = project("--dir");
    assert_eq!(
        client.ask("tree"),
        "/p\n  .gitignore\n  dos.txt\n  latin.txt\n  picture.png\n  src/\n    main.rs\n  wide.txt\n"
    );
    assert!(!text(&client.call("tree", json!({ "depth": 1 }))).contains("main.rs"));
    let details = client.call("details", json!({ "path": "dos.txt" }));
    assert_has(text(&details), &["/p/dos.txt is a file of 9 bytes, last changed at 2"]);
    let numbered = json!({ "path": "src/main.rs", "start_line": 2.0, "line_numbers": "true" });
    assert_eq!(text(&client.call("read", numbered)), "2\ttwo Needle\n3\tthree\n");
    assert_eq!(
        text(&client.call("read_many", json!({ "paths": ["src", "wide.txt"] }))),
        "==> src <==\n[/p/src is a folder.]\n\n==> wide.txt <==\nwide needle\n\n"
    );
    let picture = client.call("view_image", json!({ "path": "picture.png" }));
    assert_eq!(picture["result"]["content"][0]["mimeType"], "image/png");
    assert_has(failure(&client.call("view_image", json!({ "path": "dos.txt" }))), &["not a PNG"]);
}

#[test]
fn a_search_can_be_literal_show_context_and_leave_files_out() {
    let setup = Setup::new("files")
        .put("p/.gitignore", "\u{FEFF}*.log\r\n")
        .put("p/a/.gitignore", "!kept.log")
        .put("p/a/kept.log", "f(x)")
        .put("p/a/lost.log", "f(x)")
        .put("p/a/x.lock", "f(x)")
        .put("p/b.txt", "1\n2\nf(x)\n4\n5\n");
    let mut client = setup.flags("--no-prefix --dir p::/p").connect();
    let search = json!({ "pattern": "f(x)", "literal": true, "context": 1, "glob": "!*.lock" });
    assert_eq!(
        text(&client.call("search", search)),
        "/p/a/kept.log:1:f(x)\n/p/b.txt-2-2\n/p/b.txt:3:f(x)\n/p/b.txt-4-4\n"
    );
    for folder in ["!a", "!a/"] {
        let outside = client.call("search", json!({ "pattern": "f", "glob": folder }));
        assert_eq!(text(&outside), "/p/b.txt:3:f(x)\n");
    }
    let below = client.call("glob", json!({ "pattern": "*.log", "path": "a" }));
    assert_eq!(text(&below), "/p/a/kept.log\n");
}

#[test]
fn several_edits_are_all_made_or_none_is() {
    let mut client = project("--dir-rw");
    let edit = |path: &str, old: &str, new: &str| json!({ "path": path, "old_text": old, "new_text": new });
    let good = [
        edit("src/main.rs", "one", "1"),
        edit("dos.txt", "a", "z"),
        edit("src/main.rs", "1", "uno"),
    ];
    let dry = client.call("edit_many", json!({ "edits": good, "dry_run": true }));
    assert_has(
        text(&dry),
        &["Would make 2 replacements in /p/src/main.rs", "-one\n+uno\n", "+z\r\n"],
    );
    let bad = [good[0].clone(), edit("dos.txt", "q", "")];
    assert_has(
        failure(&client.call("edit_many", json!({ "edits": bad }))),
        &["Nothing was changed. Edit 2"],
    );
    assert_eq!(saved(&client, "src/main.rs"), "one\ntwo Needle\nthree\n");

    text(&client.call("edit_many", json!({ "edits": good })));
    assert_eq!(saved(&client, "src/main.rs"), "uno\ntwo Needle\nthree\n");
    assert_eq!(saved(&client, "dos.txt"), "z\r\nb\r\nb\r\n");
    assert_eq!(names(&client, "src"), ["main.rs"]);
}

#[test]
fn it_makes_moves_and_deletes_but_replaces_nothing_and_keeps_its_roots() {
    let mut client = project("--dir-rw");
    text(&client.call("make_folder", json!({ "path": "a/b" })));
    text(&client.call("move", json!({ "from": "src", "to": "a/c/code" })));
    assert_eq!(names(&client, "a/c/code"), ["main.rs"]);
    for (tool, arguments, cause) in [
        ("move", json!({ "from": "dos.txt", "to": "wide.txt" }), "there already; choose another"),
        ("move", json!({ "from": "dos.txt", "to": "./dos.txt" }), "Both paths are /p/dos.txt"),
        ("move", json!({ "from": "dos.txt", "to": "a" }), "give the whole new path"),
        ("move", json!({ "from": "a", "to": "a/b/a" }), "into itself"),
        ("move", json!({ "from": "nope", "to": "new/x" }), "No such file"),
        ("delete", json!({ "path": "a" }), "set recursive"),
        ("delete", json!({ "path": "a/..", "recursive": true }), "is a granted folder"),
    ] {
        assert_has(failure(&client.call(tool, arguments)), &[cause]);
    }
    text(&client.call("delete", json!({ "path": "a", "recursive": true })));
    text(&client.call("delete", json!({ "path": "dos.txt" })));
    assert_eq!(names(&client, ""), [".gitignore", "build", "latin.txt", "picture.png", "wide.txt"]);
}

#[test]
fn a_path_is_found_however_its_accents_and_the_home_folder_are_written() {
    let setup = Setup::new("files").put("p/e\u{301}te\u{301}/re\u{301}sume\u{301}.txt", "cv");
    let mut client = setup.flags("--no-prefix --dir-rw p::/home/me/p").connect();
    assert_eq!(text(&client.call("read", json!({ "path": "~/p/été/résumé.txt" }))), "cv");
    assert_has(text(&client.call("glob", json!({ "pattern": "résumé.*" }))), &[".txt"]);

    let mut client = project("--dir-rw");
    let refused = client.call("write", json!({ "path": "~/notes.txt", "content": "" }));
    assert_has(failure(&refused), &["where ~ is"]);
}

/// Each as it is stored, and as a model would write it.
const LOOKALIKES: &[(&str, &str)] = &[
    ("Note 9.41\u{202F}PM.txt", "Note 9.41 PM.txt"),
    ("Bob\u{2019}s\u{A0}work/a \u{2013} b\u{2026}.txt", "Bob's work/a - b....txt"),
    ("\u{200E}marked.txt", "marked.txt"),
    ("it's plain.txt", "it\u{2019}s\u{3000}plain.txt"),
    // macOS itself takes these two for one name.
    #[cfg(not(target_os = "macos"))]
    ("e\u{301}te\u{301}.txt", "\u{E9}t\u{E9}.txt"),
];

fn with_lookalikes() -> Client {
    let put = |setup: Setup, (stored, _): &(&str, &str)| setup.put(&format!("p/{stored}"), stored);
    let setup = LOOKALIKES.iter().fold(Setup::new("files"), put);
    let setup = setup.put("p/Shot 1\u{202F}AM.png", b"\x89PNG\0").put("p/other.txt", "other");
    setup.flags("--no-prefix --dir-rw p::/p").connect()
}

#[test]
fn every_tool_that_reads_finds_a_name_that_looks_like_the_one_given() {
    let mut client = with_lookalikes();
    for (stored, written) in LOOKALIKES {
        for (tool, arguments) in [
            ("read", json!({ "path": written })),
            ("read_many", json!({ "paths": [written] })),
            ("details", json!({ "path": written })),
            ("search", json!({ "pattern": "txt", "path": written })),
            ("search", json!({ "pattern": "txt", "glob": written })),
            ("glob", json!({ "pattern": written })),
        ] {
            assert_has(text(&client.call(tool, arguments)), &[stored]);
        }
    }
    for tool in ["list", "tree"] {
        assert_has(text(&client.call(tool, json!({ "path": "Bob's work" }))), &["a \u{2013} b"]);
    }
    let picture = client.call("view_image", json!({ "path": "Shot 1 AM.png" }));
    assert_eq!(picture["result"]["content"][0]["mimeType"], "image/png");
    let unlike = client.call("read", json!({ "path": "Note 9.41PM.txt" }));
    assert_has(failure(&unlike), &["No such file"]);
}

#[test]
fn no_tool_changes_a_name_that_only_looks_like_the_one_given() {
    let mut client = with_lookalikes();
    let before = names(&client, "");
    for (stored, written) in LOOKALIKES {
        let edit = json!({ "path": written, "old_text": "txt", "new_text": "" });
        let mut offered = String::new();
        for (tool, arguments) in [
            ("write", json!({ "path": written, "content": "" })),
            ("edit", edit.clone()),
            ("edit_many", json!({ "edits": [edit] })),
            ("make_folder", json!({ "path": written })),
            ("move", json!({ "from": written, "to": "moved.txt" })),
            ("move", json!({ "from": "other.txt", "to": written })),
            ("delete", json!({ "path": written })),
        ] {
            let refused = client.call(tool, arguments);
            let (_, path) = failure(&refused).split_once("as JSON: ").unwrap();
            assert!(path.is_ascii(), "{path}");
            offered = serde_json::from_str(path).unwrap();
            assert_eq!(offered, format!("/p/{stored}"), "{tool}");
        }
        assert_eq!(saved(&client, stored), *stored);
        text(&client.call("write", json!({ "path": offered, "content": "new" })));
        assert_eq!(saved(&client, stored), "new");
    }
    let in_twin = client.call("write", json!({ "path": "Bob's work/new.txt", "content": "" }));
    assert_has(failure(&in_twin), &[r"/p/Bob\u2019s\u00a0work/new.txt"]);
    assert_eq!(names(&client, ""), before);

    let (stored, written) = LOOKALIKES[0];
    text(&client.call("move", json!({ "from": stored, "to": written })));
    assert_eq!(saved(&client, written), "new");
}

#[test]
fn an_exact_name_comes_first_and_several_near_matches_are_listed() {
    let setup = Setup::new("files")
        .put("p/a\u{A0}b", "no-break")
        .put("p/a\u{202F}b", "narrow")
        .flags("--no-prefix")
        .flag("--dir-rw=p::/Bob\u{2019}s");
    let mut client = setup.connect();
    assert_eq!(text(&client.call("read", json!({ "path": "/Bob's/a\u{202F}b" }))), "narrow");
    for tool in ["read", "delete"] {
        let refused = client.call(tool, json!({ "path": "a b" }));
        assert_has(failure(&refused), &["several", r"a\u00a0b", r"a\u202fb"]);
    }
    text(&client.call("delete", json!({ "path": "a\u{A0}b" })));
    failure(&client.call("delete", json!({ "path": "a\u{A0}b" })));
    assert_eq!(names(&client, ""), ["a\u{202F}b"]);
}

#[cfg(unix)]
#[test]
fn a_file_is_replaced_whole_and_keeps_its_permissions_and_its_links() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let mut client = project("--dir-rw");
    let path = client.setup().path("p/src/main.rs");
    fs::set_permissions(&path, fs::Permissions::from_mode(0o750)).unwrap();
    symlink("src/main.rs", client.setup().path("p/link")).unwrap();
    let opened_before = fs::File::open(&path).unwrap();
    text(&client.call("edit", json!({ "path": "link", "old_text": "one", "new_text": "1" })));
    // The old bytes were never written over, so there was no moment at which a crash could mix them.
    assert_eq!(std::io::read_to_string(opened_before).unwrap(), "one\ntwo Needle\nthree\n");
    assert_eq!(saved(&client, "src/main.rs"), "1\ntwo Needle\nthree\n");
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o750);
    text(&client.call("delete", json!({ "path": "link" })));
    assert!(path.exists());
}

#[cfg(unix)]
#[test]
fn edits_keep_the_permissions_of_many_files_and_know_a_file_by_any_name() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let mut client = project("--dir-rw");
    let folder = client.setup().path("p");
    let edit = |path: &str, old: &str| json!({ "path": path, "old_text": old, "new_text": "x" });
    let names: Vec<_> = (0..200).map(|number| format!("{number}.sh")).collect();
    for name in &names {
        fs::write(folder.join(name), "old").unwrap();
        fs::set_permissions(folder.join(name), fs::Permissions::from_mode(0o700)).unwrap();
    }
    symlink("src", folder.join("alias")).unwrap();
    symlink("../src/main.rs", folder.join("build/link")).unwrap();
    let mut edits: Vec<_> = names.iter().map(|name| edit(name, "old")).collect();
    edits.extend([
        edit("src/main.rs", "one"),
        edit("alias/main.rs", "two"),
        edit("build/link", "three"),
    ]);
    text(&client.call("edit_many", json!({ "edits": edits })));
    assert_eq!(saved(&client, "src/main.rs"), "x\nx Needle\nx\n");
    for name in &names {
        assert_eq!(fs::metadata(folder.join(name)).unwrap().permissions().mode() & 0o777, 0o700);
    }
}

#[test]
fn what_a_model_cannot_see_is_pointed_out() {
    let long = format!("{0}needle{0}", "x".repeat(30_000));
    let setup = Setup::new("files")
        .put("p/mixed.txt", "a\r\nb\ncafe\u{301}\n")
        .put("p/latin.txt", b"caf\xE9\n")
        .put("p/min.js", long);
    let mut client = setup.flags("--no-prefix --dir-rw p::/p").connect();
    let edit = |path, old| json!({ "path": path, "old_text": old, "new_text": "n" });
    for (tool, arguments, cause) in [
        ("edit", edit("mixed.txt", "a\nb"), "mixes CRLF and LF"),
        ("edit", edit("mixed.txt", "café"), "accents"),
        ("write", json!({ "path": "new/", "content": "" }), "ends in a slash"),
        ("move", json!({ "from": "min.js", "to": "new/" }), "ends in a slash"),
        ("search", json!({ "pattern": "f(" }), "Set literal"),
    ] {
        assert_has(failure(&client.call(tool, arguments)), &[cause]);
    }
    for (tool, arguments, said) in [
        ("search", json!({ "pattern": "needle" }), "xneedlex"),
        ("edit", edit("min.js", "needle"), "x...\n"),
        ("write", json!({ "path": "mixed.txt", "content": "a\n" }), "ended in CRLF"),
        ("write", json!({ "path": "latin.txt", "content": "a\n" }), "was not UTF-8"),
    ] {
        assert_has(text(&client.call(tool, arguments)), &[said]);
    }
}

#[test]
fn an_edit_of_every_line_of_a_long_file_is_made_without_a_diff() {
    let rows: String = (0..100_000).map(|number| format!("{number};a\n")).collect();
    let setup = Setup::new("files").put("p/rows.csv", &rows);
    let mut client = setup.flags("--no-prefix --dir-rw p::/p").connect();
    let edit = json!({ "path": "rows.csv", "old_text": ";", "new_text": ",", "replace_all": true });
    assert_has(text(&client.call("edit", edit)), &["100000 replacements", "too much changed"]);
    assert!(saved(&client, "rows.csv") == rows.replace(';', ","));
}

#[cfg(target_os = "linux")]
#[test]
fn one_name_that_is_not_utf8_hides_no_other() {
    use std::os::unix::ffi::OsStrExt;

    let setup =
        (0..200).fold(Setup::new("files"), |it, number| it.put(&format!("p/d/{number}"), "hit"));
    fs::write(setup.path("p/d").join(std::ffi::OsStr::from_bytes(b"caf\xE9")), "hit").unwrap();
    let mut client = setup.flags("--no-prefix --dir-rw p").connect();
    for (tool, arguments) in
        [("list", json!({ "path": "d" })), ("search", json!({ "pattern": "hit" }))]
    {
        let reply = client.call(tool, arguments);
        assert_eq!(text(&reply).lines().count(), 201);
        assert_has(text(&reply), &["caf\u{10fee9}"]);
    }
    text(&client.call("delete", json!({ "path": "d", "recursive": true })));
    assert!(!client.setup().path("p/d").exists());
}
