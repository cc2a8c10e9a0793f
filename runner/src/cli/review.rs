//! Shows how what a model would read of a guest has changed, and asks whether that is accepted.

use std::collections::BTreeSet;
use std::io::{self, Write};

use clap::Args;
use serde_json::{Map, Value};
use similar::{ChangeTag, TextDiff};

use super::{prompt, say};
use crate::protocol::Descriptions;

type Tool = Map<String, Value>;

#[derive(Args, Clone, Copy)]
pub(super) struct Review {
    /// Accept changes to the tools' descriptions without being asked
    #[arg(long, short)]
    pub yes: bool,

    /// Show the changes to the tools' schemas in full, and not only to their words
    #[arg(long)]
    pub schemas: bool,
}

impl Review {
    pub(super) fn accepts(
        self,
        guest: &str,
        old: Option<&Descriptions>,
        new: &Descriptions,
    ) -> io::Result<bool> {
        let Some(old) = old.filter(|old| *old != new) else { return Ok(true) };
        say(&format!("What a model reads of `{guest}` has changed:"))?;
        show("its instructions", old.instructions.clone(), new.instructions.clone())?;
        let names: BTreeSet<_> = old.tools.keys().chain(new.tools.keys()).collect();
        let mut tools: Vec<_> = names
            .into_iter()
            .map(|name| (name, old.tools.get(name), new.tools.get(name)))
            .collect();
        tools.retain(|(_, before, after)| before != after);
        // Words that have changed in a tool that is in use come before new tools.
        tools.sort_by_key(|(_, before, after)| (after.is_none(), before.is_none()));
        for (name, before, after) in &tools {
            show(&format!("the tool {name}"), before.map(words_of), after.map(words_of))?;
        }
        let mut reshaped = Vec::new();
        for (name, before, after) in tools {
            let Some(after) =
                after.map(shape_of).filter(|after| Some(after) != before.map(shape_of).as_ref())
            else {
                continue;
            };
            if self.schemas {
                show(&format!("the schemas of {name}"), before.map(shape_of), Some(after))?;
            } else if before.is_some() {
                reshaped.push(visible(name));
            }
        }
        if !reshaped.is_empty() {
            say(&format!(
                "  The schemas of {} have changed; --schemas shows how.",
                reshaped.join(", ")
            ))?;
        }
        self.agrees("Accept that?")
    }

    /// With no terminal, only `--yes` counts.
    pub(super) fn agrees(self, question: &str) -> io::Result<bool> {
        Ok(self.yes || (prompt::is_possible() && prompt::confirm(question)?))
    }
}

fn show(subject: &str, old: Option<String>, new: Option<String>) -> io::Result<()> {
    let mut out = io::stdout().lock();
    let verb = match (&old, &new) {
        _ if old == new => return Ok(()),
        (_, None) => return writeln!(out, "  Removed {}.", visible(subject)),
        (None, _) => "Added",
        _ => "Changed",
    };
    writeln!(out, "  {verb} {}:", visible(subject))?;
    let [old, new] = [old, new].map(|text| text.map(|text| text + "\n").unwrap_or_default());
    let difference =
        TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(&old, &new);
    for (index, group) in difference.grouped_ops(2).iter().enumerate() {
        if index > 0 {
            writeln!(out, "      ...")?;
        }
        for change in group.iter().flat_map(|step| difference.iter_changes(step)) {
            let sign = match change.tag() {
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
                ChangeTag::Equal => ' ',
            };
            writeln!(out, "    {sign} {}", visible(change.value().trim_end_matches('\n')))?;
        }
    }
    Ok(())
}

/// A line for each text in it that could tell a model what to do, wherever that is.
fn words_of(tool: &Tool) -> String {
    let mut lines = Vec::new();
    for (key, value) in tool {
        collect_words(key, key, value, &mut lines);
    }
    lines.join("\n")
}

fn collect_words(path: &str, key: &str, value: &Value, lines: &mut Vec<String>) {
    match value {
        Value::String(text) if is_words(key, text) => lines.push(format!("{path}: {text}")),
        Value::Array(items) => items.iter().for_each(|item| collect_words(path, key, item, lines)),
        Value::Object(members) => {
            for (name, member) in members {
                let inner =
                    if name == "properties" { path.into() } else { format!("{path}.{name}") };
                // An argument's name is read too, and may be all that asks for something.
                if key == "properties"
                    && path.starts_with("inputSchema")
                    && member["description"].is_null()
                {
                    lines.push(inner.clone());
                }
                collect_words(&inner, name, member, lines);
            }
        }
        // Hints such as `readOnlyHint` decide whether a client asks first.
        Value::Bool(hint) if path.starts_with("annotations") => {
            lines.push(format!("{path}: {hint}"))
        }
        _ => {}
    }
}

/// A type's name or one choice of an enum is not.
fn is_words(key: &str, text: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
    let is_one_word = text.len() <= 24 && text.chars().all(is_plain);
    ["description", "title"].contains(&key) || !(is_one_word || ["$ref", "$schema"].contains(&key))
}

/// All of it but its own title and description.
fn shape_of(tool: &Tool) -> String {
    let members = tool.iter().filter(|(_, value)| !value.is_string());
    members.map(|(key, value)| format!("{key}: {value:#}")).collect::<Vec<_>>().join("\n")
}

/// A model reads the characters that a terminal does not show, so those are spelled out.
fn visible(text: &str) -> String {
    let spell = |c: char| match c {
        '"' | '\'' | '\\' => c.to_string(),
        _ => c.escape_debug().to_string(),
    };
    text.chars().map(spell).collect()
}
