//! What the driver tells the history, the metrics and spans.

use super::Driver;
use crate::guest::Instance;
use crate::telemetry::ObservedCall;

impl Driver {
    /// Something has been sent to this instance, which may be a call that was in the queue.
    pub(super) fn note_running(&mut self, index: usize) {
        if self.observer.is_tracing() {
            self.observe_calls_on(index, ObservedCall::note_running);
        }
    }

    pub(super) fn record_all_accesses(&mut self) {
        (0..self.instances.len()).for_each(|index| self.record_accesses(index));
    }

    /// Where calls overlap there is no telling whose they were, so they go to each.
    pub(super) fn record_accesses(&mut self, index: usize) {
        if self.trial.is_some() {
            return self.note_denials_on_trial(index);
        }
        let Some(instance) = &mut self.instances[index] else { return };
        let accesses = instance.take_accesses();
        if !instance.requests.is_empty() {
            let requests = std::mem::take(&mut instance.requests);
            self.observe_calls_on(index, |call| call.add_requests(&requests));
        }
        let Some(accesses) = accesses else { return };
        if !self.observe_calls_on(index, |call| call.add_accesses(&accesses))
            && let news = self.background.absorb(&accesses)
            && !news.is_empty()
        {
            self.observer.outside_calls(&news);
        }
    }

    /// Returns whether there were any.
    fn observe_calls_on(&mut self, index: usize, observe: impl Fn(&mut ObservedCall)) -> bool {
        let mut has_call = false;
        for call_id in self.supervisor.calls_on(index) {
            if let Some(call) =
                self.responders.get_mut(&call_id).and_then(|it| it.observed.as_mut())
            {
                observe(call);
                has_call = true;
            }
        }
        has_call
    }

    /// They are kept out of the history, since the guest's real grants may allow those things.
    fn note_denials_on_trial(&mut self, index: usize) {
        let accesses = self.instances[index].as_mut().and_then(Instance::take_accesses);
        self.was_denied_on_trial |= accesses.is_some_and(|accesses| !accesses.denials.is_empty())
            && self.loader.spec.writes_folders();
    }

    pub(super) fn gauge(&mut self) {
        let Some(meters) = self.observer.meters() else { return };
        let now =
            [self.supervisor.queued(), self.instances.iter().flatten().count()].map(|it| it as i64);
        let before = std::mem::replace(&mut self.gauged, now);
        meters.queued.inc_by(now[0] - before[0]);
        meters.instances.inc_by(now[1] - before[1]);
    }
}
