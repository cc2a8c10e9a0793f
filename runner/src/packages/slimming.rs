//! Makes a package that has just been fetched take less room.
//!
//! A native program or library cannot run in the sandbox, so a sentence takes its place. Its name stays,
//! since the runtimes go by that to say what a server lacks. And a file that another package has too
//! becomes a hard link to that, which is safe because nothing writes to a tree.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use sha2::{Digest, Sha256};

use super::store::{NAME_LEN, SHARED_FILES};
use crate::platform::{FileKind, FileStatus};
use crate::{file_tree, units};

const IN_PLACE_OF_NATIVE_CODE: &str =
    "The runner has left out this native file, since it cannot run in the sandbox.\n";

/// How files of the formats ELF, Mach-O and PE begin.
const NATIVE_FORMATS: [&[u8]; 3] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"MZ\x90\x00"];

const NATIVE_ENDINGS: [&str; 6] = ["dll", "dylib", "exe", "node", "pyd", "so"];

/// A smaller one is not worth the risk that it is there to be read.
const MIN_NATIVE_SIZE: u64 = 64 * units::KIB as u64;

pub(super) fn slim(tree: &Path, store: &Path) -> io::Result<()> {
    let shared = store.join(SHARED_FILES);
    fs::create_dir_all(&shared)?;
    file_tree::visit(tree, &mut |path, status| {
        if status.kind != FileKind::File || status.size == 0 {
            return Ok(());
        }
        if is_native(path, status)? {
            // Another name may lead to the same file, and it may be read-only.
            let permissions = fs::metadata(path)?.permissions();
            fs::remove_file(path)?;
            fs::write(path, IN_PLACE_OF_NATIVE_CODE)?;
            return fs::set_permissions(path, permissions);
        }
        // Some file systems have no links, and the others have only so many for a file.
        let _ = share(path, status.mode, &shared);
        Ok(())
    })
}

/// A file that is neither named as code nor executable may be a sample for the server to read.
fn is_native(path: &Path, status: &FileStatus) -> io::Result<bool> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_named_as_code = name.split('.').skip(1).any(|ending| NATIVE_ENDINGS.contains(&ending));
    if status.size < MIN_NATIVE_SIZE || !(is_named_as_code || status.mode & 0o100 != 0) {
        return Ok(false);
    }
    let mut start = [0; 4];
    fs::File::open(path)?.read_exact(&mut start)?;
    Ok(NATIVE_FORMATS.contains(&&start[..]))
}

fn share(path: &Path, mode: u32, shared: &Path) -> io::Result<()> {
    let name = digest_of(path)?;
    let known = shared.join(format!("{}-{mode:o}", &name[..NAME_LEN]));
    match fs::hard_link(path, &known) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
        linked => return linked,
    }
    // Somebody may have edited it by way of another tree, or a power cut may have emptied it.
    if digest_of(&known)? != name {
        fs::remove_file(&known)?;
        return fs::hard_link(path, &known);
    }
    let link = path.with_added_extension(&name[..NAME_LEN]);
    fs::hard_link(&known, &link)?;
    fs::rename(&link, path).or_else(|_| fs::remove_file(&link))
}

fn digest_of(path: &Path) -> io::Result<String> {
    let mut hasher = Sha256::new();
    io::copy(&mut fs::File::open(path)?, &mut hasher)?;
    Ok(format!("{:x}", hasher.finalize()))
}
