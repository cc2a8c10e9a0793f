//! Counters for Prometheus. The only label that the user has a say in is the guest's name.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

use super::log;

type Labels = Vec<(&'static str, String)>;
type Seconds = Counter<f64, AtomicU64>;

/// How a call ended.
#[derive(Clone, Copy)]
pub(crate) enum Outcome {
    Ok,
    /// The guest answered with a tool error or a JSON-RPC one.
    Error,
    /// The guest did not answer.
    Failed,
    Cancelled,
    InputRequired,
}

const OUTCOMES: [&str; 5] = ["ok", "error", "failed", "cancelled", "input_required"];

pub(crate) struct Metrics {
    registry: Registry,
    calls: Family<Labels, Counter>,
    latency: Family<Labels, Histogram, fn() -> Histogram>,
    restarts: Family<Labels, Counter>,
    queued: Family<Labels, Gauge>,
    instances: Family<Labels, Gauge>,
    blocked: Family<Labels, Seconds>,
    truncated: Family<Labels, Counter>,
    dropped: Counter,
}

/// One guest's series, which all tokens share.
pub(crate) struct Meters {
    calls: [Counter; 5],
    latency: Histogram,
    pub restarts: Counter,
    pub queued: Gauge,
    pub instances: Gauge,
    /// Of stdin, stdout and stderr.
    pub blocked: [Seconds; 3],
    pub truncated: Counter,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("runner");
        let buckets: fn() -> Histogram = || Histogram::new(exponential_buckets(0.000_1, 4.0, 12));
        let to = &mut registry;
        Self {
            calls: add(to, "calls", "Calls that have ended", Family::default()),
            latency: add(
                to,
                "call_duration_seconds",
                "From a call's arrival to its end",
                Family::new_with_constructor(buckets),
            ),
            restarts: add(
                to,
                "restarts",
                "Instances that were lost to a failure",
                Family::default(),
            ),
            queued: add(to, "queue_depth", "Calls waiting for an instance", Family::default()),
            instances: add(to, "instances", "Instances that are running", Family::default()),
            blocked: add(
                to,
                "pipe_blocked_seconds",
                "Time that a writer spent waiting on a full pipe",
                Family::default(),
            ),
            truncated: add(
                to,
                "log_lines_truncated",
                "Log lines that were cut for their length",
                Family::default(),
            ),
            dropped: add(
                to,
                "log_lines_dropped",
                "Log lines that could not be written in time",
                Counter::default(),
            ),
            registry,
        }
    }

    pub(crate) fn of(&self, guest: &str) -> Meters {
        // The encoder writes a label's value as it is.
        let guest =
            vec![("guest", guest.replace(|c: char| c == '"' || c == '\\' || c.is_control(), "_"))];
        let with = |label, value: &str| [&guest[..], &[(label, value.into())]].concat();
        Meters {
            calls: OUTCOMES
                .map(|outcome| self.calls.get_or_create_owned(&with("outcome", outcome))),
            latency: self.latency.get_or_create_owned(&guest),
            restarts: self.restarts.get_or_create_owned(&guest),
            queued: self.queued.get_or_create_owned(&guest),
            instances: self.instances.get_or_create_owned(&guest),
            blocked: ["stdin", "stdout", "stderr"]
                .map(|pipe| self.blocked.get_or_create_owned(&with("pipe", pipe))),
            truncated: self.truncated.get_or_create_owned(&guest),
        }
    }

    /// In the OpenMetrics text format.
    pub(crate) fn encode(&self) -> String {
        self.dropped.inner().store(log::DROPPED.load(Ordering::Relaxed), Ordering::Relaxed);
        let mut text = String::new();
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}

impl Meters {
    pub(crate) fn count_call(&self, outcome: Outcome, took: Duration) {
        self.calls[outcome as usize].inc();
        self.latency.observe(took.as_secs_f64());
    }
}

impl Outcome {
    pub(crate) fn name(self) -> &'static str {
        OUTCOMES[self as usize]
    }
}
