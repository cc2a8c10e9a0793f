//! Tells an author whether their server will hang somebody's app, by running it in the lab.

mod findings;
mod hosts;
pub(crate) mod html;
pub(crate) mod text;
mod timeline;

pub(crate) use hosts::Host;
use serde_json::{Value, json};

use self::findings::Finding;
use crate::lab::{Outcome, Run, Scenario, profile};

/// Everything that was tried, and what the author can do about it.
pub(crate) struct Report {
    guest: String,
    calls: Vec<String>,
    /// Host by host, and within each, pipe by pipe.
    trials: Vec<Trial>,
    findings: Vec<Finding>,
    /// Things worth knowing that are not the author's to fix.
    notes: Vec<String>,
}

/// One run, against one kind of host.
struct Trial {
    host: Host,
    pipe: String,
    capacity: usize,
    run: Run,
}

/// What to try.
pub(crate) struct Plan {
    pub guest: String,
    /// With the calls in it, whose tools are `calls`.
    pub scenario: Scenario,
    pub calls: Vec<String>,
    pub hosts: Vec<Host>,
    /// Each capacity, and its name.
    pub pipes: Vec<(String, usize)>,
}

impl Report {
    /// `progress` is told of each run before it begins.
    pub(crate) fn new(plan: Plan, mut progress: impl FnMut(&str)) -> Self {
        let Plan { guest, mut scenario, calls, hosts, pipes } = plan;
        let mut attempt = |host: Host, pipe: &str, capacity| {
            progress(&format!("{}, {pipe} pipes", host.name()));
            let run = host.apply(scenario.clone(), capacity).run();
            // Only the first run is asked whether the guest exits.
            scenario.hangs_up = false;
            Trial { host, pipe: pipe.into(), capacity, run }
        };
        let baseline = attempt(Host::Drains, "linux", profile::LINUX);
        let mut findings = findings::in_baseline(&baseline.run, &calls);
        let mut notes = findings::failed_calls(&baseline.run, &calls);
        let trials = if baseline.run.outcome() == Outcome::Completed {
            let grid = hosts.iter().flat_map(|&host| pipes.iter().map(move |pipe| (host, pipe)));
            grid.map(|(host, (pipe, capacity))| attempt(host, pipe, *capacity)).collect()
        } else {
            notes.push(
                "It fails even with a host that reads everything, so no other was tried.".into(),
            );
            vec![baseline]
        };
        findings.extend(findings::in_trials(&trials));
        Self { guest, calls, trials, findings, notes }
    }

    pub(crate) fn has_findings(&self) -> bool {
        !self.findings.is_empty()
    }

    /// Holds no wall-clock value or path, so two reports can be compared with `diff`.
    pub(crate) fn to_json(&self) -> Value {
        let trial = |trial: &Trial| {
            let failed = trial.run.outcome() != Outcome::Completed;
            json!({
                "reader": trial.host.name(),
                "pipe": trial.pipe,
                "capacity": trial.capacity,
                "outcome": trial.run.outcome().to_string(),
                "cause": failed.then(|| trial.run.cause()),
                "fix": failed.then(|| trial.fix()),
                "digest": trial.run.digest(),
            })
        };
        let runs: Vec<_> = self.trials.iter().map(trial).collect();
        json!({ "guest": self.guest, "calls": self.calls, "findings": self.findings, "notes": self.notes, "runs": runs })
    }

    fn by_host(&self) -> impl Iterator<Item = &[Trial]> {
        self.trials.chunk_by(|a, b| a.host == b.host)
    }

    fn summary(&self) -> String {
        let calls = if self.calls.is_empty() { "no calls".into() } else { self.calls.join(", ") };
        format!("handshake, listing, then {calls}")
    }
}

impl Trial {
    /// What to do about a run that did not complete.
    fn fix(&self) -> &'static str {
        self.host.fix().unwrap_or(match self.run.outcome() {
            Outcome::Deadlocked => {
                "Answer every request, end each message with a newline, and flush stdout."
            }
            Outcome::OutOfTime => {
                "Answer every request and flush stdout; it waited on timers and never did."
            }
            Outcome::OutOfFuel => "Look for an endless loop, or raise --fuel if the work is real.",
            _ => "Run the same call with `runner call --log-level info` to see its log.",
        })
    }

    /// Whether it went wrong in a way that the author can prevent.
    fn is_finding(&self) -> bool {
        self.run.outcome() != Outcome::Completed && !self.host.breaks_any_server()
    }
}
