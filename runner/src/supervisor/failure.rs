//! How a call ends when its guest does not answer it, in words that a model can act on.

use std::fmt;
use std::time::Duration;

use super::{Doing, Exit};
use crate::grants::{Lacked, Secrets};
use crate::protocol::{Answer, code};
use crate::text;
use crate::units::{Elapsed, Size};

/// Everything the caller is told.
#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub guest: String,
    pub cause: Cause,
    /// What the guest was doing, where the cause does not say.
    pub doing: Option<Doing>,
    pub effect: Effect,
    /// Sentences on what the sandbox refused it during the call, and on state that was lost before.
    pub notes: Vec<String>,
    /// The end of the guest's log, already made printable.
    pub log: Vec<String>,
    /// What the instance went without since it started, for any client. It is not part of the message.
    pub lacked: Box<Lacked>,
}

/// What went wrong. It prints as the end of the sentence "the guest ...".
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Cause {
    Exited(Exit),
    ClosedStdout,
    /// It let more pile up on its stdin than we will hold.
    NotReading,
    /// It can never answer. `unfinished` bytes of a line had been written.
    Stalled {
        unfinished: u64,
    },
    /// The text completes the sentence "the reply ...".
    BadReply(String),
    Timeout(Duration),
    MaxTime(Duration),
    /// The call expired before its turn. `starting` says that the guest had yet to start.
    Waited {
        limit: Duration,
        starting: bool,
    },
    Busy,
    /// It asked the client a question, and no answer came.
    Unanswered,
    /// The text completes the sentence "the guest ...".
    Refused(String),
    /// The runner would not pass the call on. The text is as for `Refused`.
    Forbidden(String),
    /// Its remote server gave no answer. The text is as for `Refused`.
    Unavailable(String),
    /// Likewise, since that server wants the user to sign in.
    SignedOut(String),
    /// The text names the file and its fault.
    Unloadable(String),
    CannotStart {
        cause: Box<Cause>,
        retry_in: Duration,
    },
    ShuttingDown,
}

/// What the failure means for the state that the guest keeps between calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// The guest never saw the call.
    NotRun,
    StateKept,
    StateLost,
}

impl Cause {
    /// What the guest of a remote server means by this answer, if it is its own and not the server's.
    pub(super) fn of_remote(answer: &Answer) -> Option<Self> {
        let error = answer.as_ref().err()?;
        let text = || {
            text::abridged(&error.object().get_as::<String>("message").unwrap_or_default(), 2000)
                .into()
        };
        match error.code() {
            code::UNAVAILABLE => Some(Self::Unavailable(text())),
            code::SIGNED_OUT => Some(Self::SignedOut(text())),
            _ => None,
        }
    }

    pub(crate) fn is_signed_out(&self) -> bool {
        match self {
            Self::CannotStart { cause, .. } => cause.is_signed_out(),
            other => matches!(other, Self::SignedOut(_)),
        }
    }

    /// Some causes quote the guest.
    pub(crate) fn masked(self, secrets: &Secrets) -> Self {
        let mask = |text: String| secrets.mask(&text).into_owned();
        match self {
            Self::Refused(text) => Self::Refused(mask(text)),
            Self::Unavailable(text) => Self::Unavailable(mask(text)),
            Self::SignedOut(text) => Self::SignedOut(mask(text)),
            Self::BadReply(text) => Self::BadReply(mask(text)),
            Self::Exited(Exit::Trap(text)) => Self::Exited(Exit::Trap(mask(text))),
            Self::CannotStart { cause, retry_in } => {
                Self::CannotStart { cause: cause.masked(secrets).into(), retry_in }
            }
            other => other,
        }
    }

    /// Whether the guest's log could explain it.
    pub(crate) fn concerns_guest(&self) -> bool {
        !matches!(
            self,
            Self::Waited { .. }
                | Self::Busy
                | Self::Forbidden(_)
                | Self::Unanswered
                | Self::Unloadable(_)
                | Self::ShuttingDown
        )
    }

    pub(crate) fn is_deadline(&self) -> bool {
        matches!(self, Self::Timeout(_) | Self::MaxTime(_))
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(exit) => exit.fmt(f),
            Self::ClosedStdout => f.write_str("closed its stdout"),
            Self::NotReading => f.write_str("stopped reading its stdin"),
            Self::Stalled { unfinished: 0 } => f.write_str(
                "took the request and went back to waiting for input, so it can never answer; \
                 it may be waiting for a promise that nothing will settle, or have forgotten to \
                 flush stdout, or the newline after its reply",
            ),
            Self::Stalled { unfinished } => write!(
                f,
                "wrote {} of a line and went back to waiting for input, so it can never answer; \
                 it must end each message with a newline, and flush stdout",
                Size(*unfinished)
            ),
            Self::BadReply(problem) => write!(f, "sent a reply that {problem}"),
            Self::Timeout(limit) => {
                write!(
                    f,
                    "timed out: no answer or progress in {}; raise it with --timeout",
                    Elapsed(*limit)
                )
            }
            Self::MaxTime(limit) => {
                write!(f, "timed out: no answer in {}; raise it with --max-time", Elapsed(*limit))
            }
            Self::Waited { limit, starting } => write!(
                f,
                "timed out: still {} after {}; try again, or raise --timeout",
                if *starting { "compiling or starting" } else { "busy with earlier calls" },
                Elapsed(*limit)
            ),
            Self::Busy => f.write_str(
                "is busy: too many calls are waiting; try again later, or raise --max-queued",
            ),
            Self::Unanswered => f.write_str("asked a question that expired: it was not answered within --answer-timeout, or while other calls waited; call again"),
            Self::Refused(text) | Self::Forbidden(text) | Self::Unavailable(text) | Self::SignedOut(text) | Self::Unloadable(text) => f.write_str(text),
            Self::CannotStart { cause, .. } if let Self::Unloadable(text) = &**cause => f.write_str(text),
            Self::CannotStart { cause, retry_in } => {
                write!(
                    f,
                    "cannot start: it {cause}. It can be tried again in {}",
                    Elapsed(*retry_in)
                )
            }
            Self::ShuttingDown => {
                f.write_str("had not answered when the runner was told to shut down")
            }
        }
    }
}

impl Failure {
    /// A failure that the guest had no part in.
    pub(crate) fn not_run(guest: &str, cause: Cause) -> Self {
        Self {
            guest: guest.into(),
            cause,
            doing: None,
            effect: Effect::NotRun,
            notes: Vec::new(),
            log: Vec::new(),
            lacked: Box::default(),
        }
    }

    pub(crate) fn with_state_kept(self) -> Self {
        Self { effect: Effect::StateKept, ..self }
    }

    /// The cause and the log, for a command that ends with it, and so will not try again.
    pub(crate) fn report(&self) -> String {
        let cause = match &self.cause {
            Cause::CannotStart { cause, .. } if !matches!(**cause, Cause::Unloadable(_)) => {
                format!("cannot start: it {cause}")
            }
            other => other.to_string(),
        };
        format!("{}{}", self.headline(&cause), self.tail())
    }

    fn headline(&self, cause: &dyn fmt::Display) -> String {
        let doing = self.doing.map(|doing| format!(" It was {doing}.")).unwrap_or_default();
        let notes: String = self.notes.iter().flat_map(|note| ["\n", note]).collect();
        format!("{}: {cause}.{doing}{notes}", self.guest)
    }

    fn tail(&self) -> String {
        let lines: String = self.log.iter().flat_map(|line| ["\n  ", line]).collect();
        if lines.is_empty() { lines } else { format!("\nEnd of its log:{lines}") }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // What has become of the guest says nothing of its server.
        if let Cause::Unavailable(_) | Cause::SignedOut(_) = self.cause {
            return write!(f, "{}{}", self.headline(&self.cause), self.tail());
        }
        let effect = match self.effect {
            Effect::NotRun => "The call was not run.",
            Effect::StateKept => "It is still running, and its state was kept.",
            Effect::StateLost => "Its state was lost: the next call gets a fresh instance.",
        };
        write!(f, "{}\n{effect}{}", self.headline(&self.cause), self.tail())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_reports_an_unreadable_file_in_that_faults_own_words() {
        let cause = Cause::Unloadable("a.wasm cannot be read".into()).into();
        let failure = Failure::not_run("a", Cause::CannotStart { cause, retry_in: Duration::ZERO });
        assert_eq!(failure.report(), "a: a.wasm cannot be read.");
    }
}
