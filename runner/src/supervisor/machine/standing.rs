//! What an instance has been asked to keep telling us: changes, updates and log messages.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::worker::Worker;
use crate::json::{Json, Object};
use crate::protocol::{List, LogLevel, Params, Revision, meta};
use crate::supervisor::handshake::stamp;

/// The URIs of resources.
pub(crate) type Subscriptions = Arc<BTreeSet<String>>;

/// As the instance knows it. These requests take no call's slot, and have no deadline.
#[derive(Default)]
pub(super) struct Standing {
    subscribed: Option<Subscriptions>,
    /// The id of our `subscriptions/listen`.
    listen: Option<u64>,
    log_level: Option<LogLevel>,
}

impl Worker {
    /// Brings the instance up to date with `self.subscriptions`.
    pub(super) fn renew_subscriptions(&mut self, revision: Revision) {
        if self.standing.subscribed.as_ref().is_some_and(|it| Arc::ptr_eq(it, &self.subscriptions))
        {
            return;
        }
        let new = self.subscriptions.clone();
        let old = self.standing.subscribed.replace(new.clone()).unwrap_or_default();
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
    pub(super) fn set_log_level(&mut self, call: &Params) {
        if self.profile.is_legacy
            && self.profile.logs
            && let Some(level) = call.meta.get_as(meta::LOG_LEVEL)
            && self.standing.log_level.replace(level) != Some(level)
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
            .filter(|&it| self.profile.announces[it as usize] && !self.policy.isolates_calls)
        {
            filter.set(list.filter(), Json::literal("true"));
        }
        if !self.subscriptions.is_empty() {
            filter.set("resourceSubscriptions", Json::of(&*self.subscriptions));
        }
        if let Some(old) = self.standing.listen.take() {
            self.notify_cancelled(old);
        }
        if !filter.is_empty() {
            let params = Params::new(Object::default().with("notifications", filter.to_json()));
            self.standing.listen =
                Some(self.tell("subscriptions/listen", &stamp(params, revision)));
        }
    }
}
