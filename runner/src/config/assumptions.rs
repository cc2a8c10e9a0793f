//! What a command takes for granted about a guest that some client, and not it, is to start.

use std::path::PathBuf;

#[derive(Clone, Default)]
pub(crate) struct Assumptions {
    /// Whether a variable that is to be passed on may be missing, as it is outside its client.
    pub variables: bool,
    /// Whether a folder may be missing, as on a drive that is unplugged, if the guest has another.
    pub folders: bool,
    /// The canonical folder that stands for the project, if not the one that we were started in.
    pub project: Option<PathBuf>,
}

impl Assumptions {
    pub(crate) const VARIABLES: Self = Self { variables: true, folders: false, project: None };
}
