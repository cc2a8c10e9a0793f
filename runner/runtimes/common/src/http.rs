//! One HTTP exchange over `wasi:http`, advanced a step at a time by whoever waits for it.

use wasip2::http::outgoing_handler;
use wasip2::http::types::{
    ErrorCode, Fields, FutureIncomingResponse, HeaderError, IncomingBody, Method, OutgoingBody,
    OutgoingRequest, Scheme, http_error_code,
};
use wasip2::io::poll::Pollable;
use wasip2::io::streams::{InputStream, OutputStream, StreamError};

const READ_SIZE: u64 = 64 << 10;

/// The runner adds this header, since WASI has no place for the phrase.
const REASON_PHRASE: &str = "runner-reason-phrase";

pub struct Request<'a> {
    pub method: String,
    pub is_secure: bool,
    pub authority: &'a str,
    pub path: &'a str,
    pub headers: Vec<(String, Vec<u8>)>,
}

pub enum Failure {
    /// With the part of the request, such as "method".
    Invalid(String),
    /// With the name of WASI's code, such as `ConnectionRefused`.
    Connection(String),
}

/// Dropping it closes it.
pub struct Exchange(State);

/// The body of a request that has been started. Dropping it before it is finished fails the request.
pub struct Upload {
    // WASI requires a stream to be dropped before its body, so it comes first, here and below.
    stream: OutputStream,
    body: OutgoingBody,
}

enum State {
    Sending { upload: Upload, unsent: std::vec::IntoIter<u8>, response: FutureIncomingResponse },
    Waiting(FutureIncomingResponse),
    Receiving { stream: InputStream, _body: IncomingBody },
    Closed,
}

pub enum Step {
    Pending,
    Head {
        status: u16,
        /// The server's own words for the status, if they are not the usual ones.
        reason: Option<Vec<u8>>,
        headers: Vec<(String, Vec<u8>)>,
    },
    /// It is never empty.
    Data(Vec<u8>),
    End,
}

impl Exchange {
    /// Its steps send the content first.
    pub fn start(request: Request<'_>, content: &[u8]) -> Result<Self, Failure> {
        let unsent = Vec::from(content).into_iter();
        Ok(Self(match Self::send_head(request, !content.is_empty())? {
            (Some(upload), response) => State::Sending { upload, unsent, response },
            (None, response) => State::Waiting(response),
        }))
    }

    /// The caller sends the content, if the headers say that there is any. The response may begin
    /// before all of it has gone.
    pub fn start_uploading(request: Request<'_>) -> Result<(Self, Option<Upload>), Failure> {
        let has_content = request
            .headers
            .iter()
            .any(|(name, _)| name == "content-length" || name == "transfer-encoding");
        let (upload, response) = Self::send_head(request, has_content)?;
        Ok((Self(State::Waiting(response)), upload))
    }

    fn send_head(
        request: Request<'_>,
        has_content: bool,
    ) -> Result<(Option<Upload>, FutureIncomingResponse), Failure> {
        let Request { method, is_secure, authority, path, headers } = request;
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
        let mut upload = Some(Upload { stream, body });
        // By a body that has ended already, the runner knows that the request has none.
        if let Some(empty) = upload.take_if(|_| !has_content) {
            empty.finish();
        }
        let response = outgoing_handler::handle(head, None).map_err(failure)?;
        Ok((upload, response))
    }

    pub fn step(&mut self) -> Result<Step, Failure> {
        match &mut self.0 {
            State::Sending { upload, unsent, .. } => {
                if send_some(upload, unsent) {
                    self.finish_sending();
                }
                Ok(Step::Pending)
            }
            State::Waiting(response) => {
                let Some(response) = response.get() else { return Ok(Step::Pending) };
                let response = response.expect("the response is taken once").map_err(failure)?;
                let mut headers = response.headers().entries();
                let reason = headers.extract_if(.., |(name, _)| name == REASON_PHRASE).next();
                let reason = reason.map(|(_, phrase)| phrase);
                let head = Step::Head { status: response.status(), reason, headers };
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
            State::Sending { upload, .. } => upload.subscribe(),
            State::Waiting(response) => response.subscribe(),
            State::Receiving { stream, .. } => stream.subscribe(),
            State::Closed => wasip2::clocks::monotonic_clock::subscribe_duration(0),
        }
    }

    fn finish_sending(&mut self) {
        let state = std::mem::replace(&mut self.0, State::Closed);
        if let State::Sending { upload, response, .. } = state {
            upload.finish();
            self.0 = State::Waiting(response);
        }
    }
}

impl Upload {
    /// Writes as much as there is room for now, which may be nothing. `None` if no more can be sent.
    pub fn write_some(&self, data: &[u8]) -> Option<usize> {
        let len = self.stream.check_write().ok()?.min(data.len() as u64) as usize;
        (len == 0 || self.stream.write(&data[..len]).is_ok()).then_some(len)
    }

    /// Ready when there is room.
    pub fn subscribe(&self) -> Pollable {
        self.stream.subscribe()
    }

    pub fn finish(self) {
        drop(self.stream);
        // If the body could not be sent, the response says why.
        let _ = OutgoingBody::finish(self.body, None);
    }
}

/// Returns whether there is nothing more to send, or no more can be.
fn send_some(upload: &Upload, unsent: &mut std::vec::IntoIter<u8>) -> bool {
    while unsent.len() > 0 {
        match upload.write_some(unsent.as_slice()) {
            None => return true,
            Some(0) => return false,
            Some(len) => _ = unsent.nth(len - 1),
        }
    }
    true
}

fn failure(code: ErrorCode) -> Failure {
    let described = format!("{code:?}");
    let name = described.trim_start_matches("ErrorCode::").split('(').next().unwrap_or_default();
    Failure::Connection(name.into())
}
