//! Gets tokens, renews them and revokes them.

use std::time::SystemTime;

use oauth2::basic::{BasicClient, BasicErrorResponse, BasicTokenResponse};
use oauth2::{
    AccessToken, AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken,
    EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, PkceCodeChallenge, PkceCodeVerifier,
    RedirectUrl, RefreshToken, RequestTokenError, RevocationUrl, Scope, StandardRevocableToken,
    TokenResponse, TokenUrl,
};
use serde_json::Value;
use url::Url;

use super::documents;
use super::store::{SignIn, Tokens};
use crate::trouble::{Result, Trouble, quoted};
use crate::web::host_of;

pub(crate) const OFFLINE: &str = "offline_access";

/// A token is renewed once this share of its life has passed.
const USED_SHARE: f64 = 0.9;

type OauthClient =
    BasicClient<EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;

/// A sign-in that waits for the user.
pub(crate) struct Attempt {
    pub page: Url,
    pub state: CsrfToken,
    verifier: PkceCodeVerifier,
    redirect: RedirectUrl,
}

impl Attempt {
    /// `sign_in` has no tokens yet.
    pub(crate) fn new(sign_in: &SignIn, authorization_endpoint: &Url, redirect: Url) -> Self {
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let redirect = RedirectUrl::from_url(redirect);
        let client = client_of(sign_in)
            .set_auth_uri(AuthUrl::from_url(authorization_endpoint.clone()))
            .set_redirect_uri(redirect.clone());
        let mut request = client
            .authorize_url(CsrfToken::new_random)
            .add_scopes(sign_in.scopes.iter().cloned().map(Scope::new))
            .add_extra_param("resource", &sign_in.resource)
            .set_pkce_challenge(challenge);
        // OpenID Connect gives no refresh token without this.
        if sign_in.scopes.iter().any(|scope| scope == OFFLINE) {
            request = request.add_extra_param("prompt", "consent");
        }
        let (page, state) = request.url();
        Self { page, state, verifier, redirect }
    }

    pub(crate) async fn finish(self, sign_in: &SignIn, code: String) -> Result<Tokens> {
        let client = client_of(sign_in).set_redirect_uri(self.redirect);
        let request =
            client.exchange_code(AuthorizationCode::new(code)).set_pkce_verifier(self.verifier);
        let response =
            request.add_extra_param("resource", &sign_in.resource).request_async(&send).await;
        Ok(tokens_in(&response.map_err(|error| explain(error, sign_in, "was refused a token"))?))
    }
}

pub(crate) async fn refresh(sign_in: &SignIn) -> Result<Tokens> {
    let old = sign_in.tokens.refresh.clone().map(RefreshToken::new);
    let old = old.ok_or_else(|| Trouble::SignedOut("has a sign-in that has run out".into()))?;
    let client = client_of(sign_in);
    let request =
        client.exchange_refresh_token(&old).add_extra_param("resource", &sign_in.resource);
    let response = request.request_async(&send).await;
    let new = tokens_in(
        &response
            .map_err(|error| explain(error, sign_in, "was refused a renewal of its sign-in"))?,
    );
    Ok(Tokens { refresh: new.refresh.or(Some(old.into_secret())), ..new })
}

/// Returns whether the authorization server has done so.
pub(crate) async fn revoke(sign_in: &SignIn) -> bool {
    let Some(endpoint) = sign_in.revocation_endpoint.clone() else { return false };
    let token: StandardRevocableToken = match sign_in.tokens.refresh.clone() {
        Some(token) => RefreshToken::new(token).into(),
        None => AccessToken::new(sign_in.tokens.access.clone()).into(),
    };
    let client = client_of(sign_in).set_revocation_url(RevocationUrl::from_url(endpoint));
    match client.revoke_token(token) {
        Ok(request) => request.request_async(&send).await.is_ok(),
        Err(_) => false,
    }
}

/// In seconds since the start of 1970.
pub(crate) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

fn client_of(sign_in: &SignIn) -> OauthClient {
    let own = &sign_in.client;
    let client = BasicClient::new(ClientId::new(own.id.clone()))
        .set_token_uri(TokenUrl::from_url(sign_in.token_endpoint.clone()))
        .set_auth_type(if own.sends_secret_in_body {
            AuthType::RequestBody
        } else {
            AuthType::BasicAuth
        });
    match &own.secret {
        Some(secret) => client.set_client_secret(ClientSecret::new(secret.clone())),
        None => client,
    }
}

async fn send(request: HttpRequest) -> Result<HttpResponse> {
    let (head, body) = request.into_parts();
    let url: Url = head.uri.to_string().parse().expect("it was made from an address");
    let response = documents::send(head.method, &url, head.headers, &body).await?;
    // Whatever its body says, this is no verdict on the sign-in.
    if response.status().is_server_error()
        || response.status() == http::StatusCode::TOO_MANY_REQUESTS
    {
        return Err(documents::refusal(&url, response));
    }
    Ok(response.map(|body| as_the_standard_has_it(body).into_bytes()))
}

/// Some servers give a token's life as a string, or leave out its type. Its refresh token is spent all the same.
fn as_the_standard_has_it(body: String) -> String {
    let Some(mut tokens) = body.parse::<Value>().ok().filter(|it| it["access_token"].is_string())
    else {
        return body;
    };
    let life = tokens["expires_in"].to_string().trim_matches('"').parse::<f64>().ok();
    tokens["expires_in"] = life.map(|seconds| seconds as u64).into();
    tokens["token_type"] = "Bearer".into();
    tokens.to_string()
}

fn tokens_in(response: &BasicTokenResponse) -> Tokens {
    let refresh = response.refresh_token().map(|token| token.secret().clone());
    let life = response.expires_in().map(|life| (life.as_secs_f64() * USED_SHARE) as u64);
    Tokens {
        access: response.access_token().secret().clone(),
        refresh,
        renew_at: life.map(|life| now().saturating_add(life)),
    }
}

/// A response that cannot be read is not quoted, since it may have a token in it.
fn explain(
    error: RequestTokenError<Trouble, BasicErrorResponse>,
    sign_in: &SignIn,
    refusal: &str,
) -> Trouble {
    let host = host_of(&sign_in.token_endpoint);
    match error {
        // It must not pass for a refusal by the MCP server, which may mean that a session was lost.
        RequestTokenError::Request(trouble) => Trouble::Unavailable(trouble.to_string()),
        RequestTokenError::ServerResponse(response) => {
            Trouble::SignedOut(format!("{refusal} by {host} ({})", quoted(&response.to_string())))
        }
        RequestTokenError::Parse(..) | RequestTokenError::Other(_) => {
            Trouble::SignedOut(format!("{refusal} by {host}, in a response that is not OAuth's"))
        }
    }
}
