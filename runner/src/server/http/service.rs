//! All that requests share: the tenants, the ways to prove who one is, and whether we are ready.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures::future::join_all;
use parking_lot::Mutex;

use super::oauth::Verifier;
use super::readiness::Readiness;
use super::tenant::Tenant;
use super::tenants::Tenants;
use super::{Roster, Settings, Token};
use crate::guest::Services;
use crate::server::SHUT_DOWN;
use crate::{blocking, gateway};

/// How long draining waits for its sessions to be written.
const HANDOVER_PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Service {
    pub(super) settings: Arc<Settings>,
    pub(super) tenants: Tenants,
    /// Where the runner does not ask who is calling, all clients have this one.
    pub(super) everybody: Option<Arc<Tenant>>,
    pub(super) tokens: Mutex<Vec<Token>>,
    pub(super) verifier: Option<Verifier>,
    readiness: Readiness,
    is_handing_over: AtomicBool,
    is_draining: AtomicBool,
}

impl Service {
    /// With neither `tokens` nor an issuer, it lets everybody in.
    pub(crate) fn start(
        roster: Roster,
        tokens: Option<Vec<Token>>,
        services: Arc<Services>,
        presentation: gateway::Settings,
        settings: Settings,
    ) -> Arc<Self> {
        let (roster, settings) = (Arc::new(roster), Arc::new(settings));
        let is_open = tokens.is_none() && settings.oauth.is_none();
        let tenants = Tenants::new(roster.clone(), services, presentation, settings.clone());
        let readiness = Readiness::new(settings.requires_guests);
        let service = Self {
            everybody: is_open
                .then(|| tenants.start_apart(readiness.prepare(roster.guests.clone()))),
            tokens: tokens.unwrap_or_default().into(),
            verifier: settings.oauth.clone().map(Verifier::start),
            settings,
            tenants,
            readiness,
            is_handing_over: false.into(),
            is_draining: false.into(),
        };
        service.check(&roster, roster.guests_on_trial());
        service.into()
    }

    /// With no new roster, callers' own secrets are still read again, so that one can be revoked.
    pub(crate) async fn reload(&self, roster: Option<Roster>) {
        let earlier = self.tenants.roster();
        let Some(roster) = roster.map(Arc::new) else { return self.tenants.reload(earlier).await };
        if earlier.rules.name_guests() && !roster.rules.name_guests() {
            tracing::warn!("no rule has `guests` now, so every guest is open to every caller");
        }
        self.tenants.reload(roster.clone()).await;
        if let Some(everybody) = &self.everybody {
            everybody.reload(self.readiness.prepare(roster.guests.clone()));
        }
        let same = roster.clone();
        self.check(&roster, blocking::run(move || same.guests_on_trial()).await);
        tracing::info!("reloaded the configuration");
    }

    /// The clients of a token that has changed or gone lose their sessions, calls and instances.
    pub(crate) fn set_tokens(&self, tokens: Vec<Token>) {
        self.tenants.roster().warn_about(&tokens);
        let earlier = std::mem::replace(&mut *self.tokens.lock(), tokens.clone());
        let gone: Vec<_> = earlier.iter().filter(|token| !tokens.contains(token)).collect();
        self.tenants
            .dismiss_tokens(|caller| gone.iter().any(|token| token.caller.key == caller.key));
    }

    pub(super) fn is_ready(&self) -> bool {
        // A replica that would refuse all who sign in must not take the place of one that does not.
        let can_admit =
            !self.settings.requires_guests || self.verifier.as_ref().is_none_or(Verifier::has_keys);
        self.readiness.is_reached() && can_admit && !self.is_draining()
    }

    pub(super) fn is_draining(&self) -> bool {
        self.is_draining.load(Relaxed)
    }

    /// Whether a session that begins now must be left for another replica too.
    pub(super) fn is_handing_over(&self) -> bool {
        self.is_handing_over.load(Relaxed)
    }

    /// Afterwards it is not ready, and its sessions can go on at another replica. They are left first,
    /// since a client that was sent away sooner would not find its own there.
    pub(super) async fn begin_draining(&self) {
        self.is_handing_over.store(true, Relaxed);
        let tenants = self.all_tenants();
        let handover = join_all(tenants.iter().map(|tenant| tenant.hand_over_sessions()));
        if tokio::time::timeout(HANDOVER_PATIENCE, handover).await.is_err() {
            tracing::warn!(
                "the artifact folder is slow, so another replica may not find every session"
            );
        }
        self.is_draining.store(true, Relaxed);
    }

    /// Ends the streams that would otherwise never end.
    pub(super) fn close(&self) {
        self.all_tenants().iter().for_each(|tenant| tenant.gateway.close());
    }

    pub(super) async fn shut_down(&self) {
        let everybody = self.everybody.clone().map(|tenant| tenant.dismiss(SHUT_DOWN));
        tokio::join!(self.tenants.shut_down(), join_all(everybody));
        let telemetry = self.tenants.services.telemetry.clone();
        blocking::run(move || telemetry.finish()).await;
    }

    fn all_tenants(&self) -> Vec<Arc<Tenant>> {
        self.tenants.all().into_iter().chain(self.everybody.clone()).collect()
    }

    /// Logs what is amiss in `roster`, and finds out whether its guests start.
    fn check(&self, roster: &Arc<Roster>, on_trial: Vec<gateway::Wanted>) {
        if let Some(everybody) = &self.everybody {
            if !roster.rules.0.is_empty() {
                tracing::warn!(
                    "the rules in [callers] are not applied, since there is neither --tokens nor --oauth-issuer"
                );
            }
            return self.readiness.watch(everybody.gateway.clone());
        }
        roster.warn_about(&self.tokens.lock());
        let has_patterns = roster.rules.0.iter().any(|rule| rule.tool_patterns().next().is_some());
        if has_patterns || !self.readiness.is_reached() {
            let trial = self.tenants.start_apart(self.readiness.prepare(on_trial));
            self.readiness.watch_trial(trial.gateway.clone(), roster.clone());
        }
    }
}
