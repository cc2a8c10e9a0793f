//! A response's body. It fails if the server falls silent, and frees its connection at its end.

use std::pin::Pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use hyper::body::{Body, Frame, Incoming};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Sleep, sleep};

use super::Error;
use super::pool::{Connection, Pool};

pub(crate) struct ResponseBody {
    body: Incoming,
    stall_timeout: Duration,
    /// Runs only while the guest is waiting: time that it spends elsewhere is not the server's.
    silence: Option<Pin<Box<Sleep>>>,
    /// `None` once all of the body has come.
    exchange: Option<Exchange>,
}

/// What a request holds until its response has ended.
pub(super) struct Exchange {
    pub connection: Connection,
    pub pool: Arc<Pool>,
    pub _permit: OwnedSemaphorePermit,
    pub _clock: Option<mpsc::Sender<()>>,
}

impl ResponseBody {
    pub(super) fn new(body: Incoming, stall_timeout: Duration, exchange: Exchange) -> Self {
        let mut this = Self { body, stall_timeout, silence: None, exchange: Some(exchange) };
        if this.body.is_end_stream() {
            this.finish();
        }
        this
    }

    fn finish(&mut self) {
        if let Some(Exchange { connection, pool, .. }) = self.exchange.take() {
            pool.put(connection);
        }
    }
}

impl Body for ResponseBody {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        let this = self.get_mut();
        let Poll::Ready(frame) = Pin::new(&mut this.body).poll_frame(cx) else {
            let silence = this.silence.get_or_insert_with(|| Box::pin(sleep(this.stall_timeout)));
            return silence.poll_unpin(cx).map(|()| Some(Err(Error::ReadTimeout)));
        };
        this.silence = None;
        match &frame {
            Some(Err(_)) => this.exchange = None,
            Some(Ok(_)) if !this.body.is_end_stream() => {}
            _ => this.finish(),
        }
        Poll::Ready(frame.map(|frame| Ok(frame?)))
    }
}
