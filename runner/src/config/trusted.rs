//! What the runner relies on, and so keeps from its guests.

use std::path::{Path, PathBuf};

#[derive(Clone)]
pub(crate) struct Trusted {
    /// Absolute. It need not exist yet.
    pub path: PathBuf,
    pub what: &'static str,
    /// Whether a change anywhere beneath it is a change to it.
    pub recursive: bool,
    pub kind: TrustedKind,
}

/// What a guest may do with it, where it lies within a grant.
#[derive(Clone, PartialEq)]
pub(crate) enum TrustedKind {
    /// Nothing, and it cannot be granted.
    Own,
    /// Nothing, unless it is granted itself, and then only read it.
    Secret,
    /// Read it.
    Settings,
    /// Read it, and change it only if it is granted itself.
    Code,
    /// The same, for what this pattern matches in it.
    CodeMatching(String),
}

impl Trusted {
    pub(crate) fn file(path: &Path, what: &'static str) -> Self {
        let path = std::path::absolute(path).unwrap_or(path.into());
        Self { path, what, recursive: false, kind: TrustedKind::Own }
    }

    pub(crate) fn tree(path: &Path, what: &'static str) -> Self {
        Self { recursive: true, ..Self::file(path, what) }
    }

    pub(crate) fn of_kind(self, kind: TrustedKind) -> Self {
        Self { kind, ..self }
    }
}
