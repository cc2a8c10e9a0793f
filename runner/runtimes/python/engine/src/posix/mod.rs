//! The C library's functions on files, in terms of `runner:system/files` and the layer over the package.
//!
//! The engine is linked ahead of wasi-libc, so CPython, SQLite and every extension call these. wasi-libc's
//! own have no modes or locks, lose their place in a file, and write only part of what they are given.
//!
//! Each takes what C passes it. A reference or a [`CPath`] stands for a pointer that must be valid.

mod control;
mod descriptors;
mod folders;
mod paths;
mod status;
mod streams;

use common::posix::CPath;
pub(crate) use common::posix::{absolute_at, or_errno, slice, slice_mut, status_of};
pub(crate) use control::control;
