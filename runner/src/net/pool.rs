//! Keeps a few HTTP connections open between requests.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::combinators::UnsyncBoxBody;
use hyper::client::conn::http1::SendRequest;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use super::connector::Destination;

const MAX_CONNECTIONS: usize = 4;

/// Under the 5 s after which many servers hang up, so that a request does not cross with that.
const MAX_IDLE: Duration = Duration::from_secs(4);

pub(crate) type RequestBody = UnsyncBoxBody<Bytes, Box<dyn std::error::Error + Send + Sync>>;

/// Dropping it closes it.
pub(super) struct Connection {
    pub destination: Destination,
    pub sender: SendRequest<RequestBody>,
    pub _task: AbortOnDropHandle<()>,
}

/// The idle connections, oldest first.
#[derive(Default)]
pub(super) struct Pool(Mutex<Vec<Idle>>);

struct Idle {
    connection: Connection,
    since: Instant,
    _timer: AbortOnDropHandle<()>,
}

impl Pool {
    pub(super) fn take(&self, destination: &Destination) -> Option<Connection> {
        self.close_stale();
        let mut all = self.0.lock();
        let index = all.iter().rposition(|idle| idle.connection.destination == *destination)?;
        Some(all.remove(index).connection)
    }

    /// It is ready for another request.
    pub(super) fn put(self: &Arc<Self>, connection: Connection) {
        let (pool, since) = (Arc::downgrade(self), Instant::now());
        let timer = tokio::spawn(async move {
            sleep(MAX_IDLE).await;
            if let Some(pool) = pool.upgrade() {
                pool.close_stale();
            }
        });
        let mut all = self.0.lock();
        all.push(Idle { connection, since, _timer: AbortOnDropHandle::new(timer) });
        if all.len() > MAX_CONNECTIONS {
            all.remove(0);
        }
    }

    fn close_stale(&self) {
        let is_fresh =
            |idle: &Idle| idle.since.elapsed() < MAX_IDLE && !idle.connection.sender.is_closed();
        self.0.lock().retain(is_fresh);
    }
}
