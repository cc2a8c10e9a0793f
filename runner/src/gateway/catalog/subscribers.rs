//! Which resources clients are subscribed to, and which guests have been told so.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use crate::gateway::Catalog;

/// The resources that clients are subscribed to.
#[derive(Default)]
pub(crate) struct Subscribers {
    pub counts: BTreeMap<String, usize>,
    /// What each member of the catalog was last told, if it is anything.
    told: HashMap<u64, Arc<BTreeSet<String>>>,
}

impl Subscribers {
    pub(crate) fn distribute(&mut self, catalog: &Catalog) {
        if self.counts.is_empty() && self.told.is_empty() {
            return;
        }
        let mut wanted = HashMap::<u64, BTreeSet<String>>::new();
        for uri in self.counts.keys() {
            for holder in catalog.holders(uri).into_iter().filter(|it| it.profile.subscribes) {
                wanted.entry(holder.id).or_default().insert(uri.clone());
            }
        }
        let told = std::mem::replace(
            &mut self.told,
            wanted.into_iter().map(|(id, uris)| (id, uris.into())).collect(),
        );
        for member in catalog.guests().iter().filter(|it| told.get(&it.id) != self.told.get(&it.id))
        {
            member.guest.subscribe(self.told.get(&member.id).cloned().unwrap_or_default());
        }
    }
}
