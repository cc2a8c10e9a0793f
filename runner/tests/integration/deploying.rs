//! What a replica needs: readiness, draining, and packages that are baked in.

use std::fs;

use crate::support::*;

const SECRET: &str = "aaaaaaaaaaaaaaaa";

fn wait_until_ready(remote: &Remote) {
    while remote.get("/readyz").status != 200 {
        std::thread::yield_now();
    }
}

#[test]
fn with_require_guests_it_is_ready_only_once_every_guest_has_started() {
    for tokens in ["", "--tokens tokens"] {
        let setup =
            Setup::new("echo, reach").put("tokens", format!("a {SECRET}")).put("conf/other", "");
        let setup = setup.put(
            "conf/runner.toml",
            "version = 1\n[guests.reach]\npath = '../tools/reach.wasm'\nsecret-file = 'KEY=key'",
        );
        let setup = setup.flags(&format!("{CONFIG} {tokens}"));
        wait_until_ready(&Remote::beside(&setup));

        let mut strict = Remote::start(setup.flag("--require-guests"));
        strict.process.wait_for_log("reach: has not started, so the runner is not ready");
        assert_eq!([strict.get("/readyz").status, strict.get("/healthz").status], [503, 200]);
        fs::write(strict.process.setup().path("conf/key"), "a-key").unwrap();
        wait_until_ready(&strict);
    }
}

#[cfg(unix)]
#[test]
fn a_replica_that_drains_goes_on_serving_and_its_sessions_go_on_at_another() {
    let setup = Setup::new("reach").env("RUNNER_TOKENS", format!("a {SECRET}; b {SECRET}b"));
    let setup = setup.flags("--drain-delay 10min --ask-tool count");
    let [mut draining, other] = [(); 2].map(|()| Remote::beside(&setup));
    wait_until_ready(&draining);
    let early = draining.session_with(SECRET, json!({ "elicitation": {} }));
    assert_eq!(other.send(early("ping", json!({}))).status, 404);

    let signal =
        std::process::Command::new("kill").arg(draining.process.child.id().to_string()).status();
    assert!(signal.unwrap().success());
    draining.process.wait_for_log("no longer ready, and serving for another");
    assert_eq!(draining.get("/readyz").status, 503);
    assert_eq!(draining.send(early("ping", json!({}))).header("connection"), Some("close"));
    let late = draining.session(SECRET);

    assert_eq!(other.send(early("ping", json!({})).token(&format!("{SECRET}b"))).status, 404);
    let mut call = other.send(early("tools/call", json!({ "name": "reach__count" })));
    let answer =
        json!({ "jsonrpc": "2.0", "id": call.event()["id"], "result": { "action": "accept" } });
    other.send(early("", answer));
    assert_eq!(text(&call.event()), "1");
    let statuses =
        ["ping", "DELETE", "ping"].map(|method| other.send(late(method, json!({}))).status);
    assert_eq!(statuses, [200, 200, 404]);
}

#[test]
fn baked_packages_run_with_no_registry_and_no_package_manager() {
    let (registry, index) = (Registry::start(), Index::start());
    registry.probe("tool@1.0.0");
    index.server("tool@1.0", &[], "");
    for (setup, source) in [(registry.setup(), "npm:tool"), (index.setup(), "pypi:tool")] {
        let setup =
            setup.put("conf/runner.toml", format!("version = 1\n[guests.tool]\npath = '{source}'"));
        let setup = setup.flags("");
        assert_has(&setup.configure("bake baked").err, &["`tool` is not in runner.lock"]);
        setup.configure("update tool --yes").ok();
        assert_has(&setup.configure("bake tools/..").err, &["has other files in it"]);
        assert_has(&setup.configure("bake baked").ok(), &["Baked `tool`."]);
        #[cfg(unix)]
        assert!(!is_private(&setup.path("baked/packages-v1")));

        fs::remove_dir_all(setup.path("data/packages-v1")).unwrap();
        fs::rename(setup.path("baked"), setup.path("elsewhere")).unwrap();
        let mut client =
            setup.env("PATH", "").serving(&[CONFIG, "--package-dir=elsewhere"]).connect();
        assert_eq!(client.tool_names()[0], "tool__eval");
        assert!(!client.setup().path("elsewhere/packages-v1/staging").exists());
    }
}
