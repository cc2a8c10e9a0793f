//! Runs a scenario, on a thread and a clock of its own.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::simulation::Simulation;
use super::{Run, Scenario};

impl Scenario {
    /// Runs it. This blocks, and may be called from an async test too.
    ///
    /// # Panics
    ///
    /// If a custom reader panics, or the system has no thread or temporary folder to spare.
    pub fn run(&self) -> Run {
        let simulate = || {
            let mut builder = tokio::runtime::Builder::new_current_thread();
            if !self.settings.grants.hosts.is_empty() {
                builder.enable_io();
            }
            let runtime = builder.enable_time().start_paused(true).build();
            // tokio's own time slices would show in the trace.
            let simulation =
                tokio::task::unconstrained(async { Simulation::new(self).run().await });
            runtime.expect("the system has a descriptor to spare").block_on(simulation)
        };
        // A thread of its own, since the caller's may already be running a runtime.
        std::thread::scope(|scope| scope.spawn(simulate).join())
            .unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// Runs it once with each seed, and gives each run to `check`.
    ///
    /// # Panics
    ///
    /// If `check` does, after printing the seed that replays the failure.
    pub fn explore(&self, seeds: impl IntoIterator<Item = u64>, mut check: impl FnMut(&Run)) {
        for seed in seeds {
            let run = self.clone().seed(seed).run();
            if catch_unwind(AssertUnwindSafe(|| check(&run))).is_err() {
                panic!("replay this failure with .seed({seed}): {run}");
            }
        }
    }
}
