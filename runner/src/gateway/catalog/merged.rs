//! Which tools, prompts and resources there are, and whose they are.

use std::collections::HashMap;
use std::sync::Arc;

use enum_map::EnumMap;

use crate::gateway::methods::artifacts;
use crate::guest::{Guest, Report};
use crate::json::Json;
use crate::protocol::schema::Definition;
use crate::protocol::{List, names};
use crate::supervisor::{Failure, Profile};

/// The lists of all guests, merged. The result does not depend on the order of the reports.
pub(crate) struct Catalog {
    prefixed: bool,
    guests: Vec<Member>,
    tables: EnumMap<List, Table>,
    /// Until a client has seen it, a guest's first listing is not a change.
    pub(crate) is_observed: bool,
}

/// One list as clients see it.
#[derive(Default)]
struct Table {
    items: Arc<[Arc<Item>]>,
    by_name: HashMap<Arc<str>, Arc<Item>>,
    built_in: Option<Arc<Item>>,
    /// Goes up with each change.
    version: u64,
}

/// A guest, and what is known of it.
pub(crate) struct Member {
    /// Tells it from other versions of the same guest.
    pub(crate) id: u64,
    pub name: Arc<str>,
    pub(crate) guest: Guest,
    pub(crate) fingerprint: u64,
    pub status: Status,
    pub(crate) profile: Profile,
    /// Under the names that they have unless they clash.
    lists: EnumMap<List, Vec<Arc<Item>>>,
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
pub(crate) struct Item {
    /// Its name, or its URI.
    pub name: Arc<str>,
    /// `None` for the runner's own.
    pub guest: Option<Arc<str>>,
    /// The guest's own name for it.
    pub own_name: Json,
    pub definition: Arc<Definition>,
}

/// Where a request should go.
pub(crate) enum Route<'a> {
    To(&'a Member, &'a Item),
    /// Likewise, unless a guest that sorts earlier and is still starting has one of that name.
    Contested(&'a Member, &'a Item),
    /// This guest may yet turn out to have it.
    Pending(&'a Member),
    /// It would be this guest's, if the guest could start.
    Failed(&'a Failure),
    Unknown,
}

impl Catalog {
    pub(crate) fn new(prefixed: bool) -> Self {
        let mut catalog =
            Self { prefixed, guests: Vec::new(), tables: Default::default(), is_observed: false };
        for (list, definition) in artifacts::definitions() {
            let item = Item::new(definition.name.as_str().into(), None, definition.into());
            catalog.tables[list].built_in = Some(item);
            catalog.merge(list, None);
        }
        catalog
    }

    /// Returns the member that it replaces. Its items appear with its next report, which must
    /// follow at once if any have been published.
    pub(crate) fn insert(&mut self, member: Member) -> Option<Member> {
        match self.guests.binary_search_by(|other| other.name.cmp(&member.name)) {
            Ok(index) => Some(std::mem::replace(&mut self.guests[index], member)),
            Err(index) => {
                self.guests.insert(index, member);
                None
            }
        }
    }

    pub(crate) fn remove_unless(&mut self, keep: impl Fn(&Member) -> bool) -> Vec<Member> {
        let removed = self.guests.extract_if(.., |member| !keep(member)).collect();
        self.merge_all(None, true);
        removed
    }

    /// Sorted by name. Where names or URIs clash, the earlier guest keeps its own.
    pub(crate) fn guests(&self) -> &[Member] {
        &self.guests
    }

    pub(crate) fn list(&self, list: List) -> Arc<[Arc<Item>]> {
        self.tables[list].items.clone()
    }

    pub(crate) fn find(&self, list: List, name: &str) -> Option<&Arc<Item>> {
        self.tables[list].by_name.get(name)
    }

    pub(crate) fn owner(&self, item: &Item) -> Option<&Member> {
        let name = item.guest.as_ref()?;
        Some(&self.guests[self.guests.binary_search_by(|member| member.name.cmp(name)).ok()?])
    }

    pub(crate) fn versions(&self) -> EnumMap<List, u64> {
        EnumMap::from_fn(|list| self.tables[list].version)
    }

    /// Whether every guest has given its lists, or failed to.
    pub(crate) fn is_complete(&self) -> bool {
        !self.guests.iter().any(Member::is_pending)
    }

    /// Each guest's instructions, under a heading that says whose they are.
    pub(crate) fn instructions(&self) -> Option<String> {
        let section = |member: &Member| {
            let (name, text) = (&member.name, member.profile.instructions.as_ref()?);
            Some(match (self.prefixed, self.guests.len()) {
                (false, 1) => text.clone(),
                (false, _) => format!("# {name}\n\n{text}"),
                (true, _) => format!(
                    "# {name}\n\nThe names of its tools begin with `{}__`.\n\n{text}",
                    names::prefix(name)
                ),
            })
        };
        self.guests.iter().filter_map(section).reduce(|all, next| all + "\n\n" + &next)
    }

    /// A report from a guest that is not a member is ignored.
    pub(crate) fn update(&mut self, id: u64, report: Report) {
        let Some(member) = self.guests.iter_mut().find(|member| member.id == id) else { return };
        match report {
            Report::Starting(profile) => {
                (member.status, member.profile) = (Status::Starting, profile)
            }
            Report::Preparing(step) if member.is_pending() => {
                member.status = Status::Preparing(step)
            }
            Report::Compiling if member.is_pending() => member.status = Status::Compiling,
            Report::Preparing(_) | Report::Compiling | Report::Notice(_) => {}
            // What it once listed stays, so that asking for it says what is wrong.
            Report::Failed(failure) => member.status = Status::Failed(failure),
            Report::Listed(profile, lists) => {
                let (guest, is_change) =
                    (member.name.clone(), self.is_observed || !member.is_pending());
                (member.status, member.profile) = (Status::Listed, profile);
                for (list, definitions) in lists {
                    let publish = |definition: Definition| {
                        let name = match self.prefixed && is_named(list) {
                            true => names::published(&guest, &definition.name),
                            false => definition.name.clone(),
                        };
                        Item::new(name.into(), Some(guest.clone()), definition.into())
                    };
                    member.lists[list] = definitions.into_iter().map(publish).collect();
                }
                self.merge_all(Some(&guest), is_change);
            }
        }
    }

    /// Whether a guest that is still starting could have a tool or a prompt of this name.
    pub(crate) fn could_come(&self, list: List, name: &str) -> bool {
        matches!(self.route(list, name), Route::Pending(_))
    }

    /// For a tool or a prompt.
    pub(crate) fn route(&self, list: List, name: &str) -> Route<'_> {
        let found = self.find(list, name).and_then(|item| Some((self.owner(item)?, item)));
        let could_own =
            |member: &&Member| !self.prefixed || names::could_publish(&member.name, name);
        let is_rival = |other: &&Member| {
            found.is_none_or(|(owner, _)| !self.prefixed && other.name < owner.name)
        };
        let rival =
            self.guests.iter().take_while(is_rival).filter(|it| it.is_pending()).find(could_own);
        match (found, rival) {
            (Some((member, item)), None) => return Route::To(member, item),
            (Some((member, item)), Some(_)) => return Route::Contested(member, item),
            (None, Some(member)) => return Route::Pending(member),
            (None, None) => {}
        }
        let failed = self.guests.iter().filter(could_own).find_map(|member| match &member.status {
            Status::Failed(failure) if self.prefixed => Some(failure),
            _ => None,
        });
        failed.map_or(Route::Unknown, Route::Failed)
    }

    /// The guest that lists the URI; or those with a template that fits it, best first; or, since a
    /// tool may link to a resource that is listed nowhere, all that have resources.
    pub(crate) fn holders(&self, uri: &str) -> Vec<&Member> {
        if let Some(item) = self.find(List::Resources, uri) {
            return self.owner(item).into_iter().collect();
        }
        let templates = self.tables[List::Templates].items.iter();
        let mut fitting: Vec<_> = templates
            .filter_map(|it| Some((names::fit(&it.name, uri)?, self.owner(it)?)))
            .collect();
        fitting.sort_by_key(|(fit, _)| std::cmp::Reverse(*fit));
        let mut holders: Vec<&Member> = fitting.into_iter().map(|(_, member)| member).collect();
        holders.dedup_by_key(|member| member.id);
        if holders.is_empty() {
            holders.extend(self.guests.iter().filter(|it| it.profile.offers[List::Resources]));
        }
        holders
    }

    fn merge_all(&mut self, changed: Option<&str>, is_change: bool) {
        for list in List::ALL {
            let before = self.list(list);
            self.merge(list, changed);
            let table = &mut self.tables[list];
            let is_same = |(a, b): (&Arc<Item>, &Arc<Item>)| {
                Arc::ptr_eq(a, b) || a.to_json(list, true) == b.to_json(list, true)
            };
            if is_change
                && !(before.len() == table.items.len()
                    && before.iter().zip(&*table.items).all(is_same))
            {
                table.version += 1;
            }
        }
    }

    /// Clashes are logged only if they involve `changed`, so that each is logged once.
    fn merge(&mut self, list: List, changed: Option<&str>) {
        let (Table { by_name, built_in, items, .. }, mut merged) =
            (&mut self.tables[list], Vec::new());
        by_name.clear();
        by_name.extend(built_in.iter().map(|item| (item.name.clone(), item.clone())));
        for (member, item) in
            self.guests.iter().flat_map(|it| it.lists[list].iter().map(move |item| (it, item)))
        {
            let mut item = item.clone();
            if let Some(holder) = by_name.get(&item.name).map(|it| it.guest.as_deref()) {
                let name = names::published(&member.name, &item.definition.name);
                let is_free =
                    is_named(list) && holder != Some(&member.name) && !by_name.contains_key(&*name);
                if changed.is_some() && [Some(&*member.name), holder].contains(&changed) {
                    let fate =
                        if is_free { format!("published as {name}") } else { "withheld".into() };
                    let (noun, taken, holder) =
                        (list.noun(), Json::of(&*item.name), holder.unwrap_or("the runner"));
                    let message =
                        format_args!("{noun} {taken} is {fate}: {holder} has one of that name");
                    member.guest.spec.logger().warn(None, message);
                }
                if !is_free {
                    continue;
                }
                item = Item::new(name.into(), item.guest.clone(), item.definition.clone());
            }
            by_name.insert(item.name.clone(), item.clone());
            merged.push(item);
        }
        merged.extend(built_in.clone());
        *items = merged.into();
    }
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
        }
    }

    pub(crate) fn is_pending(&self) -> bool {
        !matches!(self.status, Status::Listed | Status::Failed(_))
    }
}

impl Item {
    fn new(name: Arc<str>, guest: Option<Arc<str>>, definition: Arc<Definition>) -> Arc<Self> {
        Arc::new(Self { name, guest, own_name: Json::of(&definition.name), definition })
    }

    /// The definition as a client of that era is shown it.
    pub(crate) fn to_json(&self, list: List, modern: bool) -> Json {
        let mut fields = self.definition.fields.clone();
        if is_named(list) {
            fields.set("name", Json::of(&*self.name));
        }
        if self.definition.modern_output && !modern {
            fields.remove("outputSchema");
        }
        fields.to_json()
    }
}

/// Whether its items go by names, which we may change. URIs keep their spelling.
fn is_named(list: List) -> bool {
    list.identifier() == "name"
}
