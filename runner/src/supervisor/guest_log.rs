//! Sorts a guest's lines: messages go on to the supervisor, and the rest to the log.

use super::Event;
use crate::protocol::{Id, Incoming, Problem};
use crate::stream::{Fault, LogLine, OVERFULL, Tail};
use crate::text;
use crate::units::MIB;

const MAX_TRANSCRIPT: usize = 16 * MIB;

pub(super) struct Log {
    pub guest: String,
    pub call: Option<Id>,
    pub tail: Tail,
    pub transcript: Option<Transcript>,
}

/// What the lab keeps of a log.
#[derive(Clone, Default)]
pub(crate) struct Transcript {
    pub stderr: Vec<String>,
    bytes: usize,
    /// The beginning of the first line on stdout that was no message.
    pub first_noise: Option<String>,
    /// The beginning of the first line on stderr that was too long.
    pub first_truncated: Option<String>,
    /// Whether any message had its Unicode repaired.
    pub repaired: bool,
}

impl Log {
    pub(super) fn triage(&mut self, line: Incoming) -> Option<Event> {
        let call = self.call.as_ref().map(tracing::field::display);
        match line {
            Incoming::Message { message, repaired } => {
                if repaired {
                    self.transcript.iter_mut().for_each(|transcript| transcript.repaired = true);
                    tracing::warn!(
                        guest = self.guest,
                        call,
                        "sent text that is not valid Unicode; repaired with U+FFFD"
                    );
                }
                return Some(Event::Message(message));
            }
            Incoming::Broken { problem, id, is_response: true } => {
                let advice = match problem {
                    Problem::Framing(Fault::TooLong { .. }) => "; raise it with --max-message",
                    _ => "",
                };
                tracing::warn!(guest = self.guest, call, "sent a reply that {problem}");
                return Some(Event::BadReply { id, problem: format!("{problem}{advice}") });
            }
            Incoming::Broken { problem, .. } => {
                tracing::warn!(guest = self.guest, call, "discarded a message that {problem}");
            }
            Incoming::Other { json, .. } => {
                self.write("stdout", &LogLine::new(&json.head(OVERFULL)))
            }
            Incoming::Noise { head, .. } => self.write("stdout", &LogLine::new(&head)),
        }
        None
    }

    pub(super) fn write(&mut self, stream: &'static str, line: &LogLine<'_>) {
        let call = self.call.as_ref().map(tracing::field::display);
        tracing::info!(guest = self.guest, call, stream, message = &*line.text);
        self.tail.push(&line.text);
        self.transcript.iter_mut().for_each(|transcript| transcript.push(stream, line));
    }
}

impl Transcript {
    fn push(&mut self, stream: &str, line: &LogLine<'_>) {
        let beginning = || text::abridged(&line.text, 80).into_owned();
        if stream == "stdout" {
            self.first_noise.get_or_insert_with(beginning);
            return;
        }
        if line.cut > 0 {
            self.first_truncated.get_or_insert_with(beginning);
        }
        self.bytes += size_of::<String>() + line.text.len();
        if self.bytes <= MAX_TRANSCRIPT {
            self.stderr.push(line.text.to_string());
        }
    }
}
