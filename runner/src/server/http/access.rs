//! Who is asking: the `Host`, the `Origin` and the bearer token.

use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::Settings;
use super::origin::Origin;
use super::reply::Refusal;

/// A named secret, and the guests that it opens.
#[derive(Clone, PartialEq)]
pub(crate) struct Token {
    pub name: String,
    /// `None` is all.
    pub guests: Option<Vec<String>>,
    digest: [u8; 32],
}

impl Token {
    /// Stands for every client where there are no tokens.
    pub(super) const NOBODY: Self = Self { name: String::new(), guests: None, digest: [0; 32] };

    pub(crate) fn new(name: &str, secret: &str, guests: Option<Vec<String>>) -> Self {
        Self { name: name.into(), guests, digest: Sha256::digest(secret).into() }
    }

    pub(crate) fn has_secret_of(&self, other: &Self) -> bool {
        self.digest.ct_eq(&other.digest).into()
    }
}

/// Every token is compared, in constant time.
pub(super) fn find_token<'a>(
    tokens: &'a [Token],
    headers: &HeaderMap,
) -> Result<&'a Token, Refusal> {
    let credentials =
        headers.get(header::AUTHORIZATION).and_then(|it| it.to_str().ok()?.split_once(' '));
    let secret = credentials
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, secret)| secret.trim());
    let offered = Token::new("", secret.unwrap_or_default(), None);
    let found = tokens
        .iter()
        .fold(None, |found, token| token.has_secret_of(&offered).then_some(token).or(found));
    found.ok_or_else(|| {
        Refusal::new(
            StatusCode::UNAUTHORIZED,
            "Send a valid token as `Authorization: Bearer TOKEN`",
        )
    })
}

/// A web page can make a browser send requests here, under the page's own name or from its origin.
pub(super) fn check_names(
    settings: &Settings,
    has_tokens: bool,
    headers: &HeaderMap,
) -> Result<(), Refusal> {
    let text = |name| headers.get(name).map(|it| it.to_str().unwrap_or_default());
    let is_local = |host: &str| {
        host.eq_ignore_ascii_case("localhost") || address(host).is_some_and(|ip| ip.is_loopback())
    };
    let is_public =
        |host: &str| settings.public_hosts.iter().any(|name| name.eq_ignore_ascii_case(host));
    let is_ours = |host: &str| is_local(host) || is_public(host);
    // Nobody can make an address stand for another, as they can a name.
    let is_direct = |host: &str| !settings.address.ip().is_loopback() && address(host).is_some();
    let host = text(header::HOST).and_then(|it| it.parse::<Authority>().ok());
    let Some(host) = host.filter(|host| is_ours(host.host()) || is_direct(host.host())) else {
        return Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "This Host is not admitted; name it with --public-host",
        ));
    };
    // With no tokens, any program that serves a page on this machine could otherwise call every tool.
    let is_admitted = |origin: Origin| {
        let is_own = || format!("http://{host}").parse().is_ok_and(|own: Origin| own == origin);
        settings.origins.contains(&origin)
            || is_public(&origin.host)
            || (is_local(&origin.host) && (has_tokens || is_own()))
    };
    match text(header::ORIGIN).map(|origin| origin.parse().is_ok_and(is_admitted)) {
        Some(false) => Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "This Origin is not admitted; name it with --allow-origin",
        )),
        _ => Ok(()),
    }
}

fn address(host: &str) -> Option<std::net::IpAddr> {
    host.trim_start_matches('[').trim_end_matches(']').parse().ok()
}
