//! What an instance has been asked to keep telling us: changes, updates and log messages.

use std::sync::Arc;

use super::state::Connection;
use crate::json::{Json, Object};
use crate::protocol::{List, Params, Revision, meta};
use crate::supervisor::handshake::stamp;

impl Connection {
    /// Brings the instance up to date with `self.uris`.
    pub(crate) fn renew_subscriptions(&mut self, revision: Revision) {
        if self.subscriptions.subscribed.as_ref().is_some_and(|it| Arc::ptr_eq(it, &self.uris)) {
            return;
        }
        let new = self.uris.clone();
        let old = self.subscriptions.subscribed.replace(new.clone()).unwrap_or_default();
        if revision.is_modern() {
            return self.listen(revision);
        }
        let changes = old.difference(&new).map(|uri| ("resources/unsubscribe", uri));
        for (method, uri) in
            changes.chain(new.difference(&old).map(|uri| ("resources/subscribe", uri)))
        {
            self.tell(method, &Params::new(Object::default().with("uri", Json::of(uri))));
        }
    }

    /// A legacy guest has one level, so it is set anew for a call that wants another.
    pub(crate) fn set_log_level(&mut self, call: &Params) {
        if self.profile.is_legacy
            && self.profile.logs
            && let Some(level) = call.meta.get_as(meta::LOG_LEVEL)
            && self.subscriptions.log_level.replace(level) != Some(level)
        {
            self.tell(
                "logging/setLevel",
                &Params::new(Object::default().with("level", Json::of(&level))),
            );
        }
    }

    fn listen(&mut self, revision: Revision) {
        let mut filter = Object::default();
        // What changes in an instance that serves one call is gone with it.
        for list in List::ALL
            .into_iter()
            .filter(|&it| self.profile.announces[it] && !self.policy.isolates_calls)
        {
            filter.set(list.filter(), Json::literal("true"));
        }
        if !self.uris.is_empty() {
            filter.set("resourceSubscriptions", Json::of(&*self.uris));
        }
        if let Some(old) = self.subscriptions.listen.take() {
            self.notify_cancelled(old);
        }
        if !filter.is_empty() {
            let params = Params::new(Object::default().with("notifications", filter.to_json()));
            self.subscriptions.listen =
                Some(self.tell("subscriptions/listen", &stamp(params, revision)));
        }
    }
}
