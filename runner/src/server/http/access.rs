//! Who is asking: the `Host`, the `Origin` and the bearer token.

use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::Settings;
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
pub(super) fn check_names(settings: &Settings, headers: &HeaderMap) -> Result<(), Refusal> {
    let text = |name| headers.get(name).map(|it| it.to_str().unwrap_or_default());
    let is_ours = |host: &str| {
        host.eq_ignore_ascii_case("localhost")
            || address(host).is_some_and(|it| it.is_loopback())
            || settings.public_hosts.iter().any(|it| it.eq_ignore_ascii_case(host))
    };
    // Nobody can make an address stand for another, as they can a name.
    let is_direct = |host: &str| !settings.address.ip().is_loopback() && address(host).is_some();
    let host = text(header::HOST).and_then(|it| it.parse::<Authority>().ok());
    if !host.is_some_and(|it| is_ours(it.host()) || is_direct(it.host())) {
        return Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "This Host is not admitted; name it with --public-host",
        ));
    }
    match text(header::ORIGIN)
        .map(|it| it.parse::<Uri>().is_ok_and(|it| it.host().is_some_and(is_ours)))
    {
        Some(false) => Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "This Origin is not admitted; name it with --public-host",
        )),
        _ => Ok(()),
    }
}

fn address(host: &str) -> Option<std::net::IpAddr> {
    host.trim_start_matches('[').trim_end_matches(']').parse().ok()
}
