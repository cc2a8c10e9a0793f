//! A guest whose calls overlap, and which does what each call's `steps` say.
//!
//! All that it says for a call quotes that call's `owner`. It ignores cancels, as many servers do.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use crate::sandbox::fake::{Console, Heard};
use crate::supervisor::Exit;

struct Guest {
    console: Console,
    is_modern: bool,
    calls: Vec<Call>,
    subscribed: BTreeSet<String>,
    extra_tools: usize,
    questions: u64,
}

struct Call {
    request: Value,
    steps: VecDeque<Value>,
    wait: Wait,
}

#[derive(PartialEq)]
enum Wait {
    Until(Instant),
    ForAnswer(Value),
}

pub(super) async fn run(console: Console, is_modern: bool) -> Exit {
    let (calls, subscribed) = Default::default();
    let mut guest = Guest { console, is_modern, calls, subscribed, extra_tools: 0, questions: 0 };
    loop {
        let timers = guest.calls.iter().filter_map(|call| match call.wait {
            Wait::Until(time) => Some(time),
            Wait::ForAnswer(_) => None,
        });
        match guest.console.listen(timers.min()).await {
            Heard::Message(message) => guest.handle(message).await,
            Heard::Timer => {}
            Heard::EndOfInput => return Exit::Status(0),
        }
        let is_due = |call: &Call| matches!(call.wait, Wait::Until(time) if time <= Instant::now());
        while let Some(index) = guest.calls.iter().position(is_due) {
            let call = guest.calls.remove(index);
            if call.steps.front().is_some_and(|step| step == "trap") {
                return Exit::Trap("it was told to".into());
            }
            guest.step(call).await;
        }
    }
}

impl Guest {
    async fn handle(&mut self, message: Value) {
        let (id, params) = (&message["id"], &message["params"]);
        let uri = || params["uri"].as_str().unwrap().to_owned();
        let capabilities = json!({ "tools": {}, "resources": { "subscribe": !self.is_modern } });
        let result = match message["method"].as_str() {
            None => {
                for call in &mut self.calls {
                    if call.wait == Wait::ForAnswer(id.clone()) {
                        call.wait = Wait::Until(Instant::now());
                    }
                }
                return;
            }
            Some(_) if id.is_null() => return,
            Some("server/discover") if self.is_modern => {
                json!({ "supportedVersions": ["2026-07-28"], "capabilities": capabilities })
            }
            Some("initialize") if !self.is_modern => {
                json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities })
            }
            Some("tools/list") => {
                let extra = (0..self.extra_tools).map(|number| format!("extra{number}"));
                let tool = |name| json!({ "name": name, "inputSchema": { "type": "object" } });
                json!({ "tools": extra.chain(["run".into()]).map(tool).collect::<Vec<_>>() })
            }
            Some("resources/list") => {
                json!({ "resources": super::URIS.map(|uri| json!({ "uri": uri, "name": uri })) })
            }
            Some("resources/subscribe") => {
                self.subscribed.insert(uri());
                json!({})
            }
            Some("resources/unsubscribe") => {
                self.subscribed.remove(&uri());
                json!({})
            }
            Some("tools/call") => {
                // A modern guest's state is the steps that it had left when it asked.
                let steps = match params["requestState"].as_str() {
                    Some(state) => serde_json::from_str(state),
                    None => serde_json::from_value(params["arguments"]["steps"].clone()),
                };
                let wait = Wait::Until(Instant::now());
                return self.calls.push(Call { steps: steps.unwrap(), request: message, wait });
            }
            Some(_) => {
                let error = json!({ "code": -32601, "message": "no such method" });
                return self.console.say(json!({ "id": id, "error": error })).await;
            }
        };
        self.console.say(json!({ "id": id, "result": result })).await;
    }

    /// Takes the call's next step, and keeps the call unless that ends it.
    async fn step(&mut self, mut call: Call) {
        let (id, params) = (&call.request["id"], &call.request["params"]);
        let owner = &params["arguments"]["owner"];
        let Some(step) = call.steps.pop_front() else {
            let result = json!({ "content": [{ "type": "text", "text": owner }] });
            return self.console.say(json!({ "id": id, "result": result })).await;
        };
        let form = json!({ "type": "object", "properties": {} });
        let mut question = json!({
            "method": "elicitation/create",
            "params": { "message": owner, "requestedSchema": form },
        });
        match step.as_str() {
            None => {
                call.wait =
                    Wait::Until(Instant::now() + Duration::from_millis(step.as_u64().unwrap()))
            }
            Some("forget") => return,
            Some("progress") => {
                let token = &params["_meta"]["progressToken"];
                let progress = json!({ "progressToken": token, "progress": 1, "message": owner });
                self.notify("progress", progress).await;
            }
            Some("log") => self.notify("message", json!({ "level": "error", "data": owner })).await,
            Some("relist") => {
                self.extra_tools += 1;
                self.notify("tools/list_changed", json!({})).await;
            }
            Some("update") => {
                for uri in self.subscribed.clone() {
                    self.notify("resources/updated", json!({ "uri": uri })).await;
                }
            }
            Some("ask") if self.is_modern => {
                let result = json!({
                    "resultType": "input_required",
                    "inputRequests": { "question": question },
                    "requestState": json!(call.steps).to_string(),
                });
                return self.console.say(json!({ "id": id, "result": result })).await;
            }
            Some("ask") => {
                self.questions += 1;
                question["id"] = json!(self.questions);
                call.wait = Wait::ForAnswer(json!(self.questions));
                self.console.say(question).await;
            }
            Some(other) => panic!("there is no step {other}"),
        }
        self.calls.push(call);
    }

    async fn notify(&mut self, what: &str, params: Value) {
        let method = format!("notifications/{what}");
        self.console.say(json!({ "method": method, "params": params })).await;
    }
}
