//! The two ways for an app to start a [`Runner`].

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;

use super::{Error, Runner};
use crate::config::{Config, GuestConfig, UNLIMITED};
use crate::flags::Guests;
use crate::gateway::MIN_LINE;
use crate::units::{Size, TEN_YEARS};

/// The settings of a [`Runner`] that has yet to start. The defaults are those of `runner serve`.
#[must_use]
pub struct Builder(Guests);

#[derive(Parser)]
#[command(no_binary_name = true, name = "Runner::start")]
struct Arguments {
    #[command(flatten)]
    guests: Guests,
}

impl Runner {
    /// A builder with no guests.
    pub fn builder() -> Builder {
        Builder(Guests { paths: Vec::new(), no_prefix: false, config: Config::default() })
    }

    /// Takes the arguments of `runner serve`, except those for HTTP, logging and `--watch`.
    ///
    /// It returns once they have been checked. The guests load in the background.
    pub async fn start(arguments: impl IntoIterator<Item: Into<OsString>>) -> Result<Self, Error> {
        let Arguments { guests } =
            Arguments::try_parse_from(arguments.into_iter().map(Into::into)).map_err(Error::new)?;
        if guests.config.directs_log() {
            return Err(Error::new(
                "an app reads the log with `Runner::logs` and `tracing`, not with the --log flags",
            ));
        }
        Self::new(&guests)
    }
}

impl Builder {
    /// Adds a guest.
    pub fn guest(mut self, guest: GuestConfig) -> Self {
        self.0.config.guests.given.push(guest);
        self
    }

    /// Also runs the guests of this `runner.toml`. Its `[defaults]` apply to every guest.
    /// There is one such file, so a second takes the place of the first.
    pub fn config_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.0.config.guests.file = Some(path.into());
        self
    }

    /// Publishes tools under their own names, and not as `GUEST__TOOL`.
    pub fn no_prefix(mut self) -> Self {
        self.0.no_prefix = true;
        self
    }

    /// The longest response, in bytes. A larger result becomes a link; with `None`, none does.
    pub fn max_inline(mut self, bytes: Option<u64>) -> Self {
        self.0.config.max_inline = bytes.unwrap_or(UNLIMITED).min(UNLIMITED);
        self
    }

    /// Where compiled code and tool lists are kept.
    pub fn cache_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.0.config.folders.cache.cache_dir = Some(folder.into());
        self
    }

    /// Where packages, their runtime and their own data are kept.
    pub fn data_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.0.config.folders.data_dir = Some(folder.into());
        self
    }

    /// Where large results are kept.
    pub fn artifact_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.0.config.artifact_dir.artifact_dir = Some(folder.into());
        self
    }

    /// The oldest large results are removed to keep them all under this many bytes.
    pub fn artifact_quota(mut self, bytes: u64) -> Self {
        self.0.config.artifact_quota = bytes;
        self
    }

    /// How long a large result can be read. More than ten years counts as ten.
    pub fn artifact_expiry(mut self, time: Duration) -> Self {
        self.0.config.artifact_expiry = time.min(TEN_YEARS);
        self
    }

    /// Returns once the settings have been checked. The guests load in the background.
    pub async fn start(self) -> Result<Runner, Error> {
        let Config { guests, max_inline, .. } = &self.0.config;
        // The user's own guests are not the app's to run unasked.
        if guests.given.is_empty() && guests.file.is_none() {
            return Err(Error::new("there are no guests: give a `guest` or a `config_file`"));
        } else if *max_inline < MIN_LINE {
            return Err(Error::new(format!("max_inline must be at least {}", Size(MIN_LINE))));
        }
        Runner::new(&self.0)
    }
}
