//! What a guest can make the host hold.

use crate::support::*;

#[test]
fn handles_and_stack_are_limited() {
    let mut client = serve("reach", "--no-prefix");
    let mut hoard = |what, count| client.call("hoard", json!({ "what": what, "count": count }));
    assert_eq!(text(&hoard("handles", 1000)), "1000");
    assert_has(failure(&hoard("handles", 1025)), &["trapped", "1,024 handles"]);
    text(&hoard("stack", 1000));
    assert_has(failure(&hoard("stack", 100_000_000)), &["call stack exhausted"]);
}

#[test]
fn memories_and_tables_count_together() {
    let guest = |pages: u32, elements: u32| {
        let text = include_str!("../wat/server.wat").replace(
            ";; WORK",
            &format!(
                "(memory $more 0) (table $all 0 funcref) (func $work
                (drop (memory.grow $more (i32.const {pages})))
                (drop (table.grow $all (ref.null func) (i32.const {elements}))))"
            ),
        );
        let setup = Setup::cold("").file("wat.wasm", wat::parse_str(text).unwrap());
        setup.flags("--memory 16MiB").connect().call("wat__work", json!({}))
    };
    text(&guest(100, 0));
    text(&guest(0, 1_500_000));
    assert_has(failure(&guest(100, 1_500_000)), &["16 MiB memory limit"]);
}

#[test]
fn a_call_past_the_queue_is_told_at_once_that_the_guest_is_busy() {
    let mut client = serve("unruly", "--no-prefix --max-queued 2");
    client.begin_running("sleep", json!({ "ms": 3_600_000 }));
    client.begin("count", json!({}));
    client.begin("count", json!({}));
    assert_has(failure(&client.call("count", json!({}))), &["is busy", "--max-queued", "not run"]);
}

#[test]
fn every_test_that_the_security_page_names_exists() {
    let here = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let read = |path| std::fs::read_to_string(path).unwrap();
    let sources = ["src/**/*.rs", "tests/integration/*.rs"].map(|all| glob::glob(all).unwrap());
    let tests: String = sources.into_iter().flatten().map(|path| read(path.unwrap())).collect();
    let page = read(here.join("../docs/security.md"));
    let cells = page.lines().filter_map(|row| row.strip_suffix("` |")?.rsplit_once("| `"));
    let names: Vec<_> = cells.flat_map(|(_, cell)| cell.split("`, `")).collect();
    assert!(names.len() > 20);
    for name in names {
        assert!(tests.contains(&format!("fn {name}()")), "{name}");
    }
}

#[cfg(unix)]
#[test]
fn one_guests_open_files_leave_the_others_theirs() {
    let setup = Setup::new("greedy=reach, other=reach").put("data/a.txt", "inside");
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", r#"ulimit -n 400; exec "$0" "$@""#, env!("CARGO_BIN_EXE_runner")]);
    let mut serve = setup.command_in(shell, &["serve", "tools", "--dir=data::/data"]);
    let mut client = Client::new(serve.spawn().unwrap()).speaking("2025-11-25");
    let hoarded = client.call("greedy__hoard", json!({ "what": "files", "count": 500 }));
    let read = client.call("other__file", json!({ "op": "read", "path": "/data/a.txt" }));
    assert_eq!(text(&read), "inside");
    assert_has(failure(&hoarded), &["limit of 200 handles"]);
}
