//! Why a browser did not start, or did not last.

use std::io;
use std::path::PathBuf;

use crate::units::Size;

/// Each follows "the browser did not start, since" or "the browser was closed, since".
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(
        "no Chrome, Chromium or Edge was found; install one that is not a snap or a flatpak, or name it with --browser-program FILE"
    )]
    NotFound,
    #[error("the runner starts none on Windows")]
    OnWindows,
    #[error("{0} cannot be run ({1}); name another with --browser-program FILE")]
    CannotRun(PathBuf, io::Error),
    #[error("it is {0}, and the runner needs version {1} or later; update it")]
    TooOld(String, u32),
    #[error("the guest asked for {0}, {1}")]
    RefusedFlag(String, &'static str),
    #[error(
        "its profile is in use by another browser of this guest's; close that, or have the server use a temporary profile, as with --arg=--isolated"
    )]
    ProfileInUse,
    #[error("this guest has {0} browsers open already; close one")]
    TooMany(usize),
    #[error(
        "{0}, so the runner cannot confine it; an administrator's policy may be the cause, which chrome://policy lists"
    )]
    Unconfined(&'static str),
    #[error("it ended by itself ({0})")]
    Ended(String),
    #[error("{0}; an administrator's policy may forbid driving it, which chrome://policy lists")]
    Unwilling(String),
    #[error("it stopped answering")]
    Hung,
    #[error("a message to or from it was over {0}; ask for less of the page at a time")]
    LongMessage(Size),
    #[error("it had over {0} tabs, frames and workers")]
    TooManyTargets(usize),
    #[error("a message to or from it was not of the DevTools protocol")]
    Garbled,
    #[error("its folder {0} cannot be used: {1}")]
    Folder(PathBuf, io::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}
