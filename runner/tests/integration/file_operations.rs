//! A package's files behave as they do for a native program.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use crate::support::*;

const SEEDS: std::ops::Range<u32> = 1..13;
const STEPS: u32 = 400;

/// `code` gives what a guest is to run for a folder and a seed.
fn compare_with(
    program: &str,
    script: &Path,
    mut client: Client,
    code: impl Fn(&str, u32) -> String,
) {
    for seed in SEEDS {
        let [outside, inside] = ["native", "work"].map(|side| {
            let folder = client.setup().path(&format!("{side}/{seed}"));
            fs::create_dir_all(&folder).unwrap();
            folder.canonicalize().unwrap().display().to_string()
        });
        let mut native = Command::new(program);
        native.arg(script).args([outside, seed.to_string(), STEPS.to_string()]);
        let expected = Ran::of(&mut native).ok();
        let found = eval(&mut client, &code(&inside, seed));
        let mut pairs = expected.lines().zip(text(&found).lines());
        assert_eq!(pairs.find(|(native, ours)| native.trim() != ours.trim()), None, "seed {seed}");
        assert_eq!(expected.lines().count(), text(&found).lines().count(), "seed {seed}");
    }
}

fn mode_of(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o7777
}

#[cfg(target_os = "linux")]
#[test]
fn random_operations_give_the_results_and_the_tree_that_they_do_on_node() {
    let client = Setup::probe("--dir-rw work").put("work/readme", "").connect();
    compare_with("node", &probe_folder().join("random-files.js"), client, |folder, seed| {
        format!("return (await import(here + '/random-files.js')).run({folder:?}, {seed}, {STEPS})")
    });
}

#[cfg(target_os = "linux")]
#[test]
fn random_operations_give_the_results_and_the_tree_that_they_do_on_cpython() {
    let client = Setup::python_probe("--dir-rw work").put("work/readme", "").connect();
    let script = Path::new(&PYTHON_PROBE["pypi:".len()..]).join("random_files.py");
    compare_with("python3", &script, client, |folder, seed| {
        format!("import random_files; return random_files.run({folder:?}, {seed}, {STEPS})")
    });
}

#[test]
fn a_preview_1_module_has_whole_writes_true_offsets_and_the_same_rules() {
    let setup = Setup::cold("").put("data/readme", "");
    build_c("files.c", &[], &setup.path("tools/c.wasm"));
    assert_eq!(setup.flags("--dir-rw data::/data").connect().ask("c__work"), "0");
}

#[test]
fn a_private_file_stays_private_and_no_guest_can_make_a_file_run_as_its_owner() {
    let mut node = Setup::probe("--dir-rw work::/work").put("work/tool", "old").connect();
    let work = node.setup().path("work");
    fs::set_permissions(work.join("tool"), PermissionsExt::from_mode(0o4755)).unwrap();
    let mut run = |code: &str| eval(&mut node, &format!("const fs = require('fs'); {code}"));
    text(&run(
        "fs.writeFileSync('/work/key', 'x', { mode: 0o600 }); fs.cpSync('/work/key', '/work/copy');
        fs.writeFileSync('/work/tool', 'new')",
    ));
    assert_eq!(
        ["key", "copy", "tool"].map(|name| mode_of(&work.join(name))),
        [0o600, 0o600, 0o755]
    );
    for code in ["fs.chmodSync('/work/key', 0o4755)", "fs.openSync('/work/new', 'w', 0o2755)"] {
        assert_has(denial(&run(code)), &["setuid or setgid"]);
    }
    assert!(mode_of(&work.join("key")) == 0o600 && !work.join("new").exists());
}

#[test]
fn a_lock_is_seen_by_a_native_program_and_the_other_way_round_and_ends_with_the_instance() {
    let setup = Setup::python_probe("--dir-rw work::/work").put("work/a", "0123456789");
    let mut native = NativePython::start(&setup);
    native.run("import fcntl; file = open('work/a', 'r+')");
    for lock in ["flock", "lockf"] {
        let mut client = setup.session();
        let try_lock = format!("fcntl.{lock}(file, fcntl.LOCK_EX | fcntl.LOCK_NB)");
        let in_guest =
            format!("import fcntl, sys\nfile = sys.kept = open('/work/a', 'r+')\n{try_lock}");
        native.run(&try_lock);
        assert_has(failure(&eval(&mut client, &in_guest)), &["BlockingIOError"]);
        native.run(&format!("fcntl.{lock}(file, fcntl.LOCK_UN)"));
        // The file of the first try is closed before this one locks.
        text(&eval(&mut client, &in_guest));
        assert_has(&native.attempt(&try_lock).unwrap_err(), &["BlockingIOError"]);
        failure(&eval(&mut client, "import os; os._exit(1)"));
        native.run(&format!("{try_lock}; fcntl.{lock}(file, fcntl.LOCK_UN)"));
    }
}

#[test]
fn a_link_is_followed_wherever_the_guest_finds_its_target_and_never_to_a_private_file() {
    let setup = Setup::probe("--dir-rw notes::/notes --dir other::/elsewhere");
    let setup = setup.put("notes/a.txt", "near").put("other/b.txt", "far");
    let notes = setup.path("notes");
    symlink(notes.join("a.txt"), notes.join("absolute")).unwrap();
    symlink("../other", notes.join("relative")).unwrap();
    symlink("/tmp/out.txt", notes.join("temporary")).unwrap();
    let mut client = setup.connect();
    let mut run = |code: &str| eval(&mut client, &format!("const fs = require('fs'); {code}"));
    let read =
        "return ['absolute', 'relative/b.txt'].map((name) => fs.readFileSync('/notes/' + name))";
    assert_eq!(text(&run(read)), "near,far");
    assert_has(denial(&run("fs.writeFileSync('/notes/relative/b.txt', '')")), &["read-only"]);
    assert_has(denial(&run("fs.writeFileSync('/notes/temporary', '')")), &["leads out"]);

    let make =
        "fs.symlinkSync('/notes/a.txt', '/notes/made'); return fs.readlinkSync('/notes/made')";
    assert_eq!(text(&run(make)), "/notes/a.txt");
    assert_eq!(fs::read_to_string(notes.join("made")).unwrap(), "near");
    assert_has(denial(&run("fs.symlinkSync('/etc/passwd', '/notes/out')")), &["leads out"]);
}

#[test]
fn the_home_folder_is_the_users_where_that_is_granted_and_the_guests_own_elsewhere() {
    const READ: &str = "import os, pathlib\n\
        own = pathlib.Path('~/.config/own').expanduser()\n\
        own.parent.mkdir(exist_ok=True)\n\
        with own.open('a') as file: file.write('x')\n\
        todo = pathlib.Path('~/notes/todo.txt').expanduser()\n\
        return own.read_text(), todo.exists() and todo.read_text(), os.getcwd()";
    let setup = Setup::python().put("notes/todo.txt", "milk").put(".config/tool/settings", "");
    let call = |grants: &[&str]| {
        setup.run(&[&["call", PYTHON_PROBE, "eval", &format!("code={READ}")], grants].concat()).ok()
    };
    assert_eq!(call(&[]), "('x', False, '/home/guest')");
    assert_eq!(call(&["--dir=~/notes", "--dir=~/.config/tool"]), "('xx', 'milk', '/home/guest')");
    assert!(!setup.path(".config/own").exists());
}

#[test]
fn a_guest_is_served_while_one_of_its_folders_is_away_and_has_it_when_it_is_back() {
    let setup = Setup::new("reach").put("here/a.txt", "here").put("unplugged/b.txt", "back");
    let mut client = setup.flags("--no-prefix --dir here::/here --dir drive::/drive").connect();
    let mut read = |path| client.call("file", json!({ "op": "read", "path": path }));
    assert_eq!(text(&read("/here/a.txt")), "here");
    failure(&read("/drive/b.txt"));
    client.wait_for_log("runs without a folder until it is back");
    fs::rename(client.setup().path("unplugged"), client.setup().path("drive")).unwrap();
    client.wait_for_log("loaded");
    assert_eq!(text(&client.call("file", json!({ "op": "read", "path": "/drive/b.txt" }))), "back");
}
