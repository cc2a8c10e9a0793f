//! The descriptors of a WASI preview 1 module, and how it is told of files.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use wasmtime::component::ResourceTableError;
use wasmtime_wasi::p1::types::{
    CiovecArray, Errno, Error, Fd, Fdflags, Fdstat, Filestat, Filetype, Fstflags, IovecArray,
    Rights,
};
use wiggle::{GuestMemory, GuestPtr};

use super::open_file::OpenFile;
use super::operations::Files;
use crate::platform::{Attribute, FileKind, FileStatus, FolderEntry, NewTime};

/// Those below it are the standard streams.
const FIRST: u32 = 3;

/// As on Linux, for one read or write.
const MAX_BUFFERS: u32 = 1024;

#[derive(Default)]
pub(crate) struct Descriptors {
    open: BTreeMap<u32, Descriptor>,
    limit: usize,
}

pub(crate) struct Descriptor {
    pub file: OpenFile,
    /// What it is called, if the guest was handed it at its start.
    pub preopened_as: Option<String>,
    /// As it was when the guest began to read it.
    listing: Vec<FolderEntry>,
}

impl Descriptors {
    pub(crate) fn new(files: &Files, limit: usize) -> Self {
        let preopens = files.preopens().into_iter();
        let preopens = preopens.map(|(file, name)| Descriptor::new(file, Some(name)));
        Self { open: (FIRST..).zip(preopens).collect(), limit }
    }

    pub(crate) fn is_standard_stream(fd: Fd) -> bool {
        u32::from(fd) < FIRST
    }

    pub(crate) fn get(&mut self, fd: Fd) -> Result<&mut Descriptor, Error> {
        self.open.get_mut(&fd.into()).ok_or(Errno::Badf.into())
    }

    pub(crate) fn file(&self, fd: Fd) -> Result<&OpenFile, Error> {
        match self.open.get(&fd.into()) {
            Some(descriptor) => Ok(&descriptor.file),
            None if Self::is_standard_stream(fd) => Err(Errno::Spipe.into()),
            None => Err(Errno::Badf.into()),
        }
    }

    /// Gives it the lowest number that is free.
    pub(crate) fn add(&mut self, file: OpenFile) -> Result<Fd, Error> {
        let free = (FIRST..).take(self.limit).find(|number| !self.open.contains_key(number));
        let number = free.ok_or_else(|| Error::trap(ResourceTableError::Full.into()))?;
        self.open.insert(number, Descriptor::new(file, None));
        Ok(number.into())
    }

    pub(crate) fn remove(&mut self, fd: Fd) -> Result<Descriptor, Error> {
        self.open.remove(&fd.into()).ok_or(Errno::Badf.into())
    }

    pub(crate) fn renumber(&mut self, from: Fd, to: Fd) -> Result<(), Error> {
        self.get(to)?;
        let descriptor = self.remove(from)?;
        self.open.insert(to.into(), descriptor);
        Ok(())
    }
}

impl Descriptor {
    fn new(file: OpenFile, preopened_as: Option<String>) -> Self {
        Self { file, preopened_as, listing: Vec::new() }
    }

    /// The entries from number `first` on, as `fd_readdir` lays them out, cut off at `room` bytes.
    pub(crate) fn list(
        &mut self,
        files: &Files,
        first: u64,
        room: usize,
    ) -> Result<Vec<u8>, Error> {
        if first == 0 || self.listing.is_empty() {
            let inode = self.file.status()?.id.inode;
            let dots = [".", ".."].map(|name| FolderEntry {
                name: name.into(),
                kind: FileKind::Folder,
                inode,
            });
            self.listing = dots.into_iter().chain(files.list(self.file.path())?).collect();
        }
        let mut bytes = Vec::new();
        let rest = self.listing.get(first.try_into()?..).unwrap_or_default();
        for (entry, next) in rest.iter().zip(first.saturating_add(1)..) {
            if bytes.len() >= room {
                break;
            }
            bytes.extend(next.to_le_bytes());
            // Go takes an entry with no number for one that has been deleted.
            bytes.extend(entry.inode.max(1).to_le_bytes());
            bytes.extend((entry.name.len() as u32).to_le_bytes());
            bytes.extend([type_of(entry.kind).into(), 0, 0, 0]);
            bytes.extend(&entry.name);
        }
        bytes.truncate(room);
        Ok(bytes)
    }
}

pub(crate) fn read(
    file: &OpenFile,
    memory: &mut GuestMemory<'_>,
    buffers: IovecArray,
    offset: Option<u64>,
) -> Result<u32, Error> {
    let mut done = 0u32;
    for buffer in few(buffers)?.iter() {
        let buffer = memory.read(buffer?)?;
        let room =
            memory.as_slice_mut(buffer.buf.as_array(buffer.buf_len))?.ok_or(Errno::Notsup)?;
        let read = file.read_into(room, offset.map(|start| start.saturating_add(done.into())))?;
        done = done.checked_add(read as u32).ok_or(Errno::Inval)?;
        if read < room.len() {
            break;
        }
    }
    Ok(done)
}

pub(crate) fn write(
    file: &OpenFile,
    memory: &GuestMemory<'_>,
    buffers: CiovecArray,
    offset: Option<u64>,
) -> Result<u32, Error> {
    let mut done = 0u32;
    for buffer in few(buffers)?.iter() {
        let buffer = memory.read(buffer?)?;
        let bytes = memory.as_cow(buffer.buf.as_array(buffer.buf_len))?;
        let written =
            match file.write(&bytes, offset.map(|start| start.saturating_add(done.into()))) {
                Err(_) if done > 0 => break,
                written => written?,
            };
        done = done.checked_add(written as u32).ok_or(Errno::Inval)?;
        if written < bytes.len() {
            break;
        }
    }
    Ok(done)
}

pub(crate) fn describe_descriptor(file: &OpenFile) -> Fdstat {
    let mode = file.mode();
    let mut rights = Rights::all();
    if file.kind() == FileKind::Folder {
        rights.remove(Rights::FD_READ | Rights::FD_WRITE | Rights::FD_SEEK | Rights::FD_TELL);
    } else {
        rights.remove(Rights::FD_READDIR);
        rights.set(Rights::FD_READ, mode.reads);
        rights.set(Rights::FD_WRITE, mode.writes);
    }
    let mut flags = Fdflags::empty();
    flags.set(Fdflags::APPEND, mode.appends);
    flags.set(Fdflags::SYNC, mode.syncs);
    Fdstat {
        fs_filetype: type_of(file.kind()),
        fs_flags: flags,
        fs_rights_base: rights,
        fs_rights_inheriting: Rights::all(),
    }
}

pub(crate) fn describe(status: FileStatus) -> Filestat {
    let nanoseconds = |time: SystemTime| {
        let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
        since.as_nanos().try_into().unwrap_or(u64::MAX)
    };
    Filestat {
        dev: status.id.device,
        ino: status.id.inode,
        filetype: type_of(status.kind),
        nlink: status.links,
        size: status.size,
        atim: nanoseconds(status.accessed),
        mtim: nanoseconds(status.modified),
        ctim: nanoseconds(status.changed),
    }
}

pub(crate) fn times(accessed: u64, modified: u64, flags: Fstflags) -> Result<Attribute, Error> {
    let convert = |time, given, now| match (flags.contains(given), flags.contains(now)) {
        (true, true) => Err(Errno::Inval),
        (true, false) => Ok(Some(NewTime::At(UNIX_EPOCH + Duration::from_nanos(time)))),
        (false, true) => Ok(Some(NewTime::Now)),
        (false, false) => Ok(None),
    };
    Ok(Attribute::Times {
        accessed: convert(accessed, Fstflags::ATIM, Fstflags::ATIM_NOW)?,
        modified: convert(modified, Fstflags::MTIM, Fstflags::MTIM_NOW)?,
    })
}

fn few<T>(buffers: GuestPtr<[T]>) -> Result<GuestPtr<[T]>, Errno> {
    if buffers.len() <= MAX_BUFFERS { Ok(buffers) } else { Err(Errno::Inval) }
}

fn type_of(kind: FileKind) -> Filetype {
    match kind {
        FileKind::File => Filetype::RegularFile,
        FileKind::Folder => Filetype::Directory,
        FileKind::Link => Filetype::SymbolicLink,
        FileKind::Socket => Filetype::SocketStream,
        FileKind::BlockDevice => Filetype::BlockDevice,
        FileKind::CharacterDevice => Filetype::CharacterDevice,
        FileKind::Fifo => Filetype::Unknown,
    }
}
