//! The grant `--browser`, where a script can stand for the browser. `chromium` has the real one.

use crate::support::*;

/// Answers the first command as a browser of version 100 would.
const OLD_BROWSER: &str =
    r#"printf '{"id":1,"result":{"product":"Chrome/100.0"}}\0' >&4; read -r _ <&3"#;

fn launching(setup: &Setup, flags: &str) -> String {
    let outcome = drive(&mut setup.session(), &format!("launch([{flags}])"));
    assert_eq!(all_text(&outcome), failure(&outcome), "the runner has added to the one sentence");
    setup.assert_no_browser_is_left();
    failure(&outcome).into()
}

#[test]
fn without_the_grant_there_is_no_browser_and_the_result_says_how_to_have_one() {
    let looks = "return require('fs').existsSync('/opt/google/chrome/chrome')";
    let mut client = Setup::probe("").connect();
    let looked = eval(&mut client, looks);
    assert_eq!(text(&looked), "false");
    for outcome in [looked, drive(&mut client, "launch()")] {
        assert_has(
            &all_text(&outcome),
            &["denied a browser; the user can allow it with --browser"],
        );
    }
    assert_eq!(all_text(&eval(&mut Setup::probe("--browser").connect(), looks)), "true");
}

#[test]
fn the_grant_is_saved_shown_and_revoked() {
    let setup = Setup::node();
    setup.configure(&format!("add {PROBE}")).ok();
    let denied = setup.configure("call probe eval code=require('./browser/devtools.cjs').launch()");
    assert_has(&(denied.out + &denied.err), &["`runner grant probe --config", " --browser`"]);
    assert_has(&setup.configure("grant probe --browser").ok(), &["drives a browser"]);
    assert_has(&setup.read("conf/runner.toml"), &["browser = true"]);
    assert_has(&setup.configure("browser clear probe").ok(), &["has no profile"]);
    setup.configure("revoke probe --browser").ok();
    assert!(!setup.read("conf/runner.toml").contains("browser"));
}

#[test]
fn a_browser_that_is_absent_too_old_or_broken_is_one_sentence_and_leaves_nothing() {
    let absent = Setup::probe("--browser --browser-program bin/none");
    assert_has(
        &launching(&absent, ""),
        &["did not start", "bin/none cannot be run", "--browser-program"],
    );
    let old = Setup::with_browser(OLD_BROWSER, "");
    assert_has(&launching(&old, ""), &["it is Chrome/100.0, and the runner needs version 132"]);
    let garbled = Setup::with_browser(r"printf 'hello\0' >&4; read -r _ <&3", "");
    assert_has(&launching(&garbled, ""), &["not of the DevTools protocol"]);
}

#[test]
fn a_browser_that_floods_its_log_is_never_held_up() {
    let flood = "line=x; for _ in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21; do line=$line$line; done
        echo $line >&2; echo $line >&2; echo 'no libnss3' >&2; exit 127";
    let said = launching(&Setup::with_browser(flood, ""), "");
    assert_has(&said, &["exit status: 127", "its log ends with: no libnss3"]);
}

#[test]
fn a_browser_that_ignores_its_pipe_is_killed_even_after_kill_9_of_the_runner() {
    let setup = Setup::with_browser("trap '' TERM HUP; while :; do :; done", "");
    let mut client = setup.session();
    client.begin("eval", json!({ "code": "require('./browser/devtools.cjs').launch()" }));
    let has_warden = || setup.browser_processes().len() >= 2;
    assert!(comes_true(std::time::Duration::from_secs(60), has_warden));
    client.child.kill().unwrap();
    setup.assert_no_browser_is_left();
}

#[test]
fn flags_and_options_that_cannot_be_honoured_are_refused_with_the_reason() {
    let setup = Setup::with_browser(OLD_BROWSER, "");
    assert_has(
        &launching(&setup, "'--proxy-server=a:1'"),
        &["--proxy-server", "give a proxy with --proxy"],
    );
    for option in ["--arg=--cdp-endpoint=http://localhost:9222", "--arg=--autoConnect"] {
        let ran = Setup::node().run(&["list", PROBE, "--browser", option]);
        assert_has(&ran.err, &["a browser that the runner has not started"]);
    }
}

#[test]
fn no_guest_can_change_the_browser() {
    let mut client = Setup::with_browser(OLD_BROWSER, "--dir-rw .::/project").connect();
    for file in ["browser", "libffmpeg.so"] {
        let written =
            eval(&mut client, &format!("require('fs').writeFileSync('/project/bin/{file}', '')"));
        assert_has(denial(&written), &["a browser"]);
    }
}

#[test]
fn a_file_that_a_result_names_comes_with_a_link() {
    let code = "require('fs').mkdirSync('.out');
        for (const name of ['page.yml', 'state.json']) require('fs').writeFileSync(`.out/${name}`, name);
        return '[Snapshot](.out/page.yml)'";
    let mut client = Setup::probe("--browser").connect();
    let outcome = eval(&mut client, code);
    let [_, link] = &outcome["result"]["content"].as_array().unwrap()[..] else {
        panic!("{outcome}")
    };
    let read = client.request("resources/read", json!({ "uri": link["uri"] }));
    assert_eq!(read["result"]["contents"][0]["text"], "page.yml");
}
