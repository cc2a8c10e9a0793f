//! Which guest to run, with what, and within what limits.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::masking::Masking;
use super::roots;
use super::tool_filter::ToolFilter;
use crate::json::Json;
use crate::packages::{self, Packages, Source};
use crate::protocol::Descriptions;
use crate::protocol::schema::Definition;
use crate::sandbox::{self, Binary, LoadError, PrivateData, SignIn};
use crate::supervisor::{Logger, Policy};
use crate::units::MIB;
use crate::{browser, recording, text};

/// Within a remote server's own folder. `runtimes/remote` has the format of what is in it.
const SIGN_INS: &str = "sign-ins-v1";
const SIGN_IN_QUOTA: u64 = 4 * MIB as u64;

#[derive(Clone, Hash)]
pub(crate) struct Spec {
    pub source: Source,
    pub pin: Option<Pin>,
    pub sandbox: sandbox::Settings,
    pub policy: Policy,
    pub max_message: u64,
    pub tools: ToolFilter,
    /// What runner.lock says that a model is to read of it, if it is held to that.
    pub descriptions: Option<Arc<Descriptions>>,
    /// Whether its calls go into the history.
    pub has_history: bool,
    pub recording: recording::Settings,
    /// Why it cannot start, if its settings name a folder, file or variable that is not there.
    pub unmet: Option<String>,
    /// For each variable that is one caller's own, the file that it is read from.
    pub own_secrets: BTreeMap<String, PathBuf>,
}

/// What a guest's file must be.
#[derive(Clone, Hash)]
pub(crate) struct Pin {
    pub sha256: String,
    /// Whether it comes from runner.lock, and not from a setting.
    pub is_locked: bool,
}

impl Spec {
    /// Whether it takes away any grant, tool or secret that `earlier` has.
    pub(crate) fn revokes_any_of(&self, earlier: &Self) -> bool {
        !self.sandbox.grants.includes(&earlier.sandbox.grants)
            || !self.tools.includes(&earlier.tools)
            || self.has_emptied_a_variable_of(earlier)
            || self.replaces_own_secrets_of(earlier)
    }

    /// A caller must not go on with a key that is no longer theirs, even if the new one is unusable.
    fn replaces_own_secrets_of(&self, earlier: &Self) -> bool {
        self.own_secrets != earlier.own_secrets
            || (!self.own_secrets.is_empty() && self.unmet.is_some() && earlier.unmet.is_none())
    }

    /// That is what becomes of a secret whose file has been deleted or emptied.
    fn has_emptied_a_variable_of(&self, earlier: &Self) -> bool {
        let had_value = |name: &str| {
            earlier.sandbox.grants.env.iter().any(|(own, value)| own == name && !value.is_empty())
        };
        self.sandbox.grants.env.iter().any(|(name, value)| value.is_empty() && had_value(name))
    }

    /// Whether it can change any file, in a granted folder or in its own data.
    pub(crate) fn writes_data(&self) -> bool {
        self.sandbox.data.is_some() || self.writes_folders()
    }

    pub(crate) fn writes_folders(&self) -> bool {
        self.sandbox.grants.folders.iter().any(|folder| folder.writable)
    }

    pub(crate) fn logger(&self) -> Logger {
        Logger::new(&self.sandbox.name, self.sandbox.grants.clone())
    }

    pub(crate) fn masking(&self) -> Masking<'_> {
        Masking(&self.sandbox.grants.secrets)
    }

    /// What it offers a model to read, as runner.lock would have it.
    pub(crate) fn describe<'a>(
        &self,
        instructions: Option<&str>,
        tools: impl Iterator<Item = &'a Definition>,
    ) -> Descriptions {
        let own = Descriptions::new(instructions, tools, &|text| self.masking().for_lock(text));
        // A server may name the folder that it is started in, which is another in each project.
        let grants = &self.sandbox.grants;
        let project = grants.project.as_ref().and_then(|project| grants.path_of(project));
        let start = project.as_deref().filter(|path| *path != "/").unwrap_or(sandbox::HOME);
        let in_any_project = own.replacing(start, "${project}");
        let mut offered = if project.is_some() { in_any_project.clone() } else { own.clone() };
        let Some(locked) = self.descriptions.as_deref().filter(|locked| **locked != offered) else {
            return offered;
        };
        for respelled in [own.replacing(start, sandbox::HOME), in_any_project, own] {
            offered.agree_with(locked, &respelled);
        }
        if let Some(zone) = self.sandbox.machine_zone() {
            offered.overlook_zone(&zone, locked);
        }
        offered
    }

    /// A sentence about what it offers that runner.lock does not have, if there is any such thing.
    pub(crate) fn unreviewed(&self, offered: &Descriptions) -> Option<String> {
        let news = self.descriptions.as_ref()?.news_in(offered)?;
        let review = self.sandbox.advice.command("update", "--keep-version")?;
        Some(format!(
            "differs from runner.lock in {news}, so clients are shown only what is there; see and accept the changes with {review}"
        ))
    }

    /// The granted folders, as MCP's roots.
    pub(crate) fn roots(&self) -> Json {
        roots::for_guest(&[], &self.sandbox.grants)
    }

    pub(crate) fn check_pin(&self, binary: &Binary) -> Result<(), packages::Error> {
        let (Some(pin), Source::File(path)) = (&self.pin, &self.source) else { return Ok(()) };
        if pin.sha256 == binary.digest {
            return Ok(());
        }
        Err(packages::Error::unloadable(path)(match pin.is_locked {
            true => LoadError::Changed(self.sandbox.name.clone()),
            false => LoadError::Pin(binary.digest.clone()),
        }))
    }

    /// Gives a package that has no data yet that which is for `token`'s clients. If there is
    /// nowhere to keep any, loading the package says so. A remote server gets their sign-in instead. Any guest is given a place for rescued files.
    pub(crate) fn add_data(&mut self, packages: &Packages, token: Option<&str>) {
        self.sandbox.rescue_folder = packages.folder(packages::RESCUED).ok();
        let Ok(Some(folder)) = packages.data_of(&self.sandbox.name, &self.source) else { return };
        let part = Packages::part_for(token);
        if let Source::Remote(_) = self.source {
            let folder = PrivateData::new(folder.join(SIGN_INS).join(part), SIGN_IN_QUOTA).into();
            let command = self.login_command(token);
            self.sandbox.sign_in.get_or_insert(SignIn { folder, command });
        } else if self.sandbox.data.is_none() {
            self.sandbox.browser_folder = Some(browser::folder_in(&folder).join(&part));
            let path = folder.join(part);
            self.sandbox.data = Some(PrivateData::new(path, self.sandbox.data_quota).into());
        }
    }

    /// What the user must type to sign in to its remote server, for `token`'s clients.
    pub(crate) fn login_command(&self, token: Option<&str>) -> String {
        let guest = self.sandbox.advice.guest_or(&self.source.title(None));
        match token.filter(|name| !name.is_empty()) {
            Some(name) => format!("runner login {guest} --token {}", text::shell_word(name)),
            None => format!("runner login {guest}"),
        }
    }
}
