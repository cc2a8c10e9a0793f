//! Which tools there are, and whose they are.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use super::{names, reading};
use crate::json::Json;
use crate::protocol::schema::Definition;
use crate::supervisor::{Failure, Guest, Report};

/// The tools of all guests, merged. The result does not depend on the order of the reports.
pub(crate) struct Catalogue {
    prefixed: bool,
    guests: Vec<Member>,
    tools: Arc<[Arc<Tool>]>,
    by_name: HashMap<String, Arc<Tool>>,
    built_in: Arc<Tool>,
    /// Goes up whenever `tools` changes.
    version: u64,
}

/// A guest, and what is known of it.
pub(crate) struct Member {
    /// Tells it from other versions of the same guest.
    pub(super) id: u64,
    pub name: String,
    pub(super) guest: Guest,
    pub(super) fingerprint: u64,
    /// How long a call may wait for it to list its tools.
    pub(super) patience: Duration,
    pub status: Status,
    definitions: Vec<Arc<Definition>>,
}

#[derive(Clone)]
pub(crate) enum Status {
    Starting,
    Compiling,
    Listed,
    Failed(Failure),
}

/// A published tool.
pub(crate) struct Tool {
    pub name: String,
    /// `None` for the runner's own.
    pub guest: Option<usize>,
    /// The guest's own name for it.
    pub own_name: Json,
    pub definition: Arc<Definition>,
}

/// Where a call should go.
pub(super) enum Route<'a> {
    To(&'a Member, &'a Tool),
    /// Likewise, unless a guest that sorts earlier and is still starting has one of that name.
    Contested(&'a Member, &'a Tool),
    /// This guest may yet turn out to have the tool.
    Pending(&'a Member),
    /// It would be this guest's, if the guest could start.
    Failed(&'a Failure),
    Unknown,
}

impl Catalogue {
    pub(super) fn new(prefixed: bool) -> Self {
        let definition = Arc::new(reading::tool_definition());
        let built_in = Arc::new(Tool::new(definition.name.clone(), None, definition));
        let tools = Arc::new([built_in.clone()]);
        Self { prefixed, guests: Vec::new(), tools, by_name: HashMap::new(), built_in, version: 0 }
    }

    /// Returns the member that it replaces. Its tools appear with its next report, which must
    /// follow at once if any tools have been published.
    pub(super) fn insert(&mut self, member: Member) -> Option<Member> {
        match self.guests.binary_search_by(|other| other.name.cmp(&member.name)) {
            Ok(index) => Some(std::mem::replace(&mut self.guests[index], member)),
            Err(index) => {
                self.guests.insert(index, member);
                None
            }
        }
    }

    pub(super) fn remove_unless(&mut self, keep: impl Fn(&Member) -> bool) -> Vec<Member> {
        let removed: Vec<_> = self.guests.extract_if(.., |member| !keep(member)).collect();
        if !removed.is_empty() {
            self.merge(None);
        }
        removed
    }

    /// Sorted by name. Where unprefixed tool names clash, the earlier guest keeps its name.
    pub(crate) fn guests(&self) -> &[Member] {
        &self.guests
    }

    pub(crate) fn tools(&self) -> Arc<[Arc<Tool>]> {
        self.tools.clone()
    }

    pub(super) fn has_output_schema(&self, name: &str) -> bool {
        self.by_name
            .get(name)
            .is_some_and(|tool| tool.definition.fields.get("outputSchema").is_some())
    }

    pub(super) fn version(&self) -> u64 {
        self.version
    }

    /// Whether every guest has listed its tools, or failed to.
    pub(crate) fn is_complete(&self) -> bool {
        !self.guests.iter().any(Member::is_pending)
    }

    /// A report from a guest that is not a member is ignored.
    pub(super) fn update(&mut self, id: u64, report: Report) {
        let Some(guest) = self.guests.iter().position(|member| member.id == id) else { return };
        let member = &mut self.guests[guest];
        match report {
            Report::Compiling if member.is_pending() => member.status = Status::Compiling,
            Report::Compiling => {}
            // Tools that it once listed stay, so that calling them says what is wrong.
            Report::Failed(failure) => member.status = Status::Failed(failure),
            Report::Tools(definitions) => {
                member.status = Status::Listed;
                member.definitions = definitions.into_iter().map(Arc::new).collect();
                self.merge(Some(guest));
            }
        }
    }

    pub(super) fn route(&self, name: &str) -> Route<'_> {
        let found = self.by_name.get(name).and_then(|tool| Some((tool.guest?, tool)));
        let could_own =
            |member: &&Member| !self.prefixed || names::could_publish(&member.name, name);
        let rivals = match found {
            Some(_) if self.prefixed => &[],
            Some((guest, _)) => &self.guests[..guest],
            None => &self.guests[..],
        };
        match (found, rivals.iter().filter(|member| member.is_pending()).find(could_own)) {
            (Some((guest, tool)), None) => return Route::To(&self.guests[guest], tool),
            (Some((guest, tool)), Some(_)) => return Route::Contested(&self.guests[guest], tool),
            (None, Some(member)) => return Route::Pending(member),
            (None, None) => {}
        }
        let failed = self.guests.iter().filter(could_own).find_map(|member| match &member.status {
            Status::Failed(failure) if self.prefixed => Some(failure),
            _ => None,
        });
        failed.map_or(Route::Unknown, Route::Failed)
    }

    /// Clashes are logged only if they involve `changed`, so that each is logged once.
    fn merge(&mut self, changed: Option<usize>) {
        let mut tools = Vec::new();
        self.by_name = HashMap::from([(self.built_in.name.clone(), self.built_in.clone())]);
        for (guest, member) in self.guests.iter().enumerate() {
            for definition in &member.definitions {
                let own = Some(definition.name.clone()).filter(|_| !self.prefixed);
                let mut name =
                    own.unwrap_or_else(|| names::published(&member.name, &definition.name));
                if let Some(holder) = self.by_name.get(&name) {
                    let taken = Json::of(&name);
                    name = names::published(&member.name, &definition.name);
                    let is_free = holder.guest != Some(guest) && !self.by_name.contains_key(&name);
                    if changed.is_some() && [Some(guest), holder.guest].contains(&changed) {
                        let holder = holder.guest.map_or("the runner", |it| &self.guests[it].name);
                        let fate = if is_free {
                            format!("published as {name}")
                        } else {
                            "withheld".into()
                        };
                        tracing::warn!(
                            guest = member.name,
                            "tool {taken} is {fate}: {holder} has one of that name"
                        );
                    }
                    if !is_free {
                        continue;
                    }
                }
                let tool = Arc::new(Tool::new(name.clone(), Some(guest), definition.clone()));
                self.by_name.insert(name, tool.clone());
                tools.push(tool);
            }
        }
        tools.push(self.built_in.clone());
        self.tools = tools.into();
        self.version += 1;
    }
}

impl Member {
    pub(super) fn new(
        id: u64,
        name: String,
        guest: Guest,
        fingerprint: u64,
        patience: Duration,
    ) -> Self {
        Self {
            id,
            name,
            guest,
            fingerprint,
            patience,
            status: Status::Starting,
            definitions: Vec::new(),
        }
    }

    pub(crate) fn is_pending(&self) -> bool {
        matches!(self.status, Status::Starting | Status::Compiling)
    }
}

impl Tool {
    fn new(name: String, guest: Option<usize>, definition: Arc<Definition>) -> Self {
        Self { name, guest, own_name: Json::of(&definition.name), definition }
    }

    /// The definition as a client of that era is shown it.
    pub(crate) fn to_json(&self, modern: bool) -> Json {
        let mut fields = self.definition.fields.clone().with("name", Json::of(&self.name));
        if self.definition.modern_output && !modern {
            fields.remove("outputSchema");
        }
        fields.to_json()
    }
}
