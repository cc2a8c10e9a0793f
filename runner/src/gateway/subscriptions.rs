//! Who wants to hear of changes, and the telling of them.

use std::sync::Arc;

use tokio::sync::broadcast::error::RecvError;

use super::catalog::Address;
use super::{Catalog, Gateway, Outbox};
use crate::json::{Json, Object};
use crate::protocol::{self, List, LogLevel, Params, RpcError, code};
use crate::supervisor::Notice;

const MAX_URIS: usize = 1024;
const MAX_URI: usize = 4096;

/// Keeps the guests that hold a resource subscribed to it, through restarts and reloads.
pub(crate) struct Subscription {
    pub uri: String,
    gateway: Arc<Gateway>,
}

/// What a listener wants to hear.
pub(crate) trait Interests: Sync {
    fn list(&self, list: List) -> bool;
    fn uris(&self) -> Vec<String>;
    /// Of messages that belong to no call.
    fn log_level(&self) -> Option<LogLevel>;
}

impl Gateway {
    pub(crate) fn subscribe(
        self: &Arc<Self>,
        uris: Vec<String>,
    ) -> Result<Vec<Subscription>, RpcError> {
        let subscribers = &mut self.routing.lock().subscribers;
        if subscribers.count_with(&uris) > MAX_URIS
            || uris.len() > MAX_URIS
            || uris.iter().any(|it| it.len() > MAX_URI)
        {
            let limit = format!(
                "At most {MAX_URIS} resources can be subscribed to, with URIs of up to {MAX_URI} bytes"
            );
            return Err(RpcError::new(code::INTERNAL, limit));
        }
        for uri in &uris {
            subscribers.add(uri, &self.catalog.borrow());
        }
        Ok(uris.into_iter().map(|uri| Subscription { uri, gateway: self.clone() }).collect())
    }

    /// Sends a listener what it wants, with `meta`, from this call until it or the gateway closes.
    pub(crate) fn announce<'a>(
        &'a self,
        wants: &'a dyn Interests,
        meta: Object,
        outbox: &'a Outbox,
    ) -> impl Future<Output = ()> + 'a {
        let (mut catalog, mut notices) = (self.catalog(), self.notices.subscribe());
        let mut announced = catalog.borrow().versions();
        let send = move |method, mut params: Params| {
            params.meta.remove(protocol::meta::SUBSCRIPTION);
            params.meta = params.meta.members().chain(meta.members()).cloned().collect();
            outbox.offer(protocol::notification(method, &params), self.settings.max_line);
        };
        let updated = |uri: &str| {
            Notice::ResourceUpdated(Params::new(Object::default().with("uri", Json::of(uri))))
        };
        async move {
            loop {
                let heard = tokio::select! {
                    () = self.closed() => return,
                    () = outbox.closed() => return,
                    notice = notices.recv() => match notice {
                        Ok((guest, notice)) => Vec::from_iter(heard_as(notice, guest, wants, &catalog.borrow())),
                        // Any of them may have been among those that were missed.
                        Err(RecvError::Lagged(_) | RecvError::Closed) => wants.uris().iter().map(|it| updated(it)).collect(),
                    },
                    Ok(()) = catalog.changed() => Vec::new(),
                };
                for notice in heard {
                    send(notice.method(), notice.params().clone());
                }
                let now = catalog.borrow_and_update().versions();
                let before = std::mem::replace(&mut announced, now);
                let changed = List::ALL.into_iter().filter(|&it| now[it] != before[it]);
                let mut families: Vec<_> =
                    changed.map(List::family).filter(|&it| wants.list(it)).collect();
                families.dedup();
                families.into_iter().for_each(|list| send(list.notification(), Params::default()));
            }
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.gateway.routing.lock().subscribers.remove(&self.uri);
    }
}

/// The notice as a listener is to hear it, from the member `guest`, if at all.
fn heard_as(
    notice: Notice,
    guest: u64,
    wants: &dyn Interests,
    catalog: &Catalog,
) -> Option<Notice> {
    match notice {
        Notice::ResourceUpdated(mut params) => {
            let mut own = params.fields.string("uri")?;
            let member = catalog.guests().iter().find(|member| member.id == guest);
            if let Some(disguised) = member.and_then(|member| member.disguised_uri(&own)) {
                params.fields.set("uri", Json::of(&disguised));
                own = disguised;
            }
            let wanted = wants.uris();
            let is_concerned = |uri: &&String| {
                covers(Address::parse(uri).own, &own)
                    && catalog.holders(uri).iter().any(|holder| holder.id == guest)
            };
            let prefix = Address::parse(wanted.iter().find(is_concerned)?).prefix;
            if prefix.is_some() {
                params.fields.set("uri", Json::of(&Address { own: &own, prefix }.published()));
            }
            Some(Notice::ResourceUpdated(params))
        }
        Notice::Log(ref params) => {
            let is_wanted = params.fields.get_as("level") >= Some(wants.log_level()?);
            (is_wanted && params.fields.get("data").is_some()).then_some(notice)
        }
        Notice::Progress(_) | Notice::ElicitationComplete(_) => None,
    }
}

/// An update may be about a part of what was subscribed to.
fn covers(whole: &str, uri: &str) -> bool {
    uri.strip_prefix(whole).is_some_and(|rest| {
        rest.is_empty() || whole.ends_with('/') || rest.starts_with(['/', '#', '?'])
    })
}
