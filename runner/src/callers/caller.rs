//! Who has sent a request.

use std::fmt;

use sha2::{Digest, Sha256};

/// A line of the tokens file, or somebody whom the issuer vouches for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Caller {
    pub kind: CallerKind,
    /// The token's name, or the subject.
    pub name: String,
    /// Names its data and its artifacts. It is fit for a folder's name, and no two callers share one.
    pub key: String,
    pub groups: Vec<String>,
    pub scopes: Vec<String>,
    /// The guests that its line in the tokens file limits it to.
    pub only_guests: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum CallerKind {
    Token,
    Subject,
}

impl Caller {
    pub(crate) fn token(name: &str, only_guests: Option<Vec<String>>) -> Self {
        Self {
            kind: CallerKind::Token,
            name: name.into(),
            key: name.into(),
            groups: Vec::new(),
            scopes: Vec::new(),
            only_guests,
        }
    }

    /// Another issuer's subject of the same name is somebody else.
    pub(crate) fn subject(
        issuer: &str,
        name: &str,
        groups: Vec<String>,
        scopes: Vec<String>,
    ) -> Self {
        let digest = format!("{:x}", Sha256::digest(format!("{issuer} {name}")));
        // No token's name has a dot in it.
        let key = format!("subject.{}", &digest[..32]);
        Self {
            kind: CallerKind::Subject,
            name: name.into(),
            key,
            groups,
            scopes,
            only_guests: None,
        }
    }

    pub(crate) fn name_as(&self, kind: CallerKind) -> Option<&str> {
        (self.kind == kind).then_some(&self.name)
    }
}

/// As the history, the metrics and spans name it.
impl fmt::Display for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            CallerKind::Token => write!(f, "token:{}", self.name),
            CallerKind::Subject => write!(f, "subject:{}", self.name),
        }
    }
}
