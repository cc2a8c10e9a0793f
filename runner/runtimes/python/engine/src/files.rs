//! The functions on files that this build of CPython lacks. `lib/_runner/files.py` puts them in `os`.

use common::files::{self, Attribute, LockKind, OpenFlags, RangeLock};
use common::{Outcome, descriptors, tree};
use pyo3::prelude::*;

use crate::errors::raising;
use crate::posix;

#[derive(FromPyObject)]
pub(crate) enum Target {
    Descriptor(i32),
    /// With the folder that it is relative to, and whether to follow a link.
    Path(Vec<u8>, Option<i32>, bool),
}

#[pyfunction]
pub(crate) fn set_mode(target: Target, mode: u32) -> PyResult<()> {
    raising(|| set_attribute(target, Attribute::Mode(mode)))
}

#[pyfunction]
pub(crate) fn set_owner(target: Target, user: Option<u32>, group: Option<u32>) -> PyResult<()> {
    raising(|| set_attribute(target, Attribute::Owner((user, group))))
}

#[pyfunction]
pub(crate) fn set_umask(mask: u32) -> u32 {
    files::set_umask(mask)
}

#[pyfunction]
pub(crate) fn own_ids() -> (u32, u32) {
    files::own_ids()
}

#[pyfunction]
pub(crate) fn duplicate(number: i32) -> PyResult<i32> {
    raising(|| descriptors::duplicate(number))
}

#[pyfunction]
pub(crate) fn control(number: i32, command: i32, argument: i32) -> PyResult<i32> {
    raising(|| posix::control(number, command, argument))
}

/// With `is_exclusive` as `None`, it unlocks.
#[pyfunction]
pub(crate) fn lock(number: i32, is_exclusive: Option<bool>) -> PyResult<()> {
    raising(|| Ok(descriptors::get(number)?.file.lock(is_exclusive.map(kind))?))
}

#[pyfunction]
pub(crate) fn lock_range(
    number: i32,
    start: u64,
    length: u64,
    is_exclusive: Option<bool>,
) -> PyResult<()> {
    raising(|| {
        let open = descriptors::get(number)?;
        let needed =
            is_exclusive.map(|writes| if writes { OpenFlags::WRITE } else { OpenFlags::READ });
        if needed.is_some_and(|needed| !open.flags.get().contains(needed)) {
            return Err(libc::EBADF);
        }
        Ok(open.file.lock_range(start, length, is_exclusive.map(kind))?)
    })
}

#[pyfunction]
pub(crate) fn find_conflict(
    number: i32,
    start: u64,
    length: u64,
    is_exclusive: bool,
) -> PyResult<Option<(u64, u64, bool)>> {
    let wanted = RangeLock { start, length, kind: kind(is_exclusive) };
    let found = raising(|| Ok(descriptors::get(number)?.file.find_conflict(wanted)?))?;
    Ok(found.map(|lock| (lock.start, lock.length, lock.kind == LockKind::Exclusive)))
}

fn set_attribute(target: Target, attribute: Attribute) -> Outcome<()> {
    match target {
        Target::Descriptor(number) => {
            Ok(descriptors::get(number)?.file.set_attribute(attribute)?)
        }
        Target::Path(path, folder, follows) => {
            let path = posix::absolute_at(folder.unwrap_or(libc::AT_FDCWD), &path)?;
            tree::set_attribute(&path, follows, attribute)
        }
    }
}

fn kind(is_exclusive: bool) -> LockKind {
    if is_exclusive { LockKind::Exclusive } else { LockKind::Shared }
}
