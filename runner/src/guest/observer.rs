//! Tells the history and the metrics of one guest's calls, failed starts and other doings.

use std::path::Path;
use std::sync::Arc;

use super::{Spec, Submission};
use crate::supervisor::Failure;
use crate::telemetry::history::{Accesses, Entry};
use crate::telemetry::metrics::Meters;
use crate::telemetry::{Callee, Observer, Outcome};

#[derive(Clone)]
pub(super) struct GuestObserver {
    observer: Arc<Observer>,
    callee: Arc<Callee>,
}

impl GuestObserver {
    pub(super) fn new(spec: &Spec, observer: Arc<Observer>) -> Self {
        let (name, grants) = (spec.sandbox.name.as_str(), spec.sandbox.grants.clone());
        observer.learn(&grants.secrets);
        let meters = observer.telemetry.metrics.as_ref().map(|metrics| metrics.of(name).into());
        let callee = Callee { name: name.into(), grants, has_history: spec.has_history, meters };
        Self { observer, callee: callee.into() }
    }

    pub(super) fn meters(&self) -> Option<&Arc<Meters>> {
        self.callee.meters.as_ref()
    }

    pub(super) fn is_tracing(&self) -> bool {
        self.observer.telemetry.tracer.is_some()
    }

    pub(super) fn call(&self, submission: &mut Submission) {
        if let Some(observed) = &mut submission.responder.observed {
            observed.reach(&self.observer, &self.callee, &submission.request);
        }
    }

    pub(super) fn failed_start(&self, failure: &Failure, recorded_in: Option<&Path>) {
        if let Some(entry) = self.observer.record_outside_calls(&self.callee, Entry::START) {
            recorded_in.iter().for_each(|path| entry.point_to(path));
            entry.end(Outcome::Failed, failure.report());
        }
    }

    pub(super) fn outside_calls(&self, accesses: &Accesses) {
        let entry = self.observer.record_outside_calls(&self.callee, Entry::BACKGROUND);
        if let Some(mut entry) = entry {
            entry.add(accesses);
            entry.end(Outcome::Ok, String::new());
        }
    }
}
