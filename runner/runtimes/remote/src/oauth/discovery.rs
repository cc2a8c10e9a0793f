//! Finds out where a server's users sign in.

use serde::Deserialize;
use url::{Position, Url};

use super::challenge::Challenge;
use super::documents::{find, require_privacy};
use crate::host::permissions::{Access, require};
use crate::trouble::{Result, Trouble, quoted};
use crate::web::host_of;

pub(crate) struct Discovered {
    /// What the tokens are to be for.
    pub resource: String,
    /// Those that the server says a client needs.
    pub scopes: Vec<String>,
    pub authority: Authority,
}

/// An authorization server, by RFC 8414.
#[derive(Deserialize)]
pub(crate) struct Authority {
    pub issuer: String,
    pub authorization_endpoint: Url,
    pub token_endpoint: Url,
    pub registration_endpoint: Option<Url>,
    pub revocation_endpoint: Option<Url>,
    pub scopes_supported: Option<Vec<String>>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
    code_challenge_methods_supported: Option<Vec<String>>,
    pub client_id_metadata_document_supported: Option<bool>,
    pub authorization_response_iss_parameter_supported: Option<bool>,
}

/// A protected resource, by RFC 9728.
#[derive(Deserialize)]
struct Resource {
    resource: String,
    authorization_servers: Vec<String>,
    scopes_supported: Option<Vec<String>>,
}

/// `None` if the server has not asked for a sign-in, and describes none.
pub(crate) async fn discover(
    server: &Url,
    challenge: Option<&Challenge>,
) -> Result<Option<Discovered>> {
    require_privacy(server)?;
    let named = challenge.and_then(|challenge| challenge.metadata.clone());
    let usual =
        [server.path(), ""].map(|path| well_known(server, "oauth-protected-resource", path));
    let places: Vec<_> = named.into_iter().chain(usual).collect();
    require_hosts(&places)?;
    let discovered = match find::<Resource>(&places).await? {
        Some(resource) => described_by(resource, server).await?,
        None if challenge.is_some() => at_the_server_itself(server).await?,
        None => return Ok(None),
    };
    discovered.authority.check()?;
    Ok(Some(discovered))
}

async fn described_by(resource: Resource, server: &Url) -> Result<Discovered> {
    let host = host_of(server);
    // Otherwise a server could get a token that is meant for another.
    if !resource.resource.parse().is_ok_and(|resource| is_within(server, &resource)) {
        let claimed = quoted(&resource.resource);
        return Err(Trouble::Unavailable(format!(
            "was told by {host} to sign in for another server, {claimed}; if that is the one you mean, use that address"
        )));
    }
    let issuer = resource.authorization_servers.first().and_then(|issuer| issuer.parse().ok());
    let issuer: Url = issuer
        .ok_or_else(|| Trouble::Unavailable(format!("was not told by {host} where to sign in")))?;
    let missing = || {
        Trouble::Unavailable(format!(
            "found no description of how to sign in at {}",
            quoted(issuer.as_str())
        ))
    };
    let authority = authority_at(&issuer).await?.ok_or_else(missing)?;
    Ok(Discovered {
        resource: resource.resource,
        scopes: resource.scopes_supported.unwrap_or_default(),
        authority,
    })
}

/// As 2025-03-26 has it.
async fn at_the_server_itself(server: &Url) -> Result<Discovered> {
    let at = |path: &str| server.join(path).expect("it is a path");
    let authority = authority_at(&at("/")).await?.unwrap_or_else(|| Authority {
        issuer: server.origin().ascii_serialization(),
        authorization_endpoint: at("/authorize"),
        token_endpoint: at("/token"),
        registration_endpoint: Some(at("/register")),
        revocation_endpoint: None,
        scopes_supported: None,
        token_endpoint_auth_methods_supported: None,
        code_challenge_methods_supported: None,
        client_id_metadata_document_supported: None,
        authorization_response_iss_parameter_supported: None,
    });
    let resource = server[..Position::AfterPath].trim_end_matches('/').into();
    Ok(Discovered { resource, scopes: Vec::new(), authority })
}

async fn authority_at(issuer: &Url) -> Result<Option<Authority>> {
    let path = issuer.path().trim_end_matches('/');
    let mut places = Vec::from(
        ["oauth-authorization-server", "openid-configuration"]
            .map(|name| well_known(issuer, name, path)),
    );
    places.push(with_path(issuer, &format!("{path}/.well-known/openid-configuration")));
    places.dedup();
    require_hosts(&places)?;
    let Some(authority) = find::<Authority>(&places).await? else { return Ok(None) };
    // Servers differ on the last slash, even from their own issuers.
    let is_same =
        |own: Url| own.as_str().trim_end_matches('/') == issuer.as_str().trim_end_matches('/');
    if !authority.issuer.parse().is_ok_and(is_same) {
        let (asked, claimed) = (quoted(issuer.as_str()), quoted(&authority.issuer));
        return Err(Trouble::Unavailable(format!(
            "cannot trust the sign-in at {asked}, which says that it is {claimed}"
        )));
    }
    Ok(Some(authority))
}

impl Authority {
    /// Before anything is sent, so that the user does not sign in for nothing.
    fn check(&self) -> Result<()> {
        if self
            .code_challenge_methods_supported
            .as_ref()
            .is_some_and(|all| !all.iter().any(|method| method == "S256"))
        {
            return Err(Trouble::Unavailable(format!(
                "cannot sign in safely at {}, which lacks PKCE",
                quoted(&self.issuer)
            )));
        }
        let needed = [&self.authorization_endpoint, &self.token_endpoint]
            .into_iter()
            .chain(&self.registration_endpoint);
        require_hosts(&needed.cloned().collect::<Vec<_>>())
    }
}

/// The runner asks the user about each that is not granted.
fn require_hosts(places: &[Url]) -> Result<()> {
    places.iter().try_for_each(require_privacy)?;
    let is_granted = |url: &Url| {
        let host = url.host_str().unwrap_or_default().into();
        require(&Access::Requests((host, url.port_or_known_default().unwrap_or_default())))
    };
    let missing: Vec<_> = places.iter().filter(|url| !is_granted(url)).collect();
    match missing.first() {
        Some(url) => {
            Err(Trouble::Unavailable(format!("signs in at {}, which is not granted", host_of(url))))
        }
        None => Ok(()),
    }
}

fn is_within(server: &Url, resource: &Url) -> bool {
    let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    server.origin() == resource.origin() && folder(server).starts_with(&folder(resource))
}

fn well_known(base: &Url, name: &str, path: &str) -> Url {
    with_path(base, &format!("/.well-known/{name}{}", path.trim_end_matches('/')))
}

fn with_path(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(path);
    url.set_query(None);
    url
}
