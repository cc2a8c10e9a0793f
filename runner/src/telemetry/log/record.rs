//! One log entry, and its spelling as a line of text or of JSON.

use std::fmt::{self, Write};
use std::time::SystemTime;

use serde::Serialize;
use serde_json::{Map, Value};
use tracing::field::{Field, Visit};
use tracing::{Event, Level};

use crate::lines::TRUNCATED;
use crate::text;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Format {
    Text,
    Json,
}

pub(super) struct Record {
    time: SystemTime,
    level: Level,
    pub guest: Option<String>,
    call: Option<String>,
    /// Set on what a guest wrote, as opposed to what the runner says about it.
    stream: Option<String>,
    /// Any other fields.
    details: Map<String, Value>,
    message: String,
}

#[derive(Serialize)]
struct JsonLine<'a> {
    time: String,
    level: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    guest: &'a Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    call: &'a Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream: &'a Option<String>,
    #[serde(flatten)]
    details: &'a Map<String, Value>,
    message: &'a str,
}

impl Record {
    pub(super) fn new(event: &Event<'_>) -> Self {
        let mut record =
            Self { level: *event.metadata().level(), ..Self::warning(None, String::new()) };
        event.record(&mut record);
        record
    }

    pub(super) fn warning(guest: Option<String>, message: String) -> Self {
        Self {
            time: SystemTime::now(),
            level: Level::WARN,
            guest,
            call: None,
            stream: None,
            details: Map::new(),
            message,
        }
    }

    /// The memory that it takes.
    pub(super) fn size(&self) -> usize {
        let tags = [&self.guest, &self.call, &self.stream].into_iter().flatten();
        size_of::<Self>()
            + 256 * self.details.len()
            + self.message.len()
            + tags.map(String::len).sum::<usize>()
    }

    /// One line of at most `max` bytes, its line feed included.
    pub(super) fn format(&self, format: Format, max: usize) -> String {
        let mut line = self.line(format, &self.message);
        let mut kept = self.message.len();
        while line.len() > max && kept > 0 {
            // Escapes make some bytes longer than others, so this may take a second try.
            let estimate = (kept as u128 * max as u128 / line.len() as u128) as usize;
            kept = self.message.floor_char_boundary(estimate.saturating_sub(2 * TRUNCATED.len()));
            line = self.line(format, &[&self.message[..kept], TRUNCATED].concat());
        }
        line
    }

    fn line(&self, format: Format, message: &str) -> String {
        let Self { level, guest, call, stream, details, .. } = self;
        let time = humantime::format_rfc3339_millis(self.time).to_string();
        match format {
            Format::Text => {
                let mut line = format!("{time} {level:5} {}", guest.as_deref().unwrap_or("runner"));
                if let Some(call) = call {
                    let _ = write!(line, " call={call}");
                }
                if let Some(stream) = stream {
                    let _ = write!(line, " {stream}");
                }
                for (name, value) in details {
                    let word = value.as_str().filter(|it| it.bytes().all(|b| b.is_ascii_graphic()));
                    let _ = write!(
                        line,
                        " {name}={}",
                        word.map_or_else(|| value.to_string(), Into::into)
                    );
                }
                format!("{}: {}\n", text::printable(&line), text::printable(message))
            }
            Format::Json => {
                let line =
                    JsonLine { time, level: level.as_str(), guest, call, stream, details, message };
                text::printable_json(&serde_json::to_string(&line).unwrap_or_default()) + "\n"
            }
        }
    }

    fn set(&mut self, field: &Field, value: String) {
        match field.name() {
            "guest" => self.guest = Some(value),
            "call" => self.call = Some(value),
            "stream" => self.stream = Some(value),
            "message" => self.message = value,
            name => drop(self.details.insert(name.into(), value.into())),
        }
    }
}

impl Visit for Record {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field, value.into());
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.details.insert(field.name().into(), value.into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.set(field, format!("{value:?}"));
    }
}
