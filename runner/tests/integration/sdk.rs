//! What guest-sdk promises of a guest that is compiled to WebAssembly.

use crate::support::*;

#[test]
fn stray_prints_break_nothing_and_tracing_reaches_the_log() {
    let mut client = serve("careless", "--no-prefix");
    assert_eq!([client.ask("chatter"), client.ask("chatter")], ["done", "done"]);
    let log = client.finish();
    assert_has(&log, &["stdout: a whole line", "stderr: INFO careless: traced count=3"]);
    assert!(!log.contains("too fine"));
}

#[test]
fn a_panic_reaches_the_caller_with_its_place_and_the_next_call_works() {
    let mut client = serve("careless", "--no-prefix");
    let calls = [7, 1].map(|index| client.begin("crash", json!({ "index": index })));
    assert_has(
        failure(&client.response_to(&calls[0])),
        &["careless.rs:", "the len is 3 but the index is 7", "state was lost"],
    );
    assert_eq!(text(&client.response_to(&calls[1])), "2");
}

#[test]
fn a_tool_sees_that_it_is_cancelled() {
    let mut client = serve("careless", "--no-prefix");
    let id = client.begin_running("toil", json!({}));
    client.cancel(&id);
    assert_eq!(client.ask("chatter"), "done");
    let log = client.finish();
    assert!(log.contains("gave up") && !log.contains("state is lost"), "{log}");
}
