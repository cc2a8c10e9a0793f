//! Limits how many pictures are worked on at once, and so their memory.

use std::time::Instant;

use parking_lot::{Condvar, Mutex};

/// A semaphore for threads that may block.
pub(super) struct Turns {
    free: Mutex<usize>,
    freed: Condvar,
}

/// Dropping it lets the next one in.
pub(super) struct Turn<'a>(&'a Turns);

impl Turns {
    pub(super) const fn new(count: usize) -> Self {
        Self { free: Mutex::new(count), freed: Condvar::new() }
    }

    /// `None` if all of them are still taken at `deadline`.
    pub(super) fn take(&self, deadline: Instant) -> Option<Turn<'_>> {
        let mut free = self.free.lock();
        self.freed.wait_while_until(&mut free, |free| *free == 0, deadline);
        *free = free.checked_sub(1)?;
        Some(Turn(self))
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        *self.0.free.lock() += 1;
        self.0.freed.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_more_are_given_than_there_are() {
        let turns = Turns::new(2);
        let first = turns.take(Instant::now());
        let second = turns.take(Instant::now());
        assert!(first.is_some() && second.is_some());
        assert!(turns.take(Instant::now()).is_none());
        drop(first);
        assert!(turns.take(Instant::now()).is_some());
    }
}
