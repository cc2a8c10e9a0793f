//! Reads the entries of one folder.

use std::io;
use std::path::Path;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    File,
    Folder,
    Link,
    Other,
}

#[derive(Default)]
pub(crate) struct Folder {
    /// Sorted by name.
    pub entries: Vec<(String, Kind)>,
}

impl Folder {
    pub(crate) fn read(path: &Path) -> io::Result<Self> {
        let mut entries: Vec<_> = host::entries(path)?.collect::<io::Result<_>>()?;
        entries.sort_by(|(a, _), (b, _)| a.cmp(b));
        Ok(Self { entries })
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.entries.binary_search_by(|(other, _)| other.as_str().cmp(name)).is_ok()
    }
}

type Entry = io::Result<(String, Kind)>;

/// `std::fs::read_dir` would also ask for the inode of each entry.
#[cfg(target_os = "wasi")]
mod host {
    use std::{fs, iter};

    use wasip2::filesystem::types::{DescriptorType, OpenFlags};

    use super::{Entry, Kind, Path, io};
    use crate::opening::open;

    pub(super) fn entries(path: &Path) -> io::Result<impl Iterator<Item = Entry>> {
        // The standard library has better words than a code for what is wrong.
        let explain = |code| fs::read_dir(path).err().unwrap_or(io::Error::other(code));
        let folder = open(path, OpenFlags::DIRECTORY).map_err(explain)?;
        let stream = folder.read_directory().map_err(explain)?;
        Ok(iter::from_fn(move || match stream.read_directory_entry() {
            Ok(entry) => entry.map(|entry| Ok((entry.name, kind(entry.type_)))),
            Err(code) => Some(Err(io::Error::other(code))),
        }))
    }

    fn kind(kind: DescriptorType) -> Kind {
        match kind {
            DescriptorType::RegularFile => Kind::File,
            DescriptorType::Directory => Kind::Folder,
            DescriptorType::SymbolicLink => Kind::Link,
            _ => Kind::Other,
        }
    }
}

#[cfg(not(target_os = "wasi"))]
mod host {
    use std::fs;

    use super::{Entry, Kind, Path, io};

    pub(super) fn entries(path: &Path) -> io::Result<impl Iterator<Item = Entry>> {
        Ok(fs::read_dir(path)?.map(|entry| {
            let entry = entry?;
            let kind = match entry.file_type()? {
                kind if kind.is_file() => Kind::File,
                kind if kind.is_dir() => Kind::Folder,
                kind if kind.is_symlink() => Kind::Link,
                _ => Kind::Other,
            };
            Ok((entry.file_name().to_string_lossy().into(), kind))
        }))
    }
}
