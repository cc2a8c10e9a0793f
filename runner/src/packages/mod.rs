//! From where a guest comes from to an image that can run: files, npm packages and their runtime.
//!
//! All of it blocks, some of it for minutes, and says what it is doing through a [`Progress`].

mod data;
mod digest;
mod error;
mod folders;
mod image;
mod local;
mod lock;
mod manifest;
mod npm;
mod resolution;
mod runtime;
mod source;
mod store;

use digest::digest;
pub(crate) use error::Error;
pub(crate) use folders::{APP, Packages, Progress};
pub(crate) use lock::{Lock, LockError, Locked};
pub(crate) use resolution::Resolution;
pub(crate) use source::{NotAPackage, Origin, Package, Source};
