//! Which guests are served. One that has changed takes over only once it has proved that it starts.
//!
//! If the version that is serving can write, the new one proves that on trial, where it cannot. It
//! then takes the calls, and starts again on the real data when the old one has ended. Should it fail
//! there, the old one is started again.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::task::JoinSet;

use crate::gateway::{Catalog, Member, Settings, Status};
use crate::guest::{Access, Code, Guest, Report, Services, Spec};
use crate::sandbox::Storage;
use crate::supervisor::Failure;
use crate::telemetry::Observer;

/// A guest to serve, and a hash that changes whenever its file or its settings do.
#[derive(Clone)]
pub(crate) struct Wanted {
    pub spec: Spec,
    pub fingerprint: u64,
}

/// The guests that are running and are not in the catalog, and the tasks of all.
pub(crate) struct Reloader {
    services: Arc<Services>,
    settings: Settings,
    observer: Arc<Observer>,
    /// Hears each report, with the id of the member that made it.
    report: Arc<dyn Fn(u64, Report) + Send + Sync>,
    pub tasks: JoinSet<()>,
    /// Starting, to join the catalog or to replace a member of it.
    candidates: HashMap<Arc<str>, Candidate>,
    /// What to go back to, for each member that has yet to start on the real data.
    previous: HashMap<Arc<str>, Previous>,
    /// Finishing their calls.
    retired: Vec<Guest>,
    last_id: u64,
}

struct Candidate {
    member: Member,
    is_on_trial: bool,
}

struct Previous {
    member: Member,
    code: Option<Code>,
}

/// For a guest that will never be reloaded.
impl From<Spec> for Wanted {
    fn from(spec: Spec) -> Self {
        Self { spec, fingerprint: 0 }
    }
}

impl Reloader {
    pub(crate) fn new(
        services: Arc<Services>,
        settings: Settings,
        observer: Arc<Observer>,
        report: impl Fn(u64, Report) + Send + Sync + 'static,
    ) -> Self {
        Self {
            services,
            settings,
            observer,
            report: Arc::new(report),
            tasks: JoinSet::new(),
            candidates: HashMap::new(),
            previous: HashMap::new(),
            retired: Vec::new(),
            last_id: 0,
        }
    }

    pub(crate) fn start(&mut self, wanted: Wanted) -> Member {
        let spec = self.complete(wanted.spec);
        let (id, guest) = self.spawn_in_turn(spec, None);
        Member::new(id, guest, wanted.fingerprint)
    }

    pub(crate) fn reload(&mut self, catalog: &mut Catalog, wanted: Vec<Wanted>) {
        catalog.is_observed = true;
        for member in catalog
            .remove_unless(|member| wanted.iter().any(|it| it.spec.sandbox.name == *member.name))
        {
            tracing::info!(guest = &*member.name, "removed");
            self.previous.remove(&member.name);
            self.retire(&member);
        }
        let mut candidates = std::mem::take(&mut self.candidates);
        self.revoke(catalog, &wanted);
        for wanted in wanted {
            let is_wanted = |member: &Member| {
                *member.name == wanted.spec.sandbox.name && member.fingerprint == wanted.fingerprint
            };
            if catalog.guests().iter().any(is_wanted) {
                continue;
            }
            let tried = candidates
                .extract_if(|_, candidate| is_wanted(&candidate.member))
                .next()
                .map(|(_, candidate)| candidate);
            let candidate = tried.unwrap_or_else(|| self.propose(catalog, wanted));
            self.candidates.insert(candidate.member.name.clone(), candidate);
        }
        candidates.values().for_each(|candidate| self.retire(&candidate.member));
    }

    pub(crate) fn update(&mut self, catalog: &mut Catalog, id: u64, report: Report) {
        let candidate = self.candidates.values().find(|candidate| candidate.member.id == id);
        if let Some(name) = candidate.map(|candidate| candidate.member.name.clone()) {
            return self.update_candidate(catalog, &name, report);
        }
        let member = catalog.guests().iter().find(|member| member.id == id);
        let previous = match report {
            Report::Listed { .. } | Report::Failed(_) => {
                member.and_then(|member| self.previous.remove(&member.name))
            }
            _ => None,
        };
        if let Report::Failed(failure) = &report {
            self.log_failure(failure, previous.is_some());
            if let Some(previous) = previous {
                return self.restore(catalog, previous);
            }
        }
        catalog.update(id, report);
    }

    pub(crate) fn shut_down(&mut self) {
        self.previous.clear();
        self.candidates.drain().for_each(|(_, candidate)| candidate.member.guest.shut_down());
        self.retired.iter().for_each(Guest::shut_down);
    }

    /// Starts a guest that is new or has changed.
    fn propose(&mut self, catalog: &Catalog, wanted: Wanted) -> Candidate {
        let name = wanted.spec.sandbox.name.as_str();
        let is_data_in_use = self.previous.contains_key(name)
            || catalog.member(name).is_some_and(|member| member.guest.spec.writes_data());
        if !is_data_in_use {
            return Candidate { member: self.start(wanted), is_on_trial: false };
        }
        let spec = self.complete(wanted.spec);
        if spec.writes_folders() {
            spec.logger().info("trying the new version, with its folders read-only");
        }
        let (id, guest) = self.spawn(spec, Access::Trial, None);
        Candidate { member: Member::new(id, guest, wanted.fingerprint), is_on_trial: true }
    }

    /// A candidate that fails stays one, so that it is not tried again until it changes.
    fn update_candidate(&mut self, catalog: &mut Catalog, name: &str, report: Report) {
        match &report {
            Report::Listed { .. } | Report::NeedsItsData => {}
            Report::Failed(failure) => {
                return self.log_failure(failure, catalog.member(name).is_some());
            }
            _ => return,
        }
        let Some(Candidate { mut member, is_on_trial }) = self.candidates.remove(name) else {
            return;
        };
        if is_on_trial {
            member = self.end_trial(catalog, member);
        }
        match report {
            Report::Listed { .. } => tracing::info!(guest = name, "loaded"),
            _ => tracing::info!(guest = name, "loaded, and starts once it can have its data"),
        }
        let id = member.id;
        if let Some(old) = catalog.insert(member) {
            self.retire(&old);
        }
        catalog.update(id, report);
    }

    /// Returns the member that runs the same code on the real data. Until that lists, it has the
    /// lists of the version that it is to replace.
    fn end_trial(&mut self, catalog: &Catalog, tried: Member) -> Member {
        let (id, guest) = self.spawn_in_turn(tried.guest.spec.clone(), tried.guest.code());
        tried.guest.revoke();
        let Some(old) = catalog.member(&tried.name) else { return Member { id, guest, ..tried } };
        if let Status::Listed = old.status {
            // If there is one already, `old` itself has never started.
            let previous = Previous { member: old.clone(), code: old.guest.code() };
            self.previous.entry(old.name.clone()).or_insert(previous);
        }
        Member { id, guest, fingerprint: tried.fingerprint, ..old.clone() }
    }

    /// Its successor has failed on the real data, and becomes a candidate that has failed.
    fn restore(&mut self, catalog: &mut Catalog, Previous { member, code }: Previous) {
        let (id, guest) = self.spawn_in_turn(member.guest.spec.clone(), code);
        if let Some(failed) = catalog.restore(Member { id, guest, ..member }) {
            self.retire(&failed);
            let name = failed.name.clone();
            self.candidates.entry(name).or_insert(Candidate { member: failed, is_on_trial: true });
        }
    }

    /// A guest that is to have less is stopped and replaced at once, whether or not the next starts.
    fn revoke(&mut self, catalog: &mut Catalog, wanted: &[Wanted]) {
        let lesser = |guest: &Guest| {
            let is_named = |it: &&Wanted| it.spec.sandbox.name == guest.spec.sandbox.name;
            wanted.iter().find(is_named).filter(|it| it.spec.revokes_any_of(&guest.spec))
        };
        for guest in self.retired.iter().filter(|guest| lesser(guest).is_some()) {
            guest.revoke();
        }
        self.previous.retain(|_, previous| lesser(&previous.member.guest).is_none());
        for member in catalog.remove_unless(|member| lesser(&member.guest).is_none()) {
            tracing::info!(guest = &*member.name, "stopped, since a grant or a tool was revoked");
            self.previous.remove(&member.name);
            member.guest.revoke();
            self.retire(&member);
            if let Some(wanted) = lesser(&member.guest) {
                catalog.insert(self.start(wanted.clone()));
            }
        }
    }

    fn retire(&mut self, member: &Member) {
        member.guest.retire();
        if member.is_pending() {
            member.guest.abandon_fetching();
        }
        self.retired.retain(|guest| !guest.has_ended());
        self.retired.push(member.guest.clone());
    }

    /// Adds what depends on the gateway that serves it.
    fn complete(&self, mut spec: Spec) -> Arc<Spec> {
        spec.sandbox.storage = Storage::Store(self.settings.artifacts.clone());
        spec.sandbox.share_descriptors(spec.policy.instances);
        spec.add_data(&self.services.packages, self.settings.caller_key());
        spec.into()
    }

    fn spawn_in_turn(&mut self, spec: Arc<Spec>, code: Option<Code>) -> (u64, Guest) {
        let number = self.settings.tenancy.as_ref().map(|tenancy| tenancy.number);
        let line = self.settings.caller_key().map(String::from).zip(number);
        let turn = self.services.turns.take(line, &spec);
        self.spawn(spec, Access::Turn(turn), code)
    }

    /// Returns the id that its reports have, too.
    fn spawn(&mut self, spec: Arc<Spec>, access: Access, code: Option<Code>) -> (u64, Guest) {
        self.last_id += 1;
        let id = self.last_id;
        let hear = self.report.clone();
        let report = move |report| hear(id, report);
        let (guest, task) =
            Guest::new(spec, access, code, self.services.clone(), self.observer.clone(), report);
        while self.tasks.try_join_next().is_some() {}
        self.tasks.spawn(task);
        (id, guest)
    }

    fn log_failure(&self, Failure { guest, cause, .. }: &Failure, has_previous: bool) {
        if self.settings.log_failures {
            let sequel = if has_previous { "; the previous version stays" } else { "" };
            tracing::error!(guest, "{cause}{sequel}");
        }
    }
}
