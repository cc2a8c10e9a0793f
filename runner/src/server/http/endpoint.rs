//! `/mcp`. A modern request stands alone; a legacy one belongs to a session.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Body as _;
use tokio::time::timeout;

use super::headers::{self, SESSION, VERSION};
use super::reply::{self, Refusal};
use super::tenants::Tenant;
use super::{Settings, Tenants};
use crate::gateway::{Messages, Session};
use crate::lines::Framer;
use crate::protocol::{Incoming, Message, Revision, RpcError, code, meta};
use crate::server::MAX_MESSAGE;
use crate::units::Size;
use crate::{blocking, json};

type Handled = Result<Response, Refusal>;

pub(super) async fn post(
    State(tenants): State<Arc<Tenants>>,
    request: axum::extract::Request,
) -> Handled {
    let (head, body) = request.into_parts();
    let (tenant, headers) = (tenants.admit(&head.headers)?, &head.headers);
    let media_type =
        text(headers, header::CONTENT_TYPE.as_str()).and_then(|it| it.split(';').next());
    if !media_type.is_some_and(|it| it.trim().eq_ignore_ascii_case("application/json")) {
        return Err(Refusal::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "Send the body as application/json",
        ));
    }
    let line = read(body, &tenant, &tenants.settings).await?;
    let request = match &line {
        Incoming::Message { message: Message::Request { id, method, params }, .. } => {
            Some((id, method, params))
        }
        _ => None,
    };
    let is_legacy = |version: &str| Revision::named(version).is_some_and(|it| !it.is_modern());
    let in_body = request.and_then(|(_, _, params)| params.meta.get_as::<String>(meta::VERSION));
    let begins = request.is_some_and(|(_, method, params)| {
        method == "initialize"
            && (in_body.is_none() || params.fields.get("protocolVersion").is_some())
    });
    let is_modern = !begins
        && in_body.as_deref().into_iter().chain(text(headers, VERSION)).any(|it| !is_legacy(it));
    let (outbox, mut messages) = Messages::new();

    if let Some(id) =
        text(headers, SESSION).filter(|_| !begins && (!is_modern || in_body.is_none()))
    {
        let live = tenant.sessions.find(id)?;
        check_version(headers)?;
        let work = live.session.handle(line, &{ outbox });
        let is_answered = work.is_some();
        live.take_on(work);
        drop(live);
        return Ok(if is_answered {
            reply::respond(messages, false).await
        } else {
            StatusCode::ACCEPTED.into_response()
        });
    } else if let Some((id, method, params)) = request.filter(|_| !begins) {
        let refuse = |error| Refusal::bad_request(Some(id), error);
        if !is_modern {
            return Err(refuse(RpcError::invalid_params(format!(
                "Send `{}` in `_meta`, or the Mcp-Session-Id that `initialize` gave",
                meta::VERSION
            ))));
        }
        headers::check(headers, method, params, &tenant.gateway).await.map_err(refuse)?;
    }
    let session = Session::new(tenant.gateway.clone());
    let Some(work) = session.handle(line, &{ outbox }) else {
        return Ok(StatusCode::ACCEPTED.into_response());
    };
    messages.work = Some(work);
    let id = session.client.revision().map(|_| tenant.sessions.open(session)).transpose()?;
    Ok((AppendHeaders(id.map(|id| (SESSION, id))), reply::respond(messages, is_modern).await)
        .into_response())
}

/// A legacy client's stream for what belongs to no request.
pub(super) async fn get(State(tenants): State<Arc<Tenants>>, headers: HeaderMap) -> Handled {
    let live = tenants.admit(&headers)?.sessions.find(session_id(&headers)?)?;
    let (outbox, messages) = Messages::new();
    live.announce_to(outbox);
    Ok(reply::events(messages, None))
}

pub(super) async fn delete(State(tenants): State<Arc<Tenants>>, headers: HeaderMap) -> Handled {
    let (tenant, id) = (tenants.admit(&headers)?, session_id(&headers)?);
    tenant.sessions.find(id)?;
    tenant.sessions.end(id, "The session was deleted");
    Ok(StatusCode::OK.into_response())
}

fn session_id(headers: &HeaderMap) -> Result<&str, Refusal> {
    let id = text(headers, SESSION).ok_or_else(|| {
        Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "Without a session, use POST")
    })?;
    check_version(headers).map(|()| id)
}

fn check_version(headers: &HeaderMap) -> Result<(), Refusal> {
    match text(headers, VERSION).filter(|version| Revision::named(version).is_none()) {
        Some(unknown) => Err(Refusal::bad_request(None, RpcError::unsupported_version(unknown))),
        None => Ok(()),
    }
}

async fn read(mut body: Body, tenant: &Tenant, settings: &Settings) -> Result<Incoming, Refusal> {
    let limit = settings.max_body.min(MAX_MESSAGE);
    let too_long = || {
        Refusal::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            &format!("The body is over the limit of {}", Size(limit)),
        )
    };
    let broken = |status| Refusal::new(status, "The body did not arrive whole");
    let (mut bytes, mut held) = (Vec::new(), tenant.gateway.requests.charge(0));
    while !body.is_end_stream() {
        if bytes.len() as u64 + body.size_hint().lower() > limit {
            return Err(too_long());
        }
        let frame = timeout(settings.connection_timeout, body.frame()).await;
        let Some(frame) = frame.map_err(|_| broken(StatusCode::REQUEST_TIMEOUT))? else { break };
        let data =
            frame.map_err(|_| broken(StatusCode::BAD_REQUEST))?.into_data().unwrap_or_default();
        if !held.grow(data.len() as u64) {
            return Err(Refusal::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "The runner is busy: too many requests are in flight",
            ));
        }
        // A tab is white space wherever a line feed is, and likewise not allowed within a string.
        bytes.extend(
            data.iter().map(|&byte| if matches!(byte, b'\n' | b'\r') { b'\t' } else { byte }),
        );
    }
    if bytes.trim_ascii().is_empty() {
        return Err(Refusal::bad_request(None, RpcError::new(code::PARSE, "The body is empty")));
    }
    bytes.push(b'\n');
    let parsed = blocking::run_if(bytes.len() > json::LARGE, move || {
        Framer::new(limit, None).next(&mut Bytes::from(bytes)).map(Incoming::new)
    });
    parsed.await.ok_or_else(|| broken(StatusCode::BAD_REQUEST))
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}
