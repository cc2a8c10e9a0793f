//! One guest in the catalog, and the things that it offers.

use std::sync::Arc;

use enum_map::EnumMap;

use super::addresses;
use crate::guest::{Guest, Masking, Spec};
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
    pub(crate) denied: Vec<String>,
    /// Whether a URI that it lists has a stand-in for a secret.
    pub(crate) has_disguised_uris: bool,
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
            has_disguised_uris: false,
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

    /// `spec` is its own, with the lock that it is to be compared with.
    pub(crate) fn described_for(&self, spec: &Spec) -> Descriptions {
        let tools = self.tools().map(|tool| &*tool.definition);
        spec.describe(self.profile.instructions.as_deref(), tools)
    }

    /// `uri` as the guest spells it. Its secrets are put back if it lists that URI, or a template
    /// that begins with the part that has them.
    pub(crate) fn own_uri(&self, uri: &str) -> String {
        if !Masking::has_stand_in(uri) {
            return uri.into();
        }
        let masking = self.guest.spec.masking();
        let names = |list: List| self.lists[list].iter().map(|item| item.definition.name.as_str());
        let views = self.tools().flat_map(|tool| &tool.definition.views.uris).map(String::as_str);
        let mut listed = names(List::Resources).chain(names(List::Templates)).chain(views);
        if listed.any(|listed| listed == uri) {
            return masking.reveal(uri);
        }
        let starts = names(List::Templates).filter_map(|template| template.split('{').next());
        let start = starts.filter(|start| uri.starts_with(start)).max_by_key(|start| start.len());
        let (start, rest) = uri.split_at(start.map_or(0, str::len));
        masking.reveal(start) + rest
    }

    /// The reverse of [`Member::own_uri`], if that differs from `own`.
    pub(crate) fn disguised_uri(&self, own: &str) -> Option<String> {
        let disguised = self.guest.spec.masking().disguise(own);
        (disguised != own && self.own_uri(&disguised) == own).then_some(disguised)
    }

    pub(crate) fn is_pending(&self) -> bool {
        !matches!(self.status, Status::Listed | Status::Failed(_))
    }
}

impl Item {
    pub(crate) fn new(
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
