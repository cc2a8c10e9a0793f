//! JSON text that is relayed rather than rebuilt, in constant memory whatever its size.
//!
//! [`Validator`] checks text once, as it arrives. After that it is a [`Json`]: a view of bytes in
//! memory or in a spill file, which can be taken apart and spliced without parsing what lies
//! inside. Unknown fields, key order and the spelling of numbers therefore survive.

mod cursor;
mod members;
mod object;
mod spelling;
mod spool;
#[cfg(test)]
pub(crate) mod tests;
mod validate;
mod view;

pub(crate) use cursor::Cursor;
pub(crate) use object::Object;
pub(crate) use spool::{OverQuota, Scratch, Spool};
pub(crate) use validate::{Invalid, MAX_DEPTH, Validator};
pub(crate) use view::{Builder, Json, SpillFile, mark_io_thread};

/// Text past this size is worked on off the I/O thread, and is spilled to disk unless room is made for it.
pub(crate) const LARGE: usize = crate::units::MIB;

/// Why valid JSON could not be taken apart.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("an object has over {} members, or a key over 4 KiB", object::MAX_MEMBERS)]
    TooWide,
    #[error("{0}")]
    Io(#[from] std::io::Error),
}
