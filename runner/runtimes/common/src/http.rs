//! One HTTP exchange over `wasi:http`, advanced a step at a time by whoever waits for it.

use wasip2::http::outgoing_handler;
use wasip2::http::types::{
    ErrorCode, Fields, FutureIncomingResponse, HeaderError, IncomingBody, Method, OutgoingBody,
    OutgoingRequest, Scheme, http_error_code,
};
use wasip2::io::poll::Pollable;
use wasip2::io::streams::{InputStream, OutputStream, StreamError};

const READ_SIZE: u64 = 64 << 10;

pub struct Request<'a> {
    pub method: String,
    pub is_secure: bool,
    pub authority: &'a str,
    pub path: &'a str,
    pub headers: Vec<(String, Vec<u8>)>,
    pub content: &'a [u8],
}

pub enum Failure {
    /// With the part of the request, such as "method".
    Invalid(String),
    /// With the name of WASI's code, such as `ConnectionRefused`.
    Connection(String),
}

/// Dropping it closes it.
pub struct Exchange(State);

/// WASI requires a stream to be dropped before its body, so streams come first.
enum State {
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
    Closed,
}

pub enum Step {
    Pending,
    Head {
        status: u16,
        headers: Vec<(String, Vec<u8>)>,
    },
    /// It is never empty.
    Data(Vec<u8>),
    End,
}

impl Exchange {
    pub fn start(request: Request<'_>) -> Result<Self, Failure> {
        let Request { method, is_secure, authority, path, headers, content } = request;
        let invalid = |what: &str| Failure::Invalid(what.into());
        let fields = Fields::new();
        for (name, value) in headers {
            match fields.append(&name, &value) {
                // Those about the connection, which is the host's business.
                Ok(()) | Err(HeaderError::Forbidden) => {}
                Err(_) => return Err(invalid(&format!("header `{name}`"))),
            }
        }
        let head = OutgoingRequest::new(fields);
        let scheme = if is_secure { Scheme::Https } else { Scheme::Http };
        head.set_method(&Method::Other(method)).map_err(|()| invalid("method"))?;
        head.set_scheme(Some(&scheme)).map_err(|()| invalid("scheme"))?;
        head.set_authority(Some(authority)).map_err(|()| invalid("host"))?;
        head.set_path_with_query(Some(path)).map_err(|()| invalid("path"))?;
        let body = head.body().expect("the body is taken once");
        let stream = body.write().expect("the stream is taken once");
        let response = outgoing_handler::handle(head, None).map_err(failure)?;
        Ok(Self(State::Sending { stream, body, unsent: Vec::from(content).into_iter(), response }))
    }

    pub fn step(&mut self) -> Result<Step, Failure> {
        match &mut self.0 {
            State::Sending { stream, unsent, .. } => {
                if send_some(stream, unsent) {
                    self.finish_sending();
                }
                Ok(Step::Pending)
            }
            State::Waiting(response) => {
                let Some(response) = response.get() else { return Ok(Step::Pending) };
                let response = response.expect("the response is taken once").map_err(failure)?;
                let head =
                    Step::Head { status: response.status(), headers: response.headers().entries() };
                let body = response.consume().expect("the body is taken once");
                let stream = body.stream().expect("the stream is taken once");
                self.0 = State::Receiving { stream, _body: body };
                Ok(head)
            }
            State::Receiving { stream, .. } => match stream.read(READ_SIZE) {
                Ok(data) if data.is_empty() => Ok(Step::Pending),
                Ok(data) => Ok(Step::Data(data)),
                Err(StreamError::Closed) => Ok(Step::End),
                Err(StreamError::LastOperationFailed(error)) => {
                    Err(failure(http_error_code(&error).unwrap_or(ErrorCode::ConnectionTerminated)))
                }
            },
            State::Closed => Ok(Step::End),
        }
    }

    /// Ready when it can take its next step.
    pub fn subscribe(&self) -> Pollable {
        match &self.0 {
            State::Sending { stream, .. } => stream.subscribe(),
            State::Waiting(response) => response.subscribe(),
            State::Receiving { stream, .. } => stream.subscribe(),
            State::Closed => wasip2::clocks::monotonic_clock::subscribe_duration(0),
        }
    }

    fn finish_sending(&mut self) {
        let state = std::mem::replace(&mut self.0, State::Closed);
        if let State::Sending { stream, body, response, .. } = state {
            drop(stream);
            // If the body could not be sent, the response says why.
            let _ = OutgoingBody::finish(body, None);
            self.0 = State::Waiting(response);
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

fn failure(code: ErrorCode) -> Failure {
    let described = format!("{code:?}");
    let name = described.trim_start_matches("ErrorCode::").split('(').next().unwrap_or_default();
    Failure::Connection(name.into())
}
