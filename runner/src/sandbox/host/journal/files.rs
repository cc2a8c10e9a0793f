//! `wasi:filesystem`, through the journal.

use wasmtime::component::Resource;
use wasmtime::{Error, Result};
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry, ErrorCode,
    MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{FsError, FsResult};

use super::io::{Input, Output};
use super::journaled;
use super::values::{codes_or_traps, flags};
use crate::recording::wire::{records, variants};
use crate::sandbox::host::state::Host;

type Handle = Resource<types::Descriptor>;
type Listing = Resource<types::DirectoryEntryStream>;

journaled! {
    impl preopens::Host as "preopens" by Host::files {
        fn get_directories() -> Result<Vec<(Handle, String)>>;
    }

    impl types::Host as "filesystem" by Host::files {
        {
            fn convert_error_code(&mut self, error: FsError) -> Result<ErrorCode> {
                error.downcast()
            }
        }
        fn filesystem_error_code(error: Resource<Error>) -> Result<Option<ErrorCode>>;
    }

    impl types::HostDescriptor as "descriptor" by Host::files {
        async fn open_at(
            folder: Handle, lookup: PathFlags, path: String, open: OpenFlags, access: DescriptorFlags
        ) -> FsResult<Handle>;
        fn drop(handle: Handle) -> Result<()>;
        async fn read(file: Handle, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)>;
        async fn write(file: Handle, bytes: Vec<u8>, offset: u64) -> FsResult<u64>;
        fn read_via_stream(file: Handle, offset: u64) -> FsResult<Input>;
        fn write_via_stream(file: Handle, offset: u64) -> FsResult<Output>;
        fn append_via_stream(file: Handle) -> FsResult<Output>;
        async fn advise(file: Handle, offset: u64, length: u64, advice: Advice) -> FsResult<()>;
        async fn sync(file: Handle) -> FsResult<()>;
        async fn sync_data(file: Handle) -> FsResult<()>;
        async fn get_flags(file: Handle) -> FsResult<DescriptorFlags>;
        async fn get_type(file: Handle) -> FsResult<DescriptorType>;
        async fn set_size(file: Handle, size: u64) -> FsResult<()>;
        async fn set_times(
            file: Handle, accessed: NewTimestamp, modified: NewTimestamp
        ) -> FsResult<()>;
        async fn set_times_at(
            folder: Handle, lookup: PathFlags, path: String, accessed: NewTimestamp, modified: NewTimestamp
        ) -> FsResult<()>;
        async fn stat(file: Handle) -> FsResult<DescriptorStat>;
        async fn stat_at(
            folder: Handle, lookup: PathFlags, path: String
        ) -> FsResult<DescriptorStat>;
        async fn metadata_hash(file: Handle) -> FsResult<MetadataHashValue>;
        async fn metadata_hash_at(
            folder: Handle, lookup: PathFlags, path: String
        ) -> FsResult<MetadataHashValue>;
        async fn is_same_object(one: Handle, other: Handle) -> Result<bool>;
        async fn read_directory(folder: Handle) -> FsResult<Listing>;
        async fn create_directory_at(folder: Handle, path: String) -> FsResult<()>;
        async fn remove_directory_at(folder: Handle, path: String) -> FsResult<()>;
        async fn unlink_file_at(folder: Handle, path: String) -> FsResult<()>;
        async fn rename_at(
            folder: Handle, path: String, new_folder: Handle, new_path: String
        ) -> FsResult<()>;
        async fn link_at(
            folder: Handle, lookup: PathFlags, path: String, new_folder: Handle, new_path: String
        ) -> FsResult<()>;
        async fn symlink_at(folder: Handle, target: String, path: String) -> FsResult<()>;
        async fn readlink_at(folder: Handle, path: String) -> FsResult<String>;
    }

    impl types::HostDirectoryEntryStream as "directory-entry-stream" by Host::files {
        async fn read_directory_entry(handle: Listing) -> FsResult<Option<DirectoryEntry>>;
        fn drop(handle: Listing) -> Result<()>;
    }
}

codes_or_traps!(FsError: ErrorCode);

flags! {
    DescriptorFlags {
        READ, WRITE, FILE_INTEGRITY_SYNC, DATA_INTEGRITY_SYNC, REQUESTED_WRITE_SYNC, MUTATE_DIRECTORY,
    }
    OpenFlags { CREATE, DIRECTORY, EXCLUSIVE, TRUNCATE }
    PathFlags { SYMLINK_FOLLOW }
}

records! {
    DescriptorStat {
        type_, link_count, size, data_access_timestamp, data_modification_timestamp,
        status_change_timestamp,
    }
    DirectoryEntry { type_, name }
    MetadataHashValue { lower, upper }
}

variants! {
    Advice { Normal, Sequential, Random, WillNeed, DontNeed, NoReuse }
    DescriptorType {
        Unknown, BlockDevice, CharacterDevice, Directory, Fifo, SymbolicLink, RegularFile, Socket,
    }
    NewTimestamp { NoChange, Now, Timestamp(detail) }
    ErrorCode {
        Access, WouldBlock, Already, BadDescriptor, Busy, Deadlock, Quota, Exist, FileTooLarge,
        IllegalByteSequence, InProgress, Interrupted, Invalid, Io, IsDirectory, Loop, TooManyLinks,
        MessageSize, NameTooLong, NoDevice, NoEntry, NoLock, InsufficientMemory, InsufficientSpace,
        NotDirectory, NotEmpty, NotRecoverable, Unsupported, NoTty, NoSuchDevice, Overflow,
        NotPermitted, Pipe, ReadOnly, InvalidSeek, TextFileBusy, CrossDevice,
    }
}
