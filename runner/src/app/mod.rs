//! Puts the runner together, for a command or for an app. Nothing else starts a gateway.

mod embed;
mod folders;
mod http;
mod options;
mod start;
mod watch;

pub use embed::{Call, Error, LogLine, Logs, Runner};
pub(crate) use folders::{ArtifactDir, CacheDir, Folders};
pub(crate) use options::{Guests, Options};
pub(crate) use start::Role;
pub(crate) use watch::{Changes, Watch};

pub(crate) use self::http::HttpOptions;
