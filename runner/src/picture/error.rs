//! Why a picture has no smaller copy.

use std::time::Instant;

/// Each is worded to follow "No smaller copy was made, since".
#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum Error {
    #[error("its file is too large to decode")]
    FileTooLarge,
    #[error("{0}x{1} pixels are too many to decode")]
    TooManyPixels(usize, usize),
    #[error("it is damaged, or of a kind that is not decoded")]
    Undecodable,
    #[error("that took too long")]
    Late,
    #[error("the result has no room for one")]
    NoRoom,
}

impl Error {
    /// Stands for whatever a decoder has to say, which may be long and is of no use to a model.
    pub(super) fn undecodable<Cause>(_: Cause) -> Self {
        Self::Undecodable
    }

    pub(super) fn if_past(deadline: Instant) -> Result<(), Self> {
        if Instant::now() < deadline { Ok(()) } else { Err(Self::Late) }
    }
}
