//! What a model reads about a guest: its instructions, and how its tools are described.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::List;
use super::schema::Definition;
use crate::json::Json;

/// The members of a tool that a model reads, or that a client decides by whether to ask the user.
const MEMBERS: [&str; 5] = ["title", "description", "inputSchema", "outputSchema", "annotations"];

#[derive(Clone, Default, Deserialize, Hash, PartialEq, Serialize)]
pub(crate) struct Descriptions {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    /// By the guest's own names.
    pub tools: BTreeMap<String, Map<String, Value>>,
}

impl Descriptions {
    /// All of the text goes through `mask`, since a lock is shared.
    pub(crate) fn new<'a>(
        instructions: Option<&str>,
        tools: impl Iterator<Item = &'a Definition>,
        mask: &impl Fn(&str) -> String,
    ) -> Self {
        let describe = |tool: &Definition| {
            let member = |key: &&str| {
                let mut value = tool.fields.get_as(key)?;
                mask_strings(&mut value, mask);
                Some(((*key).to_owned(), value))
            };
            (tool.name.clone(), MEMBERS.iter().filter_map(member).collect())
        };
        Self { instructions: instructions.map(mask), tools: tools.map(describe).collect() }
    }

    /// `tool` as it is described here, if it is.
    pub(crate) fn impose_on(&self, tool: &Definition) -> Option<Definition> {
        let (described, mut fields) = (self.tools.get(&tool.name)?, tool.fields.clone());
        for key in MEMBERS {
            match described.get(key) {
                Some(value) => fields.set(key, Json::of(value)),
                None => drop(fields.remove(key)),
            }
        }
        Definition::new(List::Tools, &fields.to_json()).ok()
    }

    /// Takes the words of `locked` wherever these differ only by naming the local time `zone` in
    /// place of another. A lock is shared between machines, and a machine travels.
    pub(crate) fn overlook_zone(&mut self, zone: &str, locked: &Self) {
        if let (Some(own), Some(other)) = (&mut self.instructions, &locked.instructions)
            && differs_only_in_zone(own, zone, other)
        {
            own.clone_from(other);
        }
        for (name, own) in &mut self.tools {
            if let Some(other) = locked.tools.get(name)
                && differs_only_in_zone(&sorted_text(own), zone, &sorted_text(other))
            {
                own.clone_from(other);
            }
        }
    }

    /// The same, with `new` wherever its text has `old`.
    pub(crate) fn replacing(&self, old: &str, new: &str) -> Self {
        let replace = |text: &str| text.replace(old, new);
        let mut tools = self.tools.clone();
        tools
            .values_mut()
            .flat_map(Map::values_mut)
            .for_each(|value| mask_strings(value, &replace));
        Self { instructions: self.instructions.as_deref().map(replace), tools }
    }

    /// Takes the words of `locked` wherever `respelled`, which is another way to write these, has them.
    pub(crate) fn agree_with(&mut self, locked: &Self, respelled: &Self) {
        if respelled.instructions == locked.instructions {
            self.instructions.clone_from(&locked.instructions);
        }
        for (name, tool) in &respelled.tools {
            if locked.tools.get(name) == Some(tool) {
                self.tools.insert(name.clone(), tool.clone());
            }
        }
    }

    /// A phrase for what `offered` has that these do not, if it has anything.
    pub(crate) fn news_in(&self, offered: &Self) -> Option<String> {
        const NAMED: usize = 3;
        let changed =
            offered.tools.iter().filter(|(name, tool)| self.tools.get(*name) != Some(tool));
        let mut names: Vec<_> = changed.map(|(name, _)| Json::of(name).to_string()).collect();
        if names.len() > NAMED {
            let others = format!("{} more tools", names.split_off(NAMED).len());
            names.push(others);
        }
        if offered.instructions.is_some() && offered.instructions != self.instructions {
            names.push("its instructions".into());
        }
        (!names.is_empty()).then(|| names.join(", "))
    }
}

fn sorted_text(tool: &Map<String, Value>) -> String {
    let mut tool = Value::Object(tool.clone());
    tool.sort_all_objects();
    tool.to_string()
}

fn differs_only_in_zone(text: &str, zone: &str, other: &str) -> bool {
    let is_in_word = |letter: char| letter.is_ascii_alphanumeric() || "/_+-".contains(letter);
    let words = |text| str::split(text, |letter| !is_in_word(letter)).collect::<Vec<_>>();
    let is_zone = |word: &str| word == "UTC" || word.contains('/');
    let mut pairs = words(text).into_iter().zip(words(other));
    text.replace(is_in_word, "") == other.replace(is_in_word, "")
        && pairs.all(|(own, other)| own == other || (own == zone && is_zone(other)))
}

fn mask_strings(value: &mut Value, mask: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = mask(text),
        Value::Array(items) => items.iter_mut().for_each(|item| mask_strings(item, mask)),
        Value::Object(members) => members.values_mut().for_each(|item| mask_strings(item, mask)),
        _ => {}
    }
}
