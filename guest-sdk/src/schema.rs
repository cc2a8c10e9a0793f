//! Schemas in the plain form that strict clients accept, and arguments read by them.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::rpc::{INVALID_PARAMS, Refusal};

pub(crate) fn of_input<T: JsonSchema>() -> Value {
    generate(true, SchemaGenerator::into_root_schema_for::<T>)
}

pub(crate) fn of_output<T: JsonSchema>() -> Value {
    generate(false, SchemaGenerator::into_root_schema_for::<T>)
}

/// The error names the field.
pub(crate) fn read<T: DeserializeOwned>(arguments: &str) -> Result<T, Refusal> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(arguments))
        .map_err(|error| invalid(&error.to_string()))
}

/// Like [`read`], for arguments that the protocol sends as strings whatever their type.
pub(crate) fn read_strings<T: DeserializeOwned>(
    schema: &Value,
    mut arguments: Value,
) -> Result<T, Refusal> {
    for (name, value) in arguments.as_object_mut().into_iter().flatten() {
        if schema["properties"][name]["type"].as_str().is_some_and(|kind| kind != "string")
            && let Some(typed) = value.as_str().and_then(|text| text.parse().ok())
        {
            *value = typed;
        }
    }
    read(&arguments.to_string())
}

fn invalid(error: &str) -> Refusal {
    // The position is within JSON text that the model never saw as such.
    let cause = error.rsplit_once(" at line ").map_or(error, |(cause, _)| cause);
    Refusal::new(INVALID_PARAMS, format!("Invalid arguments: {cause}"))
}

fn generate(is_input: bool, root: fn(SchemaGenerator) -> Schema) -> Value {
    let mut settings = SchemaSettings::draft2020_12();
    (settings.inline_subschemas, settings.meta_schema) = (true, None);
    let settings = if is_input { settings } else { settings.for_serialize() };
    let mut schema = root(settings.into_generator());
    schema.remove("title");
    let mut schema = schema.to_value();
    simplify(&mut schema, is_input);
    schema
}

fn simplify(schema: &mut Value, is_input: bool) {
    if *schema == true {
        *schema = json!({});
    }
    let Value::Object(keywords) = schema else { return };
    let is_rust_number =
        |format: &str| ["int", "uint", "float", "double"].iter().any(|it| format.starts_with(it));
    if keywords.get("format").and_then(Value::as_str).is_some_and(is_rust_number) {
        keywords.shift_remove("format");
    }
    if is_input {
        drop_null(keywords);
    }
    for (kind, needs) in [("object", "properties"), ("array", "items")] {
        if keywords.get("type").is_some_and(|it| it == kind || it[0] == kind) {
            keywords.entry(needs).or_insert(json!({}));
        }
    }
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties" | "patternProperties" | "$defs", Value::Object(all)) => {
                all.values_mut().for_each(|it| simplify(it, is_input))
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(all)) => {
                all.iter_mut().for_each(|it| simplify(it, is_input))
            }
            ("items" | "additionalProperties" | "not", value) => simplify(value, is_input),
            _ => {}
        }
    }
}

/// An optional argument is left out, not sent as `null`: several model APIs take only one type.
fn drop_null(keywords: &mut Map<String, Value>) {
    if let Some(Value::Array(choices)) = keywords.get_mut("anyOf")
        && let [Value::Object(some), none] = &mut choices[..]
        && none["type"] == "null"
    {
        let some = std::mem::take(some);
        keywords.shift_remove("anyOf");
        for (keyword, value) in some {
            keywords.entry(keyword).or_insert(value);
        }
    }
    if let Some(kinds) = keywords.get_mut("type").filter(|it| it[1] == "null" && it[2].is_null()) {
        *kinds = kinds[0].take();
    }
    if let Some(Value::Array(values)) = keywords.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if keywords.get("default").is_some_and(Value::is_null) {
        keywords.shift_remove("default");
    }
}
