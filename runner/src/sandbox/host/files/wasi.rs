//! `wasi:filesystem`, in terms of [`super::Files`].
//!
//! wasmtime's bindings name its own types for a descriptor and a listing. The table holds ours under
//! the same numbers.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use wasmtime::Result;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry, ErrorCode,
    MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};

use super::error::FileError;
use super::open_file::OpenFile;
use super::operations::Opening;
use super::paths::{from_unicode, to_unicode};
use super::view::FilesView;
use super::wasi_streams::{Reader, Writer};
use crate::platform::{Attribute, FileKind, FileStatus, FolderEntry, NewTime};

type Handle = Resource<types::Descriptor>;
type ListingHandle = Resource<types::DirectoryEntryStream>;
type Listing = std::vec::IntoIter<FolderEntry>;

impl FilesView<'_> {
    fn descriptor(&self, handle: &Handle) -> FsResult<&Arc<OpenFile>> {
        Ok(self.table.get(&Resource::new_borrow(handle.rep()))?)
    }

    fn add_descriptor(&mut self, file: OpenFile) -> FsResult<Handle> {
        Ok(Resource::new_own(self.table.push(Arc::new(file))?.rep()))
    }

    fn path_at(&self, folder: &Handle, path: &str) -> FsResult<Vec<u8>> {
        Ok(self.files.path_in(self.descriptor(folder)?, &from_unicode(path))?)
    }

    fn status_at(&self, folder: &Handle, lookup: PathFlags, path: &str) -> FsResult<FileStatus> {
        Ok(self.files.status(&self.path_at(folder, path)?, follows(lookup))?)
    }

    fn add_writer(
        &mut self,
        file: &Handle,
        offset: Option<u64>,
    ) -> FsResult<Resource<DynOutputStream>> {
        let file = self.descriptor(file)?.clone();
        if !file.mode().writes {
            return Err(ErrorCode::BadDescriptor.into());
        }
        Ok(self.table.push::<DynOutputStream>(Box::new(Writer { file, offset }))?)
    }
}

impl preopens::Host for FilesView<'_> {
    fn get_directories(&mut self) -> Result<Vec<(Handle, String)>> {
        let preopens = self.files.preopens().into_iter();
        let add = |(folder, name)| {
            Ok((Resource::new_own(self.table.push(Arc::new(folder))?.rep()), name))
        };
        preopens.map(add).collect()
    }
}

impl types::Host for FilesView<'_> {
    fn convert_error_code(&mut self, error: FsError) -> Result<ErrorCode> {
        error.downcast()
    }

    fn filesystem_error_code(
        &mut self,
        error: Resource<wasmtime::Error>,
    ) -> Result<Option<ErrorCode>> {
        Ok(self.table.get(&error)?.downcast_ref::<FileError>().map(|error| error.0))
    }
}

impl types::HostDescriptor for FilesView<'_> {
    async fn open_at(
        &mut self,
        folder: Handle,
        lookup: PathFlags,
        path: String,
        open: OpenFlags,
        access: DescriptorFlags,
    ) -> FsResult<Handle> {
        let opening = Opening {
            reads: access.contains(DescriptorFlags::READ),
            writes: access.contains(DescriptorFlags::WRITE),
            appends: false,
            syncs: access.intersects(
                DescriptorFlags::FILE_INTEGRITY_SYNC | DescriptorFlags::DATA_INTEGRITY_SYNC,
            ),
            creates: open.contains(OpenFlags::CREATE),
            is_exclusive: open.contains(OpenFlags::EXCLUSIVE),
            truncates: open.contains(OpenFlags::TRUNCATE),
            must_be_folder: open.contains(OpenFlags::DIRECTORY),
            follows: follows(lookup),
            mode: None,
        };
        let file = self.files.open(&self.path_at(&folder, &path)?, opening)?;
        self.add_descriptor(file)
    }

    fn drop(&mut self, handle: Handle) -> Result<()> {
        self.table.delete::<Arc<OpenFile>>(Resource::new_own(handle.rep()))?;
        Ok(())
    }

    async fn read(&mut self, file: Handle, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        let bytes = self.descriptor(&file)?.read(length, Some(offset))?;
        let is_at_end = bytes.is_empty() && length > 0;
        Ok((bytes, is_at_end))
    }

    async fn write(&mut self, file: Handle, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        Ok(self.descriptor(&file)?.write(&bytes, Some(offset))? as u64)
    }

    fn read_via_stream(&mut self, file: Handle, offset: u64) -> FsResult<Resource<DynInputStream>> {
        let file = self.descriptor(&file)?.clone();
        if file.kind() == FileKind::Folder {
            return Err(ErrorCode::IsDirectory.into());
        }
        Ok(self.table.push::<DynInputStream>(Box::new(Reader { file, offset }))?)
    }

    fn write_via_stream(
        &mut self,
        file: Handle,
        offset: u64,
    ) -> FsResult<Resource<DynOutputStream>> {
        self.add_writer(&file, Some(offset))
    }

    fn append_via_stream(&mut self, file: Handle) -> FsResult<Resource<DynOutputStream>> {
        self.add_writer(&file, None)
    }

    /// Advice may be ignored.
    async fn advise(&mut self, file: Handle, _: u64, _: u64, _: Advice) -> FsResult<()> {
        self.descriptor(&file).map(|_| ())
    }

    async fn sync(&mut self, file: Handle) -> FsResult<()> {
        Ok(self.descriptor(&file)?.sync()?)
    }

    async fn sync_data(&mut self, file: Handle) -> FsResult<()> {
        Ok(self.descriptor(&file)?.sync()?)
    }

    async fn get_flags(&mut self, file: Handle) -> FsResult<DescriptorFlags> {
        let file = self.descriptor(&file)?;
        let mut flags = DescriptorFlags::empty();
        for (flag, is_set) in [
            (DescriptorFlags::READ, file.mode().reads),
            (DescriptorFlags::WRITE, file.mode().writes),
            (DescriptorFlags::FILE_INTEGRITY_SYNC, file.mode().syncs),
            (DescriptorFlags::MUTATE_DIRECTORY, self.files.is_writable_folder(file)),
        ] {
            if is_set {
                flags |= flag;
            }
        }
        Ok(flags)
    }

    async fn get_type(&mut self, file: Handle) -> FsResult<DescriptorType> {
        Ok(type_of(self.descriptor(&file)?.kind()))
    }

    async fn set_size(&mut self, file: Handle, size: u64) -> FsResult<()> {
        Ok(self.descriptor(&file)?.set_size(size)?)
    }

    async fn set_times(
        &mut self,
        file: Handle,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        Ok(self.descriptor(&file)?.set_attribute(times(accessed, modified)?)?)
    }

    async fn set_times_at(
        &mut self,
        folder: Handle,
        lookup: PathFlags,
        path: String,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        let path = self.path_at(&folder, &path)?;
        Ok(self.files.set_attribute(&path, follows(lookup), times(accessed, modified)?)?)
    }

    async fn stat(&mut self, file: Handle) -> FsResult<DescriptorStat> {
        Ok(describe(&self.descriptor(&file)?.status()?))
    }

    async fn stat_at(
        &mut self,
        folder: Handle,
        lookup: PathFlags,
        path: String,
    ) -> FsResult<DescriptorStat> {
        Ok(describe(&self.status_at(&folder, lookup, &path)?))
    }

    async fn metadata_hash(&mut self, file: Handle) -> FsResult<MetadataHashValue> {
        Ok(identify(&self.descriptor(&file)?.status()?))
    }

    async fn metadata_hash_at(
        &mut self,
        folder: Handle,
        lookup: PathFlags,
        path: String,
    ) -> FsResult<MetadataHashValue> {
        Ok(identify(&self.status_at(&folder, lookup, &path)?))
    }

    async fn is_same_object(&mut self, one: Handle, other: Handle) -> Result<bool> {
        Ok(self.descriptor(&one)?.status()?.id == self.descriptor(&other)?.status()?.id)
    }

    async fn read_directory(&mut self, folder: Handle) -> FsResult<ListingHandle> {
        let entries = self.files.list(&self.path_at(&folder, ".")?)?;
        Ok(Resource::new_own(self.table.push::<Listing>(entries.into_iter())?.rep()))
    }

    async fn create_directory_at(&mut self, folder: Handle, path: String) -> FsResult<()> {
        Ok(self.files.create_folder(&self.path_at(&folder, &path)?, 0o777)?)
    }

    async fn remove_directory_at(&mut self, folder: Handle, path: String) -> FsResult<()> {
        Ok(self.files.remove_folder(&self.path_at(&folder, &path)?)?)
    }

    async fn unlink_file_at(&mut self, folder: Handle, path: String) -> FsResult<()> {
        Ok(self.files.remove_file(&self.path_at(&folder, &path)?)?)
    }

    async fn rename_at(
        &mut self,
        folder: Handle,
        path: String,
        new_folder: Handle,
        new_path: String,
    ) -> FsResult<()> {
        let new_path = self.path_at(&new_folder, &new_path)?;
        Ok(self.files.rename(&self.path_at(&folder, &path)?, &new_path)?)
    }

    async fn link_at(
        &mut self,
        folder: Handle,
        lookup: PathFlags,
        path: String,
        new_folder: Handle,
        new_path: String,
    ) -> FsResult<()> {
        let new_path = self.path_at(&new_folder, &new_path)?;
        Ok(self.files.hard_link(&self.path_at(&folder, &path)?, follows(lookup), &new_path)?)
    }

    async fn symlink_at(&mut self, folder: Handle, target: String, path: String) -> FsResult<()> {
        Ok(self.files.symbolic_link(&from_unicode(&target), &self.path_at(&folder, &path)?)?)
    }

    async fn readlink_at(&mut self, folder: Handle, path: String) -> FsResult<String> {
        Ok(to_unicode(&self.files.read_link(&self.path_at(&folder, &path)?)?))
    }
}

impl types::HostDirectoryEntryStream for FilesView<'_> {
    async fn read_directory_entry(
        &mut self,
        handle: ListingHandle,
    ) -> FsResult<Option<DirectoryEntry>> {
        let entry = self.table.get_mut::<Listing>(&Resource::new_borrow(handle.rep()))?.next();
        Ok(entry.map(|entry| DirectoryEntry {
            type_: type_of(entry.kind),
            name: to_unicode(&entry.name),
        }))
    }

    fn drop(&mut self, handle: ListingHandle) -> Result<()> {
        self.table.delete::<Listing>(Resource::new_own(handle.rep()))?;
        Ok(())
    }
}

fn follows(lookup: PathFlags) -> bool {
    lookup.contains(PathFlags::SYMLINK_FOLLOW)
}

fn type_of(kind: FileKind) -> DescriptorType {
    match kind {
        FileKind::File => DescriptorType::RegularFile,
        FileKind::Folder => DescriptorType::Directory,
        FileKind::Link => DescriptorType::SymbolicLink,
        FileKind::Fifo => DescriptorType::Fifo,
        FileKind::Socket => DescriptorType::Socket,
        FileKind::BlockDevice => DescriptorType::BlockDevice,
        FileKind::CharacterDevice => DescriptorType::CharacterDevice,
    }
}

fn describe(status: &FileStatus) -> DescriptorStat {
    let datetime = |time: SystemTime| {
        let since = time.duration_since(UNIX_EPOCH).ok()?;
        Some(Datetime { seconds: since.as_secs(), nanoseconds: since.subsec_nanos() })
    };
    DescriptorStat {
        type_: type_of(status.kind),
        link_count: status.links,
        size: status.size,
        data_access_timestamp: datetime(status.accessed),
        data_modification_timestamp: datetime(status.modified),
        status_change_timestamp: datetime(status.changed),
    }
}

/// wasi-libc keeps only the lower half, so that must tell devices apart too.
fn identify(status: &FileStatus) -> MetadataHashValue {
    MetadataHashValue {
        lower: status.id.inode ^ status.id.device.reverse_bits(),
        upper: status.id.device,
    }
}

fn times(accessed: NewTimestamp, modified: NewTimestamp) -> FsResult<Attribute> {
    let convert = |time| match time {
        NewTimestamp::NoChange => Ok(None),
        NewTimestamp::Now => Ok(Some(NewTime::Now)),
        NewTimestamp::Timestamp(Datetime { seconds, nanoseconds }) => {
            let whole = UNIX_EPOCH.checked_add(Duration::from_secs(seconds));
            let time =
                whole.and_then(|whole| whole.checked_add(Duration::from_nanos(nanoseconds.into())));
            time.map(|time| Some(NewTime::At(time))).ok_or(ErrorCode::Overflow)
        }
    };
    Ok(Attribute::Times { accessed: convert(accessed)?, modified: convert(modified)? })
}
