//! Which tools there are, and whose they are.

use std::collections::HashMap;
use std::sync::Arc;

use super::{names, reading};
use crate::json::Json;
use crate::protocol::schema::Definition;
use crate::supervisor::{Failure, Report};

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
    pub name: String,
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
pub(super) enum Route {
    To(usize, Arc<Tool>),
    /// This guest may yet turn out to have the tool.
    Pending(usize),
    /// It would be this guest's, if the guest could start.
    Failed(Failure),
    Unknown,
}

impl Catalogue {
    /// Where unprefixed names clash, the earlier of `guests` keeps its name.
    pub(super) fn new(guests: impl Iterator<Item = String>, prefixed: bool) -> Self {
        let member = |name| Member { name, status: Status::Starting, definitions: Vec::new() };
        let guests = guests.map(member).collect();
        let definition = Arc::new(reading::tool_definition());
        let built_in = Arc::new(Tool::new(definition.name.clone(), None, definition));
        Self {
            prefixed,
            guests,
            tools: Arc::new([built_in.clone()]),
            by_name: HashMap::new(),
            built_in,
            version: 0,
        }
    }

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

    pub(super) fn update(&mut self, guest: usize, report: Report) {
        let member = &mut self.guests[guest];
        match report {
            Report::Compiling if member.is_pending() => member.status = Status::Compiling,
            Report::Compiling => {}
            // Tools that it once listed stay, so that calling them says what is wrong.
            Report::Failed(failure) => member.status = Status::Failed(failure),
            Report::Tools(definitions) => {
                member.status = Status::Listed;
                member.definitions = definitions.into_iter().map(Arc::new).collect();
                self.merge(guest);
            }
        }
    }

    pub(super) fn route(&self, name: &str) -> Route {
        let found = self.by_name.get(name).and_then(|tool| Some((tool.guest?, tool)));
        if let Some((guest, tool)) = found.filter(|_| self.prefixed) {
            return Route::To(guest, tool.clone());
        }
        let rivals = &self.guests[..found.map_or(self.guests.len(), |(guest, _)| guest)];
        let could_own =
            |member: &Member| !self.prefixed || names::could_publish(&member.name, name);
        if let Some(guest) =
            rivals.iter().position(|member| member.is_pending() && could_own(member))
        {
            return Route::Pending(guest);
        } else if let Some((guest, tool)) = found {
            return Route::To(guest, tool.clone());
        }
        let failed = self.guests.iter().find_map(|member| match &member.status {
            Status::Failed(failure) if self.prefixed && could_own(member) => Some(failure.clone()),
            _ => None,
        });
        failed.map_or(Route::Unknown, Route::Failed)
    }

    /// Clashes are logged only if they involve `changed`, so that each is logged once.
    fn merge(&mut self, changed: usize) {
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
                    if changed == guest || Some(changed) == holder.guest {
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
