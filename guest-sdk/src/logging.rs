//! Writes `tracing` events to stderr, in a few kilobytes where `tracing-subscriber` takes hundreds.

use std::fmt::{Debug, Write as _};
use std::io::Write;

use tracing_core::span::{Attributes, Id, Record};
use tracing_core::{Event, Field, LevelFilter, Metadata, Subscriber, dispatcher};

/// Spans are ignored.
struct Stderr(LevelFilter);

/// Does nothing if the program has a subscriber of its own.
pub(crate) fn install() {
    let level = std::env::var("RUST_LOG").ok().and_then(|level| level.parse().ok());
    let _ = dispatcher::set_global_default(Stderr(level.unwrap_or(LevelFilter::INFO)).into());
}

impl Subscriber for Stderr {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && *metadata.level() <= self.0
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(self.0)
    }

    fn event(&self, event: &Event<'_>) {
        let mut line = format!("{} {}:", event.metadata().level(), event.metadata().target());
        event.record(&mut |field: &Field, value: &dyn Debug| {
            let _ = match field.name() {
                "message" => write!(line, " {value:?}"),
                name => write!(line, " {name}={value:?}"),
            };
        });
        let _ = std::io::stderr().write_all((line + "\n").as_bytes());
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}
