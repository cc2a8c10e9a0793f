//! Which guest to run, with what, and within what limits.

use std::sync::Arc;

use glob::Pattern;
use serde_json::json;

use crate::json::Json;
use crate::packages::{self, Packages, Source};
use crate::protocol::Descriptions;
use crate::protocol::schema::Definition;
use crate::sandbox::{self, Binary, LoadError, PrivateData};
use crate::supervisor::{Logger, Policy};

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
    pub is_recorded: bool,
    /// Why it cannot start, if its settings name a folder, file or variable that is not there.
    pub unmet: Option<String>,
}

/// What a guest's file must be.
#[derive(Clone, Hash)]
pub(crate) struct Pin {
    pub sha256: String,
    /// Whether it comes from runner.lock, and not from a setting.
    pub is_locked: bool,
}

/// Which of a guest's tools exist for clients, by the guest's own names.
#[derive(Clone, Default, Hash)]
pub(crate) struct ToolFilter {
    /// `None` allows all.
    pub allow: Option<Vec<Pattern>>,
    pub deny: Vec<Pattern>,
}

impl Spec {
    /// Whether it takes away any grant or tool that `earlier` has.
    pub(crate) fn revokes_any_of(&self, earlier: &Self) -> bool {
        !self.sandbox.grants.includes(&earlier.sandbox.grants)
            || !self.tools.includes(&earlier.tools)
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

    /// What it offers a model to read, as runner.lock would have it.
    pub(crate) fn describe<'a>(
        &self,
        instructions: Option<&str>,
        tools: impl Iterator<Item = &'a Definition>,
    ) -> Descriptions {
        Descriptions::new(instructions, tools, &|text| {
            self.sandbox.grants.secrets.mask(text).into()
        })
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
        let root = |path: &str| {
            let mut uri = url::Url::parse("file:///").ok()?;
            uri.set_path(&path.replace('%', "%25"));
            Some(json!({ "uri": uri.as_str() }))
        };
        let folders = self.sandbox.grants.folders.iter();
        let mut roots: Vec<_> = folders.filter_map(|folder| root(folder.guest_folder())).collect();
        roots.dedup();
        Json::of(&roots)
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
    /// nowhere to keep any, loading the package says so. Any guest is given a place for rescued files.
    pub(crate) fn add_data(&mut self, packages: &Packages, token: Option<&str>) {
        self.sandbox.rescue_folder = packages.folder(packages::RESCUED).ok();
        if self.sandbox.data.is_none()
            && let Ok(Some(folder)) = packages.data_of(&self.sandbox.name, &self.source)
        {
            let path = folder.join(Packages::part_for(token));
            self.sandbox.data = Some(PrivateData::new(path, self.sandbox.data_quota).into());
        }
    }
}

impl ToolFilter {
    pub(crate) fn permits(&self, tool: &str) -> bool {
        let any_match = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(tool));
        self.allow.as_deref().is_none_or(any_match) && !any_match(&self.deny)
    }

    /// A warning for each pattern that fits none of `tools`.
    pub(crate) fn unmatched(&self, tools: &[&str]) -> Vec<String> {
        let patterns = self.allow.iter().flatten().chain(&self.deny);
        let unmatched = patterns.filter(|pattern| !tools.iter().any(|tool| pattern.matches(tool)));
        unmatched.map(|pattern| format!("has no tool that matches `{pattern}`")).collect()
    }

    /// Whether it surely permits all that `other` does.
    fn includes(&self, other: &Self) -> bool {
        let is_within = |few: &[Pattern], many: &[Pattern]| few.iter().all(|it| many.contains(it));
        let allows = match (&self.allow, &other.allow) {
            (None, _) => true,
            (Some(_), None) => false,
            (Some(own), Some(others)) => is_within(others, own),
        };
        allows && is_within(&self.deny, &other.deny)
    }
}
