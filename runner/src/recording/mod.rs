//! A recording of one instance: its format, writing and reading it, and what it tells.
//!
//! `sandbox/host/journal` decides what goes into one, and runs a guest from it.

mod account;
mod conversation;
mod entry;
mod file;
mod folder;
mod header;
mod held;
mod origins;
mod past;
mod recorder;
pub(crate) mod wire;
mod writer;

pub(crate) use account::{Account, FileUse, Request};
pub(crate) use conversation::Call;
pub(crate) use entry::{Ending, Entry, Fact, FileFact, HttpFact, Status};
pub(crate) use file::{MAX_JOURNAL, Recording};
pub(crate) use folder::EXTENSION;
pub(crate) use header::{GrantedFolder, Header};
pub(crate) use origins::Origins;
pub(crate) use past::{FileState, Past};
pub(crate) use recorder::{Recorder, Settings};
pub(crate) use writer::Preamble;
