//! Walks a guest's path through its mounts, as a kernel would.
//!
//! Each folder on the way is opened in the one before it, and the system is never left to follow a
//! link. So the path that the rules are asked about is the path that is used, whatever is renamed meanwhile.

use std::io::ErrorKind;
use std::sync::Arc;

use super::denial::Denial;
use super::error::{ErrorCode, FileError, Outcome};
use super::mounts::{Mount, Mounts, Owner};
use super::paths::{self, Ending, join, names_in};
use super::place::Place;
use crate::grants::{Grants, PathRule, Progress, Sibling};
use crate::platform::{FileKind, FileStatus, FolderEntry, OpenFolder};
use crate::recording::FileFact;
use crate::sandbox::host::access_log::AccessLog;
use crate::sandbox::host::witness::{Witness, in_brief};

/// As on Linux.
const MAX_LINKS: u32 = 40;

pub(super) struct Namespace {
    pub mounts: Mounts,
    pub grants: Arc<Grants>,
    pub log: Arc<AccessLog>,
}

#[expect(clippy::large_enum_variant, reason = "nearly every one is a place")]
pub(super) enum Found<'a> {
    Place(Place<'a>),
    /// A folder that exists only to lead to a mount.
    Way(Vec<u8>),
    Outside(Vec<u8>),
}

/// What is done about a link at the end of a path.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LastLink {
    Follow,
    /// It is followed only if a slash comes after it.
    Keep,
    /// The path is of an entry to create, remove or rename. A slash after it is left to the caller.
    Entry,
}

/// Where a walk has stopped, and the names that are left.
type Walked<'a, 'n> = (Place<'a>, &'n [&'n [u8]]);

/// What one path has been through so far.
#[derive(Default)]
struct Journey<'a> {
    links: u32,
    /// Such a link means a file of the user's, and must never lead to one of the guest's own.
    has_followed_users_link: bool,
    has_climbed_from_grant: bool,
    inherited: Option<&'a PathRule>,
}

impl Namespace {
    pub(super) fn find(&self, path: &[u8], last: LastLink) -> Outcome<Found<'_>> {
        paths::check(path)?;
        if !path.starts_with(b"/") {
            return Err(ErrorCode::Invalid.into());
        }
        let must_be_folder = match Ending::of(path) {
            Ending::Name => false,
            Ending::Slash => last != LastLink::Entry,
            Ending::Dot | Ending::DotDot => true,
        };
        let mut journey = Journey::default();
        let found = self.resolve(path, must_be_folder || last == LastLink::Follow, &mut journey);
        if let Some(witness) = &self.log.witness {
            self.tell(witness, path, &found);
        }
        let found = found?;
        let has_left = match &found {
            Found::Place(place) => journey.has_followed_users_link && !place.mount.is_the_users(),
            Found::Way(_) => false,
            Found::Outside(_) => journey.has_followed_users_link || journey.has_climbed_from_grant,
        };
        if has_left {
            return Err(Denial::LeadsOut.report(path, &self.log));
        }
        let may_be_missing = Ending::of(path) == Ending::Slash && found.status().is_none();
        if must_be_folder && !may_be_missing {
            found.require_folder()?;
        }
        Ok(found)
    }

    /// What the guest sees in a folder.
    pub(super) fn list(&self, found: &Found<'_>) -> Outcome<Vec<FolderEntry>> {
        found.require_folder()?;
        let mut entries = Vec::new();
        if let Found::Place(place) = found {
            entries = place.folder.list(&place.name)?;
            entries.retain(|entry| {
                hiding(&place.progress.enter(place.rules, &entry.name), place.rules).is_none()
            });
            let named = |entry: &FolderEntry| (entry.name.clone(), entry.kind == FileKind::Folder);
            if !place.tell_witness(|| FileFact::Listed(entries.iter().map(named).collect())) {
                return Err(ErrorCode::Io.into());
            }
        }
        for (mount, name) in self.mounts.beneath(&names_in(found.path())) {
            let entry = match (name, &mount.file) {
                (Some(name), _) => {
                    FolderEntry { name: name.into(), kind: FileKind::Folder, inode: 1 }
                }
                (None, Some(file)) if let Ok(status) = mount.folder.status(&file.host_name) => {
                    let name = file.guest_name.clone();
                    FolderEntry { name, kind: status.kind, inode: status.id.inode }
                }
                (None, _) => continue,
            };
            if entries.iter().all(|listed| listed.name != entry.name) {
                entries.push(entry);
            }
        }
        Ok(entries)
    }

    fn tell(&self, witness: &Witness, asked: &[u8], found: &Outcome<Found<'_>>) {
        match found {
            Ok(Found::Place(place)) => {
                _ = place.tell_witness(|| FileFact::Seen(place.status.map(in_brief)))
            }
            // A folder on the way is missing.
            Err(FileError(ErrorCode::NoEntry)) => {
                let names = names_in(asked);
                if self.mounts.holding(&names).is_some_and(|mount| mount.holds_data(asked)) {
                    witness.see_file(&join(names), FileFact::Seen(None));
                }
            }
            _ => {}
        }
    }

    fn resolve<'a>(
        &'a self,
        path: &[u8],
        follows: bool,
        journey: &mut Journey<'a>,
    ) -> Outcome<Found<'a>> {
        let names = names_in(path);
        let Some(first) = names.iter().position(|name| *name == b"..") else {
            return self.descend(&names, follows, journey);
        };
        let mut found = self.descend(&names[..first], true, journey)?;
        // Each of these is what follows one `..`.
        let mut descents = names[first + 1..].split(|name| *name == b"..").peekable();
        while let Some(descent) = descents.next() {
            found.require_folder()?;
            journey.inherited = None;
            journey.has_climbed_from_grant |= matches!(&found, Found::Place(place) if matches!(place.mount.owner, Owner::User { .. }));
            let mut names = names_in(found.path());
            names.pop();
            names.extend(descent);
            found = self.descend(&names, follows || descents.peek().is_some(), journey)?;
        }
        Ok(found)
    }

    /// `names` have no `..`.
    fn descend<'a>(
        &'a self,
        names: &[&[u8]],
        follows: bool,
        journey: &mut Journey<'a>,
    ) -> Outcome<Found<'a>> {
        let leads_to_mount = || self.mounts.beneath(names).next().is_some() || names.is_empty();
        let walked = match self.walk(names) {
            Err(FileError(ErrorCode::NoEntry)) if leads_to_mount() => None,
            walked => walked?,
        };
        match walked {
            Some((link, rest))
                if link.kind() == Some(FileKind::Link) && (follows || !rest.is_empty()) =>
            {
                self.follow(&link, rest, follows, journey)
            }
            Some((place, _)) if place.status.is_some() || !leads_to_mount() => {
                Ok(Found::Place(Place { inherited: journey.inherited, ..place }))
            }
            _ if leads_to_mount() => Ok(Found::Way(join(names.iter().copied()))),
            _ => Ok(Found::Outside(join(names.iter().copied()))),
        }
    }

    /// Goes as far as the last name or the first link. `None` if the path is in no mount.
    fn walk<'n>(&self, names: &'n [&'n [u8]]) -> Outcome<Option<Walked<'_, 'n>>> {
        let Some((mount, file, sibling)) = self.mounts.claiming(names) else {
            let walked = self.walk_in_folder(names)?;
            return Ok(walked.filter(|(place, _)| !self.only_seems_beside_a_granted_file(place)));
        };
        // A folder that is granted too may have no need of this, or may have a file of that name.
        if sibling != Sibling::TheFile
            && let Ok(Some((place, rest))) = self.walk_in_folder(names)
            && let is_users = matches!(place.mount.owner, Owner::User { .. })
            && ((is_users && place.mount.is_writable)
                || (sibling == Sibling::Temporary && place.status.is_some()))
        {
            return Ok(Some((place, rest)));
        }
        let name = sibling.real_name(&file.host_name, names.last().copied().unwrap_or_default());
        let progress = match (sibling, &mount.progress) {
            (Sibling::TheFile, _) => file.progress.clone(),
            (Sibling::Companion(_), Some(folder)) => folder.enter(&self.grants.path_rules, &name),
            _ => Progress::default(),
        };
        Ok(Some((self.arrive(mount, mount.folder.clone(), name, names, progress)?, &[])))
    }

    /// With `~/data/a.db` granted, a new `~/data/b.db` is meant as the user's, and must not go among the
    /// guest's own data in silence. It does keep things of its own in `~`, `/tmp` and hidden folders.
    fn only_seems_beside_a_granted_file(&self, place: &Place<'_>) -> bool {
        if place.data().is_none() || place.status.is_some() {
            return false;
        }
        let names = names_in(&place.path);
        let folder = &names[..names.len() - 1];
        let top = folder.get(place.mount.guest.len());
        top.is_some_and(|top| !top.starts_with(b"."))
            && self.mounts.beneath(folder).any(|(_, name)| name.is_none())
    }

    /// What `names` would be among the guest's own data, were no single file granted there.
    pub(super) fn private_place(&self, names: &[&[u8]]) -> Option<Place<'_>> {
        let (place, rest) = self.walk_in_folder(names).ok()??;
        let is_own = place.data().is_some() && !self.only_seems_beside_a_granted_file(&place);
        (is_own && rest.is_empty()).then_some(place)
    }

    fn walk_in_folder<'n>(&self, names: &'n [&'n [u8]]) -> Outcome<Option<Walked<'_, 'n>>> {
        let Some(mount) = self.mounts.holding(names) else { return Ok(None) };
        let rules = self.rules_for(mount);
        let mut folder = mount.folder.clone();
        let mut progress = mount.progress.clone().unwrap_or_default();
        for index in mount.guest.len()..names.len() {
            let name = folder.long_name(names[index])?.unwrap_or_else(|| names[index].into());
            let (walked, rest) = names.split_at(index + 1);
            progress = progress.enter(rules, &name);
            let is_on_the_way = !rest.is_empty() && hiding(&progress, rules).is_none();
            let failure = match is_on_the_way.then(|| folder.open_folder(&name)) {
                Some(Ok(inner)) => {
                    folder = inner.into();
                    continue;
                }
                Some(Err(error)) if error.kind() == ErrorKind::NotFound => return Err(error.into()),
                opened => opened.and_then(Result::err),
            };
            let place = self.arrive(mount, folder, name, walked, progress)?;
            return match (failure, place.kind()) {
                (None, _) | (_, Some(FileKind::Link)) => Ok(Some((place, rest))),
                (Some(error), None | Some(FileKind::Folder)) => Err(error.into()),
                (Some(_), Some(_)) => Err(ErrorCode::NotDirectory.into()),
            };
        }
        Ok(Some((self.arrive(mount, folder, b".".into(), names, progress)?, &[])))
    }

    /// Fails if the place is hidden, whether or not anything is there.
    fn arrive<'a>(
        &'a self,
        mount: &'a Mount,
        folder: Arc<OpenFolder>,
        name: Vec<u8>,
        names: &[&[u8]],
        progress: Progress,
    ) -> Outcome<Place<'a>> {
        let status = match folder.status(&name) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            status => status.map(Some),
        };
        let place = Place {
            mount,
            folder,
            name,
            path: join(names.iter().copied()),
            status: status.as_ref().ok().copied().flatten(),
            progress,
            inherited: None,
            rules: self.rules_for(mount),
            log: &self.log,
        };
        match hiding(&place.progress, place.rules) {
            Some(rule) => Err(place.deny_by(rule)),
            None => Ok(status.map(|_| place)?),
        }
    }

    fn follow<'a>(
        &'a self,
        link: &Place<'a>,
        rest: &[&[u8]],
        follows: bool,
        journey: &mut Journey<'a>,
    ) -> Outcome<Found<'a>> {
        journey.links += 1;
        if journey.links > MAX_LINKS {
            return Err(ErrorCode::Loop.into());
        }
        // If `.git/hooks` is a link, what it leads to is still git's hooks.
        let spelled = rest
            .iter()
            .fold(link.progress.clone(), |progress, name| progress.enter(link.rules, name));
        for rule in spelled.matched(link.rules).filter(|rule| rule.floats()) {
            if rule.reason.hides() {
                return Err(link.deny_by(rule));
            }
            journey.inherited = Some(rule);
        }
        let target = link.folder.read_link(&link.name)?;
        let path = self.path_through(link, &target, rest)?;
        journey.has_followed_users_link |= link.mount.is_the_users();
        let found = self.resolve(&path, follows, journey)?;
        if rest.is_empty() && Ending::of(&target) != Ending::Name {
            found.require_folder()?;
        }
        Ok(found)
    }

    /// Where `rest` is beneath a link's target. A link among the user's files means what it does to
    /// other programs, wherever the guest finds those files.
    fn path_through(&self, link: &Place<'_>, target: &[u8], rest: &[&[u8]]) -> Outcome<Vec<u8>> {
        let mut names = names_in(&link.path);
        names.pop();
        if target.starts_with(b"/") {
            names.clear();
        } else if link.mount.is_the_users() {
            names.splice(..link.mount.guest.len(), link.mount.host_names());
        }
        let steps = names_in(target);
        let climbs = steps.iter().take_while(|name| **name == b"..").count();
        names.truncate(names.len().saturating_sub(climbs));
        names.extend(steps[climbs..].iter().chain(rest));
        if !link.mount.is_the_users() {
            return Ok(join(names));
        }
        self.mounts.guest_path_of(&names, link.mount).ok_or_else(|| link.deny(Denial::LeadsOut))
    }

    fn rules_for(&self, mount: &Mount) -> &[PathRule] {
        if mount.progress.is_some() { &self.grants.path_rules } else { &[] }
    }
}

impl<'a> Found<'a> {
    pub(super) fn path(&self) -> &[u8] {
        match self {
            Self::Place(Place { path, .. }) | Self::Way(path) | Self::Outside(path) => path,
        }
    }

    /// `None` if nothing is there.
    pub(super) fn status(&self) -> Option<FileStatus> {
        match self {
            Self::Place(place) => place.status,
            Self::Way(path) => Some(FileStatus::of_imagined_folder(path)),
            Self::Outside(_) => None,
        }
    }

    pub(super) fn existing(&self) -> Outcome<FileStatus> {
        self.status().ok_or(ErrorCode::NoEntry.into())
    }

    /// For a change. Nothing can be changed but in a mount.
    pub(super) fn into_place(self, log: &AccessLog) -> Outcome<Place<'a>> {
        match self {
            Self::Place(place) => Ok(place),
            Self::Way(path) | Self::Outside(path) => Err(Denial::NotGranted.report(&path, log)),
        }
    }

    pub(super) fn require_folder(&self) -> Outcome<()> {
        match self.existing()?.kind {
            FileKind::Folder => Ok(()),
            _ => Err(ErrorCode::NotDirectory.into()),
        }
    }
}

fn hiding<'a>(progress: &Progress, rules: &'a [PathRule]) -> Option<&'a PathRule> {
    progress.matched(rules).find(|rule| rule.reason.hides())
}
