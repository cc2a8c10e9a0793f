//! The guests that are served, and what each caller gets of them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use glob::Pattern;

use super::Token;
use crate::callers::{ANYBODY, Caller, OwnSecret, Rules};
use crate::gateway::{Catalog, Status, Wanted};
use crate::guest::{CallerTools, Spec};
use crate::protocol::names;

/// Gives a guest one caller's secrets, or stand-ins for them if there is no caller. It blocks.
type WithSecrets = dyn Fn(&Spec, &[&OwnSecret], Option<&Caller>) -> Spec + Send + Sync;

/// One reading of the configuration.
pub(crate) struct Roster {
    pub guests: Vec<Wanted>,
    pub rules: Arc<Rules>,
    pub with_secrets: Box<WithSecrets>,
}

impl Roster {
    /// Whether [`Roster::guests_for`] and [`Roster::guests_on_trial`] block.
    pub(super) fn reads_files(&self) -> bool {
        self.rules.secrets().next().is_some()
    }

    pub(super) fn names_for(&self, caller: &Caller) -> Vec<String> {
        let terms = self.rules.terms_for(caller);
        self.names().filter(|name| terms.open(name)).map(String::from).collect()
    }

    pub(super) fn guests_for(&self, caller: &Caller) -> Vec<Wanted> {
        let terms = self.rules.terms_for(caller);
        let adapt = |shared: &Wanted| {
            let name = &shared.spec.sandbox.name;
            let mut spec = self.spec_with(&shared.spec, &terms.secrets(name), Some(caller));
            spec.tools.caller = CallerTools {
                allow: terms.allowed_tools(name).map(|all| self.patterns_about(name, all)),
                deny: self.patterns_about(name, terms.denied_tools()),
                ask: self.patterns_about(name, terms.asked_tools()),
                asks_for_writes: terms.ask_for_writes(),
            };
            let mut hasher = DefaultHasher::new();
            (shared.fingerprint, &spec).hash(&mut hasher);
            Wanted { spec, fingerprint: hasher.finish() }
        };
        self.guests.iter().filter(|guest| terms.open(&guest.spec.sandbox.name)).map(adapt).collect()
    }

    /// All of them, for finding out whether they start.
    pub(super) fn guests_on_trial(&self) -> Vec<Wanted> {
        let adapt = |shared: &Wanted| {
            let is_needed = |secret: &&OwnSecret| {
                secret.guest == shared.spec.sandbox.name && shared.spec.unmet.is_some()
            };
            let secrets: Vec<_> = self.rules.secrets().filter(is_needed).collect();
            Wanted { spec: self.spec_with(&shared.spec, &secrets, None), ..*shared }
        };
        self.guests.iter().map(adapt).collect()
    }

    /// Logs what is probably a mistake in the tokens, or in the rules about them.
    pub(super) fn warn_about(&self, tokens: &[Token]) {
        for Token { caller, .. } in tokens {
            let name = &caller.name;
            for guest in caller.only_guests.iter().flatten() {
                if !self.names().any(|served| served == guest) {
                    tracing::warn!(
                        "the token {name} names the guest `{guest}`, which is not served"
                    );
                }
            }
            let terms = self.rules.terms_for(caller);
            if terms.shut_out() && !terms.read_metrics() {
                tracing::warn!("no rule in [callers] opens a guest to the token {name}");
            }
        }
        for rule in &self.rules.0 {
            let is_known = |name: &&String| {
                *name == ANYBODY || tokens.iter().any(|token| token.caller.name == **name)
            };
            for name in rule.tokens.iter().filter(|name| !is_known(name)) {
                tracing::warn!("{}: there is no token `{name}`", rule.origin);
            }
        }
    }

    /// `catalog` is that of the guests on trial. A pattern with a slip in it denies nothing.
    pub(super) fn warn_of_unmatched_tools(&self, catalog: &Catalog) {
        let is_unlisted =
            catalog.guests().iter().any(|member| !matches!(member.status, Status::Listed));
        let unless = if is_unlisted { ", of the guests that have started" } else { "" };
        for rule in &self.rules.0 {
            for pattern in rule.tool_patterns() {
                let is_matched = catalog.guests().iter().any(|member| {
                    let mut names =
                        member.tools().map(|tool| &tool.definition.name).chain(&member.denied);
                    names.any(|name| member.guest.spec.tools.matches(pattern, name))
                });
                if !is_matched {
                    tracing::warn!("{}: no tool matches `{pattern}`{unless}", rule.origin);
                }
            }
        }
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.guests.iter().map(|guest| guest.spec.sandbox.name.as_str())
    }

    /// Leaves out those that name another guest, so that a change to them does not restart this one.
    fn patterns_about(&self, guest: &str, mut patterns: Vec<Pattern>) -> Vec<Pattern> {
        patterns.retain(|pattern| {
            let is_of = |guest| names::is_of(guest, pattern.as_str());
            is_of(guest) || !self.names().any(is_of)
        });
        patterns
    }

    fn spec_with(&self, shared: &Spec, secrets: &[&OwnSecret], caller: Option<&Caller>) -> Spec {
        if secrets.is_empty() {
            shared.clone()
        } else {
            (self.with_secrets)(shared, secrets, caller)
        }
    }
}
