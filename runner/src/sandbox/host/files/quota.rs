//! Holds one instance to the quota on its private folders, by wrapping all that can make them grow.

use std::sync::Arc;

use wasmtime::component::{Linker, Resource};
use wasmtime::{Result, StoreContextMut};
use wasmtime_wasi::WasiView;
use wasmtime_wasi::filesystem::WasiFilesystemView;
use wasmtime_wasi::p2::bindings::filesystem::preopens::Host as _;
use wasmtime_wasi::p2::bindings::filesystem::types::{HostDescriptor, PathFlags};
use wasmtime_wasi::p2::{DynOutputStream, FsResult};

use super::file_stream::FileStream;
use super::meter::{Handle, Meter};
use super::private::ENTRY_COST;
use crate::sandbox::host::state::Host;

type Store<'a> = StoreContextMut<'a, Host>;

impl Host {
    /// The meter, if `handle` is to something private.
    fn meter_for(&self, handle: &Handle) -> Option<Arc<Meter>> {
        self.meter.clone().filter(|meter| meter.covers(handle))
    }

    /// Makes room for one more name in the folder `dir`.
    pub(crate) fn reserve_entry(&self, dir: &Handle) -> FsResult<()> {
        self.meter_for(dir).map_or(Ok(()), |meter| meter.reserve(ENTRY_COST))
    }

    /// Likewise, unless `path` is there already: a guest at its quota must be able to empty a file.
    pub(crate) async fn reserve_file(
        &mut self,
        dir: &Handle,
        lookup: PathFlags,
        path: &str,
    ) -> FsResult<()> {
        if self.meter_for(dir).is_none() {
            return Ok(());
        }
        let same = Resource::new_borrow(dir.rep());
        let exists = self.filesystem().stat_at(same, lookup, path.into()).await.is_ok();
        if exists { Ok(()) } else { self.reserve_entry(dir) }
    }

    /// What comes in from a granted folder counts from then on.
    pub(crate) async fn rename(
        &mut self,
        (dir, from): (Handle, String),
        (other, to): (Handle, String),
    ) -> FsResult<()> {
        let entered = self.meter_for(&other).filter(|meter| !meter.covers(&dir));
        self.filesystem().rename_at(dir, from, other, to).await?;
        if let Some(meter) = entered {
            meter.data.measure_anew();
        }
        Ok(())
    }

    /// Whatever is opened in a private folder is private.
    pub(crate) fn note_opened(&mut self, dir: u32, opened: &Handle) -> Result<()> {
        if let Some(meter) = self.meter.clone() {
            let is_private = meter.covers(&Resource::new_borrow(dir));
            meter.note(opened, self.ctx().table.get(opened)?, is_private);
        }
        Ok(())
    }

    fn extend(&self, file: &Handle, len: u64) -> FsResult<()> {
        self.meter.as_ref().map_or(Ok(()), |meter| meter.extend(file, len))
    }

    fn metered(
        &mut self,
        file: Handle,
        open: impl FnOnce(&mut Self, Handle) -> FsResult<Resource<DynOutputStream>>,
    ) -> FsResult<Resource<DynOutputStream>> {
        let meter = self.meter_for(&file);
        let stream = open(self, file)?;
        let access_log = self.access_log.clone();
        let table = self.ctx().table;
        let stream = FileStream { stream: table.delete(stream)?, meter, access_log };
        Ok(table.push::<DynOutputStream>(Box::new(stream))?)
    }
}

/// `open-at`, `rename-at` and `create-directory-at` are wrapped with the other operations on paths.
pub(crate) fn add_to_linker(linker: &mut Linker<Host>) -> Result<()> {
    let mut preopens = linker.instance("wasi:filesystem/preopens@0.2.12")?;
    preopens.func_wrap("get-directories", |mut store: Store<'_>, (): ()| {
        let host = store.data_mut();
        let folders = host.filesystem().get_directories()?;
        if let Some(meter) = host.meter.clone() {
            for (index, (handle, _)) in folders.iter().enumerate() {
                meter.note(handle, host.ctx().table.get(handle)?, index < meter.preopened);
            }
        }
        Ok((folders,))
    })?;

    let mut files = linker.instance("wasi:filesystem/types@0.2.12")?;
    macro_rules! wrap {
        ($name:literal, |$host:ident, $($argument:ident: $type:ty),*| $body:expr) => {
            files.func_wrap_async($name, |mut store: Store<'_>, ($($argument,)*): ($($type,)*)| {
                Box::new(async move {
                    let $host = store.data_mut();
                    let outcome: FsResult<_> = async { $body }.await;
                    Ok((match outcome {
                        Ok(value) => Ok(value),
                        Err(error) => Err(error.downcast()?),
                    },))
                })
            })?
        };
    }
    wrap!("[method]descriptor.write", |host, file: Handle, bytes: Vec<u8>, offset: u64| {
        host.extend(&file, offset.saturating_add(bytes.len() as u64))?;
        host.filesystem().write(file, bytes, offset).await
    });
    wrap!("[method]descriptor.set-size", |host, file: Handle, len: u64| {
        host.extend(&file, len)?;
        host.filesystem().set_size(file, len).await
    });
    wrap!("[method]descriptor.write-via-stream", |host, file: Handle, offset: u64| {
        host.extend(&file, offset)?;
        host.metered(file, |host, file| host.filesystem().write_via_stream(file, offset))
    });
    wrap!("[method]descriptor.append-via-stream", |host, file: Handle| {
        host.metered(file, |host, file| host.filesystem().append_via_stream(file))
    });
    wrap!("[method]descriptor.symlink-at", |host, dir: Handle, target: String, path: String| {
        host.reserve_entry(&dir)?;
        host.filesystem().symlink_at(dir, target, path).await
    });
    wrap!("[method]descriptor.link-at", |host,
                                         dir: Handle,
                                         lookup: PathFlags,
                                         from: String,
                                         other: Handle,
                                         to: String| {
        host.reserve_entry(&other)?;
        host.filesystem().link_at(dir, lookup, from, other, to).await
    });
    Ok(())
}
