//! A supervisor under random calls, cancels, questions, listings, subscriptions and faults.
//!
//! Whatever happens, each call ends once and in time, and nothing that a guest says for one client's
//! call reaches another client.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rand::RngExt;
use serde_json::{Value, json};

use super::*;
use crate::json::{Json, Object};
use crate::protocol::{Id, Incoming, Params};
use crate::testing::{Rng, pick, seeded};

const MAX_TIME: Duration = Duration::from_secs(20);

struct Model {
    supervisor: Supervisor,
    now: Instant,
    guests: Vec<Option<FakeGuest>>,
    /// The calls that have neither ended nor been cancelled.
    open: BTreeMap<CallId, OpenCall>,
    last_call: CallId,
    questions: Vec<(CallId, Id)>,
}

struct OpenCall {
    client: u64,
    deadline: Instant,
}

/// A legacy guest whose calls overlap. It goes on with a cancelled call for up to `--max-time`.
#[derive(Default)]
struct FakeGuest {
    /// Each request that it has yet to answer, and when it came.
    requests: Vec<(Value, Instant)>,
}

#[test]
fn every_call_ends_once_and_in_time_and_nothing_reaches_another_client() {
    let asked = Cell::new(0);
    seeded(300, |rng| {
        let mut model = Model::new(rng);
        for _ in 0..300 {
            model.step(rng);
            asked.set(asked.get() + model.questions.len());
        }
        while !model.open.is_empty() {
            model.pass(Duration::from_secs(1));
        }
    });
    assert!(asked.get() > 0);
}

impl Model {
    fn new(rng: &mut Rng) -> Self {
        let isolates_calls = rng.random_ratio(1, 5);
        let policy = Policy {
            is_remote: false,
            must_start: false,
            timeout: Duration::from_secs(6),
            max_time: MAX_TIME,
            answer_timeout: Duration::from_secs(8),
            max_queued: 6,
            instances: rng.random_range(1..=2),
            concurrency: if isolates_calls { 1 } else { rng.random_range(1..=3) },
            app_concurrency: 1,
            overlap: rng.random_range(1..=4),
            isolates_calls,
            prefers_legacy: false,
            idle_timeout: rng.random_bool(0.3).then_some(Duration::from_secs(3)),
        };
        let logger = Logger::new("guest", Default::default());
        let mut supervisor = Supervisor::new(&logger, policy, Some(true));
        supervisor
            .set_client(&ClientInfo { has_folders: rng.random_bool(0.3), ..ClientInfo::default() });
        Self {
            supervisor,
            now: Instant::now(),
            guests: (0..policy.instances).map(|_| None).collect(),
            open: BTreeMap::new(),
            last_call: 0,
            questions: Vec::new(),
        }
    }

    fn step(&mut self, rng: &mut Rng) {
        let index = rng.random_range(0..self.guests.len());
        match rng.random_range(0..20) {
            0..3 => self.submit(rng.random_range(1..=3), rng.random_bool(0.7)),
            3 => {
                let call = self.last_call.saturating_sub(rng.random_range(0..4));
                self.open.remove(&call);
                self.supervisor.cancel(call, self.now);
            }
            4 if let Some((call, id)) = self.questions.pop() => {
                self.supervisor.answer(call, &id, &Ok(Object::default()), self.now);
            }
            5 => {
                self.supervisor.set_subscribed(&pick(rng, &["a://1", "a://2"]).into(), rng.random())
            }
            6 => _ = self.supervisor.refresh(self.now),
            7 | 8 => self.pass(Duration::from_millis(pick(rng, &[1, 300, 2500]))),
            9 | 10 if self.supervisor.could_overlap(index) => self.event(index, Event::Waiting),
            _ if self.guests[index].is_some() => self.let_guest_act(index, rng),
            _ => {}
        }
        self.act();
    }

    fn submit(&mut self, client: u64, has_session: bool) {
        self.last_call += 1;
        let params = Params::new(Object::default().with("client", Json::of(&client)));
        let request = Request::new(self.last_call.into(), "tools/call", params, self.now);
        let request = Request { client, session: has_session.then_some(client), ..request };
        self.open.insert(self.last_call, OpenCall { client, deadline: self.now + MAX_TIME });
        self.supervisor.submit(self.last_call, request, self.now);
    }

    fn let_guest_act(&mut self, index: usize, rng: &mut Rng) {
        let requests = &mut self.guests[index].as_mut().expect("it is running").requests;
        requests.retain(|(_, came)| self.now < *came + MAX_TIME);
        if requests.is_empty() {
            return;
        }
        let chosen = rng.random_range(0..requests.len());
        let request = requests[chosen].0.clone();
        let (id, is_call) = (&request["id"], request["method"] == "tools/call");
        let about = json!({ "client": request["params"]["client"], "progressToken": id });
        let mut message = match rng.random_range(0..40) {
            0 => return self.event(index, Event::Ended(Cause::ClosedStdout)),
            1 => return self.event(index, Event::Idle { unfinished: 0 }),
            2 => {
                requests.remove(chosen);
                let id = id.as_u64().filter(|_| rng.random()).map(Id::from);
                return self.event(index, Event::BadReply { id, problem: "is bad".into() });
            }
            3 | 4 => json!({ "method": "notifications/tools/list_changed" }),
            5..9 if is_call => json!({ "method": "notifications/progress", "params": about }),
            9..13 if is_call => json!({ "method": "notifications/message", "params": about }),
            13..18 if is_call => {
                json!({ "id": rng.random::<u32>(), "method": "elicitation/create", "params": about })
            }
            _ => {
                requests.remove(chosen);
                let result = json!({ "protocolVersion": "2025-11-25", "client": about["client"] });
                json!({ "id": id, "result": result })
            }
        };
        message["jsonrpc"] = json!("2.0");
        let Incoming::Message { message, .. } = Incoming::from_json(Json::of(&message), false)
        else {
            panic!("{message} is no message")
        };
        self.event(index, Event::Message(message));
    }

    fn event(&mut self, index: usize, event: Event) {
        self.supervisor.handle_event(index, event, self.now);
    }

    /// Stops at each deadline on the way, as a driver would.
    fn pass(&mut self, time: Duration) {
        let end = self.now + time;
        while self.now < end {
            let next = self.supervisor.next_deadline().map_or(end, |at| at.min(end));
            assert!(next > self.now, "a deadline has passed, and nothing came of it");
            // Time that is spent waiting for a person counts against no call of that instance.
            if self.supervisor.is_asking() {
                self.open.values_mut().for_each(|call| call.deadline += next - self.now);
            }
            self.now = next;
            self.act();
            assert!(self.open.values().all(|call| self.now < call.deadline), "a call is late");
        }
    }

    fn act(&mut self) {
        while let Some((index, action)) = self.supervisor.poll_action(self.now) {
            match action {
                Action::Start => {
                    assert!(self.guests[index].replace(FakeGuest::default()).is_none());
                    self.supervisor.handle_started(index, self.now);
                }
                Action::Stop | Action::Dismiss => self.guests[index] = None,
                Action::Send(line) => {
                    let message: Value = line.parse().unwrap();
                    let guest = self.guests[index].as_mut().expect("it is running");
                    if message["id"].is_u64() && message["method"].is_string() {
                        guest.requests.push((message, self.now));
                    }
                }
                Action::Notify(call, notice) => self.check_owner(call, &notice.params().fields),
                Action::Ask(call, id, question) => {
                    self.check_owner(Some(call), &question.params.fields);
                    self.questions.push((call, id));
                }
                Action::Answer(call, answer, _) => {
                    self.check_owner(Some(call), &answer.unwrap());
                    self.open.remove(&call);
                }
                Action::Fail(call, ..) => {
                    assert!(self.open.remove(&call).is_some(), "it ended twice")
                }
                Action::Withdraw(..)
                | Action::Lost
                | Action::Listed { .. }
                | Action::Unlisted(_) => {}
            }
        }
    }

    /// `said` names the client whose call the guest was working on. `None` is every client.
    fn check_owner(&self, call: Option<CallId>, said: &Object) {
        let client = call.map(|call| self.open.get(&call).expect("the call is open").client);
        assert_eq!(client, said.get_as("client"));
    }
}
