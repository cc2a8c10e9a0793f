//! What `runner import` has been asked to do.

use std::path::PathBuf;

use crate::clients::Client;
use crate::config::Config;

pub(crate) struct Request<'a> {
    pub client: Client,
    /// The client's file. It is canonical.
    pub file: PathBuf,
    /// The canonical folder of the project whose own file that is.
    pub project: Option<PathBuf>,
    /// Whether the guests go into that project's `runner.toml`, to be committed with it.
    pub is_shared: bool,
    /// The path by which a client is to start the runner.
    pub command: String,
    /// Its guests' settings are the user's own additions.
    pub config: &'a Config,
}
