//! Gets a guest's program and its remembered tool list, off the I/O thread.

use std::sync::Arc;

use tokio::time::Instant;

use super::{Report, Services, Spec};
use crate::blocking;
use crate::json::{Json, Object};
use crate::protocol::schema::Definition;
use crate::sandbox::{Entry, LoadError, Program, Source};
use crate::units::Elapsed;

/// What is worth knowing about a guest before it is started.
#[derive(Clone)]
pub(super) struct Listing {
    pub tools: Vec<Json>,
    pub is_legacy: bool,
}

#[derive(Clone)]
pub(super) struct Loader {
    pub spec: Arc<Spec>,
    pub services: Arc<Services>,
    pub report: Arc<dyn Fn(Report) + Send + Sync>,
}

impl Loader {
    /// Reads the file and, if the cache has its tools, reports them.
    pub(super) async fn identify(&self) -> Result<(Source, Option<Listing>), String> {
        let _reading = self.services.readers.acquire().await;
        let this = self.clone();
        let identified = blocking::run(move || {
            let (source, _) = Source::read(&this.spec.path)?;
            this.check_pin(&source)?;
            let listing = this
                .entry(&source)
                .filter(|_| !this.services.eager)
                .and_then(|entry| Listing::parse(entry.read()?));
            listing.iter().for_each(|listing| this.publish(listing));
            Ok((source, listing))
        });
        identified.await.map_err(|error| self.describe(&error))
    }

    pub(super) async fn load(self, source: Source) -> Result<Program, String> {
        let engine = self.services.engine.clone();
        if let Some(cached) = blocking::run(move || engine.load_cached(&source)).await {
            return cached.map_err(|error| self.describe(&error));
        }
        let _compiling = self.services.compilers.acquire().await;
        (self.report)(Report::Compiling);
        let (engine, path, began) =
            (self.services.engine.clone(), self.spec.path.clone(), Instant::now());
        let program = blocking::run(move || engine.compile(&path)).await;
        // The file was read again, and may have changed.
        let program = program
            .and_then(|it| self.check_pin(&it.source).map(|()| it))
            .map_err(|error| self.describe(&error))?;
        tracing::info!(guest = self.spec.sandbox.name, "compiled in {}", Elapsed(began.elapsed()));
        Ok(program)
    }

    /// Remembers a new listing, and reports it.
    pub(super) async fn update(&self, source: Source, listing: Listing) {
        let this = self.clone();
        blocking::run(move || {
            if let (Some(entry), Ok(text)) = (this.entry(&source), listing.to_json().load()) {
                entry.write(&text);
            }
            this.publish(&listing);
        })
        .await;
    }

    fn publish(&self, listing: &Listing) {
        let guest = &self.spec.sandbox.name;
        let vet = |tool| match Definition::new(tool) {
            Ok(definition) => Some(definition),
            Err(problem) => {
                tracing::warn!(guest, "withheld {problem}");
                None
            }
        };
        let (mut tools, filter): (Vec<_>, _) =
            (listing.tools.iter().filter_map(vet).collect(), &self.spec.tools);
        for pattern in filter.allow.iter().flatten().chain(&filter.deny) {
            if !tools.iter().any(|tool| pattern.matches(&tool.name)) {
                tracing::warn!(guest, "has no tool that matches `{pattern}`");
            }
        }
        tools.retain(|tool| filter.permits(&tool.name));
        (self.report)(Report::Tools(tools));
    }

    fn check_pin(&self, source: &Source) -> Result<(), LoadError> {
        source.check_pin(self.spec.pin.as_deref())
    }

    fn entry(&self, source: &Source) -> Option<Entry> {
        Some(self.services.engine.cache()?.entry("tools", (&source.digest, &self.spec.sandbox)))
    }

    fn describe(&self, error: &LoadError) -> String {
        format!("{} {error}", self.spec.path.display())
    }
}

impl Listing {
    pub(super) fn is_same(&self, other: &Self) -> bool {
        let text = |tool: &Json| tool.load().ok();
        self.is_legacy == other.is_legacy
            && self.tools.iter().map(text).eq(other.tools.iter().map(text))
    }

    fn to_json(&self) -> Json {
        let listing = Object::default().with("legacy", Json::of(&self.is_legacy));
        listing.with("tools", Json::array(&self.tools)).to_json()
    }

    fn parse(text: Vec<u8>) -> Option<Self> {
        let listing = Object::parse(&Json::Memory(text.into())).ok()?;
        let tools: Vec<_> =
            listing.get("tools")?.elements().ok()?.collect::<Result<_, _>>().ok()?;
        // With nothing to call, the guest would never be started, and its list never refreshed.
        (!tools.is_empty()).then_some(Self { tools, is_legacy: listing.get_as("legacy")? })
    }
}
