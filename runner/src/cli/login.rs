//! `runner login` and `runner logout`. The guest does the work, in the sandbox.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;

use super::run::{load, tell, troubles_in};
use super::{FAILED, Result, complain, progress, prompt, say, trial, warn, warn_at_length};
use crate::app::{Ended, Reach};
use crate::config::{Config, Editor, Grant, Overrides, SecretFiles};
use crate::grants::{HostRule, PortRule};
use crate::guest::Spec;
use crate::packages::Source;
use crate::plan::{Planner, Selection};
use crate::sandbox::News;
use crate::supervisor::Exit;

#[derive(Args)]
pub(super) struct Login {
    /// The name that a remote server was added under, or its address
    guest: PathBuf,

    /// For the clients of this token of `serve --http` [default: for stdio, and for HTTP with no tokens]
    #[arg(long, value_name = "NAME")]
    token: Option<String>,

    #[command(flatten)]
    pub config: Config,
}

impl Login {
    pub(super) async fn login(&self) -> Result<u8> {
        let mut spec = self.spec()?;
        let command = load(&spec, &self.config)?;
        let mut agreed = Vec::new();
        loop {
            let mut troubles = Vec::new();
            let on_news = |news: &News| {
                troubles.extend(troubles_in(news));
                news.announcements.iter().for_each(|sentence| tell(&spec, sentence));
            };
            let ended = command.run(&for_login(&spec), false, on_news).await?;
            if ended.exit == Exit::Status(0) {
                break;
            }
            let hosts = self.ask_for_hosts(&spec, &ended)?;
            if hosts.is_empty() {
                troubles.iter().for_each(|trouble| tell(&spec, trouble));
                return Ok(fail(
                    &spec,
                    &ended.exit,
                    "was not signed in. Any earlier sign-in is as it was",
                ));
            }
            Arc::make_mut(&mut spec.sandbox.grants).hosts.extend(hosts.clone());
            agreed.extend(hosts.into_iter().map(Grant::Host));
        }
        say(&format!("Signed in to `{}`.", spec.sandbox.name))?;
        self.save(spec, &agreed).await.map(|()| 0)
    }

    pub(super) async fn logout(&self) -> Result<u8> {
        let mut spec = self.spec()?;
        Arc::make_mut(&mut spec.sandbox.grants).args.push("logout".into());
        let on_news = |news: &News| troubles_in(news).for_each(|trouble| tell(&spec, &trouble));
        let ended = load(&spec, &self.config)?.run(&spec, false, on_news).await?;
        Ok(if ended.exit == Exit::Status(0) {
            0
        } else {
            fail(&spec, &ended.exit, "was not signed out")
        })
    }

    fn spec(&self) -> Result<Spec> {
        let resolved = Planner::new(&self.config).resolve(Selection::One(&self.guest))?;
        let mut plan = resolved.outside_the_client().require_all()?;
        warn(&plan.warnings);
        let mut spec = plan.specs.remove(0);
        if !matches!(spec.source, Source::Remote(_)) {
            let guest = spec.sandbox.advice.guest_or(&spec.source.to_string());
            let advice = format!(
                "one that signs in with a command of its own is run with `runner run {guest} -- ARGS`"
            );
            return Err(format!("`{}` is not a remote server; {advice}", spec.sandbox.name).into());
        }
        spec.add_data(&self.config.folders.packages(), self.token.as_deref());
        Ok(spec)
    }

    /// Returns the hosts that it was refused, if the user allows them all.
    fn ask_for_hosts(&self, spec: &Spec, ended: &Ended) -> Result<Vec<HostRule>> {
        let denied = ended.lacked.denials.iter().filter(|denial| denial.key == "allow-host");
        let mut hosts: Vec<HostRule> =
            denied.filter_map(|denial| denial.value.parse().ok()).collect();
        hosts.retain(|host| !spec.sandbox.grants.hosts.contains(host) && prompt::is_possible());
        for host in &hosts {
            let name = &spec.sandbox.name;
            if !prompt::confirm(&format!("Let `{name}` reach {host}, and sign in there?"))? {
                return Ok(Vec::new());
            }
        }
        Ok(hosts)
    }

    /// A guest that has been added keeps the settings that it has signed in with, since renewing
    /// needs them. Its descriptions are pinned, if this is the first time that they can be seen.
    async fn save(&self, spec: Spec, agreed: &[Grant]) -> Result<()> {
        let (config, name) = (&self.config, spec.sandbox.name.clone());
        let packages = config.folders.packages();
        let mut editor = progress::showing(|progress| {
            Editor::open(config.guests.file.as_deref(), &packages, progress)
        })?;
        if !editor.guest(&name).is_ok_and(|source| source.is_same(&spec.source)) {
            for (key, value) in agreed.iter().map(Grant::spelled) {
                say(&format!("To stay signed in, it must be served with --{key} {value}."))?;
            }
            return Ok(());
        }
        let mut secrets = SecretFiles::default();
        let mut settings =
            secrets.take_from_headers(&config.guests.for_guest(&name), &config.folders)?;
        settings.unscoped.retain(|entry| entry.key.name != "answer-timeout");
        settings.unscoped.extend(Overrides::granting(agreed).unscoped);
        editor.grant(&name, &settings)?;
        editor.save()?;
        secrets.save()?;
        let source = spec.source.clone();
        match trial::run(spec, Reach::Everything, config).await? {
            Err(failure) => warn_at_length(&failure.report()),
            Ok(offer) => {
                let count = offer.tools.len();
                say(&format!("It has {count} tool{}.", if count == 1 { "" } else { "s" }))?;
                if offer.pinned.is_none() {
                    editor.set_locked(&name, packages.lock(&source, &|_| {})?);
                    editor.set_descriptions(&name, offer.descriptions);
                    editor.save()?;
                }
            }
        }
        Ok(())
    }
}

/// For this command alone, it may wait for the browser, and have the pages of its hosts opened.
fn for_login(spec: &Spec) -> Spec {
    let mut spec = spec.clone();
    let grants = Arc::make_mut(&mut spec.sandbox.grants);
    if let Some(PortRule::Only(port)) = grants.ports.last() {
        grants.args.push(format!("port={port}"));
    }
    grants.ports.push(PortRule::Any);
    grants.pages.clone_from(&grants.hosts);
    grants.args.extend([
        format!("patience-ms={}", spec.policy.answer_timeout.as_millis()),
        "login".into(),
    ]);
    spec
}

/// A guest that has exited by itself has said why.
fn fail(spec: &Spec, exit: &Exit, outcome: &str) -> u8 {
    let name = &spec.sandbox.name;
    match exit {
        Exit::Status(_) => complain(&format!("`{name}` {outcome}.")),
        other => complain(&format!("`{name}` {other}, and {outcome}.")),
    }
    FAILED
}
