//! A tool's arguments, as they are typed on a command line.

use serde_json::{Map, Value};

use crate::json::{Invalid, Json, Validator};

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error("`{0}` is neither KEY=VALUE nor a JSON object")]
    NotAPair(String),
    #[error("`{key}` takes a JSON {kind}, and `{text}` is not one")]
    WrongType { key: String, kind: String, text: String },
    #[error("`{0}` is given twice")]
    Repeated(String),
    #[error("the arguments are not valid JSON: {0}")]
    Syntax(#[from] serde_json::Error),
    #[error("the arguments must be a JSON object")]
    NotAnObject,
    #[error("the arguments are nested too deeply")]
    TooDeep,
}

/// Takes one JSON object, or `key=value` pairs. A value is a string if `schema` allows one there,
/// so that `text=42` needs no quotes, and JSON otherwise.
pub(super) fn parse(words: &[String], schema: &Value) -> Result<Json, Error> {
    if let [word] = words
        && word.trim_start().starts_with('{')
    {
        return object(word);
    }
    let mut arguments = Map::new();
    for word in words {
        let (key, text) = word.split_once('=').ok_or_else(|| Error::NotAPair(word.clone()))?;
        let kinds: Vec<_> = types(&schema["properties"][key]).collect();
        let value = match serde_json::from_str(text) {
            _ if kinds.contains(&"string") => text.into(),
            Ok(value) => value,
            Err(_) if kinds.is_empty() => text.into(),
            Err(_) => {
                return Err(Error::WrongType {
                    key: key.into(),
                    kind: kinds[0].into(),
                    text: text.into(),
                });
            }
        };
        if arguments.insert(key.into(), value).is_some() {
            return Err(Error::Repeated(key.into()));
        }
    }
    Ok(Json::of(&arguments))
}

/// The JSON types that a schema names, directly or as alternatives.
pub(super) fn types(schema: &Value) -> impl Iterator<Item = &str> {
    let alternatives =
        ["anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    let kinds = std::iter::once(schema).chain(alternatives).map(|schema| &schema["type"]);
    kinds
        .flat_map(|kind| kind.as_array().map_or(std::slice::from_ref(kind), Vec::as_slice))
        .filter_map(Value::as_str)
}

/// Checks the text and keeps its spelling, since parsing could round its numbers.
pub(super) fn object(text: &str) -> Result<Json, Error> {
    serde_json::from_str::<serde::de::IgnoredAny>(text)?;
    if !text.trim_start().starts_with('{') {
        return Err(Error::NotAnObject);
    }
    let (mut validator, mut out) = (Validator::default(), Vec::new());
    match validator.push(text.replace('\n', " ").as_bytes(), &mut out) {
        Ok(()) => Ok(Json::Memory(out.into())),
        Err(Invalid::Syntax(_) | Invalid::TooDeep(_)) => Err(Error::TooDeep),
    }
}
