//! The open connections, and which of them gives way when there are too many.

use std::collections::HashMap;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::task::{AbortHandle, Id, JoinSet};
use tokio::time::Instant;

use crate::backlog::Charge;

#[derive(Default)]
pub(super) struct Connections {
    tasks: JoinSet<()>,
    open: HashMap<Id, (AbortHandle, Usage)>,
}

/// What one connection is being used for. Its requests keep this up to date.
#[derive(Clone)]
pub(super) struct Usage(Arc<Mutex<State>>);

struct State {
    /// The key of the caller whose token it last showed.
    owner: Option<String>,
    phase: Phase,
    /// Counts it among its token's, while a request is being answered.
    share: Option<Charge>,
}

enum Phase {
    /// For a request, or for the rest of one, since then.
    Waiting(Instant),
    Answering,
    /// All of the answer has been made, and some may still be in a buffer of ours.
    Flushing,
}

/// A connection's stream, which notes when an answer has left.
pub(super) struct Watched<S>(pub S, pub Usage);

impl Connections {
    pub(super) fn spawn<F>(&mut self, converse: impl FnOnce(Usage) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let usage = Usage(Arc::new(Mutex::new(State {
            owner: None,
            phase: Phase::Waiting(Instant::now()),
            share: None,
        })));
        let task = self.tasks.spawn(converse(usage.clone()));
        self.open.insert(task.id(), (task, usage));
    }

    /// Waits for one to end. `None` if there is none.
    pub(super) async fn next_ended(&mut self) -> Option<()> {
        let ended = self.tasks.join_next_with_id().await?;
        self.open.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
        Some(())
    }

    /// Returns whether there is room for another, having closed one if need be. That is the one
    /// which has kept us waiting longest, of the caller that keeps the most waiting.
    pub(super) fn make_room(&mut self, max: usize) -> bool {
        if self.open.len() < max {
            return true;
        }
        let mut by_owner = HashMap::<_, Vec<_>>::new();
        for (&id, (_, Usage(state))) in &self.open {
            let state = state.lock();
            if let Phase::Waiting(since) = state.phase {
                by_owner.entry(state.owner.clone()).or_default().push((since, id));
            }
        }
        let greediest = by_owner.into_values().max_by_key(Vec::len).unwrap_or_default();
        let longest = greediest.into_iter().min_by_key(|(since, _)| *since);
        let Some((task, _)) = longest.and_then(|(_, id)| self.open.remove(&id)) else {
            return false;
        };
        task.abort();
        true
    }
}

impl Usage {
    pub(super) fn set_owner(&self, key: &str) {
        let owner = &mut self.0.lock().owner;
        if owner.as_deref() != Some(key) {
            *owner = Some(key.into());
        }
    }

    /// A request has arrived whole.
    pub(super) fn begin_answer(&self, share: Option<Charge>) {
        let mut state = self.0.lock();
        (state.phase, state.share) = (Phase::Answering, share);
    }

    pub(super) fn end_answer(&self) {
        let mut state = self.0.lock();
        if let Phase::Answering = state.phase {
            state.phase = Phase::Flushing;
        }
    }

    fn note_flushed(&self) {
        let mut state = self.0.lock();
        if let Phase::Flushing = state.phase {
            (state.phase, state.share) = (Phase::Waiting(Instant::now()), None);
        }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Watched<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(cx, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Watched<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.0.is_write_vectored()
    }

    /// hyper calls this once it has written all that it holds.
    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.0).poll_flush(cx))?;
        self.1.note_flushed();
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncWriteExt;

    use super::*;

    #[tokio::test]
    async fn a_connection_gives_way_only_once_its_answer_has_left_our_buffers() {
        let (mut connections, mut stream) = (Connections::default(), None);
        connections.spawn(|usage| {
            stream = Some(Watched(tokio::io::sink(), usage));
            std::future::pending()
        });
        let mut stream = stream.unwrap();
        stream.1.begin_answer(None);
        stream.flush().await.unwrap();
        assert!(!connections.make_room(1));
        stream.1.end_answer();
        assert!(!connections.make_room(1));
        stream.flush().await.unwrap();
        assert!(connections.make_room(1));
    }
}
