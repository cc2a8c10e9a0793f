//! Finds an issuer's signing keys by its metadata (RFC 8414 and OpenID Connect Discovery).

use std::time::Duration;

use bytes::Bytes;
use http::{Request, header};
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::resource::is_private_to_reach;
use crate::net::OwnClient;
use crate::text;

const PATIENCE: Duration = Duration::from_secs(5);
const MAX_KEYS: usize = 64;

pub(super) struct KeySet {
    /// As it spells its own name, which is what its tokens have.
    pub issuer: String,
    keys: Vec<(Jwk, DecodingKey)>,
}

/// It prints as the end of the sentence "cannot get the keys of the issuer: ...".
#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error("{0}: {1}")]
    Unreachable(String, String),
    #[error("{0}: {1}")]
    Unusable(String, String),
    #[error("its metadata is for `{0}`; give that to --oauth-issuer if it is the one")]
    OtherIssuer(String),
    #[error("its jwks_uri is not an https:// address")]
    Insecure,
    #[error("it publishes no key for RSA, ECDSA or Ed25519 signatures")]
    NoKeys,
}

#[derive(Deserialize)]
struct Metadata {
    issuer: String,
    jwks_uri: String,
}

#[derive(Deserialize)]
struct Published {
    keys: Vec<Value>,
}

impl KeySet {
    pub(super) async fn fetch(client: &OwnClient, issuer: &str) -> Result<Self, Error> {
        let metadata = discover(client, issuer).await?;
        if metadata.issuer.trim_end_matches('/') != issuer.trim_end_matches('/') {
            return Err(Error::OtherIssuer(text::abridged(&metadata.issuer, 200).into()));
        } else if !Url::parse(&metadata.jwks_uri).is_ok_and(|url| is_private_to_reach(&url)) {
            return Err(Error::Insecure);
        }
        let published: Published = get(client, &metadata.jwks_uri).await?;
        let keys: Vec<_> =
            published.keys.into_iter().filter_map(signing_key).take(MAX_KEYS).collect();
        if keys.is_empty() {
            Err(Error::NoKeys)
        } else {
            Ok(Self { issuer: metadata.issuer, keys })
        }
    }

    /// Those that could have signed a token with this header.
    pub(super) fn candidates<'a>(
        &'a self,
        header: &'a Header,
    ) -> impl Iterator<Item = &'a DecodingKey> {
        let fits = |(jwk, key): &&(Jwk, DecodingKey)| {
            (header.kid.is_none() || jwk.common.key_id == header.kid)
                && key.family().algorithms().contains(&header.alg)
        };
        self.keys.iter().filter(fits).map(|(_, key)| key)
    }

    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        self.issuer == other.issuer
            && self.keys.iter().map(|(jwk, _)| jwk).eq(other.keys.iter().map(|(jwk, _)| jwk))
    }
}

/// One key of a kind that we do not know must not cost the others. A shared secret that is
/// published is no secret.
fn signing_key(json: Value) -> Option<(Jwk, DecodingKey)> {
    let jwk: Jwk = serde_json::from_value(json).ok()?;
    let key =
        DecodingKey::from_jwk(&jwk).ok().filter(|key| key.family() != AlgorithmFamily::Hmac)?;
    matches!(jwk.common.public_key_use, None | Some(PublicKeyUse::Signature)).then_some((jwk, key))
}

/// Tries each place that MCP has clients try, in the same order.
async fn discover(client: &OwnClient, issuer: &str) -> Result<Metadata, Error> {
    let url = Url::parse(issuer).expect("the flag was checked");
    let (origin, path) = (url.origin().ascii_serialization(), url.path().trim_end_matches('/'));
    for name in ["oauth-authorization-server", "openid-configuration"] {
        match get(client, &format!("{origin}/.well-known/{name}{path}")).await {
            Err(Error::Unusable(..)) => {}
            found => return found,
        }
    }
    get(client, &format!("{origin}{path}/.well-known/openid-configuration")).await
}

async fn get<T: DeserializeOwned>(client: &OwnClient, address: &str) -> Result<T, Error> {
    let shown = || text::abridged(address, 200).into_owned();
    let unusable = |problem: String| Error::Unusable(shown(), problem);
    let request = Request::get(address)
        .header(header::ACCEPT, "application/json")
        .header(header::USER_AGENT, concat!("runner/", env!("CARGO_PKG_VERSION")));
    let request = request.body(Bytes::new()).map_err(|error| unusable(error.to_string()))?;
    let response = client.fetch(request, PATIENCE).await;
    let response = response.map_err(|error| Error::Unreachable(shown(), error.to_string()))?;
    if !response.status().is_success() {
        return Err(unusable(format!("it answered {}", response.status())));
    }
    serde_json::from_slice(response.body()).map_err(|error| unusable(error.to_string()))
}
