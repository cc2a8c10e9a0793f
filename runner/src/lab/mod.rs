//! Deterministic backpressure tests: replay a deadlock, and be told who is waiting for whom.
//!
//! The lab runs a real guest over the same pipes, drain, framer and supervisor as `runner serve`,
//! on one thread, with a virtual clock, seeded randomness and a fuel budget. A run depends on the
//! guest, the scenario and the seed, and on nothing else.
//!
//! ```no_run
//! use runner::lab::{Guest, Outcome, Reader, profile};
//! use serde_json::json;
//!
//! # fn main() -> Result<(), runner::lab::LoadError> {
//! let scenario = Guest::load("slides.wasm")?.scenario().call("preview_slide", json!({}));
//!
//! let run = scenario.clone().stderr(profile::MACOS, Reader::gives_up_on_line_over(65_536)).run();
//! assert_eq!(run.outcome(), Outcome::Deadlocked, "{run}");
//!
//! scenario.stderr(profile::SYNC, Reader::drains()).explore(0..20, |run| run.assert_completed());
//! # Ok(())
//! # }
//! ```

mod guest;
mod loading;
mod reader;
mod recording;
mod run;
mod running;
mod scenario;
mod simulation;
mod tap;
mod trace;
mod world;

pub use guest::Guest;
pub use loading::{LoadError, Loader};
pub use reader::{Reader, Step, Turn};
pub use recording::Recording;
pub(crate) use run::to_value;
pub use run::{Outcome, Run};
pub use scenario::Scenario;
pub(crate) use trace::Sample;

/// The capacities, in bytes, of the pipes that servers meet in practice.
pub mod profile {
    use crate::pipe::PROFILES;

    /// 64 KiB.
    pub const LINUX: usize = PROFILES[0].1;
    /// 16 KiB.
    pub const MACOS: usize = PROFILES[1].1;
    /// 4 KiB.
    pub const WINDOWS: usize = PROFILES[2].1;
    /// No buffer: a write returns only once it has been read.
    pub const SYNC: usize = PROFILES[3].1;
}
