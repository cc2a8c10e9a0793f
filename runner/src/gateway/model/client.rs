//! A client of either era, which checks each message that it gets.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use rand::RngExt;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{Seen, URIS};
use crate::gateway::{Gateway, Outbox, Outgoing, Session};
use crate::json::Json;
use crate::protocol::{Incoming, meta};
use crate::testing::{Rng, pick};
use crate::units::MIB;

const OWNER: &str = "owned by";

pub(super) struct Client {
    owner: String,
    is_modern: bool,
    session: Session,
    outbox: Outbox,
    inbox: mpsc::UnboundedReceiver<Outgoing>,
    last_id: u64,
    /// The requests that have been neither answered nor cancelled.
    open: BTreeMap<u64, Open>,
    /// What to send for each question that is to be answered: a response, or the params of a retry.
    answers: Vec<Value>,
    subscribed: BTreeSet<&'static str>,
}

struct Open {
    params: Value,
    time_left: Duration,
}

impl Client {
    pub(super) fn new(gateway: &Arc<Gateway>, number: usize, is_modern: bool) -> Self {
        let (session, (outbox, inbox)) = (Session::new(gateway.clone()), Outbox::new(64 * MIB));
        let (peer, notices) = (session.client.clone(), outbox.clone());
        tokio::spawn(async move { peer.announce(&notices).await });
        let (open, answers, subscribed) = Default::default();
        let owner = format!("{OWNER} {number}");
        let mut client = Self {
            owner,
            is_modern,
            session,
            outbox,
            inbox,
            last_id: 0,
            open,
            answers,
            subscribed,
        };
        if !is_modern {
            let greeting =
                json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities() });
            client.request("initialize", greeting);
            client.request("logging/setLevel", json!({ "level": "debug" }));
        }
        client
    }

    pub(super) fn is_waiting(&self) -> bool {
        !self.open.is_empty()
    }

    pub(super) fn act(&mut self, rng: &mut Rng) {
        match rng.random_range(0..12) {
            0..5 => self.call(rng),
            5 => self.cancel(rng),
            6 => self.request(pick(rng, &["tools/list", "resources/list"]), json!({})),
            7 if !self.is_modern => self.toggle_subscription(pick(rng, &URIS)),
            _ => match self.answers.pop() {
                Some(retry) if self.is_modern => self.request("tools/call", retry),
                Some(response) => self.send(response),
                None => {}
            },
        }
    }

    /// Takes what has come, and counts `elapsed` against the requests that are still open.
    pub(super) fn receive(&mut self, elapsed: Duration, seen: &mut Seen) {
        while let Ok(message) = self.inbox.try_recv() {
            let text = String::from_utf8(message.json.load().unwrap().into()).unwrap();
            let is_own = text.matches(OWNER).count() == text.matches(&self.owner).count();
            assert!(is_own, "a client that is {} got {text}", self.owner);
            self.check(&text.parse().unwrap(), seen);
        }
        for Open { params, time_left } in self.open.values_mut() {
            *time_left =
                time_left.checked_sub(elapsed).unwrap_or_else(|| panic!("{params} is late"));
        }
    }

    fn check(&mut self, message: &Value, seen: &mut Seen) {
        let (params, result) = (&message["params"], &message["result"]);
        let accepted = json!({ "action": "accept", "content": {} });
        match message["method"].as_str() {
            None => {
                let open = self.open.remove(&message["id"].as_u64().unwrap());
                let mut retry =
                    open.unwrap_or_else(|| panic!("nothing waits for {message}")).params;
                seen.results += usize::from(result["content"][0]["text"] == self.owner);
                seen.failures += usize::from(result["isError"] == true);
                if result["resultType"] == "input_required" {
                    seen.questions += 1;
                    retry["requestState"] = result["requestState"].clone();
                    retry["inputResponses"] = json!({ "question": accepted });
                    self.answers.push(retry);
                }
            }
            Some("elicitation/create") => {
                seen.questions += 1;
                self.answers.push(json!({ "id": message["id"], "result": accepted }));
            }
            Some("notifications/progress") => {
                assert!(self.open.contains_key(&params["progressToken"].as_u64().unwrap()));
            }
            Some("notifications/resources/updated") => {
                assert!(self.subscribed.contains(params["uri"].as_str().unwrap()), "{message}");
                seen.updates += 1;
            }
            Some(_) => {}
        }
    }

    /// Its steps take less than `--max-time`, after which a cancelled call is taken to be over.
    fn call(&mut self, rng: &mut Rng) {
        let steps: Vec<_> = (0..rng.random_range(0..5)).map(|_| step(rng)).collect();
        let arguments = json!({ "owner": self.owner, "steps": steps });
        let name = pick(rng, &["legacy__run", "legacy__run", "modern__run"]);
        self.request("tools/call", json!({ "name": name, "arguments": arguments }));
    }

    fn cancel(&mut self, rng: &mut Rng) {
        let ids: Vec<u64> = self.open.keys().copied().chain([0]).collect();
        let id = pick(rng, &ids);
        self.open.remove(&id);
        self.send(json!({ "method": "notifications/cancelled", "params": { "requestId": id } }));
    }

    fn toggle_subscription(&mut self, uri: &'static str) {
        if self.subscribed.remove(uri) {
            self.request("resources/unsubscribe", json!({ "uri": uri }));
        } else {
            self.subscribed.insert(uri);
            self.request("resources/subscribe", json!({ "uri": uri }));
        }
    }

    fn request(&mut self, method: &str, mut params: Value) {
        self.last_id += 1;
        params["_meta"] = json!({ "progressToken": self.last_id });
        if self.is_modern {
            params["_meta"][meta::VERSION] = json!("2026-07-28");
            params["_meta"][meta::CAPABILITIES] = capabilities();
            params["_meta"][meta::LOG_LEVEL] = json!("debug");
        }
        self.send(json!({ "id": self.last_id, "method": method, "params": params }));
        self.open.insert(self.last_id, Open { params, time_left: super::MAX_TIME + super::TICK });
    }

    fn send(&self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        let line = Incoming::from_json(Json::of(&message), false);
        if let Some(work) = self.session.handle(line, &self.outbox) {
            tokio::spawn(work);
        }
    }
}

fn capabilities() -> Value {
    json!({ "elicitation": { "form": {} } })
}

/// A number is a sleep, in milliseconds.
fn step(rng: &mut Rng) -> Value {
    match rng.random_range(0..40) {
        0 => json!("trap"),
        1 => json!("forget"),
        2..16 => json!(rng.random_range(1..1900)),
        _ => json!(pick(rng, &["progress", "progress", "log", "log", "ask", "relist", "update"])),
    }
}
