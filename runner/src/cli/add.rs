//! `runner add`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;

use super::review::Review;
use super::{
    FAILED, Result, complain, list, needs, progress, prompt, say, trial, warn, warn_of_variables,
};
use crate::app::Reach;
use crate::config::{Added, Config, Editor, Grant, Overrides, SecretFiles};
use crate::grants::Advice;
use crate::guest::Spec;
use crate::import::{self, KnownServer, Proposed};
use crate::packages::MissingNative;
use crate::plan::{Planner, Selection};

#[derive(Args)]
pub(super) struct Add {
    #[arg(
        help = "npm:NAME[@VERSION], pypi:NAME[@VERSION], npm:./PATH, pypi:./PATH, https://HOST/PATH or a .wasm file"
    )]
    source: PathBuf,

    /// Taken only to say where they belong.
    #[arg(hide = true)]
    stray: Vec<String>,

    /// What to call it; its tools are published as NAME__TOOL [default: from the package or the file]
    #[arg(long)]
    name: Option<String>,

    /// Grant what the runner's table of known servers has for it, without being asked
    #[arg(long, short)]
    yes: bool,

    #[command(flatten)]
    pub config: Config,
}

impl Add {
    pub(super) async fn run(&self) -> Result<u8> {
        let (config, packages) = (&self.config, self.config.folders.packages());
        if let Some(word) = self.stray.first() {
            let advice = "add one guest at a time, and write --arg before each of its arguments";
            return Err(format!("`{word}` was not expected; {advice}").into());
        }
        let mut secrets = SecretFiles::default();
        let (source, in_address) =
            secrets.take_from_address(Editor::source(&self.source)?, &config.folders)?;
        let mut settings = secrets.take_from_headers(&config.guests, &config.folders)?;
        settings.unscoped.extend(Overrides::granting(&in_address).unscoped);
        let name = self.name.clone().unwrap_or_else(|| source.default_name());
        let known = KnownServer::find(&source);
        if let Some(reason) = known.and_then(|known| known.cannot.as_ref()) {
            warn(&[format!("`{name}` cannot do its job here, since {reason}")]);
        }
        let mut planner = Planner::new(config);
        planner.machine.unsaved_secrets = secrets.clone();
        progress::showing(|progress| import::settle(&config.folders, progress))?;
        // A mistake in a flag is reported as that, and not as a line of a file that was never saved.
        planner.check(&settings, &name, &source)?;
        let mut editor = progress::showing(|progress| {
            Editor::open(config.guests.file.as_deref(), &packages, progress)
        })?;
        let was_sound = planner.plan_edited(&editor, Selection::Remaining(&[])).is_ok();
        let added = editor.add(&name, &source, &settings)?;
        if let Some(known) =
            known.filter(|_| matches!(added, Added::New) && !editor.has_key(&name, "with"))
        {
            editor.grant(
                &name,
                &Overrides::of(known.with.iter().map(|with| ("with", with.clone()))),
            )?;
        }
        if was_sound {
            // Its grants must not reach what another guest is made from, or none would be served.
            planner.plan_edited(&editor, Selection::All(&[]))?;
        }

        // Changing a published package's settings does not change its version.
        let source = trial::with_settings(&editor, &name, source, &planner)?;
        let locked = match source.still_locked() {
            Some(locked) => Some(locked),
            None => {
                match progress::showing(|progress| packages.lock_or_last_known(&source, progress)) {
                    Ok(locked) => locked,
                    Err(error) => return Ok(refuse(&error)),
                }
            }
        };
        let title = source.title(locked.as_ref());
        editor.set_locked(&name, locked.clone());

        let spec = planner.spec_of(&editor, &name)?;
        let image = match needs::image(&spec, &config.folders) {
            Ok(image) => image,
            Err(error) => return Ok(refuse(&error)),
        };
        let can_ask = prompt::is_possible() && matches!(added, Added::New);
        if can_ask {
            let unmet = needs::unmet(&spec, &image);
            editor.grant(&name, &needs::ask(&name, &unmet, &config.folders, &mut secrets)?)?;
            planner.machine.unsaved_secrets = secrets.clone();
        }
        self.offer_known_grants(&planner.spec_of(&editor, &name)?, can_ask, &mut editor)?;
        let mut spec = trial::checked_spec(&editor, &name, &planner)?;
        let unmet = needs::unmet(&spec, &image);
        let mut remarks = remarks_on(&spec);
        remarks.extend(MissingNative::in_image(&image).map(|missing| missing.to_string()));
        // Until it has been saved, there is nothing for `runner grant` to change.
        let advice = std::mem::take(&mut spec.sandbox.advice);
        let unsaved = spec.sandbox.clone();
        let login = planner.spec_of(&editor, &name)?.login_command(None);
        let offer = match trial::run(spec, Reach::Everything, config).await? {
            Ok(offer) => offer,
            Err(failure) if failure.cause.is_signed_out() => {
                editor.save()?;
                secrets.save()?;
                say(&format!("Added {title} to {} as `{name}`.", editor.path.display()))?;
                say(&format!(
                    "It needs a sign-in, so run `{login}`. If it takes a key instead, add it again with --header."
                ))?;
                return Ok(0);
            }
            Err(mut failure) => {
                let notes =
                    unmet.iter().map(|need| format!("It {}.", need.explain(&Advice::default())));
                let notes: Vec<_> = notes.filter(|note| !failure.notes.contains(note)).collect();
                failure.notes.extend(notes);
                failure.notes.extend(remarks_on(&Spec {
                    sandbox: unsaved,
                    ..planner.spec_of(&editor, &name)?
                }));
                if import::may_need_older_sdk(locked.as_ref(), &failure) {
                    let advice = "If it was written for the SDK 1.x, add it with --with 'mcp<2'.";
                    failure.notes.push(advice.into());
                }
                return Ok(refuse(&failure.report()));
            }
        };
        // Whoever adds a guest again has asked for it as it now is.
        Review { yes: true, schemas: false }.accepts(
            &name,
            offer.pinned.as_deref(),
            &offer.descriptions,
        )?;
        editor.set_descriptions(&name, offer.descriptions);
        warn_of_variables(
            &planner.plan_edited(&editor, Selection::One(name.as_ref()))?.passed_variables,
        );
        let path = editor.path.clone();
        editor.save()?;
        secrets.save()?;

        for tool in offer.tools {
            writeln!(io::stdout(), "{}", list::describe(&tool))?;
        }
        let path = path.display();
        say(&match added {
            Added::New => format!("Added {title} to {path} as `{name}`."),
            Added::Changed { replaced } if replaced.is_empty() => {
                format!("`{name}` in {path} is now {title}.")
            }
            Added::Changed { replaced } => {
                let replaced = replaced.join(", ");
                format!(
                    "`{name}` in {path} is now {title}. These settings were replaced: {replaced}."
                )
            }
        })?;
        for need in unmet {
            say(&format!("It {}.", need.explain(&advice)))?;
        }
        remarks.extend(locked.and_then(|locked| locked.held_back()));
        remarks.iter().try_for_each(|remark| say(remark))?;
        Ok(0)
    }

    fn offer_known_grants(&self, spec: &Spec, can_ask: bool, editor: &mut Editor) -> Result<()> {
        let name = &spec.sandbox.name;
        let Some(known) = KnownServer::find(&spec.source) else { return Ok(()) };
        for proposed in known.lacking_in(&spec.sandbox.grants).grants {
            let what = proposed.phrase().unwrap_or_default();
            let question = format!("By the runner's table, `{name}` {what}. Allow that?");
            if self.yes {
                say(&format!("`{name}` {what} ({}).", proposed.origin))?;
            } else if !(can_ask && prompt::confirm(&question)?) {
                continue;
            }
            editor.grant(name, &Overrides::granting([&proposed.grant]))?;
        }
        Ok(())
    }
}

/// Sentences on what the table of known servers has for it, and it has not been granted.
fn remarks_on(spec: &Spec) -> Vec<String> {
    let Some(known) = KnownServer::find(&spec.source) else { return Vec::new() };
    let mut lacking = known.lacking_in(&spec.sandbox.grants);
    let is_for_browser = |proposed: &mut Proposed| {
        known.browser && matches!(proposed.grant, Grant::Browser(_) | Grant::Host(_))
    };
    let for_browser: Vec<_> = lacking.grants.extract_if(.., is_for_browser).collect();
    let browser = (!for_browser.is_empty()).then(|| {
        let flag = |proposed: &Proposed| {
            let (key, value) = proposed.grant.spelled();
            Advice::default().grant(key, &value)
        };
        let flags = for_browser.iter().map(flag).collect::<Vec<_>>().join(" ");
        let remedy = spec.sandbox.advice.command("grant", &flags).unwrap_or(flags);
        format!("It drives a browser, which reaches only the hosts that you choose; allow what you want of {remedy}.")
    });
    let grants = lacking.grants.iter().filter_map(|proposed| {
        let (key, value) = proposed.grant.spelled();
        let remedy = spec.sandbox.advice.grant(key, &value);
        Some(format!("By the runner's table, it {}; allow that with {remedy}.", proposed.phrase()?))
    });
    let doubts = lacking.doubts.iter().map(|doubt| format!("It may not work, since {doubt}."));
    browser.into_iter().chain(grants).chain(doubts).chain(known.warning.clone()).collect()
}

fn refuse(cause: &dyn std::fmt::Display) -> u8 {
    complain(&format!("{cause}\nNothing was changed."));
    FAILED
}
