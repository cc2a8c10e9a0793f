//! Tells the person at the terminal that something slow is going on.

use std::io::{self, IsTerminal};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use crate::gateway::Gateway;
use crate::packages::Progress;
use crate::{app, platform, text};

/// How long a wait goes unremarked, and how often its clock is redrawn.
const PAUSE: Duration = Duration::from_millis(500);

/// A line on stderr. On a terminal it is redrawn in place and then erased; elsewhere each new
/// text is a line of its own.
pub(super) struct StatusLine {
    is_terminal: bool,
    began: Instant,
    shown: String,
}

impl StatusLine {
    pub(super) fn new() -> Self {
        Self {
            is_terminal: io::stderr().is_terminal(),
            began: Instant::now(),
            shown: String::new(),
        }
    }

    pub(super) fn show(&mut self, status: &str) {
        let status = text::printable(status).into_owned();
        let line = match self.is_terminal {
            // A line that wrapped could not be redrawn.
            true => {
                let seconds = self.began.elapsed().as_secs();
                format!("\r\x1b[K{} ({seconds} s)", text::abridged(&status, 70))
            }
            false if status == self.shown => return,
            false => format!("{status}\n"),
        };
        let _ = platform::write_stderr(line.as_bytes());
        self.shown = status;
    }

    /// Waits for `work`, showing `status` if it takes a while.
    pub(super) async fn during<T>(
        &mut self,
        work: impl Future<Output = T>,
        status: impl Fn() -> String,
    ) -> T {
        let mut work = std::pin::pin!(work);
        loop {
            match timeout(PAUSE, &mut work).await {
                Ok(done) => return done,
                Err(_) => self.show(&status()),
            }
        }
    }
}

impl Drop for StatusLine {
    fn drop(&mut self) {
        if self.is_terminal && !self.shown.is_empty() {
            let _ = platform::write_stderr(b"\r\x1b[K");
        }
    }
}

/// A [`StatusLine`] that work on any thread can report to.
pub(super) struct SharedLine(Mutex<StatusLine>);

impl SharedLine {
    pub(super) fn new() -> Self {
        Self(Mutex::new(StatusLine::new()))
    }

    /// The line is erased when this is dropped.
    pub(super) fn reporter(self) -> impl Fn(&str) + Sync {
        move |step| self.0.lock().show(step)
    }
}

/// Does blocking work that says how it is getting on.
pub(super) fn showing<T>(work: impl FnOnce(Progress<'_>) -> T) -> T {
    work(&SharedLine::new().reporter())
}

pub(super) async fn until_listed(gateway: &Gateway) {
    app::until_listed(gateway, &SharedLine::new().reporter()).await;
}
