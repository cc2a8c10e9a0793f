//! From where a guest comes from to an image that can run: files, packages, remote servers and their runtimes.
//!
//! All of it blocks, some of it for minutes, and says what it is doing through a [`Progress`].

mod choice;
mod data;
mod digest;
mod error;
mod folders;
mod image;
mod inventory;
mod local;
mod lock;
mod npm;
mod pypi;
mod recipe;
mod remote;
mod room;
mod server_json;
mod slimming;
mod source;
mod source_hints;
mod spelling;
mod store;
mod uses;

pub(crate) use digest::digest;
pub(crate) use error::Error;
pub(crate) use folders::{APP, Packages, Progress, RESCUED};
pub(crate) use lock::{Lock, LockError, Locked};
pub(crate) use npm::npm_version;
pub(crate) use pypi::{MissingNative, uv_version};
pub(crate) use remote::Remote;
pub(crate) use room::{Item, Standing};
pub(crate) use source::{NotASource, Package, Source};
pub(crate) use source_hints::SourceHints;
pub(crate) use spelling::{Ecosystem, Origin, is_requirement};
pub(crate) use store::Staging;
