//! The memory in which an npm package's libraries are loaded ahead. `python.rs` has the same for Python.

use std::fs;

use crate::support::*;

/// A library finds no arguments when it is loaded ahead.
const LIBRARY: &str = "globalThis.library = { wasAhead: process.argv.length === 1, uses: 0 };";

/// A server that imports a `zod` which does `more` as it loads.
fn server_with_library(more: &str) -> Setup {
    let probe = |file| fs::read(probe_folder().join(file)).unwrap();
    Setup::node()
        .put("app/package.json", probe("package.json"))
        .put("app/probe.js", probe("server.js"))
        .put("app/cases.js", probe("cases.js"))
        .put("app/server.js", server_saying("import 'zod';"))
        .put("app/node_modules/zod/package.json", r#"{ "type": "module" }"#)
        .put("app/node_modules/zod/index.js", format!("{LIBRARY}\n{more}"))
}

/// In a new instance.
fn see(setup: &Setup, expression: &str, flags: &[&str]) -> String {
    let code = format!("code=return `${{{expression}}}`");
    setup.run(&[&["call", "npm:./app", "eval", &code], flags].concat()).ok()
}

#[test]
fn a_library_is_loaded_ahead_from_the_second_start_and_no_instance_sees_what_another_did_to_it() {
    let setup = server_with_library("");
    let seen = [(); 3].map(|()| see(&setup, "[library.wasAhead, library.uses++]", &[]));
    assert_eq!(seen, ["false,0", "true,0", "true,0"]);
    let drawn = [(); 2].map(|()| see(&setup, "[Math.random(), crypto.randomUUID()]", &[]));
    assert_eq!(drawn.join(",").split(',').collect::<std::collections::HashSet<_>>().len(), 4);
    let own = see(&setup, "[process.env.TEA, process.argv[2]]", &["--env=TEA=green", "--arg=cup"]);
    assert_eq!(own, "green,cup");
}

#[test]
fn a_library_that_reads_a_variable_is_loaded_ahead_only_while_that_is_not_set() {
    let setup = server_with_library("library.tea = process.env.TEA;");
    let (both, set) = ("[library.wasAhead, library.tea]", ["--env=TEA=green-secret"]);
    assert_eq!([(); 3].map(|()| see(&setup, both, &set)), ["false,green-secret"; 3]);
    assert_eq!(see(&setup, both, &["--env=OTHER=1"]), "true,");
    let saved = fs::read(&saved_memories(&setup)[0]).unwrap();
    assert_eq!(memchr::memmem::find(&saved, b"green-secret"), None);
}

#[test]
fn a_library_that_does_more_than_define_things_is_never_loaded_ahead() {
    for more in [
        "library.key = Math.random();",
        "library.key = crypto.getRandomValues(new Uint8Array(8));",
        "import { randomBytes } from 'node:crypto'; library.key = randomBytes(8);",
        "library.variables = { ...process.env };",
        "setTimeout(() => {}, 1);",
        "setInterval(() => {}, 1000).unref();",
        "clearTimeout(setTimeout(() => {}, 1000));",
        "console.error('loading');",
        "import fs from 'node:fs'; fs.openSync(import.meta.filename);",
        "if (library.wasAhead) throw new Error('too soon');",
    ] {
        let setup = server_with_library(more);
        assert_eq!([(); 2].map(|()| see(&setup, "library.wasAhead", &[])), ["false"; 2], "{more}");
    }
}

#[test]
fn a_memory_that_is_cut_short_or_for_another_version_is_replaced_and_no_guest_can_reach_it() {
    let setup = server_with_library("");
    let is_ahead = |setup: &Setup| see(setup, "library.wasAhead", &[]);
    assert_eq!([(); 2].map(|()| is_ahead(&setup)), ["false", "true"]);
    let [file] = &saved_memories(&setup)[..] else { panic!("there is not one saved memory") };
    let whole = fs::read(file).unwrap();
    for kept in [0, 10, whole.len() / 2] {
        fs::write(file, &whole[..kept]).unwrap();
        assert_eq!(is_ahead(&setup), "true");
    }
    let beside =
        "['/home/guest/../memory-v1', '/opt/runner/memory-v1'].map(require('fs').existsSync)";
    assert_eq!(see(&setup, beside, &[]), "false,false");

    let setup = setup.put("app/server.js", server_saying("import 'zod'; // edited"));
    assert_eq!([(); 2].map(|()| is_ahead(&setup)), ["false", "true"]);
    assert!(!file.exists() && saved_memories(&setup).len() == 1);
}

#[test]
fn a_saved_memory_takes_nothing_of_the_quota() {
    let setup = server_with_library("");
    let write = "[require('fs').writeFileSync('/tmp/a', Buffer.alloc(1e6)), library.wasAhead]";
    let seen = [(); 3].map(|()| see(&setup, write, &["--data-quota=2MB"]));
    assert_eq!(seen, [",false", ",true", ",true"]);
}

#[test]
fn a_server_whose_memory_cannot_be_saved_starts_without_it_and_says_so() {
    let setup = server_with_library("");
    let call = ["call", "npm:./app", "eval", "code=return library.wasAhead", "--log-level=warn"];
    assert_eq!([(); 2].map(|()| setup.run(&call).ok()), ["false", "true"]);
    let folder = saved_memories(&setup)[0].parent().unwrap().to_owned();
    fs::remove_dir_all(&folder).unwrap();
    fs::write(folder, "in the way").unwrap();
    let called = setup.run(&call);
    assert_has(&called.err, &["will be slow to start", "not saved"]);
    assert_eq!(called.ok(), "false");
}

#[test]
fn a_library_that_the_first_starts_did_not_reach_is_loaded_ahead_once_one_has() {
    let imports_with_key = server_saying("if (process.env.KEY) await import('zod');");
    let setup = server_with_library("").put("app/server.js", imports_with_key);
    assert_eq!([(); 2].map(|()| see(&setup, "globalThis.library", &[])), ["undefined"; 2]);
    assert_eq!(
        [(); 2].map(|()| see(&setup, "library.wasAhead", &["--env=KEY=1"])),
        ["false", "true"]
    );
}

#[test]
fn a_memory_that_is_over_the_limit_is_done_without() {
    let setup =
        server_with_library("if (library.wasAhead) library.table = new Uint8Array(64 << 20);");
    assert_eq!([(); 2].map(|()| see(&setup, "library.wasAhead", &[])), ["false", "true"]);
    assert_eq!(see(&setup, "library.wasAhead", &["--memory=48MiB"]), "false");
}

#[test]
fn of_further_libraries_only_the_main_module_of_a_harmless_one_is_loaded_ahead() {
    let marking = |name| format!("globalThis.{name} = process.argv.length === 1;");
    let imports = "import 'zod'; import 'dayjs'; import 'dayjs/locale.js'; import 'stranger';";
    let setup = server_with_library("")
        .put("app/server.js", server_saying(imports))
        .put("app/node_modules/dayjs/index.js", marking("main") + "process.env.TEA;")
        .put("app/node_modules/dayjs/locale.js", marking("locale"))
        .put("app/node_modules/stranger/index.js", marking("stranger"));
    let all = "[library.wasAhead, main, locale, stranger]";
    assert_eq!(see(&setup, all, &[]), "false,false,false,false");
    assert_eq!(see(&setup, all, &[]), "true,true,false,false");
    // One that is unfit leaves the SDK in a memory of its own.
    assert_eq!(see(&setup, all, &["--env=TEA=1"]), "true,false,false,false");
}

#[test]
fn the_formats_of_dates_are_loaded_ahead_once_used_and_each_instance_has_its_own_zone() {
    let setup = server_with_library("").put("app/server.js", server_saying(""));
    let noon = "new Date('2026-07-01T12:00Z').toLocaleString('de-DE')";
    assert_eq!([(); 2].map(|()| see(&setup, "1", &[])), ["1"; 2]);
    assert_eq!(saved_memories(&setup).len(), 0);
    for (zone, expected) in [("UTC", 12), ("Asia/Tokyo", 21), ("Europe/Paris", 14)] {
        let seen = see(&setup, noon, &[&format!("--env=TZ={zone}")]);
        assert_eq!(seen, format!("1.7.2026, {expected}:00:00"));
    }
    let saved = fs::read(&saved_memories(&setup)[0]).unwrap();
    assert!(memchr::memmem::find(&saved, b"Mittwoch").is_some());
}

#[test]
fn only_the_first_two_locales_are_loaded_ahead() {
    let setup = server_with_library("");
    let weekdays =
        "['de', 'fr', 'pl'].map((tag) => new Date(0).toLocaleString(tag, { weekday: 'long' }))";
    assert_eq!(
        [(); 2].map(|()| see(&setup, weekdays, &["--env=TZ=UTC"])),
        ["Donnerstag,jeudi,czwartek"; 2]
    );
    let saved = fs::read(&saved_memories(&setup)[0]).unwrap();
    let has = |word: &str| memchr::memmem::find(&saved, word.as_bytes()).is_some();
    assert_eq!(["Donnerstag", "jeudi", "czwartek"].map(has), [true, true, false]);
}
