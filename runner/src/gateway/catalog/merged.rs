//! Which tools, prompts and resources there are, and whose they are.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use enum_map::EnumMap;
use parking_lot::Mutex;
use serde_json::{Map, Value};

use super::addresses::{self, Links};
use super::member::{Item, Member, Status, is_named};
use crate::gateway::methods::artifacts;
use crate::guest::{Masking, Report};
use crate::json::Json;
use crate::protocol::schema::Definition;
use crate::protocol::{List, names};
use crate::supervisor::Failure;

/// The lists of all guests, merged. The result does not depend on the order of the reports.
pub(crate) struct Catalog {
    prefixed: bool,
    guests: Vec<Member>,
    tables: EnumMap<List, Table>,
    /// The guest that each view's own URI leads to. A view need not be among the resources.
    pub(super) views: HashMap<String, Arc<str>>,
    /// The tools that views may call, by their guests' own names for them: a view knows no prefix.
    tools_of_views: HashMap<String, Vec<Arc<Item>>>,
    pub(super) links: Mutex<Links>,
    /// How many guests have resources. With fewer than two, no URI can lead to the wrong one.
    pub(super) with_resources: usize,
    /// Until a client has seen it, a guest's first listing is not a change.
    pub(crate) is_observed: bool,
}

/// One list as clients see it.
#[derive(Default)]
struct Table {
    items: Arc<Vec<Arc<Item>>>,
    by_name: HashMap<Arc<str>, Arc<Item>>,
    built_in: Option<Arc<Item>>,
    /// Goes up with each change.
    version: u64,
}

/// Where a request should go.
pub(crate) enum Route<'a> {
    To(&'a Member, &'a Item),
    /// Likewise, unless a guest that sorts earlier and is still starting has one of that name.
    Contested(&'a Member, &'a Item),
    /// This guest may yet turn out to have it.
    Pending(&'a Member),
    /// It would be this guest's, if the guest could start.
    Failed(&'a Member, &'a Failure),
    /// Several apps have a tool of this name.
    Ambiguous(&'a [Arc<Item>]),
    Unknown,
}

impl Catalog {
    pub(crate) fn new(prefixed: bool) -> Self {
        let mut catalog = Self {
            prefixed,
            guests: Vec::new(),
            tables: Default::default(),
            views: HashMap::new(),
            tools_of_views: HashMap::new(),
            links: Mutex::default(),
            with_resources: 0,
            is_observed: false,
        };
        for (list, definition) in artifacts::definitions() {
            let item = Item::new(definition.name.as_str().into(), None, definition.into());
            catalog.tables[list].built_in = Some(item.into());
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

    /// Puts back a member that was replaced, with the items that it had. Returns its replacement.
    pub(crate) fn restore(&mut self, member: Member) -> Option<Member> {
        let replacement = self.insert(member);
        self.merge_all(None, true);
        replacement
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

    pub(crate) fn list(&self, list: List) -> Arc<Vec<Arc<Item>>> {
        self.tables[list].items.clone()
    }

    /// By its published name, or by the name that a view knows a tool by.
    pub(crate) fn find(&self, list: List, name: &str) -> Option<&Arc<Item>> {
        self.tables[list].by_name.get(name).or_else(|| match self.known_to_views(list, name) {
            [only] => Some(only),
            _ => None,
        })
    }

    pub(crate) fn owner(&self, item: &Item) -> Option<&Member> {
        self.member(item.guest.as_ref()?)
    }

    pub(crate) fn member(&self, name: &str) -> Option<&Member> {
        Some(&self.guests[self.guests.binary_search_by(|member| (*member.name).cmp(name)).ok()?])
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

    pub(crate) fn has_apps(&self) -> bool {
        !self.views.is_empty()
    }

    /// Those of all guests. Where two give settings for one, the earlier guest's stand.
    pub(crate) fn extensions(&self) -> Map<String, Value> {
        self.guests.iter().rev().flat_map(|member| member.profile.extensions.clone()).collect()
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
            Report::Preparing(_) | Report::Compiling | Report::Notice(_) | Report::NeedsItsData => {
            }
            // What it once listed stays, so that asking for it says what is wrong.
            Report::Failed(failure) => member.status = Status::Failed(failure),
            Report::Listed { profile, lists, denied } => {
                let (guest, is_change) =
                    (member.name.clone(), self.is_observed || !member.is_pending());
                (member.status, member.profile, member.denied) = (Status::Listed, profile, denied);
                let mut addressed = lists[List::Resources].iter().chain(&lists[List::Templates]);
                member.has_disguised_uris =
                    addressed.any(|definition| Masking::has_stand_in(&definition.name));
                let was_empty = member.lists.values().all(Vec::is_empty);
                for (list, definitions) in lists {
                    let publish = |definition: Definition| {
                        let name = match self.prefixed && is_named(list) {
                            true => names::published(&guest, &definition.name),
                            false => definition.name.clone(),
                        };
                        Arc::new(Item::new(name.into(), Some(guest.clone()), definition.into()))
                    };
                    member.lists[list] = definitions.into_iter().map(publish).collect();
                }
                if is_change || !was_empty || !self.try_to_slot_in(&guest) {
                    self.merge_all(Some(&guest), is_change);
                }
            }
        }
    }

    /// Whether a guest that is still starting could have a tool or a prompt of this name.
    pub(crate) fn could_come(&self, list: List, name: &str) -> bool {
        matches!(self.route(list, name), Route::Pending(_))
    }

    pub(crate) fn is_unknown(&self, list: List, name: &str) -> bool {
        matches!(self.route(list, name), Route::Unknown)
    }

    /// For a tool or a prompt.
    pub(crate) fn route(&self, list: List, name: &str) -> Route<'_> {
        let found = self.find(list, name).and_then(|item| Some((self.owner(item)?, item)));
        let is_bare = self.prefixed && list == List::Tools && !names::has_prefix(name);
        // A name with a prefix can be no other guest's.
        if let Some((member, item)) = found.filter(|_| self.prefixed && !is_bare) {
            return Route::To(member, item);
        }
        let could_take = |other: &&Member| match (self.prefixed, found) {
            // Any guest may turn out to be an app, whose views call its tools with no prefix.
            (true, _) if is_bare => true,
            (true, _) => names::could_publish(&other.name, name),
            (false, Some((owner, _))) => other.name < owner.name,
            (false, None) => true,
        };
        let rival = self.guests.iter().filter(|member| member.is_pending()).find(could_take);
        match (found, rival) {
            (Some((member, item)), None) => return Route::To(member, item),
            (Some((member, item)), Some(_)) => return Route::Contested(member, item),
            (None, Some(member)) => return Route::Pending(member),
            (None, None) => {}
        }
        if let several @ [_, _, ..] = self.known_to_views(list, name) {
            return Route::Ambiguous(several);
        }
        let failed =
            self.guests.iter().filter(could_take).find_map(|member| match &member.status {
                Status::Failed(failure) if self.prefixed && !is_bare => {
                    Some(Route::Failed(member, failure))
                }
                _ => None,
            });
        failed.unwrap_or(Route::Unknown)
    }

    fn known_to_views(&self, list: List, name: &str) -> &[Arc<Item>] {
        self.tools_of_views.get(name).filter(|_| list == List::Tools).map_or(&[], Vec::as_slice)
    }

    /// Publishes the items of a guest that had none, unless they could affect another's. Merging
    /// all lists again as each guest starts would take time in the square of their number.
    fn try_to_slot_in(&mut self, guest: &str) -> bool {
        let Some(member) = self.member(guest) else { return false };
        let is_free = |list| {
            let mut names = HashSet::new();
            let mut items = member.lists[list].iter();
            items.all(|item| self.find(list, &item.name).is_none() && names.insert(&item.name))
        };
        if self.has_apps() || member.has_views() || !List::ALL.into_iter().all(is_free) {
            return false;
        }
        for (list, new) in member.lists.clone().into_iter().filter(|(_, new)| !new.is_empty()) {
            let Table { items, by_name, .. } = &mut self.tables[list];
            by_name.extend(new.iter().map(|item| (item.name.clone(), item.clone())));
            let at =
                items.partition_point(|item| item.guest.as_deref().is_some_and(|it| it < guest));
            Arc::make_mut(items).splice(at..at, new);
        }
        self.count_resources();
        true
    }

    fn count_resources(&mut self) {
        self.with_resources = self.guests.iter().filter(|member| member.has_resources()).count();
    }

    fn merge_all(&mut self, changed: Option<&str>, is_change: bool) {
        let earlier = EnumMap::from_fn(|list| self.list(list));
        for list in List::ALL {
            self.merge(list, changed);
        }
        self.count_resources();
        self.merge_views();
        for (list, before) in earlier {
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
                let name = match is_named(list) {
                    true => names::published(&member.name, &item.definition.name),
                    false => addresses::qualified(&item.definition.name, &member.name),
                };
                let is_free = holder != Some(&member.name) && !by_name.contains_key(&*name);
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
                item = Item::new(name.into(), item.guest.clone(), item.definition.clone()).into();
            }
            by_name.insert(item.name.clone(), item.clone());
            merged.push(item);
        }
        merged.extend(built_in.clone());
        *items = merged.into();
    }

    /// Settles whose each view is, once the lists have been merged.
    fn merge_views(&mut self) {
        self.views.clear();
        self.tools_of_views.clear();
        let apps = self.guests.iter().filter(|member| member.has_views());
        let apps: HashSet<_> = apps.map(|member| member.name.clone()).collect();
        if apps.is_empty() {
            return;
        }
        let mut tools = self.list(List::Tools).to_vec();
        for tool in &mut tools {
            let Some(guest) = tool.guest.clone().filter(|guest| apps.contains(guest)) else {
                continue;
            };
            let definition = tool.definition.clone();
            for uri in &definition.views.uris {
                let lister = self.find(List::Resources, uri).and_then(|item| item.guest.clone());
                let owner =
                    self.views.entry(uri.clone()).or_insert(lister.unwrap_or(guest.clone()));
                if *owner != guest {
                    Arc::make_mut(tool).taken_views.push(uri.clone());
                }
            }
            if definition.views.is_for_views {
                self.tools_of_views.entry(definition.name.clone()).or_default().push(tool.clone());
            }
        }
        self.tables[List::Tools].items = tools.into();
        // A view whose own tool is denied must not reach another app's of the same name.
        for app in self.guests.iter().filter(|member| apps.contains(&member.name)) {
            for name in &app.denied {
                self.tools_of_views.remove(name);
            }
        }
    }
}
