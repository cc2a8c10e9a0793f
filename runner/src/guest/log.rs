//! Sorts a guest's lines: messages go on to the supervisor, and the rest to the log.

use std::fmt::Display;
use std::mem::discriminant;
use std::sync::Arc;

use tokio::sync::broadcast;

use crate::json::Json;
use crate::lines::{Fault, LogLine, OVERFULL, Tail};
use crate::protocol::{Id, Incoming, Message, Problem, code};
use crate::supervisor::{Audience, CallId, Event, Logger, MAX_NOTICE};
use crate::telemetry::metrics::Meters;
use crate::text;
use crate::units::MIB;

/// Of each kind, for one call.
const MAX_NOTES: usize = 8;
const MAX_TRANSCRIPT: usize = 16 * MIB;

/// A guest's name, and a line of its log.
pub(crate) type GuestLine = (String, String);

/// A sentence for a call's result.
#[derive(Clone, PartialEq)]
pub(super) enum Note {
    /// What the sandbox refused or could not reach. It is added to a failure.
    Trouble(String),
    /// What the server tried to use and the sandbox lacks. It is added to a success too.
    Lack(String),
    /// What the user must see, however the call ends.
    Announcement(String),
}

pub(super) struct Log {
    pub logger: Logger,
    pub call: Option<Id>,
    /// Who may be shown, in an error, what is logged now.
    pub audience: Audience,
    pub tail: Tail<Audience>,
    /// Since the call began.
    pub notes: Vec<Note>,
    /// The same for each call, where calls may overlap, of those that can be no other client's.
    pub overlapping: Vec<(CallId, Vec<Note>)>,
    /// The announcements that no result has had yet. They may be from before the call.
    pub untold: Vec<String>,
    pub transcript: Option<Transcript>,
    /// Its denials are then not logged, since its real grants may allow those things.
    pub is_on_trial: bool,
    pub meters: Option<Arc<Meters>>,
    pub lines: Option<broadcast::Sender<GuestLine>>,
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
        match line {
            Incoming::Message { message: Message::Notification { method, mut params }, .. }
                if method == "notifications/message" =>
            {
                let data =
                    params.fields.get("data").map(|data| data.head(OVERFULL)).unwrap_or_default();
                let line = LogLine::new(&data);
                self.write("mcp", &line);
                // Clients get it as text if it held a secret, or was too long for them.
                let masked = self.logger.masked(&line.text);
                if masked != line.text || params.len() > MAX_NOTICE {
                    params.fields.set("data", Json::of(&text::abridged(&masked, 2000)));
                }
                return Some(Event::Message(Message::Notification { method, params }));
            }
            // Only a parse error can be about our request. Others are replies to notifications.
            Incoming::Message {
                message: Message::Response { id: None, answer: Err(error) },
                ..
            } if error.code() != code::PARSE => {
                self.write(
                    "mcp",
                    &LogLine::new(format!("an error with no id: {error}").as_bytes()),
                );
            }
            Incoming::Message { message, repaired } => {
                if repaired {
                    if let Some(transcript) = &mut self.transcript {
                        transcript.repaired = true;
                    }
                    self.warn("sent text that is not valid Unicode; repaired with U+FFFD");
                }
                return Some(Event::Message(message));
            }
            Incoming::Broken { problem, id, is_response: true } => {
                let advice = match problem {
                    Problem::Framing(Fault::TooLong { .. }) => "; raise it with --max-message",
                    _ => "",
                };
                self.warn(format_args!("sent a reply that {problem}"));
                return Some(Event::BadReply { id, problem: format!("{problem}{advice}") });
            }
            Incoming::Broken { problem, .. } => {
                self.warn(format_args!("discarded a message that {problem}"));
            }
            Incoming::Other { json, .. } => {
                self.write("stdout", &LogLine::new(&json.head(OVERFULL)))
            }
            Incoming::Noise { head, .. } => self.write("stdout", &LogLine::new(&head)),
        }
        None
    }

    /// Logs what the sandbox refused or could not do, and keeps it for the call's error.
    pub(super) fn trouble(&mut self, trouble: &str) {
        let trouble = text::printable(&self.logger.masked(trouble)).into_owned();
        if self.keep(Note::Trouble(format!("The runner {trouble}."))) && !self.is_on_trial {
            self.warn(format_args!("{trouble}"));
        }
    }

    /// Keeps it for the call's result. The runtime has logged it.
    pub(super) fn lack(&mut self, sentence: &str) {
        self.keep(Note::Lack(text::printable(&self.logger.masked(sentence)).into_owned()));
    }

    /// Logs it, and keeps it for the next result.
    pub(super) fn announce(&mut self, sentence: &str) {
        let sentence = text::printable(&self.logger.masked(sentence)).into_owned();
        self.warn(&sentence);
        if self.untold.len() == MAX_NOTES {
            self.untold.remove(0);
        }
        self.untold.push(sentence);
    }

    pub(super) fn write(&mut self, stream: &'static str, line: &LogLine<'_>) {
        let text = self.logger.line(self.call.as_ref(), stream, &line.text);
        let line = &LogLine { text, cut: line.cut };
        self.tail.push(self.audience, &line.text);
        if let Some(lines) = self.lines.as_ref().filter(|lines| lines.receiver_count() > 0) {
            let _ = lines.send((self.logger.guest().into(), line.text.to_string()));
        }
        if let Some(meters) = &self.meters
            && line.cut > 0
        {
            meters.truncated.inc();
        }
        if let Some(transcript) = &mut self.transcript {
            transcript.push(stream, line);
        }
    }

    /// Returns whether it is new to this call.
    fn keep(&mut self, note: Note) -> bool {
        let is_news = |known: &[Note]| {
            let alike = known.iter().filter(|other| discriminant(*other) == discriminant(&note));
            alike.count() < MAX_NOTES && !known.contains(&note)
        };
        for (_, notes) in &mut self.overlapping {
            if self.audience != Audience::Nobody && is_news(notes) {
                notes.push(note.clone());
            }
        }
        let is_kept = is_news(&self.notes);
        if is_kept {
            self.notes.push(note);
        }
        is_kept
    }

    fn warn(&self, message: impl Display) {
        self.logger.warn(self.call.as_ref(), message);
    }
}

impl Transcript {
    fn push(&mut self, stream: &str, line: &LogLine<'_>) {
        let beginning = || text::abridged(&line.text, 80).into_owned();
        if stream == "stdout" {
            self.first_noise.get_or_insert_with(beginning);
        }
        if stream != "stderr" {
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
