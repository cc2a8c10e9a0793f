//! The runner's own requests, to servers that its operator has named: an issuer, or a collector.

use std::time::Duration;

use bytes::Bytes;
use http::header::{HOST, HeaderValue};
use http::{Request, Response};
use http_body_util::{BodyExt, Full, Limited};
use tokio::time::timeout;

use super::{Client, Error, Timeouts, proxy_variable};
use crate::grants::Proxies;
use crate::units::{Elapsed, MIB};

const MAX_RESPONSE: usize = MIB;

/// No guest has a say in where these go, so they may reach any address.
pub(crate) struct OwnClient(Client);

#[derive(Debug, thiserror::Error)]
pub(crate) enum FetchError {
    #[error(transparent)]
    Request(#[from] Error),
    #[error("its response cannot be read: {0}")]
    Body(Box<dyn std::error::Error + Send + Sync>),
    #[error("it did not answer within {}", Elapsed(*.0))]
    Late(Duration),
}

impl OwnClient {
    /// It goes by way of the proxy in `HTTPS_PROXY` and its like.
    pub(crate) fn new() -> Self {
        let read = |names: &[&str]| {
            let found = names.iter().find_map(|name| proxy_variable(name));
            found.map(|(_, value)| value).unwrap_or_default()
        };
        Self(Client::unrestricted(Proxies {
            http: read(&["HTTP_PROXY", "ALL_PROXY"]),
            https: read(&["HTTPS_PROXY", "ALL_PROXY"]),
            except: read(&["NO_PROXY"]),
        }))
    }

    /// The request has a whole address. No redirect is followed.
    pub(crate) async fn fetch(
        &self,
        mut request: Request<Bytes>,
        patience: Duration,
    ) -> Result<Response<Bytes>, FetchError> {
        let host = request.uri().authority().map(|host| HeaderValue::from_str(host.as_str()));
        request.headers_mut().insert(HOST, host.and_then(Result::ok).ok_or(Error::InvalidAddress)?);
        let request = request.map(|body| Full::new(body).map_err(Into::into).boxed_unsync());
        let exchange = async {
            let timeouts = Timeouts { connect: None, first_byte: None, between_bytes: None };
            let (head, body) = self.0.send(request, timeouts).await?.into_parts();
            let body =
                Limited::new(body, MAX_RESPONSE).collect().await.map_err(FetchError::Body)?;
            Ok(Response::from_parts(head, body.to_bytes()))
        };
        timeout(patience, exchange).await.unwrap_or(Err(FetchError::Late(patience)))
    }
}
