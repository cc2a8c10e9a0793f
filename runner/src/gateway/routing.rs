//! Gets a request to its guest. One for a name that is not known yet waits until it is.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use super::Gateway;
use super::catalogue::Route;
use super::roster::Roster;
use super::subscriptions::Subscribers;
use crate::json::Json;
use crate::protocol::{List, RpcError};
use crate::supervisor::{Call, Cause, Failure, Request, Submission};

pub(super) struct Routing {
    pub roster: Roster,
    pub subscribers: Subscribers,
    /// In order of arrival. Their callers bound them.
    parked: VecDeque<Parked>,
}

struct Parked {
    list: List,
    name: String,
    submission: Submission,
    deadline: Instant,
}

impl Routing {
    pub(super) fn new(roster: Roster) -> Self {
        Self { roster, subscribers: Subscribers::default(), parked: VecDeque::new() }
    }

    pub(super) fn shut_down(&mut self) {
        for Parked { name, submission, .. } in self.parked.drain(..) {
            submission.end(Err(Failure::not_run(&name, Cause::ShuttingDown)));
        }
        self.roster.shut_down();
    }
}

impl Gateway {
    /// Sends a request to whoever has the tool or prompt of this published name. Requests reach
    /// each guest in the order they are made.
    pub(crate) fn call(&self, list: List, name: &str, request: Request) -> Call {
        let (call, submission) = Call::new(request, self.settings.tenant.is_none());
        let mut routing = self.routing.lock();
        if let Some(parked) = self.route(list, name, submission) {
            routing.parked.retain(|parked| !parked.submission.is_cancelled());
            routing.parked.push_back(parked);
            self.newly_parked.notify_one();
        }
        call
    }

    /// Sends a request to the guest of this name.
    pub(super) fn call_guest(&self, name: &str, request: Request) -> Call {
        let (call, submission) = Call::new(request, self.settings.tenant.is_none());
        let _routing = self.routing.lock();
        match self.catalogue.borrow().guests().iter().find(|member| *member.name == *name) {
            Some(member) => member.guest.submit(submission),
            None => submission
                .end(Err(Failure::not_run(name, Cause::Refused("is no longer served".into())))),
        }
        call
    }

    pub(super) fn retry(&self, Routing { parked, .. }: &mut Routing) {
        *parked = parked
            .drain(..)
            .filter_map(|it| self.route(it.list, &it.name, it.submission))
            .collect();
    }

    /// Gives the submission back if it has to wait.
    fn route(&self, list: List, name: &str, mut submission: Submission) -> Option<Parked> {
        let arrived = submission.request.arrived;
        match self.catalogue.borrow().route(list, name) {
            Route::Contested(member, _)
                if let deadline =
                    self.first_listing.min(arrived + member.guest.spec.policy.patience() / 2)
                    && Instant::now() < deadline =>
            {
                return Some(Parked { list, name: name.into(), submission, deadline });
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
                member.guest.submit(submission);
            }
            Route::Pending(member) => {
                let limit = member.guest.spec.policy.patience();
                if Instant::now() < arrived + limit {
                    return Some(Parked {
                        list,
                        name: name.into(),
                        submission,
                        deadline: arrived + limit,
                    });
                }
                submission.end(Err(Failure::not_run(
                    &member.name,
                    Cause::Waited { limit, starting: true },
                )));
            }
            Route::Failed(failure) => submission.end(Err(failure.clone())),
            Route::Unknown => {
                let unknown = format!("Unknown {}: {}", list.noun(), Json::of(name));
                submission.end(Ok(Err(RpcError::invalid_params(unknown))));
            }
        }
        None
    }
}

/// Parked calls have no supervisor yet to hold them to their deadline.
pub(super) async fn expire_parked(gateway: Weak<Gateway>, newly_parked: Arc<Notify>) {
    let sweep = |gateway: Arc<Gateway>| {
        let routing = &mut gateway.routing.lock();
        gateway.retry(routing);
        routing.parked.iter().map(|parked| parked.deadline).min()
    };
    loop {
        match gateway.upgrade().and_then(sweep) {
            Some(deadline) => drop(timeout_at(deadline, newly_parked.notified()).await),
            None => newly_parked.notified().await,
        }
    }
}
