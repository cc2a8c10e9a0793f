//! Listing a folder.

use std::ffi::c_int;

use common::files::Entry;
use common::tree;

use super::{CPath, or_errno};

/// Linux allows 255 bytes. Other systems allow 255 characters.
const MAX_NAME: usize = 1024;

/// What C knows as a `DIR`.
struct Listing {
    unread: std::vec::IntoIter<Entry>,
    current: CEntry,
}

/// wasi-libc's `struct dirent`, with room for its name.
#[repr(C)]
struct CEntry {
    inode: u64,
    kind: u8,
    name: [u8; MAX_NAME + 1],
}

#[unsafe(no_mangle)]
extern "C" fn opendir(path: CPath) -> Option<Box<Listing>> {
    or_errno(None, || {
        let unread = tree::list(&path.absolute()?)?.into_iter();
        let current = CEntry { inode: 0, kind: libc::DT_UNKNOWN, name: [0; MAX_NAME + 1] };
        Ok(Some(Box::new(Listing { unread, current })))
    })
}

#[unsafe(no_mangle)]
extern "C" fn readdir(listing: &mut Listing) -> Option<&CEntry> {
    let entry = listing.unread.next()?;
    or_errno(None, || {
        let current = &mut listing.current;
        let name = current.name.get_mut(..=entry.name.len()).ok_or(libc::ENAMETOOLONG)?;
        name[..entry.name.len()].copy_from_slice(&entry.name);
        name[entry.name.len()] = 0;
        current.inode = entry.inode;
        current.kind = match entry.mode {
            libc::S_IFREG => libc::DT_REG,
            libc::S_IFDIR => libc::DT_DIR,
            libc::S_IFLNK => libc::DT_LNK,
            _ => libc::DT_UNKNOWN,
        };
        Ok(Some(&*current))
    })
}

#[unsafe(no_mangle)]
extern "C" fn closedir(_listing: Box<Listing>) -> c_int {
    0
}
