//! Which guests are served. One that has changed takes over only once it has proved that it starts.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::task::JoinSet;

use super::Gateway;
use super::catalogue::{Catalogue, Member};
use crate::sandbox::Storage;
use crate::supervisor::{Failure, Guest, Report, Services, Spec};

/// A guest to serve, and a hash that changes whenever its file or its settings do.
#[derive(Clone)]
pub(crate) struct Wanted {
    pub spec: Spec,
    pub fingerprint: u64,
}

/// The guests that are running and are not in the catalogue, and the tasks of all.
pub(super) struct Roster {
    services: Arc<Services>,
    log_failures: bool,
    pub tasks: JoinSet<()>,
    /// Starting, to join the catalogue or to replace a member of it.
    candidates: HashMap<Arc<str>, Member>,
    /// Finishing their calls.
    retired: Vec<Guest>,
    last_id: u64,
}

/// For a guest that will never be reloaded.
impl From<Spec> for Wanted {
    fn from(spec: Spec) -> Self {
        Self { spec, fingerprint: 0 }
    }
}

impl Roster {
    pub(super) fn new(services: Arc<Services>, log_failures: bool) -> Self {
        Self {
            services,
            log_failures,
            tasks: JoinSet::new(),
            candidates: HashMap::new(),
            retired: Vec::new(),
            last_id: 0,
        }
    }

    pub(super) fn start(
        &mut self,
        gateway: &Arc<Gateway>,
        Wanted { mut spec, fingerprint }: Wanted,
    ) -> Member {
        self.last_id += 1;
        spec.sandbox.storage = Storage::Store(gateway.settings.artifacts.clone());
        spec.add_data(&self.services.packages, gateway.settings.tenant.as_deref());
        let (gateway, id) = (Arc::downgrade(gateway), self.last_id);
        let (guest, task) = Guest::new(spec, self.services.clone(), move |report| {
            if let Some(gateway) = gateway.upgrade() {
                gateway.update(id, report);
            }
        });
        while self.tasks.try_join_next().is_some() {}
        self.tasks.spawn(task);
        Member::new(id, guest, fingerprint)
    }

    pub(super) fn reload(
        &mut self,
        gateway: &Arc<Gateway>,
        catalogue: &mut Catalogue,
        wanted: Vec<Wanted>,
    ) {
        catalogue.is_observed = true;
        for member in catalogue
            .remove_unless(|member| wanted.iter().any(|it| it.spec.sandbox.name == *member.name))
        {
            tracing::info!(guest = &*member.name, "removed");
            self.retire(member);
        }
        let mut candidates = std::mem::take(&mut self.candidates);
        for wanted in wanted {
            let is_wanted = |member: &Member| {
                *member.name == wanted.spec.sandbox.name && member.fingerprint == wanted.fingerprint
            };
            if catalogue.guests().iter().any(is_wanted) {
                continue;
            }
            let tried = candidates
                .extract_if(|_, member| is_wanted(member))
                .next()
                .map(|(_, member)| member);
            let candidate = tried.unwrap_or_else(|| self.start(gateway, wanted));
            self.candidates.insert(candidate.name.clone(), candidate);
        }
        candidates.into_values().for_each(|member| self.retire(member));
    }

    /// A candidate that fails stays one, so that it is not tried again until it changes.
    pub(super) fn update(&mut self, catalogue: &mut Catalogue, id: u64, report: Report) {
        let candidate = self
            .candidates
            .values()
            .find(|member| member.id == id)
            .map(|member| member.name.clone());
        if let Report::Failed(Failure { guest, cause, .. }) = &report
            && self.log_failures
        {
            let replaces =
                candidate.is_some() && catalogue.guests().iter().any(|it| *it.name == **guest);
            tracing::error!(
                guest,
                "{cause}{}",
                if replaces { "; the previous version stays" } else { "" }
            );
        }
        if let Report::Listed(..) = report
            && let Some(member) = candidate.and_then(|name| self.candidates.remove(&name))
        {
            tracing::info!(guest = &*member.name, "loaded");
            catalogue.insert(member).into_iter().for_each(|old| self.retire(old));
        }
        catalogue.update(id, report);
    }

    pub(super) fn shut_down(&self) {
        self.candidates
            .values()
            .map(|member| &member.guest)
            .chain(&self.retired)
            .for_each(Guest::shut_down);
    }

    fn retire(&mut self, member: Member) {
        member.guest.retire();
        self.retired.retain(|guest| !guest.has_ended());
        self.retired.push(member.guest);
    }
}
