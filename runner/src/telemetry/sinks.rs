//! Where this process tells of its calls, besides the log.

use super::history::History;
use super::metrics::Metrics;
use super::traces::Tracer;

#[derive(Default)]
pub(crate) struct Telemetry {
    pub history: Option<History>,
    pub metrics: Option<Metrics>,
    pub tracer: Option<Tracer>,
}

impl Telemetry {
    /// Waits a moment for the last calls to be written and sent. No span is sent after this.
    pub(crate) fn finish(&self) {
        if let Some(history) = &self.history {
            history.flush();
        }
        if let Some(tracer) = &self.tracer {
            tracer.finish();
        }
    }
}
