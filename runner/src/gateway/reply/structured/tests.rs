//! What is shortened is held to a real validator.

use std::sync::atomic::{AtomicUsize, Ordering};

use rand::RngExt;
use serde_json::{Map, Value, json};

use super::Shortened;
use crate::json::Json;
use crate::testing::{Rng, pick, seeded};

const NOTICE: &str = "[Too large.]";
const ROOM: u64 = 1024;
const LIMIT: u64 = 3000;

fn is_valid(schema: &Value, data: &Value) -> bool {
    let mut compiler = boon::Compiler::new();
    let mut schemas = boon::Schemas::new();
    compiler.enable_format_assertions();
    compiler.enable_content_assertions();
    compiler.add_resource("urn:schema", schema.clone()).unwrap();
    let compiled = compiler.compile("urn:schema", &mut schemas).unwrap();
    schemas.validate(data, compiled).is_ok()
}

/// The shortened data, which is valid, and what is said of it.
#[track_caller]
fn shorten(schema: &Value, data: &Value) -> Option<(Value, String)> {
    assert!(is_valid(schema, data), "the test's own data is not valid: {schema}");
    let shortened = Shortened::of(&Json::of(data), schema, NOTICE, ROOM, LIMIT)?;
    let short: Value = shortened.json.parse().unwrap();
    assert!(shortened.json.len() <= LIMIT);
    assert!(is_valid(schema, &short), "{schema}\n{short}");
    assert_eq!(shortened.changes.is_empty(), short == *data);
    let changes: Vec<_> = shortened.changes.iter().map(ToString::to_string).collect();
    Some((short, changes.join("; ")))
}

fn requiring(schema: Value) -> Value {
    json!({ "type": "object", "properties": { "a": schema }, "required": ["a"] })
}

#[test]
fn the_usual_schemas_allow_a_shorter_value() {
    let long = json!("AAAA".repeat(2000));
    let rows = json!(vec![json!({ "id": 1, "name": "x".repeat(80) }); 500]);
    let row = json!({ "type": "object", "required": ["id", "name"] });
    let tagged = |tag: &str| json!({ "type": "object", "properties": { "kind": { "const": tag } }, "required": ["kind", "rows"] });
    let map: Map<_, _> = (0..5000).map(|index| (format!("key{index}"), json!(index))).collect();
    for (schema, value, said) in [
        (json!({ "type": "string", "minLength": 1 }), &long, "/a was replaced"),
        (json!({ "anyOf": [{ "type": "string" }, { "type": "null" }] }), &long, "/a was replaced"),
        (json!({ "contentEncoding": "base64", "pattern": "^[A-Z]*$" }), &long, "/a was replaced"),
        (json!({ "items": row }), &rows, "/a has only its first 10 items"),
        (json!({ "items": row, "minItems": 20 }), &rows, "/a has only its first 20 items"),
        (json!({ "items": { "$ref": "#/properties/a" } }), &json!([[long]]), "/a/0/0 was replaced"),
        (json!({ "items": { "pattern": "^A+$" } }), &json!(["A", long]), "only its first 1 items"),
        (json!({ "required": ["key4999"] }), &json!(map), "/a lacks 49"),
        (
            json!({ "oneOf": [tagged("one"), tagged("two")] }),
            &json!({ "kind": "two", "rows": rows }),
            "/a/rows has only",
        ),
    ] {
        let shortened = shorten(&requiring(schema.clone()), &json!({ "a": value, "total": 500 }));
        let (short, changes) = shortened.unwrap_or_else(|| panic!("{schema}"));
        assert!(changes.contains(said), "{schema}: {changes}");
        assert_eq!(short["total"], 500, "{schema}");
    }
}

#[test]
fn a_required_value_that_its_schema_pins_has_no_shorter_form() {
    let long = json!("A".repeat(8000));
    let numbers = json!(vec![1; 8000]);
    for (schema, value) in [
        (json!({ "pattern": "^A+$" }), &long),
        (json!({ "minLength": 8000 }), &long),
        (json!({ "const": long }), &long),
        (json!({ "format": "uri" }), &json!(format!("data:,{}", "A".repeat(8000)))),
        (json!({ "minItems": 8000 }), &numbers),
        (json!({ "contains": { "const": 1 } }), &numbers),
        (json!({ "not": { "maxItems": 7000 } }), &numbers),
        (json!({ "oneOf": [{ "type": "array" }, { "maxItems": 7000 }] }), &numbers),
    ] {
        assert_eq!(shorten(&requiring(schema.clone()), &json!({ "a": value })), None, "{schema}");
        let optional = json!({ "properties": { "a": schema } });
        let (short, changes) = shorten(&optional, &json!({ "a": value, "b": 1 })).unwrap();
        assert_eq!((short, &*changes), (json!({ "b": 1 }), "it lacks 1 of its members"));
    }
}

#[test]
fn a_schema_cannot_send_the_search_round_in_circles_or_elsewhere() {
    let data = Json::of(&json!({ "a": "A".repeat(8000) }));
    let shortens = |schema: &Value| Shortened::of(&data, schema, NOTICE, ROOM, LIMIT).is_some();
    let chain = |len: usize| {
        let links = (1..=len).map(|next| json!({ "$ref": format!("#/chain/{next}") }));
        json!({ "$ref": "#/chain/0", "chain": links.chain([json!({})]).collect::<Value>() })
    };
    assert!(shortens(&json!({ "anyOf": [{ "$ref": "#" }, { "$ref": "#" }] })));
    assert!(shortens(&chain(254)));
    assert!(!shortens(&chain(255)));
    assert!(!shortens(&json!({ "$ref": "other.json" })));
}

#[test]
fn only_so_deep_and_so_many_values_are_opened() {
    let long = json!("A".repeat(4000));
    let nested = |depth| (0..depth).fold(long.clone(), |inner, _| json!([inner]));
    let schema = json!({ "minItems": 1, "items": { "$ref": "#" } });
    assert!(shorten(&schema, &nested(31)).is_some());
    assert!(shorten(&schema, &nested(32)).is_none());

    let many = Json::of(&vec![&long; 1024]);
    let shortened = Shortened::of(&many, &json!({ "minItems": 1024 }), NOTICE, ROOM, u64::MAX);
    assert_eq!(shortened.unwrap().changes.len(), 1023);
}

fn random_data(rng: &mut Rng, depth: u32) -> Value {
    match rng.random_range(0..if depth == 0 { 2 } else { 5 }) {
        0 => json!(pick(rng, &["one", "two"])),
        1 => json!("A".repeat(pick(rng, &[600, 4000]))),
        2 => (0..pick(rng, &[1, 3, 6])).map(|_| random_data(rng, depth - 1)).collect(),
        _ => json!({ "a": random_data(rng, depth - 1), "b": random_data(rng, depth - 1) }),
    }
}

fn random_schema(rng: &mut Rng, depth: u32) -> Value {
    let mut schema = Map::new();
    for _ in 0..rng.random_range(1..4) {
        let choice = rng.random_range(0..if depth == 0 { 10 } else { 22 });
        let number = pick(rng, &[1, 2, 3]);
        let name = pick(rng, &["a", "b"]);
        let kind = pick(rng, &["object", "array", "string"]);
        let mut inner = || random_schema(rng, depth - 1);
        let (key, value) = match choice {
            0 => ("type", json!(kind)),
            1 => ("required", json!([name])),
            2 => ("minItems", json!(number)),
            3 => ("maxItems", json!(number)),
            4 => ("minLength", json!(number * 200)),
            5 => ("maxLength", json!(number * 200)),
            6 => ("pattern", json!("^[A-Za-z]+$")),
            7 => ("uniqueItems", json!(true)),
            8 => ("minProperties", json!(number)),
            9 => ("dependentRequired", json!({ "a": ["b"], "b": ["a"] })),
            10 | 11 => ("properties", json!({ name: inner() })),
            12 => ("patternProperties", json!({ name: inner() })),
            13 => (["additionalProperties", "unevaluatedProperties"][number % 2], inner()),
            14 => (["items", "unevaluatedItems"][number % 2], inner()),
            15 => ("prefixItems", json!([inner()])),
            16 => ("contains", inner()),
            17 => ("not", inner()),
            18 => ("allOf", json!([{ "if": inner(), "then": inner(), "else": inner() }])),
            19 => ("dependentSchemas", json!({ name: inner() })),
            _ => (["allOf", "anyOf", "oneOf"][number - 1], json!([inner(), inner()])),
        };
        schema.insert(key.into(), value);
    }
    schema.into()
}

#[test]
fn whatever_met_a_schema_still_meets_it_when_it_has_been_shortened() {
    let changed = AtomicUsize::new(0);
    seeded(1500, |rng| {
        let schema = random_schema(rng, 2);
        let data = random_data(rng, 2);
        if is_valid(&schema, &data)
            && shorten(&schema, &data).is_some_and(|(short, _)| short != data)
        {
            changed.fetch_add(1, Ordering::Relaxed);
        }
    });
    assert!(changed.into_inner() > 200);
}
