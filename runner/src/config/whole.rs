//! The whole configuration of a runner, as plain data. Flags and the library's builder both fill it.

use std::path::PathBuf;
use std::time::Duration;

use tracing::level_filters::LevelFilter;

use super::{ArtifactDir, Folders, Overrides, expand_home};
use crate::telemetry::log;
use crate::units::GIB;

/// Stands for no limit on a line.
pub(crate) const UNLIMITED: u64 = 1 << 60;

pub(crate) struct Config {
    pub guests: Overrides,
    pub folders: Folders,
    /// The longest line that a client is sent.
    pub max_inline: u64,
    pub artifact_dir: ArtifactDir,
    pub artifact_quota: u64,
    pub artifact_expiry: Duration,
    pub log_dir: Option<PathBuf>,
    pub log_format: log::Format,
    pub log_level: Option<LevelFilter>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            guests: Overrides::default(),
            folders: Folders::default(),
            max_inline: 1_000_000,
            artifact_dir: ArtifactDir::default(),
            artifact_quota: 4 * GIB,
            artifact_expiry: Duration::from_secs(7 * 86_400),
            log_dir: None,
            log_format: log::Format::Text,
            log_level: None,
        }
    }
}

impl Config {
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
}
