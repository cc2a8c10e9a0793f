//! What the official conformance suite expects of a server, written with guest-sdk.

use guest_sdk::{Content, Context, Level, Message, Result, prompt, resource, server, tool};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

/// The signatures of the two formats: the suite does not look further.
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";
const WAV: &[u8] = b"RIFF\x04\0\0\0WAVE";

/// Whether the hidden tool and the hidden prompt are on show.
#[derive(Default)]
struct Shown([bool; 2]);

#[derive(Deserialize, JsonSchema)]
struct Name {
    name: String,
}

#[derive(Deserialize, JsonSchema)]
struct Consent {
    ok: bool,
}

#[rustfmt::skip]
fn main() -> std::io::Result<()> {
    server![Shown::default() =>
        test_simple_text, test_image_content, test_audio_content, test_embedded_resource,
        test_multiple_content_types, test_tool_with_logging, test_logging_tool, test_error_handling,
        test_tool_with_progress, test_sampling, test_missing_capability, test_elicitation,
        test_streaming_elicitation, test_elicitation_sep1034_defaults, test_elicitation_sep1330_enums,
        test_input_required_result_elicitation, test_input_required_result_sampling,
        test_input_required_result_list_roots, test_input_required_result_request_state,
        test_input_required_result_tampered_state, test_input_required_result_multiple_inputs,
        test_input_required_result_multi_round, test_input_required_result_capabilities,
        test_trigger_tool_change, test_trigger_prompt_change, extra_tool, touch,
        test_simple_prompt, test_prompt_with_arguments, test_prompt_with_embedded_resource,
        test_prompt_with_image, test_input_required_result_prompt, extra_prompt,
        static_text, static_binary, watched, templated,
    ]
    .instructions("A fixture for tests.")
    .run()
}

/// Returns text.
#[tool]
fn test_simple_text() -> &'static str {
    "This is a simple text response for testing."
}

/// Returns a picture.
#[tool]
fn test_image_content() -> Content {
    Content::image(PNG, "image/png")
}

/// Returns a sound.
#[tool]
fn test_audio_content() -> Content {
    Content::audio(WAV, "audio/wav")
}

/// Returns a resource.
#[tool]
fn test_embedded_resource() -> Content {
    Content::resource(
        "test://embedded-resource",
        "text/plain",
        "This is an embedded resource content.",
    )
}

/// Returns three kinds of block.
#[tool]
fn test_multiple_content_types() -> Vec<Content> {
    let resource = Content::resource(
        "test://mixed-content-resource",
        "application/json",
        r#"{"test":"data","value":123}"#,
    );
    vec!["Multiple content types test:".into(), test_image_content(), resource]
}

/// Logs three times.
#[tool]
fn test_tool_with_logging(context: &mut Context) -> &'static str {
    for stage in ["execution started", "processing data", "execution completed"] {
        context.log(Level::Info, &format!("Tool {stage}"));
    }
    "Logged."
}

/// Logs too.
#[tool]
fn test_logging_tool(context: &mut Context) -> &'static str {
    test_tool_with_logging(context)
}

/// Fails.
#[tool]
fn test_error_handling() -> Result<()> {
    Err("This tool intentionally returns an error for testing".into())
}

/// Reports progress.
#[tool]
fn test_tool_with_progress(context: &mut Context) -> &'static str {
    for done in [0, 50, 100] {
        context.progress(done, Some(100), "working");
        // The TypeScript client drops progress that it reads together with the result.
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    "Done."
}

/// Asks the client's model.
#[tool]
fn test_sampling(context: &mut Context, prompt: &str) -> Result<String> {
    Ok(format!("LLM response: {}", context.sample("capital_question", prompt, 100)?))
}

/// Needs sampling.
#[tool]
fn test_missing_capability(context: &mut Context) -> Result<String> {
    test_sampling(context, "Hello")
}

/// Asks the user.
#[tool]
fn test_elicitation(context: &mut Context, message: &str) -> Result<String> {
    #[derive(Debug, Deserialize, JsonSchema)]
    struct User {
        username: String,
        email: String,
    }
    let user = context
        .elicit("user", message)?
        .map(|User { username, email }| format!("{username} <{email}>"));
    Ok(format!("User response: {user:?}"))
}

/// Asks the user too.
#[tool]
fn test_streaming_elicitation(context: &mut Context) -> Result<String> {
    test_elicitation(context, "Who are you?")
}

fn form(context: &mut Context<'_>, properties: Value) -> Result<String> {
    let params = json!({ "message": "Fill this in", "requestedSchema": { "type": "object", "properties": properties } });
    let answer = context.request("form", "elicitation/create", params)?;
    Ok(format!("Elicitation completed: action={}, content={}", answer["action"], answer["content"]))
}

/// Asks with a default for each type.
#[tool]
fn test_elicitation_sep1034_defaults(context: &mut Context) -> Result<String> {
    let properties = json!({
        "name": { "type": "string", "default": "John Doe" },
        "age": { "type": "integer", "default": 30 },
        "score": { "type": "number", "default": 95.5 },
        "status": { "type": "string", "enum": ["active", "inactive", "pending"], "default": "active" },
        "verified": { "type": "boolean", "default": true },
    });
    form(context, properties)
}

/// Asks with each kind of choice.
#[tool]
fn test_elicitation_sep1330_enums(context: &mut Context) -> Result<String> {
    let plain = json!({ "type": "string", "enum": ["option1", "option2", "option3"] });
    let titled = [1, 2, 3]
        .map(|it| json!({ "const": format!("value{it}"), "title": format!("Choice {it}") }));
    let properties = json!({
        "untitledSingle": plain,
        "titledSingle": { "type": "string", "oneOf": titled },
        "legacyEnum": { "type": "string", "enum": ["opt1", "opt2", "opt3"], "enumNames": ["One", "Two", "Three"] },
        "untitledMulti": { "type": "array", "items": plain },
        "titledMulti": { "type": "array", "items": { "anyOf": titled } },
    });
    form(context, properties)
}

/// Asks for a name.
#[tool]
fn test_input_required_result_elicitation(context: &mut Context) -> Result<String> {
    let Name { name } = context.elicit("user_name", "What is your name?")?.ok_or("Declined")?;
    Ok(format!("Hello, {name}!"))
}

/// Asks the model a question.
#[tool]
fn test_input_required_result_sampling(context: &mut Context) -> Result<String> {
    test_sampling(context, "What is the capital of France?")
}

/// Asks for the roots.
#[tool]
fn test_input_required_result_list_roots(context: &mut Context) -> Result<String> {
    Ok(context.roots("client_roots")?.join(" "))
}

/// Asks for consent.
#[tool]
fn test_input_required_result_request_state(context: &mut Context) -> Result<String> {
    let Consent { ok } = context.elicit("confirm", "Please confirm")?.ok_or("Declined")?;
    Ok(format!("state-ok {ok}"))
}

/// Asks for consent too. It is the runner that guards the state.
#[tool]
fn test_input_required_result_tampered_state(context: &mut Context) -> Result<String> {
    test_input_required_result_request_state(context)
}

/// Asks all three things at once.
#[tool]
fn test_input_required_result_multiple_inputs(context: &mut Context) -> Result<String> {
    let name = test_input_required_result_elicitation(context);
    let (sample, roots) =
        (test_input_required_result_sampling(context), context.roots("client_roots"));
    Ok(format!("{} {} {}", name?, sample?, roots?.join(" ")))
}

/// Asks one thing after another.
#[tool]
fn test_input_required_result_multi_round(context: &mut Context) -> Result<String> {
    #[derive(Deserialize, JsonSchema)]
    struct Color {
        color: String,
    }
    let Name { name } = context.elicit("step1", "What is your name?")?.ok_or("Declined")?;
    let Color { color } = context.elicit("step2", "And your color?")?.ok_or("Declined")?;
    Ok(format!("{name} likes {color}"))
}

/// Asks only what the client can answer.
#[tool]
fn test_input_required_result_capabilities(context: &mut Context) -> Result<String> {
    match context.client_supports("elicitation") {
        true => test_input_required_result_elicitation(context),
        false => test_input_required_result_sampling(context),
    }
}

/// Changes the list of tools.
#[tool]
fn test_trigger_tool_change(Shown([shown, _]): &mut Shown, context: &mut Context) {
    *shown ^= true;
    context.set_visible("extra_tool", *shown);
}

/// Changes the list of prompts.
#[tool]
fn test_trigger_prompt_change(Shown([_, shown]): &mut Shown, context: &mut Context) {
    *shown ^= true;
    context.set_visible("extra_prompt", *shown);
}

/// Comes and goes.
#[tool(hidden)]
fn extra_tool() {}

/// Says that the watched resource has changed, or panics.
#[tool]
fn touch(context: &mut Context, #[serde(default)] crash: bool) -> String {
    assert!(!crash);
    context.resource_updated("test://watched-resource");
    context.meta("traceparent").unwrap_or_default().to_string()
}

/// A prompt with no arguments.
#[prompt]
fn test_simple_prompt() -> &'static str {
    "This is a simple prompt for testing."
}

/// A prompt with two.
#[prompt]
fn test_prompt_with_arguments(#[complete(words)] arg1: &str, arg2: &str) -> String {
    format!("Prompt with arguments: arg1='{arg1}', arg2='{arg2}'")
}

fn words(typed: &str) -> Vec<String> {
    ["paris", "park", "rome"]
        .into_iter()
        .filter(|it| it.starts_with(typed))
        .map(Into::into)
        .collect()
}

/// A prompt that holds a resource.
#[prompt]
fn test_prompt_with_embedded_resource(#[serde(rename = "resourceUri")] uri: &str) -> Vec<Content> {
    vec![
        Content::resource(uri, "text/plain", "Embedded resource content for testing."),
        "Please process the embedded resource above.".into(),
    ]
}

/// A prompt that holds a picture.
#[prompt]
fn test_prompt_with_image() -> Vec<Message> {
    vec![Message::user(test_image_content()), Message::user("Please analyze the image above.")]
}

/// A prompt that asks the user.
#[prompt]
fn test_input_required_result_prompt(context: &mut Context) -> Result<String> {
    form(context, json!({ "context": { "type": "string" } }))
}

/// Comes and goes.
#[prompt(hidden)]
fn extra_prompt() -> &'static str {
    "Extra."
}

/// Some text.
#[resource("test://static-text", media_type = "text/plain")]
fn static_text() -> &'static str {
    "This is the content of the static text resource."
}

/// A picture.
#[resource("test://static-binary", media_type = "image/png")]
fn static_binary() -> &'static [u8] {
    PNG
}

/// Something to subscribe to.
#[resource("test://watched-resource")]
fn watched() -> &'static str {
    "Watched."
}

/// Data by its id.
#[resource("test://template/{id}/data", media_type = "application/json")]
fn templated(#[complete(words)] id: &str) -> String {
    json!({ "id": id, "templateTest": true, "data": format!("Data for ID: {id}") }).to_string()
}
