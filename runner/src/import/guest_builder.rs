//! Puts one server into the configuration as a guest, fetches it, and tries it.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use super::candidate::Candidate;
use super::error::Error;
use super::guesses::Evidence;
use super::known_servers::KnownServer;
use super::launch::Launch;
use super::proposal::Proposal;
use super::proposed::{Findings, Origin};
use super::reasons::{Doubt, Stays, may_need_older_sdk};
use super::request::Request;
use super::saved_data::SavedData;
use super::surroundings::Surroundings;
use crate::app::{Offer, Reach, try_guest};
use crate::config::{Access, Editor, Grant, Overrides, PROJECT, Setting};
use crate::guest::Spec;
use crate::packages::{Locked, MissingNative, Packages, Progress, Source, SourceHints};
use crate::plan::{self, Planner, Selection};
use crate::sandbox::Layout;

/// A server that has one of these starts here, and fails at its first call.
const BROWSERS: [&str; 5] =
    ["chrome-devtools-mcp", "playwright", "playwright-core", "puppeteer-core", "selenium"];

pub(super) struct GuestBuilder<'a> {
    request: &'a Request<'a>,
    pub editor: Editor,
    /// Its project is that of the server which was last built.
    pub planner: Planner<'a>,
    /// An empty folder, in which a server that is for every project is tried.
    sample_project: TempDir,
}

impl<'a> GuestBuilder<'a> {
    pub(super) fn new(request: &'a Request<'a>, editor: Editor) -> Result<Self, Error> {
        let sample_project =
            tempfile::tempdir().map_err(|error| Error::Write(std::env::temp_dir(), error))?;
        Ok(Self { request, editor, planner: Planner::new(request.config), sample_project })
    }

    /// Puts its guest into the editor, and fills in the rest of `candidate`.
    pub(super) async fn build(
        &mut self,
        candidate: &mut Candidate,
        launch: &Launch,
        mut proposal: Proposal,
        surroundings: &Surroundings,
        progress: Progress<'_>,
    ) -> Result<(), Stays> {
        let config = self.request.config;
        let packages = config.folders.packages();
        let guest = &candidate.guest;
        let known = KnownServer::find(&launch.source);
        let extra = config.guests.for_guest(candidate.server.name());
        self.planner.machine.unsaved_secrets.include(&proposal.secrets);
        let choices = launch.settings(known.map_or(&[], |known| &known.with));
        self.editor.add(guest, &launch.source, &choices).map_err(Stays::other)?;
        self.write_grants(guest, &mut proposal.findings, &extra, surroundings)?;

        let source = self.spec(guest)?.source;
        let locked = packages.lock_or_last_known(&source, progress).map_err(Stays::unloadable)?;
        let has_browser = BROWSERS
            .iter()
            .any(|name| locked.as_ref().is_some_and(|all| all.version_of(name).is_some()));
        if has_browser && !extra.has_key("browser") && known.is_none() && launch.local.is_none() {
            return Err(Stays::Browser);
        }
        let has_dependencies =
            launch.local.is_some() || locked.as_ref().is_some_and(|all| all.package_count() > 1);
        candidate.title = source.title(locked.as_ref());
        candidate.warnings.extend(known.and_then(|known| known.warning.clone()));
        candidate.warnings.extend(locked.as_ref().and_then(Locked::held_back));
        self.editor.set_locked(guest, locked);
        let cache = config.folders.open_cache();
        let image = packages.image(&self.spec(guest)?.source, cache.as_ref(), progress);
        let image = image.map_err(Stays::unloadable)?;
        if let Some(Layout::InPlace { installed_above, .. }) =
            image.contents.as_ref().map(|contents| &contents.layout)
        {
            // A workspace keeps its members' dependencies at its top.
            for folder in installed_above {
                let path = surroundings.for_a_grant(&dunce::simplified(folder).to_string_lossy());
                proposal.findings.grant_path(path, Access::Read, Origin::Entry);
            }
            self.write_grants(guest, &mut proposal.findings, &extra, surroundings)?;
        }
        let offer = match self.start(guest, Reach::ReadOnly, progress).await {
            Err(Stays::SignedOut) => {
                candidate.login = Some(self.spec(guest)?.login_command(None));
                proposal.findings.doubt(Doubt::OwnSignIn);
                None
            }
            offer => offer?,
        };
        let own = image.contents.as_ref().map(|contents| contents.own.clone()).unwrap_or_default();
        let given = grants_in(&extra);
        if let Some(known) = known {
            candidate
                .warnings
                .extend(known.left_in_the_shell(&proposal.inputs, surroundings.client));
        } else if !matches!(source, Source::Remote(_)) {
            let names = proposal
                .addresses
                .iter()
                .map(|(name, _)| name.as_str())
                .filter(|name| name.starts_with(char::is_alphabetic));
            let code = launch.local.as_ref().map_or(std::slice::from_ref(&own), |code| &code.files);
            let evidence = Evidence {
                title: &source.title(None),
                hints: &SourceHints::gather(code, names),
                declared: image.needs(),
                tools: offer.as_ref().map(|offer| &offer.descriptions),
                local: launch.local.as_ref(),
                has_dependencies,
            };
            evidence.add_to(&mut proposal, &given, surroundings);
            if let Some(missing) = MissingNative::in_image(&image) {
                proposal.findings.doubt(Doubt::LacksNative(missing.phrase()));
            }
            self.write_grants(guest, &mut proposal.findings, &extra, surroundings)?;
        }
        given.into_iter().for_each(|grant| proposal.findings.overrule(grant));

        let data = packages.data_of(guest, &source).map_err(Stays::other)?;
        candidate.data = data.unwrap_or_default().join(Packages::part_for(None));
        candidate.saved = SavedData::find(&source, &own, &candidate.data);
        candidate.tools = offer.map(|offer| offer.tools.len());
        candidate.findings = proposal.findings;
        candidate.secrets = proposal.secrets;
        Ok(())
    }

    /// Gives the guest what has been proposed, and then the user's `extra` settings, which win.
    fn write_grants(
        &mut self,
        guest: &str,
        findings: &mut Findings,
        extra: &Overrides,
        surroundings: &Surroundings,
    ) -> Result<(), Stays> {
        let sample = fs::canonicalize(self.sample_project.path()).map_err(Stays::other)?;
        if surroundings.project.is_none() {
            furnish(&sample, findings).map_err(Stays::other)?;
        }
        self.planner.machine.project = Some(surroundings.project.clone().unwrap_or(sample));
        surroundings.keep_working_folder(findings);
        let source = self.editor.guest(guest).map_err(Stays::other)?;
        loop {
            let proposed =
                Overrides::granting(findings.grants.iter().map(|proposed| &proposed.grant));
            let all = Overrides {
                unscoped: [proposed.unscoped, extra.unscoped.clone()].concat(),
                ..Overrides::default()
            };
            // A mistake is reported as that, and not as a line of a file that was never saved.
            self.planner.check(&all, guest, &source).map_err(Stays::other)?;
            self.editor.clear_grants(guest);
            self.editor.grant(guest, &all).map_err(Stays::other)?;
            let error = match self.planner.spec_of(&self.editor, guest) {
                Ok(_) => return Ok(()),
                Err(error) => error,
            };
            let plan::Error::Exposes { folder, what, .. } = &error else {
                return Err(Stays::other(error));
            };
            let mut paths =
                findings.grants.iter_mut().filter_map(|proposed| match &mut proposed.grant {
                    Grant::Path { path, access: access @ Access::Write, .. } => {
                        Some((path, access))
                    }
                    _ => None,
                });
            let is_it = |path: &str| {
                let real = surroundings.real(&surroundings.anchor(path));
                real.and_then(|real| fs::canonicalize(real).ok()).as_ref() == Some(folder)
            };
            let (path, access) =
                paths.find(|(path, _)| is_it(path)).ok_or_else(|| Stays::other(&error))?;
            *access = Access::Read;
            let doubt = Doubt::HoldsTrusted(path.clone(), what);
            findings.doubt(doubt);
        }
    }

    /// There is no offer if it failed, and may have done so only for want of its grants.
    pub(super) async fn start(
        &self,
        guest: &str,
        reach: Reach,
        progress: Progress<'_>,
    ) -> Result<Option<Offer>, Stays> {
        let spec = self.spec(guest)?;
        let grants = spec.sandbox.grants.clone();
        let is_remote = spec.policy.is_remote;
        let outcome = try_guest(spec, reach, self.request.config, progress).await;
        let failure = match outcome.map_err(Stays::other)? {
            Ok(offer) => return Ok(Some(offer)),
            Err(failure) => failure,
        };
        let locked = self.editor.locked(guest);
        if failure.cause.is_signed_out() {
            return Err(Stays::SignedOut);
        } else if is_remote {
            // It has been tried with a stand-in for whatever only the client has.
            let plan = self.planner.plan_edited(&self.editor, Selection::One(guest.as_ref()));
            let lacks_variable = plan.is_ok_and(|plan| {
                plan.passed_variables.iter().any(|name| std::env::var_os(name).is_none())
            });
            let was_reached = failure.lacked.denials.is_empty() && failure.notes.is_empty();
            return if lacks_variable && was_reached {
                Ok(None)
            } else {
                Err(Stays::cannot_start(failure, None))
            };
        }
        let may_start_later = reach != Reach::Everything
            && failure.lacked.may_be_met_by(&grants)
            && !may_need_older_sdk(locked.as_ref(), &failure);
        if may_start_later { Ok(None) } else { Err(Stays::cannot_start(failure, locked.as_ref())) }
    }

    pub(super) fn spec(&self, guest: &str) -> Result<Spec, Stays> {
        self.planner.spec_of(&self.editor, guest).map_err(Stays::other)
    }
}

pub(super) fn grants_in(settings: &Overrides) -> Vec<Grant> {
    let grants = settings.unscoped.iter().filter_map(|entry| match entry.setting() {
        Ok(Setting::Grant(grant)) => Some(grant),
        _ => None,
    });
    grants.collect()
}

/// Makes the folders in the `sample` project that are granted, as a real project would have them.
fn furnish(sample: &Path, findings: &Findings) -> std::io::Result<()> {
    for proposed in &findings.grants {
        let Grant::Path { path, access, .. } = &proposed.grant else { continue };
        let Ok(inside) = Path::new(path).strip_prefix(PROJECT) else { continue };
        let path = sample.join(inside);
        match (inside.extension(), access) {
            _ if inside.iter().any(|step| step == "..") => {}
            (None, _) => fs::create_dir_all(path)?,
            (Some(_), Access::Write) => fs::create_dir_all(path.with_file_name(""))?,
            (Some(_), Access::Read) => {
                fs::create_dir_all(path.with_file_name(""))?;
                fs::write(path, "")?;
            }
        }
    }
    Ok(())
}
