//! `runner run`.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;

use super::{FAILED, Result, complain, progress, warn};
use crate::app::TerminalCommand;
use crate::config::Config;
use crate::guest::Spec;
use crate::packages::Source;
use crate::plan::{Planner, Selection};
use crate::sandbox::News;
use crate::supervisor::Exit;
use crate::{platform, text};

/// How many denials are remembered, so as to be told only once.
const MAX_REMEMBERED: usize = 64;

#[derive(Args)]
pub(super) struct Run {
    /// The guest: npm:NAME, pypi:NAME, a .wasm file, or the name that it was added under
    guest: PathBuf,

    /// Its arguments, in place of those that it is served with
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<String>,

    /// Use the data that it has for the clients of this token of `serve --http` [default: that for stdio]
    #[arg(long, value_name = "NAME")]
    token: Option<String>,

    #[command(flatten)]
    pub config: Config,
}

impl Run {
    pub(super) async fn run(&self) -> Result<u8> {
        let mut plan =
            Planner::new(&self.config).resolve(Selection::One(&self.guest))?.require_all()?;
        warn(&plan.warnings);
        let mut spec = plan.specs.remove(0);
        if let Source::Remote(_) = spec.source {
            let login = spec.login_command(self.token.as_deref());
            return Err(format!(
                "a remote server has no command of its own; to sign in, run `{login}`"
            )
            .into());
        }
        if !self.arguments.is_empty() {
            Arc::make_mut(&mut spec.sandbox.grants).args.clone_from(&self.arguments);
        }
        spec.add_data(&self.config.folders.packages(), self.token.as_deref());
        let mut told = Vec::new();
        let on_news = |news: &News| {
            // A server that retries would otherwise fill the terminal.
            let troubles = troubles_in(news).filter(|trouble| !told.contains(trouble));
            let sentences: Vec<_> = troubles.collect();
            sentences.iter().chain(&news.announcements).for_each(|sentence| tell(&spec, sentence));
            told.extend(sentences);
            told.truncate(MAX_REMEMBERED);
        };
        match load(&spec, &self.config)?.run(&spec, true, on_news).await?.exit {
            Exit::Status(status) => Ok(u8::try_from(status).unwrap_or(FAILED)),
            other => {
                complain(&format!("{} {other}", spec.sandbox.name));
                Ok(FAILED)
            }
        }
    }
}

pub(super) fn load(spec: &Spec, config: &Config) -> Result<TerminalCommand> {
    let (packages, cache) = (config.folders.packages(), config.folders.open_cache());
    progress::showing(|progress| TerminalCommand::load(spec, &packages, cache, progress))
}

pub(super) fn troubles_in(news: &News) -> impl Iterator<Item = String> {
    news.accesses.troubles().map(|trouble| format!("The runner {trouble}."))
}

/// On stderr, since stdout is the guest's.
pub(super) fn tell(spec: &Spec, sentence: &str) {
    let line = text::printable(&spec.sandbox.grants.secrets.mask(sentence)).into_owned() + "\n";
    let _ = platform::write_stderr(line.as_bytes());
}
