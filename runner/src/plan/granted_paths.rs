//! The settings that give a guest the user's files: `dir`, `dir-rw` and `deny-path`.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use super::error::Missing;
use super::route::Route;
use super::spec_builder::{Outcome, SpecBuilder};
use crate::config::paths::resolve;
use crate::config::{Access, BadValue, HOME, PROJECT, expand_home};
use crate::grants::{Folder, PathRule, Reason};
use crate::platform::{self, OpenFolder};

const WILDCARDS: [char; 3] = ['*', '?', '['];

impl SpecBuilder<'_> {
    pub(super) fn add_folder(
        &mut self,
        host: &str,
        guest: Option<&str>,
        access: Access,
    ) -> Outcome {
        let writable = access == Access::Write;
        let within = self.machine.project().filter(|_| host.starts_with(PROJECT));
        let Some(host) = self.with_folders(host)? else {
            self.lacks_project = true;
            return Ok(());
        };
        let spelled = resolve(&self.base, &host)?;
        let may_be_new_file = writable && !host.ends_with(std::path::is_separator);
        let mut grant = match open(&spelled, writable, may_be_new_file) {
            Ok(grant) => grant,
            Err(error) => {
                self.lack(Missing::Folder(spelled, error));
                return Ok(());
            }
        };
        // Whoever wrote the project may have put a link there.
        if within.is_some_and(|project| !grant.host.starts_with(project)) {
            self.lack(Missing::OutsideProject(spelled));
            return Ok(());
        }
        let climbs = |path: &Path| path.components().any(|step| step == Component::ParentDir);
        grant.guest = match guest {
            Some("." | "/") if grant.is_file => {
                return Err(BadValue::Expected(
                    "the file's own path in the guest, such as /data/notes.db",
                ));
            }
            Some(guest) if guest != "." && (!guest.starts_with('/') || climbs(guest.as_ref())) => {
                return Err(BadValue::GuestPath);
            }
            Some(guest) => if guest == "/" { guest } else { guest.trim_end_matches('/') }.into(),
            None if climbs(&spelled) => platform::guest_path(&grant.host),
            None => platform::guest_path(&spelled.components().collect::<PathBuf>()),
        };
        let is_rival = |other: &&Folder| other.guest == grant.guest && other.host != grant.host;
        if let Some(other) = self.grants.folders.iter().find(is_rival) {
            return Err(BadValue::GuestPathTaken { host: other.host.clone(), guest: grant.guest });
        }
        self.grants.folders.retain(|other| other.guest != grant.guest);
        self.grants.folders.push(grant);
        self.folders.push(spelled);
        Ok(())
    }

    pub(super) fn deny_path(&mut self, text: &str) -> Outcome {
        let climbs = Path::new(text).components().any(|step| step == Component::ParentDir);
        if text.trim().is_empty()
            || text.starts_with('!')
            || text.replace(PROJECT, "").replace(HOME, "").contains(['{', '}'])
            || climbs
        {
            return Err(BadValue::Expected(
                "a name or a path, with no `..`, `!` or braces; it may hold *, **, ? and [a-z]",
            ));
        }
        let Some(pattern) = self.with_folders(text)? else { return Ok(()) };
        let pattern = expand_home(pattern.as_ref());
        let rule = denial(&pattern, text)?;
        self.grants.path_rules.push(rule);
        self.denied_paths.push((pattern, text.into()));
        Ok(())
    }

    /// Once every setting has been applied, works out what follows from its folders together.
    pub(super) fn settle_folders(&mut self) {
        let folders = &self.grants.folders;
        let mut rules = Vec::new();
        for (pattern, text) in &self.denied_paths {
            rules.extend(folders.iter().filter_map(|folder| other_spelling(pattern, text, folder)));
        }
        for inner in folders.iter().filter(|folder| !folder.writable) {
            let holds_it =
                |outer: &Folder| inner.host != outer.host && inner.host.starts_with(&outer.host);
            if folders.iter().any(|outer| outer.writable && holds_it(outer)) {
                rules.push(PathRule::at(&inner.host, Reason::ReadOnlyGrant(inner.setting())));
            }
        }
        self.grants.path_rules.extend(rules);
        self.grants.home = self.users_home();
    }

    /// Where the guest finds the user's home folder, if it is granted that or anything in it.
    fn users_home(&self) -> Option<String> {
        let spelled = std::env::home_dir().filter(|_| !self.grants.folders.is_empty())?;
        let canonical = fs::canonicalize(&spelled).ok()?;
        let holds_a_grant = |home: &String| {
            let is_within = |grant: &Folder| Path::new(&grant.guest).starts_with(home);
            home != "/" && self.grants.folders.iter().any(is_within)
        };
        let spellings = [&spelled, &canonical]
            .map(|home| platform::guest_path(&home.components().collect::<PathBuf>()));
        self.grants.path_of(&canonical).or_else(|| spellings.into_iter().find(holds_a_grant))
    }
}

/// A path that is not there is taken for a file to be created if its name has an extension.
fn open(spelled: &Path, writable: bool, may_be_new_file: bool) -> io::Result<Folder> {
    let host = match (fs::canonicalize(spelled), spelled.parent().zip(spelled.file_name())) {
        (Err(error), Some((folder, name)))
            if error.kind() == io::ErrorKind::NotFound
                && may_be_new_file
                && spelled.extension().is_some()
                && !spelled.is_symlink() =>
        {
            fs::canonicalize(folder)?.join(name)
        }
        (Err(error), _) if error.kind() == io::ErrorKind::NotFound && may_be_new_file => {
            let hint = "create it first, unless it is a file with an extension";
            return Err(io::Error::new(error.kind(), format!("{error}; {hint}")));
        }
        (found, _) => found?,
    };
    let is_file = !host.is_dir();
    let pinned = OpenFolder::open(host.parent().filter(|_| is_file).unwrap_or(&host))?;
    let id = pinned.status(b".")?.id;
    Ok(Folder { host, guest: String::new(), writable, is_file, pinned: Arc::new(pinned), id })
}

/// An absolute pattern holds where its first names really lead. Any other holds in every folder.
fn denial(pattern: &Path, text: &str) -> Result<PathRule, glob::PatternError> {
    let reason = Reason::Denied(text.into());
    let with_slashes = |path: &Path| path.to_string_lossy().replace(std::path::is_separator, "/");
    if !pattern.has_root() {
        return PathRule::anywhere(&with_slashes(pattern), reason);
    }
    let is_literal = |start: &&Path| start.exists() || !start.to_string_lossy().contains(WILDCARDS);
    let start = pattern.ancestors().find(is_literal).unwrap_or(pattern);
    let rest = pattern.strip_prefix(start).unwrap_or(pattern);
    PathRule::at(&Route::of(start).end, reason).join(&with_slashes(rest))
}

/// A rule for what the user may also have meant in `folder`: a path as the guest spells it, or
/// whatever a link of that name leads to.
fn other_spelling(pattern: &Path, text: &str, folder: &Folder) -> Option<PathRule> {
    if pattern.has_root() {
        let rest = pattern.strip_prefix(&folder.guest).ok()?;
        return denial(&folder.host.join(rest), text).ok();
    }
    let route = Route::of(&folder.host.join(pattern));
    (!route.is_straight()).then(|| PathRule::at(&route.end, Reason::Denied(text.into())))
}
