//! The working folder, which makes a path absolute. The runner resolves all the rest of it.

use std::cell::RefCell;

use crate::{Outcome, files};

thread_local! {
    /// It has no slash at its end, and so is empty for the root.
    static WORKING_FOLDER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

pub fn working_folder() -> Vec<u8> {
    WORKING_FOLDER
        .with_borrow(|folder| if folder.is_empty() { b"/".into() } else { folder.clone() })
}

/// The real path of the absolute `path`, if that is of a folder which may be entered.
pub fn folder_to_enter(path: &[u8]) -> Outcome<Vec<u8>> {
    let inside = [path, b"/."].concat();
    files::check_access(&inside, files::Permits::EXECUTE)?;
    Ok(files::real_path(&inside)?)
}

pub fn set_working_folder(mut real: Vec<u8>) {
    real.pop_if(|last| *last == b'/');
    WORKING_FOLDER.set(real);
}

pub fn absolute(path: &[u8]) -> Outcome<Vec<u8>> {
    WORKING_FOLDER.with_borrow(|folder| relative_to(folder, path))
}

pub fn relative_to(folder: &[u8], path: &[u8]) -> Outcome<Vec<u8>> {
    match path {
        [] => Err(libc::ENOENT),
        [b'/', ..] => Ok(path.into()),
        _ => Ok([folder, b"/", path].concat()),
    }
}

/// `path` is absolute. As under a kernel, the working folder goes along if it is in what is moved.
pub fn rename(path: &[u8], new_path: &[u8]) -> Outcome<()> {
    let is_folder = files::get_status(path, false)
        .is_ok_and(|status| status.mode & libc::S_IFMT == libc::S_IFDIR);
    let old = if is_folder { files::real_path(path).ok() } else { None };
    // It cannot be found afterwards if it is spelled by way of what is moved.
    let new = old.as_ref().and_then(|_| real_entry(new_path));
    files::rename(path, new_path)?;
    WORKING_FOLDER.with_borrow_mut(|folder| {
        if let Some((old, new)) = old.zip(new)
            && let Some([] | [b'/', ..]) = folder.strip_prefix(&old[..])
        {
            folder.splice(..old.len(), new);
        }
    });
    Ok(())
}

/// The real path of an entry that need not exist.
fn real_entry(path: &[u8]) -> Option<Vec<u8>> {
    let end = path.iter().rposition(|&byte| byte != b'/')? + 1;
    let slash = path[..end].iter().rposition(|&byte| byte == b'/')?;
    let mut real = files::real_path(&path[..=slash]).ok()?;
    real.pop_if(|last| *last == b'/');
    real.extend(&path[slash..end]);
    Some(real)
}
