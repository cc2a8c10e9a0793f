//! The options of every command that runs guests.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use tracing::level_filters::LevelFilter;

use super::{ArtifactDir, Folders};
use crate::config::{GuestFlags, Plan, Selection, Trusted, expand_home};
use crate::gateway::MIN_LINE;
use crate::telemetry::log;
use crate::units::{Size, parse_duration};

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
    pub flags: GuestFlags,

    /// The longest line sent to the client; larger results become links. `off` sends them whole
    #[arg(long, value_name = "SIZE", default_value = "1MB", value_parser = parse_inline, help_heading = "Storage")]
    pub(super) max_inline: u64,

    #[command(flatten)]
    pub folders: Folders,

    #[command(flatten)]
    pub(super) artifact_dir: ArtifactDir,

    /// Remove the oldest artifacts to stay under this
    #[arg(long, value_name = "SIZE", default_value = "4GiB", help_heading = "Storage")]
    pub(super) artifact_quota: Size,

    /// How long an artifact can be read
    #[arg(long, value_name = "TIME", default_value = "7days", value_parser = parse_duration, help_heading = "Storage")]
    pub(super) artifact_expiry: Duration,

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
    pub(crate) fn trusted(&self) -> Vec<Trusted> {
        let mut own = self.folders.trusted();
        own.push(Trusted::tree(&self.artifact_dir.path(), "the artifacts"));
        own.extend(self.log_dir.iter().map(|dir| Trusted::file(&expand_home(dir), "the logs")));
        own
    }
}

fn parse_inline(text: &str) -> Result<u64, String> {
    if text == "off" {
        return Ok(1 << 60);
    }
    let size = text.parse::<Size>().ok().filter(|size| size.0 >= MIN_LINE);
    size.map(|size| size.0).ok_or(format!("expected off, or a size of at least {}", Size(MIN_LINE)))
}
