//! Runs the guest behind the pipes and readers of real hosts. It needs `runner` on the PATH.

use std::process::Command;

use guest_sdk::serde_json::{self, Value, json};

#[test]
fn a_large_reply_arrives_even_if_the_host_never_reads_stderr() {
    runner(&["build"]);
    let arguments = json!({ "text": "ab", "times": 100_000 }).to_string();
    let report = runner(&[
        "check",
        "my-guest.wasm",
        "--call=repeat",
        &format!("--args={arguments}"),
        "--reader=deaf",
        "--pipe=windows",
        "--json",
    ]);
    let report: Value = serde_json::from_slice(&report).unwrap();
    assert_eq!(report["runs"][0]["outcome"], "completed", "{report:#}");
}

/// Returns what it printed.
fn runner(arguments: &[&str]) -> Vec<u8> {
    let output = Command::new("runner").args(arguments).output();
    let output = output.expect("`runner` should be on the PATH");
    let [out, err] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{out}{err}");
    output.stdout
}
