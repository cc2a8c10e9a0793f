//! The lab's driver: it carries out a supervisor's decisions, and lets the seed say who moves next.

use std::time::Duration;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use tokio::time::{self, Instant};

use super::trace::Trace;
use super::world::{Party, World};
use super::{Outcome, Run, Scenario, to_value};
use crate::json::Json;
use crate::protocol::{self, Answer, List, RpcError};
use crate::recording::Past;
use crate::sandbox::FUEL_PER_SLICE;
use crate::supervisor::{Action, Cause, ClientInfo, Exit, Logger, Policy, Request, Supervisor};
use crate::{clock, text};

const CHUNKS: [usize; 8] = [1, 7, 100, 1024, 4096, 16_384, 65_536, 262_144];

/// The lab runs one instance at a time.
const ONLY: usize = 0;

/// The supervisor's deadlines are beyond any time limit.
const NEVER: Duration = Duration::from_secs(3650 * 86_400);

/// How long a guest has to exit once its input has ended. Clients wait about as long.
const EXIT_GRACE: Duration = Duration::from_secs(2);

/// After this many timers in a row with no byte moving, each fires later than the one before, so
/// that a guest that polls for ever reaches the time limit quickly.
const PUNCTUAL_TIMERS: u32 = 20_000;

pub(super) struct Simulation<'a> {
    scenario: &'a Scenario,
    supervisor: Supervisor,
    world: World,
    rng: Xoshiro256PlusPlus,
    trace: Trace,
    began: Instant,
    quiet_timers: u32,
    /// Whether `world` has been used, and must be replaced when the supervisor starts an instance.
    started: bool,
    tools: Option<Vec<Json>>,
    answers: Vec<Answer>,
    /// When the next call is to be made, if it has to wait.
    next_call_at: Option<Instant>,
    /// Those of a recording's answers to questions that have not been given again.
    unused_answers: Vec<&'a (String, Answer)>,
}

/// An outcome and its cause.
type Ending = (Outcome, String);

impl<'a> Simulation<'a> {
    pub(super) fn new(scenario: &'a Scenario) -> Self {
        let mut supervisor = Supervisor::new(
            &Logger::new(&scenario.guest.name, scenario.settings.grants.clone()),
            Policy { timeout: NEVER, max_time: NEVER, ..Policy::default() },
            None,
        );
        scenario.past.iter().for_each(|past| supervisor.set_client(&client_in(past)));
        let answers = scenario.past.iter().flat_map(|past| &past.account.conversation.answers);
        Self {
            scenario,
            supervisor,
            next_call_at: None,
            unused_answers: answers.collect(),
            world: World::new(scenario),
            rng: Xoshiro256PlusPlus::seed_from_u64(!scenario.seed),
            trace: Trace::new(),
            began: Instant::now(),
            quiet_timers: 0,
            started: false,
            tools: None,
            answers: Vec::new(),
        }
    }

    pub(super) async fn run(mut self) -> Run {
        let ending = self.converse().await;
        let (outcome, cause) = self.with_unrecorded(ending);
        let elapsed = self.began.elapsed();
        let is_stuck = matches!(outcome, Outcome::Deadlocked | Outcome::OutOfTime);
        let stalled = self.world.awaited_pipes().map(|awaited| awaited && is_stuck);
        let exited =
            outcome == Outcome::Completed && self.scenario.hangs_up && self.hang_up().await;
        let (digest, steps, timeline) = self.trace.finish(&outcome.to_string());
        Run {
            outcome,
            cause: text::printable(&cause).into(),
            seed: self.scenario.seed,
            digest,
            elapsed,
            exited,
            results: self.answers.iter().map(to_value).collect(),
            sizes: self
                .answers
                .iter()
                .map(|answer| protocol::response(Some(&1.into()), answer).len())
                .collect(),
            tools: self.tools.unwrap_or_default(),
            transcript: self.world.instance.into_transcript(),
            steps,
            timeline,
            stalled,
        }
    }

    async fn converse(&mut self) -> Ending {
        let limit = self.began + self.scenario.time_limit;
        loop {
            while let Some((_, action)) = self.supervisor.poll_action(clock::now()) {
                if let Some(ending) = self.perform(action) {
                    return ending;
                }
            }
            if Instant::now() >= limit {
                return self.stuck(Outcome::OutOfTime);
            }
            if self.next_call_at.take_if(|at| *at <= Instant::now()).is_some() {
                self.submit();
                continue;
            }
            let moved = self.step().await;
            if let Some(event) = self.world.instance.verdict(!moved) {
                self.supervisor.handle_event(ONLY, event, clock::now());
            } else if !moved {
                let deadline = self
                    .supervisor
                    .next_deadline()
                    .map(Instant::from_std)
                    .into_iter()
                    .chain(self.next_call_at)
                    .filter(|&deadline| deadline < limit)
                    .min();
                if deadline.is_none() && !self.world.has_timer() {
                    return self.stuck(Outcome::Deadlocked);
                }
                self.wait(deadline.unwrap_or(limit)).await;
            }
        }
    }

    /// Closes stdin, and says whether the guest then exits.
    async fn hang_up(&mut self) -> bool {
        self.supervisor.shut_down(Cause::ShuttingDown, clock::now());
        self.world.instance.process.stdin.close();
        let limit = Instant::now() + EXIT_GRACE;
        while Instant::now() < limit {
            if !self.step().await {
                if !self.world.has_timer() {
                    break;
                }
                self.wait(limit).await;
            }
        }
        self.world.instance.exit().is_some_and(|exit| *exit != Exit::OutOfFuel)
    }

    /// Lets one party move. `false` if none can.
    async fn step(&mut self) -> bool {
        let mut parties = [Party::Host, Party::Guest, Party::StdoutReader, Party::StderrReader];
        for last in (1..parties.len()).rev() {
            parties.swap(last, self.below(last + 1));
        }
        let chunk = CHUNKS[self.below(CHUNKS.len())];
        let taken =
            parties.into_iter().find_map(|party| Some((party, self.world.step(party, chunk)?)));
        let Some((party, moved)) = taken else { return false };
        self.trace.record(party as u8, self.began.elapsed(), &moved.bytes, self.world.levels());
        if let Some(event) = moved.event {
            self.supervisor.handle_event(ONLY, event, clock::now());
        }
        if party != Party::Guest {
            self.quiet_timers = 0;
        } else if self.world.is_guest_runnable() {
            // It has used a slice of fuel. Time must pass, or a loop on the clock would never end.
            time::advance(Duration::from_nanos(FUEL_PER_SLICE)).await;
        }
        true
    }

    /// Moves the clock to the guest's next timer, or to `until`.
    async fn wait(&mut self, until: Instant) {
        self.quiet_timers += 1;
        if self.quiet_timers > PUNCTUAL_TIMERS {
            time::advance((self.began.elapsed() / 100).min(until - Instant::now())).await;
        }
        let _ = time::timeout_at(until, self.world.guest_wakes()).await;
    }

    fn perform(&mut self, action: Action) -> Option<Ending> {
        match action {
            Action::Start => {
                if std::mem::replace(&mut self.started, true) {
                    self.world = World::new(self.scenario);
                }
                self.supervisor.handle_started(ONLY, clock::now());
            }
            Action::Send(message) => self.world.instance.send(message),
            Action::Ask(call_id, id, question) => {
                let answer = self.answer_to(question.method);
                self.supervisor.answer(call_id, &id, &answer, clock::now());
            }
            Action::Listed { listing, .. } => {
                let tools = listing.lists[List::Tools].clone();
                if self.tools.replace(tools).is_none() {
                    return self.next_call();
                }
            }
            Action::Answer(_, answer, _) => {
                self.answers.push(answer);
                return self.next_call();
            }
            Action::Fail(_, cause, _) | Action::Unlisted(cause) => {
                return Some(self.explain(cause));
            }
            // Between calls, the supervisor would go on with a fresh instance. The author should know.
            Action::Stop if self.tools.is_some() => {
                let exit = self.world.instance.exit().cloned();
                return Some(self.explain(exit.map_or(Cause::ClosedStdout, Cause::Exited)));
            }
            Action::Stop
            | Action::Dismiss
            | Action::Lost
            | Action::Notify(..)
            | Action::Withdraw(..) => {}
        }
        None
    }

    fn next_call(&mut self) -> Option<Ending> {
        let Some(call) = self.scenario.calls.get(self.answers.len()) else {
            return Some((Outcome::Completed, String::new()));
        };
        match call.not_before > self.began.elapsed() {
            true => self.next_call_at = Some(self.began + call.not_before.min(NEVER)),
            false => self.submit(),
        }
        None
    }

    fn submit(&mut self) {
        let (call, number) = (&self.scenario.calls[self.answers.len()], self.answers.len() + 1);
        self.world.stage.iter().for_each(|stage| stage.begin_call(number));
        let (call_id, now) = (number as u64, clock::now());
        let request = Request::new(call_id.into(), call.method, call.params.clone(), now);
        self.supervisor.submit(call_id, request, now);
    }

    /// The lab's own client can answer nothing.
    fn answer_to(&mut self, method: &str) -> Answer {
        if let Some(index) = self.unused_answers.iter().position(|(asked, _)| asked == method) {
            return self.unused_answers.remove(index).1.clone();
        }
        self.world.stage.iter().for_each(|stage| stage.lack(format!("an answer to {method}")));
        Err(RpcError::method_not_found(method))
    }

    /// Whatever a guest made of being refused, it is not what it would really have done.
    fn with_unrecorded(&self, (outcome, cause): Ending) -> Ending {
        let unrecorded =
            self.world.stage.as_ref().map(|stage| stage.unrecorded()).unwrap_or_default();
        if unrecorded.is_empty() {
            return (outcome, cause);
        }
        let asked =
            format!("the guest asked for what was never recorded: {}", unrecorded.join("; "));
        (
            Outcome::Failed,
            if cause.is_empty() { asked } else { format!("{asked}; and then {cause}") },
        )
    }

    fn explain(&mut self, cause: Cause) -> Ending {
        let outcome = match &cause {
            Cause::CannotStart { cause, .. } => return self.explain((**cause).clone()),
            Cause::Stalled { .. } => {
                return (Outcome::Deadlocked, self.world.chain(self.supervisor.last_request(ONLY)));
            }
            Cause::Exited(Exit::OutOfFuel) => Outcome::OutOfFuel,
            Cause::Exited(Exit::Trap(_) | Exit::MemoryLimit(_)) => Outcome::Trapped,
            _ => Outcome::Failed,
        };
        (outcome, format!("the guest {cause}"))
    }

    /// A reader that has quit never sees the end of a guest that died, but that is still the cause.
    fn stuck(&mut self, outcome: Outcome) -> Ending {
        match self.world.instance.exit() {
            Some(exit) if *exit != Exit::Status(0) => self.explain(Cause::Exited(exit.clone())),
            _ => (outcome, self.world.chain(self.supervisor.last_request(ONLY))),
        }
    }

    /// Spelled out, since `rand` may change how it samples a range and digests would follow.
    fn below(&mut self, bound: usize) -> usize {
        (self.rng.next_u64() % bound as u64) as usize
    }
}

/// The client as the recorded guest was told of it.
fn client_in(past: &Past) -> ClientInfo {
    let conversation = &past.account.conversation;
    let mut answers = conversation.answers.iter().filter(|(method, _)| method == "roots/list");
    let roots = answers.find_map(|(_, answer)| answer.as_ref().ok()?.get("roots").cloned());
    ClientInfo {
        capabilities: conversation
            .capabilities
            .clone()
            .filter(Json::is_object)
            .unwrap_or(Json::literal("{}")),
        asks_for_roots: roots.is_none(),
        roots: roots.unwrap_or(Json::literal("[]")),
        has_folders: !past.header.folders.is_empty(),
    }
}
