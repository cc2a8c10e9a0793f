//! The narrowest grant for a path that an entry names.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::inputs::{Input, POSITIONAL};
use super::proposed::{Findings, Origin};
use super::reasons::Doubt;
use super::surroundings::Surroundings;
use crate::clients::Client;
use crate::config::{Access, PROJECT, is_too_wide};
use crate::grants::secret_words;
use crate::{plan, platform};

/// Only a file with one of these endings is taken to be written to.
const DATA: [&str; 13] = [
    "csv", "db", "docx", "duckdb", "json", "jsonl", "log", "md", "pptx", "sqlite", "sqlite3",
    "txt", "xlsx",
];

/// The endings of the names of inputs that take a path.
const PATH_NAMES: [&str; 10] =
    ["config", "cwd", "db", "dir", "directory", "file", "folder", "path", "root", "workspace"];

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub(super) enum PathUse {
    ReadFile,
    WriteFile,
    /// A relative path is within its own package, and so is left as it is.
    WriteFileIfAbsolute,
    ReadFolder,
    WriteFolder,
}

/// A value that may be a path. In the address of a file, a scheme and a query stand around the path.
#[derive(Clone, Copy)]
pub(super) struct Spelling<'a> {
    pub(super) scheme: &'static str,
    pub(super) path: &'a str,
    /// With its `?`.
    pub(super) query: &'a str,
}

impl<'a> Spelling<'a> {
    pub(super) fn of(value: &'a str, surroundings: &Surroundings) -> Self {
        let (address, query) = value.split_at(value.find('?').unwrap_or(value.len()));
        let with = |scheme| Some(Self { scheme, path: address.strip_prefix(scheme)?, query });
        let real = |spelling: &Self| surroundings.real(&surroundings.anchor(spelling.path));
        let exists = |spelling: &Self| real(spelling).is_some_and(|file| file.is_file());
        let can_be_made = |spelling: &Self| real(spelling).is_some_and(|file| has_folder(&file));
        // `sqlite:///a/b` is `a/b` to SQLAlchemy and `/a/b` to others, so this goes by which exists.
        let readings = || {
            let as_sqlalchemy = with("sqlite:///file:").or(with("sqlite:///"));
            as_sqlalchemy.into_iter().chain(with("sqlite://"))
        };
        let likeliest = readings().find(exists).or(readings().find(can_be_made));
        let bare = Self { scheme: "", path: value, query: "" };
        likeliest.or(readings().next()).or(with("file://")).unwrap_or(bare)
    }

    /// If it is the address of a SQLite database in a file, how that file is used.
    pub(super) fn use_by_sqlite(self) -> Option<PathUse> {
        let is_in_memory = matches!(self.path, "" | ":memory:" | "/:memory:");
        let is_read_only =
            self.query.split(['?', '&']).any(|pair| matches!(pair, "mode=ro" | "immutable=1"));
        let path_use = if is_read_only { PathUse::ReadFile } else { PathUse::WriteFile };
        (self.scheme.starts_with("sqlite:") && !is_in_memory).then_some(path_use)
    }
}

impl PathUse {
    /// For an input that the table says nothing of. `None` if `value` does not seem to be a path.
    pub(super) fn judged(input: &Input, value: &str, surroundings: &Surroundings) -> Option<Self> {
        let anchored = surroundings.anchor(value);
        let real = surroundings.real(&anchored);
        let exists = real.as_ref().is_some_and(|path| path.exists());
        let path = Path::new(value);
        let is_data = is_data(value);
        let is_a_key = !exists && secret_words::says_secret(&input.name);
        let is_path =
            if value.is_empty() || value.contains("://") || value.contains(['*', '\n']) || is_a_key
            {
                false
            } else if path.is_absolute() {
                // Text such as `/` or `/api` is no file.
                (exists && value != "/") || has_folder(path)
            } else {
                let starts = [".", "..", "~", PROJECT];
                let is_explicit = starts.iter().any(|start| path.starts_with(start));
                let is_named = input.is_named(&PATH_NAMES);
                is_explicit
                    || (is_data && (is_named || exists || input.name == POSITIONAL))
                    || (exists && is_named)
            };
        let is_folder = match real.filter(|_| exists) {
            Some(real) => real.is_dir(),
            None => Path::new(&anchored).extension().is_none(),
        };
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_only_read = input.is_named(&["config"])
            || [&*file_name, &input.name].into_iter().any(secret_words::is_variable_name);
        is_path.then_some(match (is_folder, is_only_read) {
            (true, false) => Self::WriteFolder,
            (true, true) => Self::ReadFolder,
            (false, false) if is_data => Self::WriteFile,
            (false, _) => Self::ReadFile,
        })
    }

    /// A file is granted alone, and never with its folder.
    pub(super) fn propose(
        self,
        anchored: &str,
        origin: Origin,
        surroundings: &Surroundings,
        findings: &mut Findings,
    ) {
        let is_written = matches!(self, Self::WriteFile | Self::WriteFolder);
        let mut access = if is_written { Access::Write } else { Access::Read };
        let real = surroundings.real(anchored);
        let spellings =
            [Some(anchored.into()), real.as_ref().and_then(|real| dunce::canonicalize(real).ok())];
        if let Some(what) = spellings
            .iter()
            .flatten()
            .find_map(|path| plan::protected_as(path))
            .filter(|_| is_written)
        {
            findings.doubt(Doubt::HoldsTrusted(anchored.into(), what));
            access = Access::Read;
        }
        if let Some(real) = real {
            let shown = real.display().to_string();
            let can_be_made = self == Self::WriteFile
                && real.extension().is_some()
                && real.parent().is_some_and(Path::is_dir);
            let doubt = match fs::canonicalize(&real) {
                Err(_) if can_be_made => None,
                Err(_) => return findings.doubt(Doubt::Absent(shown)),
                Ok(real) if !real.is_dir() => None,
                Ok(real) if is_too_wide(&real) => Some(Doubt::HoldsHome(shown)),
                Ok(real) => (holds_settings(&real) || (is_written && is_among_settings(&real)))
                    .then_some(Doubt::HoldsSettings(shown)),
            };
            if let Some(doubt) = doubt {
                findings.doubt(doubt);
                access = Access::Read;
            }
        }
        findings.grant_path(surroundings.for_a_grant(anchored), access, origin);
    }
}

/// Whether it is a folder where a client, or many programs, keep their settings and their keys.
pub(super) fn holds_settings(folder: &Path) -> bool {
    let shared = [platform::config_dir(), platform::data_dir()].into_iter().flatten().map(real);
    settings_folders()
        .into_iter()
        .chain(shared)
        .any(|settings| settings.starts_with(real(folder.into())))
}

/// A client may obey whatever it finds anywhere in its own folder.
fn is_among_settings(folder: &Path) -> bool {
    settings_folders().iter().any(|settings| real(folder.into()).starts_with(settings))
}

fn settings_folders() -> Vec<PathBuf> {
    let in_home = [".aws", ".claude", ".docker", ".gnupg", ".kube", ".ssh"]
        .map(|name| Some(std::env::home_dir()?.join(name)));
    let clients = Client::ALL.map(|client| Some(client.file()?.with_file_name("")));
    let all = in_home.into_iter().chain(clients).flatten().map(real);
    all.filter(|folder| !fs::canonicalize(folder).is_ok_and(|folder| is_too_wide(&folder)))
        .collect()
}

/// Whether it is in a folder that exists, other than the root.
fn has_folder(path: &Path) -> bool {
    path.parent().is_some_and(|folder| folder.is_dir() && folder.parent().is_some())
}

fn real(path: PathBuf) -> PathBuf {
    dunce::canonicalize(&path).unwrap_or(path)
}

/// Whether a bare name could be that of a file of data.
pub(super) fn is_data(value: &str) -> bool {
    let has_ending =
        Path::new(value).extension().is_some_and(|end| DATA.iter().any(|data| end == *data));
    has_ending && !value.contains(['*', '?', '\n']) && !value.contains("://")
}
