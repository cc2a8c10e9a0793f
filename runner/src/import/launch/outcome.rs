//! What a command comes to, in the runner's terms.

use std::path::PathBuf;

use crate::config::Overrides;
use crate::import::reasons::Doubt;
use crate::packages::Source;

pub(in crate::import) struct Launch {
    pub source: Source,
    pub bin: Option<String>,
    /// Further Python requirements.
    pub with: Vec<String>,
    /// The server's own, as the entry has them.
    pub args: Vec<String>,
    /// Those that the command line itself sets, as with `env`.
    pub variables: Vec<(String, String)>,
    /// Any further settings that are no grants, by their keys.
    pub others: Vec<(&'static str, String)>,
    pub local: Option<LocalCode>,
    pub doubts: Vec<Doubt>,
}

/// The code of a server that is on this machine.
pub(in crate::import) struct LocalCode {
    /// The folder that it runs from, unless it is one file.
    pub folder: Option<PathBuf>,
    /// Its first file, and those of its own that it imports.
    pub files: Vec<PathBuf>,
    /// The highest folder above its own that its code looks in.
    pub folder_above: Option<PathBuf>,
}

impl Launch {
    /// Those that say what to run. `with` are further requirements from the table of known servers.
    pub(in crate::import) fn settings(&self, with: &[String]) -> Overrides {
        let name = |requirement: &str| {
            requirement.split(['[', '=', '<', '>', '~', '!']).next().map(String::from)
        };
        let is_new = |known: &&String| self.with.iter().all(|own| name(own) != name(known));
        let with = self.with.iter().chain(with.iter().filter(is_new));
        let mut settings: Vec<_> = with.map(|requirement| ("with", requirement.clone())).collect();
        settings.extend(self.bin.clone().map(|bin| ("bin", bin)));
        settings.extend(self.others.clone());
        if self.local.as_ref().is_some_and(|code| code.folder.is_some()) {
            settings.push(("in-place", "on".into()));
        }
        Overrides::of(settings)
    }

    pub(in crate::import) fn of(source: Source) -> Self {
        Self {
            source,
            bin: None,
            with: Vec::new(),
            args: Vec::new(),
            variables: Vec::new(),
            others: Vec::new(),
            local: None,
            doubts: Vec::new(),
        }
    }
}
