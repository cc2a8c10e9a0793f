//! Which resources clients are subscribed to, and which guests have been told so.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::Address;
use crate::gateway::Catalog;
use crate::guest::Guest;

#[derive(Default)]
pub(crate) struct Subscribers {
    /// By their published URIs.
    resources: BTreeMap<Arc<str>, Resource>,
    told: Told,
}

#[derive(Default)]
struct Resource {
    subscribers: usize,
    holders: Holders,
}

/// By their ids as members of the catalog, each with its own spelling of the URI.
type Holders = HashMap<u64, (Guest, Arc<str>)>;

/// For a member's id and its own URI, how many published URIs lead there. There may be two.
#[derive(Default)]
struct Told(HashMap<(u64, Arc<str>), usize>);

impl Subscribers {
    /// How many resources there would be with `uris` too.
    pub(crate) fn count_with(&self, uris: &[String]) -> usize {
        let new = uris.iter().filter(|uri| !self.resources.contains_key(uri.as_str()));
        self.resources.len() + new.count()
    }

    pub(crate) fn add(&mut self, uri: &str, catalog: &Catalog) {
        let resource = self.resources.entry(uri.into()).or_default();
        resource.subscribers += 1;
        if resource.subscribers == 1 {
            resource.move_to(holders(uri, catalog), &mut self.told);
        }
    }

    pub(crate) fn remove(&mut self, uri: &str) {
        let Some(resource) = self.resources.get_mut(uri) else { return };
        resource.subscribers -= 1;
        if resource.subscribers == 0 {
            resource.move_to(HashMap::new(), &mut self.told);
            self.resources.remove(uri);
        }
    }

    /// For when the catalog has changed.
    pub(crate) fn distribute(&mut self, catalog: &Catalog) {
        for (uri, resource) in &mut self.resources {
            resource.move_to(holders(uri, catalog), &mut self.told);
        }
    }
}

impl Resource {
    fn move_to(&mut self, holders: Holders, told: &mut Told) {
        let has = |all: &Holders, id: u64, own: &Arc<str>| {
            all.get(&id).is_some_and(|(_, other)| other == own)
        };
        for (&id, (guest, own)) in &self.holders {
            if !has(&holders, id, own) {
                told.remove(id, guest, own);
            }
        }
        for (&id, (guest, own)) in &holders {
            if !has(&self.holders, id, own) {
                told.add(id, guest, own);
            }
        }
        self.holders = holders;
    }
}

impl Told {
    fn add(&mut self, id: u64, guest: &Guest, uri: &Arc<str>) {
        *self.0.entry((id, uri.clone())).or_default() += 1;
        guest.set_subscribed(uri, true);
    }

    fn remove(&mut self, id: u64, guest: &Guest, uri: &Arc<str>) {
        let Entry::Occupied(mut count) = self.0.entry((id, uri.clone())) else { return };
        *count.get_mut() -= 1;
        if *count.get() == 0 {
            count.remove();
            guest.set_subscribed(uri, false);
        }
    }
}

fn holders(uri: &str, catalog: &Catalog) -> Holders {
    let members = catalog.holders(uri).into_iter().filter(|member| member.profile.subscribes);
    let uri = Address::parse(uri).own;
    members.map(|member| (member.id, (member.guest.clone(), member.own_uri(uri).into()))).collect()
}
