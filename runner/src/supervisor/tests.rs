//! The supervisor's decisions, on a clock that the test moves.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::*;
use crate::json::Json;
use crate::protocol::{Incoming, Params, Revision};

struct Bench {
    supervisor: Supervisor,
    now: Instant,
    session: Option<u64>,
}

impl Bench {
    fn new(known_legacy: Option<bool>) -> Self {
        Self::with(Policy::default(), known_legacy)
    }

    fn with(policy: Policy, known_legacy: Option<bool>) -> Self {
        let (timeout, max_time) = (Duration::from_secs(10), Duration::from_secs(100));
        let policy = Policy { timeout, max_time, ..policy };
        Self {
            supervisor: Supervisor::new(
                &Logger::new("guest", Default::default()),
                policy,
                known_legacy,
            ),
            now: Instant::now(),
            session: None,
        }
    }

    /// A legacy guest that has answered one call, so that the next has id 4.
    fn serving() -> Self {
        Self::serving_with(Policy::default())
    }

    fn serving_with(policy: Policy) -> Self {
        let mut bench = Self::with(policy, Some(true));
        assert_eq!(bench.submit(0), ["start", "initialize"]);
        bench.answer(1, json!({ "protocolVersion": "2025-11-25" }));
        assert_eq!(bench.answer(2, json!({})), ["listed", "tools/call"]);
        assert_eq!(bench.answer(3, json!({})), ["answer 0"]);
        bench
    }

    fn actions(&mut self) -> Vec<String> {
        let mut actions = Vec::new();
        while let Some((index, action)) = self.supervisor.poll_action(self.now) {
            actions.push(match action {
                Action::Start => {
                    self.supervisor.handle_started(index, self.now);
                    "start".into()
                }
                Action::Send(line) => {
                    let line = line.parse::<Value>().unwrap();
                    line["method"]
                        .as_str()
                        .unwrap_or(if line["error"].is_null() { "result" } else { "error" })
                        .into()
                }
                Action::Stop => "stop".into(),
                Action::Dismiss => "dismiss".into(),
                Action::Lost => continue,
                Action::Notify(call_id, _) => format!("progress {}", call_id.unwrap()),
                Action::Ask(call_id, ..) => format!("ask {call_id}"),
                Action::Withdraw(call_id, _) => format!("withdraw {call_id}"),
                Action::Answer(call_id, ..) => format!("answer {call_id}"),
                Action::Fail(call_id, _, effect) => format!("fail {call_id} {effect:?}"),
                Action::Listed { .. } => "listed".into(),
                Action::Unlisted(_) => "unlisted".into(),
            });
        }
        actions
    }

    fn submit(&mut self, call_id: u64) -> Vec<String> {
        self.submit_round(call_id, None)
    }

    fn submit_round(&mut self, call_id: u64, time_left: Option<Duration>) -> Vec<String> {
        let request = Request {
            label: call_id.into(),
            method: "tools/call",
            params: Params::default(),
            arrived: self.now,
            time_left,
            client: self.session.unwrap_or_default(),
            session: self.session,
            client_revision: Revision::MODERN,
        };
        self.supervisor.submit(call_id, request, self.now);
        self.actions()
    }

    fn cancel(&mut self, call_id: u64) -> Vec<String> {
        self.supervisor.cancel(call_id, self.now);
        self.actions()
    }

    fn event(&mut self, event: Event) -> Vec<String> {
        self.supervisor.handle_event(0, event, self.now);
        self.actions()
    }

    fn receive(&mut self, mut message: Value) -> Vec<String> {
        message["jsonrpc"] = json!("2.0");
        let Incoming::Message { message, .. } = Incoming::from_json(Json::of(&message), false)
        else {
            panic!()
        };
        self.event(Event::Message(message))
    }

    fn answer(&mut self, id: u64, result: Value) -> Vec<String> {
        self.receive(json!({ "id": id, "result": result }))
    }

    fn progress(&mut self, id: u64) -> Vec<String> {
        self.receive(
            json!({ "method": "notifications/progress", "params": { "progressToken": id } }),
        )
    }

    fn elicit(&mut self) -> Vec<String> {
        self.receive(json!({ "id": 9, "method": "elicitation/create" }))
    }

    fn pass(&mut self, millis: u64) {
        self.now += Duration::from_millis(millis - 1);
        assert!(self.actions().is_empty(), "something happened early");
        self.now += Duration::from_millis(1);
    }

    /// Checks that the next deadline is exactly this far off, and goes to it.
    fn after(&mut self, millis: u64) -> Vec<String> {
        assert_eq!(self.supervisor.next_deadline(), Some(self.now + Duration::from_millis(millis)));
        self.pass(millis);
        self.actions()
    }
}

fn trap() -> Event {
    Event::Ended(Cause::Exited(Exit::Trap("test".into())))
}

#[test]
fn silence_is_timed_from_the_first_read() {
    let mut bench = Bench::new(None);
    assert_eq!(bench.actions(), ["start", "server/discover"]);
    bench.pass(5000);
    bench.event(Event::Reading);
    assert_eq!(bench.after(2000), ["initialize"]);
}

#[test]
fn a_guest_that_cannot_start_is_backed_off_to_a_ceiling_and_then_left_alone() {
    let mut bench = Bench::new(None);
    bench.actions();
    for wait in [500, 1000, 2000] {
        assert_eq!(bench.event(trap()), ["unlisted", "stop"]);
        assert_eq!(bench.after(wait), ["start", "server/discover"]);
    }
    bench.event(trap());
    for wait in [4000, 8000, 16_000, 30_000, 30_000] {
        assert_eq!(bench.supervisor.next_deadline(), None);
        bench.pass(wait - 1);
        assert_eq!(bench.submit(1), ["fail 1 NotRun"]);
        bench.pass(1);
        assert_eq!(bench.submit(2), ["start", "server/discover"]);
        assert_eq!(bench.event(trap()), ["fail 2 NotRun", "unlisted", "stop"]);
    }
}

#[test]
fn a_crash_during_a_call_is_not_backed_off() {
    let mut bench = Bench::serving();
    bench.submit(1);
    bench.submit(2);
    assert_eq!(bench.event(trap()), ["fail 1 StateLost", "stop", "start", "initialize"]);
}

#[test]
fn expiry_in_the_queue_kills_nothing() {
    let mut bench = Bench::serving();
    bench.submit(1);
    bench.submit(2);
    bench.pass(6000);
    assert_eq!(bench.progress(4), ["progress 1"]);
    assert_eq!(bench.after(4000), ["fail 2 NotRun"]);
    assert_eq!(bench.after(6000), ["fail 1 StateLost", "stop"]);
}

#[test]
fn a_later_round_has_only_the_time_that_its_call_has_left_whether_it_runs_or_waits() {
    let mut bench = Bench::serving();
    bench.submit_round(1, Some(Duration::from_secs(3)));
    bench.submit(2);
    bench.submit_round(3, Some(Duration::from_secs(1)));
    assert_eq!(bench.after(1000), ["fail 3 StateKept"]);
    assert_eq!(bench.after(2000), ["fail 1 StateKept", "notifications/cancelled", "ping"]);
}

#[test]
fn a_call_that_used_its_time_in_the_queue_is_cancelled_rather_than_killed() {
    let mut bench = Bench::serving();
    bench.submit(1);
    bench.submit(2);
    bench.pass(9000);
    assert_eq!(bench.answer(4, json!({})), ["answer 1", "tools/call"]);
    assert_eq!(bench.after(1000), ["fail 2 StateKept", "notifications/cancelled", "ping"]);
}

#[test]
fn a_cancelled_guest_frees_its_slot_in_any_of_three_ways() {
    let ways: [fn(&mut Bench) -> Vec<String>; 3] = [
        |it| it.answer(4, json!({})),
        |it| it.answer(5, json!({})),
        |it| it.event(Event::Idle { unfinished: 0 }),
    ];
    for free in ways {
        let mut bench = Bench::serving();
        bench.submit(1);
        assert_eq!(bench.cancel(1), ["notifications/cancelled", "ping"]);
        assert!(bench.submit(2).is_empty() && bench.progress(4).is_empty());
        assert_eq!(free(&mut bench), ["tools/call"]);
    }
}

#[test]
fn the_grace_after_a_cancel_runs_only_while_others_wait() {
    for (waiter, wait, expected) in
        [(true, 2000, &["stop", "start", "initialize"][..]), (false, 40_000, &["stop"])]
    {
        let mut bench = Bench::serving();
        bench.submit(1);
        bench.cancel(1);
        bench.pass(60_000);
        if waiter {
            bench.submit(2);
        }
        assert_eq!(bench.after(wait), expected);
    }
}

#[test]
fn calls_are_held_back_while_replies_are_undelivered() {
    let mut bench = Bench::serving();
    bench.supervisor.set_congested(true);
    assert!(bench.submit(1).is_empty());
    bench.supervisor.set_congested(false);
    assert_eq!(bench.actions(), ["tools/call"]);
}

#[test]
fn a_call_that_times_out_beside_another_does_not_stop_the_instance() {
    let mut bench = Bench::serving_with(Policy { concurrency: 2, ..Policy::default() });
    bench.submit(1);
    bench.pass(5000);
    assert_eq!(bench.submit(2), ["tools/call"]);
    assert!(bench.submit(3).is_empty());
    assert_eq!(bench.after(5000), ["fail 1 StateKept", "notifications/cancelled", "ping"]);
    assert_eq!(bench.answer(6, json!({})), ["tools/call"]);
    assert_eq!(bench.answer(7, json!({})), ["answer 3"]);
    assert_eq!(bench.event(trap()), ["fail 2 StateLost", "stop"]);
}

#[test]
fn a_pool_grows_only_as_calls_wait_and_they_take_whichever_instance_is_free() {
    let mut bench = Bench::serving_with(Policy { instances: 2, ..Policy::default() });
    assert_eq!(bench.submit(1), ["tools/call"]);
    assert_eq!(bench.submit(2), ["start", "initialize"]);
    assert!(bench.submit(3).is_empty());
    assert_eq!(bench.answer(4, json!({})), ["answer 1", "tools/call"]);
}

#[test]
fn an_idle_instance_is_dismissed_and_the_next_call_starts_another() {
    let mut bench = Bench::serving_with(Policy {
        idle_timeout: Some(Duration::from_secs(3)),
        ..Policy::default()
    });
    bench.pass(2000);
    bench.submit(1);
    bench.answer(4, json!({}));
    assert_eq!(bench.after(3000), ["dismiss"]);
    assert_eq!(bench.supervisor.next_deadline(), None);
    assert_eq!(bench.submit(2), ["start", "initialize"]);
}

#[test]
fn waiting_for_a_person_is_not_charged_to_the_call_and_is_no_stall() {
    let mut bench = Bench::serving();
    bench.submit(1);
    bench.pass(4000);
    assert_eq!(bench.elicit(), ["ask 1"]);
    assert!(bench.event(Event::Idle { unfinished: 0 }).is_empty());
    bench.pass(500_000);
    bench.supervisor.answer(1, &9.into(), &Ok(Default::default()), bench.now);
    assert_eq!(bench.actions(), ["result"]);
    assert_eq!(bench.after(6000), ["fail 1 StateLost", "stop"]);
}

#[test]
fn a_question_expires_and_sooner_while_another_client_waits() {
    let expired = ["error", "fail 1 StateKept", "notifications/cancelled", "ping"];
    for (asked, waiting, wait) in
        [(None, None, 5000), (Some(1), Some(2), 5000), (Some(1), Some(1), 590_000)]
    {
        let mut bench = Bench::serving();
        bench.session = asked;
        bench.submit(1);
        bench.elicit();
        bench.session = waiting;
        bench.submit(2);
        if wait > 5000 {
            assert_eq!(bench.after(10_000), ["fail 2 NotRun"]);
        }
        assert_eq!(bench.after(wait), expired);
    }
}

#[test]
fn a_question_is_refused_when_it_could_be_for_either_of_two_clients() {
    for (other, expected) in [(Some(1), "ask 1"), (Some(2), "error"), (None, "error")] {
        let mut bench = Bench::serving_with(Policy { concurrency: 2, ..Policy::default() });
        assert_eq!(bench.elicit(), ["error"]);
        bench.session = Some(1);
        bench.submit(1);
        bench.session = other;
        bench.submit(2);
        assert_eq!(bench.elicit(), [expected]);
    }
}

#[test]
fn a_subscribed_guest_is_revived_and_subscribed_again_but_never_in_a_loop() {
    let mut bench = Bench::serving();
    bench.supervisor.set_subscribed(&"a://b".into(), true);
    assert_eq!(bench.actions(), ["resources/subscribe"]);
    assert_eq!(bench.event(trap()), ["stop", "start", "initialize"]);
    for wait in [500, 1000, 2000] {
        assert_eq!(
            bench.answer(1, json!({ "protocolVersion": "2025-11-25" })),
            ["notifications/initialized", "resources/subscribe", "tools/list"]
        );
        bench.answer(3, json!({}));
        assert_eq!(bench.event(trap()), ["stop"]);
        assert_eq!(bench.after(wait), ["start", "initialize"]);
    }
}

#[test]
fn the_bytes_that_subscriptions_cost_a_modern_guest_grow_no_faster_than_their_number() {
    let bytes_sent = |count: usize| {
        let mut bench = Bench::new(None);
        bench.actions();
        bench.answer(1, json!({ "supportedVersions": ["2026-07-28"] }));
        assert_eq!(bench.answer(2, json!({})), ["listed"]);
        let (mut bytes, mut last) = (0, Value::Null);
        for (number, is_subscribed) in
            [true, false].into_iter().flat_map(|it| (0..count).map(move |n| (n, it)))
        {
            bench.supervisor.set_subscribed(&format!("a://{number:04}").into(), is_subscribed);
            bench.now += Duration::from_micros(100);
            while let Some((_, Action::Send(line))) = bench.supervisor.poll_action(bench.now) {
                (bytes, last) = (bytes + line.len(), line.parse().unwrap());
            }
            bench.receive(json!({ "method": "notifications/subscriptions/acknowledged" }));
        }
        // The last changes are told too, when their time comes.
        if let Some(deadline) = bench.supervisor.next_deadline() {
            bench.now = deadline;
            last["method"] = bench.actions().pop().into();
        }
        assert_eq!(last["method"], "notifications/cancelled");
        bytes
    };
    let [few, many] = [128, 1024].map(bytes_sent);
    assert!(many <= 8 * few, "{few} bytes, then {many}");
}

#[test]
fn a_page_that_never_comes_costs_a_starting_guest_none_of_the_tools_it_gave() {
    let mut bench = Bench::new(None);
    bench.actions();
    bench.answer(1, json!({ "supportedVersions": ["2026-07-28"] }));
    bench.answer(2, json!({ "tools": [{ "name": "one" }], "nextCursor": "more" }));
    assert_eq!(bench.after(10_000), ["notifications/cancelled", "listed"]);
}

#[test]
fn a_legacy_guest_with_folders_gets_its_first_call_once_it_has_taken_in_its_roots() {
    let greeted = || {
        let mut bench = Bench::new(Some(true));
        bench.supervisor.set_client(&ClientInfo { has_folders: true, ..ClientInfo::default() });
        bench.submit(0);
        bench.answer(1, json!({ "protocolVersion": "2025-11-25" }));
        assert_eq!(bench.answer(2, json!({})), ["listed"]);
        assert_eq!(bench.receive(json!({ "id": "r", "method": "roots/list" })), ["result"]);
        assert!(bench.supervisor.expects_work_of(0));
        bench
    };
    assert_eq!(greeted().event(Event::Idle { unfinished: 0 }), ["tools/call"]);

    let mut never_idle = greeted();
    never_idle.now += Duration::from_millis(249);
    assert!(never_idle.actions().is_empty());
    never_idle.now += Duration::from_millis(1);
    assert_eq!(never_idle.actions(), ["tools/call"]);
}

#[test]
fn a_guest_that_did_not_ask_for_its_roots_is_not_waited_for_again() {
    let mut bench = Bench::new(Some(true));
    bench.supervisor.set_client(&ClientInfo { has_folders: true, ..ClientInfo::default() });
    bench.submit(0);
    bench.answer(1, json!({ "protocolVersion": "2025-11-25" }));
    bench.answer(2, json!({}));
    assert_eq!(bench.event(Event::Idle { unfinished: 0 }), ["tools/call"]);
    bench.answer(3, json!({}));
    bench.supervisor.evict(0, bench.now);
    assert_eq!(bench.submit(1), ["dismiss", "start", "initialize"]);
    bench.answer(1, json!({ "protocolVersion": "2025-11-25" }));
    assert_eq!(bench.answer(2, json!({})), ["listed", "tools/call"]);
}

/// Calls 1 and 2 are in flight, and the guest knows them as 4 and 5.
fn overlapping() -> Bench {
    let mut bench = Bench::serving_with(Policy { overlap: 3, ..Policy::default() });
    assert_eq!(bench.submit(1), ["tools/call"]);
    assert!(bench.submit(2).is_empty());
    assert_eq!(bench.event(Event::Waiting), ["tools/call"]);
    bench
}

#[test]
fn each_wait_lets_one_more_call_of_the_same_client_overlap_up_to_the_limit() {
    let mut bench = overlapping();
    assert!(bench.submit(3).is_empty() && bench.submit(4).is_empty());
    assert_eq!(bench.event(Event::Waiting), ["tools/call"]);
    assert!(bench.event(Event::Waiting).is_empty());
    assert_eq!(bench.answer(4, json!({})), ["answer 1"]);
    assert_eq!(bench.event(Event::Waiting), ["tools/call"]);

    let mut bench = overlapping();
    bench.session = Some(1);
    bench.submit(3);
    assert!(bench.event(Event::Waiting).is_empty());
}

#[test]
fn a_listing_is_not_put_off_by_calls_that_overlap() {
    let mut bench = overlapping();
    bench.now += Duration::from_secs(1);
    bench.receive(json!({ "method": "notifications/tools/list_changed" }));
    bench.submit(3);
    assert_eq!(bench.event(Event::Waiting), ["tools/list"]);
    assert_eq!(bench.answer(6, json!({})), ["listed"]);
    assert_eq!(bench.event(Event::Waiting), ["tools/call"]);
}

#[test]
fn a_question_outlasts_the_overlapping_call_that_it_was_put_under() {
    let asking = || {
        let mut bench = overlapping();
        assert_eq!(bench.elicit(), ["ask 2"]);
        assert!(bench.answer(5, json!({})).is_empty());
        bench
    };
    let mut bench = asking();
    bench.supervisor.answer(2, &9.into(), &Ok(Default::default()), bench.now);
    assert_eq!(bench.actions(), ["result", "answer 2"]);
    assert_eq!(asking().answer(4, json!({})), ["error", "answer 2", "answer 1"]);
    assert_eq!(asking().cancel(2), ["error"]);
    assert_eq!(asking().event(trap()), ["answer 2", "fail 1 StateLost", "stop"]);
}

#[test]
fn a_cancelled_call_does_not_cost_an_overlapping_one_its_instance() {
    let mut bench = overlapping();
    assert_eq!(bench.cancel(1), ["notifications/cancelled", "ping"]);
    bench.submit(3);
    bench.now += Duration::from_secs(5);
    assert!(bench.actions().is_empty());
    assert_eq!(bench.answer(5, json!({})), ["answer 2"]);
    assert_eq!(bench.after(2000), ["stop", "start", "initialize"]);
}
