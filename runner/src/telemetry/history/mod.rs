//! The history of calls, which all of a user's runners add to and `runner log` reads.
//!
//! A call only leaves notes in a queue. A thread of its own masks them and writes them.

mod entry;
mod files;
mod queue;
mod recorder;
mod writer;

pub(crate) use entry::{Accesses, Entry};
pub(crate) use files::{FOLDER, Reader};
pub(super) use queue::Beginning;
pub(crate) use recorder::{History, OpenEntry};
