//! From what the user wrote, in flags or in `runner.toml`, to the guests to run. It starts nothing.

mod draft;
mod edit;
mod file;
mod flags;
mod guard;
mod keys;
mod paths;
mod plan;

pub(crate) use draft::{count, parse_pipe};
pub(crate) use edit::{Added, Editor};
pub(crate) use flags::GuestFlags;
pub(crate) use guard::Trusted;
pub(crate) use paths::{expand_home, map_path_in};
pub(crate) use plan::{Plan, Selection};
