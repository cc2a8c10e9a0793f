//! Runs the guest that `runner build` made, behind the pipes and readers of real hosts.

use guest_sdk::serde_json::json;
use runner::lab::{Guest, Reader, profile};

#[test]
fn a_large_reply_arrives_even_if_the_host_never_reads_stderr() {
    let guest = Guest::load("greeter.wasm").expect("run `runner build` first");
    guest
        .scenario()
        .pipes(profile::WINDOWS)
        .stderr(profile::WINDOWS, Reader::never_reads())
        .call("repeat", json!({ "text": "ab", "times": 100_000 }))
        .explore(0..10, |run| run.assert_completed());
}
