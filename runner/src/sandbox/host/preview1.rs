//! The imports of a WASI preview 1 module: wasmtime's, with a stdin that can be non-blocking.
//!
//! Go asks for that at start-up. wasmtime refuses, and one goroutine reading stdin would then
//! freeze every handler and timer in the program.

use std::task::{Context, Waker};

use wasmtime::{AsContextMut, Caller, Engine, Extern, Linker, Result, bail};
use wasmtime_wasi::p1::types::{Errno, Fdflags, Rights};
use wasmtime_wasi::p1::wasi_snapshot_preview1::{self as stock, WasiSnapshotPreview1};
use wiggle::{GuestMemory, GuestPtr};

use super::state::Host;
use crate::sandbox::run::activity::Mark;

const MODULE: &str = "wasi_snapshot_preview1";
const STDIN: i32 = 0;
const SUCCESS: i32 = Errno::Success as i32;
/// The offset of `fs_flags` in an `fdstat`.
const FLAGS: u32 = 2;

pub(crate) fn linker(engine: &Engine) -> Result<Linker<Host>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p1::add_to_linker_async(&mut linker, |host: &mut Host| &mut host.wasi)?;
    linker.allow_shadowing(true);
    linker.func_wrap(MODULE, "fd_fdstat_set_flags", fd_fdstat_set_flags)?;
    linker.func_wrap_async(MODULE, "fd_fdstat_get", |c, args| Box::new(fd_fdstat_get(c, args)))?;
    linker.func_wrap_async(MODULE, "fd_read", |c, args| Box::new(fd_read(c, args)))?;
    linker.func_wrap_async(MODULE, "poll_oneoff", |c, args| Box::new(poll_oneoff(c, args)))?;
    linker.func_wrap_async(MODULE, "path_open", |c, args| Box::new(path_open(c, args)))?;
    Ok(linker)
}

fn fd_fdstat_set_flags(mut caller: Caller<'_, Host>, fd: i32, flags: i32) -> Result<i32> {
    let (host, mut memory) = enter(&mut caller)?;
    if fd != STDIN {
        return stock::fd_fdstat_set_flags(&mut host.wasi, &mut memory, fd, flags);
    }
    host.nonblocking_stdin = flags & i32::from(Fdflags::NONBLOCK.bits()) != 0;
    Ok(SUCCESS)
}

async fn fd_fdstat_get(mut caller: Caller<'_, Host>, (fd, stat): (i32, i32)) -> Result<i32> {
    let (host, mut memory) = enter(&mut caller)?;
    let errno = stock::fd_fdstat_get(&mut host.wasi, &mut memory, fd, stat).await?;
    if errno == SUCCESS && fd == STDIN && host.nonblocking_stdin {
        memory.write(GuestPtr::new(stat as u32 + FLAGS), Fdflags::NONBLOCK.bits())?;
    }
    Ok(errno)
}

async fn fd_read(
    mut caller: Caller<'_, Host>,
    (fd, iovs, len, read): (i32, i32, i32, i32),
) -> Result<i32> {
    let (host, mut memory) = enter(&mut caller)?;
    if fd == STDIN
        && host.nonblocking_stdin
        && host.stdin.poll_ready(&Context::from_waker(Waker::noop())).is_pending()
    {
        host.activity.note_read();
        return Ok(Errno::Again as i32);
    }
    stock::fd_read(&mut host.wasi, &mut memory, fd, iovs, len, read).await
}

async fn poll_oneoff(
    mut caller: Caller<'_, Host>,
    (list, events, len, ready): (i32, i32, i32, i32),
) -> Result<i32> {
    let (host, mut memory) = enter(&mut caller)?;
    let _waiting = host.activity.mark(Mark::Poll(len.max(0) as usize));
    stock::poll_oneoff(&mut host.wasi, &mut memory, list, events, len, ready).await
}

type OpenArguments = (i32, i32, i32, i32, i32, i64, i64, i32, i32);

/// Wrapped only to learn of denials.
async fn path_open(mut caller: Caller<'_, Host>, arguments: OpenArguments) -> Result<i32> {
    let (dir, lookup, path, len, open, rights, inherited, flags, opened) = arguments;
    let (host, mut memory) = enter(&mut caller)?;
    let errno = stock::path_open(
        &mut host.wasi,
        &mut memory,
        dir,
        lookup,
        path,
        len,
        open,
        rights,
        inherited,
        flags,
        opened,
    )
    .await?;
    if errno == Errno::Perm as i32 {
        let path = memory.as_cow(GuestPtr::new((path as u32, len.min(200) as u32)))?;
        host.deny_path(
            &String::from_utf8_lossy(&path),
            rights as u64 & Rights::FD_WRITE.bits() != 0,
        );
    }
    Ok(errno)
}

/// What wasmtime's own bindings do before each call.
fn enter<'a>(caller: &'a mut Caller<'_, Host>) -> Result<(&'a mut Host, GuestMemory<'a>)> {
    let Some(Extern::Memory(memory)) = caller.get_export("memory") else {
        bail!("the module does not export its memory");
    };
    let fuel = caller.as_context_mut().hostcall_fuel();
    let (bytes, host) = memory.data_and_store_mut(caller);
    host.wasi.set_hostcall_fuel(fuel);
    Ok((host, GuestMemory::Unshared(bytes)))
}
