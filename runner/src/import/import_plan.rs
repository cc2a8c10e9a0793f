//! Goes through a client's servers one at a time, and finds out whether each works in the sandbox.

use std::fs;
use std::path::{Path, PathBuf};

use super::candidate::Candidate;
use super::commit::commit;
use super::error::Error;
use super::guest_builder::{GuestBuilder, grants_in};
use super::known_servers::KnownServer;
use super::launch::{self, Launch};
use super::proposal::Proposal;
use super::proposed::{Findings, Origin};
use super::reasons::{Doubt, Stays};
use super::record::Record;
use super::request::Request;
use super::saved_data::SavedData;
use super::surroundings::Surroundings;
use super::{remote, undo};
use crate::app::Reach;
use crate::clients::Server;
use crate::config::{Editor, Grant, Overrides, PROJECT, SecretFiles, is_too_wide};
use crate::packages::{Progress, Source};
use crate::protocol::names;

/// Nothing is changed until [`ImportPlan::apply`]. No other command changes a configuration meanwhile.
pub(crate) struct ImportPlan<'a> {
    request: &'a Request<'a>,
    guests: GuestBuilder<'a>,
    record: Record,
    accepted: Vec<Candidate>,
}

pub(crate) enum Verdict {
    AlreadyMoved,
    /// Give it back with [`ImportPlan::accept`] or [`ImportPlan::reject`].
    CanMove(Box<Candidate>),
    Stays(Stays),
}

impl<'a> ImportPlan<'a> {
    pub(crate) fn open(request: &'a Request<'a>, progress: Progress<'_>) -> Result<Self, Error> {
        let folders = &request.config.folders;
        undo::settle(folders, progress)?;
        let in_project = request.project.as_ref().filter(|_| request.is_shared);
        let in_project = in_project.map(|root| dunce::simplified(root).join("runner.toml"));
        let file = request.config.guests.file.clone().or(in_project);
        let mut editor = Editor::open(file.as_deref(), &folders.packages(), progress)?;
        // Not every secret among the arguments and variables can be recognised.
        editor.holds_secret = true;
        Ok(Self {
            request,
            guests: GuestBuilder::new(request, editor)?,
            record: Record::read_in_turn(folders)?,
            accepted: Vec::new(),
        })
    }

    pub(crate) fn config_file(&self) -> &Path {
        &self.guests.editor.path
    }

    /// Whether the configuration has a guest that no import has put there.
    pub(crate) fn has_other_guests(&self) -> Result<bool, Error> {
        let is_imported = |name: &String| {
            self.record.moves.iter().any(|moved| moved.guest == *name)
                || self.accepted.iter().any(|candidate| candidate.guest == *name)
        };
        Ok(self.guests.editor.guests()?.iter().any(|(name, _)| !is_imported(name)))
    }

    /// Fetches it, and starts it with no way to change or reach anything. A remote server is asked for its tools.
    pub(crate) async fn examine(&mut self, server: Server, progress: Progress<'_>) -> Verdict {
        if server.is_the_runner() {
            return Verdict::AlreadyMoved;
        }
        match self.candidate_for(server, progress).await {
            Ok(candidate) => Verdict::CanMove(candidate.into()),
            Err(reason) => Verdict::Stays(reason),
        }
    }

    /// Gives it a variable of the shell's, which the user has agreed to.
    pub(crate) fn pass_on(&mut self, candidate: &mut Candidate, name: &str) -> Result<(), Error> {
        let grant = Grant::Variable { name: name.into(), value: None };
        self.guests.editor.grant(&candidate.guest, &Overrides::granting([&grant]))?;
        candidate.findings.grant(grant, Origin::User);
        candidate.findings.doubts.retain(|doubt| *doubt != Doubt::WantsFromShell(name.into()));
        Ok(())
    }

    /// Before it is moved, it must start with all that it is granted.
    pub(crate) async fn confirm(
        &mut self,
        candidate: &mut Candidate,
        progress: Progress<'_>,
    ) -> Result<(), Stays> {
        if candidate.shared_grants.is_some() || candidate.login.is_some() {
            return Ok(());
        }
        let offer = self.guests.start(&candidate.guest, Reach::Everything, progress).await?;
        candidate.tools = offer.as_ref().map(|offer| offer.tools.len());
        if let Some(offer) = offer {
            self.guests.editor.set_descriptions(&candidate.guest, offer.descriptions);
        }
        Ok(())
    }

    pub(crate) fn accept(&mut self, candidate: Candidate) {
        self.accepted.push(candidate);
    }

    pub(crate) fn reject(&mut self, candidate: &Candidate) {
        if candidate.shared_grants.is_none() {
            self.guests.editor.remove(&candidate.guest);
        }
    }

    /// Moves those that were accepted. Returns the files of data that were not copied, each with
    /// the guest that has one of its own already.
    pub(crate) fn apply(self) -> Result<Vec<(String, PathBuf)>, Error> {
        commit(self.request, &self.accepted, self.guests.editor, self.record)
    }

    async fn candidate_for(
        &mut self,
        server: Server,
        progress: Progress<'_>,
    ) -> Result<Candidate, Stays> {
        let own_project = server.project().and_then(|folder| fs::canonicalize(folder).ok());
        let project =
            own_project.or(self.request.project.clone()).filter(|root| !is_too_wide(root));
        let mut surroundings = Surroundings::of(&server, project, self.request.is_shared)?;
        let extra = self.request.config.guests.for_guest(server.name());
        let (launch, mut proposal) = self.read(&server, &extra, &mut surroundings)?;
        let twin = self.twin_of(&server, &launch.source).filter(|_| !extra.has_settings());
        let mut candidate = Candidate {
            guest: twin
                .clone()
                .map_or_else(|| self.free_name(server.name(), &launch.source), Ok)?,
            server,
            title: String::new(),
            shared_grants: None,
            findings: Findings::default(),
            warnings: Vec::new(),
            tools: None,
            login: None,
            saved: SavedData::default(),
            data: PathBuf::new(),
            secrets: SecretFiles::default(),
            entry_variables: std::mem::take(&mut proposal.entry_variables),
            uses_project: false,
        };
        if twin.is_none() {
            let built =
                self.guests.build(&mut candidate, &launch, proposal, &surroundings, progress).await;
            built.inspect_err(|_| self.guests.editor.remove(&candidate.guest))?;
        } else {
            self.guests.planner.machine.project.clone_from(&surroundings.project);
            candidate.shared_grants =
                Some(self.guests.spec(&candidate.guest)?.sandbox.grants.describe());
        }
        candidate.uses_project = self.guests.editor.mentions(&candidate.guest, PROJECT);
        if candidate.uses_project && !surroundings.has_project() {
            candidate.findings.doubt(Doubt::NoProject);
        }
        Ok(candidate)
    }

    /// `extra` are the user's own settings for it.
    fn read(
        &self,
        server: &Server,
        extra: &Overrides,
        surroundings: &mut Surroundings,
    ) -> Result<(Launch, Proposal), Stays> {
        let folders = &self.request.config.folders;
        if server.is_remote() {
            return remote::of_entry(server, surroundings, folders);
        }
        let command = server.command().ok_or(Stays::NothingToRun)?;
        let launch = launch::resolve(command, &server.args(), surroundings)?;
        if remote::is_bridge(&launch) {
            return remote::of_bridge(server, &launch, surroundings, folders);
        } else if let Some(reason) =
            KnownServer::find(&launch.source).and_then(|known| known.cannot.as_ref())
        {
            return Err(Stays::Known(reason));
        }
        let proposal = Proposal::new(server, &launch, &grants_in(extra), surroundings, folders)?;
        Ok((launch, proposal))
    }

    /// The guest of an earlier move of a server that was started in just this way. Outside the
    /// sandbox the two shared their data, so they become one guest.
    fn twin_of(&self, server: &Server, source: &Source) -> Option<String> {
        let is_same =
            |guest: &&String| self.guests.editor.guest(guest).is_ok_and(|own| own.is_same(source));
        self.record
            .twins_of(server, &self.guests.editor.path)
            .map(|moved| &moved.guest)
            .find(is_same)
            .cloned()
    }

    /// The entry's own name, unless that is unfit for a guest or is taken.
    fn free_name(&self, entry: &str, source: &Source) -> Result<String, Stays> {
        let is_plain = |letter: char| letter.is_alphanumeric() || "-_ .".contains(letter);
        let is_fit = entry.starts_with(char::is_alphanumeric) && entry.chars().all(is_plain);
        let first = if is_fit { entry.replace(' ', "-") } else { source.default_name() };
        let guests = self.guests.editor.guests().map_err(Stays::other)?;
        let taken: Vec<_> = guests.iter().map(|(name, _)| names::prefix(name)).collect();
        let with_client = format!("{first}-{}", self.request.client.name());
        let numbered = (2..1000).map(|number| format!("{first}-{number}"));
        let mut choices = [first.clone(), with_client].into_iter().chain(numbered);
        choices.find(|name| !taken.contains(&names::prefix(name))).ok_or(Stays::NameTaken)
    }
}
