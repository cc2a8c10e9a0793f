//! Waits for a lock on a file, though not for ever, since its holder may be stuck.
//!
//! Each function returns whether the wait ended in time. Where files have no locks, as on some
//! network drives, it ends at once.

use std::fs::{File, TryLockError};
use std::time::{Duration, Instant};

const BETWEEN_TRIES: Duration = Duration::from_millis(10);

type TryLock = fn(&File) -> Result<(), TryLockError>;

/// `try_lock` is [`File::try_lock`] or [`File::try_lock_shared`]. Blocks.
pub(crate) fn blocking(file: &File, try_lock: TryLock, patience: Duration) -> bool {
    let began = Instant::now();
    while let Err(TryLockError::WouldBlock) = try_lock(file) {
        if began.elapsed() > patience {
            return false;
        }
        std::thread::sleep(BETWEEN_TRIES);
    }
    true
}

pub(crate) async fn exclusive(file: &File, patience: Duration) -> bool {
    let began = Instant::now();
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        if began.elapsed() > patience {
            return false;
        }
        tokio::time::sleep(BETWEEN_TRIES).await;
    }
    true
}
