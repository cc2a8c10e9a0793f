//! Gets a guest's program and its remembered listing, off the I/O thread.

use std::sync::Arc;
use std::time::SystemTime;

use serde_json::json;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::listing::Listing;
use super::{Report, Services, Spec};
use crate::blocking;
use crate::json::Json;
use crate::protocol::List;
use crate::protocol::schema::Definition;
use crate::sandbox::{Entry, LoadError, Program, Source};
use crate::units::Elapsed;

/// A program, which other guests with the same content share for as long as this is held.
pub(super) type Loaded = (Program, Arc<OnceCell<Program>>);

#[derive(Clone)]
pub(super) struct Loader {
    pub spec: Arc<Spec>,
    pub services: Arc<Services>,
    pub report: Arc<dyn Fn(Report) + Send + Sync>,
}

impl Loader {
    /// Finds out what the file is, and reports what the cache knows of it.
    pub(super) async fn identify(&self) -> Result<(Source, Option<Listing>), String> {
        let _reading = self.services.readers.acquire().await;
        let this = self.clone();
        let identified = blocking::run(move || {
            let cache = this.services.engine.cache();
            let source = Source::identify(&this.spec.path, cache, SystemTime::now())?;
            this.check_pin(&source)?;
            let mut listing = this.entry(&source).and_then(|entry| Listing::parse(entry.read()?));
            let distrusted = listing.take_if(|_| this.services.eager);
            match &listing {
                Some(listing) => this.publish(listing),
                None => (this.report)(Report::Starting(distrusted.unwrap_or_default().profile)),
            }
            Ok((source, listing))
        });
        identified.await.map_err(|error| self.describe(&error))
    }

    pub(super) async fn load(self, source: Source) -> Result<Loaded, String> {
        let shared = {
            let mut programs = self.services.programs.lock();
            programs.retain(|_, program| program.strong_count() > 0);
            let known = programs.entry(source.digest.clone()).or_default();
            let shared = known.upgrade().unwrap_or_default();
            *known = Arc::downgrade(&shared);
            shared
        };
        let program = shared.get_or_try_init(|| self.obtain(source)).await;
        // To be compiled the file was read again, and may have changed.
        let program = program.and_then(|it| self.check_pin(&it.source).map(|()| it.clone()));
        Ok((program.map_err(|error| self.describe(&error))?, shared))
    }

    /// Reports a new listing. It is remembered only under a `source`.
    pub(super) async fn update(&self, source: Option<Source>, listing: Listing) {
        let this = self.clone();
        blocking::run(move || {
            if let (Some(entry), Ok(text)) =
                (source.and_then(|it| this.entry(&it)), listing.to_json().load())
            {
                entry.write(&text);
            }
            this.publish(&listing);
        })
        .await;
    }

    /// The granted folders, as MCP's roots.
    pub(super) fn roots(&self) -> Json {
        let root = |path: &str| {
            let mut uri = url::Url::parse("file:///").ok()?;
            uri.set_path(&path.replace('%', "%25"));
            Some(json!({ "uri": uri.as_str() }))
        };
        let folders = self.spec.sandbox.grants.folders.iter();
        Json::of(&folders.filter_map(|folder| root(&folder.guest)).collect::<Vec<_>>())
    }

    async fn obtain(&self, source: Source) -> Result<Program, LoadError> {
        let engine = self.services.engine.clone();
        if let Some(cached) = blocking::run(move || engine.load_cached(&source)).await {
            return cached;
        }
        let _compiling = self.services.compilers.acquire().await;
        (self.report)(Report::Compiling);
        let (engine, path, began) =
            (self.services.engine.clone(), self.spec.path.clone(), Instant::now());
        let program = blocking::run(move || engine.compile(&path)).await?;
        tracing::info!(guest = self.spec.sandbox.name, "compiled in {}", Elapsed(began.elapsed()));
        Ok(program)
    }

    fn publish(&self, listing: &Listing) {
        let (guest, filter) = (&self.spec.sandbox.name, &self.spec.tools);
        let mut lists = List::ALL.map(|list| {
            let vet = |item| {
                Definition::new(list, item)
                    .inspect_err(|problem| tracing::warn!(guest, "withheld {problem}"))
                    .ok()
            };
            listing.lists[list as usize].iter().filter_map(vet).collect::<Vec<_>>()
        });
        let tools = &mut lists[List::Tools as usize];
        for pattern in filter.allow.iter().flatten().chain(&filter.deny) {
            if !tools.iter().any(|tool| pattern.matches(&tool.name)) {
                tracing::warn!(guest, "has no tool that matches `{pattern}`");
            }
        }
        tools.retain(|tool| filter.permits(&tool.name));
        (self.report)(Report::Listed(listing.profile.clone(), lists));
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
