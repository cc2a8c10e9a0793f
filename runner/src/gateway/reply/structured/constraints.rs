//! Which changes to a value its output schema is sure to allow.
//!
//! This is no validator. A schema is a guest's, and validating against it can take any time and
//! depth of stack. Instead the value is taken to be valid as the guest sent it, every subschema
//! that might apply to it is gathered, and a change is allowed if none of them could object.

use std::collections::HashSet;

use serde_json::Value;

/// A value with more subschemas than this is left as it is.
const MAX_SUBSCHEMAS: usize = 256;

/// The most branches of a `oneOf`, and required members of each, that are compared.
const MAX_COMPARED: usize = 32;

/// What these refer to is not worked out.
const OPAQUE: [&str; 3] = ["$dynamicRef", "$recursiveRef", "$id"];

/// With one of these, an object may need a member that `required` does not name.
const NEED_MEMBERS: [&str; 4] =
    ["minProperties", "dependencies", "dependentRequired", "dependentSchemas"];

/// The subschemas that might apply to one value.
pub(super) struct Constraints<'a> {
    root: &'a Value,
    subschemas: Vec<&'a Value>,
    /// Whether the value may have to go on failing a subschema, as under `not`. Then only a change
    /// that no subschema can notice is safe.
    is_exact: bool,
}

impl<'a> Constraints<'a> {
    /// `None`, here and below, means that nothing in the value may change.
    pub(super) fn of(schema: &'a Value) -> Option<Self> {
        Self::gather(schema, vec![schema], false)
    }

    /// Those of this object's member.
    pub(super) fn member(&self, key: &str) -> Option<Self> {
        let mut found = Vec::new();
        for schema in &self.subschemas {
            match schema["properties"].get(key) {
                Some(property) => found.push(property),
                None => {
                    found.extend(schema.get("additionalProperties"));
                    found.extend(schema.get("unevaluatedProperties"));
                }
            }
            found.extend(values(&schema["patternProperties"]));
        }
        Self::gather(self.root, found, self.is_exact)
    }

    /// Those of this array's element.
    pub(super) fn element(&self, index: usize) -> Option<Self> {
        if self.keyword("uniqueItems").any(|unique| unique == true) {
            return None;
        }
        let mut found = Vec::new();
        for key in ["prefixItems", "items", "additionalItems", "unevaluatedItems", "contains"] {
            found.extend(self.keyword(key).filter_map(|schema| match schema {
                Value::Array(tuple) => tuple.get(index),
                schema => Some(schema),
            }));
        }
        Self::gather(self.root, found, self.is_exact || self.has("contains"))
    }

    /// How many of this array's first elements must stay. `None` means all of them.
    pub(super) fn required_elements(&self) -> Option<usize> {
        let least = self.keyword("minItems").filter_map(Value::as_f64).fold(0.0, f64::max);
        (!self.is_exact && !self.has("contains")).then_some(least as usize)
    }

    /// The members of this object that must stay. `None` means all of them.
    pub(super) fn required_members(&self) -> Option<HashSet<&'a str>> {
        let names = self.keyword("required").filter_map(Value::as_array).flatten();
        let is_known = !self.is_exact && !NEED_MEMBERS.iter().any(|key| self.has(key));
        is_known.then(|| names.filter_map(Value::as_str).collect())
    }

    /// Whether `text` may take this string's place.
    pub(super) fn admits_text(&self, text: &str) -> bool {
        !self.subschemas.iter().any(|schema| has_form(schema)) && self.admits_but_for_form(text)
    }

    /// Likewise for base64. Where a schema says that a string is base64, its pattern is taken to
    /// say only that.
    pub(super) fn admits_base64(&self, text: &str) -> bool {
        let is_met = |schema: &&Value| !has_form(schema) || (is_base64(schema) && !self.is_exact);
        self.subschemas.iter().all(is_met) && self.admits_but_for_form(text)
    }

    fn admits_but_for_form(&self, text: &str) -> bool {
        if self.is_exact {
            return !["const", "enum", "minLength", "maxLength"].iter().any(|key| self.has(key));
        }
        let len = text.chars().count() as f64;
        let mut choices = self.keyword("enum").filter_map(Value::as_array);
        self.keyword("const").all(|only| only == text)
            && choices.all(|choices| choices.iter().any(|choice| choice == text))
            && self.keyword("minLength").filter_map(Value::as_f64).all(|least| len >= least)
            && self.keyword("maxLength").filter_map(Value::as_f64).all(|most| len <= most)
    }

    /// Adds all that `pending` bring to bear on the same value.
    fn gather(root: &'a Value, mut pending: Vec<&'a Value>, mut is_exact: bool) -> Option<Self> {
        let mut subschemas: Vec<&Value> = Vec::new();
        while let Some(schema) = pending.pop() {
            if !schema.is_object() || subschemas.iter().any(|&seen| std::ptr::eq(seen, schema)) {
                continue;
            }
            if subschemas.len() + pending.len() >= MAX_SUBSCHEMAS || is_opaque(root, schema) {
                return None;
            }
            subschemas.push(schema);
            if schema.get("$ref").is_some() {
                pending.push(referent(root, schema)?);
            }
            for key in ["allOf", "anyOf", "oneOf"] {
                pending.extend(schema[key].as_array().into_iter().flatten());
            }
            pending.extend(["not", "if", "then", "else"].iter().filter_map(|key| schema.get(key)));
            pending.extend(values(&schema["dependentSchemas"]));
            pending.extend(values(&schema["dependencies"]));
            is_exact |= schema.get("not").is_some()
                || schema.get("if").is_some()
                || schema["oneOf"].as_array().is_some_and(|branches| may_overlap(root, branches));
        }
        Some(Self { root, subschemas, is_exact })
    }

    fn keyword(&self, key: &str) -> impl Iterator<Item = &'a Value> {
        self.subschemas.iter().filter_map(move |schema| schema.get(key))
    }

    fn has(&self, key: &str) -> bool {
        self.keyword(key).next().is_some()
    }
}

/// Whether it refers to what cannot be found here, or spells out a whole array or object.
fn is_opaque(root: &Value, schema: &Value) -> bool {
    let is_own_id = |key: &str| key == "$id" && std::ptr::eq(root, schema);
    let mut choices = schema["enum"].as_array().into_iter().flatten().chain(schema.get("const"));
    OPAQUE.iter().any(|key| schema.get(key).is_some() && !is_own_id(key))
        || choices.any(|choice| choice.is_array() || choice.is_object())
}

fn referent<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    root.pointer(schema["$ref"].as_str()?.strip_prefix('#')?)
}

fn values(map: &Value) -> impl Iterator<Item = &Value> {
    map.as_object().into_iter().flat_map(|map| map.values())
}

/// Whether it says how a string is spelled. No validator checks the formats that are excepted.
fn has_form(schema: &Value) -> bool {
    let is_checked = |format: &Value| format != "binary" && format != "password";
    schema.get("pattern").is_some()
        || schema.get("format").is_some_and(is_checked)
        || is_base64(schema)
}

fn is_base64(schema: &Value) -> bool {
    schema["contentEncoding"] == "base64"
        || ["base64", "base64url", "byte"].iter().any(|format| schema["format"] == *format)
}

/// Whether a value could meet two of the branches. If not, `oneOf` means no more than `anyOf`.
fn may_overlap(root: &Value, branches: &[Value]) -> bool {
    if branches.len() > MAX_COMPARED {
        return true;
    }
    let branches: Vec<&Value> =
        branches.iter().map(|branch| referent(root, branch).unwrap_or(branch)).collect();
    let overlaps_earlier =
        |index| branches[..index].iter().any(|earlier| !are_disjoint(earlier, branches[index]));
    (0..branches.len()).any(overlaps_earlier)
}

/// Whether they differ in their type, or in the constant of a member that must be there.
fn are_disjoint(first: &Value, second: &Value) -> bool {
    let differ = |first: &Value, second: &Value| match (first.as_str(), second.as_str()) {
        (Some(first), Some(second)) => first != second,
        _ => false,
    };
    let is_tag =
        |key: &str| differ(&first["properties"][key]["const"], &second["properties"][key]["const"]);
    let has_tag = |schema: &Value| {
        let required = schema["required"].as_array().into_iter().flatten();
        schema["type"] == "object"
            && required.take(MAX_COMPARED).filter_map(Value::as_str).any(is_tag)
    };
    differ(&first["type"], &second["type"]) || has_tag(first) || has_tag(second)
}
