//! What the driver adds to a failed call, so that its client can tell why it failed.

use super::Driver;
use crate::guest::loader::Loader;
use crate::protocol::{Answer, content};
use crate::supervisor::{Audience, Cause, Effect, Failure};

impl Driver {
    /// A guest knows only that it was refused. We know which flag would have allowed it.
    pub(super) fn with_denials(
        &mut self,
        index: usize,
        client: Option<u64>,
        answer: Answer,
    ) -> Answer {
        let instance = self.instances[index].as_mut();
        let mut denials =
            instance.map(|instance| instance.take_denials(client)).unwrap_or_default();
        denials.extend_from_slice(&self.missing);
        if denials.is_empty() {
            answer
        } else {
            content::annotate_failure(answer, &denials.join("\n"))
        }
    }

    /// It tells nothing that the guest may have logged for any other than `client`.
    pub(super) fn explain(
        &mut self,
        index: usize,
        client: Option<u64>,
        cause: Cause,
        effect: Effect,
    ) -> Failure {
        let Loader { spec, .. } = &self.loader;
        let mut failure = Failure {
            effect,
            ..Failure::not_run(&spec.sandbox.name, cause.masked(&spec.sandbox.grants.secrets))
        };
        let is_shown = |audience: &Audience| audience.includes(client);
        match &mut self.instances[index] {
            _ if !failure.cause.concerns_guest() => {}
            Some(instance) => {
                failure.doing = failure.cause.is_deadline().then(|| instance.process.doing());
                failure.log = instance.tail().lines(is_shown);
                failure.notes = instance.take_denials(client);
            }
            None => failure.log = self.last_words.lines(is_shown),
        }
        failure.notes.extend_from_slice(&self.missing);
        failure
    }
}
