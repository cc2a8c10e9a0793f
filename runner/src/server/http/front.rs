//! What every request on a connection passes through, before its route and after.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use axum::body::Body;
use axum::http::{Request, Response, StatusCode, header};
use axum::response::IntoResponse;
use bytes::Bytes;
use futures::future::BoxFuture;
use hyper::body::{Frame, Incoming, SizeHint};
use hyper::service::Service;

use super::connections::Usage;
use super::{Tenants, cors, routes};

#[derive(Clone)]
pub(super) struct Front {
    pub tenants: Arc<Tenants>,
    pub peer: SocketAddr,
    pub usage: Usage,
}

/// A body that tells its connection when all of it has been taken.
pub(super) struct Answer(Body, Usage);

impl Service<Request<Incoming>> for Front {
    type Response = Response<Answer>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Self::Response, Infallible>>;

    fn call(&self, request: Request<Incoming>) -> Self::Future {
        let Self { tenants, peer, usage } = self.clone();
        let headers = request.headers();
        let is_admitted = |_: &_| tenants.check_names(headers).is_ok();
        let origin = headers.get(header::ORIGIN).filter(is_admitted).cloned();
        let lack = if headers.contains_key(header::AUTHORIZATION) { "a wrong" } else { "no" };
        Box::pin(async move {
            let mut response = routes::answer(&tenants, &usage, request).await.into_response();
            if response.status() == StatusCode::UNAUTHORIZED {
                tracing::warn!("refused a request from {} with {lack} token", peer.ip());
            }
            if let Some(origin) = origin {
                cors::allow(origin, response.headers_mut());
            }
            Ok(response.map(|body| Answer(body, usage)))
        })
    }
}

impl hyper::body::Body for Answer {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut self.0).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.0.size_hint()
    }
}

impl Drop for Answer {
    fn drop(&mut self) {
        self.1.end_answer();
    }
}
