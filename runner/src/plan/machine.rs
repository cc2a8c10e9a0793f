//! The facts that a plan goes by, where a command may know better than the process does.

use std::fs;
use std::path::{Path, PathBuf};

use crate::config::{SecretFiles, is_too_wide};
use crate::text_file;

#[derive(Clone, Default)]
pub(crate) struct Machine {
    /// The canonical folder of the project, if that is not the one that the runner was started in.
    pub project: Option<PathBuf>,
    /// Secrets that are to be saved along with the configuration.
    pub unsaved_secrets: SecretFiles,
}

impl Machine {
    /// Clients that have no project start their servers in the root or the home folder.
    pub(super) fn project(&self) -> Option<PathBuf> {
        let working_folder = || fs::canonicalize(".").ok().filter(|folder| !is_too_wide(folder));
        self.project.clone().or_else(working_folder)
    }

    pub(super) fn read_secret(&self, file: &Path) -> Result<String, text_file::Error> {
        self.unsaved_secrets.get(file).cloned().map_or_else(|| text_file::read(file), Ok)
    }
}
