//! The hosts that an instance has reached and what it was refused, until they are logged, and what it lacked.

use std::fmt::Display;
use std::sync::Arc;

use parking_lot::Mutex;

use super::bindings::system::lacks::Role;
use super::lacks::Lacks;
use super::stage::Stage;
use super::witness::Witness;
use crate::grants::{Advice, Lacked, PortRule, Target};
use crate::recording::{Ending, Entry, Fact};
use crate::telemetry::history::Accesses;
use crate::telemetry::traces::OutgoingRequest;

/// Of each kind of news that is text.
const MAX_ITEMS: usize = 8;

const MAX_WARNED: usize = 64;

/// What has happened since the last look.
#[derive(Default)]
pub(crate) struct News {
    pub accesses: Accesses,
    /// A sentence for each thing that it tried to use and the sandbox lacks. The text is the guest's.
    pub used_lacks: Vec<String>,
    /// Sentences that the user must see, in the log and in a result.
    pub announcements: Vec<String>,
    /// The addresses of pages that it wants the user to open.
    pub pages: Vec<String>,
    pub requests: Vec<Arc<OutgoingRequest>>,
}

/// It is bounded: a guest that tries without end adds nothing to what the first few say.
#[derive(Default)]
pub(crate) struct AccessLog {
    pub(crate) advice: Advice,
    pub(super) witness: Option<Witness>,
    pending: Mutex<Option<Box<News>>>,
    lacks: Mutex<Lacks>,
    /// The warnings that it has given, which a pool of connections would otherwise repeat.
    warned: Mutex<Vec<String>>,
}

impl AccessLog {
    pub(crate) fn new(advice: Advice, witness: Option<Witness>) -> Self {
        Self { advice, witness, ..Self::default() }
    }

    /// Only the first ending counts.
    pub(crate) fn end_recording(&self, ending: impl FnOnce() -> Ending) {
        if let Some(Witness::Recorder(recorder)) = &self.witness {
            recorder.add(&Entry::End(ending()));
        }
    }

    /// Set if the guest is given what a recording has, and must reach nothing real.
    pub(super) fn stage(&self) -> Option<&Arc<Stage>> {
        match &self.witness {
            Some(Witness::Stage(stage)) => Some(stage),
            _ => None,
        }
    }

    pub(crate) fn take(&self) -> Option<Box<News>> {
        self.pending.lock().take()
    }

    pub(crate) fn reached(&self, target: impl Display) {
        if let Some(Witness::Recorder(recorder)) = &self.witness {
            recorder.note(&Fact::Reached(target.to_string()));
        }
        self.add(&Accesses { hosts: vec![target.to_string()], ..Accesses::default() });
    }

    pub(super) fn note_request(&self, request: &Arc<OutgoingRequest>) {
        let mut pending = self.pending.lock();
        let requests = &mut pending.get_or_insert_default().requests;
        if requests.len() < OutgoingRequest::MAX {
            requests.push(request.clone());
        }
    }

    pub(crate) fn unreached(&self, target: impl Display, cause: impl Display) {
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
    pub(crate) fn deny_without(&self, key: &'static str, value: impl Display, what: impl Display) {
        let value = value.to_string();
        if let Some(Witness::Recorder(recorder)) = &self.witness {
            recorder.note(&Fact::Denied(what.to_string()));
        } else if let Some(stage) = self.stage() {
            return stage.deny(what.to_string());
        }
        self.lacks.lock().deny(key, &value);
        let remedy = self.advice.grant(key, &value);
        self.deny(format!("{what}; the user can allow it with {remedy}"));
    }

    pub(super) fn deny_connection(&self, target: &Target) {
        self.deny_without("allow-tcp", target, format!("a TCP connection to {target}"));
    }

    /// Zero stands for whichever is free.
    pub(super) fn deny_port(&self, port: u16) {
        let what = if port == 0 { "a port".into() } else { format!("port {port}") };
        self.deny_without("allow-listen", PortRule::allowing(port), format!("{what} to listen on"));
    }

    pub(super) fn announce(&self, sentence: String) {
        push_if_new(
            &mut self.pending.lock().get_or_insert_default().announcements,
            sentence,
            MAX_ITEMS,
        );
    }

    /// Announces it, unless this instance has done so before.
    pub(super) fn warn_once(&self, sentence: String) {
        let mut warned = self.warned.lock();
        if !warned.contains(&sentence) {
            push_if_new(&mut warned, sentence.clone(), MAX_WARNED);
            self.announce(sentence);
        }
    }

    pub(super) fn offer_page(&self, address: &str) {
        push_if_new(
            &mut self.pending.lock().get_or_insert_default().pages,
            address.into(),
            MAX_ITEMS,
        );
    }

    pub(super) fn report_lack(&self, need: &str, advice: &str, role: Role) {
        self.lacks.lock().report(need, advice, role);
        if role == Role::Used {
            self.tell(Lacks::sentence(need, advice));
        }
    }

    /// Has the result of the call that is running say this, of something that the instance went without.
    pub(super) fn tell(&self, sentence: String) {
        push_if_new(
            &mut self.pending.lock().get_or_insert_default().used_lacks,
            sentence,
            MAX_ITEMS,
        );
    }

    /// The text in it is the guest's. `has_failed` says that the instance has exited in failure.
    pub(crate) fn lacked(&self, has_failed: bool) -> Lacked {
        self.lacks.lock().summary(has_failed)
    }

    fn add(&self, accesses: &Accesses) {
        self.lacks.lock().pass();
        self.pending.lock().get_or_insert_default().accesses.absorb(accesses);
    }
}

fn push_if_new(items: &mut Vec<String>, item: String, max: usize) {
    if items.len() < max && !items.contains(&item) {
        items.push(item);
    }
}
