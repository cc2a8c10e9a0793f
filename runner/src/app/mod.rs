//! Puts the runner together, for a command or for an app. Nothing else starts a gateway.

mod builder;
mod call;
mod collector;
mod error;
mod listing;
mod logs;
mod runner;
mod start;
mod terminal;
mod trial;
mod watch;

pub use builder::Builder;
pub use call::Call;
pub use error::Error;
pub(crate) use listing::until_listed;
pub use logs::{LogLine, Logs};
pub use runner::Runner;
pub(crate) use start::{Role, start, start_http};
pub(crate) use terminal::{Ended, TerminalCommand};
pub(crate) use trial::{Offer, Reach, try_guest};
pub(crate) use watch::{Changes, FolderWatch, Watch};
