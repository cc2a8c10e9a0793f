//! One client's requests: taking them, answering them, and their cancellation.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::{AbortHandle, BoxFuture, abortable, join_all, ready};
use parking_lot::Mutex;

use super::context::RequestContext;
use super::{Client, Gateway, Kind, MIN_LINE, Outbox, ReplyFormat, Work};
use crate::backlog::Charge;
use crate::guest::Reply;
use crate::json::Json;
use crate::lines::Fault;
use crate::protocol::{
    self, Id, Incoming, LogLevel, Message, Params, Problem, Revision, RpcError, code, meta,
};

const MAX_IN_FLIGHT: usize = 4096;
const MAX_BATCH: u64 = 64;

/// Answers each of a client's requests exactly once, or not at all if the client cancels it.
pub(crate) struct Session {
    pub client: Arc<Client>,
    in_flight: Arc<Mutex<InFlight>>,
}

#[derive(Default)]
struct InFlight {
    /// Each has a number of its own, since an id may be used again once it has been cancelled.
    requests: BTreeMap<Id, (u64, AbortHandle, Outbox)>,
    last_number: u64,
}

/// A request's place among those in flight.
struct Flight {
    all: Arc<Mutex<InFlight>>,
    id: Id,
    number: u64,
    _bytes: Charge,
}

/// An answer that is ready to send.
struct Done {
    line: Json,
    kind: Kind,
    charge: Option<Charge>,
    /// `None` if nothing can keep it from being sent.
    flight: Option<Flight>,
}

type Answering = BoxFuture<'static, Option<Done>>;

impl Session {
    pub(crate) fn new(gateway: Arc<Gateway>) -> Self {
        Self { client: Arc::new(Client::new(gateway)), in_flight: Arc::default() }
    }

    /// Takes one message. It never waits, so a cancel is never stuck behind a call. Whatever is
    /// said about the message goes to `outbox`. `None` if nothing will be.
    pub(crate) fn handle(&self, line: Incoming, outbox: &Outbox) -> Option<Work> {
        let answering = match line {
            Incoming::Other { json, .. } if json.is_array() => self.begin_batch(&json, outbox),
            line => self.begin(line, 1, outbox),
        }?;
        let outbox = outbox.clone();
        Some(Box::pin(async move {
            if let Some(Done { line, kind, charge, flight }) = answering.await
                && flight.is_none_or(|flight| flight.end())
            {
                outbox.send(line, kind, charge);
            }
        }))
    }

    /// Answers whatever is still in flight with an error.
    pub(crate) fn abort(&self, why: &str) {
        let error = Err(RpcError::new(code::INTERNAL, why));
        for (id, (_, request, outbox)) in std::mem::take(&mut self.in_flight.lock().requests) {
            request.abort();
            outbox.send(
                protocol::response(Some(&id), &error),
                Kind::Answer(Some(code::INTERNAL)),
                None,
            );
        }
    }

    /// `shared_by` is how many answers will go on the same line.
    fn begin(&self, line: Incoming, shared_by: usize, outbox: &Outbox) -> Option<Answering> {
        let (id, code, problem) = match line {
            Incoming::Message { message: Message::Request { id, method, params }, .. } => {
                return Some(self.begin_request(id, &method, params, shared_by, outbox));
            }
            Incoming::Message { message: Message::Notification { method, params }, .. } => {
                match &*method {
                    "notifications/cancelled" => self.cancel(&params),
                    "notifications/initialized" | "notifications/roots/list_changed" => {
                        self.client.renew_roots();
                    }
                    _ => {}
                }
                return None;
            }
            Incoming::Message { message: Message::Response { id, answer }, .. } => {
                self.client.handle_answer(id, answer);
                return None;
            }
            Incoming::Broken { problem, id: id @ Some(_), is_response: true }
                if self.client.is_asking(id.as_ref()) =>
            {
                self.client.handle_answer(
                    id,
                    Err(RpcError::new(code::INTERNAL, format!("The client's answer {problem}"))),
                );
                return None;
            }
            Incoming::Noise { head, .. } if is_blank(&head) => return None,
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
        // A request that is in flight will have its own answer.
        let id = id.filter(|id| !self.in_flight.lock().requests.contains_key(id));
        Some(self.refuse(id, RpcError::new(code, format!("The message {problem}"))))
    }

    fn begin_batch(&self, batch: &Json, outbox: &Outbox) -> Option<Answering> {
        let refuse = |why: &str| Some(self.refuse(None, RpcError::new(code::INVALID_REQUEST, why)));
        if !self.client.revision().is_some_and(Revision::has_batches) {
            return refuse("Only revision 2025-03-26 has batches");
        }
        let most = (self.client.gateway.settings.max_line / MIN_LINE).min(MAX_BATCH) as usize;
        let elements = batch.elements().into_iter().flatten().map_while(Result::ok);
        let elements: Vec<_> = elements.take(most + 1).collect();
        let count = elements.len();
        if !(1..=most).contains(&count) {
            return refuse(&format!("A batch must hold 1 to {most} messages"));
        }
        let begin = |element| match Incoming::from_json(element, false) {
            // It would never be answered, nor end with the token that opened it.
            Incoming::Message { message: Message::Request { id, method, .. }, .. }
                if &*method == "subscriptions/listen" =>
            {
                Some(self.refuse(Some(id), RpcError::method_not_found(&method)))
            }
            message => self.begin(message, count, outbox),
        };
        // Charges are released early: kept, they could hold back the rest of the same batch.
        let finish = async |it: Answering| it.await.map(|done| (done.line, done.flight));
        let all: Vec<_> = elements.into_iter().filter_map(begin).map(finish).collect();
        (!all.is_empty()).then(|| -> Answering {
            Box::pin(async move {
                let mut lines = Vec::new();
                for (line, flight) in join_all(all).await.into_iter().flatten() {
                    if flight.is_none_or(|flight| flight.end()) {
                        lines.push(line);
                    }
                }
                (!lines.is_empty()).then(|| Done {
                    line: Json::array(&lines),
                    kind: Kind::Answer(None),
                    charge: None,
                    flight: None,
                })
            })
        })
    }

    fn begin_request(
        &self,
        id: Id,
        method: &str,
        mut params: Params,
        shared_by: usize,
        outbox: &Outbox,
    ) -> Answering {
        params.disambiguate();
        // Held until it has its place, or two requests with one id could both be admitted.
        let mut in_flight = self.in_flight.lock();
        let revision = match self.admit(&in_flight, &id, method, &params) {
            Ok(revision) => revision,
            Err(error) => return self.refuse(Some(id), error),
        };
        let gateway = &self.client.gateway;
        // A batch's brackets are set aside.
        let line = (gateway.settings.max_line - if revision.has_batches() { 2 } else { 0 })
            / shared_by as u64;
        let context = RequestContext {
            client: self.client.clone(),
            session: (!revision.is_modern()).then(|| self.client.modernize(&mut params)),
            outbox: outbox.clone(),
            id: id.clone(),
            format: ReplyFormat::new(revision, &id, line),
        };
        if method != "ping" {
            gateway.declare(|| params.meta.object(meta::CAPABILITIES));
        }
        let _bytes = gateway.requests.charge(params.len());
        let (reply, abort) = abortable(context.answer(method, params));
        in_flight.last_number += 1;
        let flight = Flight {
            all: self.in_flight.clone(),
            id: id.clone(),
            number: in_flight.last_number,
            _bytes,
        };
        in_flight.requests.insert(id, (flight.number, abort, outbox.clone()));
        Box::pin(async move {
            let Reply { answer, charge, .. } = reply.await.ok()?;
            let (line, kind) = (
                protocol::response(Some(&flight.id), &answer),
                Kind::Answer(answer.err().map(|it| it.code())),
            );
            Some(Done { line, kind, charge, flight: Some(flight) })
        })
    }

    /// Decides whether to take a request, and under which revision.
    fn admit(
        &self,
        in_flight: &InFlight,
        id: &Id,
        method: &str,
        params: &Params,
    ) -> Result<Revision, RpcError> {
        let requests = &in_flight.requests;
        if requests.contains_key(id) {
            return Err(RpcError::new(
                code::INVALID_REQUEST,
                "A request with this id is still in flight",
            ));
        } else if requests.len() >= MAX_IN_FLIGHT || self.client.gateway.requests.is_full() {
            return Err(RpcError::new(
                code::INTERNAL,
                "The runner is busy: too many requests are in flight",
            ));
        }
        let asked = params.meta.get_as::<String>(meta::VERSION);
        if method == "initialize"
            && (asked.is_none() || params.fields.get("protocolVersion").is_some())
        {
            return self.client.initialize(params);
        }
        let missing = |key| {
            RpcError::invalid_params(format!(
                "`_meta` must have `{key}`, unless `initialize` is sent first"
            ))
        };
        let Some(asked) = asked else {
            let early_ping = (method == "ping").then_some(Revision::LAST_LEGACY);
            return self.client.revision().or(early_ping).ok_or_else(|| missing(meta::VERSION));
        };
        match Revision::named(&asked).ok_or_else(|| RpcError::unsupported_version(&asked))? {
            legacy if !legacy.is_modern() => Ok(self.client.revision().unwrap_or(legacy)),
            _ if !params.meta.get(meta::CAPABILITIES).is_some_and(Json::is_object) => {
                Err(missing(meta::CAPABILITIES))
            }
            _ if params
                .meta
                .get(meta::LOG_LEVEL)
                .is_some_and(|it| it.parse::<LogLevel>().is_none()) =>
            {
                Err(RpcError::invalid_params("Unknown log level"))
            }
            modern => Ok(modern),
        }
    }

    fn cancel(&self, params: &Params) {
        let id = params.fields.get("requestId").and_then(Id::new);
        if let Some((_, request, _)) = id.and_then(|id| self.in_flight.lock().requests.remove(&id))
        {
            request.abort();
        }
    }

    fn refuse(&self, id: Option<Id>, error: RpcError) -> Answering {
        let id =
            id.or(self.client.revision().filter(|it| !it.omits_unknown_ids()).map(|_| Id::NULL));
        let (kind, line) =
            (Kind::Refusal(error.code()), protocol::response(id.as_ref(), &Err(error)));
        Box::pin(ready(Some(Done { line, kind, charge: None, flight: None })))
    }
}

impl Flight {
    /// Gives up its place. Returns whether it still had that, and so is still owed its answer.
    fn end(&self) -> bool {
        let requests = &mut self.all.lock().requests;
        let has_place = requests.get(&self.id).is_some_and(|(number, ..)| *number == self.number);
        if has_place {
            requests.remove(&self.id);
        }
        has_place
    }
}

impl Drop for Flight {
    fn drop(&mut self) {
        self.end();
    }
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
