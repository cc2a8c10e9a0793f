//! Does what the supervisor has decided.

use super::Driver;
use crate::guest::Report;
use crate::guest::call::{CallEvent, Reply};
use crate::guest::lister::Lister;
use crate::protocol::{RpcError, code};
use crate::supervisor::{Action, CallId, Cause, Effect, Failure};

impl Driver {
    pub(super) async fn perform(&mut self, index: usize, action: Action) {
        match action {
            Action::Start => self.start(index),
            Action::Send(message) => {
                if let Some(instance) = &mut self.instances[index] {
                    instance.send(message);
                }
                self.note_running(index);
            }
            Action::Lost => {
                if let Some(meters) = self.observer.meters() {
                    meters.restarts.inc();
                }
            }
            Action::Stop => {
                let instance = self.instances[index].as_mut();
                self.last_words = instance.map(|last| last.tail().clone()).unwrap_or_default();
                let secrets = &self.loader.spec.sandbox.grants.secrets;
                let instance = self.instances[index].as_ref();
                self.last_lacked = instance.map(|last| last.lacked(secrets)).unwrap_or_default();
                self.stop(index);
            }
            Action::Dismiss => self.dismiss(index),
            Action::Notify(None, notice) => (self.loader.report)(Report::Notice(notice)),
            Action::Notify(Some(call_id), notice) => {
                _ = self.tell(call_id, CallEvent::Notice(notice))
            }
            Action::Withdraw(call_id, id) => _ = self.tell(call_id, CallEvent::Withdrawn(id)),
            Action::Ask(call_id, id, question) => {
                // The caller may never come back for the reply.
                self.responders.entry(call_id).and_modify(|it| it.holds_guest = false);
                if !self.tell(call_id, CallEvent::Asked(id.clone(), question)) {
                    let refusal =
                        Err(RpcError::new(code::INTERNAL, "The client is not keeping up"));
                    self.supervisor.answer(call_id, &id, &refusal, self.time.now());
                }
            }
            Action::Answer(call_id, answer, time_left) => {
                self.recall_denials(index, call_id);
                if self.recorders[index].is_some()
                    && !answer.as_ref().is_ok_and(|it| !it.flag("isError"))
                {
                    self.keep_recording_of(index, call_id, None);
                }
                let (answer, files) = self.with_documents(index, answer);
                let answer = self.with_denials(index, self.client_of(call_id), answer);
                let len = answer.as_ref().unwrap_or_else(|error| error.object()).len();
                let holds = self.responders.get(&call_id).is_some_and(|it| it.holds_guest);
                self.end(
                    call_id,
                    Ok(Reply {
                        answer,
                        files,
                        time_left: Some(time_left),
                        charge: holds.then(|| self.undelivered.charge(len)),
                    }),
                );
            }
            Action::Fail(call_id, mut cause, effect) => {
                // What it waited for was the calls of the previous version.
                if let Cause::Waited { starting, .. } = &mut cause {
                    *starting &= self.earlier_version().is_none();
                }
                self.recall_denials(index, call_id);
                if !matches!(effect, Effect::NotRun) || matches!(cause, Cause::CannotStart { .. }) {
                    self.keep_recording_of(index, call_id, Some(&cause));
                }
                let mut failure = self.explain(index, self.client_of(call_id), cause, effect);
                failure.notes.extend(self.supervisor.take_untold_loss(index));
                self.end(call_id, Err(failure));
            }
            Action::Listed { listing, is_fresh } => {
                if listing.is_app() {
                    self.supervisor.serve_as_app();
                }
                if self.listing.as_ref() != Some(&listing) {
                    // What calls have added is not for the next start, nor for other tokens.
                    let program = self.program.get().filter(|_| is_fresh && self.trial.is_none());
                    let lister = program.map(|(program, _)| Lister::of_program(program));
                    self.loader.update(lister, listing.clone()).await;
                    self.listing = Some(listing);
                }
                self.refreshing.clear();
            }
            Action::Unlisted(_) if self.was_denied_on_trial => {
                (self.loader.report)(Report::NeedsItsData)
            }
            Action::Unlisted(cause) => {
                let recording = self.keep_recording(index, Some(&cause));
                let failure = self.explain(index, None, cause, Effect::NotRun);
                // A remote server is tried for ever, which must not fill the log and the history.
                let report = self.loader.spec.policy.is_remote.then(|| failure.report());
                if report.is_none() || self.listing.is_some() || report != self.last_failure {
                    self.observer.failed_start(&failure, recording.as_deref());
                    (self.loader.report)(Report::Failed(failure));
                }
                self.last_failure = report;
                // The next listing is news, even if it is the same as the last.
                self.listing = None;
                self.refreshing.clear();
            }
        }
    }

    fn end(&mut self, call_id: CallId, outcome: Result<Reply, Failure>) {
        if let Some(responder) = self.responders.remove(&call_id) {
            responder.end(outcome);
        }
    }

    fn recall_denials(&mut self, index: usize, call_id: CallId) {
        if let Some(instance) = &mut self.instances[index] {
            instance.recall_denials(call_id);
        }
    }

    pub(super) fn client_of(&self, call_id: CallId) -> Option<u64> {
        self.responders.get(&call_id).map(|responder| responder.client)
    }

    fn tell(&self, call_id: CallId, event: CallEvent) -> bool {
        self.responders.get(&call_id).is_some_and(|responder| responder.tell(event))
    }
}
