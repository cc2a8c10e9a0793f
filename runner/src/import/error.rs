//! Why nothing could be moved or put back.

use std::io;
use std::path::PathBuf;

use crate::{clients, config, packages, text_file};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Client(#[from] clients::Untouched),
    #[error(transparent)]
    Config(#[from] config::Error),
    #[error(transparent)]
    Value(#[from] config::BadValue),
    #[error(transparent)]
    Packages(#[from] packages::Error),
    #[error(transparent)]
    Unreadable(#[from] text_file::Error),
    #[error("cannot write {0}: {1}")]
    Write(PathBuf, io::Error),
    #[error("{path} is damaged at line {line}; restore it or delete it")]
    DamagedRecord { path: PathBuf, line: usize },
    #[error("{0} was changed meanwhile, and nothing was moved; try again")]
    ChangedMeanwhile(PathBuf),
    #[error("cannot copy the data of `{0}`: {1}")]
    CopyData(String, io::Error),
    #[error("no such server has been moved out of {0}")]
    NothingMoved(PathBuf),
}
