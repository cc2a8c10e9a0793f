//! One gateway for each token, so that no instance or artifact is shared between two.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use axum::http::{HeaderMap, StatusCode};
use futures::future::join_all;
use parking_lot::Mutex;
use tokio::task::JoinSet;

use super::connections::Usage;
use super::reply::Refusal;
use super::sessions::Sessions;
use super::{Settings, Token, access};
use crate::backlog::{Backlog, Charge};
use crate::gateway::{self, Gateway, Wanted};
use crate::guest::Services;
use crate::server::SHUT_DOWN;
use crate::telemetry::metrics::Metrics;

pub(crate) struct Tenants {
    pub(super) settings: Settings,
    services: Arc<Services>,
    presentation: gateway::Settings,
    state: Mutex<State>,
    /// Whether every guest has been compiled and has given its lists, or failed to.
    is_ready: Arc<AtomicBool>,
}

struct State {
    guests: Vec<Wanted>,
    /// `None` lets everybody in, as one tenant with an empty name.
    tokens: Option<Vec<Token>>,
    /// Each is made at its token's first request.
    by_name: HashMap<String, Arc<Tenant>>,
    chores: JoinSet<()>,
}

/// All the clients of one token.
pub(super) struct Tenant {
    pub gateway: Arc<Gateway>,
    pub sessions: Arc<Sessions>,
    /// How many of its requests are being answered, each of which holds a connection.
    answering: Arc<Backlog>,
    token: Token,
}

impl Tenants {
    pub(crate) fn start(
        guests: Vec<Wanted>,
        tokens: Option<Vec<Token>>,
        services: Arc<Services>,
        presentation: gateway::Settings,
        settings: Settings,
    ) -> Arc<Self> {
        let is_open = tokens.is_none();
        let state =
            Mutex::new(State { guests, tokens, by_name: HashMap::new(), chores: JoinSet::new() });
        let tenants =
            Arc::new(Self { settings, services, presentation, state, is_ready: Arc::default() });
        let mut state = tenants.state.lock();
        // With tokens, this one only fills the cache and reports the guests that cannot start.
        let (first, is_ready) =
            (tenants.tenant(&mut state, &Token::NOBODY), tenants.is_ready.clone());
        state.by_name.retain(|_, _| is_open);
        state.warn_of_unknown_guests();
        state.chores.spawn(async move {
            let _ = first.gateway.catalog().wait_for(gateway::Catalog::is_complete).await.map(drop);
            is_ready.store(true, Relaxed);
            if !is_open {
                first.gateway.shut_down().await;
            }
        });
        drop(state);
        tenants
    }

    /// Makes `guests` the ones that are served.
    pub(crate) fn reload(&self, guests: Vec<Wanted>) {
        let mut state = self.state.lock();
        state
            .by_name
            .values()
            .for_each(|tenant| tenant.gateway.reload(opened_by(&tenant.token, &guests)));
        state.guests = guests;
        state.warn_of_unknown_guests();
    }

    /// The clients of a token that has changed or gone lose their sessions, calls and instances.
    pub(crate) fn set_tokens(&self, tokens: Vec<Token>) {
        let mut state = self.state.lock();
        let State { by_name, chores, .. } = &mut *state;
        while chores.try_join_next().is_some() {}
        for (_, tenant) in by_name.extract_if(|_, tenant| !tokens.contains(&tenant.token)) {
            tenant.sessions.end_all("The token was changed or revoked");
            chores.spawn(async move { tenant.gateway.shut_down().await });
        }
        state.tokens = Some(tokens);
        state.warn_of_unknown_guests();
    }

    pub(super) fn check_names(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let has_tokens = self.state.lock().tokens.is_some();
        access::check_names(&self.settings, has_tokens, headers)
    }

    pub(super) fn authenticate(&self, headers: &HeaderMap) -> Result<Token, Refusal> {
        self.check_names(headers)?;
        self.state.lock().token_in(headers)
    }

    pub(super) fn admit(&self, headers: &HeaderMap, usage: &Usage) -> Result<Arc<Tenant>, Refusal> {
        self.check_names(headers)?;
        // Under one lock, or a token that was revoked meanwhile would get its tenant back.
        let mut state = self.state.lock();
        let token = state.token_in(headers)?;
        let tenant = self.tenant(&mut state, &token);
        drop(state);
        usage.set_owner(&token.name);
        Ok(tenant)
    }

    /// For a request that may hold its connection for long. Some are kept for the other tokens.
    pub(super) fn take_share(&self, tenant: &Tenant) -> Result<Charge, Refusal> {
        let share = tenant.answering.charge(1);
        let has_others = || self.state.lock().tokens.as_ref().is_some_and(|all| all.len() > 1);
        if tenant.answering.is_full() && has_others() {
            let busy = "This token has its share of the connections; raise --max-connections";
            return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, busy));
        }
        Ok(share)
    }

    pub(super) fn is_ready(&self) -> bool {
        self.is_ready.load(Relaxed)
    }

    pub(super) fn metrics(&self) -> String {
        self.services.metrics.as_ref().map(Metrics::encode).unwrap_or_default()
    }

    /// Ends the streams that would otherwise never end.
    pub(super) fn close(&self) {
        self.is_ready.store(false, Relaxed);
        self.state.lock().by_name.values().for_each(|tenant| tenant.gateway.close());
    }

    pub(super) async fn shut_down(&self) {
        let tenants = std::mem::take(&mut self.state.lock().by_name);
        tenants.values().for_each(|tenant| tenant.sessions.end_all(SHUT_DOWN));
        join_all(tenants.values().map(|tenant| tenant.gateway.shut_down())).await;
    }

    fn tenant(&self, state: &mut State, token: &Token) -> Arc<Tenant> {
        if let Some(tenant) = state.by_name.get(&token.name) {
            return tenant.clone();
        }
        let artifacts = self
            .presentation
            .artifacts
            .remote(Some(&*token.name).filter(|it| !it.is_empty()))
            .into();
        let settings = gateway::Settings {
            artifacts,
            tenant: Some(token.name.clone()),
            ..self.presentation.clone()
        };
        let gateway =
            Gateway::start(opened_by(token, &state.guests), self.services.clone(), settings);
        let sessions = Sessions::new(self.settings.max_sessions, self.settings.session_timeout);
        let answering = Backlog::new((self.settings.max_connections.saturating_mul(3) / 4).max(1));
        let tenant = Arc::new(Tenant { gateway, sessions, answering, token: token.clone() });
        state.by_name.entry(token.name.clone()).or_insert(tenant).clone()
    }
}

impl State {
    fn token_in(&self, headers: &HeaderMap) -> Result<Token, Refusal> {
        match &self.tokens {
            Some(tokens) => access::find_token(tokens, headers).cloned(),
            None => Ok(Token::NOBODY),
        }
    }

    fn warn_of_unknown_guests(&self) {
        for token in self.tokens.iter().flatten() {
            for name in token.guests.iter().flatten() {
                if !self.guests.iter().any(|guest| guest.spec.sandbox.name == *name) {
                    tracing::warn!(
                        "the token {} names the guest `{name}`, which is not served",
                        token.name
                    );
                }
            }
        }
    }
}

fn opened_by(token: &Token, guests: &[Wanted]) -> Vec<Wanted> {
    let is_opened = |guest: &&Wanted| {
        token.guests.as_ref().is_none_or(|all| all.contains(&guest.spec.sandbox.name))
    };
    guests.iter().filter(is_opened).cloned().collect()
}
