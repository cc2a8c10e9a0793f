//! A guest's files. Every operation of every guest passes [`Files`], or an open file that came from it.
//!
//! `namespace` walks a path and holds it to the grants. `operations` and `open_file` do the work.
//! `system`, `wasi` and `preview1` only translate: each is one of the interfaces that a guest can import.

mod denial;
mod documents;
mod error;
mod layer;
mod locks;
mod mounts;
mod moves;
mod namespace;
mod open_file;
mod operations;
mod overwrites;
mod paths;
mod place;
pub(crate) mod preview1;
pub(crate) mod private;
mod replacement;
pub(crate) mod system;
mod versions;
mod view;
mod wasi;
mod wasi_streams;

pub(crate) use documents::{Documents, SavedDocument};
pub(crate) use mounts::{Mounts, SIGN_IN};
pub(crate) use operations::{Files, Opening};
pub(crate) use overwrites::Overwrites;
pub(crate) use view::FilesView;
