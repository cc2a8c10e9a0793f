//! Names of artifacts, and the URIs made from them.

use std::fmt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub(crate) const URI_PREFIX: &str = "runner://artifacts/";

/// Twelve hexadecimal digits of expiry, in milliseconds since 1970, then 128 random bits.
///
/// With the expiry in the name, runners with different settings agree on it, a sweep opens no
/// file, and a link can still say that it expired after its file is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ArtifactId {
    expires: u64,
    secret: u128,
}

impl ArtifactId {
    /// `secret` must be unguessable: it is all that guards the artifact.
    pub(crate) fn new(expires: SystemTime, secret: u128) -> Self {
        Self {
            expires: expires.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64,
            secret,
        }
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let is_hex =
            text.len() == 44 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        let (expires, secret) = is_hex.then(|| text.split_at(12))?;
        // Past the year 9999 a time cannot be printed.
        let expires =
            u64::from_str_radix(expires, 16).ok().filter(|&ms| ms < 253_402_300_800_000)?;
        Some(Self { expires, secret: u128::from_str_radix(secret, 16).ok()? })
    }

    pub(crate) fn expires(self) -> SystemTime {
        UNIX_EPOCH + Duration::from_millis(self.expires)
    }

    pub(crate) fn uri(self) -> String {
        format!("{URI_PREFIX}{self}")
    }
}

impl fmt::Display for ArtifactId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:012x}{:032x}", self.expires, self.secret)
    }
}
