//! What the runner keeps on disk for itself: large results, and the cache of compiled code.

pub(crate) mod artifact;
mod cache;

pub(crate) use cache::{Cache, Entry, Turn};
