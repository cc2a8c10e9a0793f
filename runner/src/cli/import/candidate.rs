//! Puts one of a client's servers into the configuration, and finds out whether it works there.

use std::path::PathBuf;
use std::sync::Arc;

use super::launcher::Launch;
use super::proposal::Proposal;
use crate::cli::secret_files::SecretFiles;
use crate::cli::trial::{self, Offer, Trial};
use crate::cli::{Result, needs, progress};
use crate::clients::Client;
use crate::config::{self, Config, Editor, GuestSettings, PROJECT, Selection};
use crate::grants::{Advice, HeldSecret, Need, Urgency, Want, secret_words};
use crate::guest::Spec;
use crate::packages::{Clues, Locked};
use crate::protocol::Descriptions;
use crate::supervisor::Failure;

/// A server that has one of these starts here, and fails at its first call.
const BROWSERS: [&str; 5] =
    ["chrome-devtools-mcp", "playwright", "playwright-core", "puppeteer-core", "selenium"];

/// A server that is in the editor, though that has not been saved.
pub(super) struct Candidate {
    pub guest: String,
    /// Its package and its version.
    pub title: String,
    /// Its package's own folder.
    pub package: PathBuf,
    /// Phrases for what it is granted, and for what it may still want.
    pub grants: Vec<String>,
    pub wants: Vec<String>,
    /// Reasons to think that it would not work as it does now. Each follows "since".
    pub doubts: Vec<String>,
    /// `None` if it could not start without the network or without writing.
    pub tools: Option<usize>,
    pub secrets: SecretFiles,
}

pub(super) struct Workbench<'a> {
    pub editor: &'a mut Editor,
    pub config: &'a Config,
    pub client: Client,
    pub guest: String,
}

impl Workbench<'_> {
    /// An error says why it cannot move. `extra` are the user's own flags for it.
    pub(super) async fn build(
        mut self,
        launch: Launch,
        mut proposal: Proposal,
        extra: &GuestSettings,
    ) -> Result<Candidate> {
        let (folders, mut secrets) = (&self.config.folders, SecretFiles::default());
        let source = Editor::source(launch.source.as_ref())?;
        let mut settings = [launch.settings, std::mem::take(&mut proposal.settings)].concat();
        GuestSettings::of(settings.clone()).check(&self.guest, &source)?;
        for (name, value) in &proposal.secrets {
            settings.push(("secret-file", secrets.add(folders, name, value)?));
        }
        self.editor.add(&self.guest, &source, &GuestSettings::of(settings))?;
        for (folder, is_written) in &proposal.folders {
            proposal.doubts.extend(self.grant_folder(folder, *is_written)?);
        }
        self.editor.grant(&self.guest, extra)?;

        let source = self.spec()?.source;
        let locked = progress::showing(|progress| folders.packages().lock(&source, progress))?;
        let title = source.title(locked.as_ref());
        self.editor.set_locked(&self.guest, locked.clone());
        let image = needs::image(&self.spec()?, folders)?;
        let clues = needs::clues(&image);
        if locked.as_ref().is_some_and(needs_a_browser) {
            return Err("it drives a browser, which the sandbox does not have".into());
        }
        let offer = self.try_harmlessly().await?;
        if clues.starts_programs {
            proposal
                .doubts
                .push("its code starts other programs, which the sandbox does not allow".into());
        }
        let unmet = needs::unmet(&self.spec()?, &image, &clues);
        self.pass_on_inherited(&unmet)?;
        self.grant_hosts(&proposal, &clues, offer.as_ref().map(|it| &it.descriptions))?;

        let plan = self.editor.plan(Selection::One(self.guest.as_ref()), self.config.trusted())?;
        let spec = &plan.specs[0];
        let is_wanted =
            |need: &&Need| need.urgency == Urgency::Required && !need.is_met(&spec.sandbox.grants);
        let mut grants = spec.sandbox.grants.describe();
        if let Some((_, is_written)) = proposal.folders.iter().find(|(folder, _)| folder == PROJECT)
        {
            let verb = if *is_written { "reads and writes" } else { "reads" };
            let project = self.editor.assumptions.project.clone().unwrap_or_default();
            let here = format!("{verb} {}", project.display());
            grants.retain(|grant| *grant != here);
            grants.insert(0, format!("{verb} the project that the client is in"));
        }
        Ok(Candidate {
            title,
            package: image.contents.as_ref().map(|it| it.own.clone()).unwrap_or_default(),
            grants,
            wants: unmet
                .iter()
                .filter(is_wanted)
                .map(|need| need.explain(&spec.sandbox.advice))
                .collect(),
            doubts: proposal.doubts,
            tools: offer.map(|offer| offer.tools.len()),
            secrets,
            guest: self.guest,
        })
    }

    fn spec(&self) -> Result<Spec> {
        trial::spec(self.editor, &self.guest, self.config)
    }

    fn grant(&mut self, key: &str, value: String) -> Result<()> {
        Ok(self.editor.grant(&self.guest, &GuestSettings::of([(key, value)]))?)
    }

    /// Returns a doubt, if it can only be allowed to read there.
    fn grant_folder(&mut self, folder: &str, is_written: bool) -> Result<Option<String>> {
        self.grant(if is_written { "dir-rw" } else { "dir" }, folder.into())?;
        match self.editor.plan(Selection::One(self.guest.as_ref()), self.config.trusted()) {
            Err(config::Error::Exposes { what, .. }) => {
                self.grant("dir", folder.into())?;
                Ok(Some(format!("it could only read {folder}, which holds {what}")))
            }
            planned => Ok(planned.map(|_| None)?),
        }
    }

    /// It can change nothing and reach nothing, so it may well not start. Then there is no offer.
    async fn try_harmlessly(&self) -> Result<Option<Offer>> {
        let mut spec = self.spec()?;
        let is_restricted = spec.sandbox.grants.has_network()
            || spec.sandbox.grants.folders.iter().any(|it| it.writable);
        spec.sandbox.grants = Arc::new(spec.sandbox.grants.harmless());
        spec.sandbox.advice = Advice::default();
        match trial::run(spec, self.config).await? {
            Trial::Started(offer) => Ok(Some(offer)),
            Trial::Failed(failure) => {
                let was_denied =
                    failure.notes.iter().any(|note| note.starts_with("The runner denied"));
                let lacks_something =
                    failure.log.iter().any(|line| line.contains("This server needs"));
                if (was_denied || is_restricted) && !lacks_something {
                    Ok(None)
                } else {
                    Err(cannot_start(failure, self.editor.locked(&self.guest)).into())
                }
            }
        }
    }

    /// An address that the user gave it says more than those in its code.
    fn grant_hosts(
        &mut self,
        proposal: &Proposal,
        clues: &Clues,
        offered: Option<&Descriptions>,
    ) -> Result<()> {
        let spec = self.spec()?;
        let grants = &spec.sandbox.grants;
        let mut hosts = proposal.hosts.clone();
        if hosts.is_empty() {
            hosts = clues.hosts(&spec.source.title(None));
        }
        // Whatever it can read, it could send anywhere.
        let can_read = !proposal.folders.is_empty()
            || !grants.folders.is_empty()
            || !grants.tcp.is_empty()
            || !grants.secrets.is_empty();
        if offered.is_some_and(fetches_any_address) && !can_read {
            // One that the user named may well be private.
            hosts = [&["public".into()], &proposal.hosts[..]].concat();
        }
        for host in &hosts {
            self.grant("allow-host", host.clone())?;
        }
        let is_plain = |value: &str| {
            value.len() >= HeldSecret::MIN_LEN
                && value.bytes().all(|it| it.is_ascii_graphic())
                && !value.contains(['/', '"', '@'])
        };
        for (name, value) in &grants.env {
            if secret_words::is_variable_name(name)
                && is_plain(value)
                && let Some(host) =
                    clues.host_for(name, &hosts).filter(|host| !proposal.unencrypted.contains(host))
            {
                self.grant("secret-host", format!("{name}={host}"))?;
            }
        }
        Ok(())
    }

    /// Claude Code gives a server all of the shell's variables, so its entry need not name them.
    fn pass_on_inherited(&mut self, unmet: &[Need]) -> Result<()> {
        for need in unmet.iter().filter(|need| need.urgency != Urgency::Optional) {
            if let Want::Secret(name, _) | Want::Variable(name) = &need.want
                && self.client == Client::ClaudeCode
                && std::env::var_os(name).is_some()
            {
                self.grant("env", name.clone())?;
            }
        }
        Ok(())
    }
}

/// The end of the sentence "it stays, since ...".
pub(super) fn cannot_start(mut failure: Failure, locked: Option<Locked>) -> String {
    if let Some((_, lack)) =
        failure.log.iter().find_map(|line| line.split_once("This server needs "))
    {
        return format!("it needs {lack}");
    }
    if trial::may_need_older_sdk(locked.as_ref(), &failure) {
        let advice = "If it was written for the SDK 1.x, begin its arguments in the client's file with \"--with\", \"mcp<2\".";
        failure.notes.push(advice.into());
    }
    let report = failure.report();
    format!("it {}", report.strip_prefix(&format!("{}: ", failure.guest)).unwrap_or(&report))
}

fn needs_a_browser(locked: &Locked) -> bool {
    BROWSERS.iter().any(|package| locked.version_of(package).is_some())
}

/// Whether a tool of its must be given a URL.
fn fetches_any_address(offered: &Descriptions) -> bool {
    offered.tools.values().any(|tool| {
        let required = tool.get("inputSchema").and_then(|schema| schema["required"].as_array());
        required.is_some_and(|names| names.iter().any(|name| name == "url"))
    })
}
