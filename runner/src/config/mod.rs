//! From what the user typed to the plain settings that the other modules take.

mod paths;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
pub(crate) use paths::{GuestFile, expand_home, find_guest, find_guests};
use tracing::level_filters::LevelFilter;

use crate::artifact::{Limits, Store};
use crate::gateway::{self, Gateway, MIN_LINE};
use crate::sandbox::{self, Cache, Engine, Mode, Storage};
use crate::supervisor::{Deadlines, Services, Spec};
use crate::units::{MIB, Size, parse_duration};
use crate::{log, pipe};

/// The options of every command that runs guests.
#[derive(Args)]
pub(crate) struct Options {
    /// Fail a call that gives no answer or progress for this long
    #[arg(long, value_name = "TIME", default_value = "55s", value_parser = parse_duration, help_heading = "Limits")]
    timeout: Duration,

    /// Fail a call after this long, whatever its progress
    #[arg(long, value_name = "TIME", default_value = "10min", value_parser = parse_duration, help_heading = "Limits")]
    max_time: Duration,

    /// Memory for each guest
    #[arg(long, value_name = "SIZE", default_value = "256MiB", help_heading = "Limits")]
    memory: Size,

    /// The longest message that a guest may send
    #[arg(long, value_name = "SIZE", default_value = "2GiB", help_heading = "Limits")]
    max_message: Size,

    /// The longest line sent to the client; larger results become links. `off` sends them whole
    #[arg(long, value_name = "SIZE", default_value = "1MB", value_parser = parse_inline, help_heading = "Limits")]
    max_inline: u64,

    /// Capacity of guests' streams: linux (64 KiB), macos (16 KiB), windows (4 KiB), sync (0) or a size
    #[arg(long, value_name = "PROFILE", default_value = "linux", value_parser = parse_pipe, help_heading = "Limits")]
    pipe: usize,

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
        self.store_with(Limits { quota: 0, expiry: Duration::ZERO })
    }

    fn store_with(&self, limits: Limits) -> io::Result<Store> {
        let default = || {
            dirs::data_local_dir().unwrap_or_else(std::env::temp_dir).join(APP).join("artifacts")
        };
        Store::new(&self.artifact_dir.as_deref().map_or_else(default, expand_home), limits)
    }
}

impl Options {
    /// `default` is the level for a log on stderr, if none was asked for.
    pub(crate) fn log(&self, default: LevelFilter) -> log::Settings {
        let default = if self.log_dir.is_some() { LevelFilter::INFO } else { default };
        let dir = self.log_dir.as_deref().map(expand_home);
        log::Settings { level: self.log_level.unwrap_or(default), format: self.log_format, dir }
    }

    /// See [`gateway::Settings`] for the flags.
    pub(crate) fn start(
        &self,
        guests: Vec<GuestFile>,
        prefixed: bool,
        log_failures: bool,
    ) -> io::Result<Arc<Gateway>> {
        let limits = Limits { quota: self.artifact_quota.0, expiry: self.artifact_expiry };
        let artifacts = Arc::new(self.artifact_dir.store_with(limits)?);
        let specs = guests
            .into_iter()
            .map(|guest| self.spec(guest, Storage::Store(artifacts.clone())))
            .collect();
        let store = artifacts.clone();
        let services = Services::new(
            Engine::new(Mode::Serve, self.cache_dir.open())?,
            Arc::new(move || store.scratch()),
        );
        let patience = self.timeout.min(self.max_time);
        let settings = gateway::Settings {
            prefixed,
            patience,
            max_line: self.max_inline,
            artifacts,
            log_failures,
        };
        Ok(Gateway::start(specs, services, &settings))
    }

    fn spec(&self, GuestFile { name, path }: GuestFile, storage: Storage) -> Spec {
        Spec {
            path,
            sandbox: sandbox::Settings {
                name,
                pipes: [self.pipe; 3],
                memory: self.memory.as_usize(),
                storage,
                simulated: None,
            },
            deadlines: Deadlines { timeout: self.timeout, max_time: self.max_time },
            max_message: self.max_message.0,
        }
    }
}

impl CacheDir {
    /// Without a cache everything still works, only slower.
    pub(crate) fn open(&self) -> Option<Cache> {
        let dir = self
            .cache_dir
            .as_deref()
            .map(expand_home)
            .or_else(|| Some(dirs::cache_dir()?.join(APP)));
        let opened = dir.ok_or("there is no home folder".into()).and_then(|dir| {
            Cache::open(&dir).map_err(|error| format!("{} cannot be used: {error}", dir.display()))
        });
        opened
            .inspect_err(|why| {
                tracing::warn!("running with no cache, since {why}; set --cache-dir")
            })
            .ok()
    }
}

/// The name of our folders among those of the user's other programs.
const APP: &str = "wasi-mcp-runner";

fn parse_inline(text: &str) -> Result<u64, String> {
    if text == "off" {
        return Ok(1 << 60);
    }
    let size = text.parse::<Size>().ok().filter(|size| size.0 >= MIN_LINE);
    size.map(|size| size.0).ok_or(format!("expected off, or a size of at least {}", Size(MIN_LINE)))
}

pub(crate) fn parse_pipe(text: &str) -> Result<usize, String> {
    const MAX: Size = Size(16 * MIB as u64);
    if let Some(&(_, capacity)) = pipe::PROFILES.iter().find(|(name, _)| *name == text) {
        return Ok(capacity);
    }
    let size = text.parse::<Size>().ok().filter(|size| size.0 <= MAX.0);
    size.map(Size::as_usize)
        .ok_or(format!("expected linux, macos, windows, sync, or a size up to {MAX}"))
}
