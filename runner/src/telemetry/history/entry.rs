//! One line of the history.

use std::borrow::Cow;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// The most of each kind that are kept for one call.
const MAX_ACCESSES: usize = 16;

/// All that is known of a call so far. A later line with the same id takes its place.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Entry {
    pub id: String,
    /// When it arrived, in RFC 3339.
    pub time: String,
    /// `token:NAME` or `subject:NAME`, if the runner asks who is calling.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub caller: String,
    pub guest: String,
    /// MCP's, or else [`Entry::START`] or [`Entry::BACKGROUND`].
    pub method: Cow<'static, str>,
    /// The guest's own name for the tool or the prompt, or the URI of the resource.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// The beginning of their JSON text.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub arguments: String,
    pub outcome: Cow<'static, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<Cow<'static, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<f64>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub denials: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unreached: Vec<String>,
    /// The file that its instance was recorded in, if the call failed.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub recording: String,
}

/// The hosts that a guest has reached or has failed to, and what it has been refused.
#[derive(Clone, Default)]
pub(crate) struct Accesses {
    pub hosts: Vec<String>,
    /// Each completes the sentence "the runner denied ...".
    pub denials: Vec<String>,
    /// Each completes the sentence "the runner could not reach ...".
    pub unreached: Vec<String>,
}

impl Entry {
    /// The method of a start that failed.
    pub(crate) const START: &str = "start";
    /// The method of what a guest did while it had no call.
    pub(crate) const BACKGROUND: &str = "background";
    /// The outcome of a call that is still running, or whose runner was killed.
    pub(crate) const UNFINISHED: &str = "unfinished";

    pub(crate) fn arrived(&self) -> Option<SystemTime> {
        humantime::parse_rfc3339(&self.time).ok()
    }

    /// Whether it had any trouble.
    pub(crate) fn has_failed(&self) -> bool {
        !["ok", "input_required"].contains(&&*self.outcome) || self.troubles().next().is_some()
    }

    /// A phrase for each thing that it was denied or could not reach.
    pub(crate) fn troubles(&self) -> impl Iterator<Item = String> {
        troubles(&self.denials, &self.unreached)
    }
}

impl Accesses {
    pub(crate) fn is_empty(&self) -> bool {
        self.hosts.is_empty() && self.denials.is_empty() && self.unreached.is_empty()
    }

    /// Each completes the sentence "the runner ...".
    pub(crate) fn troubles(&self) -> impl Iterator<Item = String> {
        troubles(&self.denials, &self.unreached)
    }

    /// Adds what is new in `more`, as far as there is room, and returns that.
    pub(crate) fn absorb(&mut self, more: &Self) -> Self {
        let add = |known: &mut Vec<String>, more: &[String]| {
            let before = known.len();
            for item in more {
                if known.len() < MAX_ACCESSES && !known.contains(item) {
                    known.push(item.clone());
                }
            }
            known[before..].to_vec()
        };
        Self {
            hosts: add(&mut self.hosts, &more.hosts),
            denials: add(&mut self.denials, &more.denials),
            unreached: add(&mut self.unreached, &more.unreached),
        }
    }
}

fn troubles(denials: &[String], unreached: &[String]) -> impl Iterator<Item = String> {
    let denied = denials.iter().map(|what| format!("denied {what}"));
    denied.chain(unreached.iter().map(|what| format!("could not reach {what}")))
}
