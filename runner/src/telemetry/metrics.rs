//! Counters for Prometheus. The only labels that users have a say in are guests' names and their own.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use prometheus_client::encoding::text::{encode_eof, encode_registry};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::exemplar::CounterWithExemplar;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

use super::call_name::CallName;
use super::{Outcome, log};

type Labels = Vec<(&'static str, String)>;
type Seconds = Counter<f64, AtomicU64>;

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
    callers: Mutex<BTreeMap<Arc<str>, Weak<CallerCounts>>>,
}

/// One caller's calls, by guest and outcome. They go when the caller does.
#[derive(Default)]
pub(crate) struct CallerCounts(Mutex<BTreeMap<(Arc<str>, Outcome), Counted>>);

struct Counted {
    count: u64,
    latest: CallName,
}

/// Whose series a reader is shown.
pub(crate) enum Scope {
    Everything,
    /// Its own calls, and the totals of these guests.
    Caller {
        label: String,
        guests: Vec<String>,
    },
}

/// One guest's series, which all tokens share.
pub(crate) struct Meters {
    calls: [Counter; Outcome::NAMES.len()],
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
            callers: Mutex::default(),
            registry,
        }
    }

    pub(crate) fn of(&self, guest: &str) -> Meters {
        let guest = vec![("guest", as_label(guest))];
        let with = |label, value: &str| [&guest[..], &[(label, value.into())]].concat();
        Meters {
            calls: Outcome::NAMES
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

    pub(super) fn of_caller(&self, label: &Arc<str>) -> Arc<CallerCounts> {
        let mut callers = self.callers.lock();
        callers.retain(|_, counts| counts.strong_count() > 0);
        let counts = callers.get(label).and_then(Weak::upgrade).unwrap_or_default();
        callers.insert(label.clone(), Arc::downgrade(&counts));
        counts
    }

    /// In the OpenMetrics text format.
    pub(crate) fn encode(&self, scope: &Scope) -> String {
        self.dropped.inner().store(log::DROPPED.load(Ordering::Relaxed), Ordering::Relaxed);
        let mut text = String::new();
        let _ = encode_registry(&mut text, &self.registry);
        if let Scope::Caller { guests, .. } = scope {
            let guests: Vec<_> = guests.iter().map(|guest| as_label(guest)).collect();
            let is_shown = |line: &&str| {
                let guest = line.split_once("guest=\"").and_then(|(_, rest)| rest.split_once('"'));
                guest.is_none_or(|(guest, _)| guests.iter().any(|own| own == guest))
            };
            text = text.split_inclusive('\n').filter(is_shown).collect();
        }
        let _ = encode_registry(&mut text, &self.by_caller(scope));
        let _ = encode_eof(&mut text);
        text
    }

    /// A call's id is an exemplar, since as a label it would make a series of each call.
    fn by_caller(&self, scope: &Scope) -> Registry {
        let calls = Family::<Labels, CounterWithExemplar<Labels>>::default();
        let callers = self.callers.lock().clone();
        for (caller, counts) in callers {
            let is_shown = !matches!(scope, Scope::Caller { label, .. } if **label != *caller);
            let Some(counts) = counts.upgrade().filter(|_| is_shown) else { continue };
            for ((guest, outcome), Counted { count, latest }) in &*counts.0.lock() {
                let labels = [("caller", &*caller), ("guest", guest), ("outcome", outcome.name())];
                let labels = labels.map(|(name, value)| (name, as_label(value))).to_vec();
                let counter = calls.get_or_create(&labels);
                counter.inc_by(count - 1, None, None);
                counter.inc_by(1, Some(vec![("call", latest.to_string())]), None);
            }
        }
        let mut registry = Registry::with_prefix("runner");
        registry.register("caller_calls", "Calls that have ended, for each caller", calls);
        registry
    }
}

impl CallerCounts {
    pub(super) fn count(&self, guest: &Arc<str>, outcome: Outcome, call: CallName) {
        let mut counts = self.0.lock();
        let none_yet = Counted { count: 0, latest: call };
        let counted = counts.entry((guest.clone(), outcome)).or_insert(none_yet);
        *counted = Counted { count: counted.count + 1, latest: call };
    }
}

impl Meters {
    pub(super) fn count_call(&self, outcome: Outcome, took: Duration) {
        self.calls[outcome as usize].inc();
        self.latency.observe(took.as_secs_f64());
    }
}

/// The encoder writes a label's value as it is.
fn as_label(name: &str) -> String {
    name.replace(|c: char| c == '"' || c == '\\' || c.is_control(), "_")
}
