//! What every request on a connection passes through, before its route and after.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use axum::body::Body;
use axum::http::{HeaderValue, Request, Response, header};
use axum::response::IntoResponse;
use bytes::Bytes;
use futures::future::BoxFuture;
use hyper::body::{Frame, Incoming, SizeHint};

use super::connections::Usage;
use super::{Service, cors, routes};

#[derive(Clone)]
pub(super) struct Front {
    pub service: Arc<Service>,
    pub peer: SocketAddr,
    pub usage: Usage,
}

/// A body that tells its connection when all of it has been taken.
pub(super) struct Answer(Body, Usage);

impl hyper::service::Service<Request<Incoming>> for Front {
    type Response = Response<Answer>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Self::Response, Infallible>>;

    fn call(&self, request: Request<Incoming>) -> Self::Future {
        let Self { service, peer, usage } = self.clone();
        let headers = request.headers();
        let is_admitted = |_: &_| service.check_names(headers).is_ok();
        let origin = headers.get(header::ORIGIN).filter(is_admitted).cloned();
        Box::pin(async move {
            let answer = routes::answer(&service, &usage, request).await;
            if let Some(reason) = answer.as_ref().err().and_then(|refusal| refusal.reason.as_ref())
            {
                tracing::warn!("refused a request from {} {reason}", peer.ip());
            }
            let mut response = answer.into_response();
            if service.is_draining() {
                // Its next connection then goes to another replica.
                response
                    .headers_mut()
                    .insert(header::CONNECTION, HeaderValue::from_static("close"));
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
