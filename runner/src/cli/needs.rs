//! Finds what a guest needs and lacks, and asks the user for it.

use super::{Result, progress, prompt};
use crate::config::{Folders, Overrides, SecretFiles, expand_home};
use crate::grants::{Need, Urgency, Want};
use crate::guest::Spec;
use crate::import::KnownServer;
use crate::packages::{self, SourceHints};
use crate::sandbox::Image;

/// Fetches it if need be.
pub(super) fn image(spec: &Spec, folders: &Folders) -> std::result::Result<Image, packages::Error> {
    let cache = folders.open_cache();
    progress::showing(|progress| folders.packages().image(&spec.source, cache.as_ref(), progress))
}

/// What it has not been granted of what it needs. The table of known servers comes before what it
/// declares, and before what its code suggests.
pub(super) fn unmet(spec: &Spec, image: &Image) -> Vec<Need> {
    let grants = &spec.sandbox.grants;
    if let Some(known) = KnownServer::find(&spec.source) {
        return known.needs(grants);
    }
    let code = Vec::from_iter(image.contents.iter().map(|contents| contents.own.clone()));
    let mut needs = SourceHints::gather(&code, []).needs(&spec.source.title(None), image.needs());
    needs.retain(|need| !need.is_met(grants));
    needs
}

/// Returns the settings that the user has agreed to. What is optional is not asked for.
pub(super) fn ask(
    guest: &str,
    needs: &[Need],
    folders: &Folders,
    secrets: &mut SecretFiles,
) -> Result<Overrides> {
    let mut settings = Vec::new();
    for need in needs.iter().filter(|need| need.urgency != Urgency::Optional) {
        let about = format!("`{guest}` {}.", need.describe());
        let ask =
            |what: &str| prompt::line(&format!("{about} Type {what}, or nothing to go without:"));
        let mut allow = |key, value: &String| -> Result<()> {
            if prompt::confirm(&format!("{about} Allow that?"))? {
                settings.push((key, value.clone()));
            }
            Ok(())
        };
        match &need.want {
            Want::Host(host) => allow("allow-host", host)?,
            Want::Tcp(target) => allow("allow-tcp", target)?,
            Want::Variable(name) => {
                settings.extend(ask("its value")?.map(|value| ("env", format!("{name}={value}"))));
            }
            Want::Secret(name, host) => {
                let question = format!("{about} Type it, unseen, or nothing to go without:");
                let Some(secret) = prompt::secret(&question)? else { continue };
                settings.push(secrets.add(folders, name, &secret)?.spelled());
                if let Some(host) = host
                    && prompt::confirm(&format!(
                        "Keep it from `{guest}`, and send it only to {host}?"
                    ))?
                {
                    settings.push(("secret-host", format!("{name}={host}")));
                }
            }
            Want::Folder { writable } => {
                settings.extend(
                    ask("its path")?.map(|path| (if *writable { "dir-rw" } else { "dir" }, path)),
                );
            }
            Want::Argument(word) => {
                let Some(value) = ask("its value")? else { continue };
                settings.extend(word.starts_with('-').then(|| ("arg", word.clone())));
                settings.push(("arg", expand_home(value.as_ref()).to_string_lossy().into()));
            }
        }
    }
    Ok(Overrides::of(settings))
}
