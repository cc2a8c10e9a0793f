//! Where `tracing` events go. Logging is best effort: it can lose lines, and can delay nothing.
//!
//! The runner is itself somebody's child, and its own stderr may be unread or closed. So events
//! go into a queue that drops and counts what does not fit, and only a thread of its own writes.

mod files;
mod queue;
mod record;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use queue::DROPPED;
pub(crate) use record::Format;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use self::files::Files;
use self::queue::Queue;
use self::record::Record;
use crate::platform;
use crate::units::KIB;

/// No line on our stderr reaches this, its line feed included: it is where Go's scanner gives up.
const MAX_STDERR_LINE: usize = 64 * KIB;

/// What to log, and where.
pub(crate) struct Settings {
    pub level: LevelFilter,
    pub format: Format,
    /// With a folder, each guest has a file there, and nothing goes to stderr.
    pub dir: Option<PathBuf>,
}

/// The process's log.
pub(crate) struct Log(Arc<Queue>);

struct Collector {
    queue: Arc<Queue>,
    level: LevelFilter,
}

impl Log {
    /// Makes this the destination of all events. A program does so once.
    pub(crate) fn install(settings: Settings) -> io::Result<Self> {
        let Settings { level, format, dir } = settings;
        let queue = Arc::new(Queue::default());
        let mut files = dir.map(Files::new).transpose()?;
        let theirs = queue.clone();
        // Never joined: it may be stuck in a write for as long as the process lives.
        std::thread::Builder::new().name("log".into()).spawn(move || {
            theirs.serve(|record| match &mut files {
                Some(files) => {
                    files.write(record.guest.as_deref(), &record.format(format, usize::MAX))
                }
                None => {
                    platform::write_stderr(record.format(format, MAX_STDERR_LINE - 1).as_bytes())
                }
            });
        })?;
        let collector = Collector { queue: queue.clone(), level };
        tracing::subscriber::set_global_default(tracing_subscriber::registry().with(collector))
            .map_err(io::Error::other)?;
        Ok(Self(queue))
    }

    /// Waits for what is queued to be written, but no longer than `limit`.
    pub(crate) fn flush(&self, limit: Duration) {
        self.0.flush(limit);
    }
}

impl<S: Subscriber> Layer<S> for Collector {
    fn enabled(&self, metadata: &Metadata<'_>, _: Context<'_, S>) -> bool {
        *metadata.level() <= self.level && metadata.target().starts_with("runner")
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(self.level)
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        self.queue.push(Record::new(event), *event.metadata().level() <= Level::WARN);
    }
}
