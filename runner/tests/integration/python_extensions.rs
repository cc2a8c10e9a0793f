//! The Python runtime's native extensions, and the C libraries beneath them.

use std::collections::HashSet;

use crate::support::*;

#[test]
fn compression_and_key_derivation_behave_as_on_cpython() {
    let outcome = Setup::python_probe("").connect().call("cases", json!({ "file": "compression" }));
    assert_eq!(text(&outcome), "8 passed");
}

#[test]
fn cryptography_pillow_and_lxml_behave_as_their_wheels_do() {
    let outcome = Setup::sdk_probe("").connect().call("extension_cases", json!({}));
    assert_eq!(text(&outcome), "13 passed");
}

#[test]
fn instances_that_start_from_one_saved_memory_draw_keys_of_their_own() {
    let setup = Setup::sdk_probe("");
    let mut keys = HashSet::new();
    for _ in 0..3 {
        let mut client = setup.session();
        let response = client.call("draw_keys", json!({}));
        let drawn = response["result"]["structuredContent"]["result"].as_array().unwrap();
        keys.extend(drawn.iter().map(Value::to_string));
        client.finish();
        assert_eq!(saved_memories(&setup).len(), 1);
    }
    assert_eq!(keys.len(), 9, "{keys:?}");
}

#[test]
fn a_memory_in_which_openssl_has_drawn_is_not_fit_to_save() {
    let response = Setup::sdk_probe("").connect().call("is_fit_to_save", json!({}));
    assert_eq!(response["result"]["structuredContent"]["result"], json!([true, false]));
}
