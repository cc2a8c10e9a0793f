//! Messages on their way to one client.

use std::sync::Arc;

use tokio::sync::{Mutex, MutexGuard, mpsc};

use crate::backlog::{Backlog, Charge};
use crate::json::{self, Json};
use crate::units::MIB;

/// With this much undelivered, the transport stops taking the client's requests.
const MAX_UNDELIVERED: usize = 64 * MIB;

/// With this much undelivered, notifications are dropped.
const CONGESTED: u64 = 8 * MIB as u64;

/// What a message costs beyond its text, so that a flood of small ones counts too.
const OVERHEAD: u64 = 512;

/// The sending end. It never waits: the backlog holds back whatever would produce more.
#[derive(Clone)]
pub(crate) struct Outbox {
    sender: mpsc::UnboundedSender<Outgoing>,
    pub backlog: Arc<Backlog>,
    turn: Arc<Mutex<()>>,
}

/// One message. Drop it once it has been delivered.
pub(crate) struct Outgoing {
    pub json: Json,
    _charges: (Charge, Option<Charge>),
}

impl Outbox {
    pub(crate) fn new() -> (Self, mpsc::UnboundedReceiver<Outgoing>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self { sender, backlog: Backlog::new(MAX_UNDELIVERED), turn: Arc::default() }, receiver)
    }

    /// Waits until the client has room for a large answer, and no other is being prepared.
    pub(super) async fn turn(&self) -> MutexGuard<'_, ()> {
        let turn = self.turn.lock().await;
        self.backlog.has_room().await;
        turn
    }

    /// `charge` is released on delivery.
    pub(super) fn send(&self, json: Json, charge: Option<Charge>) {
        // A message on disk must not stop us from reading a cancel, or the end of input.
        let len = if json.is_spilled() { json::LARGE as u64 } else { json.len() };
        let _charges = (self.backlog.charge(len + OVERHEAD), charge);
        let _ = self.sender.send(Outgoing { json, _charges });
    }

    /// Sends something that the client can do without.
    pub(super) fn offer(&self, json: Json) {
        if self.backlog.bytes() < CONGESTED {
            self.send(json, None);
        }
    }
}
