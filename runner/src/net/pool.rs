//! Keeps a few HTTP connections open between requests.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http_body_util::combinators::UnsyncBoxBody;
use hyper::client::conn::http1::SendRequest;
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use super::connector::Destination;

/// Under the 5 s after which many servers hang up, so that a request does not cross with that.
const MAX_IDLE: Duration = Duration::from_secs(4);

pub(super) type RequestBody = UnsyncBoxBody<Bytes, Box<dyn std::error::Error + Send + Sync>>;

/// Dropping it closes it.
pub(super) struct Connection {
    pub destination: Destination,
    pub sender: SendRequest<RequestBody>,
    pub _task: AbortOnDropHandle<()>,
}

pub(super) struct Pool {
    capacity: usize,
    /// Oldest first, each with when it fell idle.
    idle: Mutex<Vec<(Connection, Instant)>>,
}

impl Pool {
    pub(super) fn new(capacity: usize) -> Arc<Self> {
        Arc::new(Self { capacity, idle: Mutex::default() })
    }

    pub(super) fn take(&self, destination: &Destination) -> Option<Connection> {
        let mut idle = self.idle.lock();
        idle.retain(|(connection, since)| {
            since.elapsed() < MAX_IDLE && !connection.sender.is_closed()
        });
        // One that is still sending an earlier request's body is not ready.
        let index = idle.iter().rposition(|(connection, _)| {
            connection.destination == *destination && connection.sender.is_ready()
        })?;
        Some(idle.remove(index).0)
    }

    /// Its last response has been read to the end.
    pub(super) fn put(&self, connection: Connection) {
        let mut idle = self.idle.lock();
        idle.push((connection, Instant::now()));
        if idle.len() > self.capacity {
            idle.remove(0);
        }
    }
}
