//! What the user wrote, in flags, in `runner.toml` or in an app, as plain data.
//!
//! It reads and edits that file, and finds the guests that it names. It opens nothing that is
//! granted, and reads no secret: that is for `plan`.

mod amend;
mod caller_rules;
mod document;
mod edit;
mod embedded_guest;
mod error;
mod file;
mod folders;
mod grant;
mod header;
mod keys;
mod overrides;
pub(crate) mod paths;
mod secret_files;
mod setting;
mod whole;

pub(crate) use caller_rules::{SUBJECT, TOKEN};
pub(crate) use edit::{Added, Editor};
pub use embedded_guest::GuestConfig;
pub(crate) use error::{BadValue, Error};
pub(crate) use file::{ConfigFile, lock_beside, own_file};
pub(crate) use folders::{ARTIFACTS, ArtifactDir, CacheDir, Folders, SECRETS};
pub(crate) use grant::{Access, Grant, ProxyChoice};
pub(crate) use header::Header;
pub(crate) use keys::{Entry, Group, KEYS, Key, Kind, is_key, suggest};
pub(crate) use overrides::Overrides;
pub(crate) use paths::{
    HOME, Named, PROJECT, VARIABLE, expand_home, is_too_wide, map_path_in, unicode, with_tilde,
};
pub(crate) use secret_files::SecretFiles;
pub(crate) use setting::{Limit, Setting, parse_count, parse_pipe};
pub(crate) use whole::{Config, UNLIMITED};
