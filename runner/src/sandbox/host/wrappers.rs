//! The few WASI functions of a component that we wrap: to watch a wait, to hold a guest to a bound
//! that wasmtime does not, to keep a file's permissions, or to learn of a denial.

use wasmtime::component::{Linker, Resource};
use wasmtime::{Result, StoreContextMut, bail};
use wasmtime_wasi::WasiView;
use wasmtime_wasi::filesystem::{Descriptor, WasiFilesystemCtxView, WasiFilesystemView};
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorFlags, ErrorCode, HostDescriptor, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynOutputStream, DynPollable, FsResult};
use wasmtime_wasi_http::WasiHttpView;
use wasmtime_wasi_http::p2::bindings::http::types::{HostOutgoingRequest, Method, OutgoingRequest};
use wasmtime_wasi_io::bindings::wasi::io::poll::Host as _;
use wasmtime_wasi_io::bindings::wasi::io::streams::Host as _;

use super::state::Host;
use crate::sandbox::run::activity::Mark;
use crate::text;

/// The longest method or authority of a request. wasmtime keeps either for as long as the handle.
const MAX_WORD: usize = 1024;

type Store<'a> = StoreContextMut<'a, Host>;
type Dir = Resource<Descriptor>;

pub(crate) fn add_to_linker(linker: &mut Linker<Host>) -> Result<()> {
    linker.allow_shadowing(true);
    wrap_io(linker)?;
    wrap_files(linker)?;
    wrap_http(linker)
}

fn wrap_io(linker: &mut Linker<Host>) -> Result<()> {
    let mut poll = linker.instance("wasi:io/poll@0.2.12")?;
    poll.func_wrap_async(
        "poll",
        |mut store: Store<'_>, (list,): (Vec<Resource<DynPollable>>,)| {
            Box::new(async move {
                let Host { wasi, activity, .. } = store.data_mut();
                let _waiting = activity.mark(Mark::Poll(list.len()));
                Ok((wasi.ctx().table.poll(list).await?,))
            })
        },
    )?;

    // A file's stream would take, and hold, any amount.
    let mut streams = linker.instance("wasi:io/streams@0.2.12")?;
    streams.func_wrap(
        "[method]output-stream.write",
        |mut store: Store<'_>, (stream, bytes): (Resource<DynOutputStream>, Vec<u8>)| {
            let table = store.data_mut().ctx().table;
            let stream = table.get_mut(&stream)?;
            let written = match stream.check_write() {
                Ok(permit) if (1..bytes.len()).contains(&permit) => {
                    bail!("it wrote more than `check-write` permitted")
                }
                permit => permit.and_then(|_| stream.write(bytes.into())),
            };
            Ok((written
                .err()
                .map(|error| table.convert_stream_error(error))
                .transpose()?
                .map_or(Ok(()), Err),))
        },
    )
}

fn wrap_files(linker: &mut Linker<Host>) -> Result<()> {
    let mut files = linker.instance("wasi:filesystem/types@0.2.12")?;
    files.func_wrap_async("[method]descriptor.open-at", |mut store: Store<'_>, arguments| {
        Box::new(async move { open_at(store.data_mut(), arguments).await })
    })?;
    files.func_wrap_async(
        "[method]descriptor.create-directory-at",
        |mut store: Store<'_>, (dir, path): (Dir, String)| {
            Box::new(async move {
                let host = store.data_mut();
                let attempt = Attempt::new(host, &dir, &path, true);
                let create = async {
                    host.reserve_entry(&dir)?;
                    host.filesystem().create_directory_at(dir, path).await
                };
                let outcome = create.await;
                attempt.conclude(host, outcome)
            })
        },
    )?;
    macro_rules! wrap {
        ($name:literal, $function:ident($dir:ident, $($argument:ident: $type:ty),*), $path:ident, $writes:expr) => {
            files.func_wrap_async($name, |mut store: Store<'_>, ($dir, $($argument),*): (Dir, $($type),*)| {
                Box::new(async move {
                    let host = store.data_mut();
                    let attempt = Attempt::new(host, &$dir, &$path, $writes);
                    let outcome = host.filesystem().$function($dir, $($argument),*).await;
                    attempt.conclude(host, outcome)
                })
            })?;
        };
    }
    wrap!("[method]descriptor.stat-at", stat_at(dir, lookup: PathFlags, path: String), path, false);
    wrap!("[method]descriptor.remove-directory-at", remove_directory_at(dir, path: String), path, true);
    wrap!("[method]descriptor.unlink-file-at", unlink_file_at(dir, path: String), path, true);
    files.func_wrap_async(
        "[method]descriptor.rename-at",
        |mut store: Store<'_>, (dir, from, other, to): (Dir, String, Dir, String)| {
            Box::new(async move {
                let host = store.data_mut();
                let attempt = Attempt::new(host, &dir, &from, true);
                let rename = async {
                    let table = host.wasi.ctx().table;
                    host.new_files.prepare_replacement(table, (&dir, &from), (&other, &to)).await?;
                    host.rename((dir, from), (other, to)).await
                };
                let outcome = rename.await;
                attempt.conclude(host, outcome)
            })
        },
    )?;
    Ok(())
}

async fn open_at(
    host: &mut Host,
    (dir, lookup, path, open, access): (Dir, PathFlags, String, OpenFlags, DescriptorFlags),
) -> Result<(Result<Resource<Descriptor>, ErrorCode>,)> {
    let writes = access.contains(DescriptorFlags::WRITE)
        || open.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE);
    let (attempt, parent) = (Attempt::new(host, &dir, &path, writes), dir.rep());
    let created = open.intersects(OpenFlags::EXCLUSIVE | OpenFlags::TRUNCATE).then(|| path.clone());
    let opening = async {
        if open.contains(OpenFlags::CREATE) {
            host.reserve_file(&dir, lookup, &path).await?;
        }
        let mut files = match host.own_files.as_mut().filter(|_| !writes) {
            Some(ctx) => WasiFilesystemCtxView { ctx, table: host.wasi.ctx().table },
            None => host.filesystem(),
        };
        files.open_at(dir, lookup, path, open, access).await
    };
    let outcome = opening.await;
    if let Ok(opened) = &outcome {
        host.note_opened(parent, opened)?;
        if let Some(path) = created {
            host.new_files.note(parent, path);
        }
    }
    attempt.conclude(host, outcome)
}

fn wrap_http(linker: &mut Linker<Host>) -> Result<()> {
    type Request = Resource<OutgoingRequest>;
    let mut http = linker.instance("wasi:http/types@0.2.12")?;
    http.func_wrap(
        "[method]outgoing-request.set-method",
        |mut store: Store<'_>, (request, method): (Request, Method)| {
            let too_long = matches!(&method, Method::Other(word) if word.len() > MAX_WORD);
            Ok((if too_long {
                Err(())
            } else {
                store.data_mut().http().set_method(request, method)?
            },))
        },
    )?;
    http.func_wrap(
        "[method]outgoing-request.set-authority",
        |mut store: Store<'_>, (request, name): (Request, Option<String>)| {
            let too_long = name.as_ref().is_some_and(|word| word.len() > MAX_WORD);
            Ok((if too_long {
                Err(())
            } else {
                store.data_mut().http().set_authority(request, name)?
            },))
        },
    )
}

/// An operation on a path within a folder.
struct Attempt {
    path: String,
    writes: bool,
    read_only: bool,
}

impl Attempt {
    fn new(host: &mut Host, dir: &Dir, path: &str, writes: bool) -> Self {
        Self { path: text::abridged(path, 200).into(), writes, read_only: is_read_only(host, dir) }
    }

    fn conclude<T>(self, host: &Host, outcome: FsResult<T>) -> Result<(Result<T, ErrorCode>,)> {
        let code = match outcome {
            Ok(value) => return Ok((Ok(value),)),
            Err(error) => error.downcast()?,
        };
        if code == ErrorCode::NotPermitted {
            host.deny_path(&self.path, self.writes && self.read_only);
        }
        Ok((Err(code),))
    }
}

fn is_read_only(host: &mut Host, dir: &Dir) -> bool {
    matches!(host.ctx().table.get(dir), Ok(Descriptor::Dir(dir)) if dir.perms.write_not_permitted())
}
