//! The client that the runner signs in as.

use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, Method};
use serde::Deserialize;
use serde_json::json;

use super::discovery::Authority;
use super::documents::{refusal, send};
use super::store::Client;
use crate::settings::Settings;
use crate::trouble::{Result, Trouble, quoted};

const NO_SECRET: &str = "none";
const IN_HEADER: &str = "client_secret_basic";
const IN_BODY: &str = "client_secret_post";

const BY_HAND: &str =
    "give --oauth-client-id a client that you have registered there, or give a key with --header";

#[derive(Deserialize)]
struct Registered {
    client_id: String,
    client_secret: Option<String>,
    token_endpoint_auth_method: Option<String>,
}

/// Each login registers anew, since the port differs and a server may have dropped the last client.
pub(crate) async fn client(
    authority: &Authority,
    settings: &Settings,
    redirect: &str,
    scopes: &[String],
) -> Result<Client> {
    let supports = |method: &str| {
        authority
            .token_endpoint_auth_methods_supported
            .as_ref()
            .is_none_or(|all| all.iter().any(|own| own == method))
    };
    let takes_documents = authority.client_id_metadata_document_supported == Some(true);
    let is_usable = |id: &&String| {
        takes_documents || !id.starts_with("https://") || authority.registration_endpoint.is_none()
    };
    if let Some(id) = settings.client_id.as_ref().filter(is_usable) {
        let secret = settings.client_secret.clone();
        return Ok(Client { id: id.clone(), secret, sends_secret_in_body: !supports(IN_HEADER) });
    }
    let issuer = quoted(&authority.issuer);
    let endpoint = authority.registration_endpoint.as_ref();
    let endpoint = endpoint.ok_or_else(|| {
        Trouble::Unavailable(format!(
            "signs in at {issuer}, which takes only clients that it knows; {BY_HAND}"
        ))
    })?;
    let method = [NO_SECRET, IN_HEADER, IN_BODY]
        .into_iter()
        .find(|method| supports(method))
        .unwrap_or(NO_SECRET);
    let mut about = json!({
        "client_name": "runner",
        "application_type": "native",
        "redirect_uris": [redirect],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
    });
    if !scopes.is_empty() {
        about["scope"] = scopes.join(" ").into();
    }
    let headers =
        HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
    let response = send(Method::POST, endpoint, headers, about.to_string().as_bytes()).await?;
    let registered = serde_json::from_str::<Registered>(response.body())
        .ok()
        .filter(|_| response.status().is_success());
    let Some(registered) = registered else {
        let refusal = refusal(endpoint, response);
        return Err(Trouble::Unavailable(format!(
            "could not register as a client, since it {refusal}; {BY_HAND}"
        )));
    };
    let method = registered.token_endpoint_auth_method.as_deref().unwrap_or(method);
    // A server that has chosen no method and has given a secret all the same may well want it.
    let secret = registered
        .client_secret
        .filter(|_| registered.token_endpoint_auth_method.as_deref() != Some(NO_SECRET));
    Ok(Client { id: registered.client_id, secret, sends_secret_in_body: method != IN_HEADER })
}
