//! What the runner relies on, and so keeps from its guests.

use std::path::{Path, PathBuf};

use crate::config::paths::split_pattern;
use crate::config::{ARTIFACTS, CacheDir, Folders, expand_home, lock_beside, own_file};
use crate::packages::{APP, RESCUED, Source};
use crate::platform;
use crate::store::Cache;

#[derive(Clone)]
pub(crate) struct Trusted {
    /// Absolute. It need not exist yet.
    pub path: PathBuf,
    pub what: &'static str,
    /// Whether a change anywhere beneath it is a change to it.
    pub recursive: bool,
    pub kind: TrustedKind,
}

/// What a guest may do with it, where it lies within a grant.
#[derive(Clone, PartialEq)]
pub(crate) enum TrustedKind {
    /// Nothing, and it cannot be granted.
    Own,
    /// Nothing, unless it is granted itself, and then only read it.
    Secret,
    /// Read it.
    Settings,
    /// Read it, and change it only if it is granted itself.
    Code,
    /// The same, for what this pattern matches in it.
    CodeMatching(String),
}

impl Trusted {
    pub(crate) fn file(path: &Path, what: &'static str) -> Self {
        let path = std::path::absolute(path).unwrap_or(path.into());
        Self { path, what, recursive: false, kind: TrustedKind::Own }
    }

    pub(crate) fn tree(path: &Path, what: &'static str) -> Self {
        Self { recursive: true, ..Self::file(path, what) }
    }

    pub(crate) fn of_kind(self, kind: TrustedKind) -> Self {
        Self { kind, ..self }
    }
}

pub(super) fn configuration(path: Option<&Path>) -> Vec<Trusted> {
    let files = path.into_iter().flat_map(|path| [path.into(), lock_beside(path)]);
    files
        .map(|file| Trusted::file(&file, "the configuration").of_kind(TrustedKind::Settings))
        .collect()
}

/// The binary, and the user's own configuration, which another runner would trust even if this one
/// does not. That may hold secrets.
pub(super) fn every_runners() -> Vec<Trusted> {
    let binary = std::env::current_exe().ok();
    let binary =
        binary.map(|path| Trusted::file(&path, "the runner itself").of_kind(TrustedKind::Settings));
    let usual = without_xdg(".config").map(|folder| folder.join("runner.toml"));
    let files = [own_file(), usual].into_iter().flatten();
    let paths = files.flat_map(|file| [lock_beside(&file), file.with_file_name(""), file]);
    paths.map(|path| Trusted::file(&path, "the runner's own configuration")).chain(binary).collect()
}

pub(super) fn code_of(source: &Source) -> Option<Trusted> {
    let code = match source {
        Source::File(path) => Trusted::file(path, "a guest's code"),
        Source::Package(_) if source.path()?.is_file() => {
            Trusted::file(source.path()?, "a guest's script")
        }
        Source::Package(_) => Trusted::tree(source.path()?, "a guest's package"),
        Source::Remote(_) => return None,
    };
    Some(code.of_kind(TrustedKind::Code))
}

/// Where a file would have to be put for `argument` to name it.
pub(super) fn place_of(argument: &Path) -> Trusted {
    const GUESTS: &str = "a guest's code";
    let path = Trusted::file(&expand_home(argument), GUESTS).path;
    if path.is_dir() {
        return Trusted::file(&path, GUESTS).of_kind(TrustedKind::CodeMatching("*.wasm".into()));
    } else if path.exists() || !path.to_string_lossy().contains(['*', '?', '[']) {
        return Trusted::file(&path, GUESTS).of_kind(TrustedKind::Code);
    }
    match split_pattern(&path) {
        (base, rest) if rest.components().count() > 1 => {
            Trusted::tree(base, GUESTS).of_kind(TrustedKind::Settings)
        }
        (base, rest) => Trusted::file(base, GUESTS)
            .of_kind(TrustedKind::CodeMatching(rest.to_string_lossy().into())),
    }
}

/// Where the runner keeps things. The user's usual folders are among them, which another runner would trust even if this one does not.
pub(super) fn in_folders(folders: &Folders) -> Vec<Trusted> {
    let mut trusted = in_these_folders(folders);
    trusted.extend(in_these_folders(&Folders::default()));
    let data_dir = without_xdg(".local/share");
    let cache = CacheDir { cache_dir: without_xdg(".cache") };
    for dir in platform::data_dir().map(|dir| dir.join(APP)).iter().chain(&data_dir) {
        trusted.push(Trusted::tree(&dir.join(ARTIFACTS), "the artifacts"));
    }
    trusted.extend(in_these_folders(&Folders { cache, data_dir, package_dir: None }));
    trusted
}

fn in_these_folders(own: &Folders) -> Vec<Trusted> {
    let packages = own.packages();
    let cache = own.cache.path().map(|dir| Cache::folder(&dir));
    let cache = cache.map(|dir| Trusted::tree(&dir, "the cache of compiled code"));
    let folders = packages.folders().map(|(folder, what)| Trusted::tree(&folder, what));
    let key =
        packages.data_dir().map(|dir| Trusted::file(&Cache::key_file(dir), "the cache's key"));
    let own = [
        (own.history(), "the history of calls"),
        (packages.folder(RESCUED), "the old content of files"),
        (own.secrets(), "other guests' secrets"),
        (own.imports(), "what `runner import --undo` puts back"),
    ];
    let own = own.into_iter().filter_map(|(folder, what)| Some(Trusted::tree(&folder.ok()?, what)));
    cache.into_iter().chain(folders).chain(key).chain(own).collect()
}

/// Our folder in `usual`, under the home folder. That is where a runner looks if its client starts
/// it without the `XDG_` variables, as many do.
fn without_xdg(usual: &str) -> Option<PathBuf> {
    let has_xdg = cfg!(all(unix, not(target_os = "macos")));
    Some(std::env::home_dir().filter(|_| has_xdg)?.join(usual).join(APP))
}
