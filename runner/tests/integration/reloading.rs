//! No instance of a guest runs beside the one that it replaces, on the same data.

use std::fs;

use crate::support::*;

/// It reads its notes as it starts, and saves them a moment after its input ends. `START` is run first.
const KEEPER: &str = r#"
import fs from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

eval(process.env.START ?? "");
const file = process.env.NOTES ?? `${process.env.HOME}/notes`;
let notes = fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "";
const say = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const methods = {
  initialize: () => ({ protocolVersion: "2025-11-25", capabilities: { tools: {} } }),
  "tools/list": () => ({ tools: [{ name: "note", inputSchema: { type: "object" } }] }),
  async "tools/call"({ arguments: { text, after }, _meta: { progressToken } }) {
    say({ method: "notifications/progress", params: { progressToken, progress: 1 } });
    if (after) await fetch(after);
    notes += text;
    return { content: [{ type: "text", text: `${process.env.V} ${notes}` }] };
  },
};
const input = createInterface({ input: process.stdin });
input.on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  if (method in methods) say({ id, result: await methods[method](params) });
  else say({ id, error: { code: -32601, message: "Method not found" } });
});
input.on("close", () => sleep(300).then(() => fs.writeFileSync(file, notes)));
"#;

/// Writes to its folder as it starts.
const WRITES: &str = "fs.writeFileSync(`/data/started`, ``);";

/// `variables` are those beside `V`, and `more` is further settings.
fn config(version: u32, variables: &str, more: &str) -> String {
    format!(
        "version = 1\n[guests.a]\npath = 'npm:../keeper'\nenv = ['V={version}', {variables}]\n{more}"
    )
}

fn in_folder(version: u32, start: &str) -> String {
    let variables = format!("'NOTES=/data/notes', 'START={start}'");
    config(version, &variables, "dir-rw = ['../notes::/data']")
}

fn serve_keeper(config: String) -> Client {
    let manifest = r#"{ "name": "keeper", "version": "1.0.0", "type": "module", "bin": "k.js" }"#;
    let setup = Setup::node().put("keeper/package.json", manifest).put("keeper/k.js", KEEPER);
    setup.put("notes/x", "").put("conf/runner.toml", config).serving(&[CONFIG]).connect()
}

/// Waits for the runner to log `news`.
fn reconfigure(client: &mut Client, config: String, news: &str) {
    client.forget_log();
    fs::write(client.setup().path("conf/runner.toml"), config).unwrap();
    client.wait_for_log(news);
}

fn note(client: &mut Client, words: &str) -> String {
    text(&client.call("a__note", json!({ "text": words }))).into()
}

#[test]
fn each_version_starts_from_what_the_last_one_saved_as_it_exited() {
    let configs: [fn(u32) -> String; 3] = [
        |version| config(version, "", ""),
        |version| in_folder(version, ""),
        |version| in_folder(version, WRITES),
    ];
    for config in configs {
        let mut client = serve_keeper(config(1));
        assert_eq!(note(&mut client, "a"), "1 a");
        reconfigure(&mut client, config(2), "a: loaded");
        assert_eq!(note(&mut client, "b"), "2 ab");
        reconfigure(&mut client, config(3), "a: loaded");
        assert_eq!(note(&mut client, "c"), "3 abc");
    }
}

#[test]
fn calls_wait_for_those_of_every_earlier_version_through_reloads_and_a_removal() {
    let (web, gate) = Web::start_held(2);
    let allowed = |version| config(version, "", &format!("allow-host = ['{}']", web.host()));
    let mut client = serve_keeper(allowed(1));
    let first = client.begin_running("a__note", json!({ "text": "a", "after": web.url("/") }));
    reconfigure(&mut client, allowed(2), "a: loaded");
    let second = client.begin("a__note", json!({ "text": "b" }));
    reconfigure(&mut client, allowed(3), "a: loaded");
    let third = client.begin("a__note", json!({ "text": "c" }));
    client.request("ping", json!({}));
    let other = "version = 1\n[guests.b]\npath = 'npm:../keeper'";
    reconfigure(&mut client, other.into(), "a: removed");
    reconfigure(&mut client, allowed(4), "b: removed");
    gate.wait();
    assert_eq!(text(&client.response_to(&first)), "1 a");
    assert_eq!(text(&client.response_to(&second)), "2 ab");
    assert_eq!(text(&client.response_to(&third)), "3 abc");
    client.wait_for_log("a: loaded");
    assert_eq!(note(&mut client, "d"), "4 abcd");
}

#[test]
fn a_call_that_times_out_behind_the_previous_version_says_so() {
    let (web, _gate) = Web::start_held(2);
    let allowed = format!("allow-host = ['{}']\n", web.host());
    let mut client = serve_keeper(config(1, "", &format!("{allowed}timeout = '10min'")));
    client.begin_running("a__note", json!({ "text": "a", "after": web.url("/") }));
    reconfigure(&mut client, config(2, "", &format!("{allowed}timeout = '1s'")), "a: loaded");
    let late = client.call("a__note", json!({ "text": "b" }));
    assert_has(failure(&late), &["still busy with earlier calls", "The call was not run."]);
}

#[test]
fn a_version_that_cannot_start_changes_no_data_and_leaves_the_previous_one_serving() {
    let mut client = serve_keeper(in_folder(1, ""));
    assert_eq!(note(&mut client, "a"), "1 a");
    let spoils = "fs.writeFileSync(process.env.HOME + `/spoilt`, ``); process.exit(1)";
    reconfigure(&mut client, in_folder(2, spoils), "the previous version stays");
    assert_eq!(note(&mut client, "b"), "1 ab");
    assert!(!client.setup().path("notes/notes").exists(), "it was restarted");
    let guests = fs::read_dir(client.setup().path("data/guests-v1")).unwrap();
    let home = guests.last().unwrap().unwrap().path().join("own/home");
    assert_eq!(fs::read_dir(home).unwrap().count(), 0);

    // This one can be seen to fail only once it has the folder.
    let fails_late = format!("{WRITES} process.exit(1)");
    reconfigure(&mut client, in_folder(3, &fails_late), "the previous version stays");
    assert_eq!(note(&mut client, "c"), "1 abc");
    reconfigure(&mut client, in_folder(4, ""), "a: loaded");
    assert_eq!(note(&mut client, "d"), "4 abcd");
}

#[test]
fn an_idle_instance_has_exited_before_the_next_starts() {
    let mut client = serve_keeper(config(1, "", "idle-timeout = '100ms'"));
    assert_eq!(note(&mut client, "a"), "1 a");
    client.wait_for_log("stopped an idle instance");
    assert_eq!(note(&mut client, "b"), "1 ab");
}

/// Opening a FIFO that nobody writes to keeps the old instance's thread for ever.
#[cfg(unix)]
#[test]
fn after_a_revoke_the_new_version_waits_for_the_thread_of_the_old_but_not_for_ever() {
    let granted = |more| {
        format!("version = 1\n[guests.a]\npath = '../tools/a.wasm'\ndir-rw = ['../d::/d']\n{more}")
    };
    let setup = Setup::new("a=reach").put("d/x", "");
    let made = std::process::Command::new("mkfifo").arg(setup.path("d/fifo")).status();
    assert!(made.unwrap().success());
    let setup = setup.put("conf/runner.toml", granted("env = ['A=b']"));
    let mut client = setup.serving(&[CONFIG]).connect();
    client.ask("a__count");
    let stuck = client.begin("a__file", json!({ "op": "read", "path": "/d/fifo" }));
    client.request("ping", json!({}));
    let revoked = std::time::Instant::now();
    reconfigure(&mut client, granted(""), "a grant or a tool was revoked");
    assert_has(failure(&client.response_to(&stuck)), &["revoked"]);
    assert_eq!(client.ask("a__count"), "1");
    assert!(revoked.elapsed().as_secs() >= 2);
}
