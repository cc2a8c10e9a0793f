//! Which ports of loopback a guest may listen on.

use std::fmt;
use std::num::{NonZeroU16, ParseIntError};
use std::str::FromStr;

/// One `--allow-listen`.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) enum PortRule {
    Any,
    Only(NonZeroU16),
}

impl PortRule {
    pub(crate) const ANY: &str = "any";

    /// The narrowest that allows `port`. Zero asks for whichever is free.
    pub(crate) fn allowing(port: u16) -> Self {
        NonZeroU16::new(port).map_or(Self::Any, Self::Only)
    }

    pub(crate) fn is_within(self, rules: &[Self]) -> bool {
        rules.contains(&Self::Any) || rules.contains(&self)
    }

    pub(crate) fn phrase(self) -> String {
        match self {
            Self::Any => "listens on any port, for this machine only".into(),
            Self::Only(port) => format!("listens on port {port}, for this machine only"),
        }
    }
}

impl FromStr for PortRule {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        if text == Self::ANY { Ok(Self::Any) } else { text.parse().map(Self::Only) }
    }
}

impl fmt::Display for PortRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str(Self::ANY),
            Self::Only(port) => port.fmt(f),
        }
    }
}
