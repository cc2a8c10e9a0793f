//! Definitions that strict clients accept. One bad item makes such a client drop the whole list.

use serde_json::{Map, Value, json};

use super::List;
use super::apps::Views;
use super::repair::without_nulls;
use crate::json::{self, Json, Object};

/// Keywords whose value is a schema, a list of schemas, or a map of names to schemas.
///
/// `additionalProperties` and its relatives are walked but may stay `true`: clients expect that.
const SUBSCHEMA: [&str; 7] = ["items", "contains", "not", "if", "then", "else", "propertyNames"];
const OPEN_ENDED: [&str; 4] =
    ["additionalProperties", "unevaluatedProperties", "additionalItems", "unevaluatedItems"];
const LISTS: [&str; 4] = ["allOf", "anyOf", "oneOf", "prefixItems"];
const MAPS: [&str; 5] =
    ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];

/// An item of a list as a guest defines it, made acceptable.
#[derive(Clone, Debug)]
pub(crate) struct Definition {
    /// Its [`List::identifier`].
    pub name: String,
    pub fields: Object,
    /// Whether a schema had to be respelled.
    pub repaired: bool,
    /// The output schema describes something other than an object, which only modern clients take.
    pub modern_output: bool,
    /// Each `x-mcp-header` of a tool, and the path to the argument that it mirrors.
    pub headers: Vec<(String, Vec<String>)>,
    pub views: Views,
}

/// An item that cannot be made acceptable.
#[derive(Debug, thiserror::Error)]
#[error("{noun} {item}: {flaw}")]
pub(crate) struct Unacceptable {
    noun: &'static str,
    /// Its name, or all of it if it has none.
    item: Json,
    flaw: Flaw,
}

#[derive(Debug, thiserror::Error)]
enum Flaw {
    #[error(transparent)]
    Unreadable(json::Error),
    #[error("it has no {0}")]
    Missing(&'static str),
    #[error("its {0} has the wrong type")]
    WrongType(&'static str),
    #[error("its {0} is too large or too deep")]
    TooLarge(&'static str),
    #[error("its inputSchema has type {0}, not \"object\"")]
    NotForObjects(Json),
    #[error("in its {0}, {1}")]
    InSchema(&'static str, SchemaFlaw),
}

#[derive(Debug, thiserror::Error)]
enum SchemaFlaw {
    #[error("{0} is not a schema")]
    NotASchema(Json),
    #[error("`{0}` has the wrong type")]
    WrongType(String),
}

impl Definition {
    /// Repairs what can be repaired with no change of meaning; otherwise says what is wrong.
    pub(crate) fn new(list: List, item: &Json) -> Result<Self, Unacceptable> {
        let (noun, key) = (list.noun(), list.identifier());
        let nameless = |flaw| Unacceptable { noun, item: item.clone(), flaw };
        let mut fields = Object::parse(item).map_err(|error| nameless(Flaw::Unreadable(error)))?;
        let name = fields.get_as::<String>(key).filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| nameless(Flaw::Missing(key)))?;
        if !fields.get("name").is_some_and(Json::is_string) {
            fields.set("name", Json::of(&name));
        }
        match repair_fields(&mut fields, list) {
            Ok((repaired, modern_output)) => {
                let (headers, views) = (headers(&fields), Views::of(&fields));
                Ok(Self { name, fields, repaired, modern_output, headers, views })
            }
            Err(flaw) => Err(Unacceptable { noun, item: Json::of(&name), flaw }),
        }
    }

    /// Whether it is a tool whose server says that it changes nothing.
    pub(crate) fn is_read_only(&self) -> bool {
        self.fields.object("annotations").is_some_and(|hints| hints.flag("readOnlyHint"))
    }

    /// Whether it is a tool that can be called only as a task.
    pub(crate) fn needs_tasks(&self) -> bool {
        let support = self.fields.object("execution").and_then(|it| it.string("taskSupport"));
        support.is_some_and(|support| support == "required")
    }
}

/// Returns [`Definition::repaired`] and [`Definition::modern_output`].
fn repair_fields(fields: &mut Object, list: List) -> Result<(bool, bool), Flaw> {
    for (key, is_valid) in [
        ("title", Json::is_string as fn(&Json) -> bool),
        ("description", Json::is_string),
        ("annotations", Json::is_object),
        ("mimeType", Json::is_string),
        ("arguments", Json::is_array),
        ("icons", Json::is_array),
        ("_meta", Json::is_object),
        ("execution", Json::is_object),
        ("size", |_| true),
        ("inputSchema", |_| true),
        ("outputSchema", |_| true),
    ] {
        match fields.get(key) {
            Some(value) if value.is("null") => drop(fields.remove(key)),
            Some(value) if is_valid(value) => {}
            // PHP and Lua write an empty object as an empty array.
            Some(value) if value.is("[]") || value.is("{}") => drop(fields.remove(key)),
            Some(_) => return Err(Flaw::WrongType(key)),
            None => {}
        }
    }
    remove_inner_nulls(fields);
    let (mut repaired, mut modern_output) = (false, false);
    for key in ["inputSchema", "outputSchema"] {
        let original: Value = match fields.get(key) {
            Some(schema) => schema.parse().ok_or(Flaw::TooLarge(key))?,
            None if key == "inputSchema" && list == List::Tools => Value::Bool(true),
            None => continue,
        };
        let mut schema = original.clone();
        repair(&mut schema).map_err(|flaw| Flaw::InSchema(key, flaw))?;
        if key == "inputSchema" {
            require_object(&mut schema)?;
        } else {
            modern_output = schema["type"] != "object";
        }
        if schema["type"] == "object" && schema.get("properties").is_none() {
            schema["properties"] = json!({});
        }
        if schema != original {
            fields.set(key, Json::of(&schema));
            repaired = true;
        }
    }
    Ok((repaired, modern_output))
}

fn remove_inner_nulls(fields: &mut Object) {
    for key in ["annotations", "execution"] {
        if let Some(object) = fields.get(key).and_then(without_nulls) {
            fields.set(key, object);
        }
    }
    for key in ["arguments", "icons"] {
        let Some(Ok(all)) = fields.get(key).map(Json::elements) else { continue };
        let all: Vec<_> =
            all.map_while(Result::ok).map(|it| without_nulls(&it).unwrap_or(it)).collect();
        fields.set(key, Json::array(&all));
    }
}

fn headers(fields: &Object) -> Vec<(String, Vec<String>)> {
    const KEYWORD: &str = "x-mcp-header";
    fn collect(schema: &Value, path: &[String], found: &mut Vec<(String, Vec<String>)>) {
        found.extend(schema[KEYWORD].as_str().map(|name| (name.to_lowercase(), path.into())));
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            collect(property, &[path, std::slice::from_ref(name)].concat(), found);
        }
    }
    let mut found = Vec::new();
    let mentions = |schema: &&Json| {
        schema.load().is_ok_and(|it| memchr::memmem::find(&it, KEYWORD.as_bytes()).is_some())
    };
    if let Some(schema) = fields.get("inputSchema").filter(mentions).and_then(Json::parse) {
        collect(&schema, &[], &mut found);
    }
    found
}

/// Arguments are always an object, so saying so changes nothing unless the schema forbids it.
fn require_object(schema: &mut Value) -> Result<(), Flaw> {
    match &schema["type"] {
        Value::Null => {}
        Value::String(kind) if kind == "object" => {}
        Value::Array(kinds) if kinds.contains(&json!("object")) => {}
        kind => return Err(Flaw::NotForObjects(Json::of(kind))),
    }
    schema["type"] = json!("object");
    Ok(())
}

/// Spells each schema as an object, throughout.
fn repair(schema: &mut Value) -> Result<(), SchemaFlaw> {
    match schema {
        Value::Bool(true) => *schema = json!({}),
        Value::Bool(false) => *schema = json!({ "not": {} }),
        Value::Array(empty) if empty.is_empty() => *schema = json!({}),
        Value::Object(keywords) => repair_keywords(keywords)?,
        other => return Err(SchemaFlaw::NotASchema(Json::of(other))),
    }
    Ok(())
}

fn repair_keywords(keywords: &mut Map<String, Value>) -> Result<(), SchemaFlaw> {
    let has_structure = |key: &str| {
        key == "required"
            || [&SUBSCHEMA[..], &OPEN_ENDED, &LISTS, &MAPS].iter().any(|it| it.contains(&key))
    };
    keywords.retain(|key, value| !(value.is_null() && has_structure(key)));
    for (key, value) in keywords {
        let key = key.as_str();
        match value {
            Value::Array(schemas) if LISTS.contains(&key) || key == "items" => {
                schemas.iter_mut().try_for_each(repair)?;
            }
            Value::Array(empty)
                if empty.is_empty() && (MAPS.contains(&key) || OPEN_ENDED.contains(&key)) =>
            {
                *value = json!({});
            }
            Value::Object(empty) if empty.is_empty() && key == "required" => *value = json!([]),
            Value::Object(schemas) if MAPS.contains(&key) => {
                schemas.values_mut().try_for_each(repair)?
            }
            Value::Object(_) if OPEN_ENDED.contains(&key) => repair(value)?,
            // This is how a tuple is closed.
            Value::Bool(false) if key == "items" => {}
            _ if SUBSCHEMA.contains(&key) => repair(value)?,
            Value::Array(names) if key == "required" && names.iter().all(Value::is_string) => {}
            _ if key == "required" || MAPS.contains(&key) || LISTS.contains(&key) => {
                return Err(SchemaFlaw::WrongType(key.into()));
            }
            _ => {}
        }
    }
    Ok(())
}
