//! The one account of a call, which goes to the history, the metrics, the log and its span.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use super::call_name::CallName;
use super::history::{Accesses, Beginning, Entry, OpenEntry};
use super::metrics::{CallerCounts, Meters};
use super::traces::{OutgoingRequest, Span};
use super::{Approval, Outcome, Telemetry, masking};
use crate::callers::{Caller, CallerKind};
use crate::grants::{Grants, Secrets};
use crate::json::Object;
use crate::protocol::Id;
use crate::supervisor::Request;
use crate::{clock, text};

/// Of a tool's name or a URI, in the log and in a span.
const MAX_SUBJECT: usize = 200;

/// Observes the calls of one gateway.
pub(crate) struct Observer {
    pub telemetry: Arc<Telemetry>,
    /// Whether many clients share the gateway, over HTTP. Each call is then logged.
    is_shared: bool,
    caller: Option<KnownCaller>,
    /// Those of all its guests, since a model can carry one guest's to another.
    secrets: Mutex<Arc<Secrets>>,
}

struct KnownCaller {
    caller: Caller,
    label: Arc<str>,
    counts: Option<Arc<CallerCounts>>,
}

/// The guest that a call goes to.
pub(crate) struct Callee {
    pub name: Arc<str>,
    /// For its secrets.
    pub grants: Arc<Grants>,
    pub has_history: bool,
    pub meters: Option<Arc<Meters>>,
}

/// One round of a call. It is told of when it is dropped, as cancelled if it has not ended.
pub(crate) struct ObservedCall {
    name: CallName,
    arrived: Instant,
    outcome: Outcome,
    approval: Option<Approval>,
    entry: Option<OpenEntry>,
    /// One client on stdio usually has only the history, and is spared the rest.
    details: Option<Box<Details>>,
}

struct Details {
    observer: Arc<Observer>,
    method: &'static str,
    /// The tool's or the prompt's published name, or the URI.
    subject: String,
    callee: Option<Arc<Callee>>,
    span: Option<Span>,
}

impl Observer {
    pub(crate) fn new(telemetry: Arc<Telemetry>, is_shared: bool, caller: Option<&Caller>) -> Self {
        let known = |caller: &Caller| {
            let label: Arc<str> = caller.to_string().into();
            let counts = telemetry.metrics.as_ref().map(|metrics| metrics.of_caller(&label));
            KnownCaller { caller: caller.clone(), label, counts }
        };
        Self { caller: caller.map(known), telemetry, is_shared, secrets: Mutex::default() }
    }

    /// Has these masked in the history of every call from now on.
    pub(crate) fn learn(&self, secrets: &Secrets) {
        if !secrets.is_empty() {
            Arc::make_mut(&mut self.secrets.lock()).add_all(secrets);
        }
    }

    /// The request is changed so that its guest's log and spans join the call's own.
    pub(crate) fn begin(self: &Arc<Self>, subject: &str, request: &mut Request) -> ObservedCall {
        let name = CallName::next();
        let span = self.telemetry.tracer.as_ref().and_then(|tracer| tracer.begin(request));
        if self.is_shared {
            // The clients' own ids are much the same.
            request.label = Id::for_log(name.to_string());
        }
        let details = (self.is_shared || span.is_some()).then(|| {
            let subject = text::abridged(subject, MAX_SUBJECT).into();
            Box::new(Details {
                observer: self.clone(),
                method: request.method,
                subject,
                callee: None,
                span,
            })
        });
        let arrived = request.arrived;
        ObservedCall {
            name,
            arrived,
            outcome: Outcome::Cancelled,
            approval: None,
            entry: None,
            details,
        }
    }

    /// Gives the history something that a guest did outside any call. `method` is one of [`Entry`]'s.
    pub(crate) fn record_outside_calls(
        &self,
        callee: &Callee,
        method: &'static str,
    ) -> Option<OpenEntry> {
        debug_assert!([Entry::START, Entry::BACKGROUND].contains(&method));
        self.record(callee, CallName::next(), method, &Object::default(), clock::now())
    }

    fn record(
        &self,
        callee: &Callee,
        name: CallName,
        method: &'static str,
        params: &Object,
        at: Instant,
    ) -> Option<OpenEntry> {
        let history = self.telemetry.history.as_ref().filter(|_| callee.has_history)?;
        let caller = self.caller.as_ref().map(|known| known.label.clone());
        let (guest, secrets) = (callee.name.clone(), self.secrets.lock().clone());
        history.begin(Beginning::new(name, at, caller, guest, method, params, secrets))
    }
}

impl ObservedCall {
    /// Its guest is known, and `request` now has that guest's own name for the tool.
    pub(crate) fn reach(&mut self, observer: &Observer, callee: &Arc<Callee>, request: &Request) {
        // One is sent for each key that the user presses.
        if request.method != "completion/complete" {
            let params = &request.params.fields;
            self.entry = observer.record(callee, self.name, request.method, params, self.arrived);
        }
        if let Some((entry, approval)) = self.entry.as_mut().zip(self.approval) {
            entry.note_approval(approval);
        }
        if let Some(details) = &mut self.details {
            details.callee = Some(callee.clone());
        }
    }

    /// For a call that has yet to reach its guest.
    pub(crate) fn set_approval(&mut self, approval: Approval) {
        self.approval = Some(approval);
    }

    /// It has left the queue, if it had not already.
    pub(crate) fn note_running(&mut self) {
        if let Some(span) = self.span() {
            span.running_since.get_or_insert_with(clock::now);
        }
    }

    pub(crate) fn add_accesses(&mut self, accesses: &Accesses) {
        if let Some(entry) = &mut self.entry {
            entry.add(accesses);
        }
    }

    /// To the recording of its instance.
    pub(crate) fn point_to(&self, path: &Path) {
        self.entry.iter().for_each(|entry| entry.point_to(path));
    }

    pub(crate) fn add_requests(&mut self, requests: &[Arc<OutgoingRequest>]) {
        if let Some(span) = self.span() {
            span.add_requests(requests);
        }
    }

    /// `code` is that of a JSON-RPC error. `reason` is asked for only if it is to be kept.
    pub(crate) fn end(
        mut self,
        outcome: Outcome,
        code: Option<i64>,
        reason: impl FnOnce() -> String,
    ) {
        self.outcome = outcome;
        if let Some(entry) = self.entry.take() {
            entry.end(outcome, reason());
        }
        if let Some(span) = self.span() {
            span.error_code = code;
        }
    }

    fn span(&mut self) -> Option<&mut Span> {
        self.details.as_mut()?.span.as_mut()
    }

    fn report(&self, details: Details) {
        let Details { observer, method, subject, callee, span } = details;
        let (now, outcome) = (clock::now(), self.outcome);
        let took = now - self.arrived;
        let known = observer.caller.as_ref();
        if let Some(callee) = &callee {
            if let Some(meters) = &callee.meters {
                meters.count_call(outcome, took);
            }
            if let Some(counts) = known.and_then(|known| known.counts.as_ref()) {
                counts.count(&callee.name, outcome, self.name);
            }
        }

        let is_logged = observer.is_shared && tracing::enabled!(tracing::Level::INFO);
        if !is_logged && span.is_none() {
            return;
        }
        let secrets = callee.as_ref().map(|callee| &callee.grants.secrets);
        // A name that a guest has listed was masked then.
        let is_listed = callee.is_some() && ["tools/call", "prompts/get"].contains(&method);
        let subject = match is_listed {
            true => subject,
            false => masking::text(&subject, secrets.unwrap_or(&Default::default())),
        };
        let approval = self.approval.map(Approval::name);
        if is_logged {
            let name_as = |kind| known.and_then(|known| known.caller.name_as(kind));
            tracing::info!(
                call = %self.name,
                token = name_as(CallerKind::Token),
                subject = name_as(CallerKind::Subject),
                name = subject,
                outcome = outcome.name(),
                approval,
                duration_ms = took.as_micros() as f64 / 1000.0,
                message = method,
            );
        }
        if let Some((tracer, span)) = observer.telemetry.tracer.as_ref().zip(span) {
            let ended = super::traces::EndedCall {
                name: self.name,
                method,
                subject,
                caller: known.map(|known| &known.label),
                guest: callee.as_ref().map(|callee| (&callee.name, &callee.grants.secrets)),
                is_over_http: observer.is_shared,
                outcome,
                approval,
                time: self.arrived..now,
            };
            tracer.end(span, ended);
        }
    }
}

impl Drop for ObservedCall {
    fn drop(&mut self) {
        if let Some(details) = self.details.take() {
            self.report(*details);
        }
    }
}
