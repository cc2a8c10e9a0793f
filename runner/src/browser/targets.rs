//! Which of the browser's targets a guest may see. The browser's own pages are targets too, and can
//! read files and change settings.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::Error;
use super::command::{Command, Refusal};

const MAX_TARGETS: usize = 4096;

/// How the address of a web page begins. A page that could not be loaded has the last.
const WEB: [&str; 7] =
    ["http:", "https:", "data:", "blob:", "about:blank", "about:srcdoc", "chrome-error:"];

/// How the address of a page begins that the browser makes itself, from its own files or the user's.
const OWN: [&str; 7] =
    ["about:", "chrome", "devtools:", "edge", "extension:", "file", "view-source:"];

#[derive(Default)]
pub(super) struct Targets {
    /// By their ids.
    hidden: HashSet<String>,
    /// Each session that the guest has been told of, with its target. It can use no other.
    sessions: HashMap<String, String>,
}

impl Targets {
    pub(super) fn judge(&self, command: &Command) -> Result<(), Refusal> {
        let target: Option<String> = command.param("targetId")?;
        let is_hidden = target.is_some_and(|target| self.hidden.contains(&target));
        if is_hidden || !self.shows_session(command.session.as_deref()) {
            return Err(Refusal::HiddenTarget);
        }
        Ok(())
    }

    /// The pipe itself is a session with no id.
    pub(super) fn shows_session(&self, session: Option<&str>) -> bool {
        session.is_none_or(|session| {
            self.sessions.get(session).is_some_and(|target| !self.hidden.contains(target))
        })
    }

    pub(super) fn shows(&self, target: &str) -> bool {
        !self.hidden.contains(target)
    }

    pub(super) fn has_sessions_with(&self, target: &str) -> bool {
        self.sessions.values().any(|own| own == target)
    }

    /// Takes in what the browser says of a target. Returns whether the guest may see it. One that
    /// has been hidden stays so.
    pub(super) fn observe(&mut self, info: &Value) -> Result<bool, Error> {
        let (Some(id), Some(url)) = (info["targetId"].as_str(), info["url"].as_str()) else {
            return Ok(false);
        };
        let is_web = url.is_empty() || WEB.iter().any(|start| url.starts_with(start));
        // A page that follows a `mailto:` link or its like shows only that this is blocked.
        let is_blocked_link =
            self.has_sessions_with(id) && !OWN.iter().any(|start| url.starts_with(start));
        if !(is_web || is_blocked_link) || info["type"] == "browser_ui" {
            self.hidden.insert(id.into());
            self.check_count()?;
        }
        Ok(self.shows(id))
    }

    pub(super) fn attach(&mut self, session: &str, target: &str) -> Result<(), Error> {
        self.sessions.insert(session.into(), target.into());
        self.check_count()
    }

    /// Returns whether the guest had been told of it.
    pub(super) fn detach(&mut self, session: &str) -> bool {
        self.sessions.remove(session).is_some()
    }

    fn check_count(&self) -> Result<(), Error> {
        if self.hidden.len().max(self.sessions.len()) > MAX_TARGETS {
            return Err(Error::TooManyTargets(MAX_TARGETS));
        }
        Ok(())
    }
}
