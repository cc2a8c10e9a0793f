//! HTTP exchanges over `wasi:http`, each advanced a step at a time by the event loop.

use std::cell::RefCell;
use std::collections::BTreeMap;

use rquickjs::convert::List;
use rquickjs::function::Func;
use rquickjs::{Ctx, Exception, IntoJs, Object, Result, Value};
use wasip2::http::outgoing_handler;
use wasip2::http::types::{
    ErrorCode, Fields, FutureIncomingResponse, HeaderError, IncomingBody, Method, OutgoingBody,
    OutgoingRequest, Scheme, http_error_code,
};
use wasip2::io::poll::Pollable;
use wasip2::io::streams::{InputStream, OutputStream, StreamError};

use crate::bytes::{self, Bytes};

const READ_SIZE: u64 = 64 << 10;

thread_local! {
    static EXCHANGES: RefCell<BTreeMap<u32, Exchange>> = const { RefCell::new(BTreeMap::new()) };
}

/// WASI requires a stream to be dropped before its body, so streams come first.
enum Exchange {
    Sending {
        stream: OutputStream,
        body: OutgoingBody,
        unsent: std::vec::IntoIter<u8>,
        response: FutureIncomingResponse,
    },
    Waiting(FutureIncomingResponse),
    Receiving {
        stream: InputStream,
        _body: IncomingBody,
    },
    Ended,
}

enum Step {
    Pending,
    Head { status: u16, headers: Vec<(String, Vec<u8>)> },
    Data(Vec<u8>),
    End,
}

type Outcome<T> = std::result::Result<T, ErrorCode>;

pub(crate) fn add<'js>(host: &Object<'js>) -> Result<()> {
    let start = |ctx: Ctx<'js>, id: u32, request: Object<'js>| {
        let body: Bytes = request.get("body")?;
        let exchange = Exchange::start(head(&ctx, &request)?, body.as_slice().to_vec());
        let exchange = exchange.map_err(|code| throw(&ctx, &code))?;
        EXCHANGES.with_borrow_mut(|all| all.insert(id, exchange));
        Result::Ok(())
    };
    host.set("startRequest", Func::from(start))?;
    let step = |ctx: Ctx<'js>, id: u32| {
        let step = EXCHANGES.with_borrow_mut(|all| all.get_mut(&id).map(Exchange::step));
        step.unwrap_or(Ok(Step::End)).map_err(|code| throw(&ctx, &code))
    };
    host.set("stepRequest", Func::from(step))?;
    let close = |id: u32| drop(EXCHANGES.with_borrow_mut(|all| all.remove(&id)));
    host.set("closeRequest", Func::from(close))
}

/// Ready when the exchange can take its next step.
pub(crate) fn subscribe(id: u32) -> Pollable {
    EXCHANGES.with_borrow(|all| match all.get(&id) {
        Some(Exchange::Sending { stream, .. }) => stream.subscribe(),
        Some(Exchange::Waiting(response)) => response.subscribe(),
        Some(Exchange::Receiving { stream, .. }) => stream.subscribe(),
        Some(Exchange::Ended) | None => wasip2::clocks::monotonic_clock::subscribe_duration(0),
    })
}

fn head(ctx: &Ctx<'_>, request: &Object<'_>) -> Result<OutgoingRequest> {
    let invalid = |what: &str| Exception::throw_type(ctx, &format!("Invalid {what} in a request"));
    let fields = Fields::new();
    for List((name, value)) in request.get::<_, Vec<List<(String, String)>>>("headers")? {
        let latin1: Vec<u8> = value.chars().map(|letter| letter as u8).collect();
        match fields.append(&name, &latin1) {
            // Those about the connection, which is the host's business.
            Ok(()) | Err(HeaderError::Forbidden) => {}
            Err(_) => return Err(invalid(&format!("header `{name}`"))),
        }
    }
    let head = OutgoingRequest::new(fields);
    let scheme = if request.get("isSecure")? { Scheme::Https } else { Scheme::Http };
    let (authority, path): (String, String) = (request.get("authority")?, request.get("path")?);
    head.set_method(&Method::Other(request.get("method")?)).map_err(|()| invalid("method"))?;
    head.set_scheme(Some(&scheme)).map_err(|()| invalid("scheme"))?;
    head.set_authority(Some(&authority)).map_err(|()| invalid("host"))?;
    head.set_path_with_query(Some(&path)).map_err(|()| invalid("path"))?;
    Ok(head)
}

impl Exchange {
    fn start(head: OutgoingRequest, content: Vec<u8>) -> Outcome<Self> {
        let body = head.body().expect("the body is taken once");
        let stream = body.write().expect("the stream is taken once");
        let response = outgoing_handler::handle(head, None)?;
        Ok(Self::Sending { stream, body, unsent: content.into_iter(), response })
    }

    fn step(&mut self) -> Outcome<Step> {
        match self {
            Self::Sending { stream, unsent, .. } => {
                if send_some(stream, unsent) {
                    self.finish_sending();
                }
                Ok(Step::Pending)
            }
            Self::Waiting(response) => {
                let Some(response) = response.get() else { return Ok(Step::Pending) };
                let response = response.expect("the response is taken once")?;
                let (status, headers) = (response.status(), response.headers().entries());
                let body = response.consume().expect("the body is taken once");
                let stream = body.stream().expect("the stream is taken once");
                *self = Self::Receiving { stream, _body: body };
                Ok(Step::Head { status, headers })
            }
            Self::Receiving { stream, .. } => match stream.read(READ_SIZE) {
                Ok(data) if data.is_empty() => Ok(Step::Pending),
                Ok(data) => Ok(Step::Data(data)),
                Err(StreamError::Closed) => Ok(Step::End),
                Err(StreamError::LastOperationFailed(error)) => {
                    Err(http_error_code(&error).unwrap_or(ErrorCode::ConnectionTerminated))
                }
            },
            Self::Ended => Ok(Step::End),
        }
    }

    fn finish_sending(&mut self) {
        if let Self::Sending { stream, body, response, .. } = std::mem::replace(self, Self::Ended) {
            drop(stream);
            // If the body could not be sent, the response says why.
            let _ = OutgoingBody::finish(body, None);
            *self = Self::Waiting(response);
        }
    }
}

/// Returns whether there is nothing more to send, or no more can be.
fn send_some(stream: &OutputStream, unsent: &mut std::vec::IntoIter<u8>) -> bool {
    while unsent.len() > 0 {
        let Ok(permit) = stream.check_write() else { return true };
        let len = permit.min(unsent.len() as u64) as usize;
        if len == 0 {
            return false;
        } else if stream.write(&unsent.as_slice()[..len]).is_err() {
            return true;
        }
        unsent.nth(len - 1);
    }
    true
}

impl<'js> IntoJs<'js> for Step {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        match self {
            Self::Pending => Ok(Value::new_undefined(ctx.clone())),
            Self::End => Ok(Value::new_null(ctx.clone())),
            Self::Data(data) => bytes::array(ctx, data),
            Self::Head { status, headers } => {
                let latin1 = |value: Vec<u8>| value.into_iter().map(char::from).collect::<String>();
                let headers = headers.into_iter().map(|(name, value)| List((name, latin1(value))));
                let head = Object::new(ctx.clone())?;
                head.set("status", status)?;
                head.set("headers", headers.collect::<Vec<_>>())?;
                Ok(head.into_value())
            }
        }
    }
}

/// Throws the name of the code's case, such as `ConnectionRefused`.
fn throw(ctx: &Ctx<'_>, code: &ErrorCode) -> rquickjs::Error {
    let described = format!("{code:?}");
    let name = described.trim_start_matches("ErrorCode::").split('(').next().unwrap_or_default();
    name.into_js(ctx).map_or_else(|error| error, |name| ctx.throw(name))
}
