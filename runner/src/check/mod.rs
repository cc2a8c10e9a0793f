//! Tells an author whether their server will hang somebody's app, by running it in the lab.

mod findings;
mod hosts;
pub(crate) mod html;
pub(crate) mod text;
mod timeline;
mod trial;

pub(crate) use hosts::Host;
use serde_json::{Value, json};

use self::findings::Finding;
use self::trial::Trial;
use crate::lab::{Outcome, Scenario, profile};

/// Everything that was tried, and what the author can do about it.
pub(crate) struct Report {
    guest: String,
    calls: Vec<String>,
    /// Host by host, and within each, pipe by pipe.
    trials: Vec<Trial>,
    findings: Vec<Finding>,
    /// The tools that only ever answered with an error.
    unexercised: Vec<String>,
    /// Things worth knowing that are not the author's to fix.
    notes: Vec<String>,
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

impl Plan {
    /// How many times each call is made, at most.
    pub(crate) fn runs(&self) -> usize {
        1 + self.hosts.len() * self.pipes.len()
    }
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
        let mut baseline = attempt(Host::Drains, "linux", profile::LINUX);
        let mut findings = findings::in_baseline(&baseline.run, &calls);
        let mut notes = findings::failed_calls(&baseline.run, &calls);
        let unexercised = findings::unexercised(&baseline.run, &calls);
        baseline = baseline.without_output();
        let trials = if baseline.run.outcome() == Outcome::Completed {
            let grid = hosts.iter().flat_map(|&host| pipes.iter().map(move |pipe| (host, pipe)));
            grid.map(|(host, (pipe, capacity))| attempt(host, pipe, *capacity).without_output())
                .collect()
        } else {
            notes.push(
                "It fails even with a host that reads everything, so no other was tried.".into(),
            );
            vec![baseline]
        };
        findings.extend(findings::in_trials(&trials));
        Self { guest, calls, trials, findings, unexercised, notes }
    }

    pub(crate) fn has_findings(&self) -> bool {
        !self.findings.is_empty()
    }

    /// Whether there is nothing to fix, and every tool that was called did its work at least once.
    pub(crate) fn has_passed(&self) -> bool {
        !self.has_findings() && self.unexercised.is_empty()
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
        json!({ "guest": self.guest, "calls": self.calls, "findings": self.findings, "unexercised": self.unexercised, "notes": self.notes, "runs": runs })
    }

    fn by_host(&self) -> impl Iterator<Item = &[Trial]> {
        self.trials.chunk_by(|a, b| a.host == b.host)
    }

    fn verdict(&self) -> String {
        match (self.findings.len(), &self.unexercised[..]) {
            (0, []) => "Nothing to fix".into(),
            (0, [tool]) => format!(
                "No verdict on {tool}: it only answered with an error, so the call was not exercised"
            ),
            (0, tools) => format!(
                "No verdict on {}: they only answered with errors, so the calls were not exercised",
                tools.join(", ")
            ),
            (count, []) => format!("{count} to fix"),
            (count, tools) => format!("No verdict on {}, and {count} to fix", tools.join(", ")),
        }
    }

    fn summary(&self) -> String {
        let calls = if self.calls.is_empty() { "no calls".into() } else { self.calls.join(", ") };
        format!("handshake, listing, then {calls}")
    }
}
