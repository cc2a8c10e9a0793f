//! The flags by which `serve --http` has its callers sign in.

use clap::Args;

use crate::callers::is_scope;
use crate::server::http::{OauthSettings, secure_address};

#[derive(Args)]
pub(super) struct OauthFlags {
    /// Admit callers who have an access token from this OAuth or OpenID Connect issuer
    #[arg(long, value_name = "URL", requires_all = ["http", "oauth_audience"], value_parser = parse_issuer)]
    oauth_issuer: Option<String>,

    /// The address that clients are given, which access tokens must be for. Repeat it if the issuer has another name for that
    #[arg(long, value_name = "URL", requires = "oauth_issuer")]
    oauth_audience: Vec<String>,

    /// Have clients ask the issuer for this scope, besides those that rules name. May be repeated
    #[arg(long, value_name = "SCOPE", requires = "oauth_issuer", value_parser = parse_scope)]
    oauth_ask_scope: Vec<String>,

    /// The claim that says who is calling
    #[arg(long, value_name = "NAME", default_value = "sub", requires = "oauth_issuer")]
    oauth_subject_claim: String,

    /// The claim that lists the caller's groups, such as `roles` or `realm_access.roles`
    #[arg(long, value_name = "NAME", default_value = "groups", requires = "oauth_issuer")]
    oauth_groups_claim: String,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the first --oauth-audience is the address that clients are given, such as https://mcp.example.com/mcp: {0}"
)]
pub(crate) struct BadAudience(String);

impl OauthFlags {
    pub(super) fn is_on(&self) -> bool {
        self.oauth_issuer.is_some()
    }

    pub(super) fn settings(&self) -> Result<Option<OauthSettings>, BadAudience> {
        let (Some(issuer), Some(resource)) = (&self.oauth_issuer, self.oauth_audience.first())
        else {
            return Ok(None);
        };
        Ok(Some(OauthSettings {
            issuer: issuer.clone(),
            resource: secure_address(resource).map_err(|error| BadAudience(error.to_string()))?,
            other_audiences: self.oauth_audience.clone(),
            scopes: self.oauth_ask_scope.clone(),
            subject_claim: self.oauth_subject_claim.clone(),
            groups_claim: self.oauth_groups_claim.clone(),
        }))
    }
}

fn parse_scope(text: &str) -> Result<String, &'static str> {
    is_scope(text).then(|| text.into()).ok_or("expected one word of ASCII, with no quotes")
}

/// It is kept as it was written, since issuers are compared as text.
fn parse_issuer(text: &str) -> Result<String, String> {
    secure_address(text).map(|_| text.trim().into()).map_err(|error| error.to_string())
}
