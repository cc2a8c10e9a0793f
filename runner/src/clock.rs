//! The time, as a supervisor is given it.

use std::time::Instant;

/// By tokio's clock, which the lab pauses.
pub(crate) fn now() -> Instant {
    tokio::time::Instant::now().into_std()
}
