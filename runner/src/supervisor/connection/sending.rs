//! Our own messages to an instance.

use super::Connection;
use crate::json::{Json, Object};
use crate::protocol::{self, Params};
use crate::supervisor::Action;

/// How many of its own unawaited requests a connection remembers: more than there can be subscriptions.
const MAX_FORGOTTEN: usize = 2048;

impl Connection {
    pub(crate) fn ask(&mut self, method: &str, params: &Params) -> u64 {
        (self.last_id, self.idle_since) = (self.last_id + 1, None);
        self.actions.push_back(Action::Send(protocol::request(
            &self.last_id.into(),
            method,
            params,
        )));
        self.last_id
    }

    pub(crate) fn notify(&mut self, method: &str, params: &Params) {
        self.actions.push_back(Action::Send(protocol::notification(method, params)));
    }

    /// Asks for something whose answer does not matter.
    pub(crate) fn tell(&mut self, method: &str, params: &Params) -> u64 {
        let (idle_since, id) = (self.idle_since, self.ask(method, params));
        self.idle_since = idle_since;
        self.forget(id);
        id
    }

    pub(crate) fn notify_cancelled(&mut self, id: u64) {
        self.notify(
            "notifications/cancelled",
            &Params::new(Object::default().with("requestId", Json::of(&id))),
        );
    }

    pub(crate) fn forget(&mut self, id: u64) {
        self.forgotten.truncate(MAX_FORGOTTEN - 1);
        self.forgotten.push_front(id);
    }
}
