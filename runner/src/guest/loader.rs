//! Gets a guest's program and its remembered listing, off the I/O thread.

use std::io::Read;
use std::sync::Arc;

use enum_map::EnumMap;
use tokio::time::Instant;

use super::lister::Lister;
use super::services::Shared;
use super::{Report, Services, Spec, roots};
use crate::blocking;
use crate::grants::Folder;
use crate::json::{Json, Object};
use crate::packages::{Error, Source};
use crate::protocol::List;
use crate::protocol::schema::Definition;
use crate::sandbox::{Image, LoadError, Made, Program, Settings};
use crate::store::Entry;
use crate::supervisor::{ClientInfo, Listing};
use crate::units::Elapsed;

/// In the key of a remembered listing, so that none is read which may hold a secret.
const MASKED: &str = "masked";

/// A program, which other guests with the same content share for as long as this is held.
pub(super) type Loaded = (Program, Arc<Shared>);

#[derive(Clone)]
pub(super) struct Loader {
    pub spec: Arc<Spec>,
    pub services: Arc<Services>,
    pub report: Arc<dyn Fn(Report) + Send + Sync>,
}

impl Loader {
    /// Finds out what the guest is, fetching it if need be, and reports what the cache knows of it.
    /// What it lists may depend on its client, so that waits until the client has spoken.
    pub(super) async fn identify(&self) -> Result<(Image, Option<Listing>), Error> {
        if let Some(problem) = &self.spec.unmet {
            return Err(Error::Unmet(problem.clone()));
        }
        // A package can take minutes, and would hold up the reading of other guests' files.
        let reading = match self.spec.source {
            Source::File(_) => Some(self.services.readers.acquire().await),
            Source::Package(_) | Source::Remote(_) => None,
        };
        let this = self.clone();
        let identified = blocking::run(move || {
            let image = this.find_image()?;
            // The client has usually spoken by now, which spares a second trip to this thread.
            let listing = this.services.capabilities.initialized().then(|| this.recall(&image));
            Ok::<_, Error>((image, listing))
        });
        let (image, listing) = identified.await?;
        drop(reading);
        if let Some(listing) = listing {
            return Ok((image, listing));
        }
        self.services.capabilities.wait().await;
        let (this, same) = (self.clone(), image.clone());
        Ok((image, blocking::run(move || this.recall(&same)).await))
    }

    /// For a guest that has been identified.
    pub(super) fn client(&self) -> ClientInfo {
        let grants = &self.spec.sandbox.grants;
        let capabilities = self.capabilities();
        let has_folders = !grants.folders.is_empty();
        let client = self.services.roots.borrow();
        ClientInfo {
            capabilities,
            roots: roots::for_guest(client.roots.as_deref().unwrap_or_default(), grants),
            has_folders,
            // A guest that several clients share would keep one's roots, and show them to the next.
            asks_for_roots: !has_folders || (client.is_followed && client.roots.is_none()),
        }
    }

    /// With no `image`, it finds out again what the guest is.
    pub(super) async fn load(self, image: Option<Image>) -> Result<Loaded, Error> {
        let image = match image {
            Some(image) => image,
            None => self.identify().await?.0,
        };
        let shared = {
            let mut programs = self.services.programs.lock();
            programs.retain(|_, program| program.strong_count() > 0);
            let known = programs.entry(image.binary.digest.clone()).or_default();
            let shared = known.upgrade().unwrap_or_default();
            *known = Arc::downgrade(&shared);
            shared
        };
        let program = self.share_or_obtain(&shared, &image).await;
        let program = program.map_err(Error::unloadable(&image.file)).and_then(|program| {
            // To be compiled the file was read again, and may have changed.
            self.spec.check_pin(&program.binary).map(|()| program.for_image(&image))
        });
        Ok((program?, shared))
    }

    /// Reports a new listing. It is remembered only with a `lister`.
    pub(super) async fn update(&self, lister: Option<Lister>, listing: Listing) {
        let this = self.clone();
        blocking::run(move || {
            let listing = this.spec.masking().listing(listing);
            if let Some(lister) = lister {
                this.remember(&lister, &listing);
            }
            this.publish(&listing);
        })
        .await;
    }

    /// Blocks.
    fn find_image(&self) -> Result<Image, Error> {
        let Services { engine, packages, .. } = &*self.services;
        let progress = |step: &str| {
            self.spec.logger().info(step);
            (self.report)(Report::Preparing(step.into()));
        };
        let image = packages.image(&self.spec.source, engine.cache(), &progress)?;
        self.spec.check_pin(&image.binary).map(|()| image)
    }

    /// Reports the listing that the cache has, and returns it if it is to be trusted. Blocks.
    fn recall(&self, image: &Image) -> Option<Listing> {
        let lister = Lister::of_image(image);
        let is_eager = self.services.eager || self.spec.policy.must_start;
        // A remote server changes with no sign here.
        let may_trust = !is_eager && !self.spec.policy.is_remote;
        match self.entry(&lister).and_then(|entry| Listing::parse(entry.read()?)) {
            Some(listing) if may_trust => {
                self.publish(&listing);
                return Some(listing);
            }
            Some(listing) => (self.report)(Report::Starting(listing.profile)),
            // A client has this while the guest makes its slow first start.
            None if may_trust
                && self.services.has_clients
                && let Some(earlier) = self.before_upgrade(&lister) =>
            {
                self.publish(&earlier)
            }
            None => {
                let last = self.last_profile(&lister).and_then(|entry| entry.read());
                let profile = last.and_then(|text| serde_json::from_slice(&text).ok());
                (self.report)(Report::Starting(profile.unwrap_or_default()));
            }
        }
        None
    }

    /// What it last listed, if that was on another release of the runner or of its runtime. Blocks.
    fn before_upgrade(&self, lister: &Lister) -> Option<Listing> {
        let mut text = self.lasting_entry(lister)?.read()?;
        let host = text.split_off(text.len().checked_sub(lister.host.len())?);
        Listing::parse(text).filter(|_| host != lister.host.as_bytes())
    }

    /// Blocks.
    fn remember(&self, lister: &Lister, listing: &Listing) {
        if let (Some(entry), Some(lasting), Ok(text)) =
            (self.entry(lister), self.lasting_entry(lister), listing.to_json().load())
        {
            entry.write(&text[..]);
            lasting.write(text[..].chain(lister.host.as_bytes()));
        }
        let profile = &listing.profile;
        if (profile.instructions.is_some() || !profile.extensions.is_empty())
            && let (Some(entry), Ok(text)) =
                (self.last_profile(lister), serde_json::to_vec(profile))
        {
            entry.write(&text[..]);
        }
    }

    /// A guest with folders can always ask for roots, since outside a call it is told those.
    fn capabilities(&self) -> Json {
        let declared = self.services.capabilities.get().and_then(|it| Object::parse(it).ok());
        let mut declared = declared.unwrap_or_default();
        if !self.spec.sandbox.grants.folders.is_empty() {
            let may_change =
                declared.get("roots").is_some() && self.services.roots.borrow().is_followed;
            let roots = if may_change { r#"{"listChanged":true}"# } else { "{}" };
            declared.set("roots", Json::literal(roots));
        }
        declared.to_json()
    }

    async fn share_or_obtain(&self, shared: &Shared, image: &Image) -> Result<Program, LoadError> {
        let mut shared = shared.lock().await;
        if let Some(program) = &*shared {
            return Ok(program.clone());
        }
        let program = self.obtain(image).await?;
        // If the file has changed since it was identified, this is not the code that others want.
        if program.binary.digest == image.binary.digest {
            *shared = Some(program.clone());
        }
        Ok(program)
    }

    async fn obtain(&self, image: &Image) -> Result<Program, LoadError> {
        let (engine, binary) = (self.services.engine.clone(), image.binary.clone());
        if let Some(cached) = blocking::run(move || engine.load_cached(&binary)).await {
            return cached;
        }
        let _compiling = self.services.compilers.acquire().await;
        (self.report)(match self.services.engine.has_shipped_code(&image.binary) {
            true => Report::Preparing("unpacking its machine code, once".into()),
            false => Report::Compiling,
        });
        let (engine, image, began) = (self.services.engine.clone(), image.clone(), Instant::now());
        let (program, made) = blocking::run(move || engine.make(&image)).await?;
        let took = Elapsed(began.elapsed());
        self.spec.logger().info(match made {
            Made::Compiled => format!("compiled in {took}"),
            Made::Unpacked => format!("unpacked its machine code in {took}"),
            Made::ByAnotherRunner => format!("waited {took} for another runner to compile it"),
        });
        Ok(program)
    }

    fn publish(&self, listing: &Listing) {
        let (logger, filter) = (self.spec.logger(), &self.spec.tools);
        let mut lists = EnumMap::from_fn(|list| {
            let vet = |item| {
                Definition::new(list, item)
                    .inspect_err(|problem| logger.warn(None, format_args!("withheld {problem}")))
                    .ok()
            };
            listing.lists[list].iter().filter_map(vet).collect::<Vec<_>>()
        });
        let tools = &mut lists[List::Tools];
        for warning in filter.unmatched(&tools.iter().map(|tool| &*tool.name).collect::<Vec<_>>()) {
            logger.warn(None, warning);
        }
        let denied = tools.extract_if(.., |tool| !filter.permits(&tool.name));
        let mut denied: Vec<_> = denied.map(|tool| tool.name).collect();
        for tool in tools.extract_if(.., |tool| tool.needs_tasks()) {
            let name = Json::of(&tool.name);
            logger.info(format_args!(
                "withheld tool {name}: it runs only as a task, and tasks are not relayed"
            ));
        }
        let mut profile = listing.profile.clone();
        denied.extend(self.hold_to_lock(&mut profile.instructions, tools));
        // After the lock has had its say, since an update may have marked a tool read-only.
        denied.extend(tools.extract_if(.., |tool| filter.hides(tool)).map(|tool| tool.name));
        (self.report)(Report::Listed { profile, lists, denied });
    }

    /// Gives them the words that runner.lock has. Returns the tools that it lacks, which are taken out.
    fn hold_to_lock(
        &self,
        instructions: &mut Option<String>,
        tools: &mut Vec<Definition>,
    ) -> Vec<String> {
        let Some(locked) = &self.spec.descriptions else { return Vec::new() };
        let offered = self.spec.describe(instructions.as_deref(), tools.iter());
        let Some(warning) = self.spec.unreviewed(&offered) else { return Vec::new() };
        self.spec.logger().warn(None, warning);
        instructions.clone_from(&locked.instructions);
        let mut withheld = Vec::new();
        for tool in std::mem::take(tools) {
            // What is locked has its secrets masked, so a tool that agrees with it is better as it is.
            let agrees = locked.tools.get(&tool.name) == offered.tools.get(&tool.name);
            match locked.impose_on(&tool) {
                Some(_) if agrees => tools.push(tool),
                Some(imposed) => tools.push(imposed),
                None => withheld.push(tool.name),
            }
        }
        withheld
    }

    fn entry(&self, lister: &Lister) -> Option<Entry> {
        // A description may name the local time zone.
        let zone = self.spec.sandbox.machine_zone();
        let key = (lister, &self.spec.sandbox, self.capabilities().load().ok()?, zone);
        Some(self.services.engine.cache()?.entry("tools", (MASKED, key)))
    }

    /// Its key has only plain text, since a release may change what else there is among the settings.
    fn lasting_entry(&self, lister: &Lister) -> Option<Entry> {
        let Settings { name, grants, data, .. } = &self.spec.sandbox;
        let folders: Vec<_> = grants.folders.iter().map(Folder::setting).collect();
        let data = data.as_ref().map(|data| data.path.to_string_lossy());
        let settings = (name, data, folders, &grants.env, &grants.args);
        let key = (&lister.guest, settings, self.capabilities().load().ok()?);
        Some(self.services.engine.cache()?.entry_of_any_version("last-tools", (MASKED, key)))
    }

    /// What it last said of itself, to any kind of client. A greeting that cannot wait for it has this.
    fn last_profile(&self, lister: &Lister) -> Option<Entry> {
        Some(
            self.services
                .engine
                .cache()?
                .entry("profile", (MASKED, &lister.guest, &self.spec.sandbox)),
        )
    }
}
