//! An OAuth issuer on loopback, which signs whatever a test asks it to.

use std::sync::{Arc, Mutex};

use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};

use super::{Remote, Setup, Web, modern, response};

pub(crate) const AUDIENCE: &str = "https://mcp.example.com/mcp";

pub(crate) struct Issuer {
    pub web: Web,
    pub key: SigningKey,
    /// `None` while it is down.
    published: Arc<Mutex<Option<Published>>>,
}

pub(crate) struct SigningKey {
    id: String,
    key: EncodingKey,
}

struct Published {
    metadata: Value,
    keys: Value,
}

impl SigningKey {
    pub(crate) fn new(id: &str) -> Self {
        let key = EncodingKey::from_ec_der(
            &rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap().serialize_der(),
        );
        Self { id: id.into(), key }
    }

    pub(crate) fn sign(&self, claims: &Value) -> String {
        let header = Header { kid: Some(self.id.clone()), ..Header::new(Algorithm::ES256) };
        jsonwebtoken::encode(&header, claims, &self.key).unwrap()
    }

    fn public(&self) -> Value {
        let mut jwk = Jwk::from_encoding_key(&self.key, Algorithm::ES256).unwrap();
        jwk.common.key_id = Some(self.id.clone());
        json!(jwk)
    }
}

impl Issuer {
    /// Its address has a path, and its metadata is in the last place that is tried.
    pub(crate) fn start() -> Self {
        let published = Arc::new(Mutex::new(None::<Published>));
        let current = published.clone();
        let web = Web::start(move |path| match (path, &*current.lock().unwrap()) {
            (_, None) => response("503 Service Unavailable", &[], ""),
            ("/team/.well-known/openid-configuration", Some(now)) => {
                response("200 OK", &[], now.metadata.to_string())
            }
            ("/keys", Some(now)) => response("200 OK", &[], now.keys.to_string()),
            _ => response("404 Not Found", &[], ""),
        });
        let issuer = Self { web, key: SigningKey::new("first"), published };
        issuer.publish(&issuer.key);
        issuer
    }

    pub(crate) fn url(&self) -> String {
        self.web.url("/team")
    }

    /// In place of any earlier one, and beside two that are of no use.
    pub(crate) fn publish(&self, key: &SigningKey) {
        let shared = json!({ "kty": "oct", "kid": "shared", "k": "c2VjcmV0" });
        *self.published.lock().unwrap() = Some(Published {
            metadata: json!({ "issuer": self.url(), "jwks_uri": self.web.url("/keys") }),
            keys: json!({ "keys": [{ "kty": "future" }, shared, key.public()] }),
        });
    }

    pub(crate) fn go_down(&self) {
        *self.published.lock().unwrap() = None;
    }

    /// Those of a good token, with `more` in their place. A null takes one away.
    pub(crate) fn claims(&self, subject: &str, more: Value) -> Value {
        let expiry = jsonwebtoken::get_current_timestamp() + 3600;
        let mut claims =
            json!({ "iss": self.url(), "aud": AUDIENCE, "sub": subject, "exp": expiry });
        let all = claims.as_object_mut().unwrap();
        all.extend(more.as_object().unwrap().clone());
        all.retain(|_, value| !value.is_null());
        claims
    }

    pub(crate) fn token(&self, subject: &str, more: Value) -> String {
        self.key.sign(&self.claims(subject, more))
    }

    pub(crate) fn guard(&self, setup: Setup) -> Setup {
        setup
            .flag(format!("--oauth-issuer={}", self.url()))
            .flag(format!("--oauth-audience={AUDIENCE}"))
    }
}

impl Remote {
    pub(crate) fn call_as(&self, token: &str, tool: &str, arguments: Value) -> Value {
        let call = modern("tools/call", json!({ "name": tool, "arguments": arguments }));
        self.send(call.token(token)).json()
    }

    /// How many times the caller's instance of `reach` has now been asked this.
    pub(crate) fn count_as(&self, token: &str) -> String {
        super::text(&self.call_as(token, "reach__count", json!({}))).into()
    }

    pub(crate) fn status_for(&self, token: &str) -> u16 {
        self.send(modern("tools/list", json!({})).token(token)).status
    }
}
