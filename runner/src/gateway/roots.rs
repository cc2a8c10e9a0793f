//! Keeps up with the roots of a gateway's only client, for the guests that have folders.

use std::future::pending;
use std::time::Duration;

use tokio::time::sleep;

use super::{Client, Outbox};
use crate::guest::Root;
use crate::protocol::Question;

/// How long calls wait for a client to tell its roots. A later answer still counts.
const PATIENCE: Duration = Duration::from_secs(2);

impl Client {
    /// Only for a client that has the gateway to itself, and before its first message. It ends
    /// when `outbox` or the gateway is closed.
    pub(crate) async fn follow_roots(&self, outbox: &Outbox) {
        let shared = &self.gateway.services.roots;
        shared.send_modify(|client| client.is_followed = true);
        let following = async {
            let mut news = shared.subscribe();
            loop {
                let _ = news.wait_for(|client| client.is_stale && client.is_wanted).await;
                shared.send_modify(|client| (client.is_stale, client.is_awaited) = (false, true));
                let is_outdated = async { _ = news.wait_for(|client| client.is_stale).await };
                let impatience = async {
                    sleep(PATIENCE).await;
                    shared.send_modify(|client| client.is_awaited = false);
                    pending::<()>().await;
                };
                tokio::select! {
                    () = self.ask_for_roots(outbox) => {}
                    () = is_outdated => {}
                    () = impatience => {}
                }
            }
        };
        tokio::select! {
            () = self.gateway.closed() => {}
            () = outbox.closed() => {}
            _ = following => {}
        }
        shared.send_modify(|client| client.is_awaited = false);
    }

    /// For when it has begun, or says that they have changed. The calls that follow wait for them.
    pub(super) fn renew_roots(&self) {
        if self.can_answer(&Question::roots()) {
            self.gateway.services.roots.send_if_modified(|client| {
                if client.is_followed {
                    (client.is_stale, client.is_awaited) = (true, true);
                }
                client.is_followed
            });
        }
    }

    /// If it refuses, they stay as they were.
    async fn ask_for_roots(&self, outbox: &Outbox) {
        let roots = match self.ask(&Question::roots(), outbox).await {
            Ok(answer) => Some(Root::all_in(&answer).await),
            Err(_) => None,
        };
        self.gateway.services.roots.send_modify(|client| {
            client.roots = roots.or(client.roots.take());
            client.is_awaited = client.is_stale;
        });
    }
}
