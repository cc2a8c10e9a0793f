//! Goes through a client's servers, says what would become of each, and with `--apply` makes it so.

use std::fs;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use serde_json::{Map, Value, json};

use super::candidate::{Candidate, Workbench, cannot_start};
use super::proposal::Proposal;
use super::record::{Move, Record, difference, launch_of};
use super::saved_data::SavedData;
use super::{launcher, undo};
use crate::cli::secret_files::SecretFiles;
use crate::cli::trial::{self, Trial};
use crate::cli::{Result, invocation, progress, say, warn};
use crate::clients::{Client, ClientFile, Server};
use crate::config::{Assumptions, Config, Editor, is_too_wide};
use crate::packages::{Packages, Source};
use crate::protocol::names;

#[derive(Args)]
pub(crate) struct Import {
    /// Only these of its servers. One that is named is moved even if there is a doubt about it
    #[arg(value_name = "SERVER")]
    names: Vec<String>,

    /// Whose configuration
    #[arg(long)]
    client: Client,

    /// The file to read, such as a project's own [default: the client's file for this user]
    #[arg(long)]
    file: Option<PathBuf>,

    /// Move those that can move. Without this, nothing is changed
    #[arg(long)]
    apply: bool,

    /// Put back the entries that were moved
    #[arg(long, conflicts_with = "apply")]
    undo: bool,

    #[command(flatten)]
    pub config: Config,
}

/// A server that is to move.
struct Mover {
    server: Server,
    guest: String,
    /// The variables that its entry loses.
    taken: Vec<String>,
    secrets: SecretFiles,
    /// With the folder that it goes into.
    data: Option<(SavedData, PathBuf)>,
}

impl Import {
    pub(crate) async fn run(&self) -> Result<u8> {
        let path = invocation::client_file(self.client, self.file.as_deref())?;
        let path = dunce::canonicalize(&path).map_err(|error| {
            format!("cannot read {}: {error}; name the client's --file", path.display())
        })?;
        let (folders, packages) = (&self.config.folders, self.config.folders.packages());
        if self.undo {
            return undo::run(self.client, &path, &self.names, folders);
        }
        let servers = self.chosen(ClientFile::read(self.client, &path)?.servers(), &path)?;
        let file = self.config.guests.file.as_deref();
        let mut editor = progress::showing(|progress| Editor::open(file, &packages, progress))?;
        // Not every secret among the arguments and variables can be recognised.
        editor.holds_secret = true;
        let any_project = tempfile::tempdir()?;
        let (record, total, mut movers) = (Record::read(folders)?, servers.len(), Vec::new());
        let is_imported = |name: &String| record.moves.iter().any(|it| it.guest == *name);
        let has_own_guests = editor.guests()?.iter().any(|(name, _)| !is_imported(name));
        for server in servers {
            let label = match server.project() {
                Some(project) => format!("`{}` of {project}", server.name()),
                None => format!("`{}`", server.name()),
            };
            let project =
                project_of(&server, &path).unwrap_or(fs::canonicalize(any_project.path())?);
            editor.assumptions = Assumptions { project: Some(project), ..Assumptions::VARIABLES };
            match self.consider(server, &label, &mut editor, &record).await {
                Ok(mover) => movers.push(mover),
                Err(reason) => {
                    let sentence = format!(
                        "{label} stays, since {}.",
                        reason.to_string().trim_end_matches('.')
                    );
                    for (index, line) in sentence.lines().enumerate() {
                        say(&format!("{}{line}", if index == 0 { "" } else { "  " }))?;
                    }
                }
            }
        }
        let (count, shown) = (movers.len(), path.display());
        say("")?;
        if has_own_guests && count > 0 {
            warn(&[format!(
                "{} has other guests, and if a client is served all of it, it gets these too; to keep them apart, import with another --config",
                editor.path.display()
            )]);
        }
        if count == 0 {
            say(&format!("No server in {shown} can move. Nothing was changed."))?;
        } else if self.apply {
            self.commit(movers, editor, record, &path)?;
            say(&format!("Moved {count} of the {total} in {shown}. Restart the client."))?;
            say(
                "`runner status` shows them, `runner log` their calls, and --undo puts them back.",
            )?;
        } else {
            say(&format!(
                "{count} of the {total} in {shown} can move. Nothing was changed; add --apply to move them."
            ))?;
        }
        Ok(0)
    }

    fn chosen(&self, mut servers: Vec<Server>, path: &Path) -> Result<Vec<Server>> {
        if let Some(unknown) =
            self.names.iter().find(|name| !servers.iter().any(|it| it.name() == *name))
        {
            let known: Vec<_> = servers.iter().map(Server::name).collect();
            return Err(format!(
                "{} has no server `{unknown}`; it has: {}",
                path.display(),
                known.join(", ")
            )
            .into());
        } else if servers.is_empty() {
            let section = self.client.section();
            return Err(format!(
                "{} has no servers under `{section}`, where this client keeps them",
                path.display()
            )
            .into());
        }
        servers.retain(|server| {
            self.names.is_empty() || self.names.iter().any(|name| name == server.name())
        });
        Ok(servers)
    }

    /// Says what it would be granted. An error is the end of the sentence "it stays, since ...".
    async fn consider(
        &self,
        server: Server,
        label: &str,
        editor: &mut Editor,
        record: &Record,
    ) -> Result<Mover> {
        let (command, args) = (server.entry["command"].as_str(), server.args());
        let command = command
            .filter(|_| !server.is_remote())
            .ok_or("it is a remote server, so there is nothing to put in a sandbox")?;
        if Path::new(command).file_stem().is_some_and(|name| name == "runner") {
            return Err("it is in the sandbox already".into());
        }
        let launch = launcher::parse(command, &args)?;
        let proposal = Proposal::new(self.client, &server, &launch.args)?;
        let taken = proposal.taken.clone();
        if let Some(twin) =
            record.twin_of(&server, &editor.path).filter(|it| editor.guest(&it.guest).is_ok())
        {
            say(&format!(
                "{label} can move. It is the guest `{}`, which has been moved already.",
                twin.guest
            ))?;
            let guest = twin.guest.clone();
            return Ok(Mover { server, guest, taken, secrets: SecretFiles::default(), data: None });
        }
        let source = Editor::source(launch.source.as_ref())?;
        let guest = self.free_name(server.name(), &source, editor)?;
        let bench =
            Workbench { editor, config: &self.config, client: self.client, guest: guest.clone() };
        let outcome =
            match bench.build(launch, proposal, &self.config.guests.for_guest(server.name())).await
            {
                Ok(candidate) => self.confirm(candidate, server.name(), editor).await,
                failed => failed,
            };
        let candidate = outcome.inspect_err(|_| editor.remove(&guest))?;
        let saved = SavedData::find(&source, &candidate.package);
        let data = self.config.folders.packages().data_of(&guest, &source)?.unwrap_or_default();
        let data = data.join(Packages::part_for(None));
        describe(label, server.name(), &candidate, &saved, &data)?;
        Ok(Mover { server, guest, taken, secrets: candidate.secrets, data: Some((saved, data)) })
    }

    /// Before it is moved, it must start with all that it is granted.
    async fn confirm(
        &self,
        mut candidate: Candidate,
        name: &str,
        editor: &mut Editor,
    ) -> Result<Candidate> {
        if let Some(doubt) = candidate.doubts.first().filter(|_| self.names.is_empty()) {
            return Err(format!(
                "{doubt}. To move it all the same, give its name, {name}, to this command"
            )
            .into());
        } else if self.apply {
            match trial::run(trial::spec(editor, &candidate.guest, &self.config)?, &self.config)
                .await?
            {
                Trial::Failed(failure) => {
                    return Err(cannot_start(failure, editor.locked(&candidate.guest)).into());
                }
                Trial::Started(offer) => {
                    candidate.tools = Some(offer.tools.len());
                    editor.set_descriptions(&candidate.guest, offer.descriptions);
                }
            }
        }
        Ok(candidate)
    }

    /// The entry's own name, unless that is unfit for a guest or is taken.
    fn free_name(&self, entry: &str, source: &Source, editor: &Editor) -> Result<String> {
        let is_plain = |c: char| c.is_alphanumeric() || "-_ .".contains(c);
        let is_fit = entry.starts_with(char::is_alphanumeric) && entry.chars().all(is_plain);
        let first = if is_fit { entry.replace(' ', "-") } else { source.default_name() };
        let client =
            self.client.to_possible_value().map(|it| it.get_name().to_owned()).unwrap_or_default();
        let numbered = (2..).map(|number| format!("{first}-{number}"));
        let taken: Vec<_> = editor.guests()?.iter().map(|(name, _)| names::prefix(name)).collect();
        let mut all =
            [first.clone(), format!("{first}-{client}")].into_iter().chain(numbered).take(1000);
        Ok(all.find(|name| !taken.contains(&names::prefix(name))).ok_or("its name is taken")?)
    }

    /// The client's file is written last, so that if we are stopped, it names no guest that is missing.
    fn commit(
        &self,
        movers: Vec<Mover>,
        editor: Editor,
        mut record: Record,
        path: &Path,
    ) -> Result<()> {
        let (mut file, command) = (ClientFile::open(self.client, path)?, invocation::command()?);
        for Mover { server, guest, taken, secrets, .. } in &movers {
            if launch_of(&file.document.server_at(&server.place)) != launch_of(server) {
                return Err(format!(
                    "{} was changed meanwhile, and nothing was moved; try again",
                    path.display()
                )
                .into());
            }
            let mut changes =
                json!({ "command": command, "args": self.arguments(guest, &editor.path)? });
            if !taken.is_empty() {
                changes["env"] = taken
                    .iter()
                    .map(|name| (name.clone(), Value::Null))
                    .collect::<Map<_, _>>()
                    .into();
            }
            let before = file.document.text().to_owned();
            file.document
                .change(&server.place, changes)
                .map_err(|problem| file.untouched(problem))?;
            let (removed, inserted) = difference(&before, file.document.text());
            let inherited =
                record.twin_of(server, &editor.path).filter(|twin| twin.guest == *guest);
            let secrets = inherited.map_or(secrets.paths(), |twin| twin.secrets.clone());
            record.moves.retain(|old| old.file != path || old.place != server.place);
            record.moves.push(Move {
                file: path.into(),
                place: server.place.clone(),
                config: editor.path.clone(),
                guest: guest.clone(),
                launch: launch_of(server),
                removed: removed.into(),
                inserted: inserted.into(),
                secrets,
            });
        }
        for Mover { guest, secrets, data, .. } in movers {
            if let Some((saved, folder)) = data {
                let left = saved
                    .carry_into(&folder)
                    .map_err(|error| format!("cannot copy the data of `{guest}`: {error}"))?;
                for file in left {
                    say(&format!(
                        "`{guest}` keeps what it saved in the sandbox before, and not {}.",
                        file.display()
                    ))?;
                }
            }
            secrets.keep()?;
        }
        record.save()?;
        editor.save()?;
        Ok(file.save()?)
    }

    /// With the flags for our own folders, since the client may not pass on our environment.
    fn arguments(&self, guest: &str, config: &Path) -> Result<Vec<String>> {
        let folders = &self.config.folders;
        let mut words = Vec::from(["serve", "--guest", guest, "--no-prefix"].map(String::from));
        for (flag, path) in [
            ("--config", Some(config.into())),
            ("--data-dir", folders.data_dir.clone().or(folders.moved_data_dir())),
            ("--cache-dir", folders.cache.cache_dir.clone()),
            ("--artifact-dir", self.config.artifact_dir.artifact_dir.clone()),
        ] {
            if let Some(path) = path {
                words.extend([flag.into(), invocation::absolute(&path)?]);
            }
        }
        Ok(words)
    }
}

/// The folder that the client starts it in, if that is always the same one. `file` is the client's.
fn project_of(server: &Server, file: &Path) -> Option<PathBuf> {
    let folder = fs::canonicalize(server.project().unwrap_or(".")).ok()?;
    let is_its_own = server.project().is_some() || file.starts_with(dunce::simplified(&folder));
    (is_its_own && !is_too_wide(&folder)).then_some(folder)
}

fn describe(
    label: &str,
    name: &str,
    candidate: &Candidate,
    saved: &SavedData,
    data: &Path,
) -> Result<()> {
    let Candidate { guest, title, grants, wants, doubts, tools, .. } = candidate;
    let called = if guest == name { String::new() } else { format!(", as the guest `{guest}`") };
    say(&match tools {
        Some(1) => format!("{label} can move{called}: {title} starts in the sandbox, with 1 tool."),
        Some(count) => {
            format!("{label} can move{called}: {title} starts in the sandbox, with {count} tools.")
        }
        None => format!(
            "{label} may move{called}: {title} needs its grants to start, so only --apply can try it."
        ),
    })?;
    let mut lines = [&grants[..], wants].concat();
    if grants.is_empty() {
        lines.push("gets no files, variables or network".into());
    }
    lines.extend(doubts.iter().map(|doubt| format!("may not work as it did, since {doubt}")));
    lines.extend(
        saved
            .in_package
            .iter()
            .map(|(file, _)| format!("gets a copy of what it saved in {}", file.display())),
    );
    lines.extend(saved.elsewhere.iter().map(|path| {
        format!(
            "does not get {}, which may be its data; its own is in {}",
            path.display(),
            data.display()
        )
    }));
    Ok(lines.iter().try_for_each(|line| say(&format!("  {line}")))?)
}
