//! Guests' logs, as an app reads them.

use tokio::sync::broadcast;
use tokio::sync::broadcast::error::RecvError;

use crate::guest::GuestLine;

/// What guests write to their logs. A reader that falls behind loses lines, and delays nothing.
pub struct Logs(pub(super) broadcast::Receiver<GuestLine>);

/// One line of a guest's log.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LogLine {
    /// The name of the guest.
    pub guest: String,
    /// Up to 64 KiB, with secrets masked. It may hold control characters.
    pub text: String,
    /// How many lines were lost just before this one.
    pub dropped: u64,
}

impl Logs {
    /// `None` once the runner and its calls are gone.
    pub async fn next(&mut self) -> Option<LogLine> {
        let mut dropped = 0;
        loop {
            match self.0.recv().await {
                Ok((guest, text)) => return Some(LogLine { guest, text, dropped }),
                Err(RecvError::Lagged(count)) => dropped += count,
                Err(RecvError::Closed) => return None,
            }
        }
    }
}
