//! Waits for a lock on a file, though not for ever, since its holder may be stuck.
//!
//! Where files have no locks, as on some network drives, the wait ends at once.

use std::fs::{File, TryLockError};
use std::time::{Duration, Instant};

const BETWEEN_TRIES: Duration = Duration::from_millis(10);

type TryLock = fn(&File) -> Result<(), TryLockError>;

/// `try_lock` is [`File::try_lock`] or [`File::try_lock_shared`]. Returns whether the wait ended in time.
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

/// As [`blocking`], for a caller that goes on in the same way whether or not it got the lock.
pub(crate) async fn wait(file: &File, try_lock: TryLock, patience: Duration) {
    let began = Instant::now();
    while matches!(try_lock(file), Err(TryLockError::WouldBlock)) && began.elapsed() <= patience {
        tokio::time::sleep(BETWEEN_TRIES).await;
    }
}
