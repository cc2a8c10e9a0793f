//! A response's body, which fails if the server falls silent.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use hyper::body::{Body, Frame, Incoming};
use tokio::time::{Sleep, sleep};

use super::Error;

pub(crate) struct ResponseBody {
    body: Incoming,
    stall_timeout: Duration,
    /// Runs only while the guest is waiting: time that it spends elsewhere is not the server's.
    silence: Option<Pin<Box<Sleep>>>,
}

impl ResponseBody {
    pub(super) fn new(body: Incoming, stall_timeout: Duration) -> Self {
        Self { body, stall_timeout, silence: None }
    }
}

impl Body for ResponseBody {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        let Self { body, stall_timeout, silence } = self.get_mut();
        if let Poll::Ready(frame) = Pin::new(body).poll_frame(cx) {
            *silence = None;
            return Poll::Ready(frame.map(|frame| Ok(frame?)));
        }
        let silence = silence.get_or_insert_with(|| Box::pin(sleep(*stall_timeout)));
        silence.poll_unpin(cx).map(|()| Some(Err(Error::ReadTimeout)))
    }
}
