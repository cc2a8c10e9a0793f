//! The sessions of one caller's legacy clients.
//!
//! In those revisions a dropped connection cancels nothing, so each session has a task that does
//! its work. That goes on until it is cancelled, or the session is deleted or expires.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use axum::http::StatusCode;
use futures::StreamExt;
use futures::future::{AbortHandle, abortable};
use futures::stream::FuturesUnordered;
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use super::reply::Refusal;
use crate::gateway::{Outbox, Session, Work};

pub(super) struct Sessions {
    all: Mutex<HashMap<String, Arc<Live>>>,
    max: usize,
    pub idle_timeout: Duration,
    /// Held while a session is taken over from another replica.
    pub adopting: tokio::sync::Mutex<()>,
}

/// Its task ends when this is dropped.
pub(super) struct Live {
    pub session: Session,
    work: mpsc::UnboundedSender<Work>,
    /// `None` from when it is given work until all of that is done. Work is sent under this lock,
    /// since its task may be on another thread, and be slow to hear of it.
    idle_since: Arc<Mutex<Option<Instant>>>,
    /// Of the stream that a `GET` opened.
    stream: Mutex<Option<AbortHandle>>,
}

impl Sessions {
    pub(super) fn new(max: usize, idle_timeout: Duration) -> Arc<Self> {
        Arc::new(Self { all: Mutex::default(), max, idle_timeout, adopting: Default::default() })
    }

    /// Returns its id.
    pub(super) fn open(self: &Arc<Self>, session: Session) -> Result<String, Refusal> {
        self.open_as(format!("{:032x}", rand::random::<u128>()), session)
    }

    /// At the limit, the session that has been idle longest makes way.
    pub(super) fn open_as(
        self: &Arc<Self>,
        id: String,
        session: Session,
    ) -> Result<String, Refusal> {
        let mut all = self.all.lock();
        if all.len() >= self.max {
            let oldest = all
                .iter()
                .filter_map(|(id, live)| Some(((*live.idle_since.lock())?, id.clone())))
                .min();
            let busy = || {
                Refusal::new(
                    StatusCode::SERVICE_UNAVAILABLE,
                    "There are too many sessions; raise --max-sessions",
                )
            };
            all.remove(&oldest.ok_or_else(busy)?.1);
        }
        let (work, jobs) = mpsc::unbounded_channel();
        let live = Live {
            session,
            work,
            idle_since: Mutex::new(Some(Instant::now())).into(),
            stream: Mutex::default(),
        };
        tokio::spawn(run(
            jobs,
            live.idle_since.clone(),
            self.idle_timeout,
            Arc::downgrade(self),
            id.clone(),
        ));
        all.insert(id.clone(), live.into());
        Ok(id)
    }

    pub(super) fn find(&self, id: &str) -> Result<Arc<Live>, Refusal> {
        let unknown = || {
            Refusal::new(
                StatusCode::NOT_FOUND,
                "There is no such session; send `initialize` to begin another",
            )
        };
        self.all.lock().get(id).cloned().ok_or_else(unknown)
    }

    pub(super) fn ids(&self) -> Vec<String> {
        self.all.lock().keys().cloned().collect()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.all.lock().is_empty()
    }

    pub(super) fn are_at_work(&self) -> bool {
        self.all.lock().values().any(|live| live.idle_since.lock().is_none())
    }

    pub(super) fn end(&self, id: &str, why: &str) {
        let live = self.all.lock().remove(id);
        if let Some(live) = live {
            live.session.abort(why);
        }
    }

    pub(super) fn end_all(&self, why: &str) {
        std::mem::take(&mut *self.all.lock()).values().for_each(|live| live.session.abort(why));
    }
}

impl Live {
    /// Any message, with work or none, counts as a sign of life.
    pub(super) fn take_on(&self, work: Option<Work>) {
        let mut idle_since = self.idle_since.lock();
        match work {
            Some(work) => {
                *idle_since = None;
                let _ = self.work.send(work);
            }
            None => *idle_since = idle_since.map(|_| Instant::now()),
        }
    }

    /// Sends what belongs to no request to `outbox`, in place of any earlier one, until `ended`.
    pub(super) fn announce_to(
        &self,
        outbox: Outbox,
        ended: impl Future<Output = ()> + Send + 'static,
    ) {
        let client = self.session.client.clone();
        let (announcing, stream) = abortable(async move {
            tokio::select! {
                () = client.announce(&outbox) => {}
                () = ended => {}
            }
        });
        if let Some(earlier) = self.stream.lock().replace(stream) {
            earlier.abort();
        }
        self.take_on(Some(Box::pin(async move { _ = announcing.await })));
    }
}

async fn run(
    mut jobs: mpsc::UnboundedReceiver<Work>,
    idle_since: Arc<Mutex<Option<Instant>>>,
    timeout: Duration,
    sessions: Weak<Sessions>,
    id: String,
) {
    let mut work = FuturesUnordered::new();
    loop {
        let idle_for = {
            let mut idle_since = idle_since.lock();
            let is_idle = work.is_empty() && jobs.is_empty();
            is_idle.then(|| idle_since.get_or_insert_with(Instant::now).elapsed())
        };
        if idle_for >= Some(timeout) {
            break;
        }
        tokio::select! {
            biased;
            Some(()) = work.next() => {}
            job = jobs.recv() => match job {
                Some(job) => work.push(job),
                None => return,
            },
            () = sleep(timeout - idle_for.unwrap_or_default()), if idle_for.is_some() => {}
        }
    }
    if let Some(sessions) = sessions.upgrade() {
        sessions.end(&id, "The session expired");
    }
    tracing::info!("a session expired");
}
