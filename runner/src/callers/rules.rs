//! The `[callers.NAME]` tables of `runner.toml`, and what they come to for one caller.

use std::collections::BTreeSet;
use std::path::PathBuf;

use glob::Pattern;

use super::{Caller, CallerKind, RateLimit};

/// In place of a token's name or a subject.
pub(crate) const ANYBODY: &str = "*";

#[derive(Default)]
pub(crate) struct Rules(pub Vec<Rule>);

/// It fits a caller who is one of its tokens, subjects or groups, if it has any, and has all of its scopes.
#[derive(Default)]
pub(crate) struct Rule {
    /// Where it was written, to begin an error with.
    pub origin: String,
    pub tokens: Vec<String>,
    pub subjects: Vec<String>,
    pub groups: Vec<String>,
    pub scopes: Vec<String>,
    /// Those that it opens.
    pub guests: Option<Vec<Pattern>>,
    /// Of those guests' tools, the ones that it opens. `None` is all.
    pub allowed_tools: Option<Vec<Pattern>>,
    /// These three hold for every guest, whichever rule opens it.
    pub denied_tools: Vec<Pattern>,
    pub asked_tools: Vec<Pattern>,
    pub asks_for_writes: bool,
    pub rate_limit: Option<RateLimit>,
    pub secrets: Vec<OwnSecret>,
    pub reads_metrics: bool,
}

/// A variable of one guest that is read from a file of the caller's own.
pub(crate) struct OwnSecret {
    pub origin: String,
    pub guest: String,
    pub variable: String,
    /// Absolute. One of its names may have a placeholder for the caller's.
    pub file: PathBuf,
}

/// The rules that fit one caller.
pub(crate) struct Terms<'a> {
    caller: &'a Caller,
    fitting: Vec<&'a Rule>,
    /// Whether a guest is closed unless a rule opens it.
    is_restricted: bool,
}

/// Whether it is fit to go into a header, between quotes.
pub(crate) fn is_scope(text: &str) -> bool {
    let is_fit = |letter: char| letter.is_ascii_graphic() && !['"', '\\'].contains(&letter);
    !text.is_empty() && text.chars().all(is_fit)
}

impl Rules {
    pub(crate) fn terms_for<'a>(&'a self, caller: &'a Caller) -> Terms<'a> {
        Terms {
            caller,
            fitting: self.0.iter().filter(|rule| rule.fits(caller)).collect(),
            is_restricted: self.name_guests(),
        }
    }

    /// Until one does, every guest is open to every caller.
    pub(crate) fn name_guests(&self) -> bool {
        self.0.iter().any(|rule| rule.guests.is_some())
    }

    pub(crate) fn treat_alike(&self, one: &Caller, other: &Caller) -> bool {
        self.0.iter().all(|rule| rule.fits(one) == rule.fits(other))
    }

    pub(crate) fn scopes(&self) -> BTreeSet<&str> {
        self.0.iter().flat_map(|rule| &rule.scopes).map(String::as_str).collect()
    }

    /// The scopes that `caller` lacks, and with which a rule would open a guest to it.
    pub(crate) fn scopes_wanted_of(&self, caller: &Caller) -> BTreeSet<&str> {
        let could_open = |rule: &&Rule| rule.guests.is_some() && rule.names(caller);
        let scopes = self.0.iter().filter(could_open).flat_map(|rule| &rule.scopes);
        scopes.map(String::as_str).collect()
    }

    pub(crate) fn secrets(&self) -> impl Iterator<Item = &OwnSecret> {
        self.0.iter().flat_map(|rule| &rule.secrets)
    }
}

impl Rule {
    pub(crate) fn names_anybody(&self) -> bool {
        !(self.tokens.is_empty() && self.subjects.is_empty() && self.groups.is_empty())
    }

    pub(crate) fn tool_patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.allowed_tools.iter().flatten().chain(&self.denied_tools).chain(&self.asked_tools)
    }

    fn fits(&self, caller: &Caller) -> bool {
        self.names(caller) && self.scopes.iter().all(|scope| caller.scopes.contains(scope))
    }

    fn names(&self, caller: &Caller) -> bool {
        let names = match caller.kind {
            CallerKind::Token => &self.tokens,
            CallerKind::Subject => &self.subjects,
        };
        !self.names_anybody()
            || names.iter().any(|name| name == ANYBODY || *name == caller.name)
            || self.groups.iter().any(|group| caller.groups.contains(group))
    }

    fn opens(&self, guest: &str) -> bool {
        self.guests.iter().flatten().any(|pattern| pattern.matches(guest))
    }
}

impl<'a> Terms<'a> {
    pub(crate) fn open(&self, guest: &str) -> bool {
        let only = self.caller.only_guests.as_ref();
        only.is_none_or(|names| names.iter().any(|name| name == guest))
            && (!self.is_restricted || self.fitting.iter().any(|rule| rule.opens(guest)))
    }

    /// Whether rules decide which guests are open, and none of them is for this caller.
    pub(crate) fn shut_out(&self) -> bool {
        let opens_any = |rule: &&Rule| rule.guests.as_ref().is_some_and(|all| !all.is_empty());
        self.is_restricted && !self.fitting.iter().any(opens_any)
    }

    /// All that any rule opens of this guest's tools. `None` is all of them.
    pub(crate) fn allowed_tools(&self, guest: &str) -> Option<Vec<Pattern>> {
        let opening = self.fitting.iter().filter(|rule| rule.opens(guest));
        let lists: Option<Vec<_>> = opening.map(|rule| rule.allowed_tools.clone()).collect();
        lists.filter(|_| self.is_restricted).map(|lists| lists.concat())
    }

    pub(crate) fn denied_tools(&self) -> Vec<Pattern> {
        self.fitting.iter().flat_map(|rule| rule.denied_tools.clone()).collect()
    }

    pub(crate) fn asked_tools(&self) -> Vec<Pattern> {
        self.fitting.iter().flat_map(|rule| rule.asked_tools.clone()).collect()
    }

    pub(crate) fn ask_for_writes(&self) -> bool {
        self.fitting.iter().any(|rule| rule.asks_for_writes)
    }

    /// The most generous of those that are given.
    pub(crate) fn rate_limit(&self) -> Option<RateLimit> {
        self.fitting.iter().filter_map(|rule| rule.rate_limit).min_by_key(|limit| limit.interval())
    }

    /// In the order of the file. Of two for one variable, the later counts.
    pub(crate) fn secrets(&self, guest: &str) -> Vec<&'a OwnSecret> {
        let all = self.fitting.iter().flat_map(|rule| &rule.secrets);
        all.filter(|secret| secret.guest == guest).collect()
    }

    pub(crate) fn read_metrics(&self) -> bool {
        self.fitting.iter().any(|rule| rule.reads_metrics)
    }
}
