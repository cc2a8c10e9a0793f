//! What the runner is to its issuer, and how it tells a client so (RFC 9728).

use std::collections::BTreeSet;

use serde_json::{Value, json};
use url::Url;

use crate::grants::Target;

/// The path of the metadata, which the resource's own path may follow.
const WELL_KNOWN: &str = ".well-known/oauth-protected-resource";

#[derive(Clone)]
pub(crate) struct OauthSettings {
    pub issuer: String,
    /// The address at which clients reach the runner.
    pub resource: Url,
    /// What else an access token's `aud` may be, for an issuer that has its own name for the runner.
    pub other_audiences: Vec<String>,
    /// What clients are to ask for, whatever the rules name.
    pub scopes: Vec<String>,
    pub subject_claim: String,
    pub groups_claim: String,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "expected an https:// address with no user, query or fragment, or an http:// one on this machine"
)]
pub(crate) struct NotSecure;

/// Over plain HTTP, whoever is on the network could hand us keys or read tokens.
pub(crate) fn secure_address(text: &str) -> Result<Url, NotSecure> {
    let url = Url::parse(text).map_err(|_| NotSecure)?;
    let is_plain = url.username().is_empty() && url.query().is_none() && url.fragment().is_none();
    if is_plain && is_private_to_reach(&url) { Ok(url) } else { Err(NotSecure) }
}

pub(super) fn is_private_to_reach(url: &Url) -> bool {
    let target = url.host_str().and_then(|host| Target::new(host, 80));
    url.scheme() == "https" || (url.scheme() == "http" && target.is_some_and(|it| it.is_loopback()))
}

impl OauthSettings {
    /// `path` has no slash at either end.
    pub(in crate::server::http) fn is_metadata_path(path: &str) -> bool {
        path.strip_prefix(WELL_KNOWN).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// `issuer` is as it spells its own name.
    pub(super) fn metadata(&self, issuer: &str, scopes: &BTreeSet<&str>) -> Value {
        let mut metadata = json!({
            "resource": self.name(),
            "authorization_servers": [issuer],
            "bearer_methods_supported": ["header"],
        });
        let scopes = self.with_own(scopes);
        if !scopes.is_empty() {
            metadata["scopes_supported"] = json!(scopes);
        }
        metadata
    }

    /// The value of `WWW-Authenticate`. `error` is one of RFC 6750's.
    pub(in crate::server::http) fn challenge(
        &self,
        error: Option<&str>,
        scopes: &BTreeSet<&str>,
    ) -> String {
        let (origin, path) = (self.resource.origin().ascii_serialization(), self.resource.path());
        let mut challenge = format!(
            "Bearer resource_metadata=\"{origin}/{WELL_KNOWN}{}\"",
            path.trim_end_matches('/')
        );
        if let Some(error) = error {
            challenge += &format!(", error=\"{error}\"");
        }
        let scopes = self.with_own(scopes);
        if !scopes.is_empty() {
            challenge += &format!(", scope=\"{}\"", scopes.join(" "));
        }
        challenge
    }

    fn with_own<'a>(&'a self, scopes: &BTreeSet<&'a str>) -> Vec<&'a str> {
        scopes.union(&self.scopes.iter().map(String::as_str).collect()).copied().collect()
    }

    /// Clients and issuers differ over whether an address ends with a slash.
    pub(super) fn audiences(&self) -> Vec<String> {
        let own = [self.name().to_owned(), format!("{}/", self.name())];
        own.into_iter().chain(self.other_audiences.clone()).collect()
    }

    pub(super) fn name(&self) -> &str {
        self.resource.as_str().trim_end_matches('/')
    }
}
