//! Why there is no plan, and what a guest's settings name that this machine lacks.

use std::env::VarError;
use std::io;
use std::path::PathBuf;

use crate::grants::HeldSecret;
use crate::{config, text_file};

/// Each message names the cause and the next step.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Config(#[from] config::Error),
    #[error("{0}: isolation \"call\" rules out concurrency; raise instances instead")]
    IsolatedAndConcurrent(String),
    /// With what [`crate::guest::Spec::unmet`] says.
    #[error("`{guest}` cannot start: {problem}")]
    Unmet { guest: String, problem: String },
    #[error("there are no guests: add one with `runner add`, or name a PATH or a --config")]
    NoGuests,
    #[error("{0} is several guests; name one")]
    Several(PathBuf),
    #[error("{first} and {second} would both be called `{name}`; {remedy}")]
    SameName { first: String, second: String, name: String, remedy: &'static str },
    #[error("two guests are called `{0}`; give one another name")]
    GivenTwice(String),
    #[error("there is no guest `{name}`; {hint}")]
    UnknownGuest { name: String, hint: String },
    #[error("--for {name}: there is no such guest; {hint}")]
    UnknownScope { name: String, hint: String },
    #[error("{origin}: there is no guest `{name}`; {hint}")]
    UnknownInRule { origin: String, name: String, hint: String },

    // Grants that would undo the sandbox.
    #[error(
        "{guest} may not write to {folder}: that would let it change {what}, {path}, and so reach past its grants; grant another folder"
    )]
    Exposes { guest: String, folder: PathBuf, what: &'static str, path: PathBuf },
    #[error(
        "{guest} may not read {folder}: that would show it {what}; grant another folder, or copy out what it needs"
    )]
    Reveals { guest: String, folder: PathBuf, what: &'static str },
    #[error(
        "{link} is a symbolic link in a folder that {guest} can write to; grant its target instead"
    )]
    PlantedLink { guest: String, link: PathBuf },
}

/// Why one guest cannot start. `origin` is where the setting was written.
#[derive(Debug, thiserror::Error)]
#[error("{origin}: {missing}")]
pub(super) struct Problem {
    pub origin: String,
    pub missing: Missing,
}

/// Something of this machine's that a setting names, and that is not there.
#[derive(Debug, thiserror::Error)]
pub(super) enum Missing {
    #[error("cannot open the folder {0}: {1}")]
    Folder(PathBuf, io::Error),
    #[error(transparent)]
    File(text_file::Error),
    #[error(
        "it names ${{project}}, and there is none: the runner was started in the home folder or above it"
    )]
    Project,
    #[error("it cannot read its own code; grant {0} with --dir")]
    GrantOfCode(PathBuf),
    #[error(
        "{0} has it drive a browser that the runner has not started, and so cannot hold to its grants; leave that out"
    )]
    OwnBrowser(String),
    #[error("{1}; restore it, or give {0} with `runner secret set`")]
    Secret(String, text_file::Error),
    #[error("it needs {0}, which only the callers that this rule fits are given")]
    SharedSecret(String),
    #[error("{0} leads out of the project, so it is not granted")]
    OutsideProject(PathBuf),
    #[error("{0} must be one line of at least {min} characters to be put into a header", min = HeldSecret::MIN_LEN)]
    FitSecret(String),
    #[error("{0}: {1}; set it where the runner is started")]
    Variable(String, VarError),
}

impl Missing {
    /// Whether it may well be there when a client starts the runner.
    pub(super) fn comes_from_the_client(&self) -> bool {
        matches!(self, Self::Variable(..) | Self::Project)
    }
}
