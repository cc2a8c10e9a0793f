//! Why a guest cannot be had.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Output;

use crate::sandbox::LoadError;
use crate::text;

/// Each names its subject, and where there is one, the next step.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0} does not have it ready; bake the configuration into that folder ({1})")]
    NotBaked(PathBuf, Box<Error>),
    #[error("{} {error}", path.display())]
    Unloadable { path: PathBuf, error: LoadError },
    #[error("cannot {action} {}: {error}{}", path.display(), next_step(error))]
    Io { action: &'static str, path: PathBuf, error: io::Error },
    #[error("there is no home folder to keep packages in; set {0}")]
    NoHome(&'static str),
    #[error("{0} was not found; install Node.js, which comes with npm, and put it on the PATH")]
    NoNode(&'static str),
    #[error("uv was not found; install it, as with `pip install uv`, and put it on the PATH")]
    NoUv,
    #[error("uv {found} is too old; the runner needs uv {needed} or later")]
    OldUv { found: String, needed: &'static str },
    #[error("`{program} --version` fails ({said}); install {program} again")]
    BrokenProgram { program: &'static str, said: String },
    #[error("cannot fetch {package}: {cause}")]
    Fetch { package: String, cause: String },
    #[error("cannot fetch {package}: the registry cannot be reached ({tool} says: {said})")]
    Offline { package: String, tool: &'static str, said: String },
    #[error("{0}")]
    Unmet(String),
    #[error("{package} {problem}")]
    Package { package: String, problem: String },
    #[error("cannot build the {title} runtime: {cause}")]
    Runtime { title: &'static str, cause: String },
}

impl Error {
    /// Whether trying again could help, with nothing changed by the user.
    pub(crate) fn may_pass(&self) -> bool {
        matches!(
            self,
            Self::Io { .. }
                | Self::Offline { .. }
                | Self::Unloadable { error: LoadError::Unreadable(_), .. }
        )
    }

    pub(crate) fn unloadable(path: &Path) -> impl FnOnce(LoadError) -> Self {
        move |error| Self::Unloadable { path: path.into(), error }
    }

    /// For a server that `runner build` could not put into its runtime.
    pub(super) fn unembeddable(error: impl std::fmt::Display) -> Self {
        Self::Package {
            package: "the server".into(),
            problem: format!("cannot be loaded: {error}"),
        }
    }

    /// `action` follows "cannot", and comes before the path.
    pub(super) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::Io { action, path: path.into(), error }
    }

    /// For npm or uv, if it could not even give its version.
    pub(super) fn broken(program: &'static str, output: &Output) -> Self {
        let log = String::from_utf8_lossy(&output.stderr);
        let said = log.lines().next().map_or_else(|| output.status.to_string(), String::from);
        Self::BrokenProgram { program, said: text::abridged(&said, 200).into() }
    }

    /// For npm, node or uv, if it could not be started.
    pub(super) fn starting(program: &'static str) -> impl FnOnce(io::Error) -> Self {
        move |error| match error.kind() {
            ErrorKind::NotFound if program == "uv" => Self::NoUv,
            ErrorKind::NotFound => Self::NoNode(program),
            _ => Self::io("start", program.as_ref())(error),
        }
    }
}

fn next_step(error: &io::Error) -> &'static str {
    match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
            "; free some space, or choose other folders with --data-dir and --cache-dir"
        }
        ErrorKind::PermissionDenied
        | ErrorKind::ReadOnlyFilesystem
        | ErrorKind::NotADirectory
        | ErrorKind::AlreadyExists => {
            "; --data-dir and --cache-dir choose where the runner keeps its own files"
        }
        _ => "",
    }
}
