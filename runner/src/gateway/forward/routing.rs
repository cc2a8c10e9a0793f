//! Gets a request to its guest. One for a name that is not known yet waits until it is.

use std::sync::{Arc, Weak};

use tokio::sync::Notify;
use tokio::time::timeout_at;

use super::approval::{self, Clearance};
use crate::clock;
use crate::gateway::catalog::Route;
use crate::gateway::state::{Routing, Unrouted};
use crate::gateway::{Gateway, Member};
use crate::guest::{Call, Masking, Submission};
use crate::json::{Json, Object};
use crate::protocol::{List, RpcError};
use crate::supervisor::{Cause, Failure, Request};
use crate::telemetry::Approval;

impl Gateway {
    /// Sends a request to whoever has the tool or prompt of this published name. Requests reach
    /// each guest in the order they are made.
    pub(crate) fn call(
        &self,
        list: List,
        name: &str,
        request: Request,
        clearance: Clearance,
    ) -> Call {
        let (call, submission) = self.begin_call(name, request);
        let mut routing = self.routing.lock();
        if let Some(unrouted) = self.route(list, name, submission, clearance) {
            routing.unrouted.retain(|unrouted| !unrouted.submission.is_cancelled());
            routing.unrouted.push_back(unrouted);
            self.newly_unrouted.notify_one();
        }
        call
    }

    /// Sends a request to the guest of this name.
    pub(crate) fn call_guest(
        &self,
        name: &str,
        subject: &str,
        request: Request,
        clearance: Clearance,
    ) -> Call {
        let (call, mut submission) = self.begin_call(subject, request);
        let _routing = self.routing.lock();
        match self.catalog.borrow().member(name) {
            Some(member) => {
                restore_uri(member, &mut submission.request.params.fields);
                hand_over(member, submission, clearance);
            }
            None => submission
                .end(Err(Failure::not_run(name, Cause::Refused("is no longer served".into())))),
        }
        call
    }

    pub(crate) fn retry(&self, Routing { unrouted, .. }: &mut Routing) {
        *unrouted = unrouted
            .drain(..)
            .filter_map(|it| self.route(it.list, &it.name, it.submission, it.clearance))
            .collect();
    }

    fn begin_call(&self, subject: &str, mut request: Request) -> (Call, Submission) {
        let observed = self.observer.begin(subject, &mut request);
        Call::new(request, self.settings.tenancy.is_none(), observed)
    }

    /// Gives the submission back if it has to wait.
    fn route(
        &self,
        list: List,
        name: &str,
        mut submission: Submission,
        mut clearance: Clearance,
    ) -> Option<Unrouted> {
        let arrived = submission.request.arrived;
        match self.catalog.borrow().route(list, name) {
            Route::Contested(member, _)
                if let deadline = self
                    .first_listing()
                    .min(arrived + member.guest.spec.policy.stall_timeout() / 2)
                    && clock::now() < deadline =>
            {
                return Some(Unrouted { list, name: name.into(), submission, clearance, deadline });
            }
            Route::To(_, item) | Route::Contested(_, item)
                if matches!(clearance, Clearance::NamedByModel)
                    && !item.definition.views.is_for_model =>
            {
                submission.end(Ok(Err(unknown(list, name))));
            }
            Route::To(member, item) | Route::Contested(member, item) => {
                let fields = &mut submission.request.params.fields;
                match fields
                    .object("ref")
                    .filter(|_| submission.request.method == "completion/complete")
                {
                    Some(reference) => {
                        fields.set("ref", reference.with("name", item.own_name.clone()).to_json())
                    }
                    None => fields.set("name", item.own_name.clone()),
                }
                // Every call to a tool passes here, by whatever name it was made.
                if list == List::Tools
                    && member.guest.spec.tools.asks_for(&item.definition)
                    && !matches!(clearance, Clearance::Refused { .. })
                    && !clearance.covers(member, item)
                {
                    match approval::question_for(member, item, &submission.request) {
                        Ok(question) => {
                            member.guest.hold(submission, &item.definition.name, question);
                            return None;
                        }
                        Err(refused) => clearance = refused,
                    }
                }
                let fields = &mut submission.request.params.fields;
                if let Some(schema) = item.definition.fields.get("inputSchema") {
                    member.guest.spec.masking().restore_arguments(schema, fields);
                }
                hand_over(member, submission, clearance);
            }
            Route::Pending(member) => {
                let limit = member.guest.spec.policy.stall_timeout();
                if clock::now() < arrived + limit {
                    return Some(Unrouted {
                        list,
                        name: name.into(),
                        submission,
                        clearance,
                        deadline: arrived + limit,
                    });
                }
                let cause = Cause::Waited { limit, starting: true };
                member.guest.fail(submission, Failure::not_run(&member.name, cause));
            }
            Route::Failed(member, failure) => member.guest.fail(submission, failure.clone()),
            Route::Ambiguous(tools) => {
                let names: Vec<_> = tools.iter().take(8).map(|tool| &*tool.name).collect();
                let (name, names) = (Json::of(name), names.join(", "));
                let ambiguous = format!(
                    "Several apps have a tool {name}: {names}. Call one of those, or serve the apps with a runner each"
                );
                submission.end(Ok(Err(RpcError::invalid_params(ambiguous))));
            }
            Route::Unknown => submission.end(Ok(Err(unknown(list, name)))),
        }
        None
    }
}

fn unknown(list: List, name: &str) -> RpcError {
    RpcError::invalid_params(format!("Unknown {}: {}", list.noun(), Json::of(name)))
}

fn hand_over(member: &Member, mut submission: Submission, clearance: Clearance) {
    match clearance {
        Clearance::Unasked | Clearance::NamedByModel => member.guest.submit(submission),
        Clearance::Accepted(_) => {
            submission.set_approval(Approval::Accepted);
            member.guest.submit(submission);
        }
        Clearance::Refused { cause, approval } => {
            if let Some(approval) = approval {
                submission.set_approval(approval);
            }
            member.guest.fail(submission, Failure::not_run(&member.name, Cause::Forbidden(cause)));
        }
    }
}

/// Gives the URI of a read, or of a completion's reference, the secrets that its guest listed it with.
fn restore_uri(member: &Member, fields: &mut Object) {
    if let Some(uri) = fields.string("uri").filter(|uri| Masking::has_stand_in(uri)) {
        fields.set("uri", Json::of(&member.own_uri(&uri)));
    }
    if let Some(reference) = fields.object("ref")
        && let Some(uri) = reference.string("uri").filter(|uri| Masking::has_stand_in(uri))
    {
        fields.set("ref", reference.with("uri", Json::of(&member.own_uri(&uri))).to_json());
    }
}

/// Unrouted calls have no supervisor yet to hold them to their deadline.
pub(crate) async fn expire_unrouted(gateway: Weak<Gateway>, newly_unrouted: Arc<Notify>) {
    let sweep = |gateway: Arc<Gateway>| {
        let routing = &mut gateway.routing.lock();
        gateway.retry(routing);
        routing.unrouted.iter().map(|unrouted| unrouted.deadline).min()
    };
    loop {
        match gateway.upgrade().and_then(sweep) {
            Some(deadline) => drop(timeout_at(deadline.into(), newly_unrouted.notified()).await),
            None => newly_unrouted.notified().await,
        }
    }
}
