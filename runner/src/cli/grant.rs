//! `runner grant` and `runner revoke`.

use std::fs;
use std::path::PathBuf;

use clap::Args;

use super::review::Review;
use super::{Result, progress, say, trial, warn_at_length, warn_of_variables};
use crate::app::Reach;
use crate::config::{Config, Editor, Overrides, SecretFiles};
use crate::plan::{Planner, Selection};

#[derive(Args)]
pub(super) struct Change {
    /// The name that it was added under
    guest: String,

    #[command(flatten)]
    review: Review,

    #[command(flatten)]
    pub config: Config,
}

impl Change {
    pub(super) async fn grant(&self) -> Result<u8> {
        let (name, config) = (&self.guest, &self.config);
        let mut editor = self.open()?;
        // A mistake in a flag is reported as that, and not as a line of a file that was never saved.
        let source = editor.guest(name)?;
        let entries = config.guests.unscoped.iter();
        // A header may name a variable that the guest has already.
        let others = entries.filter(|entry| entry.key.name != "header").cloned().collect();
        config.guests.unscoped.iter().try_for_each(|entry| entry.setting().map(drop))?;
        Planner::new(config).check(
            &Overrides { unscoped: others, ..Overrides::default() },
            name,
            &source,
        )?;
        let mut secrets = SecretFiles::default();
        let settings = secrets.take_from_headers(&config.guests, &config.folders)?;
        let mut planner = Planner::new(config);
        planner.machine.unsaved_secrets = secrets.clone();
        let was_sound = planner.plan_edited(&editor, Selection::All(&[])).is_ok();
        let passed = |editor: &Editor| {
            let plan = planner.plan_edited(editor, Selection::One(name.as_ref()));
            plan.map(|plan| plan.passed_variables)
        };
        let passed_before = passed(&editor).unwrap_or_default();
        let earlier_secrets = self.stored_secrets(&editor)?;
        editor.grant(name, &settings)?;
        if was_sound {
            // Its grants must not reach what another guest is made from, or none would be served.
            planner.plan_edited(&editor, Selection::All(&[]))?;
        }
        warn_of_variables(passed(&editor)?.difference(&passed_before));
        secrets.save()?;
        self.save(editor, earlier_secrets).await
    }

    pub(super) async fn revoke(&self) -> Result<u8> {
        let mut editor = self.open()?;
        let earlier_secrets = self.stored_secrets(&editor)?;
        editor.revoke(&self.guest, &self.config.guests)?;
        self.save(editor, earlier_secrets).await
    }

    /// Those that a change of headers may leave unused.
    fn stored_secrets(&self, editor: &Editor) -> Result<Vec<PathBuf>> {
        if !self.config.guests.has_key("header") {
            return Ok(Vec::new());
        }
        Ok(editor.own_secrets(&self.guest, &self.config.folders.secrets()?)?)
    }

    fn open(&self) -> Result<Editor> {
        let (config, packages) = (&self.config, self.config.folders.packages());
        if !config.guests.has_settings() {
            return Err(
                "name a setting after the guest, such as --allow-host HOST or --dir FOLDER".into(),
            );
        }
        Ok(progress::showing(|progress| {
            Editor::open(config.guests.file.as_deref(), &packages, progress)
        })?)
    }

    /// The change is saved before the guest is tried, so that what is revoked does not wait for that.
    async fn save(&self, mut editor: Editor, earlier_secrets: Vec<PathBuf>) -> Result<u8> {
        let name = &self.guest;
        let spec = trial::checked_spec(&editor, name, &Planner::new(&self.config));
        editor.save()?;
        let current = self.stored_secrets(&editor)?;
        earlier_secrets
            .iter()
            .filter(|file| !current.contains(file))
            .for_each(|file| drop(fs::remove_file(file)));
        drop(editor);
        // One mistake may have been taken away, and another remain.
        let spec = spec.map_err(|error| format!("{error}\nThe change itself was saved."))?;
        match &spec.sandbox.grants.describe()[..] {
            [] => say(&format!("`{name}` now has no files, variables or network."))?,
            grants => {
                say(&format!("`{name}` now:"))?;
                grants.iter().try_for_each(|grant| say(&format!("  {grant}")))?;
            }
        }
        spec.tools.describe().iter().try_for_each(|rule| say(&format!("  {rule}")))?;
        say("A `runner serve` that is running takes this up in a moment.")?;
        if spec.descriptions.is_some() && self.config.guests.may_change_tools() {
            self.review().await?;
        } else if ["allow-tool", "ask-tool", "deny-tool"]
            .iter()
            .any(|key| self.config.guests.has_key(key))
        {
            // This warns of a rule that matches none of its tools.
            trial::run(spec, Reach::Everything, &self.config).await?.ok();
        }
        Ok(0)
    }

    async fn review(&self) -> Result<()> {
        let (name, mut editor) = (&self.guest, self.open()?);
        let spec = Planner::new(&self.config).spec_of(&editor, name)?;
        let later =
            spec.sandbox.advice.command("update", "--keep-version --yes").unwrap_or_default();
        match trial::run(spec, Reach::Everything, &self.config).await? {
            Err(failure) => warn_at_length(&failure.report()),
            Ok(offer) => {
                if self.review.accepts(name, offer.pinned.as_deref(), &offer.descriptions)? {
                    editor.set_descriptions(name, offer.descriptions);
                    editor.save()?;
                } else {
                    say(&format!(
                        "Clients are shown its tools as they were, until you run {later}."
                    ))?;
                }
            }
        }
        Ok(())
    }
}
