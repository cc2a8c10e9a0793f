//! The flags of every command that runs guests, which make a [`Config`].

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use tracing::level_filters::LevelFilter;

use super::GuestFlags;
use super::parsed_as::parsed_as;
use crate::config::{ArtifactDir, BadValue, Config, Folders, UNLIMITED};
use crate::gateway::MIN_LINE;
use crate::telemetry::log;
use crate::units::{Size, parse_duration};

// Which guests to serve, and how.
#[derive(Args)]
pub(crate) struct Guests {
    /// Guests: npm:NAME, pypi:NAME, https://HOST/PATH, .wasm files, folders of them, or patterns [default: those that were added]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,

    /// Publish tools under their own names, not as GUEST__TOOL
    #[arg(long)]
    pub no_prefix: bool,

    #[command(flatten)]
    pub config: Config,
}

#[derive(Args)]
struct Options {
    #[command(flatten)]
    guests: GuestFlags,

    /// The longest line sent to the client; larger results become links. `off` sends them whole [default: 1MB]
    #[arg(long, value_name = "SIZE", value_parser = parse_inline, help_heading = "Storage")]
    max_inline: Option<u64>,

    #[command(flatten)]
    folders: Folders,

    #[command(flatten)]
    artifact_dir: ArtifactDir,

    /// Remove the oldest artifacts to stay under this [default: 4GiB]
    #[arg(long, value_name = "SIZE", help_heading = "Storage")]
    artifact_quota: Option<Size>,

    /// How long an artifact can be read [default: 7days]
    #[arg(long, value_name = "TIME", value_parser = parse_duration, help_heading = "Storage")]
    artifact_expiry: Option<Duration>,

    /// Log to one size-rotated file per guest in this folder, instead of stderr
    #[arg(long, value_name = "DIR", help_heading = "Logging")]
    log_dir: Option<PathBuf>,

    /// How log lines are written [default: text]
    #[arg(long, value_name = "FORMAT", help_heading = "Logging")]
    log_format: Option<log::Format>,

    /// off, error, warn, info or debug; guests' own lines are info [default: info for serve or with --log-dir, else off]
    #[arg(long, value_name = "LEVEL", help_heading = "Logging")]
    log_level: Option<LevelFilter>,
}

impl From<Options> for Config {
    fn from(options: Options) -> Self {
        let default = Self::default();
        Self {
            guests: options.guests.settings,
            folders: options.folders,
            max_inline: options.max_inline.unwrap_or(default.max_inline),
            artifact_dir: options.artifact_dir,
            artifact_quota: options.artifact_quota.map_or(default.artifact_quota, |size| size.0),
            artifact_expiry: options.artifact_expiry.unwrap_or(default.artifact_expiry),
            log_dir: options.log_dir,
            log_format: options.log_format.unwrap_or(default.log_format),
            log_level: options.log_level,
        }
    }
}

parsed_as!(Config, Options);

fn parse_inline(text: &str) -> Result<u64, BadValue> {
    if text == "off" {
        return Ok(UNLIMITED);
    }
    let size = text.parse::<Size>().ok().filter(|size| size.0 >= MIN_LINE);
    size.map(|size| size.0).ok_or(BadValue::TooSmall(Size(MIN_LINE)))
}
