//! From what the user wrote, in flags, in `runner.toml` or in an app, to the guests to run.
//!
//! A [`Config`] is plain data. Planning it reads files and gives a [`Plan`]. Nothing here starts one.

mod amend;
mod assumptions;
mod draft;
mod edit;
mod error;
mod file;
mod flags;
mod folders;
mod granted_paths;
mod guard;
mod guest_config;
mod guests;
mod http;
mod keys;
mod options;
mod paths;
mod plan;
mod protected;
mod route;
mod settings;
mod trusted;

pub(crate) use assumptions::Assumptions;
pub(crate) use draft::parse_pipe;
pub(crate) use edit::{Added, Editor};
pub(crate) use error::{BadValue, Error};
pub(crate) use flags::GuestFlags;
pub(crate) use folders::{ArtifactDir, CacheDir, Folders};
pub use guest_config::GuestConfig;
pub(crate) use guests::GuestSettings;
pub(crate) use keys::is_key;
pub(crate) use options::Guests;
pub(crate) use paths::{PROJECT, expand_home, is_too_wide, map_path_in, unicode};
pub(crate) use plan::{Plan, Selection};
pub(crate) use settings::{Config, UNLIMITED};
pub(crate) use trusted::Trusted;

pub(crate) use self::http::HttpOptions;
