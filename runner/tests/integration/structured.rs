//! Structured content that is too large to send, for clients that hold it to its schema.

use crate::support::*;

/// Its tool `result` answers with its arguments.
fn typed(schema: &Value, max_inline: usize, revision: &str) -> Client {
    let tool = json!({ "name": "result", "inputSchema": {}, "outputSchema": schema });
    let script = json!({ "tools/list": { "tools": [tool] } });
    let setup = Setup::scripted(&[("a", script)]).flag("--no-prefix");
    setup.flag(format!("--max-inline={max_inline}")).connect_as(revision)
}

/// That of the official filesystem server's `read_text_file`.
fn text_schema() -> Value {
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "properties": { "content": { "type": "string" } },
        "required": ["content"],
        "additionalProperties": false,
    })
}

fn text_twice(text: &str) -> Value {
    json!({ "content": [{ "type": "text", "text": text }], "structuredContent": { "content": text } })
}

#[test]
fn a_long_text_that_is_sent_twice_is_still_a_success() {
    let long = "A \"line\" of it.\n".repeat(100_000);
    for (revision, limit) in [("2025-06-18", 1_000_000), (MODERN, 1_000_000), (MODERN, 4096)] {
        let mut client = typed(&text_schema(), limit, revision);
        let result = client.call("result", text_twice(&long))["result"].take();
        assert_accepted(&result, &text_schema());
        assert!(std::fs::read(path_of(&result["content"][0])).unwrap() == long.as_bytes());
        let link = &result["content"][1];
        assert!(stored_json(link) == json!({ "content": long }));
        assert_has(link["description"].as_str().unwrap(), &["incomplete: /content was replaced"]);
        assert_eq!(result["_meta"]["runner/shortened"], link["uri"]);
        assert_has(
            result["structuredContent"]["content"].as_str().unwrap(),
            &["[Too large", link["uri"].as_str().unwrap(), "It begins:\nA \"line\""],
        );
        assert!(client.longest_line <= limit);
    }
}

#[test]
fn structured_content_is_untouched_if_moving_blocks_is_enough() {
    let sent = text_twice(&"x".repeat(900_000));
    let result =
        typed(&text_schema(), 1_000_000, MODERN).call("result", sent.clone())["result"].take();
    assert!(result["structuredContent"] == sent["structuredContent"]);
    assert_eq!(result["content"].as_array().unwrap().len(), 1);
    assert_eq!(result["_meta"].get("runner/shortened"), None);
}

#[test]
fn a_result_that_is_stored_whole_keeps_structured_content_that_meets_its_schema() {
    let mut client = typed(&text_schema(), 20_000, MODERN);
    let blocks = vec![json!({ "type": "text", "text": "x" }); 3000];
    for (len, is_whole) in [(10, true), (50_000, false)] {
        let data = json!({ "content": "x".repeat(len) });
        let sent = json!({ "content": blocks, "structuredContent": data });
        let result = client.call("result", sent)["result"].take();
        assert_accepted(&result, &text_schema());
        assert_eq!(result["structuredContent"] == data, is_whole);
        assert!(stored_json(&result["content"][0])["structuredContent"] == data);
    }
}

#[test]
fn a_schema_that_allows_nothing_shorter_is_named_as_the_cause() {
    let mut schema = text_schema();
    schema["properties"]["content"]["minLength"] = json!(50_000);
    let mut client = typed(&schema, 20_000, MODERN);
    let mut sent = text_twice(&"x".repeat(50_000));
    for is_failure in [false, true] {
        sent["isError"] = json!(is_failure);
        let result = client.call("result", sent.clone())["result"].take();
        assert_eq!((&result["isError"], result.get("structuredContent")), (&json!(true), None));
        let link = &result["content"][1];
        assert_eq!(link["description"].to_string().contains("The call succeeded"), !is_failure);
        assert!(stored_json(link) == sent["structuredContent"]);
    }
}
