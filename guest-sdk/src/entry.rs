//! What tools, prompts and resources have in common.

use serde_json::{Value, json};

use crate::json::Text;
use crate::{Context, Result};

/// Takes the arguments as JSON, or a resource's URI, and writes the members of the result.
type Handler<S> = dyn Fn(&mut S, &mut Context<'_>, &Value, &str, &mut Text) -> Result<()>;
type Completer<S> = dyn Fn(&S, &str) -> Vec<String>;

pub(crate) struct Entry<S> {
    pub kind: Kind,
    pub name: String,
    pub definition: Value,
    /// Completes `definition`. Most instances are never asked for it.
    pub add_schemas: fn(&mut Value),
    pub is_hidden: bool,
    /// It is given `definition` too.
    pub handler: Box<Handler<S>>,
    /// Whether a request for this name or URI is for it.
    pub answers_to: fn(&Self, &str) -> bool,
    pub completers: Vec<(String, Box<Completer<S>>)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Tool,
    Prompt,
    Resource,
    Template,
}

impl<S> Entry<S> {
    pub(crate) fn new(kind: Kind, name: &str, description: &str, handler: Box<Handler<S>>) -> Self {
        Self {
            kind,
            name: name.into(),
            definition: json!({ "name": name, "description": description }),
            add_schemas: |_| {},
            is_hidden: false,
            handler,
            answers_to: |entry, name| entry.name == name,
            completers: Vec::new(),
        }
    }

    /// Has every argument that is an enum complete itself.
    pub(crate) fn complete_enums(mut self, schema: &Value) -> Self {
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let [plain, described] =
                ["enum", "oneOf"].map(|key| property[key].as_array().into_iter().flatten());
            let values = plain.chain(described.map(|it| &it["const"])).filter_map(Value::as_str);
            let values: Vec<String> = values.map(Into::into).collect();
            let complete = move |_: &S, typed: &str| {
                values.iter().filter(|it| it.starts_with(typed)).cloned().collect()
            };
            self.completers.push((name.clone(), Box::new(complete)));
        }
        self
    }
}

impl Kind {
    /// As in the names of methods and capabilities.
    pub(crate) fn family(self) -> &'static str {
        match self {
            Self::Tool => "tools",
            Self::Prompt => "prompts",
            Self::Resource | Self::Template => "resources",
        }
    }
}

/// The methods that all three have, and with `complete`, that one too.
macro_rules! settings {
    () => {
        /// Sets a field of its definition, such as `title`, `icons` or `_meta`.
        #[must_use]
        pub fn with(mut self, field: &str, value: impl Into<serde_json::Value>) -> Self {
            self.0.definition[field] = value.into();
            self
        }

        /// Keeps it from clients until [`Context::set_visible`] offers it.
        #[must_use]
        pub fn hidden(mut self) -> Self {
            self.0.is_hidden = true;
            self
        }
    };
    (complete) => {
        crate::entry::settings!();

        /// Suggests values for `argument`, given what has been typed of it.
        #[must_use]
        pub fn complete(
            mut self,
            argument: &str,
            suggest: impl Fn(&S, &str) -> Vec<String> + 'static,
        ) -> Self {
            self.0.completers.push((argument.into(), Box::new(suggest)));
            self
        }
    };
}
pub(crate) use settings;
