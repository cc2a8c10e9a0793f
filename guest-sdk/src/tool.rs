//! One tool: its definition, and the function behind it.

use std::io::Write;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::{Content, IntoContent, Result};

type Handler<S> = dyn Fn(&mut S, &mut Context<'_>, &str) -> Result<Vec<Content>>;

/// A function that a model can call. `S` is the server's state.
pub struct Tool<S = ()> {
    pub(crate) name: String,
    pub(crate) definition: Value,
    pub(crate) handler: Box<Handler<S>>,
}

/// The call that a tool is answering.
pub struct Context<'a> {
    pub(crate) progress_token: Option<&'a RawValue>,
    pub(crate) output: &'a mut dyn Write,
}

impl<S> Tool<S> {
    /// `A` is a struct of the arguments. Its fields' doc comments describe them to the model, and
    /// arguments that do not fit it fail the call with an error that names the field.
    pub fn new<A, R>(
        name: impl Into<String>,
        description: impl Into<String>,
        handler: impl Fn(&mut S, &mut Context<'_>, A) -> Result<R> + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        R: IntoContent,
    {
        let name = name.into();
        let definition = json!({ "name": name, "description": description.into(), "inputSchema": schema::<A>() });
        let handler = move |state: &mut S, context: &mut Context<'_>, arguments: &str| {
            let arguments = serde_path_to_error::deserialize(
                &mut serde_json::Deserializer::from_str(arguments),
            );
            let arguments = arguments.map_err(|error| {
                let text = error.to_string();
                // The position is within JSON text that the model never saw as such.
                format!(
                    "Invalid arguments: {}",
                    text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause)
                )
            })?;
            Ok(handler(state, context, arguments)?.into_content())
        };
        Self { name, definition, handler: Box::new(handler) }
    }
}

impl Context<'_> {
    /// Reports that `done` of `total` steps are finished, if the caller asked to be told.
    ///
    /// `done` must grow from one report to the next. In the runner, each restarts the call's timeout.
    pub fn progress(&mut self, done: u64, total: Option<u64>, message: &str) {
        let Some(token) = self.progress_token else { return };
        let total = total.map(|total| format!(r#","total":{total}"#)).unwrap_or_default();
        let params = format!(
            r#"{{"progressToken":{token},"progress":{done}{total},"message":{}}}"#,
            json!(message)
        );
        let line = format!(
            "{{\"jsonrpc\":\"2.0\",\"method\":\"notifications/progress\",\"params\":{params}}}\n"
        );
        // If the client is gone, writing the reply will say so.
        let _ = self.output.write_all(line.as_bytes()).and_then(|()| self.output.flush());
    }
}

/// The schema of `A`, in the plain form that strict clients accept.
fn schema<A: JsonSchema>() -> Schema {
    let plain = |schema: &mut Schema| {
        let Some(keywords) = schema.as_object_mut() else { return };
        let is_rust_number = |format: &str| {
            ["int", "uint", "float", "double"].iter().any(|it| format.starts_with(it))
        };
        if keywords.get("format").and_then(Value::as_str).is_some_and(is_rust_number) {
            keywords.shift_remove("format");
        }
        if keywords.get("type").is_some_and(|kind| kind == "object") {
            keywords.entry("properties").or_insert(json!({}));
        }
    };
    let mut settings = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(plain));
    (settings.inline_subschemas, settings.meta_schema) = (true, None);
    let mut schema = settings.into_generator().into_root_schema_for::<A>();
    schema.remove("title");
    schema
}
