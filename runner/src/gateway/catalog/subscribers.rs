//! Which resources clients are subscribed to, and which guests have been told so.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::gateway::Catalog;
use crate::guest::Guest;

#[derive(Default)]
pub(crate) struct Subscribers(BTreeMap<Arc<str>, Resource>);

#[derive(Default)]
struct Resource {
    subscribers: usize,
    /// By their ids as members of the catalog.
    holders: HashMap<u64, Guest>,
}

impl Subscribers {
    /// How many resources there would be with `uris` too.
    pub(crate) fn count_with(&self, uris: &[String]) -> usize {
        self.0.len() + uris.iter().filter(|uri| !self.0.contains_key(uri.as_str())).count()
    }

    pub(crate) fn add(&mut self, uri: &str, catalog: &Catalog) {
        let uri = Arc::<str>::from(uri);
        let resource = self.0.entry(uri.clone()).or_default();
        resource.subscribers += 1;
        if resource.subscribers == 1 {
            resource.move_to(holders(&uri, catalog), &uri);
        }
    }

    pub(crate) fn remove(&mut self, uri: &str) {
        let Some(resource) = self.0.get_mut(uri) else { return };
        resource.subscribers -= 1;
        if resource.subscribers == 0 {
            resource.move_to(HashMap::new(), &uri.into());
            self.0.remove(uri);
        }
    }

    /// For when the catalog has changed.
    pub(crate) fn distribute(&mut self, catalog: &Catalog) {
        for (uri, resource) in &mut self.0 {
            resource.move_to(holders(uri, catalog), uri);
        }
    }
}

impl Resource {
    fn move_to(&mut self, holders: HashMap<u64, Guest>, uri: &Arc<str>) {
        for (_, guest) in self.holders.iter().filter(|(id, _)| !holders.contains_key(id)) {
            guest.set_subscribed(uri, false);
        }
        for (_, guest) in holders.iter().filter(|(id, _)| !self.holders.contains_key(id)) {
            guest.set_subscribed(uri, true);
        }
        self.holders = holders;
    }
}

fn holders(uri: &str, catalog: &Catalog) -> HashMap<u64, Guest> {
    let members = catalog.holders(uri).into_iter().filter(|member| member.profile.subscribes);
    members.map(|member| (member.id, member.guest.clone())).collect()
}
