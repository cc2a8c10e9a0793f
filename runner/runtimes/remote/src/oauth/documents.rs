//! Requests to an authorization server, whose responses are small and must come soon.

use std::time::Duration;

use http::header::{ACCEPT, USER_AGENT};
use http::{HeaderMap, HeaderValue, Method};
use serde::de::DeserializeOwned;
use url::Url;

use crate::trouble::{Result, Trouble, quoted};
use crate::web::{self, MAX_DOCUMENT, host_of, within};

const PATIENCE: Duration = Duration::from_secs(30);

pub(super) async fn send(
    method: Method,
    url: &Url,
    mut headers: HeaderMap,
    body: &[u8],
) -> Result<http::Response<String>> {
    require_privacy(url)?;
    headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
    headers.insert(USER_AGENT, web::OWN_NAME);
    let exchange = async {
        let response = web::send(method, url, &headers, body).await?;
        let (mut head, ()) = http::Response::new(()).into_parts();
        head.status = response.status;
        head.headers = response.headers.clone();
        Ok(http::Response::from_parts(head, response.text(MAX_DOCUMENT).await?))
    };
    let late = || {
        Trouble::Unavailable(format!(
            "got no response from {} in {} s; try again later",
            host_of(url),
            PATIENCE.as_secs()
        ))
    };
    within(PATIENCE, exchange).await.ok_or_else(late)?
}

/// The first of these that has such a document.
pub(super) async fn find<T: DeserializeOwned>(places: &[Url]) -> Result<Option<T>> {
    for url in places {
        let response = send(Method::GET, url, HeaderMap::new(), &[]).await?;
        if response.status().is_server_error() {
            return Err(refusal(url, response));
        } else if response.status().is_success()
            && let Ok(document) = serde_json::from_str(response.body())
        {
            return Ok(Some(document));
        }
    }
    Ok(None)
}

pub(super) fn refusal(url: &Url, response: http::Response<String>) -> Trouble {
    Trouble::Refused { host: host_of(url), status: response.status(), body: response.into_body() }
}

pub(super) fn require_privacy(url: &Url) -> Result<()> {
    if web::is_private_to_reach(url) {
        return Ok(());
    }
    let place = quoted(&url[..url::Position::AfterPort]);
    Err(Trouble::Unavailable(format!("would have to sign in at {place}, which is not HTTPS")))
}
