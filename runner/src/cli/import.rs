//! `runner import`.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;

use super::progress::{self, SharedLine};
use super::{FAILED, Result, import_report, invocation, prompt, say, warn};
use crate::clients::{Client, ClientFile, Server};
use crate::config::{Config, expand_home, is_too_wide};
use crate::import::{self, Candidate, Doubt, ImportPlan, Request, Stays, Verdict};
use crate::text;

#[derive(Args)]
pub(super) struct Import {
    /// Only these of its servers. One that is named moves despite a doubt, though a guessed grant needs --accept-guesses
    #[arg(value_name = "SERVER")]
    names: Vec<String>,

    /// Whose configuration
    #[arg(long)]
    client: Client,

    /// The file to read [default: the client's file for this user]
    #[arg(long)]
    file: Option<PathBuf>,

    /// Move the servers of the project that you are in, into its own runner.toml, and keep both fit to commit
    #[arg(long)]
    project: bool,

    /// Move those that can move. Without this, nothing is changed
    #[arg(long)]
    apply: bool,

    /// Give the servers that are named the grants that the runner has guessed for them, too
    #[arg(long, requires = "names")]
    accept_guesses: bool,

    /// Put back the entries that were moved
    #[arg(long, conflicts_with = "apply")]
    undo: bool,

    #[command(flatten)]
    pub config: Config,
}

#[derive(PartialEq)]
enum Outcome {
    Moves,
    WasMoved,
    Stays,
}

impl Import {
    pub(super) async fn run(&self) -> Result<u8> {
        let request = self.request()?;
        let path = &request.file;
        if self.undo {
            let folders = &self.config.folders;
            let report = progress::showing(|progress| {
                import::put_back(self.client, path, &self.names, folders, progress)
            })?;
            report.iter().try_for_each(|event| say(&import_report::sentence(event)))?;
            say("Restart the client.")?;
            return Ok(0);
        }
        let document = ClientFile::read(self.client, path)?;
        let servers = self.chosen(document.servers(), path)?;
        let mut plan = progress::showing(|progress| ImportPlan::open(&request, progress))?;
        let mut outcomes = Vec::new();
        for server in servers {
            let label = import_report::label(&server);
            let verdict = match document.is_disabled(&server) {
                true => Verdict::Stays(Stays::Disabled),
                false => plan.examine(server, &SharedLine::new().reporter()).await,
            };
            outcomes.push(match verdict {
                Verdict::CanMove(candidate) => self.decide(*candidate, &mut plan).await?,
                Verdict::Stays(reason) => {
                    import_report::stays(&label, &reason).map(|()| Outcome::Stays)?
                }
                Verdict::AlreadyMoved => say(&format!("{label} is in the sandbox already."))
                    .map(|()| Outcome::WasMoved)?,
            });
        }
        let count = outcomes.iter().filter(|outcome| **outcome == Outcome::Moves).count();
        self.finish(plan, count, outcomes.len(), path)?;
        self.point_out_project()?;
        Ok(if !self.names.is_empty() && outcomes.contains(&Outcome::Stays) { FAILED } else { 0 })
    }

    fn request(&self) -> Result<Request<'_>> {
        let given = match self.nearest_project_file() {
            _ if self.file.is_some() || !self.project => self.file.clone(),
            Some(file) => Some(file),
            None => {
                let file = self.client.project_file("".as_ref());
                let file = file.ok_or("this client has no file for a project")?;
                return Err(
                    format!("there is no {} in this folder or above it", file.display()).into()
                );
            }
        };
        let path = invocation::client_file(self.client, given.as_deref())?;
        let file = dunce::canonicalize(&path).map_err(|error| {
            let advice = match self.nearest_project_file().filter(|_| given.is_none()) {
                Some(file) => format!("to import {}, add --project", file.display()),
                None => "name the client's --file".into(),
            };
            format!("cannot read {}: {error}; {advice}", path.display())
        })?;
        let is_root = |root: &&Path| self.client.project_file(root).as_ref() == Some(&path);
        let here =
            dunce::canonicalize(".").ok().filter(|here| given.is_some() && file.starts_with(here));
        let root = path.ancestors().find(is_root).map(PathBuf::from).or(here);
        let project = root.and_then(|root| fs::canonicalize(expand_home(&root)).ok());
        let project = project.filter(|root| !is_too_wide(root));
        if self.project && project.is_none() {
            return Err(format!("{} is in no project", file.display()).into());
        }
        let command = invocation::command()?;
        Ok(Request {
            client: self.client,
            file,
            project,
            is_shared: self.project,
            command,
            config: &self.config,
        })
    }

    fn nearest_project_file(&self) -> Option<PathBuf> {
        self.client.nearest_project_file(&std::env::current_dir().ok()?)
    }

    fn chosen(&self, mut servers: Vec<Server>, path: &Path) -> Result<Vec<Server>> {
        let known: Vec<_> = servers.iter().map(Server::name).collect();
        let scopes = self.config.guests.scoped.iter().map(|(name, _)| name);
        let shown = path.display();
        if servers.is_empty() {
            self.point_out_project()?;
            let section = self.client.section();
            return Err(format!(
                "{shown} has no servers under `{section}`, where this client keeps them"
            )
            .into());
        } else if let Some(unknown) =
            self.names.iter().chain(scopes).find(|name| !known.contains(&name.as_str()))
        {
            return Err(
                format!("{shown} has no server `{unknown}`; it has: {}", known.join(", ")).into()
            );
        }
        servers.retain(|server| {
            self.names.is_empty() || self.names.iter().any(|name| name == server.name())
        });
        Ok(servers)
    }

    /// One that is in doubt moves only if the user has named it, or says so now.
    async fn decide(&self, mut candidate: Candidate, plan: &mut ImportPlan<'_>) -> Result<Outcome> {
        let label = import_report::label(&candidate.server);
        let can_ask = self.apply && prompt::is_possible();
        for doubt in candidate.findings.doubts.clone().into_iter().filter(|_| can_ask) {
            if let Doubt::WantsFromShell(name) = doubt
                && prompt::confirm(&format!(
                    "{label} asks for {name}, which is not in its entry. Give it the one in your shell?"
                ))?
            {
                plan.pass_on(&mut candidate, &name)?;
            }
        }
        let is_overruled = |doubt: &Doubt| match doubt {
            _ if doubt.needs_consent() => self.accept_guesses,
            _ => !self.names.is_empty(),
        };
        if !candidate.findings.doubts.iter().all(is_overruled) {
            import_report::in_doubt(&candidate, can_ask)?;
            if !(can_ask && prompt::confirm(&format!("Move {label} with those grants?"))?) {
                plan.reject(&candidate);
                return Ok(Outcome::Stays);
            }
        }
        if self.apply {
            let confirmed = plan.confirm(&mut candidate, &SharedLine::new().reporter()).await;
            if let Err(reason) = confirmed {
                plan.reject(&candidate);
                import_report::stays(&label, &reason)?;
                return Ok(Outcome::Stays);
            }
        }
        import_report::can_move(&candidate)?;
        plan.accept(candidate);
        Ok(Outcome::Moves)
    }

    fn finish(&self, plan: ImportPlan<'_>, count: usize, total: usize, path: &Path) -> Result<()> {
        let shown = path.display();
        let config = plan.config_file().display().to_string();
        say("")?;
        if count == 0 {
            return Ok(say(&format!("No server in {shown} can move. Nothing was changed."))?);
        } else if plan.has_other_guests()? {
            warn(&[format!(
                "{config} has other guests, and if a client is served all of it, it gets these too; to keep them apart, import with another --config"
            )]);
        }
        if !self.apply {
            return Ok(say(&format!(
                "{count} of the {total} in {shown} can move. Nothing was changed; add --apply to move them."
            ))?);
        }
        let not_copied = plan.apply().inspect_err(|_| {
            let _ = import::settle(&self.config.folders, &|_| {});
        })?;
        for (guest, file) in not_copied {
            say(&format!(
                "`{guest}` keeps what it saved in the sandbox before, and not {}.",
                file.display()
            ))?;
        }
        say(&format!("Moved {count} of the {total} in {shown}. Restart the client."))?;
        if self.project {
            say(&format!(
                "Commit {config} and its runner.lock with that file. Each colleague needs `runner` on the PATH, and gives each secret with `runner secret set GUEST NAME --config runner.toml`."
            ))?;
        }
        let is_elsewhere = self.project || self.config.guests.file.is_some();
        let flag = if is_elsewhere {
            format!(" --config {}", text::shell_word(&config))
        } else {
            String::new()
        };
        Ok(say(&format!(
            "`runner status{flag}` shows them, `runner log` their calls, and --undo puts them back."
        ))?)
    }

    /// The user may not know that the client reads a second file here.
    fn point_out_project(&self) -> Result<()> {
        let Some(file) =
            self.nearest_project_file().filter(|_| !self.project && self.file.is_none())
        else {
            return Ok(());
        };
        let Ok(document) = ClientFile::read(self.client, &file) else { return Ok(()) };
        let servers = document.outside_the_sandbox();
        let names: Vec<_> = servers.iter().map(|server| format!("`{}`", server.name())).collect();
        if !names.is_empty() {
            say(&format!(
                "This project's own {} has {} too. Add --project to import that file.",
                file.display(),
                names.join(", ")
            ))?;
        }
        Ok(())
    }
}
