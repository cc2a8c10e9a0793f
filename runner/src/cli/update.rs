//! `runner update`.

use clap::Args;

use super::review::Review;
use super::{FAILED, Result, complain, progress, say, trial};
use crate::app::Reach;
use crate::config::{Config, Editor};
use crate::guest::Spec;
use crate::packages::{Locked, Source};
use crate::plan::Planner;
use crate::protocol::Descriptions;
use crate::supervisor::Failure;

const NOT_ACCEPTED: &str = "those changes have not been accepted; to accept them, add --yes";

#[derive(Args)]
pub(super) struct Update {
    /// A guest's name, or npm:NAME or pypi:NAME for a package that is served without being added [default: all guests]
    name: Option<String>,

    #[command(flatten)]
    review: Review,

    /// Only review the descriptions of the version that is locked
    #[arg(long)]
    keep_version: bool,

    #[command(flatten)]
    pub config: Config,
}

impl Update {
    pub(super) async fn run(&self) -> Result<u8> {
        let (config, packages) = (&self.config, self.config.folders.packages());
        if config.guests.has_settings() {
            return Err("`update` changes no settings; give them to `runner grant`".into());
        }
        let mut editor = progress::showing(|progress| {
            Editor::open(config.guests.file.as_deref(), &packages, progress)
        })?;
        let mut guests = editor.guests()?;
        // A package may be served both with a lock and without one.
        let mut unlocked = None;
        match &self.name {
            Some(package) if Source::parse(package.as_ref()).is_some() => {
                let source = Editor::source(package.as_ref())?;
                guests.retain(|(_, other)| other.is_same(&source));
                unlocked = Some(source).filter(|source| matches!(source, Source::Package(_)));
            }
            Some(name) => guests = vec![(name.clone(), editor.guest(name)?)],
            None if guests.is_empty() => {
                return Err(format!("{} has no guests", editor.path.display()).into());
            }
            None => {}
        }
        let (mut outcomes, mut code) = (Vec::new(), 0);
        for (name, source) in guests {
            let old = editor.locked(&name);
            match self.update(&mut editor, &name, &source).await {
                Ok(outcome) => {
                    outcomes.push(outcome);
                    outcomes.extend(editor.locked(&name).and_then(|locked| locked.held_back()));
                }
                Err(error) => {
                    complain(&format!("{error}\n`{name}` stays as it was."));
                    editor.set_locked(&name, old);
                    code = FAILED;
                }
            }
        }
        editor.save()?;
        for outcome in outcomes {
            say(&outcome)?;
        }
        if let Some(source) = unlocked.filter(|_| code == 0) {
            self.update_remembered(&source)?;
        }
        Ok(code)
    }

    /// Returns a sentence about what it did.
    async fn update(&self, editor: &mut Editor, name: &str, source: &Source) -> Result<String> {
        let packages = self.config.folders.packages();
        let planner = Planner::new(&self.config);
        let source = &trial::with_settings(editor, name, source.clone(), &planner)?;
        let current = planner.spec_of(editor, name)?;
        let old = editor.locked(name);
        let new = match old.clone().filter(|_| self.keep_version) {
            Some(old) => Some(old),
            None => progress::showing(|progress| packages.lock(source, progress))?,
        };
        let (before, after) = (source.title(old.as_ref()), source.title(new.as_ref()));
        editor.set_locked(name, new.clone());
        let mut was_reworded = false;
        // A local package's descriptions are not pinned, so only new dependencies call for a trial.
        if old != new || !source.is_local_package() {
            let spec = trial::checked_spec(editor, name, &planner)?;
            let is_new = old != new && !source.is_local_package() && !spec.policy.is_remote;
            let shown =
                if is_new { self.review_untrusted(&spec, current, &after).await? } else { None };
            let refusal = |cause: String| match is_new {
                true => format!(
                    "{cause}\nBy then {after} had passed its review, and had been started with its grants."
                ),
                false => cause,
            };
            let offer = trial::run(spec, Reach::Everything, &self.config).await?;
            let offer = offer.map_err(|failure| refusal(failure.report()))?;
            let pinned = offer.pinned.as_deref();
            if !self.review.accepts(name, shown.as_ref().or(pinned), &offer.descriptions)? {
                return Err(refusal(NOT_ACCEPTED.into()).into());
            }
            was_reworded = pinned.is_some_and(|pinned| *pinned != offer.descriptions);
            editor.set_descriptions(name, offer.descriptions);
        }
        if old == new {
            return Ok(match source.path() {
                _ if was_reworded => {
                    format!("`{name}` is still {after}, with the new descriptions.")
                }
                _ if self.keep_version || matches!(source, Source::Remote(_)) => {
                    format!("`{name}` is as runner.lock describes it.")
                }
                Some(_) => format!("`{name}` is up to date with {source}."),
                None if new.as_ref().and_then(Locked::held_back).is_some() => {
                    format!("`{name}` is still {after}, the newest that can run here.")
                }
                None => {
                    format!("`{name}` is up to date: {after} is the newest that {source} allows.")
                }
            });
        }
        Ok(match old {
            None => format!("`{name}` is now locked to {after}."),
            Some(Locked::Sha256(_)) => format!("`{name}` is now the file as it is today."),
            Some(_) if before == after => {
                format!("`{name}` is still {after}, with newer dependencies.")
            }
            Some(_) => format!("`{name}` went from {before} to {after}."),
        })
    }

    /// Has the user accept a new version before it can change or reach anything. Returns its
    /// descriptions, if the user has been shown them.
    async fn review_untrusted(
        &self,
        new: &Spec,
        current: Spec,
        title: &str,
    ) -> Result<Option<Descriptions>> {
        let name = &new.sandbox.name;
        let has_grants = !new.sandbox.grants.is_empty();
        // One that looks the same with nothing may have waited to be shown the real folders.
        for reach in [Reach::Nothing, Reach::ReadOnlyUnaccepted] {
            // Some servers describe their grants, or need them to start. Then only the current
            // version, with as little, can say what is new.
            let current = async || trial::run(current.clone(), reach, &self.config).await;
            let offer = match trial::run(new.clone(), reach, &self.config).await? {
                Ok(offer) => offer,
                Err(failure) if !has_grants => return Err(failure.report().into()),
                Err(_) if reach != Reach::Nothing && current().await?.is_err() => break,
                Err(failure) => return self.consent_to_start(title, &failure).map(|()| None),
            };
            let pinned = offer.pinned.filter(|pinned| **pinned != offer.descriptions);
            if let Some(pinned) = pinned
                && !(has_grants
                    && current().await?.is_ok_and(|alike| alike.descriptions == offer.descriptions))
            {
                return match self.review.accepts(name, Some(&pinned), &offer.descriptions)? {
                    true => Ok(Some(offer.descriptions)),
                    false => Err(NOT_ACCEPTED.into()),
                };
            } else if !has_grants {
                break;
            }
        }
        Ok(None)
    }

    fn consent_to_start(&self, title: &str, failure: &Failure) -> Result<()> {
        let problem = format!(
            "{title} did not start without its grants, so its descriptions cannot be shown first"
        );
        match self.review.agrees(&format!("{problem}. Start it with them?"))? {
            true => Ok(()),
            false => {
                Err(format!("{}\n{problem}; to start it with them, add --yes", failure.report())
                    .into())
            }
        }
    }

    /// Its grants are in some client's command line, so it cannot be tried here.
    fn update_remembered(&self, source: &Source) -> Result<()> {
        let packages = self.config.folders.packages();
        let locked = progress::showing(|progress| packages.lock(source, progress))?;
        if let Some(locked) = &locked {
            packages.remember_locked(source, locked)?;
        }
        let title = source.title(locked.as_ref());
        say(&format!("From its next start, `runner serve {source}` runs {title}."))?;
        locked
            .and_then(|locked| locked.held_back())
            .iter()
            .try_for_each(|sentence| say(sentence))?;
        Ok(())
    }
}
