//! What the spans of one call say.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use opentelemetry::trace::{SpanContext, SpanId, SpanKind, Status};
use opentelemetry::{InstrumentationScope, KeyValue};
use opentelemetry_sdk::trace::{IdGenerator, RandomIdGenerator, SpanData};

use super::OutgoingRequest;
use crate::grants::Secrets;
use crate::protocol::{Id, Revision, code};
use crate::supervisor::Request;
use crate::telemetry::call_name::CallName;
use crate::telemetry::moment::Moment;
use crate::telemetry::{Outcome, masking};
use crate::text;

/// A shorter stay in the queue is only the way through it, and gets no span.
const REAL_WAIT: Duration = Duration::from_millis(1);

/// By the conventions, these are the caller's mistakes and not the server's.
const CALLERS_ERRORS: [i64; 5] = [
    code::PARSE,
    code::INVALID_REQUEST,
    code::METHOD_NOT_FOUND,
    code::INVALID_PARAMS,
    code::RESOURCE_NOT_FOUND,
];

/// What is known of a call that is still under way.
pub(in crate::telemetry) struct Span {
    own: SpanContext,
    parent: Option<SpanId>,
    /// The child that covers its time on an instance.
    pub(super) guest_span: SpanId,
    request_id: Id,
    revision: Revision,
    pub running_since: Option<Instant>,
    requests: Vec<Arc<OutgoingRequest>>,
    pub error_code: Option<i64>,
}

pub(in crate::telemetry) struct EndedCall<'a> {
    pub name: CallName,
    pub method: &'static str,
    /// Masked already.
    pub subject: String,
    pub caller: Option<&'a Arc<str>>,
    /// `None` if no guest has what was asked for.
    pub guest: Option<(&'a Arc<str>, &'a Secrets)>,
    pub is_over_http: bool,
    pub outcome: Outcome,
    pub approval: Option<&'static str>,
    pub time: Range<Instant>,
}

/// One span, but for what all of a call's have in common.
struct Part {
    id: SpanId,
    parent: SpanId,
    kind: SpanKind,
    name: Cow<'static, str>,
    time: Range<Instant>,
    attributes: Vec<KeyValue>,
    error: Option<Cow<'static, str>>,
}

impl Span {
    pub(super) fn new(own: SpanContext, parent: Option<SpanId>, request: &Request) -> Self {
        Self {
            own,
            parent,
            guest_span: new_id(),
            request_id: request.label.clone(),
            revision: request.client_revision,
            running_since: None,
            requests: Vec::new(),
            error_code: None,
        }
    }

    pub(in crate::telemetry) fn add_requests(&mut self, requests: &[Arc<OutgoingRequest>]) {
        let room = OutgoingRequest::MAX - self.requests.len();
        self.requests.extend(requests.iter().take(room).cloned());
    }

    /// Gives `send` the call's own span, and then its children.
    pub(super) fn finish(
        self,
        call: EndedCall<'_>,
        scope: &InstrumentationScope,
        send: impl Fn(SpanData),
    ) {
        let now = Moment::now();
        let send = |part: Part| send(self.complete(part, scope, now));
        let (Range { start, end }, guest) = (call.time.clone(), call.guest);
        let was_queued = call.outcome != Outcome::Refused && guest.is_some();
        send(self.whole(call));

        let child = |id, name, time| Part {
            id,
            parent: self.own.span_id(),
            kind: SpanKind::Internal,
            name: Cow::Borrowed(name),
            time,
            attributes: Vec::new(),
            error: None,
        };
        let left_queue = self.running_since.unwrap_or(end);
        if was_queued && left_queue - start >= REAL_WAIT {
            send(child(new_id(), "queue", start..left_queue));
        }
        if let Some((since, (_, secrets))) = self.running_since.zip(guest) {
            send(child(self.guest_span, "guest", since..end));
            for request in &self.requests {
                send(self.request(request, secrets, end));
            }
        }
    }

    fn whole(&self, call: EndedCall<'_>) -> Part {
        let request_id = self.request_id.to_string();
        let request_id = match self.request_id.number() {
            Some(number) => number.to_string(),
            None => {
                let id = text::abridged(request_id.trim_matches('"'), 200);
                masking::text(&id, call.guest.map_or(&Secrets::default(), |(_, secrets)| secrets))
            }
        };
        let mut attributes = Vec::with_capacity(12);
        attributes.extend([
            KeyValue::new("mcp.method.name", call.method),
            KeyValue::new("mcp.protocol.version", self.revision.name()),
            KeyValue::new("jsonrpc.request.id", request_id),
            KeyValue::new("network.transport", if call.is_over_http { "tcp" } else { "pipe" }),
            KeyValue::new("runner.call.id", call.name.to_string()),
            KeyValue::new("runner.outcome", call.outcome.name()),
        ]);
        attributes
            .extend(call.is_over_http.then(|| KeyValue::new("network.protocol.name", "http")));
        attributes.extend(call.caller.map(|caller| KeyValue::new("runner.caller", caller.clone())));
        attributes.extend(call.guest.map(|(name, _)| KeyValue::new("runner.guest", name.clone())));
        attributes.extend(call.approval.map(|word| KeyValue::new("runner.approval", word)));
        attributes
            .extend(self.error_code.map(|code| KeyValue::new("rpc.status_code", code.to_string())));

        // Any other name would be one of countless many.
        let is_named = call.guest.is_some() && ["tools/call", "prompts/get"].contains(&call.method);
        let name = match is_named {
            true => [call.method, " ", &call.subject].concat().into(),
            false => call.method.into(),
        };
        match call.method {
            "tools/call" => attributes.extend([
                KeyValue::new("gen_ai.operation.name", "execute_tool"),
                KeyValue::new("gen_ai.tool.name", call.subject),
            ]),
            "prompts/get" => attributes.push(KeyValue::new("gen_ai.prompt.name", call.subject)),
            "resources/read" => attributes.push(KeyValue::new("mcp.resource.uri", call.subject)),
            _ => {}
        }
        let error = match (call.outcome, self.error_code) {
            (_, Some(code)) => (!CALLERS_ERRORS.contains(&code)).then(|| code.to_string().into()),
            (Outcome::Ok | Outcome::InputRequired, None) => None,
            (Outcome::Error, None) => Some("tool_error".into()),
            (other, None) => Some(other.name().into()),
        };
        let (id, parent) = (self.own.span_id(), self.parent.unwrap_or(SpanId::INVALID));
        Part { id, parent, kind: SpanKind::Server, name, time: call.time, attributes, error }
    }

    /// Its path and its query are left out, since many services take a key there.
    fn request(&self, request: &OutgoingRequest, secrets: &Secrets, call_ended: Instant) -> Part {
        let (ended, status) =
            request.ending.get().copied().unwrap_or((call_ended, Err("unfinished")));
        // A name has lost its capitals by now, and a secret in it may have had some.
        let host = request.target.bare_name();
        let is_in_host = |secret: &String| host.contains(&secret.to_lowercase());
        let host = if secrets.spellings().iter().any(is_in_host) {
            crate::grants::MASK.into()
        } else {
            host
        };
        let mut attributes = vec![
            KeyValue::new("http.request.method", request.method),
            KeyValue::new("server.address", host),
            KeyValue::new("server.port", i64::from(request.target.port)),
        ];
        attributes
            .extend(status.map(|code| KeyValue::new("http.response.status_code", i64::from(code))));
        Part {
            id: new_id(),
            parent: self.guest_span,
            kind: SpanKind::Client,
            name: if request.method == "_OTHER" { "HTTP" } else { request.method }.into(),
            time: request.began..ended,
            attributes,
            error: match status {
                Ok(code) => (code >= 400).then(|| code.to_string().into()),
                Err(kind) => Some(kind.into()),
            },
        }
    }

    fn complete(&self, mut part: Part, scope: &InstrumentationScope, now: Moment) -> SpanData {
        let status = if part.error.is_some() { Status::error("") } else { Status::Unset };
        part.attributes.extend(part.error.map(|kind| KeyValue::new("error.type", kind)));
        let (own, state) = (&self.own, self.own.trace_state().clone());
        SpanData {
            span_context: SpanContext::new(
                own.trace_id(),
                part.id,
                own.trace_flags(),
                false,
                state,
            ),
            parent_span_id: part.parent,
            parent_span_is_remote: Some(part.parent) == self.parent,
            span_kind: part.kind,
            name: part.name,
            start_time: now.time_of(part.time.start),
            end_time: now.time_of(part.time.end),
            attributes: part.attributes,
            dropped_attributes_count: 0,
            events: Default::default(),
            links: Default::default(),
            status,
            instrumentation_scope: scope.clone(),
        }
    }
}

fn new_id() -> SpanId {
    RandomIdGenerator::default().new_span_id()
}
