//! Who is asking: the `Host`, the `Origin` and the bearer token.

use std::sync::Arc;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use sha2::{Digest as _, Sha256};
use subtle::ConstantTimeEq;

use super::Settings;
use super::origin::Origin;
use super::reply::Refusal;
use crate::callers::Caller;

pub(super) type Digest = [u8; 32];

/// A line of the tokens file.
#[derive(Clone, PartialEq)]
pub(crate) struct Token {
    pub caller: Arc<Caller>,
    digest: Digest,
}

impl Token {
    /// `guests` are the only ones that it opens, if not all.
    pub(crate) fn new(name: &str, secret: &str, guests: Option<Vec<String>>) -> Self {
        Self { caller: Caller::token(name, guests).into(), digest: digest(secret) }
    }

    pub(crate) fn has_secret_of(&self, other: &Self) -> bool {
        self.digest.ct_eq(&other.digest).into()
    }
}

pub(super) fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, secret) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(secret.trim())
}

pub(super) fn digest(secret: &str) -> Digest {
    Sha256::digest(secret).into()
}

/// Every token is compared, in constant time.
pub(super) fn find_token<'a>(tokens: &'a [Token], offered: &Digest) -> Option<&'a Token> {
    tokens.iter().fold(None, |found, token| {
        bool::from(token.digest.ct_eq(offered)).then_some(token).or(found)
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
