//! What each path and method leads to.

use axum::http::{Method, Request, StatusCode, header};
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;

use super::connections::Usage;
use super::reply::Refusal;
use super::{OauthSettings, Service, cors, endpoint};
use crate::text;

const METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(super) async fn answer(
    service: &Service,
    usage: &Usage,
    request: Request<Incoming>,
) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    // People end an address with a slash, and proxies that join two paths double one.
    let name = head.uri.path().trim_matches('/').to_ascii_lowercase();
    let (headers, is_read) = (head.headers, matches!(head.method, Method::GET | Method::HEAD));
    match (&*name, head.method) {
        ("mcp", Method::POST) => endpoint::post(service, usage, headers, body).await,
        ("mcp", Method::GET) => endpoint::get(service, usage, &headers).await,
        ("mcp", Method::DELETE) => endpoint::delete(service, usage, &headers).await,
        ("mcp", Method::OPTIONS) => endpoint::options(service, &headers),
        ("mcp", _) => Ok(wrong_method(endpoint::METHODS)),
        ("healthz" | "readyz" | "metrics", _) if !is_read => Ok(wrong_method("GET, HEAD")),
        ("healthz", _) => Ok("ok\n".into_response()),
        ("readyz", _) if service.is_ready() => Ok("ready\n".into_response()),
        ("readyz", _) => Ok((StatusCode::SERVICE_UNAVAILABLE, "not ready\n").into_response()),
        ("metrics", _) => {
            Ok(([(header::CONTENT_TYPE, METRICS)], service.metrics(&headers).await?)
                .into_response())
        }
        (path, method)
            if OauthSettings::is_metadata_path(path)
                && let Some(verifier) = &service.verifier =>
        {
            let metadata = verifier.metadata(&service.tenants.roster().rules.scopes());
            // It is public, and a client in a web page must read it before it has any token.
            let public = [
                (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
                (header::CONTENT_TYPE, "application/json"),
            ];
            Ok(match method {
                Method::OPTIONS => (public, cors::preflight(&headers)).into_response(),
                _ if is_read => (public, metadata.to_string()).into_response(),
                _ => wrong_method("GET, HEAD"),
            })
        }
        _ => {
            let path = text::abridged(head.uri.path(), 200);
            let problem = format!(
                "There is nothing at {path}. The endpoint is /mcp, and speaks Streamable HTTP"
            );
            Err(Refusal::new(StatusCode::NOT_FOUND, &problem))
        }
    }
}

fn wrong_method(allowed: &'static str) -> Response {
    let problem = "This method is not allowed here; POST messages to /mcp";
    let refusal = Refusal::new(StatusCode::METHOD_NOT_ALLOWED, problem);
    ([(header::ALLOW, allowed)], refusal).into_response()
}
