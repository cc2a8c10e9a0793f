//! One guest in the catalog, and the things that it offers.

use std::sync::Arc;

use enum_map::EnumMap;

use super::addresses;
use crate::guest::Guest;
use crate::json::Json;
use crate::protocol::schema::Definition;
use crate::protocol::{Descriptions, List, apps};
use crate::supervisor::{Failure, Profile};

/// A guest, and what is known of it.
#[derive(Clone)]
pub(crate) struct Member {
    /// Tells it from other versions of the same guest.
    pub(crate) id: u64,
    pub name: Arc<str>,
    pub(crate) guest: Guest,
    pub(crate) fingerprint: u64,
    pub status: Status,
    pub(crate) profile: Profile,
    /// Under the names that they have unless they clash.
    pub(super) lists: EnumMap<List, Vec<Arc<Item>>>,
    /// Its own names for the tools that clients may not call.
    pub(super) denied: Vec<String>,
}

#[derive(Clone)]
pub(crate) enum Status {
    /// The cache has yet to be consulted.
    Reading,
    Starting,
    /// With the slow step that it is at.
    Preparing(String),
    Compiling,
    Listed,
    Failed(Failure),
}

/// A published tool, prompt, resource or template.
#[derive(Clone)]
pub(crate) struct Item {
    /// Its name, or its URI.
    pub name: Arc<str>,
    /// `None` for the runner's own.
    pub guest: Option<Arc<str>>,
    /// The guest's own name for it.
    pub own_name: Json,
    pub definition: Arc<Definition>,
    /// Those of a tool's views whose own URIs lead to another guest.
    pub(super) taken_views: Vec<String>,
}

impl Member {
    pub(crate) fn new(id: u64, guest: Guest, fingerprint: u64) -> Self {
        let name = guest.spec.sandbox.name.as_str().into();
        Self {
            id,
            name,
            guest,
            fingerprint,
            status: Status::Reading,
            profile: Profile::default(),
            lists: Default::default(),
            denied: Vec::new(),
        }
    }

    pub(super) fn has_resources(&self) -> bool {
        self.profile.offers[List::Resources]
    }

    /// Whether it is an MCP App.
    pub(super) fn has_views(&self) -> bool {
        self.lists[List::Tools].iter().any(|tool| !tool.definition.views.uris.is_empty())
    }

    pub(crate) fn tools(&self) -> impl Iterator<Item = &Arc<Item>> {
        self.lists[List::Tools].iter()
    }

    pub(crate) fn descriptions(&self) -> Descriptions {
        let tools = self.tools().map(|tool| &*tool.definition);
        self.guest.spec.describe(self.profile.instructions.as_deref(), tools)
    }

    pub(crate) fn is_pending(&self) -> bool {
        !matches!(self.status, Status::Listed | Status::Failed(_))
    }
}

impl Item {
    pub(super) fn new(
        name: Arc<str>,
        guest: Option<Arc<str>>,
        definition: Arc<Definition>,
    ) -> Self {
        let own_name = Json::of(&definition.name);
        Self { name, guest, own_name, definition, taken_views: Vec::new() }
    }

    /// The definition as a client of that era is shown it.
    pub(crate) fn to_json(&self, list: List, modern: bool) -> Json {
        let mut fields = self.definition.fields.clone();
        if *self.name != self.definition.name {
            fields.set(list.identifier(), Json::of(&*self.name));
        }
        if let Some(guest) = self.guest.as_ref().filter(|_| !self.taken_views.is_empty()) {
            let is_taken = |uri: &str| self.taken_views.iter().any(|taken| taken == uri);
            apps::readdress(&mut fields, |uri| {
                is_taken(uri).then(|| addresses::qualified(uri, guest))
            });
        }
        if self.definition.modern_output && !modern {
            fields.remove("outputSchema");
        }
        fields.to_json()
    }
}

/// Whether its items go by names, which have prefixes, and not by URIs.
pub(super) fn is_named(list: List) -> bool {
    list.identifier() == "name"
}
