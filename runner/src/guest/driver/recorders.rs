//! Begins each instance's recording, and decides whether it is kept.

use std::borrow::Cow;
use std::path::PathBuf;
use std::time::Duration;

use tokio::time::timeout;

use super::Driver;
use crate::recording::Recorder;
use crate::sandbox::{Settings, Witness};
use crate::supervisor::CallId;

/// How long an exit waits for a recording to be written.
const PATIENCE: Duration = Duration::from_secs(20);

/// `settings` for an instance that has this recorder.
pub(super) fn with_recorder<'a>(
    settings: &'a Settings,
    recorder: Option<&Recorder>,
) -> Cow<'a, Settings> {
    match recorder.cloned().map(Witness::Recorder) {
        None => Cow::Borrowed(settings),
        witness => Cow::Owned(Settings { witness, ..settings.clone() }),
    }
}

impl Driver {
    pub(super) fn begin_recording(&mut self, index: usize) {
        self.settle_recording(index);
        let spec = &self.loader.spec;
        if self.loader.services.records && self.trial.is_none() {
            self.recorders[index] = Recorder::new(&spec.recording, &spec.sandbox.name);
        }
    }

    /// A call or a start has failed there. `cause` is the runner's own, if it has one.
    pub(super) fn keep_recording(
        &self,
        index: usize,
        cause: Option<&dyn ToString>,
    ) -> Option<PathBuf> {
        Some(self.recorders[index].as_ref()?.keep(cause.map(ToString::to_string))?.into())
    }

    /// Likewise, and the history's entry for the call points to the recording.
    pub(super) fn keep_recording_of(
        &mut self,
        index: usize,
        call_id: CallId,
        cause: Option<&dyn ToString>,
    ) {
        if let Some(path) = self.keep_recording(index, cause)
            && let Some(call) =
                self.responders.get_mut(&call_id).and_then(|it| it.observed.as_mut())
        {
            call.point_to(&path);
        }
    }

    /// A client that gives up on a call may well have met a hang.
    pub(super) fn keep_recording_of_cancelled(&mut self, call_id: CallId) {
        let has_it = |index: &usize| self.supervisor.calls_on(*index).any(|id| id == call_id);
        if let Some(index) = (0..self.recorders.len()).find(has_it) {
            self.keep_recording_of(index, call_id, None);
        }
    }

    /// For when every call that was on an instance that has gone has been ended.
    pub(super) fn settle_recordings(&mut self) {
        for index in 0..self.recorders.len() {
            if self.recorders[index].is_some() && self.instances[index].is_none() {
                self.settle_recording(index);
            }
        }
    }

    fn settle_recording(&mut self, index: usize) {
        let Some(recorder) = self.recorders[index].take() else { return };
        let (written, services) = (recorder.settle(), self.loader.services.clone());
        let save = services.last_saves.subscribe();
        tokio::spawn(async move {
            if let Ok(Some(problem)) = timeout(PATIENCE, written).await {
                services.recording_problem.get_or_init(|| problem);
            }
            drop(save);
        });
    }
}
