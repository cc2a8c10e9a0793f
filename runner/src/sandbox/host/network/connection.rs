//! One connection of a guest's, on which nothing waits.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use super::signal::{Background, Signal};
use crate::net::{BUFFER, Stream};
use crate::sandbox::host::bindings::system::sockets::Failure;

/// It has no buffer, so what it has taken is sent even if the guest ends at once.
pub(super) struct Connection {
    state: State,
    pub input: Arc<Signal>,
    pub room: Arc<Signal>,
}

pub(super) struct Opened {
    /// It needs no flushing.
    pub stream: Box<dyn Stream>,
    /// Its own end and the other, if it is TCP.
    pub addresses: Option<(SocketAddr, SocketAddr)>,
}

enum State {
    Opening(Background<Result<Opened, Failure>>),
    Settled(Result<Opened, Failure>),
}

impl Connection {
    pub(super) fn opening(
        work: impl Future<Output = Result<Opened, Failure>> + Send + 'static,
    ) -> Self {
        let input = Arc::<Signal>::default();
        let room = Arc::<Signal>::default();
        let state = State::Opening(Background::start(work, vec![input.clone(), room.clone()]));
        Self { state, input, room }
    }

    pub(super) fn settled(outcome: Result<Opened, Failure>) -> Self {
        Self { state: State::Settled(outcome), input: Arc::default(), room: Arc::default() }
    }

    /// `None` while it is opening.
    pub(super) fn opened(&mut self) -> Result<Option<&mut Opened>, Failure> {
        if let State::Opening(work) = &mut self.state
            && let Some(outcome) = work.take()
        {
            self.state = State::Settled(outcome);
        }
        match &mut self.state {
            State::Opening(_) => Ok(None),
            State::Settled(Ok(opened)) => Ok(Some(opened)),
            State::Settled(Err(failure)) => Err(*failure),
        }
    }

    /// What has arrived, which may be nothing, or `None` at the end.
    pub(super) fn read(&mut self) -> Result<Option<Vec<u8>>, Failure> {
        let input = self.input.clone();
        let Some(Opened { stream, .. }) = self.opened()? else { return Ok(Some(Vec::new())) };
        let mut space = Vec::<u8>::with_capacity(BUFFER);
        let mut buffer = ReadBuf::uninit(space.spare_capacity_mut());
        match input.attempt(|cx| Pin::new(stream).poll_read(cx, &mut buffer)) {
            None => Ok(Some(Vec::new())),
            Some(Ok(())) if buffer.filled().is_empty() => Ok(None),
            Some(Ok(())) => Ok(Some(buffer.filled().into())),
            Some(Err(error)) => Err(failure_of(&error)),
        }
    }

    /// Returns how much there was room for.
    pub(super) fn write(&mut self, bytes: &[u8]) -> Result<usize, Failure> {
        let room = self.room.clone();
        let Some(Opened { stream, .. }) = self.opened()? else { return Ok(0) };
        let written = room.attempt(|cx| Pin::new(stream).poll_write(cx, bytes));
        written.unwrap_or(Ok(0)).map_err(|error| failure_of(&error))
    }

    pub(super) fn end(&mut self) {
        let room = self.room.clone();
        if let Ok(Some(Opened { stream, .. })) = self.opened() {
            // If it has been reset, the next read says so.
            room.attempt(|cx| Pin::new(stream).poll_shutdown(cx));
        }
    }
}

impl From<TcpStream> for Opened {
    fn from(stream: TcpStream) -> Self {
        let addresses = stream.local_addr().ok().zip(stream.peer_addr().ok());
        Self { stream: Box::new(stream), addresses }
    }
}

pub(super) fn failure_of(error: &io::Error) -> Failure {
    match error.kind() {
        ErrorKind::AddrInUse => Failure::InUse,
        ErrorKind::AddrNotAvailable
        | ErrorKind::HostUnreachable
        | ErrorKind::NetworkUnreachable => Failure::Unreachable,
        ErrorKind::ConnectionRefused => Failure::Refused,
        ErrorKind::PermissionDenied => Failure::NotGranted,
        ErrorKind::TimedOut => Failure::TimedOut,
        _ => Failure::Reset,
    }
}
