//! The runner's files, with the layer laid over the package. Every path here is absolute.

use crate::files::{self, Attribute, Entry, OpenFlags, Permits, Status};
use crate::layer::Layered;
use crate::{Outcome, descriptors, paths};

pub fn status(path: &[u8], follows: bool) -> Outcome<Status> {
    Ok(files::get_status(&for_reading(path)?, follows)?)
}

pub fn check_access(path: &[u8], wanted: Permits) -> Outcome<()> {
    // Anything in the package can be written to, by way of the layer.
    let wanted = if Layered::of(path).is_some() { wanted - Permits::WRITE } else { wanted };
    Ok(files::check_access(&for_reading(path)?, wanted)?)
}

pub fn list(path: &[u8]) -> Outcome<Vec<Entry>> {
    match Layered::of(path) {
        Some(layered) => layered.list(),
        None => Ok(files::list_folder(path)?),
    }
}

pub fn real_path(path: &[u8]) -> Outcome<Vec<u8>> {
    Ok(Layered::as_seen(files::real_path(&for_reading(path)?)?))
}

/// Where an open file is, as the guest would spell it.
pub fn path_of(number: i32) -> Outcome<Vec<u8>> {
    Ok(Layered::as_seen(descriptors::get(number)?.file.path()))
}

pub fn change_folder(path: &[u8]) -> Outcome<()> {
    let real = paths::folder_to_enter(&for_reading(path)?)?;
    paths::set_working_folder(if Layered::of(path).is_some() {
        Layered::as_seen(real)
    } else {
        real
    });
    Ok(())
}

pub fn read_link(path: &[u8]) -> Outcome<Vec<u8>> {
    Ok(files::read_link(&for_reading(path)?)?)
}

pub fn open(path: &[u8], flags: OpenFlags, mode: u32) -> Outcome<i32> {
    let path = if flags.contains(OpenFlags::CREATE) {
        for_writing(path)
    } else if flags.intersects(OpenFlags::WRITE | OpenFlags::TRUNCATE) {
        for_changing(path)
    } else {
        for_reading(path)
    };
    descriptors::open(&path?, flags, mode)
}

pub fn set_size(path: &[u8], size: u64) -> Outcome<()> {
    let open = descriptors::OpenFile::open(&for_changing(path)?, OpenFlags::WRITE, 0)?;
    Ok(open.file.set_size(size)?)
}

pub fn create_folder(path: &[u8], mode: u32) -> Outcome<()> {
    let Some(layered) = Layered::of(path) else { return Ok(files::create_folder(path, mode)?) };
    if status(path, false).is_ok() {
        return Err(libc::EEXIST);
    }
    match files::create_folder(&layered.for_writing()?, mode).map_err(i32::from) {
        // The layer keeps what is left of a deleted folder.
        Err(libc::EEXIST) => Ok(()),
        created => created,
    }
}

pub fn remove_folder(path: &[u8]) -> Outcome<()> {
    match Layered::of(path) {
        Some(layered) if !layered.list()?.is_empty() => Err(libc::ENOTEMPTY),
        Some(layered) => layered.remove(files::remove_folder),
        None => Ok(files::remove_folder(path)?),
    }
}

pub fn remove_file(path: &[u8]) -> Outcome<()> {
    match Layered::of(path) {
        Some(_) if is_folder(path)? => Err(libc::EISDIR),
        Some(layered) => layered.remove(files::remove_file),
        None => Ok(files::remove_file(path)?),
    }
}

pub fn rename(path: &[u8], new_path: &[u8]) -> Outcome<()> {
    let layered = Layered::of(path);
    if layered.is_some() && is_folder(path)? && layered.as_ref().is_some_and(Layered::is_in_package)
    {
        // As on Linux's overlayfs. Callers then copy and delete.
        return Err(libc::EXDEV);
    } else if Layered::of(new_path).is_some() {
        // Its place in the layer must not be made ready for a rename that is bound to fail.
        status(path, false)?;
    }
    let source = for_writing(path)?;
    let target = for_writing(new_path)?;
    paths::rename(&source, &target)?;
    layered.filter(|_| source != target).map_or(Ok(()), |layered| layered.mark_deleted())
}

pub fn hard_link(path: &[u8], new_path: &[u8]) -> Outcome<()> {
    Ok(files::hard_link(&for_changing(path)?, &for_writing(new_path)?)?)
}

pub fn symbolic_link(target: &[u8], path: &[u8]) -> Outcome<()> {
    Ok(files::symbolic_link(target, &for_writing(path)?)?)
}

pub fn set_attribute(path: &[u8], follows: bool, attribute: Attribute) -> Outcome<()> {
    Ok(files::set_attribute(&for_changing(path)?, follows, attribute)?)
}

fn is_folder(path: &[u8]) -> Outcome<bool> {
    Ok(status(path, false)?.mode & libc::S_IFMT == libc::S_IFDIR)
}

fn for_reading(path: &[u8]) -> Outcome<Vec<u8>> {
    Layered::of(path).map_or_else(|| Ok(path.into()), |layered| layered.for_reading())
}

fn for_writing(path: &[u8]) -> Outcome<Vec<u8>> {
    Layered::of(path).map_or_else(|| Ok(path.into()), |layered| layered.for_writing())
}

/// For what must exist. Writing to a deleted path of the package's would bring it back.
fn for_changing(path: &[u8]) -> Outcome<Vec<u8>> {
    match Layered::of(path) {
        Some(layered) if layered.is_deleted() => Err(libc::ENOENT),
        _ => for_writing(path),
    }
}
