//! `/mcp`. A modern request stands alone; a legacy one belongs to a session.

use std::sync::Arc;
use std::time::SystemTime;

use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Body as _;
use tokio::time::{sleep, timeout};

use super::admission::Admitted;
use super::connections::Usage;
use super::headers::{self, SESSION, VERSION};
use super::reply::{self, Accepts, Refusal};
use super::sessions::Live;
use super::tenant::Tenant;
use super::{Service, Settings, cors};
use crate::gateway::{Kind, Messages, Outbox, Session};
use crate::lines::Framer;
use crate::protocol::{self, Id, Incoming, Message, Params, Revision, RpcError, code, meta};
use crate::server::MAX_MESSAGE;
use crate::units::Size;
use crate::{blocking, json};

pub(super) const METHODS: &str = "GET, POST, DELETE, OPTIONS";

type Handled = Result<Response, Refusal>;

/// What the body of a `POST` is.
enum Purpose {
    /// A request that stands alone.
    Modern,
    Initialize,
    /// Any other request, which needs a session.
    Legacy,
    /// A notification, an answer, a batch, or something broken.
    NoRequest,
}

pub(super) async fn post(
    service: &Service,
    usage: &Usage,
    headers: HeaderMap,
    body: hyper::body::Incoming,
) -> Handled {
    let Admitted { tenant, expires } = service.admit(&headers, usage).await?;
    let media_type =
        text(&headers, header::CONTENT_TYPE.as_str()).and_then(|it| it.split(';').next());
    if !media_type.is_some_and(|it| it.trim().eq_ignore_ascii_case("application/json")) {
        return Err(Refusal::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "Send the body as application/json",
        ));
    }
    let mut line = read(body, &tenant, &service.settings).await?;
    if service.tenants.services.telemetry.tracer.is_some() {
        headers::adopt_trace(&headers, &mut line);
    }
    let request = request_in(&line);
    // A cancel or an answer is over at once, and may be what frees a connection.
    let may_last = request.is_some() || matches!(line, Incoming::Other { .. });
    usage.begin_answer(may_last.then(|| service.take_share(&tenant)).transpose()?);
    let is_stream = request.is_some_and(|(_, method, _)| method == "subscriptions/listen");
    if is_stream {
        require_events(&headers)?;
    }
    match (purpose(&line, &headers), text(&headers, SESSION)) {
        (Purpose::Modern, _) => {
            Ok(stand_alone(line, headers, tenant, expires.filter(|_| is_stream)).await)
        }
        (Purpose::Initialize, _) | (Purpose::NoRequest, None) => {
            begin_session(line, &headers, &tenant, service).await
        }
        (Purpose::Legacy | Purpose::NoRequest, Some(id)) => {
            let live = tenant.session(id, service.is_handing_over()).await?;
            in_session(line, &headers, &tenant, live).await
        }
        (Purpose::Legacy, None) => {
            let advice = format!(
                "Send `{}` in `_meta`, or the Mcp-Session-Id that `initialize` gave",
                meta::VERSION
            );
            Err(Refusal::bad_request(id_of(&line), RpcError::invalid_params(advice)))
        }
    }
}

/// A legacy client's stream for what belongs to no request.
pub(super) async fn get(service: &Service, usage: &Usage, headers: &HeaderMap) -> Handled {
    let Admitted { tenant, expires } = service.admit(headers, usage).await?;
    let live = tenant.session(session_id(headers)?, service.is_handing_over()).await?;
    require_events(headers)?;
    usage.begin_answer(Some(service.take_share(&tenant)?));
    let (outbox, messages) = Messages::new();
    live.announce_to(outbox, until(expires));
    Ok(reply::events(messages, None))
}

pub(super) async fn delete(service: &Service, usage: &Usage, headers: &HeaderMap) -> Handled {
    let (tenant, id) = (service.admit(headers, usage).await?.tenant, session_id(headers)?);
    tenant.session(id, false).await?;
    tenant.sessions.end(id, "The session was deleted");
    if service.is_handing_over() {
        tenant.take_back(id).await;
    }
    Ok(StatusCode::OK.into_response())
}

pub(super) fn options(service: &Service, headers: &HeaderMap) -> Handled {
    service.check_names(headers)?;
    Ok(([(header::ALLOW, METHODS)], cors::preflight(headers)).into_response())
}

/// A modern request. Checking its headers may wait for its guest, and the response's head must not.
async fn stand_alone(
    line: Incoming,
    headers: HeaderMap,
    tenant: Arc<Tenant>,
    ends: Option<SystemTime>,
) -> Response {
    let (accepts, outbox, mut messages) = channel(&headers);
    messages.work = Some(Box::pin(async move {
        if let Err(error) = headers::check(&headers, &line, &tenant.gateway).await {
            let kind = Kind::Refusal(error.code());
            return outbox.send(protocol::response(id_of(&line), &Err(error)), kind, None);
        }
        let session = Session::new(tenant.gateway.clone());
        let Some(work) = session.handle(line, &outbox) else { return };
        if ends.is_none() {
            return work.await;
        }
        let expired = Box::pin(async {
            until(ends).await;
            session.abort("The token has expired");
        });
        futures::future::select(work, expired).await;
    }));
    reply::respond(messages, true, accepts).await
}

async fn in_session(
    line: Incoming,
    headers: &HeaderMap,
    tenant: &Tenant,
    live: Arc<Live>,
) -> Handled {
    check_version(headers)?;
    check_legacy_headers(headers, &line, tenant).await?;
    let (accepts, outbox, messages) = channel(headers);
    let work = live.session.handle(line, &outbox);
    let is_answered = work.is_some();
    live.take_on(work);
    // Neither may be kept while the answer is awaited, or the stream and the session could not end.
    drop((live, outbox));
    Ok(match is_answered {
        true => reply::respond(messages, false, accepts).await,
        false => StatusCode::ACCEPTED.into_response(),
    })
}

/// For `initialize`, and for whatever is no request and has no session.
async fn begin_session(
    line: Incoming,
    headers: &HeaderMap,
    tenant: &Tenant,
    service: &Service,
) -> Handled {
    check_legacy_headers(headers, &line, tenant).await?;
    let (accepts, outbox, mut messages) = channel(headers);
    let session = Session::new(tenant.gateway.clone());
    messages.work = session.handle(line, &outbox);
    drop(outbox);
    if messages.work.is_none() {
        return Ok(StatusCode::ACCEPTED.into_response());
    }
    let id = session.client.revision().map(|_| tenant.sessions.open(session)).transpose()?;
    if service.is_handing_over() {
        tenant.hand_over(id.iter().cloned().collect()).await;
    }
    let response = reply::respond(messages, false, accepts).await;
    Ok((AppendHeaders(id.map(|id| (SESSION, id))), response).into_response())
}

/// A proxy that goes by the headers cannot tell that the body is a legacy one.
async fn check_legacy_headers(
    headers: &HeaderMap,
    line: &Incoming,
    tenant: &Tenant,
) -> Result<(), Refusal> {
    if !headers::mirror_body(headers) {
        return Ok(());
    }
    let checked = headers::check(headers, line, &tenant.gateway).await;
    checked.map_err(|error| Refusal::bad_request(id_of(line), error))
}

fn purpose(line: &Incoming, headers: &HeaderMap) -> Purpose {
    let Some((_, method, params)) = request_in(line) else { return Purpose::NoRequest };
    let version = params.meta.get_as::<String>(meta::VERSION);
    if method == "initialize"
        && (version.is_none() || params.fields.get("protocolVersion").is_some())
    {
        Purpose::Initialize
    } else if version
        .is_some_and(|version| !Revision::is_legacy_name(&version) || headers::is_modern(headers))
    {
        Purpose::Modern
    } else {
        Purpose::Legacy
    }
}

/// With no time, for ever.
async fn until(time: Option<SystemTime>) {
    match time {
        Some(time) => sleep(time.duration_since(SystemTime::now()).unwrap_or_default()).await,
        None => std::future::pending().await,
    }
}

fn channel(headers: &HeaderMap) -> (Accepts, Outbox, Messages) {
    let (accepts, (mut outbox, messages)) = (Accepts::of(headers), Messages::new());
    outbox.takes_only_answers = accepts == Accepts::Json;
    (accepts, outbox, messages)
}

fn require_events(headers: &HeaderMap) -> Result<(), Refusal> {
    match Accepts::of(headers) {
        Accepts::Json => {
            Err(Refusal::new(StatusCode::NOT_ACCEPTABLE, "This needs `Accept: text/event-stream`"))
        }
        Accepts::Events | Accepts::Both => Ok(()),
    }
}

fn request_in(line: &Incoming) -> Option<(&Id, &str, &Params)> {
    match line {
        Incoming::Message { message: Message::Request { id, method, params }, .. } => {
            Some((id, method, params))
        }
        _ => None,
    }
}

fn id_of(line: &Incoming) -> Option<&Id> {
    request_in(line).map(|(id, ..)| id)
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

async fn read(
    mut body: hyper::body::Incoming,
    tenant: &Tenant,
    settings: &Settings,
) -> Result<Incoming, Refusal> {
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
