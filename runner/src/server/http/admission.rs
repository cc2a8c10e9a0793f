//! From a request's headers to its caller and its tenant, or to the challenge that it is refused with.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::SystemTime;

use axum::http::{HeaderMap, StatusCode};

use super::connections::Usage;
use super::oauth::{Rejection, Verified};
use super::reply::Refusal;
use super::tenant::Tenant;
use super::tenants::NotAdmitted;
use super::{Service, Token, access};
use crate::backlog::Charge;
use crate::callers::{Caller, CallerKind};
use crate::telemetry::metrics::Scope;

const SEND_A_TOKEN: &str = "Send a valid token as `Authorization: Bearer TOKEN`";

pub(super) struct Admitted {
    pub tenant: Arc<Tenant>,
    /// When its access token does, which ends a stream that it opens.
    pub expires: Option<SystemTime>,
}

enum Proof {
    Token(Token),
    SignIn(Verified),
}

impl Service {
    pub(super) fn check_names(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        access::check_names(&self.settings, self.everybody.is_none(), headers)
    }

    pub(super) async fn admit(
        &self,
        headers: &HeaderMap,
        usage: &Usage,
    ) -> Result<Admitted, Refusal> {
        self.check_names(headers)?;
        if let Some(tenant) = self.everybody.clone() {
            usage.set_owner("");
            return Ok(Admitted { tenant, expires: None });
        }
        let proof = self.authenticate(headers).await?;
        let caller = proof.caller();
        let tenant = self.tenants.of(caller).await.map_err(|why| match why {
            NotAdmitted::ShutOut => self.forbidden(caller),
            NotAdmitted::Busy(refusal) => refusal,
        })?;
        usage.set_owner(&caller.key);
        match &proof {
            Proof::SignIn(verified) => Ok(Admitted { tenant, expires: Some(verified.expires) }),
            Proof::Token(token) if self.still_has(token) => Ok(Admitted { tenant, expires: None }),
            // It was revoked while its tenant was being made.
            Proof::Token(_) => {
                self.tenants.dismiss_tokens(|other| std::ptr::eq(other, &**caller));
                Err(self.unauthorized(SEND_A_TOKEN, "with a wrong token", true))
            }
        }
    }

    /// For a request that may hold its connection for long. Some are kept for the other callers.
    pub(super) fn take_share(&self, tenant: &Tenant) -> Result<Charge, Refusal> {
        let share = tenant.answering.charge(1);
        let has_others = || self.verifier.is_some() || self.tokens.lock().len() > 1;
        if tenant.answering.is_full() && has_others() {
            let busy = "This token has its share of the connections; raise --max-connections";
            return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, busy));
        }
        Ok(share)
    }

    /// As much of the metrics as the sender may read.
    pub(super) async fn metrics(&self, headers: &HeaderMap) -> Result<String, Refusal> {
        self.check_names(headers)?;
        let scope = match self.everybody {
            Some(_) => Scope::Everything,
            None => self.scope_of(self.authenticate(headers).await?.caller()),
        };
        let metrics = self.tenants.services.telemetry.metrics.as_ref();
        Ok(metrics.map(|metrics| metrics.encode(&scope)).unwrap_or_default())
    }

    fn scope_of(&self, caller: &Caller) -> Scope {
        let roster = self.tenants.roster();
        if roster.rules.terms_for(caller).read_metrics() {
            return Scope::Everything;
        }
        let guests = match caller.kind {
            CallerKind::Token => roster.names_for(caller),
            CallerKind::Subject => Vec::new(),
        };
        Scope::Caller { label: caller.to_string(), guests }
    }

    async fn authenticate(&self, headers: &HeaderMap) -> Result<Proof, Refusal> {
        let Some(secret) = access::bearer(headers) else {
            return Err(self.unauthorized(SEND_A_TOKEN, "with no token", false));
        };
        let digest = access::digest(secret);
        if let Some(token) = access::find_token(&self.tokens.lock(), &digest) {
            return Ok(Proof::Token(token.clone()));
        }
        let Some(verifier) = &self.verifier else {
            return Err(self.unauthorized(SEND_A_TOKEN, "with a wrong token", true));
        };
        verifier.verify(secret, digest).await.map(Proof::SignIn).map_err(|rejection| {
            let (message, logged) =
                (format!("The token {rejection}"), format!("whose token {rejection}"));
            match rejection {
                // A 401 would have the client throw away a token that may be good.
                Rejection::IssuerDown => {
                    Refusal::new(StatusCode::SERVICE_UNAVAILABLE, &message).logged(logged)
                }
                _ => self.unauthorized(&message, &logged, true),
            }
        })
    }

    fn still_has(&self, token: &Token) -> bool {
        self.tokens.lock().iter().any(|own| own.caller.key == token.caller.key && own == token)
    }

    fn unauthorized(&self, message: &str, logged: &str, had_token: bool) -> Refusal {
        let roster = self.tenants.roster();
        let challenge =
            self.challenge(had_token.then_some("invalid_token"), &roster.rules.scopes());
        Refusal::new(StatusCode::UNAUTHORIZED, message).challenging(challenge).logged(logged.into())
    }

    fn forbidden(&self, caller: &Caller) -> Refusal {
        let message = format!("No rule of this runner's opens a guest to {caller}");
        let refusal = Refusal::new(StatusCode::FORBIDDEN, &message)
            .logged(format!("by {caller}, to whom no rule opens a guest"));
        let roster = self.tenants.roster();
        match roster.rules.scopes_wanted_of(caller) {
            scopes if scopes.is_empty() || caller.kind == CallerKind::Token => refusal,
            scopes => refusal.challenging(self.challenge(Some("insufficient_scope"), &scopes)),
        }
    }

    fn challenge(&self, error: Option<&str>, scopes: &BTreeSet<&str>) -> String {
        self.verifier
            .as_ref()
            .map_or("Bearer".into(), |verifier| verifier.settings.challenge(error, scopes))
    }
}

impl Proof {
    fn caller(&self) -> &Arc<Caller> {
        match self {
            Self::Token(token) => &token.caller,
            Self::SignIn(verified) => &verified.caller,
        }
    }
}
