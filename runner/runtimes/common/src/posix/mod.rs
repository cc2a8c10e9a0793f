//! Files in the terms of the C library, for an engine that supplies its functions to code in C.

mod arguments;
mod calls;
pub mod locks;

pub use arguments::{CPath, absolute_at, give, or_errno, slice, slice_mut, status_of, unsigned};
pub use calls::{describe, flags_to_c, open, owner, permits, read, read_link};
