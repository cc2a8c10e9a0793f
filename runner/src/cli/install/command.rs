//! Checks what is to be installed, and puts it into the client's file.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::{ArgMatches, Args};

use super::joining::{Joined, join, served_twice};
use super::line::Line;
use crate::app::{self, Role};
use crate::cli::served::Served;
use crate::cli::{FAILED, Result, complain, invocation, progress, say, warn, warn_of_variables};
use crate::clients::{self, Client, ClientFile, Document, Entry};
use crate::config::{PROJECT, unicode};
use crate::flags::Guests;
use crate::gateway::Status;
use crate::packages::Source;
use crate::plan::{Plan, Planner, Selection};
use crate::{text, text_file};

#[derive(Args)]
pub(crate) struct Install {
    #[command(flatten)]
    place: Place,

    /// Only show the entry
    #[arg(long)]
    print: bool,

    /// Serve only these guests, and not also those that the entry has already
    #[arg(long)]
    replace: bool,

    #[command(flatten)]
    served: Served,
}

#[derive(Args)]
pub(crate) struct Place {
    /// Whose configuration
    #[arg(long)]
    client: Client,

    /// What the client calls the server
    #[arg(long, default_value = "runner")]
    name: String,

    /// The file to change [default: the client's file for this user]
    #[arg(long)]
    file: Option<PathBuf>,

    /// Change the client's file for the project in this folder, and keep it fit to commit
    #[arg(long)]
    project: bool,
}

impl Install {
    pub(crate) async fn run(mut self, matches: &ArgMatches) -> Result<u8> {
        let mut line = Line::given(matches)?;
        self.served.narrow();
        let Guests { paths, config, .. } = &mut self.served.guests;
        if self.place.project && paths.is_empty() && config.guests.file.is_none() {
            if !Path::new("runner.toml").exists() {
                return Err("a project's guests are its own: name them, or first run `runner add SOURCE --config runner.toml`".into());
            }
            config.guests.file = Some("runner.toml".into());
            line.push("config", "runner.toml".into());
        }
        if line.words().iter().any(|word| word.contains(PROJECT)) {
            return Err(format!("a client would take {PROJECT} for a variable of its own; give it to `runner add` or `runner grant` instead").into());
        }
        let Guests { paths, no_prefix, config } = &self.served.guests;
        let plan = Planner::new(config).resolve(Selection::All(paths))?.require_all()?;
        warn(&plan.warnings);
        // `serve` passes over a guest that has been removed since. Here its name can only be a slip.
        let is_served = |name: &&String| plan.specs.iter().any(|spec| spec.sandbox.name == **name);
        if let Some(name) = config.guests.only.iter().find(|name| !is_served(name)) {
            return Err(format!("nothing was installed, since `{name}` has not been added").into());
        }
        if self.place.project {
            refuse_typed_secrets(&plan)?;
        }
        let line = if self.place.project { portable(&line)? } else { self.complete(&line, &plan)? };
        if self.print {
            let mut document = Document::parse(self.place.client, String::new())?;
            document.set(&self.place.name, Some(&self.entry(&line)?))?;
            writeln!(io::stdout(), "{}", text::printable_lines(document.text().trim_end()))?;
            return Ok(0);
        }
        let guests = plan.specs.into_iter().map(Into::into).collect();
        let gateway = app::start(config, guests, Role::Command { prefixed: !no_prefix })?;
        progress::until_listed(&gateway).await;
        gateway.shut_down().await;
        for member in gateway.catalog().borrow().guests() {
            if let Status::Failed(failure) = &member.status {
                complain(&format!("{}\nNothing was installed.", failure.report()));
                return Ok(FAILED);
            }
        }
        if !self.place.client.filters_variables() {
            warn_of_variables(&plan.passed_variables);
        }
        self.write(line)
    }

    /// With whole paths, and the flags for what we found by our environment, which the client may not pass on.
    fn complete(&self, line: &Line, plan: &Plan) -> Result<Line> {
        let mut line = line.map_paths(|path| invocation::absolute(path.as_ref()))?;
        let has_packages = plan.specs.iter().any(|spec| !matches!(spec.source, Source::File(_)));
        let config = plan.config.clone().filter(|_| line.value("config").is_none());
        let data_dir = self.served.guests.config.folders.moved_data_dir().filter(|_| has_packages);
        for (flag, path) in [("config", config), ("data-dir", data_dir)] {
            if let Some(path) = path {
                line.push(flag, unicode(&path)?);
            }
        }
        Ok(line)
    }

    fn entry(&self, line: &Line) -> Result<Entry> {
        let variables = line.plan()?.passed_variables.into_iter().collect();
        if !self.place.project {
            return Ok(Entry { command: invocation::command()?, args: line.words(), variables });
        }
        let folder = self.place.client.project_variable().unwrap_or(".");
        let for_client = |path: &str| {
            Ok(path.strip_prefix('.').map_or(path.into(), |rest| format!("{folder}{rest}")))
        };
        Ok(Entry { command: "runner".into(), args: line.map_paths(for_client)?.words(), variables })
    }

    fn write(&self, line: Line) -> Result<u8> {
        let (name, path) = (&self.place.name, self.place.path()?);
        let mut file = ClientFile::open(self.place.client, &path)?;
        let old = file.document.server(name);
        let words: Vec<_> =
            old.args().iter().map(|word| word.replace("${workspaceFolder}", ".")).collect();
        let Joined { line, kept, gone } = match (Line::parse(&words), old.entry["command"].as_str())
        {
            (Some(old), _) => join(&old, line, self.replace)?,
            (None, command) => {
                let gone =
                    Vec::from_iter(command.map(|command| format!("what it started, by {command}")));
                Joined { line, kept: Vec::new(), gone }
            }
        };
        let line = if self.place.project { portable(&line)? } else { line };
        file.holds_secret = !line.secrets().is_empty();
        file.document
            .set(name, Some(&self.entry(&line)?))
            .map_err(|problem| file.untouched(problem))?;
        let twice = served_twice(&file.document, name, &line)?;
        say(&match self.place.save(file, &path)? {
            Some(backup) => {
                format!("Put `{name}` in {}.{backup} Restart the client.", path.display())
            }
            None => format!("`{name}` is in {} already.", path.display()),
        })?;
        if !kept.is_empty() {
            say(&format!(
                "It still serves {}, as before; --replace would leave those out.",
                kept.join(", ")
            ))?;
        }
        if !gone.is_empty() {
            say(&format!("It no longer has {}.", gone.join("; ")))?;
        }
        if !twice.is_empty() {
            say(&format!(
                "The client has {} under other names too. To serve only some guests here, give --replace and --guest NAME.",
                twice.join(", ")
            ))?;
        }
        Ok(0)
    }
}

impl Place {
    pub(crate) fn uninstall(&self) -> Result<u8> {
        let (name, path) = (&self.name, self.path()?);
        let mut backup = None;
        if path.exists() {
            let mut file = ClientFile::open(self.client, &path)?;
            file.document.set(name, None).map_err(|problem| file.untouched(problem))?;
            backup = self.save(file, &path)?;
        }
        say(&match backup {
            Some(backup) => format!("Removed `{name}` from {}.{backup}", path.display()),
            None => format!("`{name}` is not in {}.", path.display()),
        })?;
        Ok(0)
    }

    fn path(&self) -> Result<PathBuf> {
        if !self.project || self.file.is_some() {
            return invocation::client_file(self.client, self.file.as_deref());
        }
        Ok(self
            .client
            .project_file(&std::env::current_dir()?)
            .ok_or("this client has no file for a project")?)
    }

    /// `None` if nothing has changed. Otherwise it is a sentence about the backup, if one was made:
    /// a project has its own history, and should not be left a file to commit by mistake.
    fn save(&self, file: ClientFile, path: &Path) -> Result<Option<String>> {
        if !file.has_changed() {
            return Ok(None);
        }
        let has_backup = !self.project && file.back_up()?;
        file.save()?;
        let backup = has_backup
            .then(|| format!(" The file as it was is {}.", clients::backup(path).display()));
        Ok(Some(backup.unwrap_or_default()))
    }
}

/// The project's `runner.toml` is committed with the client's file.
fn refuse_typed_secrets(plan: &Plan) -> Result<()> {
    let Some(path) = &plan.config else { return Ok(()) };
    let text = text_file::read(path)?;
    match plan.specs.iter().find(|spec| spec.sandbox.grants.secrets.mask(&text) != text) {
        Some(spec) => Err(format!(
            "{} is to be committed, and holds a secret of `{}`; give its variable as --env NAME, with no value",
            path.display(),
            spec.sandbox.name
        )
        .into()),
        None => Ok(()),
    }
}

/// The same line for any checkout of the project that is in the working folder.
fn portable(line: &Line) -> Result<Line> {
    if !line.secrets().is_empty() {
        return Err("a file that is to be committed must hold no secret; give its variable as --env NAME, with no value".into());
    }
    let bases = [(".", Some(std::env::current_dir()?)), ("~", std::env::home_dir())];
    let relative = |path: &str| -> Result<String> {
        let whole = PathBuf::from(invocation::absolute(path.as_ref())?);
        let inside = bases
            .iter()
            .find_map(|(base, folder)| Some((base, whole.strip_prefix(folder.as_ref()?).ok()?)));
        let (base, rest) = inside.ok_or_else(|| {
            format!("{path} is outside the project, so no other machine would have it")
        })?;
        let steps = rest.iter().map(|step| step.to_string_lossy());
        Ok([(*base).into()].into_iter().chain(steps).collect::<Vec<_>>().join("/"))
    };
    let line = line.map_paths(relative)?;
    let is_of_this_machine = |word: &&String| {
        bases
            .iter()
            .filter_map(|(_, folder)| folder.as_ref()?.to_str())
            .any(|folder| word.contains(folder))
    };
    match line.words().iter().find(is_of_this_machine) {
        Some(word) => {
            Err(format!("{word} is a path on this machine; write it relative to the project")
                .into())
        }
        None => Ok(line),
    }
}
