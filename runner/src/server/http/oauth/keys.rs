//! Keeps an issuer's keys up to date. The last that were fetched stay for as long as it is down.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::issuer::KeySet;
use crate::net::OwnClient;

/// A key that has been withdrawn is accepted for this long at most.
const REFRESH: Duration = Duration::from_secs(300);
const RETRY: Duration = Duration::from_secs(5);

/// Between two fetches, however many tokens name unknown keys.
const PAUSE: Duration = Duration::from_secs(1);

pub(super) struct Keys {
    latest: watch::Receiver<Fetched>,
    wanted: Arc<Notify>,
    _following: AbortOnDropHandle<()>,
}

#[derive(Clone, Default)]
pub(super) struct Fetched {
    /// It is the same allocation for as long as the keys are the same.
    pub set: Option<Arc<KeySet>>,
    /// Why the last try failed, if it did.
    pub problem: Option<String>,
    began: Option<Instant>,
}

impl Keys {
    pub(super) fn follow(issuer: String) -> Self {
        let ((sender, latest), wanted) =
            (watch::channel(Fetched::default()), Arc::<Notify>::default());
        let following = tokio::spawn(follow(issuer, sender, wanted.clone()));
        Self { latest, wanted, _following: AbortOnDropHandle::new(following) }
    }

    pub(super) fn current(&self) -> Option<Arc<KeySet>> {
        self.latest.borrow().set.clone()
    }

    /// What the issuer says after now. A new key is then never refused for having been missed.
    pub(super) async fn fresh(&self) -> Fetched {
        let (asked, mut latest) = (Instant::now(), self.latest.clone());
        self.wanted.notify_one();
        let fetched = latest.wait_for(|fetched| fetched.began >= Some(asked)).await;
        fetched.map(|fetched| fetched.clone()).unwrap_or_default()
    }
}

async fn follow(issuer: String, latest: watch::Sender<Fetched>, wanted: Arc<Notify>) {
    let client = OwnClient::new();
    loop {
        let (began, earlier) = (Some(Instant::now()), latest.borrow().clone());
        let fetched = match KeySet::fetch(&client, &issuer).await {
            Ok(set) => {
                let unchanged = earlier.set.filter(|known| known.is_same_as(&set));
                if unchanged.is_none() || earlier.problem.is_some() {
                    tracing::info!("got the keys of the issuer {issuer}");
                }
                Fetched { set: unchanged.or(Some(set.into())), problem: None, began }
            }
            Err(error) => {
                let problem = Some(error.to_string());
                if problem != earlier.problem {
                    let sequel = match earlier.set {
                        Some(_) => "the keys that it gave before stay",
                        None => "nobody can sign in until it answers",
                    };
                    tracing::error!(
                        "cannot get the keys of the issuer {issuer}: {error}; {sequel}"
                    );
                }
                Fetched { set: earlier.set, problem, began }
            }
        };
        let next = if fetched.problem.is_some() { RETRY } else { REFRESH };
        latest.send_replace(fetched);
        sleep(PAUSE).await;
        let _ = timeout(next - PAUSE, wanted.notified()).await;
    }
}
