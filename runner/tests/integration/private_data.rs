//! A package guest's home, /tmp and layer.

use std::fs;

use crate::support::*;

const CONFIG: &str = "--config=conf/runner.toml";

/// Adds a mark to a file in each of its three places, and returns what each then holds.
const MARK: &str = "const fs = require('fs');
    const files = [require('os').homedir(), require('os').tmpdir(), here].map((folder) => folder + '/marks');
    return files.map((file) => (fs.appendFileSync(file, 'x'), fs.readFileSync(file, 'utf8')))";

fn mark(setup: &Setup, guest: &str) -> String {
    setup.run(&["call", guest, "eval", &format!("code={MARK}"), CONFIG]).ok()
}

#[test]
fn data_outlasts_restarts_updates_and_removal_and_goes_only_when_asked() {
    let registry = Registry::start();
    let setup = registry.probe("tool@1.0.0").setup();
    let run = |arguments: &[&str]| setup.run(&[arguments, &[CONFIG]].concat());
    run(&["add", "npm:tool"]).ok();
    assert_eq!([mark(&setup, "tool"), mark(&setup, "tool")], ["x,x,x", "xx,xx,xx"]);
    registry.probe("tool@2.0.0");
    assert_has(&run(&["update"]).ok(), &["tool@2.0.0"]);
    assert_eq!(mark(&setup, "tool"), "xxx,xxx,xxx");

    assert_has(&run(&["remove", "tool"]).ok(), &["Its data is kept in", "guests-v1"]);
    run(&["add", "npm:tool"]).ok();
    assert_eq!(mark(&setup, "tool"), "xxxx,xxxx,xxxx");
    run(&["remove", "tool", "--delete-data"]).ok();
    run(&["add", "npm:tool"]).ok();
    assert_eq!(mark(&setup, "tool"), "x,x,x");
}

#[test]
fn guests_share_no_data_even_with_one_package_or_one_name() {
    let registry = Registry::start();
    let setup = registry.probe("tool@1.0.0").probe("other@1.0.0").setup();
    let run = |arguments: &[&str]| setup.run(&[arguments, &[CONFIG]].concat()).ok();
    for name in ["--name=a", "--name=b"] {
        run(&["add", "npm:tool", name]);
    }
    assert_eq!([mark(&setup, "a"), mark(&setup, "b")], ["x,x,x"; 2]);
    run(&["remove", "a"]);
    run(&["add", "npm:other", "--name=a"]);
    assert_eq!(mark(&setup, "a"), "x,x,x");

    run(&["remove", "a"]);
    let delete = |name| setup.run(&["remove", name, "--delete-data", CONFIG]);
    assert_has(&delete("a").err, &["several packages have had data as `a`"]);
    run(&["remove", "b"]);
    assert_has(&delete("b").ok(), &["Deleted its data"]);
    assert_eq!(fs::read_dir(setup.path("data/guests-v1")).unwrap().count(), 2);
}

#[test]
fn a_version_that_is_tried_sees_the_data_and_cannot_harm_it() {
    let registry = Registry::start();
    let setup = registry.probe("tool@1.0.0").setup();
    setup.run(&["add", "npm:tool", CONFIG]).ok();
    mark(&setup, "tool");
    let migration = "import fs from 'fs'; const marks = fs.readFileSync('marks');
        fs.writeFileSync('marks', 'ruined'); throw new Error('found ' + marks)";
    registry.server("tool@2.0.0", json!({}), migration);
    assert_has(&setup.run(&["update", CONFIG]).err, &["found x"]);
    assert_eq!(mark(&setup, "tool"), "xx,xx,xx");
}

#[test]
fn tokens_share_no_data() {
    let [first, second] = ["a", "b"].map(|letter| letter.repeat(16));
    let tokens = format!("first {first}; second {second}");
    let remote = Remote::start(Setup::probe("").env("RUNNER_TOKENS", tokens));
    let call = modern("tools/call", json!({ "name": "eval", "arguments": { "code": MARK } }));
    let mark = |token| text(&remote.send(call.clone().token(token)).json()).to_owned();
    assert_eq!([&first, &first, &second].map(|it| mark(it)), ["x,x,x", "xx,xx,xx", "x,x,x"]);
}

#[test]
fn what_a_guest_changes_in_its_package_is_changed_for_it_alone() {
    let registry = Registry::start();
    let setup = registry.probe("tool@1.0.0").setup();
    let call = |guest, code: &str| {
        setup.run(&[
            "call",
            guest,
            "eval",
            &format!("code=const fs = require('fs'); {code}"),
            CONFIG,
        ])
    };
    for name in ["--name=a", "--name=b"] {
        setup.run(&["add", "npm:tool", name, CONFIG]).ok();
    }
    let read = "return fs.readFileSync(here + '/package.json', 'utf8').endsWith('}\\n')";
    call("a", "fs.appendFileSync(here + '/package.json', '\\n')").ok();
    assert_eq!([call("a", read).ok(), call("b", read).ok()], ["true", "false"]);
    assert_has(&call("a", "process.exit(1)").err, &["changed its own code, in", "package.json"]);
}

#[test]
fn the_quota_covers_all_three_places_and_freed_room_can_be_used_again() {
    let mut client = Setup::probe("--data-quota 4MiB").connect();
    let mut run = |code: &str| eval(&mut client, &format!("const fs = require('fs'); {code}"));
    text(&run("fs.writeFileSync('/tmp/big', Buffer.alloc(3 << 20))"));
    let more = |folder| format!("fs.writeFileSync({folder} + '/more', Buffer.alloc(2 << 20))");
    for growth in [
        more("'/tmp'"),
        more("process.env.HOME"),
        more("here"),
        "fs.truncateSync('/tmp/big', 5 << 20)".into(),
        "const fd = fs.openSync('/tmp/big', 'r+');
         try { fs.writeSync(fd, 'x', 5 << 20) } finally { fs.closeSync(fd) }"
            .into(),
        "const fd = fs.openSync('/tmp/big'); fs.unlinkSync('/tmp/big');
         try { fs.writeFileSync('/tmp/more', Buffer.alloc(2 << 20)) } finally { fs.closeSync(fd) }"
            .into(),
    ] {
        assert_has(denial(&run(&growth)), &["more than 4 MiB of its own data", "--data-quota"]);
    }
    text(&run(&more("here")));
    let many = "for (let name = 0; name < 1024; name++) fs.mkdirSync('/tmp/' + name)";
    assert_has(denial(&run(many)), &["--data-quota"]);
}

#[test]
fn what_is_moved_in_from_a_granted_folder_counts_towards_the_quota() {
    let setup = Setup::probe("--data-quota 4MiB --dir-rw notes::/notes");
    let mut client = setup.put("notes/big", vec![0; 3 << 20]).connect();
    let code = "const fs = require('fs'); fs.writeFileSync('/tmp/small', '.');
        fs.renameSync('/notes/big', '/tmp/big'); fs.writeFileSync('/tmp/more', Buffer.alloc(2 << 20))";
    assert_has(denial(&eval(&mut client, code)), &["--data-quota"]);
}

#[test]
fn no_guest_may_write_to_packages_runtimes_others_data_or_the_lock() {
    let setup = Setup::node().put("conf/runner.toml", "version = 1").put("mine/package.json", "{}");
    for (folder, what) in [
        ("data/packages-v1/trees", "the packages"),
        ("data/runtimes-v1", "the runtimes"),
        ("data/guests-v1/other", "other guests' data"),
        ("cache/node-runtime", "the runtimes' build"),
    ] {
        fs::create_dir_all(setup.path(folder)).unwrap();
        let ran = setup.run(&["add", "npm:./mine", CONFIG, "--dir-rw", folder]);
        assert_has(&ran.err, &["mine may not write to", what]);
        assert_eq!(ran.code, Some(2));
    }
    #[cfg(unix)]
    {
        let setup = setup.put("shared/lock", r#"{"version":1,"guests":{}}"#);
        std::os::unix::fs::symlink("../shared/lock", setup.path("conf/runner.lock")).unwrap();
        let ran = setup.run(&["add", "npm:./mine", CONFIG, "--dir-rw", "shared/lock"]);
        assert_has(&ran.err, &["mine may not write to", "runner.lock"]);
    }
}
