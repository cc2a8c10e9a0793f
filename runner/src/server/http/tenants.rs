//! One gateway for each caller, so that no instance or artifact is shared between two.

use std::collections::HashMap;
use std::sync::Arc;

use axum::http::StatusCode;
use futures::future::join_all;
use parking_lot::Mutex;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::reply::Refusal;
use super::tenant::Tenant;
use super::{Roster, Settings};
use crate::callers::{Caller, CallerKind, Ledger, Limiter};
use crate::gateway::{self, Tenancy, Wanted};
use crate::guest::Services;
use crate::server::SHUT_DOWN;
use crate::{blocking, clock, platform};

/// How many gateways one caller may have, for access tokens that fit different rules.
const MAX_FOR_ONE: usize = 8;

pub(super) struct Tenants {
    pub settings: Arc<Settings>,
    pub services: Arc<Services>,
    presentation: gateway::Settings,
    ledger: Arc<Ledger>,
    state: Mutex<State>,
}

/// Why a caller has been given no tenant.
pub(super) enum NotAdmitted {
    /// No rule opens a guest to it.
    ShutOut,
    Busy(Refusal),
}

struct State {
    roster: Arc<Roster>,
    /// By the caller's key. Each is made at its first request.
    by_key: HashMap<String, Vec<Arc<Tenant>>>,
    /// The shutting down of those that have gone.
    leaving: JoinSet<()>,
    is_closed: bool,
}

impl Tenants {
    pub(super) fn new(
        roster: Arc<Roster>,
        services: Arc<Services>,
        presentation: gateway::Settings,
        settings: Arc<Settings>,
    ) -> Self {
        let state =
            State { roster, by_key: HashMap::new(), leaving: JoinSet::new(), is_closed: false };
        Self { settings, services, presentation, ledger: Arc::default(), state: state.into() }
    }

    pub(super) fn roster(&self) -> Arc<Roster> {
        self.state.lock().roster.clone()
    }

    /// One that is nobody's, and is not among these.
    pub(super) fn start_apart(&self, guests: Vec<Wanted>) -> Arc<Tenant> {
        Tenant::start(
            Tenancy::default(),
            None,
            guests,
            self.services.clone(),
            &self.presentation,
            &self.settings,
        )
    }

    pub(super) async fn of(&self, caller: &Arc<Caller>) -> Result<Arc<Tenant>, NotAdmitted> {
        loop {
            let roster = {
                let state = self.state.lock();
                if let Some(tenant) = state.find(caller) {
                    return Ok(tenant);
                }
                state.roster.clone()
            };
            if roster.rules.terms_for(caller).shut_out() {
                return Err(NotAdmitted::ShutOut);
            }
            let (same, own) = (roster.clone(), caller.clone());
            let guests =
                blocking::run_if(roster.reads_files(), move || same.guests_for(&own)).await;
            // Meanwhile there may have been a reload, or another request of the same caller's.
            let mut state = self.state.lock();
            if Arc::ptr_eq(&state.roster, &roster) && state.find(caller).is_none() {
                return self.add(&mut state, caller, guests).map_err(NotAdmitted::Busy);
            }
        }
    }

    /// A caller to whom no guest is open any more loses its sessions, calls and instances.
    pub(super) async fn reload(&self, roster: Arc<Roster>) {
        let staying = {
            let mut state = self.state.lock();
            state.roster = roster.clone();
            let is_shut_out = |caller: &Caller| roster.rules.terms_for(caller).shut_out();
            state.dismiss_callers("The rules no longer open a guest to you", is_shut_out);
            state.all().cloned().collect::<Vec<_>>()
        };
        let reloading = blocking::run(move || {
            for tenant in staying {
                let Some(caller) = tenant.caller() else { continue };
                tenant.limiter().set(roster.rules.terms_for(caller).rate_limit());
                tenant.reload(roster.guests_for(caller));
            }
        });
        reloading.await;
    }

    /// Likewise for each token of the file that `is_gone`.
    pub(super) fn dismiss_tokens(&self, is_gone: impl Fn(&Caller) -> bool) {
        let is_revoked = |caller: &Caller| caller.kind == CallerKind::Token && is_gone(caller);
        self.state.lock().dismiss_callers("The token was changed or revoked", is_revoked);
    }

    /// Never returns.
    pub(super) async fn forget_idle_ones(&self) {
        let (period, mut has_forgotten) = (self.settings.shortest_caller_timeout() / 4, false);
        loop {
            sleep(period).await;
            // Those that went the last time have ended by now.
            if has_forgotten {
                blocking::run(platform::release_free_memory).await;
            }
            let now = clock::now();
            self.ledger.forget_restored(now);
            let count = self
                .state
                .lock()
                .dismiss("The session expired", |tenant| tenant.can_be_forgotten(now));
            has_forgotten = count > 0;
            if has_forgotten {
                tracing::info!("let go of the instances of idle callers: {count}");
            }
        }
    }

    pub(super) fn all(&self) -> Vec<Arc<Tenant>> {
        self.state.lock().all().cloned().collect()
    }

    pub(super) async fn shut_down(&self) {
        let (all, leaving) = {
            let mut state = self.state.lock();
            state.is_closed = true;
            (std::mem::take(&mut state.by_key), std::mem::take(&mut state.leaving))
        };
        let ending = join_all(all.into_values().flatten().map(|tenant| tenant.dismiss(SHUT_DOWN)));
        tokio::join!(ending, leaving.join_all());
    }

    fn add(
        &self,
        state: &mut State,
        caller: &Arc<Caller>,
        guests: Vec<Wanted>,
    ) -> Result<Arc<Tenant>, Refusal> {
        let busy = |problem| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, problem);
        if state.is_closed {
            return Err(busy(SHUT_DOWN));
        }
        let is_own = |tenant: &Tenant| tenant.caller().is_some_and(|other| other.key == caller.key);
        if state.by_key.get(&caller.key).is_some_and(|own| own.len() >= MAX_FOR_ONE)
            && !state.make_room(is_own)
        {
            return Err(busy(
                "You have too many access tokens in use that differ in their groups or scopes",
            ));
        } else if state.all().count() >= self.settings.max_callers && !state.make_room(|_| true) {
            return Err(busy("There are too many callers; raise --max-callers"));
        }
        let rate_limit = state.roster.rules.terms_for(caller).rate_limit();
        let own = state.by_key.entry(caller.key.clone()).or_default();
        let is_free = |number: &usize| own.iter().all(|tenant| tenant.tenancy.number != *number);
        let tenancy = Tenancy {
            caller: Some(caller.clone()),
            number: (0..).find(is_free).unwrap_or_default(),
            limiter: Limiter::new(self.ledger.clone(), &caller.key, rate_limit).into(),
        };
        let tenant = Tenant::start(
            tenancy,
            own.first(),
            guests,
            self.services.clone(),
            &self.presentation,
            &self.settings,
        );
        own.push(tenant.clone());
        Ok(tenant)
    }
}

impl State {
    fn all(&self) -> impl Iterator<Item = &Arc<Tenant>> {
        self.by_key.values().flatten()
    }

    /// A new access token keeps its caller's instances, unless the rules treat it otherwise.
    fn find(&self, caller: &Arc<Caller>) -> Option<Arc<Tenant>> {
        let is_alike = |other: &Arc<Caller>| {
            other == caller
                || (other.only_guests == caller.only_guests
                    && self.roster.rules.treat_alike(other, caller))
        };
        let own = self.by_key.get(&caller.key)?;
        let tenant = own.iter().find(|tenant| tenant.caller().is_some_and(is_alike))?;
        tenant.touch();
        Some(tenant.clone())
    }

    /// Dismisses the one that has been idle longest of those that `may_go`, if any is idle.
    fn make_room(&mut self, may_go: impl Fn(&Tenant) -> bool) -> bool {
        let candidates = self.all().filter(|tenant| may_go(tenant));
        let idle =
            candidates.filter_map(|tenant| Some((tenant.idle_since()?, Arc::as_ptr(tenant))));
        let Some((_, oldest)) = idle.min() else { return false };
        self.dismiss("The session made way for another caller's", |tenant| {
            Arc::as_ptr(tenant) == oldest
        });
        true
    }

    fn dismiss_callers(&mut self, why: &str, must_go: impl Fn(&Caller) -> bool) {
        self.dismiss(why, |tenant| tenant.caller().is_some_and(|caller| must_go(caller)));
    }

    /// Returns how many went.
    fn dismiss(&mut self, why: &str, must_go: impl Fn(&Arc<Tenant>) -> bool) -> usize {
        while self.leaving.try_join_next().is_some() {}
        let before = self.leaving.len();
        self.by_key.retain(|_, own| {
            for tenant in own.extract_if(.., |tenant| must_go(tenant)) {
                self.leaving.spawn(tenant.dismiss(why));
            }
            !own.is_empty()
        });
        self.leaving.len() - before
    }
}
