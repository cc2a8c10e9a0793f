//! An open file. WASI's have no position of their own, so we keep it.

use wasip2::filesystem::types::{
    Descriptor, DescriptorFlags, ErrorCode, OpenFlags, PathFlags, filesystem_error_code,
};
use wasip2::io::streams::StreamError;

use super::Outcome;
use super::mounts::Place;
use crate::stdio;

/// The most that is read or written in one call to the host.
const CHUNK: usize = 1 << 20;

pub(super) struct File {
    pub descriptor: Descriptor,
    position: u64,
    appends: bool,
}

/// The flags of `open`, with Linux's values.
#[derive(Clone, Copy)]
pub(super) struct Flags(pub u32);

impl Flags {
    pub(super) const READ: Self = Self(0);
    pub(super) const REPLACE: Self = Self(Self::WRITE_ONLY | Self::CREATE | Self::TRUNCATE);

    const WRITE_ONLY: u32 = 0o1;
    const READ_WRITE: u32 = 0o2;
    const CREATE: u32 = 0o100;
    const EXCLUSIVE: u32 = 0o200;
    const TRUNCATE: u32 = 0o1000;
    const APPEND: u32 = 0o2000;
    const DIRECTORY: u32 = 0o200000;
    const NO_FOLLOW: u32 = 0o400000;

    pub(super) fn changes_anything(self) -> bool {
        self.has(Self::WRITE_ONLY | Self::READ_WRITE | Self::CREATE | Self::TRUNCATE)
    }

    pub(super) fn creates(self) -> bool {
        self.has(Self::CREATE)
    }

    fn has(self, any_of: u32) -> bool {
        self.0 & any_of != 0
    }
}

impl File {
    pub(super) fn open(place: &Place<'_>, flags: Flags) -> Outcome<Self> {
        let (mut lookup, mut open, mut access) =
            (PathFlags::empty(), OpenFlags::empty(), DescriptorFlags::empty());
        lookup.set(PathFlags::SYMLINK_FOLLOW, !flags.has(Flags::NO_FOLLOW));
        open.set(OpenFlags::CREATE, flags.has(Flags::CREATE));
        open.set(OpenFlags::EXCLUSIVE, flags.has(Flags::EXCLUSIVE));
        open.set(OpenFlags::TRUNCATE, flags.has(Flags::TRUNCATE));
        open.set(OpenFlags::DIRECTORY, flags.has(Flags::DIRECTORY));
        access.set(DescriptorFlags::READ, !flags.has(Flags::WRITE_ONLY));
        access.set(DescriptorFlags::WRITE, flags.has(Flags::WRITE_ONLY | Flags::READ_WRITE));
        let descriptor = place.dir.open_at(lookup, place.path, open, access)?;
        Ok(Self { descriptor, position: 0, appends: flags.has(Flags::APPEND) })
    }

    /// Less than `len` only at the end. Reading `at` an offset leaves the position as it is.
    pub(super) fn read(&mut self, len: u64, at: Option<u64>) -> Outcome<Vec<u8>> {
        let (start, mut content) = (at.unwrap_or(self.position), Vec::new());
        while (content.len() as u64) < len {
            let done = content.len() as u64;
            let wanted = (len - done).min(CHUNK as u64);
            let (chunk, _) = self
                .descriptor
                .read(wanted, start + done)
                .map_err(|code| if self.is_directory() { ErrorCode::IsDirectory } else { code })?;
            if chunk.is_empty() {
                break;
            } else if content.is_empty() {
                content = chunk;
            } else {
                content.extend(chunk);
            }
        }
        if at.is_none() {
            self.position += content.len() as u64;
        }
        Ok(content)
    }

    pub(super) fn read_to_end(&mut self) -> Outcome<Vec<u8>> {
        // The host sets aside as much as is asked for, so the size is worth knowing. Files such as
        // those in /proc give none.
        match self.descriptor.stat()?.size {
            0 => self.read(u64::MAX, None),
            size => self.read(size.saturating_sub(self.position).max(1), None),
        }
    }

    pub(super) fn write(&mut self, mut data: &[u8], at: Option<u64>) -> Outcome<()> {
        if self.appends {
            return self.append(data);
        }
        let mut offset = at.unwrap_or(self.position);
        while !data.is_empty() {
            let written = self.descriptor.write(&data[..data.len().min(CHUNK)], offset)?;
            data = &data[written as usize..];
            offset += written;
        }
        if at.is_none() {
            self.position = offset;
        }
        Ok(())
    }

    fn append(&self, data: &[u8]) -> Outcome<()> {
        let stream = self.descriptor.append_via_stream()?;
        stdio::write_all(&stream, data).map_err(|error| match error {
            StreamError::LastOperationFailed(error) => {
                filesystem_error_code(&error).unwrap_or(ErrorCode::Io)
            }
            StreamError::Closed => ErrorCode::Io,
        })
    }

    fn is_directory(&self) -> bool {
        self.descriptor.get_type() == Ok(wasip2::filesystem::types::DescriptorType::Directory)
    }
}
