//! Who is told of a guest's files and requests, besides the journal: by their paths and addresses.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::UNIX_EPOCH;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::body::{Body, Frame, SizeHint};
use wasmtime_wasi_http::{Error, WasiBody};

use super::stage::Stage;
use crate::platform::{FileKind, FileStatus};
use crate::recording::{Fact, FileFact, HttpFact, Recorder, Status};

#[derive(Clone)]
pub(crate) enum Witness {
    Recorder(Recorder),
    /// The guest is other code, and is given what a recording has.
    Stage(Arc<Stage>),
}

/// Notes one request and its response.
#[derive(Clone)]
pub(super) struct Exchange {
    recorder: Recorder,
    number: u64,
}

struct NotedBody {
    body: WasiBody,
    exchange: Exchange,
    is_response: bool,
}

impl Witness {
    pub(crate) fn recorder(&self) -> Option<&Recorder> {
        match self {
            Self::Recorder(recorder) => Some(recorder),
            Self::Stage(_) => None,
        }
    }

    /// Returns whether the guest may have what `fact` tells of.
    pub(super) fn see_file(&self, path: &[u8], fact: FileFact) -> bool {
        match self {
            Self::Recorder(recorder) => recorder.note(&Fact::File(path.into(), fact)),
            Self::Stage(stage) => return stage.has_file(path, &fact),
        }
        true
    }
}

impl Exchange {
    /// A held secret has yet to be put into `request`.
    pub(super) fn begin(
        recorder: &Recorder,
        request: Request<WasiBody>,
    ) -> (Self, Request<WasiBody>) {
        let exchange = Self { recorder: recorder.clone(), number: recorder.next_request() };
        let (method, url) = (request.method().to_string(), request.uri().to_string());
        exchange.note(HttpFact::Request { method, url });
        let request = request.map(|body| exchange.noting(body, false));
        (exchange, request)
    }

    /// Any held secret has been taken out of `response`.
    pub(super) fn end(
        &self,
        response: Result<Response<WasiBody>, Error>,
    ) -> Result<Response<WasiBody>, Error> {
        let response = response.inspect_err(|error| self.fail(error))?;
        let headers = response.headers().iter();
        let headers = headers.map(|(name, value)| (name.to_string(), value.as_bytes().into()));
        self.note(HttpFact::Response {
            status: response.status().as_u16(),
            headers: headers.collect(),
        });
        Ok(response.map(|body| self.noting(body, true)))
    }

    fn noting(&self, body: WasiBody, is_response: bool) -> WasiBody {
        NotedBody { body, exchange: self.clone(), is_response }.boxed_unsync()
    }

    fn fail(&self, error: &Error) {
        self.note(HttpFact::Failed(name_of(error)));
    }

    fn note(&self, fact: HttpFact) {
        self.recorder.note(&Fact::Http(self.number, fact));
    }
}

pub(super) fn in_brief(status: FileStatus) -> Status {
    let modified = status.modified.duration_since(UNIX_EPOCH).unwrap_or_default();
    Status {
        is_folder: status.kind == FileKind::Folder,
        size: status.size,
        modified: modified.as_nanos() as u64,
    }
}

/// That of its case, and for a failure to connect, of the cause.
pub(super) fn name_of(error: &Error) -> String {
    let spelled = match error {
        Error::Connect(cause) => format!("{:?}", cause.kind()),
        error => format!("{error:?}"),
    };
    spelled.chars().take_while(char::is_ascii_alphabetic).collect()
}

impl Body for NotedBody {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(cx));
        match (frame.as_ref().map(|frame| frame.as_ref().map(Frame::data_ref)), self.is_response) {
            (Some(Ok(Some(data))), false) => self.exchange.note(HttpFact::Sent(data.to_vec())),
            (Some(Ok(Some(data))), true) => self.exchange.note(HttpFact::Received(data.to_vec())),
            (Some(Ok(None)) | None, true) => self.exchange.note(HttpFact::Finished),
            (Some(Err(error)), true) => self.exchange.fail(error),
            (_, false) => {}
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
