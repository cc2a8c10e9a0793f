//! What to run, and under which conditions.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::{Guest, Reader};
use crate::json::{Json, Object};
use crate::protocol::Params;
use crate::recording::Past;
use crate::sandbox::Settings;

/// A guest, its host's pipes and readers, and the calls that the host makes.
///
/// A run does the handshake and the listing, makes each call in turn, and then closes stdin. The
/// supervisor's timeouts are off, or every deadlock would read as one.
#[derive(Clone)]
#[must_use]
pub struct Scenario {
    pub(super) guest: Guest,
    pub(super) settings: Settings,
    /// Of stdout and of stderr.
    pub(super) readers: [Reader; 2],
    pub(super) calls: Vec<PlannedCall>,
    /// What stands in for its files and its network, if it replays a recording.
    pub(super) past: Option<Arc<Past>>,
    pub(super) seed: u64,
    pub(super) fuel: u64,
    pub(super) time_limit: Duration,
    /// Whether to find out if the guest exits, which costs two seconds of its fuel if it spins.
    pub(crate) hangs_up: bool,
}

#[derive(Clone, Debug)]
pub(super) struct PlannedCall {
    pub method: &'static str,
    pub params: Params,
    /// In virtual time, since the start.
    pub not_before: Duration,
}

impl Scenario {
    pub(super) fn new(guest: Guest) -> Self {
        Self {
            settings: Settings::new(&guest.name),
            guest,
            readers: [Reader::drains(), Reader::drains()],
            calls: Vec::new(),
            past: None,
            hangs_up: true,
            seed: 0,
            fuel: 10_000_000_000,
            time_limit: Duration::from_secs(86_400),
        }
    }

    /// Gives all three pipes one capacity: any number of bytes, or one from [`profile`](super::profile).
    pub fn pipes(mut self, capacity: usize) -> Self {
        self.settings.pipes = [capacity; 3];
        self
    }

    /// Sets the capacity of stdin, whose reader is the guest.
    pub fn stdin(mut self, capacity: usize) -> Self {
        self.settings.pipes[0] = capacity;
        self
    }

    /// Sets the capacity and the reader of stdout.
    pub fn stdout(mut self, capacity: usize, reader: Reader) -> Self {
        (self.settings.pipes[1], self.readers[0]) = (capacity, reader);
        self
    }

    /// Sets the capacity and the reader of stderr.
    pub fn stderr(mut self, capacity: usize, reader: Reader) -> Self {
        (self.settings.pipes[2], self.readers[1]) = (capacity, reader);
        self
    }

    /// Adds a call to a tool, by the guest's own name for it.
    ///
    /// # Panics
    ///
    /// If `arguments` cannot be written as JSON.
    pub fn call(self, tool: &str, arguments: impl Serialize) -> Self {
        self.call_with(
            tool,
            Json::of(&serde_json::to_value(arguments).expect("arguments must be JSON")),
        )
    }

    pub(crate) fn call_with(mut self, tool: &str, arguments: Json) -> Self {
        let params = Params::new(
            Object::default().with("name", Json::of(tool)).with("arguments", arguments),
        );
        self.calls.push(PlannedCall { method: "tools/call", params, not_before: Duration::ZERO });
        self
    }

    /// Chooses the chunk sizes, the order of steps and the guest's random numbers. 0 by default.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Limits the guest to about this many instructions. 10 billion by default.
    pub fn fuel(self, fuel: u64) -> Self {
        Self { fuel, ..self }
    }

    /// Limits the virtual time, to at most a year. One day by default.
    pub fn time_limit(self, limit: Duration) -> Self {
        Self { time_limit: limit.min(Duration::from_secs(365 * 86_400)), ..self }
    }

    /// Limits the guest's memory, in bytes. 256 MiB by default.
    pub fn memory(mut self, memory: usize) -> Self {
        self.settings.memory = memory;
        self
    }

    /// Granted folders and hosts are real, so runs that use them need not repeat.
    pub(crate) fn settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }
}

impl fmt::Debug for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { guest, calls, seed, .. } = self;
        f.debug_struct("Scenario")
            .field("guest", guest)
            .field("calls", calls)
            .field("seed", seed)
            .finish_non_exhaustive()
    }
}
