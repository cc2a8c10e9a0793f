//! From an access token to the caller that it is for.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{AlgorithmFamily, Header, Validation};
use parking_lot::Mutex;
use serde_json::{Map, Value};

use super::OauthSettings;
use super::issuer::KeySet;
use super::keys::Keys;
use crate::callers::Caller;
use crate::server::http::access::Digest;
use crate::units::{KIB, TEN_YEARS};

/// For the difference between the issuer's clock and ours.
const LEEWAY: Duration = Duration::from_secs(5);

const MAX_TOKEN: usize = 32 * KIB;
const MAX_SUBJECT: usize = 255;

/// Checking a signature takes longer than a small call, so tokens of this length in all are remembered.
const MAX_REMEMBERED: usize = 8192 * KIB;

pub(in crate::server::http) struct Verifier {
    pub settings: OauthSettings,
    keys: Keys,
    remembered: Mutex<Remembered>,
}

#[derive(Clone)]
pub(in crate::server::http) struct Verified {
    pub caller: Arc<Caller>,
    pub expires: SystemTime,
}

/// It prints as the end of the sentence "the token ...", and never quotes that.
#[derive(Debug, thiserror::Error)]
pub(in crate::server::http) enum Rejection {
    #[error("is not known here, and is not a JWT that is signed with RSA, ECDSA or Ed25519")]
    NotSigned,
    #[error("is signed with a key that the issuer does not publish")]
    UnknownKey,
    #[error("has a wrong signature")]
    Forged,
    #[error("has expired")]
    Expired,
    #[error("is not valid yet")]
    Early,
    #[error("is from another issuer")]
    OtherIssuer,
    #[error("is for another audience than {0}")]
    OtherAudience(String),
    #[error("has no usable `{0}` claim")]
    BadClaim(String),
    #[error("is bound to a key of the client's, and the runner takes only bearer tokens")]
    Bound,
    #[error("cannot be checked, since the issuer's keys cannot be fetched")]
    IssuerDown,
}

/// The tokens that one set of keys has vouched for.
#[derive(Default)]
struct Remembered {
    keys: Option<Arc<KeySet>>,
    tokens: HashMap<Digest, Verified>,
    len: usize,
}

impl Verifier {
    pub(in crate::server::http) fn start(settings: OauthSettings) -> Self {
        Self { keys: Keys::follow(settings.issuer.clone()), settings, remembered: Mutex::default() }
    }

    pub(in crate::server::http) fn has_keys(&self) -> bool {
        self.keys.current().is_some()
    }

    pub(in crate::server::http) fn metadata(&self, scopes: &BTreeSet<&str>) -> Value {
        let keys = self.keys.current();
        self.settings
            .metadata(keys.as_ref().map_or(&self.settings.issuer, |keys| &keys.issuer), scopes)
    }

    /// It waits for the issuer only if the token names a key that we do not have.
    pub(in crate::server::http) async fn verify(
        &self,
        token: &str,
        digest: Digest,
    ) -> Result<Verified, Rejection> {
        let known = self.keys.current();
        let recalled = known.as_ref().and_then(|keys| self.remembered.lock().get(keys, &digest));
        let verified = match recalled {
            Some(verified) => verified,
            None => Box::pin(self.verify_afresh(token, digest, known)).await?,
        };
        if verified.expires <= SystemTime::now() { Err(Rejection::Expired) } else { Ok(verified) }
    }

    async fn verify_afresh(
        &self,
        token: &str,
        digest: Digest,
        known: Option<Arc<KeySet>>,
    ) -> Result<Verified, Rejection> {
        let header = (token.len() <= MAX_TOKEN).then(|| jsonwebtoken::decode_header(token).ok());
        let is_signed = |header: &Header| !AlgorithmFamily::Hmac.algorithms().contains(&header.alg);
        let header = header.flatten().filter(is_signed).ok_or(Rejection::NotSigned)?;
        let check = |keys: &Arc<KeySet>| {
            let verified = self.check(token, &header, keys)?;
            self.remembered.lock().add(keys, digest, verified.clone(), token.len());
            Ok(verified)
        };
        match known.as_ref().map(check) {
            None | Some(Err(Rejection::UnknownKey)) => {}
            // An issuer that gives its keys no names may have changed them.
            Some(Err(Rejection::Forged)) if header.kid.is_none() => {}
            Some(checked) => return checked,
        }
        let fetched = self.keys.fresh().await;
        fetched
            .set
            .filter(|_| fetched.problem.is_none())
            .map_or(Err(Rejection::IssuerDown), |keys| check(&keys))
    }

    fn check(&self, token: &str, header: &Header, keys: &KeySet) -> Result<Verified, Rejection> {
        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        validation.set_issuer(&[&keys.issuer]);
        validation.set_audience(&self.settings.audiences());
        (validation.leeway, validation.validate_nbf) = (LEEWAY.as_secs(), true);
        let mut rejection = Rejection::UnknownKey;
        for key in keys.candidates(header) {
            match jsonwebtoken::decode(token, key, &validation)
                .map_err(|error| self.explain(error.kind()))
            {
                Ok(decoded) => return self.identify(&decoded.claims),
                Err(Rejection::Forged) => rejection = Rejection::Forged,
                Err(other) => return Err(other),
            }
        }
        Err(rejection)
    }

    fn explain(&self, error: &ErrorKind) -> Rejection {
        match error {
            ErrorKind::ExpiredSignature => Rejection::Expired,
            ErrorKind::ImmatureSignature => Rejection::Early,
            ErrorKind::InvalidIssuer => Rejection::OtherIssuer,
            ErrorKind::InvalidAudience => Rejection::OtherAudience(self.settings.name().into()),
            ErrorKind::MissingRequiredClaim(name) | ErrorKind::InvalidClaimFormat(name) => {
                Rejection::BadClaim(name.clone())
            }
            _ => Rejection::Forged,
        }
    }

    fn identify(&self, claims: &Map<String, Value>) -> Result<Verified, Rejection> {
        let OauthSettings { issuer, subject_claim, groups_claim, .. } = &self.settings;
        if claims.contains_key("cnf") {
            return Err(Rejection::Bound);
        }
        let subject = claim(claims, subject_claim).and_then(Value::as_str);
        let subject = subject
            .filter(|name| {
                (1..=MAX_SUBJECT).contains(&name.len()) && !name.contains(char::is_control)
            })
            .ok_or_else(|| Rejection::BadClaim(subject_claim.clone()))?;
        // Anybody could type somebody else's address into their own profile.
        let is_verified = claims.get("email_verified").is_some_and(|it| it == true || it == "true");
        if subject_claim == "email" && !is_verified {
            return Err(Rejection::BadClaim("email_verified".into()));
        }
        // Microsoft leaves out the groups of whoever has many, and with them the rules that deny.
        let is_left_out = claims.get("hasgroups").is_some_and(|it| it == true || it == "true")
            || claims.get("_claim_names").is_some_and(|names| names.get(groups_claim).is_some());
        let groups = texts(claim(claims, groups_claim)).filter(|_| !is_left_out);
        let groups = groups.ok_or_else(|| Rejection::BadClaim(groups_claim.clone()))?;
        let scopes = texts(claims.get("scope").or(claims.get("scp")));
        let scopes = scopes.ok_or_else(|| Rejection::BadClaim("scope".into()))?;
        let scopes =
            scopes.iter().flat_map(|text| text.split_whitespace()).map(String::from).collect();
        let expiry = claims.get("exp").and_then(Value::as_f64).unwrap_or_default();
        let expiry = Duration::try_from_secs_f64(expiry).unwrap_or_default().min(100 * TEN_YEARS);
        Ok(Verified {
            caller: Caller::subject(issuer.trim_end_matches('/'), subject, groups, scopes).into(),
            expires: UNIX_EPOCH + expiry + LEEWAY,
        })
    }
}

impl Remembered {
    fn get(&self, keys: &Arc<KeySet>, digest: &Digest) -> Option<Verified> {
        self.tokens.get(digest).filter(|_| self.is_for(keys)).cloned()
    }

    fn add(&mut self, keys: &Arc<KeySet>, digest: Digest, verified: Verified, len: usize) {
        if !self.is_for(keys) || self.len + len > MAX_REMEMBERED {
            *self = Self { keys: Some(keys.clone()), ..Self::default() };
        }
        self.len += len;
        self.tokens.insert(digest, verified);
    }

    fn is_for(&self, keys: &Arc<KeySet>) -> bool {
        self.keys.as_ref().is_some_and(|own| Arc::ptr_eq(own, keys))
    }
}

/// `name` may be a path such as `realm_access.roles`, or an address, which has dots of its own.
fn claim<'a>(claims: &'a Map<String, Value>, name: &str) -> Option<&'a Value> {
    claims.get(name).or_else(|| {
        let mut steps = name.split('.');
        let first = claims.get(steps.next()?)?;
        steps.try_fold(first, |value, step| value.get(step))
    })
}

/// `None` unless the claim is absent, one string, or a list of them.
fn texts(claim: Option<&Value>) -> Option<Vec<String>> {
    let values = claim.filter(|claim| !claim.is_null()).map_or(&[][..], |claim| {
        claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice)
    });
    values.iter().map(|value| value.as_str().map(String::from)).collect()
}
