//! How an operation on a file fails.

use std::io::{self, ErrorKind};

pub(crate) use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

pub(crate) type Outcome<T> = Result<T, FileError>;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub(crate) struct FileError(pub ErrorCode);

impl FileError {
    pub(crate) fn errno(self) -> wasmtime_wasi::p1::types::Errno {
        self.0.into()
    }
}

impl From<ErrorCode> for FileError {
    fn from(code: ErrorCode) -> Self {
        Self(code)
    }
}

impl From<io::Error> for FileError {
    /// wasmtime would call these a mere I/O error, and programs act on them.
    fn from(error: io::Error) -> Self {
        Self(match error.kind() {
            ErrorKind::CrossesDevices => ErrorCode::CrossDevice,
            ErrorKind::ExecutableFileBusy => ErrorCode::TextFileBusy,
            ErrorKind::QuotaExceeded => ErrorCode::Quota,
            ErrorKind::ReadOnlyFilesystem => ErrorCode::ReadOnly,
            ErrorKind::Unsupported => ErrorCode::Unsupported,
            ErrorKind::WouldBlock => ErrorCode::WouldBlock,
            _ => (&error).into(),
        })
    }
}

impl From<FileError> for wasmtime_wasi::p2::FsError {
    fn from(error: FileError) -> Self {
        error.0.into()
    }
}

impl From<FileError> for wasmtime_wasi::p1::types::Error {
    fn from(error: FileError) -> Self {
        error.0.into()
    }
}
