//! The room that packages take, `runner clean`, and what is deleted unasked.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use crate::support::*;

const SAVE: &str = "require('fs').writeFileSync('/home/guest/diary', 'dear')";
const RECALL: &str = "return require('fs').readFileSync('/home/guest/diary', 'utf8')";

fn run_code(setup: &Setup, guest: &str, code: &str) -> String {
    setup.run(&["call", guest, "eval", &format!("code={code}"), CONFIG]).ok()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

/// The folder of each of its copies.
fn copies_of(setup: &Setup, package: &str) -> Vec<PathBuf> {
    let trees = entries(&setup.path("data/packages-v1/trees"));
    let places = trees.iter().map(|tree| tree.join("node_modules").join(package));
    places.filter(|place| place.exists()).collect()
}

/// The names of what it has deleted, and of what it has kept.
fn clean(setup: &Setup, flags: &[&str]) -> [String; 2] {
    let mut command = setup.at_home(Command::new(env!("CARGO_BIN_EXE_runner")));
    command.args(["clean", "--json", "--cache-dir=cache", "--data-dir=data"]).args(flags);
    let report: Value = Ran::of(&mut command).ok().parse().unwrap();
    [true, false].map(|deleted| {
        let items = report["items"].as_array().unwrap().iter();
        let items = items.filter(|item| item["deleted"] == deleted);
        items.map(|item| format!("{}\n", item["name"].as_str().unwrap())).collect()
    })
}

/// `added` is in the lock, and `tried` was only called. Each has saved something.
fn added_and_tried(registry: &Registry) -> Setup {
    let setup = registry.probe("added@1.0.0").probe("tried@1.0.0").setup();
    setup.configure("add npm:added").ok();
    for guest in ["added", "npm:tried"] {
        run_code(&setup, guest, SAVE);
    }
    setup
}

fn let_days_pass(setup: &Setup, days: u64) {
    let guests = entries(&setup.path("data/guests-v1"));
    let marks = guests.iter().flat_map(|guest| entries(&guest.join("own/versions")));
    for path in marks.chain(entries(&setup.path("data/uses-v1"))) {
        let file = File::options().write(true).open(path).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(days * 86_400)).unwrap();
    }
}

#[test]
#[cfg(unix)]
fn packages_share_a_file_but_not_one_that_has_been_edited_and_no_guest_changes_it_for_another() {
    use std::os::unix::fs::MetadataExt;

    let registry = Registry::start();
    registry.publish("word@1.0.0", json!({}), &[("text", "hello")]);
    for name in ["a", "b", "c"] {
        let manifest = json!({ "dependencies": { "word": "1" } });
        registry.server(&format!("{name}@1.0.0"), manifest, &server_saying(""));
    }
    let setup = registry.setup().put("conf/runner.toml", "version = 1");
    let read = "return require('fs').readFileSync(`${here}/../word/text`, 'utf8')";
    let append = format!("require('fs').appendFileSync(`${{here}}/../word/text`, '!'); {read}");
    assert_eq!(run_code(&setup, "npm:a", read), "hello");
    assert_eq!(run_code(&setup, "npm:b", &append), "hello!");
    assert_eq!(run_code(&setup, "npm:a", read), "hello");
    let [first, second] = &copies_of(&setup, "word")[..] else { panic!("there are not two") };
    let inode = |copy: &Path| fs::metadata(copy.join("text")).unwrap().ino();
    assert_eq!(inode(first), inode(second));

    fs::write(first.join("text"), "jello").unwrap();
    assert_eq!(run_code(&setup, "npm:c", read), "hello");
}

#[test]
fn native_code_is_left_out_but_is_still_named_when_it_is_used() {
    let native = format!("\x7fELF{}", "x".repeat(100_000));
    let registry = Registry::start();
    let text = "y".repeat(100_000);
    let files =
        [("a.node", &*native), ("b.so.1", &native), ("sample.bin", &native), ("c.so", &text)];
    registry.publish("addon@1.0.0", json!({}), &files);
    registry.server("tool@1.0.0", json!({ "dependencies": { "addon": "1" } }), &server_saying(""));
    let setup = registry.setup().put("conf/runner.toml", "version = 1");
    let loading = "try { require('addon/a.node') } catch (error) { return error.message }";
    assert_has(&run_code(&setup, "npm:tool", loading), &["a native addon (a.node)"]);
    let folder = &copies_of(&setup, "addon")[0];
    let kept =
        files.map(|(name, content)| fs::read_to_string(folder.join(name)).unwrap() == content);
    assert_eq!(kept, [false, false, true, true]);
    assert_has(
        &fs::read_to_string(folder.join("a.node")).unwrap(),
        &["has left out this native file"],
    );
}

#[test]
fn cleaning_frees_all_that_can_be_made_again_and_no_guests_own_data_or_version() {
    let registry = Registry::start();
    let setup = added_and_tried(&registry);
    let [would, _] = clean(&setup, &["--dry-run"]);
    assert_has(&would, &["npm:added@1.0.0", "npm:tried@1.0.0", "added: bytecode", "compiled code"]);
    assert_has(&setup.run(&["clean", "--dry-run"]).ok(), &["Would delete ", " MiB", "Would keep "]);

    assert_eq!(
        clean(&setup, &["--unused"])[0]
            .lines()
            .filter(|name| name.starts_with("npm:"))
            .collect::<Vec<_>>(),
        ["npm:tried@1.0.0"]
    );
    assert_eq!(["added", "tried"].map(|name| copies_of(&setup, name).len()), [1, 0]);

    let code = files(&setup.path("cache/entries"), "code");
    for file in &code {
        fs::hard_link(file, setup.path("").join(file.file_name().unwrap())).unwrap();
    }
    let [_, kept] = clean(&setup, &[]);
    assert_has(&kept, &["added: its own data", "tried: its own data", "the Node.js runtime"]);
    for folder in ["data/packages-v1/trees", "data/packages-v1/files", "cache/entries"] {
        assert_eq!(entries(&setup.path(folder)), [] as [PathBuf; 0]);
    }
    assert!(
        entries(&setup.path("data/guests-v1"))
            .iter()
            .all(|guest| !guest.join("own/cache").exists())
    );

    // This only spares the test some compiling.
    for file in &code {
        fs::rename(setup.path("").join(file.file_name().unwrap()), file).unwrap();
    }
    registry.probe("tried@2.0.0");
    assert_eq!(["added", "npm:tried"].map(|guest| run_code(&setup, guest, RECALL)), ["dear"; 2]);
    assert_eq!(run_code(&setup, "npm:tried", "return require('./package.json').version"), "1.0.0");
}

#[test]
fn nothing_is_cleaned_from_under_a_runner() {
    let registry = Registry::start();
    let mut client =
        registry.probe("tool@1.0.0").setup().serving(&["npm:tool"]).flags("--no-prefix").connect();
    assert_eq!(text(&eval(&mut client, "return 1")), "1");
    let [deleted, kept] = clean(client.setup(), &[]);
    assert_has(&kept, &["npm:tool@1.0.0", "tool: bytecode"]);
    assert!(!deleted.contains("tool:"), "{deleted}");
    assert_eq!(text(&eval(&mut client, "return require('./package.json').name")), "tool");
    client.finish();
    assert_has(&clean(client.setup(), &[])[0], &["npm:tool@1.0.0"]);
}

#[test]
fn a_package_goes_by_itself_after_a_month_in_which_nothing_has_used_it_unless_a_lock_has_it() {
    let registry = Registry::start();
    let setup = added_and_tried(&registry).put("other.wasm", module(""));
    let left_after = |days: u64| {
        let_days_pass(&setup, days);
        setup.configure("add other.wasm").ok();
        ["added", "tried"].map(|name| copies_of(&setup, name).len())
    };
    assert_eq!(left_after(29), [1, 1]);
    assert_eq!(left_after(31), [1, 0]);
    setup.configure("remove added").ok();
    assert_eq!(left_after(31), [0, 0]);
    assert_eq!(run_code(&setup, "npm:tried", RECALL), "dear");
}

#[test]
fn what_is_not_the_runners_stays_even_in_a_folder_that_is_named_as_one_of_its_own() {
    let own = ["cache/entries/2024/jan.md", "cache/entries/notes.md", "cache/python-runtime/a.py"];
    let setup = own.iter().fold(Setup::new("echo"), |setup, path| setup.put(path, "mine"));
    assert_has(&clean(&setup, &[])[0], &["compiled code"]);
    assert_eq!(own.map(|path| setup.read(path)), ["mine"; 3]);
    assert_eq!(files(&setup.path("cache/entries"), "code"), [] as [PathBuf; 0]);
}
