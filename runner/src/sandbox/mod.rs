//! Compiles guests and runs them, confined. This is the only module that names wasmtime.

mod activity;
mod artifacts;
mod cache;
mod engine;
mod host;
mod memory;
mod preview1;
mod process;
mod simulated;
mod source;
mod stdio;
mod ticker;

pub(crate) use activity::Doing;
pub(crate) use artifacts::Storage;
pub(crate) use cache::{Cache, Entry};
pub(crate) use engine::{Engine, Mode, Program};
pub(crate) use process::{Exit, Process};
pub(crate) use simulated::{FUEL_PER_SLICE, Simulated};
pub(crate) use source::{LoadError, Source};

/// What one instance of a guest is given. It has no files, environment or network.
#[derive(Clone)]
pub(crate) struct Settings {
    /// Its only argument.
    pub name: String,
    /// The capacities of stdin, stdout and stderr.
    pub pipes: [usize; 3],
    /// The most that its memories and tables may take together.
    pub memory: usize,
    pub storage: Storage,
    pub simulated: Option<Simulated>,
}
