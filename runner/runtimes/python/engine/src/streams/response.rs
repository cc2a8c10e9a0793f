//! The host's response to a request, written as HTTP/1.1 for the library that reads it.

use common::http::{Exchange, Failure, Request, Step};
use http::StatusCode;
use wasip2::io::poll::Pollable;

pub(crate) struct Response {
    exchange: Exchange,
    answers_head_request: bool,
    closes_connection: bool,
    is_chunked: bool,
    /// How much of the body has yet to come, once the head has said.
    left: Option<u64>,
}

impl Response {
    pub(crate) fn start(
        request: Request<'_>,
        content: &[u8],
        closes_connection: bool,
    ) -> Result<Self, Failure> {
        let answers_head_request = request.method == "HEAD";
        let exchange = Exchange::start(request, content)?;
        Ok(Self {
            exchange,
            answers_head_request,
            closes_connection,
            is_chunked: false,
            left: None,
        })
    }

    /// Whatever more has arrived. The error is WASI's name for the cause.
    pub(super) fn receive(&mut self) -> Result<Option<Vec<u8>>, String> {
        let step = self.exchange.step().map_err(|failure| match failure {
            Failure::Connection(cause) | Failure::Invalid(cause) => cause,
        })?;
        Ok(Some(match step {
            Step::Pending => Vec::new(),
            Step::Head { status, reason, headers } => self.head(status, reason, headers),
            Step::Data(data) => {
                self.left = self.left.map(|left| left.saturating_sub(data.len() as u64));
                self.frame(data)
            }
            // The library is expecting more, and must not go on waiting for it.
            Step::End if self.left.is_some_and(|left| left > 0) => return Ok(None),
            Step::End => {
                self.left = Some(0);
                self.frame(Vec::new())
            }
        }))
    }

    /// A library stops reading here, so its turn among the host's requests must end here too.
    pub(super) fn is_whole(&self) -> bool {
        self.left == Some(0)
    }

    pub(super) fn closes_connection(&self) -> bool {
        self.closes_connection
    }

    pub(super) fn subscribe(&self) -> Pollable {
        self.exchange.subscribe()
    }

    fn head(
        &mut self,
        status: u16,
        reason: Option<Vec<u8>>,
        mut headers: Vec<(String, Vec<u8>)>,
    ) -> Vec<u8> {
        let length = headers.iter().find(|(name, _)| name == "content-length");
        self.left = match self.answers_head_request || [204, 304].contains(&status) {
            true => Some(0),
            false => length.and_then(|(_, value)| str::from_utf8(value).ok()?.parse().ok()),
        };
        self.is_chunked = self.left.is_none();
        if self.is_chunked {
            headers.push(("transfer-encoding".into(), b"chunked".into()));
        }
        let usual = StatusCode::from_u16(status).ok().and_then(|code| code.canonical_reason());
        let mut head = format!("HTTP/1.1 {status} ").into_bytes();
        head.extend(reason.unwrap_or_else(|| usual.unwrap_or_default().into()));
        head.extend(b"\r\n");
        for (name, value) in headers {
            head.extend([name.as_bytes(), b": ", &value, b"\r\n"].concat());
        }
        head.extend(b"\r\n");
        head
    }

    fn frame(&self, data: Vec<u8>) -> Vec<u8> {
        match self.is_chunked {
            true => [format!("{:x}\r\n", data.len()).as_bytes(), &data, b"\r\n"].concat(),
            false => data,
        }
    }
}
