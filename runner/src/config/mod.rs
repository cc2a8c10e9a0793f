//! From what the user typed to the plain settings that the other modules take.

mod draft;
mod edit;
mod file;
mod flags;
mod guard;
mod http;
mod keys;
mod paths;
mod plan;
mod watch;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub(crate) use self::http::HttpOptions;
use clap::Args;
pub(crate) use draft::parse_pipe;
pub(crate) use edit::{Added, Editor};
pub(crate) use flags::GuestFlags;
pub(crate) use guard::Trusted;
pub(crate) use paths::{expand_home, map_path_in};
pub(crate) use plan::{Plan, Selection};
use tracing::level_filters::LevelFilter;
pub(crate) use watch::{Changes, Watch};

use crate::artifact::{Limits, Store};
use crate::gateway::{self, Gateway, MIN_LINE, Wanted};
use crate::metrics::Metrics;
use crate::packages::{APP, Packages, Source};
use crate::sandbox::{Cache, Engine, Mode};
use crate::supervisor::{Seats, Services};
use crate::transport::http::Hub;
use crate::units::{Size, parse_duration};
use crate::{log, platform, transport};

/// Who the guests are run for.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    /// A client, which can learn of failures only from the log.
    Server { prefixed: bool, watches: bool },
    /// A command, which prints them.
    Command { prefixed: bool },
    /// A command that must see them start, whatever the cache remembers.
    Trial,
}

/// Which guests to serve, and how.
#[derive(Args)]
pub(crate) struct Guests {
    /// Guests: npm:NAME, .wasm files, folders of them, or patterns [default: those that were added]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,

    /// Publish tools under their own names, not as GUEST__TOOL
    #[arg(long)]
    pub no_prefix: bool,

    #[command(flatten)]
    pub options: Options,
}

/// The options of every command that runs guests.
#[derive(Args)]
pub(crate) struct Options {
    #[command(flatten)]
    flags: GuestFlags,

    /// The longest line sent to the client; larger results become links. `off` sends them whole
    #[arg(long, value_name = "SIZE", default_value = "1MB", value_parser = parse_inline, help_heading = "Storage")]
    max_inline: u64,

    #[command(flatten)]
    pub folders: Folders,

    #[command(flatten)]
    artifact_dir: ArtifactDir,

    /// Remove the oldest artifacts to stay under this
    #[arg(long, value_name = "SIZE", default_value = "4GiB", help_heading = "Storage")]
    artifact_quota: Size,

    /// How long an artifact can be read
    #[arg(long, value_name = "TIME", default_value = "7days", value_parser = parse_duration, help_heading = "Storage")]
    artifact_expiry: Duration,

    /// Log to one size-rotated file per guest in this folder, instead of stderr
    #[arg(long, value_name = "DIR", help_heading = "Logging")]
    log_dir: Option<PathBuf>,

    /// How log lines are written
    #[arg(long, value_name = "FORMAT", default_value = "text", help_heading = "Logging")]
    log_format: log::Format,

    /// off, error, warn or info; guests' own lines are info [default: info for serve or with --log-dir, else off]
    #[arg(long, value_name = "LEVEL", help_heading = "Logging")]
    log_level: Option<LevelFilter>,
}

/// Where the cache is, and where packages and their data are.
#[derive(Args)]
pub(crate) struct Folders {
    #[command(flatten)]
    pub cache: CacheDir,

    /// Where packages, their runtime and their own data are kept [default: the user's local data folder]
    #[arg(long, value_name = "DIR", help_heading = "Storage")]
    data_dir: Option<PathBuf>,
}

/// Where the cache is.
#[derive(Args)]
pub(crate) struct CacheDir {
    /// Where compiled code and tool lists are kept [default: the user's cache folder]
    #[arg(long, value_name = "DIR", help_heading = "Storage")]
    cache_dir: Option<PathBuf>,
}

/// Where artifacts are.
#[derive(Args)]
pub(crate) struct ArtifactDir {
    /// Where large results are kept [default: the user's local data folder]
    #[arg(long, value_name = "DIR", global = true, help_heading = "Storage")]
    artifact_dir: Option<PathBuf>,
}

impl ArtifactDir {
    /// The store, to look at or prune but not to add to.
    pub(crate) fn store(&self) -> io::Result<Store> {
        Store::new(&self.path(), Limits { quota: 0, expiry: Duration::ZERO })
    }

    fn path(&self) -> PathBuf {
        let default = || {
            dirs::data_local_dir().unwrap_or_else(std::env::temp_dir).join(APP).join("artifacts")
        };
        self.artifact_dir.as_deref().map_or_else(default, expand_home)
    }
}

impl Options {
    /// `default` is the level for a log on stderr, if none was asked for.
    pub(crate) fn log(&self, default: LevelFilter) -> log::Settings {
        let default = if self.log_dir.is_some() { LevelFilter::INFO } else { default };
        let dir = self.log_dir.as_deref().map(expand_home);
        log::Settings { level: self.log_level.unwrap_or(default), format: self.log_format, dir }
    }

    pub(crate) fn directs_log(&self) -> bool {
        self.log_dir.is_some()
            || self.log_level.is_some()
            || matches!(self.log_format, log::Format::Json)
    }

    pub(crate) fn config(&self) -> Option<&Path> {
        self.flags.config.as_deref()
    }

    pub(crate) fn has_settings(&self) -> bool {
        !self.flags.unscoped.is_empty() || !self.flags.scoped.is_empty()
    }

    /// Whether the settings can be applied to this guest. Blocks.
    pub(crate) fn check_flags(&self, name: &str, source: &Source) -> Result<(), String> {
        let guest = paths::Named { name: name.into(), source: source.clone(), sha256: None };
        draft::Draft::new(&guest, self.flags.unscoped.iter())?.spec.unmet.map_or(Ok(()), Err)
    }

    /// Blocks.
    pub(crate) fn plan(&self, selection: Selection<'_>) -> Result<Plan, String> {
        self.flags.plan(selection, self.trusted())
    }

    /// Likewise, but a guest whose settings cannot be met is kept, to fail by itself. No guest may
    /// write to `tokens` either.
    pub(crate) fn plan_to_serve(
        &self,
        selection: Selection<'_>,
        tokens: Option<Trusted>,
    ) -> Result<Plan, String> {
        self.flags.plan_to_serve(selection, self.trusted().into_iter().chain(tokens).collect())
    }

    /// Where it keeps things.
    fn trusted(&self) -> Vec<Trusted> {
        let mut own = self.folders.trusted();
        own.push(Trusted::tree(&self.artifact_dir.path(), "the artifacts"));
        own.extend(self.log_dir.iter().map(|dir| Trusted::file(&expand_home(dir), "the logs")));
        own
    }

    pub(crate) fn start(&self, guests: Vec<Wanted>, role: Role) -> io::Result<Arc<Gateway>> {
        let (services, settings) = self.prepare(role)?;
        Ok(Gateway::start(guests, services.into(), settings))
    }

    pub(crate) fn start_hub(
        &self,
        guests: Vec<Wanted>,
        role: Role,
        http: &HttpOptions,
        settings: transport::http::Settings,
    ) -> io::Result<Arc<Hub>> {
        let (tokens, (mut services, mut presentation)) =
            (http.tokens().map_err(io::Error::other)?, self.prepare(role)?);
        for token in tokens.iter().flatten() {
            for name in token
                .guests
                .iter()
                .flatten()
                .filter(|name| !guests.iter().any(|it| it.spec.sandbox.name == **name))
            {
                tracing::warn!(
                    "the token {} names the guest `{name}`, which is not served",
                    token.name
                );
            }
        }
        (services.seats, services.metrics) =
            (Some(Seats::new(http.max_instances)), Some(Metrics::new()));
        match presentation.artifacts.shared_key() {
            Ok(key) => presentation.key = key,
            Err(error) => tracing::warn!(
                "the artifact folder cannot be written ({error}), so other replicas will refuse this one's requestState"
            ),
        }
        Ok(Hub::start(guests, tokens, services.into(), presentation, settings))
    }

    pub(crate) fn prepare(&self, role: Role) -> io::Result<(Services, gateway::Settings)> {
        let (prefixed, log_failures, eager) = match role {
            // A guest that is only on disk could not go on serving once its file is broken.
            Role::Server { prefixed, watches } => (prefixed, true, watches),
            Role::Command { prefixed } => (prefixed, false, false),
            Role::Trial => (true, false, true),
        };
        platform::raise_file_limit();
        let limits = Limits { quota: self.artifact_quota.0, expiry: self.artifact_expiry };
        let artifacts = Arc::new(Store::new(&self.artifact_dir.path(), limits)?);
        let (engine, spill) =
            (Engine::new(Mode::Serve, self.folders.cache.open())?, artifacts.clone());
        let settings = gateway::Settings {
            prefixed,
            max_line: self.max_inline,
            artifacts,
            log_failures,
            key: rand::random(),
            tenant: None,
        };
        let (packages, scratch) = (self.folders.packages(), Arc::new(move || spill.scratch()));
        Ok((Services::new(engine, packages, scratch, eager), settings))
    }
}

impl Folders {
    pub(crate) fn packages(&self) -> Packages {
        Packages::new(self.data_dir.as_deref().map(expand_home), self.cache.path())
    }

    /// The user's own too, which another runner would trust even if this one does not.
    pub(crate) fn trusted(&self) -> Vec<Trusted> {
        let (given, usual) = (self.packages(), Packages::new(None, None));
        let folders = given.folders().chain(usual.folders());
        let folders = folders.map(|(folder, what)| Trusted::tree(&folder, what));
        self.cache.trusted().into_iter().chain(folders).collect()
    }

    /// The data folder, if it was not given and this environment has moved it. A client may start
    /// us without that environment.
    pub(crate) fn moved_data_dir(&self) -> Option<PathBuf> {
        let is_moved = self.data_dir.is_none() && std::env::var_os("XDG_DATA_HOME").is_some();
        Some(dirs::data_local_dir().filter(|_| is_moved)?.join(APP))
    }
}

impl CacheDir {
    /// Without a cache everything still works, only slower.
    pub(crate) fn open(&self) -> Option<Cache> {
        let opened = self.path().ok_or("there is no home folder".into()).and_then(|dir| {
            Cache::open(&dir).map_err(|error| format!("{} cannot be used: {error}", dir.display()))
        });
        opened
            .inspect_err(|why| {
                tracing::warn!("running with no cache, since {why}; set --cache-dir")
            })
            .ok()
    }

    fn trusted(&self) -> Vec<Trusted> {
        let dirs = [self.path(), Self { cache_dir: None }.path()].into_iter().flatten();
        dirs.map(|dir| Trusted::tree(&Cache::folder(&dir), "the cache of compiled code")).collect()
    }

    pub(crate) fn path(&self) -> Option<PathBuf> {
        self.cache_dir.as_deref().map(expand_home).or_else(|| Some(dirs::cache_dir()?.join(APP)))
    }
}

fn parse_inline(text: &str) -> Result<u64, String> {
    if text == "off" {
        return Ok(1 << 60);
    }
    let size = text.parse::<Size>().ok().filter(|size| size.0 >= MIN_LINE);
    size.map(|size| size.0).ok_or(format!("expected off, or a size of at least {}", Size(MIN_LINE)))
}
