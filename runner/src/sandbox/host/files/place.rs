//! Where a path has led, and what may be done there.

use std::path::PathBuf;
use std::sync::Arc;

use super::denial::Denial;
use super::error::{ErrorCode, FileError, Outcome};
use super::mounts::{Mount, Owner};
use super::paths::names_in;
use super::private::PrivateData;
use crate::grants::{PathRule, Progress, Reason};
use crate::platform::{FileKind, FileStatus, OpenFolder};
use crate::recording::FileFact;
use crate::sandbox::host::access_log::AccessLog;
use crate::sandbox::host::witness::Witness;

/// One name in an open folder, which the guest may at least see.
pub(super) struct Place<'a> {
    pub mount: &'a Mount,
    pub folder: Arc<OpenFolder>,
    /// It is `.` for the mount itself.
    pub name: Vec<u8>,
    /// The guest's, with no link or `..`.
    pub path: Vec<u8>,
    /// `None` if nothing is there.
    pub status: Option<FileStatus>,
    pub progress: Progress,
    /// A rule that held for the path as it was spelled, before a link led here.
    pub inherited: Option<&'a PathRule>,
    pub rules: &'a [PathRule],
    pub log: &'a AccessLog,
}

impl<'a> Place<'a> {
    pub(super) fn existing(&self) -> Outcome<&FileStatus> {
        self.status.as_ref().ok_or(ErrorCode::NoEntry.into())
    }

    pub(super) fn kind(&self) -> Option<FileKind> {
        self.status.map(|status| status.kind)
    }

    pub(super) fn is_mount_point(&self) -> bool {
        self.name == b"."
    }

    /// Whether it is a temporary file beside one that is granted alone, and so has a name of ours.
    pub(super) fn is_temporary(&self) -> bool {
        self.mount.file.as_ref().is_some_and(|file| !self.name.starts_with(&file.host_name))
    }

    /// The guest's own data, if this is among it.
    pub(super) fn data(&self) -> Option<&'a Arc<PrivateData>> {
        match &self.mount.owner {
            Owner::Guest { data, .. } => Some(data),
            _ => None,
        }
    }

    /// Where it really is.
    pub(super) fn host_path(&self) -> PathBuf {
        let within = match self.mount.file {
            Some(_) => vec![&self.name[..]],
            None => names_in(&self.path).split_off(self.mount.guest.len()),
        };
        let mut path = self.mount.host.clone();
        path.extend(within.into_iter().map(|name| String::from_utf8_lossy(name).into_owned()));
        path
    }

    pub(super) fn deny(&self, denial: Denial<'_>) -> FileError {
        denial.report(&self.path, self.log)
    }

    pub(super) fn deny_by(&self, rule: &PathRule) -> FileError {
        // A grant of less would not do for a server that saves by way of a temporary file.
        self.deny(Denial::Rule(&rule.reason, rule.outermost_in(&self.host_path()).into()))
    }

    /// Whether something of this kind may be created, changed or removed here. It logs nothing.
    pub(super) fn is_changeable(&self, kind: FileKind) -> bool {
        self.mount.is_writable && self.rule_against(kind).is_none()
    }

    /// Fails unless something of this kind may be created, changed or removed here.
    pub(super) fn require_changeable(&self, kind: FileKind) -> Outcome<()> {
        if !self.mount.is_writable {
            return Err(self.deny(match &self.mount.owner {
                Owner::User { setting } => Denial::ReadOnlyGrant(setting),
                _ => Denial::ReadOnlyPackage,
            }));
        }
        self.rule_against(kind).map_or(Ok(()), |rule| Err(self.deny_by(rule)))?;
        self.tell_witness(|| FileFact::Changed);
        Ok(())
    }

    pub(super) fn witness(&self) -> Option<&'a Witness> {
        self.log.witness.as_ref().filter(|_| self.mount.holds_data(&self.path))
    }

    /// Returns whether the guest may have what the fact tells of.
    pub(super) fn tell_witness(&self, fact: impl FnOnce() -> FileFact) -> bool {
        self.witness().is_none_or(|witness| witness.see_file(&self.path, fact()))
    }

    /// Fails unless something of this kind may be given this name.
    pub(super) fn require_room_for(&self, kind: FileKind) -> Outcome<()> {
        self.require_changeable(kind)?;
        // Some libraries lock a file by making a folder beside it.
        let is_lock = kind == FileKind::Folder && self.name.ends_with(b".lock");
        if self.mount.file.is_some() && kind != FileKind::File && !is_lock {
            return Err(self.deny(Denial::NotAFile));
        }
        // With a link at `.git`, the hooks would be wherever that led.
        match self.guarded_within() {
            Some(rule) if kind == FileKind::Link => Err(self.deny(Denial::OnTheWay(&rule.reason))),
            _ => Ok(()),
        }
    }

    /// A rule that keeps guests from changing something that is, or would be, within this place.
    pub(super) fn guarded_within(&self) -> Option<&'a PathRule> {
        self.progress.begun(self.rules).find(|rule| !matches!(rule.reason, Reason::Denied(_)))
    }

    /// Counts `growth` against the quota, if there is one here.
    pub(super) fn reserve(&self, growth: u64) -> Outcome<()> {
        match self.data() {
            Some(data) if !data.reserve(growth) => Err(self.deny(Denial::Quota(data.quota))),
            _ => Ok(()),
        }
    }

    fn rule_against(&self, kind: FileKind) -> Option<&'a PathRule> {
        let mut rules = self.progress.matched(self.rules).chain(self.inherited);
        rules.find(|rule| kind != FileKind::Folder || rule.covers_contents())
    }
}
