//! All that a guest can do with a path. Where several errors apply, each gives the one that Linux does.

use std::sync::Arc;

use super::denial::Denial;
use super::documents::Documents;
use super::error::{ErrorCode, Outcome};
use super::locks::RangeLocks;
use super::mounts::Mounts;
use super::moves::{have_same_rules, move_unless_folder, refusal_to_move};
use super::namespace::{Found, LastLink, Namespace};
use super::open_file::{OpenFile, PRIVILEGES, Shared, set_attribute_at};
use super::overwrites::Overwrites;
use super::paths::{self, Ending, names_in};
use super::place::Place;
use super::private::ENTRY_COST;
use super::replacement::NewFiles;
use crate::grants::Grants;
use crate::platform::{
    self, Attribute, FileId, FileKind, FileStatus, FolderEntry, OpenMode, Permits,
};
use crate::recording::FileFact;
use crate::sandbox::host::access_log::AccessLog;

/// What a file gets from a guest that cannot say, before the mask.
const USUAL_FILE_MODE: u32 = 0o666;

/// One instance's files. Every method blocks, and every path is absolute.
pub(crate) struct Files {
    shared: Arc<Shared>,
    documents: Arc<Documents>,
    new_files: NewFiles,
    /// Set once the guest has chosen its own.
    umask: Option<u32>,
    /// Whether it is on a thread that may be left waiting for ever.
    has_own_thread: bool,
}

/// What `open` is asked for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Opening {
    pub reads: bool,
    pub writes: bool,
    pub appends: bool,
    pub syncs: bool,
    pub creates: bool,
    pub is_exclusive: bool,
    pub truncates: bool,
    pub must_be_folder: bool,
    pub follows: bool,
    /// For a file that has to be created. WASI has no way to give it.
    pub mode: Option<u32>,
}

impl Files {
    pub(crate) fn new(
        mounts: Mounts,
        grants: Arc<Grants>,
        log: Arc<AccessLog>,
        overwrites: Arc<Overwrites>,
        documents: Arc<Documents>,
        has_own_thread: bool,
    ) -> Self {
        let namespace = Namespace { mounts, grants, log };
        let shared = Shared { namespace, locks: RangeLocks::default(), overwrites }.into();
        Self { shared, documents, new_files: NewFiles::default(), umask: None, has_own_thread }
    }

    /// The folders that WASI hands a guest at its start, each with its name.
    pub(crate) fn preopens(&self) -> Vec<(OpenFile, String)> {
        let open = |(label, path): (String, Vec<u8>)| {
            let id = self.status(&path, true).map_or(FileId::default(), |status| status.id);
            (OpenFile::of_folder(self.shared.clone(), &path, id), label)
        };
        self.shared.namespace.mounts.preopens().into_iter().map(open).collect()
    }

    /// For WASI, where each path is relative to an open folder.
    pub(crate) fn path_in(&self, folder: &OpenFile, path: &[u8]) -> Outcome<Vec<u8>> {
        paths::check(path)?;
        if folder.kind() != FileKind::Folder {
            return Err(ErrorCode::NotDirectory.into());
        } else if path.starts_with(b"/") {
            return Err(Denial::LeadsOut.report(path, self.log()));
        }
        Ok([folder.path(), b"/", path].concat())
    }

    pub(crate) fn open(&self, path: &[u8], opening: Opening) -> Outcome<OpenFile> {
        let is_exclusive = opening.creates && opening.is_exclusive;
        if opening.creates && opening.must_be_folder {
            return Err(ErrorCode::Invalid.into());
        } else if opening.creates && Ending::of(path) == Ending::Slash {
            return self.find(path, LastLink::Entry).and(Err(ErrorCode::IsDirectory.into()));
        }
        let found = self.find_following(path, opening.follows && !is_exclusive)?;
        let changes = opening.writes || opening.truncates;
        let refusal = match found.status() {
            None if !opening.creates => ErrorCode::NoEntry,
            Some(_) if is_exclusive => ErrorCode::Exist,
            Some(FileStatus { kind: FileKind::Folder, id, .. }) if !changes && !opening.creates => {
                return Ok(OpenFile::of_folder(self.shared.clone(), found.path(), id));
            }
            Some(FileStatus { kind: FileKind::Folder, .. }) => ErrorCode::IsDirectory,
            Some(_) if opening.must_be_folder => ErrorCode::NotDirectory,
            Some(FileStatus { kind: FileKind::Link, .. }) => ErrorCode::Loop,
            _ => return self.open_file(&found.into_place(self.log())?, opening),
        };
        Err(refusal.into())
    }

    pub(crate) fn status(&self, path: &[u8], follows: bool) -> Outcome<FileStatus> {
        self.find_following(path, follows)?.existing()
    }

    pub(crate) fn set_attribute(
        &self,
        path: &[u8],
        follows: bool,
        change: Attribute,
    ) -> Outcome<()> {
        let found = self.find_following(path, follows)?;
        found.existing()?;
        set_attribute_at(&found.into_place(self.log())?, change)
    }

    /// It is only a question, so a refusal is not logged.
    pub(crate) fn check_access(&self, path: &[u8], wanted: Permits) -> Outcome<()> {
        let found = self.find(path, LastLink::Follow)?;
        let kind = found.existing()?.kind;
        let names = names_in(found.path());
        // Programs ask this of a file's folder before they save the file.
        let mut beneath = self.shared.namespace.mounts.beneath(&names);
        if beneath.any(|(mount, name)| name.is_none() && mount.is_writable) {
            return Ok(());
        }
        match &found {
            Found::Place(place) if !wanted.write || place.is_changeable(kind) => {
                Ok(place.folder.check_access(&place.name, wanted)?)
            }
            _ if wanted.write => Err(ErrorCode::Access.into()),
            _ => Ok(()),
        }
    }

    pub(crate) fn is_writable_folder(&self, folder: &OpenFile) -> bool {
        let writing = Permits { read: false, write: true, execute: false };
        folder.kind() == FileKind::Folder && self.check_access(folder.path(), writing).is_ok()
    }

    pub(crate) fn list(&self, path: &[u8]) -> Outcome<Vec<FolderEntry>> {
        self.shared.namespace.list(&self.find(path, LastLink::Follow)?)
    }

    pub(crate) fn real_path(&self, path: &[u8]) -> Outcome<Vec<u8>> {
        let found = self.find(path, LastLink::Follow)?;
        found.existing().map(|_| found.path().into())
    }

    pub(crate) fn read_link(&self, path: &[u8]) -> Outcome<Vec<u8>> {
        let found = self.find(path, LastLink::Keep)?;
        let (FileKind::Link, Found::Place(link)) = (found.existing()?.kind, &found) else {
            return Err(ErrorCode::Invalid.into());
        };
        let target = link.folder.read_link(&link.name)?;
        let mounts = &self.shared.namespace.mounts;
        let names = names_in(&target);
        // The guest may find that target at another path than other programs do.
        let needs_respelling = link.mount.is_the_users()
            && target.starts_with(b"/")
            && mounts.host_path_of(&names) != Some(paths::join(names.iter().copied()));
        let respelled = needs_respelling.then(|| mounts.guest_path_of(&names, link.mount));
        Ok(respelled.flatten().unwrap_or(target))
    }

    pub(crate) fn create_folder(&self, path: &[u8], mode: u32) -> Outcome<()> {
        let place = self.vacant(path, FileKind::Folder)?;
        place.folder.create_folder(&place.name, self.masked(mode & 0o1777))?;
        if let Some(missing) = self.masked_only_by_the_runner(mode) {
            let mode = place.folder.status(&place.name)?.mode | missing;
            place.folder.set_attribute(&place.name, Attribute::Mode(mode))?;
        }
        Ok(())
    }

    pub(crate) fn remove_folder(&self, path: &[u8]) -> Outcome<()> {
        let found = self.find(path, LastLink::Entry)?;
        found.require_folder()?;
        match Ending::of(path) {
            Ending::Dot => return Err(ErrorCode::Invalid.into()),
            Ending::DotDot => return Err(ErrorCode::NotEmpty.into()),
            Ending::Name | Ending::Slash => {}
        }
        let place = self.removable(found)?;
        place.folder.remove_folder(&place.name)?;
        place.tell_witness(|| FileFact::Replaced);
        Ok(())
    }

    pub(crate) fn remove_file(&self, path: &[u8]) -> Outcome<()> {
        let found = self.find(path, LastLink::Entry)?;
        if found.existing()?.kind == FileKind::Folder {
            return Err(ErrorCode::IsDirectory.into());
        } else if Ending::of(path) != Ending::Name {
            return Err(ErrorCode::NotDirectory.into());
        }
        let place = self.removable(found)?;
        place.folder.remove_file(&place.name)?;
        place.tell_witness(|| FileFact::Replaced);
        Ok(())
    }

    pub(crate) fn rename(&self, path: &[u8], new_path: &[u8]) -> Outcome<()> {
        let source = self.find(path, LastLink::Entry)?;
        let target = self.find(new_path, LastLink::Entry)?;
        let endings = [path, new_path].map(Ending::of);
        if endings.iter().any(|ending| matches!(ending, Ending::Dot | Ending::DotDot)) {
            return Err(ErrorCode::Busy.into());
        }
        let kind = source.existing()?.kind;
        if kind != FileKind::Folder && endings.contains(&Ending::Slash) {
            return Err(ErrorCode::NotDirectory.into());
        }
        let source = self.removable(source)?;
        let target = target.into_place(self.log())?;
        if target.is_mount_point() {
            return Err(match kind {
                FileKind::Folder => ErrorCode::Busy.into(),
                _ => ErrorCode::IsDirectory.into(),
            });
        }
        target.require_room_for(kind)?;
        // The guest would take that for a name beside the file, and the user would never find it.
        if source.mount.file.is_some() && target.data().is_some() {
            return Err(target.deny(Denial::NotGranted));
        }
        let has_same_rules = have_same_rules(&source, &target);
        if !has_same_rules && (kind == FileKind::Folder || target.guarded_within().is_some()) {
            return Err(refusal_to_move(&source, &target));
        }
        self.new_files.pass_on_permissions(&source, &target)?;
        if has_same_rules {
            source.folder.rename(&source.name, &target.folder, &target.name)?;
        } else {
            move_unless_folder(&source, &target)?;
        }
        if let (None, Some(data)) = (source.data(), target.data()) {
            data.measure_anew();
        }
        target.tell_witness(|| FileFact::Replaced);
        target.tell_witness(|| FileFact::Moved(source.path.clone()));
        source.tell_witness(|| FileFact::Replaced);
        self.documents.note(&target);
        Ok(())
    }

    pub(crate) fn hard_link(&self, path: &[u8], follows: bool, new_path: &[u8]) -> Outcome<()> {
        let source = self.find_following(path, follows)?;
        let kind = source.existing()?.kind;
        let target =
            self.vacant(new_path, if kind == FileKind::Link { kind } else { FileKind::File })?;
        if kind == FileKind::Folder {
            return Err(ErrorCode::NotPermitted.into());
        }
        // The new name would be a way to change the file, even after its grant was revoked.
        let source = source.into_place(self.log())?;
        source.require_changeable(kind)?;
        if source.data().is_some() != target.data().is_some() {
            return Err(ErrorCode::CrossDevice.into());
        }
        source.folder.hard_link(&source.name, &target.folder, &target.name)?;
        target.tell_witness(|| FileFact::Moved(source.path.clone()));
        self.documents.note(&target);
        Ok(())
    }

    pub(crate) fn symbolic_link(&self, target: &[u8], path: &[u8]) -> Outcome<()> {
        paths::check(target)?;
        let link = self.vacant(path, FileKind::Link)?;
        if !link.mount.is_the_users() || !target.starts_with(b"/") {
            return Ok(link.folder.symbolic_link(target, &link.name)?);
        }
        // Other programs will follow it, so it must name what the guest means by it.
        let names = names_in(target);
        let real = self.shared.namespace.mounts.host_path_of(&names);
        let real = real.ok_or_else(|| link.deny(Denial::LeadsOut))?;
        let is_same = real == paths::join(names);
        Ok(link.folder.symbolic_link(if is_same { target } else { &real }, &link.name)?)
    }

    /// Returns the mask that it had.
    pub(crate) fn set_umask(&mut self, mask: u32) -> u32 {
        self.umask.replace(mask & 0o777).unwrap_or_else(platform::files::umask)
    }

    fn open_file(&self, place: &Place<'_>, opening: Opening) -> Outcome<OpenFile> {
        let is_new = place.status.is_none();
        let changes = is_new || opening.writes || opening.truncates;
        if changes {
            place.require_changeable(FileKind::File)?;
        }
        if is_new {
            place.reserve(ENTRY_COST)?;
        } else if place.kind() == Some(FileKind::Fifo) && !self.has_own_thread {
            return Err(place.deny(Denial::Fifo));
        }
        let permissions = opening.mode.unwrap_or(USUAL_FILE_MODE);
        if is_new && permissions & PRIVILEGES != 0 {
            return Err(place.deny(Denial::Privileges));
        }
        let mode = OpenMode {
            reads: opening.reads || !opening.writes,
            writes: opening.writes || opening.truncates,
            appends: opening.appends,
            syncs: opening.syncs,
            creates: (opening.creates && changes).then(|| self.masked(permissions & 0o777)),
            is_exclusive: opening.creates && opening.is_exclusive,
        };
        let file = place.folder.open_file(&place.name, mode)?;
        let file = OpenFile::of_file(self.shared.clone(), place, file, mode)?;
        if changes && file.kind() == FileKind::File {
            self.prepare_for_writing(&file, place, opening)?;
        }
        Ok(file)
    }

    fn prepare_for_writing(
        &self,
        file: &OpenFile,
        place: &Place<'_>,
        opening: Opening,
    ) -> Outcome<()> {
        let wanted = opening.mode.unwrap_or(USUAL_FILE_MODE);
        match place.status {
            // The kernel drops these at a write, but not for root.
            Some(old) if old.mode & PRIVILEGES != 0 && old.user == platform::files::own_ids().0 => {
                file.set_attribute(Attribute::Mode(old.mode & !PRIVILEGES))?;
            }
            None if self.masked_only_by_the_runner(wanted).is_some() => {
                file.set_attribute(Attribute::Mode(self.masked(wanted & 0o777)))?;
            }
            _ => {}
        }
        // Another program may have created it since we looked.
        if opening.truncates && (place.status.is_some() || file.status()?.size > 0) {
            file.set_size(0)?;
        }
        if opening.truncates || (opening.creates && opening.is_exclusive) {
            place.tell_witness(|| FileFact::Replaced);
        }
        if opening.mode.is_none() && (opening.truncates || opening.is_exclusive) {
            self.new_files.note(&place.path);
        }
        self.documents.note(place);
        Ok(())
    }

    /// The place for a new entry of this kind, with room made for it.
    fn vacant(&self, path: &[u8], kind: FileKind) -> Outcome<Place<'_>> {
        let found = self.find(path, LastLink::Entry)?;
        if found.status().is_some() {
            return Err(ErrorCode::Exist.into());
        } else if kind != FileKind::Folder && Ending::of(path) != Ending::Name {
            return Err(ErrorCode::NoEntry.into());
        }
        let mut place = found.into_place(self.log())?;
        if kind == FileKind::Folder && place.is_temporary() {
            place = self.shared.namespace.private_place(&names_in(&place.path)).unwrap_or(place);
        }
        place.require_room_for(kind)?;
        place.reserve(ENTRY_COST)?;
        place.tell_witness(|| FileFact::Replaced);
        Ok(place)
    }

    /// The place of an entry that is there, and that may lose its name.
    fn removable<'a>(&self, found: Found<'a>) -> Outcome<Place<'a>> {
        let kind = found.existing()?.kind;
        let place = found.into_place(self.log())?;
        place.require_changeable(kind)?;
        if place.is_mount_point() { Err(ErrorCode::Busy.into()) } else { Ok(place) }
    }

    fn find(&self, path: &[u8], last: LastLink) -> Outcome<Found<'_>> {
        self.shared.namespace.find(path, last)
    }

    fn find_following(&self, path: &[u8], follows: bool) -> Outcome<Found<'_>> {
        self.find(path, if follows { LastLink::Follow } else { LastLink::Keep })
    }

    fn log(&self) -> &AccessLog {
        &self.shared.namespace.log
    }

    /// The system then applies the runner's own mask.
    fn masked(&self, mode: u32) -> u32 {
        mode & !self.umask.unwrap_or_default()
    }

    /// The bits of `mode` that the guest's mask allows and the runner's takes away, if there are any.
    fn masked_only_by_the_runner(&self, mode: u32) -> Option<u32> {
        let allowed = mode & !self.umask?;
        Some(allowed & platform::files::umask()).filter(|&missing| missing != 0)
    }
}
