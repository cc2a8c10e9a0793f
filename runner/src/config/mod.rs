//! From what the user typed to the plain settings that the other modules take.

mod draft;
mod file;
mod flags;
mod guard;
mod keys;
mod paths;
mod plan;
mod text_file;
mod watch;

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use clap::Args;
pub(crate) use draft::parse_pipe;
pub(crate) use flags::GuestFlags;
pub(crate) use guard::Trusted;
pub(crate) use paths::expand_home;
pub(crate) use plan::{Plan, Selection};
use tracing::level_filters::LevelFilter;
pub(crate) use watch::{Changes, Watch};

use crate::artifact::{Limits, Store};
use crate::gateway::{self, Gateway, MIN_LINE, Wanted};
use crate::sandbox::{Cache, Engine, Mode, Storage};
use crate::supervisor::Services;
use crate::units::{Size, parse_duration};
use crate::{log, platform};

/// The name of our folders among those of the user's other programs.
const APP: &str = "wasi-mcp-runner";

/// Who the guests are run for.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    /// A client, which can learn of failures only from the log.
    Server { prefixed: bool, watches: bool },
    /// A command, which prints them.
    Command { prefixed: bool },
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
    cache_dir: CacheDir,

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

    #[arg(skip)]
    artifacts: OnceLock<Arc<Store>>,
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

    /// Blocks.
    pub(crate) fn plan(&self, selection: Selection<'_>) -> Result<Plan, String> {
        let mut own = self.cache_dir.trusted();
        own.push(Trusted::tree(&self.artifact_dir.path(), "the artifacts"));
        own.extend(self.log_dir.iter().map(|dir| Trusted::file(&expand_home(dir), "the logs")));
        let mut plan = self.flags.plan(selection, own)?;
        let artifacts = self.artifacts().map_err(|error| error.to_string())?;
        plan.specs
            .iter_mut()
            .for_each(|spec| spec.sandbox.storage = Storage::Store(artifacts.clone()));
        Ok(plan)
    }

    pub(crate) fn start(&self, guests: Vec<Wanted>, role: Role) -> io::Result<Arc<Gateway>> {
        let (prefixed, log_failures, eager) = match role {
            // A guest that is only on disk could not go on serving once its file is broken.
            Role::Server { prefixed, watches } => (prefixed, true, watches),
            Role::Command { prefixed } => (prefixed, false, false),
        };
        platform::raise_file_limit();
        let (artifacts, engine) =
            (self.artifacts()?, Engine::new(Mode::Serve, self.cache_dir.open())?);
        let settings = gateway::Settings {
            prefixed,
            max_line: self.max_inline,
            artifacts: artifacts.clone(),
            log_failures,
        };
        Ok(Gateway::start(
            guests,
            Services::new(engine, Arc::new(move || artifacts.scratch()), eager),
            settings,
        ))
    }

    /// One store serves all, so that what is being written to it is counted together.
    fn artifacts(&self) -> io::Result<Arc<Store>> {
        let limits = Limits { quota: self.artifact_quota.0, expiry: self.artifact_expiry };
        let store = Store::new(&self.artifact_dir.path(), limits)?;
        Ok(self.artifacts.get_or_init(|| Arc::new(store)).clone())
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

    /// The user's own cache too, which another runner would trust even if this one does not.
    pub(crate) fn trusted(&self) -> Vec<Trusted> {
        let dirs = [self.path(), Self { cache_dir: None }.path()].into_iter().flatten();
        dirs.map(|dir| Trusted::tree(&Cache::folder(&dir), "the cache of compiled code")).collect()
    }

    fn path(&self) -> Option<PathBuf> {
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
