//! Tells the history and the metrics of one guest's calls, failed starts and other doings.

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
        let callee = Callee { name: name.into(), grants, is_recorded: spec.is_recorded, meters };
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

    pub(super) fn failed_start(&self, failure: &Failure) {
        if let Some(recording) = self.observer.record_outside_calls(&self.callee, Entry::START) {
            recording.end(Outcome::Failed, failure.report());
        }
    }

    pub(super) fn outside_calls(&self, accesses: &Accesses) {
        let recording = self.observer.record_outside_calls(&self.callee, Entry::BACKGROUND);
        if let Some(mut recording) = recording {
            recording.add(accesses);
            recording.end(Outcome::Ok, String::new());
        }
    }
}
