//! `runner add`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;

use super::secret_files::SecretFiles;
use super::trial::{self, Trial};
use super::{FAILED, Result, complain, needs, progress, prompt, review, say, warn_of_variables};
use crate::config::{Added, Config, Editor, Selection};
use crate::grants::Advice;

#[derive(Args)]
pub(super) struct Add {
    #[arg(
        help = "npm:NAME[@VERSION], pypi:NAME[@VERSION], npm:./FOLDER, pypi:./FOLDER or a .wasm file"
    )]
    source: PathBuf,

    /// Taken only to say where they belong.
    #[arg(hide = true)]
    stray: Vec<String>,

    /// What to call it; its tools are published as NAME__TOOL [default: from the package or the file]
    #[arg(long)]
    name: Option<String>,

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
        let source = Editor::source(&self.source)?;
        let name = self.name.clone().unwrap_or_else(|| source.default_name());
        // A mistake in a flag is reported as that, and not as a line of a file that was never saved.
        config.guests.check(&name, &source)?;
        let mut editor = progress::showing(|progress| {
            Editor::open(config.guests.file.as_deref(), &packages, progress)
        })?;
        let was_sound = editor.plan(Selection::Remaining(&[]), config.trusted()).is_ok();
        let added = editor.add(&name, &source, &config.guests)?;
        if was_sound {
            // Its grants must not reach what another guest is made from, or none would be served.
            editor.plan(Selection::All(&[]), config.trusted())?;
        }

        // Changing a published package's settings does not change its version.
        let source = trial::with_settings(&editor, &name, source, config)?;
        let locked = match source.still_locked() {
            Some(locked) => Some(locked),
            None => match progress::showing(|progress| packages.lock(&source, progress)) {
                Ok(locked) => locked,
                Err(error) => return Ok(refuse(&error)),
            },
        };
        let title = source.title(locked.as_ref());
        editor.set_locked(&name, locked.clone());

        let spec = trial::spec(&editor, &name, config)?;
        let image = match needs::image(&spec, &config.folders) {
            Ok(image) => image,
            Err(error) => return Ok(refuse(&error)),
        };
        let (clues, mut secrets) = (needs::clues(&image), SecretFiles::default());
        if prompt::is_possible() && matches!(added, Added::New) {
            let unmet = needs::unmet(&spec, &image, &clues);
            editor.grant(&name, &needs::ask(&name, &unmet, &config.folders, &mut secrets)?)?;
        }
        let mut spec = trial::checked_spec(&editor, &name, config)?;
        let unmet = needs::unmet(&spec, &image, &clues);
        // Until it has been saved, there is nothing for `runner grant` to change.
        let advice = std::mem::take(&mut spec.sandbox.advice);
        let offer = match trial::run(spec, config).await? {
            Trial::Started(offer) => offer,
            Trial::Failed(mut failure) => {
                let notes =
                    unmet.iter().map(|need| format!("It {}.", need.explain(&Advice::default())));
                let notes: Vec<_> = notes.filter(|note| !failure.notes.contains(note)).collect();
                failure.notes.extend(notes);
                if trial::may_need_older_sdk(locked.as_ref(), &failure) {
                    let advice = "If it was written for the SDK 1.x, add it with --with 'mcp<2'.";
                    failure.notes.push(advice.into());
                }
                return Ok(refuse(&failure.report()));
            }
        };
        // Whoever adds a guest again has asked for it as it now is.
        review::accepts(&name, offer.pinned.as_deref(), &offer.descriptions, true)?;
        editor.set_descriptions(&name, offer.descriptions);
        warn_of_variables(
            &editor.plan(Selection::One(name.as_ref()), config.trusted())?.passed_variables,
        );
        let path = editor.path.clone();
        editor.save()?;
        secrets.keep()?;

        for tool in offer.tools {
            writeln!(io::stdout(), "{tool}")?;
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
        Ok(0)
    }
}

fn refuse(cause: &dyn std::fmt::Display) -> u8 {
    complain(&format!("{cause}\nNothing was changed."));
    FAILED
}
