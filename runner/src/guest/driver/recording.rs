//! What the driver tells the history and the metrics.

use super::Driver;
use crate::clock;
use crate::guest::Instance;
use crate::guest::call::Responder;
use crate::supervisor::CallId;
use crate::telemetry::metrics::Outcome;

impl Driver {
    pub(super) fn take_responder(
        &mut self,
        call_id: CallId,
        outcome: Outcome,
    ) -> Option<Responder> {
        let responder = self.responders.remove(&call_id)?;
        if let Some(meters) = &self.meters {
            meters.count_call(outcome, clock::now() - responder.arrived);
        }
        Some(responder)
    }

    pub(super) fn record_all_accesses(&mut self) {
        (0..self.instances.len()).for_each(|index| self.record_accesses(index));
    }

    /// Where calls overlap there is no telling whose they were, so they go to each.
    pub(super) fn record_accesses(&mut self, index: usize) {
        if self.trial.is_some() {
            return self.note_denials_on_trial(index);
        }
        let (Some(recorder), Some(instance)) = (&self.recorder, &mut self.instances[index]) else {
            return;
        };
        let Some(accesses) = instance.take_accesses() else { return };
        let mut has_call = false;
        for call_id in self.supervisor.calls_on(index) {
            if let Some(recording) =
                self.responders.get_mut(&call_id).and_then(|it| it.recording.as_mut())
            {
                recording.add(&accesses);
                has_call = true;
            }
        }
        if !has_call
            && let news = self.background.absorb(&accesses)
            && !news.is_empty()
        {
            recorder.outside_calls(&news);
        }
    }

    /// They are kept out of the history, since the guest's real grants may allow those things.
    fn note_denials_on_trial(&mut self, index: usize) {
        let accesses = self.instances[index].as_mut().and_then(Instance::take_accesses);
        self.was_denied_on_trial |= accesses.is_some_and(|accesses| !accesses.denials.is_empty())
            && self.loader.spec.writes_folders();
    }

    pub(super) fn gauge(&mut self) {
        let Some(meters) = &self.meters else { return };
        let now =
            [self.supervisor.queued(), self.instances.iter().flatten().count()].map(|it| it as i64);
        let before = std::mem::replace(&mut self.gauged, now);
        meters.queued.inc_by(now[0] - before[0]);
        meters.instances.inc_by(now[1] - before[1]);
    }
}
