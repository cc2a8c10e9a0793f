//! With `--tool-search`, the two tools that stand for all of the guests'.

use std::sync::{Arc, LazyLock};

use bm25::{Document, Language, SearchEngineBuilder};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::gateway::context::RequestContext;
use crate::gateway::{Catalog, Item};
use crate::json::{Json, Object};
use crate::protocol::schema::Definition;
use crate::protocol::{Answer, List, Params, capabilities, content, meta};
use crate::{blocking, clock, text};

pub(super) const FIND_TOOLS: &str = "runner__find_tools";
pub(super) const CALL_TOOL: &str = "runner__call_tool";

const USUAL_COUNT: usize = 5;
const MAX_COUNT: usize = 25;

/// Of a query, and of what is searched of one tool.
const MAX_QUERY: usize = 1000;
const MAX_TEXT: usize = 4000;

/// How many times the words of a tool's name count, against those of its description.
const NAME_WEIGHT: usize = 3;

/// People and servers say the same few things in different words.
const SYNONYMS: [&[&str]; 8] = [
    &["create", "add", "new", "make"],
    &["delete", "remove", "erase", "drop"],
    &["update", "edit", "change", "modify"],
    &["get", "read", "retrieve", "fetch", "show"],
    &["search", "find", "query", "look"],
    &["send", "post"],
    &["directory", "folder"],
    &["repository", "repo"],
];

static CALLER: LazyLock<Arc<Item>> = LazyLock::new(|| {
    own_tool(&json!({
        "name": CALL_TOOL,
        "description": format!("Calls a tool that {FIND_TOOLS} has found, and gives its result."),
        "inputSchema": {
            "type": "object",
            "properties": {
                "name": { "type": "string", "description": "The tool's name, as it was found." },
                "arguments": { "type": "object", "description": "What its inputSchema asks for.", "additionalProperties": true },
            },
            "required": ["name"],
        },
    }))
});

#[derive(Deserialize)]
struct Search {
    query: String,
    limit: Option<usize>,
}

/// What is listed in place of `all`. A client shows an app's view only for a tool that it has listed.
pub(super) fn listed(all: &[Arc<Item>], catalog: &Catalog, params: &Params) -> Vec<Arc<Item>> {
    let has_views =
        capabilities::has_views(&params.meta.object(meta::CAPABILITIES).unwrap_or_default());
    let stays = |tool: &&Arc<Item>| {
        let views = &tool.definition.views;
        tool.guest.is_none() || (has_views && !(views.uris.is_empty() && views.is_for_model))
    };
    let servers: Vec<_> = catalog.guests().iter().map(|member| &*member.name).collect();
    let finder = own_tool(&json!({
        "name": FIND_TOOLS,
        "description": format!(
            "Finds tools by what they do, and gives each one's name, description and inputSchema. Call one with {CALL_TOOL}. \
             If none fits, try other words. The tools are those of these servers: {}.",
            text::abridged(&servers.join(", "), MAX_QUERY)
        ),
        "inputSchema": {
            "type": "object",
            "properties": {
                "query": { "type": "string", "description": "A few English words for what the tool must do, with the server's name if you know it." },
                "limit": { "type": "integer", "minimum": 1, "maximum": MAX_COUNT, "description": format!("The most tools to give; {USUAL_COUNT} by default.") },
            },
            "required": ["query"],
        },
        "annotations": { "readOnlyHint": true, "openWorldHint": false },
    }));
    [finder, CALLER.clone()].into_iter().chain(all.iter().filter(stays).cloned()).collect()
}

impl RequestContext {
    pub(super) async fn find_tools(self, params: Params) -> Answer {
        let Some(Search { query, limit }) = params.fields.get_as("arguments") else {
            return Ok(content::tool_error(
                "Give `query` as text, and `limit`, if at all, as a whole number.",
            ));
        };
        let tenancy = self.gateway().settings.tenancy.as_ref();
        if let Some(Err(over)) = tenancy.map(|tenancy| tenancy.limiter.take(clock::now())) {
            return Ok(content::tool_error(&format!("There was no search, since {over}.")));
        }
        self.gateway().listed().await;
        let _turn = self.outbox.turn().await;
        let mut tools = self.gateway().catalog.borrow().list(List::Tools).to_vec();
        tools.retain(|tool| tool.guest.is_some() && tool.definition.views.is_for_model);
        let (count, budget) =
            (limit.unwrap_or(USUAL_COUNT).clamp(1, MAX_COUNT), self.format.budget);
        let found =
            blocking::run(move || present(&best_matches(&tools, &query, count), budget)).await;
        Ok(Object::default().with("content", Json::array([&content::text(&found)])))
    }

    /// Makes `params` those of a call to the tool that they name, and returns its name. Nothing else
    /// of the model's gets into them, so the call is then like any other.
    pub(super) fn unwrap_call(&self, params: &mut Params) -> Result<String, String> {
        let given = params.fields.object("arguments").unwrap_or_default();
        let name = given.string("name").ok_or("Give the tool's `name` as text.")?;
        let catalog = self.gateway().catalog.borrow();
        let is_known = match catalog.find(List::Tools, &name) {
            Some(tool) => tool.definition.views.is_for_model,
            None => !catalog.is_unknown(List::Tools, &name),
        };
        if !is_known {
            let name = Json::of(&text::abridged(&name, 200));
            return Err(format!("There is no tool {name}. Find one with {FIND_TOOLS}."));
        }
        let arguments = given.get("arguments").filter(|arguments| !arguments.is("null"));
        let arguments = arguments.cloned().unwrap_or(Json::literal("{}"));
        if !arguments.is_object() {
            return Err("Give `arguments` as an object, and not as text.".into());
        }
        params.fields.set("name", Json::of(&name));
        params.fields.set("arguments", arguments);
        Ok(name)
    }
}

fn own_tool(definition: &Value) -> Arc<Item> {
    let definition = Definition::new(List::Tools, &Json::of(definition));
    let definition = definition.expect("our own definitions are sound");
    Item::new(definition.name.as_str().into(), None, definition.into()).into()
}

/// By BM25, best first. A tool that is asked for by its very name comes before all others.
fn best_matches(tools: &[Arc<Item>], query: &str, count: usize) -> Vec<Arc<Item>> {
    let documents =
        tools.iter().enumerate().map(|(index, tool)| Document::new(index, text_of(tool)));
    let engine = SearchEngineBuilder::<usize>::with_documents(Language::English, documents).build();
    let mut results = engine.search(&plain_words(&text::abridged(query, MAX_QUERY)), None);
    // Tools that score the same would otherwise come in another order each time.
    results.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.document.id.cmp(&b.document.id)));
    let is_named = |tool: &&Arc<Item>| [&*tool.name, &tool.definition.name].contains(&query.trim());
    let ranked = results.iter().map(|result| &tools[result.document.id]);
    let named = tools.iter().filter(is_named);
    named.chain(ranked.filter(|tool| !is_named(tool))).take(count).cloned().collect()
}

fn text_of(tool: &Item) -> String {
    let fields = &tool.definition.fields;
    let title = fields.string("title").or_else(|| fields.object("annotations")?.string("title"));
    let properties = fields.object("inputSchema").and_then(|schema| schema.object("properties"));
    let properties = properties.unwrap_or_default();
    let arguments =
        properties.members().map(|(name, _)| String::from_utf8_lossy(name).into_owned());
    let mut parts = vec![tool.guest.as_deref().unwrap_or_default().to_owned()];
    parts.extend(vec![tool.definition.name.clone(); NAME_WEIGHT]);
    parts.extend(title.into_iter().chain(arguments).chain(fields.string("description")));
    plain_words(&text::abridged(&parts.join(" "), MAX_TEXT))
}

/// Takes `createIssue` and `create_issue` apart, and puts one word for all that mean the same.
fn plain_words(text: &str) -> String {
    let mut words = Vec::new();
    for word in text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty())
    {
        let letters = word.char_indices().zip(word.chars().skip(1));
        let humps = letters.filter(|((_, this), next)| this.is_lowercase() && next.is_uppercase());
        let mut start = 0;
        for ((at, letter), _) in humps {
            words.push(&word[start..at + letter.len_utf8()]);
            start = at + letter.len_utf8();
        }
        words.push(&word[start..]);
        // `GitHub` is one word to those who ask for it.
        words.extend((start > 0).then_some(word));
    }
    let usual = |word: &str| {
        let word = word.to_lowercase();
        let same = SYNONYMS.iter().find(|same| same.contains(&word.trim_end_matches('s')));
        same.map_or(word, |same| same[0].to_owned())
    };
    words.into_iter().map(usual).collect::<Vec<_>>().join(" ")
}

/// A line of JSON for each, as far as they fit. Escaping them at worst doubles their length.
fn present(tools: &[Arc<Item>], budget: u64) -> String {
    let mut lines = Vec::new();
    let mut room = (budget / 2).saturating_sub(512);
    for tool in tools {
        let mut fields = Object::default().with("name", Json::of(&*tool.name));
        for key in ["description", "inputSchema", "annotations"] {
            if let Some(value) = tool.definition.fields.get(key) {
                fields.set(key, value.clone());
            }
        }
        let Some(left) = room.checked_sub(fields.len() + 1) else {
            lines.push("More tools match, but do not fit --max-inline.".into());
            break;
        };
        room = left;
        lines.push(
            String::from_utf8_lossy(&fields.to_json().load().unwrap_or_default()).into_owned(),
        );
    }
    if lines.is_empty() { "No tool matches. Try other words.".into() } else { lines.join("\n") }
}
