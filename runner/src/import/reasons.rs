//! Why a server stays where it is, and why it may not work if it is moved.

use std::fmt::Display;
use std::path::PathBuf;

use crate::grants::MissingFeature;
use crate::packages::{self, Locked};
use crate::supervisor::Failure;

/// It prints as the end of the sentence "it stays, since ...".
#[derive(Debug, thiserror::Error)]
pub(crate) enum Stays {
    #[error("its address is not that of an HTTP server, or has a password in it")]
    NotAnAddress,
    #[error("the client fills in its address, so the runner cannot tell which it is")]
    AddressFilledIn,
    #[error("it needs a sign-in")]
    SignedOut,
    #[error("it is disabled")]
    Disabled,
    #[error("it is started by {0}, and not by npx, uvx, node, python or their like")]
    UnknownLauncher(String),
    #[error("a shell script starts it")]
    ShellScript,
    #[error("the runner has nothing like the option {0}")]
    UnknownOption(String),
    #[error("its command names nothing to run")]
    NothingToRun,
    #[error("it runs several packages together")]
    SeveralPackages,
    #[error("its package does not come from the registry")]
    NotFromTheRegistry,
    #[error("{0} gives it a registry of its own; set that where you run `runner add` for it")]
    OwnRegistry(String),
    #[error("npx would run {0}, which may not be the published package of that name")]
    ProjectsOwnCopy(PathBuf),
    #[error("npx is told to fetch nothing, and no published copy of its package is installed")]
    NotInstalled,
    #[error("its variables come from a file; put them into its entry, or use `runner add`")]
    EnvFile,
    #[error("the client fills in its folder or its script, so the runner cannot tell which it is")]
    PlaceFilledIn,
    #[error("its script is in whichever project is open, so the runner cannot tell which it is")]
    CodeInEachProject,
    #[error("its script, {0}, is not there")]
    NoScript(PathBuf),
    #[error("its module, {0}, is neither in its folder nor installed from an index for its Python")]
    NoModule(String),
    #[error("its command, {0}, is not one of its project's own")]
    NoCommand(String),
    #[error("it would have to read all of {0} to find its code; give it a folder of its own")]
    CodeAmongSettings(PathBuf),
    #[error("its name is taken")]
    NameTaken,
    #[error(
        "it drives a browser, and the runner has not tried it; to move it all the same, name it and add --browser"
    )]
    Browser,
    /// With the words of the table of known servers.
    #[error("{0}")]
    Known(&'static str),
    #[error("it needs {}, which the sandbox does not have{}{}", .0.need, if .0.advice.is_empty() { "" } else { "; " }, .0.advice)]
    Lacks(MissingFeature),
    #[error("it {0}")]
    CannotStart(String),
    #[error("{0}")]
    Other(String),
}

/// It prints as the end of the sentence "it may not work, since ...".
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Doubt {
    /// With the words of the table of known servers.
    #[error("{0}")]
    Known(&'static str),
    #[error("the runner has to guess at one of its grants")]
    Guessed,
    #[error(
        "you must choose where its browser may go; take the hosts below, or give your own with --allow-host"
    )]
    ChoiceOfSites,
    #[error("its code starts other programs, which the sandbox does not allow")]
    StartsPrograms,
    #[error("the sandbox does not have {0}, and tools that need what is missing will fail")]
    LacksNative(String),
    #[error(
        "it uses the network, and the runner cannot tell for which hosts; grant them with --allow-host"
    )]
    UnknownHosts,
    #[error("it works on files, and its entry names no folder; grant one with --dir or --dir-rw")]
    NeedsFolder,
    #[error("it names a relative path, and this client starts its servers in no project")]
    NoProject,
    #[error("it needs {0}, which its entry does not hold")]
    NeedsInput(String),
    /// The package asks for it, and the shell has it.
    #[error(
        "it asks for {0}, which is set in your shell and not in its entry; to give it that, add --env {0}"
    )]
    WantsFromShell(String),
    #[error("the client fills in {0}, so the runner cannot tell what to grant for it")]
    FilledByClient(String),
    #[error("the runner cannot tell which host {0} names; grant it with --allow-host")]
    UnclearAddress(String),
    #[error("its sign-in is the client's own, so you would have to sign in again")]
    OwnSignIn,
    #[error(
        "{0} turns off the check of certificates, which the runner always makes; give the host's certificate with --ca-file"
    )]
    UncheckedCertificates(String),
    #[error(
        "{0} looks like a private name, which is reached only if its address is granted too, with --allow-host ADDRESS"
    )]
    PrivateName(String),
    #[error("AWS_PROFILE has it read its keys from ~/.aws; grant that with --dir ~/.aws")]
    AwsProfile,
    #[error("{0} may name a file, and the runner cannot tell where that is; give its whole path")]
    MayBeAFile(String),
    #[error(
        "its code looks in your home folder, and a guest has an empty one; grant what it keeps there"
    )]
    UsesHome,
    #[error(
        "the runner would fetch {0} from its index, which may not be where your Python got that"
    )]
    MayBePrivate(String),
    #[error("it names {0}, which is not there")]
    Absent(String),
    #[error("it could only read {0}, which holds your home folder")]
    HoldsHome(String),
    #[error(
        "it names {0}, where programs keep their settings and keys, and is given only reading there"
    )]
    HoldsSettings(String),
    #[error("it could only read {0}, which holds {1}")]
    HoldsTrusted(String, &'static str),
}

impl Doubt {
    /// Whether it is about grants that are made only if the user accepts them.
    pub(crate) fn needs_consent(&self) -> bool {
        matches!(self, Self::Guessed | Self::ChoiceOfSites)
    }
}

impl Stays {
    pub(super) fn other(cause: impl Display) -> Self {
        Self::Other(cause.to_string())
    }

    pub(super) fn unloadable(error: packages::Error) -> Self {
        match error {
            packages::Error::Fetch { .. } | packages::Error::Offline { .. } => {
                Self::Other(format!("the runner {error}"))
            }
            _ => Self::other(error),
        }
    }

    pub(super) fn cannot_start(mut failure: Failure, locked: Option<&Locked>) -> Self {
        if let Some(feature) = failure.lacked.features.iter().find(|feature| feature.is_fatal) {
            return Self::Lacks(feature.clone());
        }
        if may_need_older_sdk(locked, &failure) {
            let advice = "If it was written for the SDK 1.x, import it with --with 'mcp<2'.";
            failure.notes.push(advice.into());
        }
        let report = failure.report();
        let own_words = report.strip_prefix(&format!("{}: ", failure.guest));
        Self::CannotStart(own_words.unwrap_or(&report).into())
    }
}

/// Many servers were written for the Python SDK 1.x, and ask for any version of it.
pub(crate) fn may_need_older_sdk(locked: Option<&Locked>, failure: &Failure) -> bool {
    let errors = ["AttributeError", "ImportError", "ModuleNotFoundError"];
    let is_missing = |line: &String| errors.iter().any(|error| line.contains(error));
    let sdk = locked.and_then(|locked| locked.version_of("mcp"));
    sdk.is_some_and(|version| version.starts_with("2.")) && failure.log.iter().any(is_missing)
}
