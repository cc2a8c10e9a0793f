//! Why a client's configuration cannot be edited.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
#[error("{path} was left as it is: {problem}")]
pub(crate) struct Untouched {
    pub(super) path: PathBuf,
    pub(super) problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Problem {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is not UTF-8")]
    NotUtf8,
    #[error(transparent)]
    Json(#[from] jsonc_parser::errors::ParseError),
    #[error(transparent)]
    Toml(#[from] toml_edit::TomlError),
    #[error("it does not hold an object")]
    NoObject,
    #[error("`{key}` is not {expected}")]
    WrongType { key: String, expected: &'static str },
    #[error("it has a remote server called `{0}`; choose another --name")]
    Remote(String),
}

impl Problem {
    pub(super) fn wrong_type(key: &str, expected: &'static str) -> Self {
        Self::WrongType { key: key.into(), expected }
    }
}
