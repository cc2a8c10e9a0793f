//! A server's arguments and variables, each by the name that the server knows it under.

use crate::clients::Filled;

/// The name of an argument that belongs to no flag.
pub(super) const POSITIONAL: &str = "*";

pub(super) struct Input {
    /// A variable's name, a flag such as `--db-path`, or [`POSITIONAL`].
    pub name: String,
    /// It is empty for a flag by itself.
    pub value: Filled,
    pub kind: Kind,
    /// The value as the entry has it.
    pub written: String,
}

#[derive(PartialEq)]
pub(super) enum Kind {
    Variable,
    /// A flag's own word.
    Flag,
    /// `--flag=value`.
    Attached,
    /// A word that is no flag. It is named after a flag before it, though that may take no value.
    Word,
}

impl Input {
    pub(super) fn variable(name: &str, written: &str, fill: impl Fn(&str) -> Filled) -> Self {
        Self {
            name: name.into(),
            value: fill(written),
            kind: Kind::Variable,
            written: written.into(),
        }
    }

    /// One for each word.
    pub(super) fn arguments(words: &[String], fill: impl Fn(&str) -> Filled) -> Vec<Self> {
        let mut inputs: Vec<Self> = Vec::new();
        for word in words {
            let flag = inputs.last().filter(|last| last.kind == Kind::Flag && last.name != "--");
            let (name, written, kind) = match word.split_once('=') {
                Some((flag, value)) if word.starts_with('-') => (flag, value, Kind::Attached),
                _ if word.starts_with('-') => (word.as_str(), "", Kind::Flag),
                _ => (flag.map_or(POSITIONAL, |flag| &flag.name), word.as_str(), Kind::Word),
            };
            inputs.push(Self {
                name: name.into(),
                value: fill(written),
                kind,
                written: written.into(),
            });
        }
        inputs
    }

    /// Whether it has a value, though that may be known only to the client.
    pub(super) fn is_set(&self) -> bool {
        self.value != Filled::Fixed(String::new())
    }

    pub(super) fn is_given(&self) -> bool {
        self.is_set() || self.kind == Kind::Flag
    }

    /// The whole word, if this is an argument whose value is now `value`.
    pub(super) fn word_with(&self, value: &str) -> String {
        match self.kind {
            Kind::Flag => self.name.clone(),
            Kind::Attached => format!("{}={value}", self.name),
            Kind::Variable | Kind::Word => value.into(),
        }
    }

    /// What to call it in a message.
    pub(super) fn title(&self) -> String {
        if self.name == POSITIONAL { "an argument".into() } else { self.name.clone() }
    }

    /// Whether the last word of its name is one of these, which are in lower case.
    pub(super) fn is_named(&self, endings: &[&str]) -> bool {
        let name = self.name.to_lowercase();
        endings.iter().any(|ending| name.ends_with(ending))
    }
}
