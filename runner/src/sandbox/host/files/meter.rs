//! Knows which of an instance's handles are to its private folders, and counts what it writes there.

use std::collections::HashMap;
use std::fs::File;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use wasmtime::component::Resource;
use wasmtime_wasi::filesystem::Descriptor;
use wasmtime_wasi::p2::FsResult;
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

use super::private::PrivateData;
use crate::sandbox::host::access_log::AccessLog;
use crate::units::Size;

pub(crate) type Handle = Resource<Descriptor>;

pub(crate) struct Meter {
    pub data: Arc<PrivateData>,
    access_log: Arc<AccessLog>,
    /// How many of its first preopened folders are private.
    pub preopened: usize,
    /// By handle, with the file if it is one. A number is reused only by way of [`Meter::note`].
    handles: Mutex<HashMap<u32, Weak<File>>>,
}

impl Meter {
    pub(crate) fn new(
        data: Arc<PrivateData>,
        preopened: usize,
        access_log: Arc<AccessLog>,
    ) -> Self {
        Self { data, access_log, preopened, handles: Mutex::default() }
    }

    pub(crate) fn note(&self, handle: &Handle, descriptor: &Descriptor, is_private: bool) {
        let file = match descriptor {
            Descriptor::File(file) => Arc::downgrade(&file.file),
            Descriptor::Dir(_) => Weak::new(),
        };
        if !is_private {
            self.handles.lock().remove(&handle.rep());
            return;
        }
        self.data.note_opened(file.clone());
        self.handles.lock().insert(handle.rep(), file);
    }

    pub(crate) fn covers(&self, handle: &Handle) -> bool {
        self.handles.lock().contains_key(&handle.rep())
    }

    /// Makes room for the file to be `len` bytes long.
    pub(crate) fn extend(&self, handle: &Handle, len: u64) -> FsResult<()> {
        let file = self.handles.lock().get(&handle.rep()).and_then(Weak::upgrade);
        match file {
            Some(file) => self.reserve(len.saturating_sub(file.metadata()?.len())),
            None => Ok(()),
        }
    }

    pub(crate) fn reserve(&self, growth: u64) -> FsResult<()> {
        if growth == 0 || self.data.reserve(growth) {
            return Ok(());
        }
        let what = format!("more than {} of its own data", Size(self.data.quota));
        self.access_log.deny_without("data-quota", Size(self.data.quota).doubled(), what);
        Err(ErrorCode::Quota.into())
    }
}
