//! The kinds of host that a server meets, as readers in the lab.

use crate::lab::{Reader, Scenario};
use crate::units::KIB;

/// How a host reads its server. All but `Slow` differ only in what they do with stderr.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Host {
    /// Reads everything, as the runner does
    Drains,
    /// Reads everything, 256 bytes at a time
    Slow,
    /// Gives up on a stderr line over 64 KiB, as Go's bufio.Scanner does
    Scanner,
    /// Never reads stderr
    Deaf,
    /// Reads stderr only after stdout ends
    Sequential,
    /// Closes stderr at once
    Closed,
}

impl Host {
    pub(crate) const ALL: [Self; 6] =
        [Self::Drains, Self::Slow, Self::Scanner, Self::Deaf, Self::Sequential, Self::Closed];

    pub(crate) fn name(self) -> &'static str {
        self.words().0
    }

    pub(crate) fn habit(self) -> &'static str {
        self.words().1
    }

    pub(super) fn apply(self, scenario: Scenario, capacity: usize) -> Scenario {
        let stdout =
            if self == Self::Slow { Reader::bytes_per_step(256) } else { Reader::drains() };
        let stderr = match self {
            Self::Drains | Self::Slow => stdout.clone(),
            Self::Scanner => Reader::gives_up_on_line_over(64 * KIB as u64),
            Self::Deaf => Reader::never_reads(),
            Self::Sequential => Reader::after_stdout_ends(),
            Self::Closed => Reader::closes_after(0),
        };
        scenario.stdin(capacity).stdout(capacity, stdout).stderr(capacity, stderr)
    }

    /// Whether merely logging is enough to go wrong under it, which makes the fault the host's.
    pub(super) fn breaks_any_server(self) -> bool {
        matches!(self, Self::Deaf | Self::Sequential | Self::Closed)
    }

    /// What to do when a server fails under this host, and not under one that reads everything.
    pub(super) fn fix(self) -> Option<&'static str> {
        match self {
            Self::Drains | Self::Slow => None,
            Self::Scanner => {
                Some("Keep every log line under 64 KiB: log a payload's length, not the payload.")
            }
            Self::Deaf | Self::Sequential => Some(
                "The host must drain stderr, or any server that logs hangs in the end. Logging less only delays it.",
            ),
            Self::Closed => Some(
                "The host should keep stderr open. To survive one that does not, ignore failed log writes.",
            ),
        }
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Drains => ("drains", "reads everything"),
            Self::Slow => ("slow", "reads 256 bytes at a time"),
            Self::Scanner => ("scanner", "quits on a 64 KiB log line"),
            Self::Deaf => ("deaf", "never reads stderr"),
            Self::Sequential => ("sequential", "reads stderr after stdout"),
            Self::Closed => ("closed", "closes stderr"),
        }
    }
}
