//! The rewriting of large results, and the mapping of names.

use std::sync::LazyLock;
use std::time::Duration;

use serde_json::{Value, json};

use crate::gateway::Method;
use crate::gateway::reply::offload::Offload;
use crate::json::{Json, Object};
use crate::protocol::{Revision, names};
use crate::store::artifact::{Limits, Store};

const KINDS: [&str; 5] = ["text", "image", "audio", "resource", "other"];
const KEYS: [&str; 10] = [
    "text",
    "data",
    "blob",
    "uri",
    "mimeType",
    "name",
    "role",
    "annotations",
    "description",
    "_meta",
];

/// A key, a text, and how many times that is repeated.
type Member = (u8, String, u8);

/// A result. Each block is a kind and its members.
#[derive(Debug, arbitrary::Arbitrary)]
pub struct Large {
    method: u8,
    revision: u8,
    budget: u8,
    blocks: Vec<(u8, Vec<Member>)>,
}

/// What comes out fits, is JSON, and still leads to every piece of text that went in.
pub fn rewriter(Large { method, revision, budget, blocks }: Large) {
    static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
    let store =
        Store::new(FOLDER.path(), Limits { quota: 1 << 30, expiry: Duration::from_secs(600) })
            .unwrap();
    let (method, key) = match method % 3 {
        0 => (Method::Tool("t".into()), "content"),
        1 => (Method::Prompt("p".into()), "messages"),
        _ => (Method::Resource("r://r".into()), "contents"),
    };
    let mut texts = Vec::new();
    let element = |(kind, members): &(u8, Vec<Member>)| {
        let member = |(key, text, times): &Member| {
            (KEYS[usize::from(*key) % KEYS.len()], text.repeat(usize::from(*times) * 4))
        };
        let (kind, mut block) = (
            KINDS[usize::from(*kind) % KINDS.len()],
            members.iter().map(member).collect::<Value>(),
        );
        texts.extend(block["text"].as_str().map(String::from));
        if key == "contents" {
            return block;
        } else if kind == "resource" {
            block = json!({ "resource": block });
        }
        block["type"] = kind.into();
        if key == "messages" { json!({ "role": "user", "content": block }) } else { block }
    };
    let result = Object::default()
        .with(key, Json::of(&blocks.iter().take(8).map(element).collect::<Value>()));
    let (revision, budget) =
        (Revision::ALL[usize::from(revision) % 5], 3000 + 64 * u64::from(budget));
    if result.len() <= budget {
        return;
    }
    let short = Offload {
        store: &store,
        method: &method,
        output_schema: None,
        revision,
        budget,
        picture_deadline: std::time::Instant::now(),
    }
    .result(&result)
    .unwrap();
    assert!(short.len() <= budget);
    let sent = short.to_json().parse::<Value>().unwrap().to_string();
    let linked = store.list().unwrap().into_iter().filter(|it| sent.contains(&it.id.uri()));
    let stored: Vec<_> = linked
        .map(|it| String::from_utf8_lossy(&std::fs::read(it.path).unwrap()).into_owned())
        .collect();
    for text in texts {
        let quoted = json!(text).to_string();
        assert!(
            stored.contains(&text) || stored.iter().chain([&sent]).any(|it| it.contains(&quoted))
        );
    }
    store.prune(true).unwrap();
}

pub fn names([guest, tool, other_guest, other_tool]: [&str; 4]) {
    names::fit(guest, tool);
    let name = names::published(guest, tool);
    assert!(name.len() <= 48 && name.starts_with(|c: char| c.is_ascii_alphabetic()));
    assert!(name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)));
    assert!(names::could_publish(guest, &name));
    if name == names::published(other_guest, other_tool) {
        assert_eq!((names::prefix(guest), tool), (names::prefix(other_guest), other_tool));
    }
}
