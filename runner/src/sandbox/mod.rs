//! Compiles guests and runs them, confined. This is the only module that names wasmtime.

mod access_log;
mod activity;
mod artifacts;
mod binary;
mod engine;
mod executor;
#[cfg(test)]
pub(crate) mod fake;
mod file_stream;
mod host;
mod http;
mod image;
mod life;
mod linker;
mod memory;
mod meter;
mod names;
mod needs;
mod preview1;
mod private;
mod process;
mod quota;
mod replacement;
mod saved_memory;
mod settings;
mod simulated;
mod snapshot;
mod stdio;
mod task;
mod tcp;
mod threads;
mod ticker;
mod wrappers;

pub(crate) use binary::{Binary, LoadError};
pub(crate) use engine::{Engine, Mode, Program};
pub(crate) use image::{Contents, Image, Tree};
use private::HOME;
pub(crate) use private::PrivateData;
pub(crate) use process::Process;
pub(crate) use settings::{Settings, Storage};
pub(crate) use simulated::{FUEL_PER_SLICE, Simulated};
pub(crate) use snapshot::snapshot;
pub(crate) use threads::Threads;
