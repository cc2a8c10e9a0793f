//! The hosts that an instance has reached and what it was refused, until they are logged.

use std::fmt::Display;

use parking_lot::Mutex;

use crate::grants::{Advice, Target};
use crate::telemetry::history::Accesses;

/// It is bounded: a guest that tries without end adds nothing to what the first few say.
#[derive(Default)]
pub(crate) struct AccessLog {
    pub(crate) advice: Advice,
    pending: Mutex<Option<Accesses>>,
}

impl AccessLog {
    pub(crate) fn new(advice: Advice) -> Self {
        Self { advice, pending: Mutex::default() }
    }

    pub(crate) fn take(&self) -> Option<Accesses> {
        self.pending.lock().take()
    }

    pub(crate) fn reached(&self, target: &Target) {
        self.add(&Accesses { hosts: vec![target.to_string()], ..Accesses::default() });
    }

    pub(crate) fn unreached(&self, target: &Target, cause: impl Display) {
        self.add(&Accesses {
            unreached: vec![format!("{target} ({cause})")],
            ..Accesses::default()
        });
    }

    /// `denial` completes the sentence "the runner denied ...".
    pub(crate) fn deny(&self, denial: String) {
        self.add(&Accesses { denials: vec![denial], ..Accesses::default() });
    }

    /// For what one setting would allow.
    pub(crate) fn deny_without(&self, key: &str, value: impl Display, what: impl Display) {
        let remedy = self.advice.grant(key, &value.to_string());
        self.deny(format!("{what}; the user can allow it with {remedy}"));
    }

    fn add(&self, accesses: &Accesses) {
        self.pending.lock().get_or_insert_default().absorb(accesses);
    }
}
