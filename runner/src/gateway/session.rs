//! One client's conversation: its revision, its requests in flight, and their cancellation.

use std::collections::HashMap;
use std::sync::Arc;

use futures::future::{AbortHandle, BoxFuture, abortable, join_all, ready};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::sync::watch;

use super::methods::{self, Exchange};
use super::{Gateway, MIN_LINE, Outbox, Shape};
use crate::backlog::{Backlog, Charge};
use crate::json::Json;
use crate::protocol::{
    self, Id, Incoming, Message, Params, Problem, Revision, RpcError, code, meta,
};
use crate::stream::Fault;
use crate::supervisor::Reply;
use crate::units::MIB;

const MAX_IN_FLIGHT: usize = 4096;
const MAX_IN_FLIGHT_BYTES: usize = 256 * MIB;
const MAX_BATCH: u64 = 64;

/// Answers each of a client's requests exactly once, or not at all if the client cancels it.
pub(crate) struct Session {
    gateway: Arc<Gateway>,
    outbox: Outbox,
    /// What `initialize` agreed on, if the client has sent it.
    negotiated: Option<Revision>,
    in_flight: HashMap<Id, AbortHandle>,
    in_flight_bytes: Arc<Backlog>,
    work: FuturesUnordered<BoxFuture<'static, Done>>,
    closing: watch::Sender<bool>,
    /// The version of the catalogue that the client last saw, once it has listed.
    seen: Arc<watch::Sender<Option<u64>>>,
}

/// A finished piece of work.
#[derive(Default)]
struct Done {
    /// The requests that it was for, less those that were cancelled.
    ids: Vec<Id>,
    line: Option<Json>,
    charge: Option<Charge>,
}

impl Session {
    pub(crate) fn new(gateway: Arc<Gateway>, outbox: Outbox) -> Self {
        Self {
            gateway,
            outbox,
            negotiated: None,
            in_flight: HashMap::new(),
            in_flight_bytes: Backlog::new(MAX_IN_FLIGHT_BYTES),
            work: FuturesUnordered::new(),
            closing: watch::Sender::new(false),
            seen: Arc::new(watch::Sender::new(None)),
        }
    }

    /// Takes one line from the client. It never waits, so a cancel is never stuck behind a call.
    pub(crate) fn handle(&mut self, line: Incoming) {
        let work = match line {
            Incoming::Other { json, .. } if json.is_array() => self.begin_batch(&json),
            line => self.begin(line, 1),
        };
        self.work.push(work);
    }

    /// Waits for one piece of work to finish, and sends its answer. `false` if there is none.
    pub(crate) async fn advance(&mut self) -> bool {
        let Some(Done { ids, line, charge }) = self.work.next().await else { return false };
        for id in &ids {
            self.in_flight.remove(id);
        }
        if let Some(line) = line {
            self.outbox.send(line, charge);
        }
        true
    }

    pub(crate) fn is_busy(&self) -> bool {
        !self.work.is_empty()
    }

    /// Ends subscriptions, which would otherwise go on for ever.
    pub(crate) fn close(&mut self) {
        self.closing.send_replace(true);
    }

    /// Answers whatever is still in flight with an error.
    pub(crate) fn abort(&mut self) {
        self.work.clear();
        let error =
            Err(RpcError::new(code::INTERNAL, "The runner shut down before this was answered"));
        for (id, _) in self.in_flight.drain() {
            self.outbox.send(protocol::response(Some(&id), &error), None);
        }
    }

    /// `shared_by` is how many answers will go on the same line.
    fn begin(&mut self, line: Incoming, shared_by: usize) -> BoxFuture<'static, Done> {
        let (id, code, problem) = match line {
            Incoming::Message { message: Message::Request { id, method, params }, .. } => {
                return self.begin_request(id, &method, params, shared_by);
            }
            Incoming::Message { message: Message::Notification { method, params }, .. } => {
                if method == "notifications/cancelled" {
                    self.cancel(&params);
                }
                return nothing();
            }
            // We ask the client nothing, so there is nothing that it could be answering.
            Incoming::Message { message: Message::Response { .. }, .. } => return nothing(),
            Incoming::Noise { head, .. } if is_blank(&head) => return nothing(),
            Incoming::Noise { fault, .. } => (None, fault_code(&fault), fault.to_string()),
            Incoming::Broken { problem: Problem::Framing(fault), id, .. } => {
                (id, fault_code(&fault), fault.to_string())
            }
            Incoming::Broken { problem, id, .. } => {
                (id, code::INVALID_REQUEST, problem.to_string())
            }
            Incoming::Other { id, .. } => {
                (id, code::INVALID_REQUEST, "is not a JSON-RPC 2.0 request".into())
            }
        };
        self.refuse(id, RpcError::new(code, format!("The message {problem}")))
    }

    fn begin_batch(&mut self, batch: &Json) -> BoxFuture<'static, Done> {
        let refuse = |why: &str| self.refuse(None, RpcError::new(code::INVALID_REQUEST, why));
        if !self.negotiated.is_some_and(Revision::has_batches) {
            return refuse("Only revision 2025-03-26 has batches");
        }
        let most = (self.gateway.max_line / MIN_LINE).min(MAX_BATCH) as usize;
        let elements = batch.elements().into_iter().flatten().map_while(Result::ok);
        let elements: Vec<_> = elements.take(most + 1).collect();
        let count = elements.len();
        if !(1..=most).contains(&count) {
            return refuse(&format!("A batch must hold 1 to {most} messages"));
        }
        // Charges are released early: kept, they could hold back the rest of the same batch.
        let begin = |element| {
            self.begin(Incoming::from_json(element, false), count).map(|done| (done.ids, done.line))
        };
        let all = join_all(elements.into_iter().map(begin));
        Box::pin(async move {
            let (ids, lines): (Vec<_>, Vec<_>) = all.await.into_iter().unzip();
            let line =
                lines.iter().any(Option::is_some).then(|| Json::array(lines.iter().flatten()));
            Done { ids: ids.concat(), line, charge: None }
        })
    }

    fn begin_request(
        &mut self,
        id: Id,
        method: &str,
        params: Params,
        shared_by: usize,
    ) -> BoxFuture<'static, Done> {
        let revision = match self.admit(&id, method, &params) {
            Ok(revision) => revision,
            Err(error) => return self.refuse(Some(id), error),
        };
        let exchange = Exchange {
            gateway: self.gateway.clone(),
            outbox: self.outbox.clone(),
            closing: self.closing.subscribe(),
            seen: self.seen.clone(),
            id: id.clone(),
            shape: Shape::new(revision, &id, self.line_share(shared_by)),
        };
        if method == "initialize" && self.negotiated.replace(revision).is_none() {
            self.work.push(Box::pin(exchange.clone().announce_changes().map(|()| Done::default())));
        }
        let held = self.in_flight_bytes.charge(params.len());
        let (reply, abort) = abortable(methods::answer(exchange, method, params));
        self.in_flight.insert(id.clone(), abort);
        Box::pin(async move {
            let Ok(Reply { answer, charge }) = reply.await else { return Done::default() };
            drop(held);
            Done { line: Some(protocol::response(Some(&id), &answer)), ids: vec![id], charge }
        })
    }

    /// Decides whether to take a request, and under which revision.
    fn admit(&self, id: &Id, method: &str, params: &Params) -> Result<Revision, RpcError> {
        if self.in_flight.contains_key(id) {
            return Err(RpcError::new(
                code::INVALID_REQUEST,
                "A request with this id is still in flight",
            ));
        } else if self.in_flight.len() >= MAX_IN_FLIGHT || self.in_flight_bytes.is_full() {
            return Err(RpcError::new(
                code::INTERNAL,
                "The runner is busy: too many requests are in flight",
            ));
        } else if method == "initialize" {
            let asked = params.fields.get_as::<String>("protocolVersion");
            let asked = asked
                .ok_or_else(|| RpcError::invalid_params("`protocolVersion` must be a string"))?;
            let agreed = Revision::named(&asked).filter(|revision| !revision.is_modern());
            return Ok(self.negotiated.or(agreed).unwrap_or(Revision::LAST_LEGACY));
        }
        let missing = |key| {
            RpcError::invalid_params(format!(
                "`_meta` must have `{key}`, unless `initialize` is sent first"
            ))
        };
        let Some(asked) = params.meta.get_as::<String>(meta::VERSION) else {
            let early_ping = (method == "ping").then_some(Revision::LAST_LEGACY);
            return self.negotiated.or(early_ping).ok_or_else(|| missing(meta::VERSION));
        };
        match Revision::named(&asked).ok_or_else(|| RpcError::unsupported_version(&asked))? {
            legacy if !legacy.is_modern() => Ok(self.negotiated.unwrap_or(legacy)),
            modern if params.meta.get(meta::CAPABILITIES).is_some_and(Json::is_object) => {
                Ok(modern)
            }
            _ => Err(missing(meta::CAPABILITIES)),
        }
    }

    /// What each of several answers may take of their line, a batch's brackets set aside.
    fn line_share(&self, shared_by: usize) -> u64 {
        let brackets = if self.negotiated.is_some_and(Revision::has_batches) { 2 } else { 0 };
        (self.gateway.max_line - brackets) / shared_by as u64
    }

    fn cancel(&mut self, params: &Params) {
        let id = params.fields.get("requestId").and_then(Id::new);
        if let Some(request) = id.and_then(|id| self.in_flight.remove(&id)) {
            request.abort();
        }
    }

    fn refuse(&self, id: Option<Id>, error: RpcError) -> BoxFuture<'static, Done> {
        let id = id
            .or(self.negotiated.filter(|revision| !revision.omits_unknown_ids()).map(|_| Id::NULL));
        let line = Some(protocol::response(id.as_ref(), &Err(error)));
        Box::pin(ready(Done { line, ..Done::default() }))
    }
}

fn nothing() -> BoxFuture<'static, Done> {
    Box::pin(ready(Done::default()))
}

fn is_blank(line: &[u8]) -> bool {
    line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line).trim_ascii().is_empty()
}

fn fault_code(fault: &Fault) -> i64 {
    match fault {
        Fault::Syntax { .. } => code::PARSE,
        Fault::TooDeep | Fault::TooLong { .. } => code::INVALID_REQUEST,
        Fault::Disk(_) => code::INTERNAL,
    }
}
