//! `runner replay`.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::Args;

use super::{FAILED, Result, progress};
use crate::config::{Folders, Overrides, expand_home};
use crate::grants::Secrets;
use crate::lab::{self, Loader};
use crate::plan::{Planner, Selection};
use crate::recording::{Past, Recording};
use crate::replay::{Comparison, Page, Story, contents};
use crate::sandbox::{self, Engine, Mode, Settings};
use crate::units::{Size, parse_duration};
use crate::{atomic_file, text};

#[derive(Args)]
pub(super) struct Replay {
    /// A file that --record has written
    file: PathBuf,

    /// Give the recorded calls to other code: npm:NAME, pypi:NAME, a .wasm file, or one of your guests
    #[arg(long, value_name = "SOURCE", conflicts_with_all = ["inspect", "json", "report"])]
    against: Option<PathBuf>,

    /// Run nothing, and list the secrets, files and hosts that the recording holds
    #[arg(long, conflicts_with_all = ["json", "report"])]
    inspect: bool,

    /// Print the replay as JSON, with each result whole
    #[arg(long)]
    json: bool,

    /// Also write the replay as a page, with a timeline
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,

    /// Run the guest in the Pulley interpreter, and not as this machine's code
    #[arg(long)]
    interpret: bool,

    /// The longest that an exact replay may compute
    #[arg(long, value_name = "TIME", default_value = "5min", value_parser = parse_duration)]
    max_time: Duration,

    /// Refuse a recording whose guest may take more memory than this
    #[arg(long, value_name = "SIZE", default_value = "2GiB")]
    memory: Size,

    #[command(flatten)]
    folders: Folders,
}

impl Replay {
    pub(super) fn run(&self) -> Result<u8> {
        let recording =
            Recording::open(&expand_home(&self.file)).map_err(|error| self.refuse(error))?;
        let mut secrets = Secrets::default();
        recording.header.secret_values().for_each(|secret| secrets.add(secret));
        let memory = Size(recording.header.memory_limit as u64);
        let is_as_recorded = if self.inspect {
            print(&contents(&recording), &secrets).map(|()| true)?
        } else if memory.0 > self.memory.0 {
            return Err(self.refuse(format!(
                "is of a guest that may take {memory}; allow that with --memory"
            )));
        } else if let Some(source) = &self.against {
            self.compare(recording, source, &secrets)?
        } else {
            self.replay(&recording.into(), &secrets)?
        };
        Ok(if is_as_recorded { 0 } else { FAILED })
    }

    fn replay(&self, recording: &Arc<Recording>, secrets: &Secrets) -> Result<bool> {
        if recording.code.is_empty() {
            return Err(self.refuse(
                "has no code, since the guest's file had changed; give it some with --against",
            ));
        }
        let mode = if self.interpret { Mode::Simulate { interpreted: true } } else { Mode::Serve };
        let engine = Engine::new(mode, self.folders.open_cache())?;
        let program = progress::showing(|_| sandbox::load_recorded(&engine, recording));
        let program = program.map_err(|error| self.refuse(format!("has code that {error}")))?;
        let story = Story::new(recording, sandbox::replay(&program, recording, self.max_time)?);
        match self.json {
            true => writeln!(
                io::stdout(),
                "{}",
                text::printable_json(&secrets.mask(&story.to_json().to_string()))
            )?,
            false => print(&story.lines(), secrets)?,
        }
        if let Some(path) = self.report.as_deref().map(expand_home) {
            let path = std::path::absolute(path)?;
            let page = Page(&story, secrets).to_string();
            let written = atomic_file::replace_privately(&path, page.as_bytes(), &path);
            written.map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        }
        Ok(story.agrees())
    }

    /// Of a guest that has been added, only the code is taken.
    fn compare(&self, recording: Recording, source: &Path, secrets: &Secrets) -> Result<bool> {
        let (past, overrides) = (Arc::new(Past::of(&recording)), Overrides::default());
        drop(recording);
        let planner = Planner::with_folders(&overrides, &self.folders);
        let spec = planner.resolve(Selection::One(source))?.keep_all().specs.remove(0);
        let cache = self.folders.open_cache();
        let guest = progress::showing(|progress| -> Result<_> {
            let image = self.folders.packages().image(&spec.source, cache.as_ref(), progress)?;
            let settings =
                Settings { memory: past.header.memory_limit, ..Settings::new(&past.header.guest) };
            Ok(Loader::new().interpreted(self.interpret).load_image(&image, &settings, cache)?)
        })?;
        let run = guest.replay(&lab::Recording(past.clone())).run();
        let package = guest.program.contents.as_ref().map(|contents| contents.title.clone());
        let comparison = Comparison::new(&past, &package.unwrap_or(spec.source.to_string()), &run);
        print(&comparison.lines, secrets)?;
        Ok(comparison.is_same)
    }

    fn refuse(&self, problem: impl std::fmt::Display) -> Box<dyn std::error::Error> {
        format!("{} {problem}", self.file.display()).into()
    }
}

fn print(lines: &[String], secrets: &Secrets) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    lines.iter().try_for_each(|line| writeln!(out, "{}", text::printable(&secrets.mask(line))))?;
    out.flush()
}
