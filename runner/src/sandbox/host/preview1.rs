//! The imports of a WASI preview 1 module. Its files are ours, and the rest is wasmtime's.
//!
//! Its stdin can be non-blocking. Go asks for that at start-up. wasmtime refuses, and one goroutine
//! reading stdin would then freeze every handler and timer in the program.

use std::borrow::Cow;
use std::io::SeekFrom;
use std::task::{Context, Waker};

use wasmtime::{Engine, Linker};
use wasmtime_wasi::p1::types::{
    Advice, CiovecArray, Clockid, Errno, Error, Event, EventFdReadwrite, Eventrwflags, Eventtype,
    Fd, Fdflags, Fdstat, Filestat, Fstflags, IovecArray, Lookupflags, Oflags, Prestat, PrestatDir,
    Riflags, Rights, Roflags, Sdflags, Siflags, Signal, Subscription, SubscriptionU, Whence,
};
use wasmtime_wasi::p1::wasi_snapshot_preview1::{self, WasiSnapshotPreview1};
use wiggle::{GuestMemory, GuestPtr};

use super::files::Opening;
use super::files::preview1::{self as files, Descriptors};
use super::state::Host;
use crate::sandbox::run::activity::Mark;

const STDIN: u32 = 0;

type Memory<'a> = GuestMemory<'a>;
type Text = GuestPtr<str>;
type Outcome<T> = Result<T, Error>;

pub(crate) fn linker(engine: &Engine) -> wasmtime::Result<Linker<Host>> {
    let mut linker = Linker::new(engine);
    wasi_snapshot_preview1::add_to_linker(&mut linker, |host: &mut Host| host)?;
    Ok(linker)
}

/// Functions that have nothing to do with files.
macro_rules! leave_to_wasmtime {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        $(pub(super) fn $name(&mut self, memory: &mut Memory<'_>, $($argument: $type),*) -> $result {
            self.wasi.$name(memory, $($argument),*)
        })*
    };
}

impl Host {
    fn path_at(&self, memory: &Memory<'_>, folder: Fd, path: Text) -> Outcome<Vec<u8>> {
        Ok(self.files.path_in(self.descriptors.file(folder)?, &bytes_of(memory, path)?)?)
    }

    /// A file is always ready. Returns how many of the subscriptions are to one.
    fn poll_files(
        &self,
        memory: &mut Memory<'_>,
        subscriptions: GuestPtr<[Subscription]>,
        events: GuestPtr<Event>,
    ) -> Outcome<u32> {
        let mut ready = 0;
        for subscription in subscriptions.iter() {
            let Subscription { userdata, u: subject } = memory.read(subscription?)?;
            let (type_, fd) = match subject {
                SubscriptionU::FdRead(wanted) => (Eventtype::FdRead, wanted.file_descriptor),
                SubscriptionU::FdWrite(wanted) => (Eventtype::FdWrite, wanted.file_descriptor),
                SubscriptionU::Clock(_) => continue,
            };
            if self.descriptors.file(fd).is_ok() {
                let fd_readwrite = EventFdReadwrite { nbytes: 1, flags: Eventrwflags::empty() };
                let event = Event { userdata, error: Errno::Success, type_, fd_readwrite };
                memory.write(events.add(ready)?, event)?;
                ready += 1;
            }
        }
        Ok(ready)
    }
}

/// `journal::preview1` hands each function of the interface to the one here that has its name.
#[expect(clippy::too_many_arguments, reason = "they are WASI's")]
impl Host {
    leave_to_wasmtime! {
        fn args_get(pointers: GuestPtr<GuestPtr<u8>>, text: GuestPtr<u8>) -> Outcome<()>;
        fn args_sizes_get() -> Outcome<(u32, u32)>;
        fn environ_get(pointers: GuestPtr<GuestPtr<u8>>, text: GuestPtr<u8>) -> Outcome<()>;
        fn environ_sizes_get() -> Outcome<(u32, u32)>;
        fn clock_res_get(clock: Clockid) -> Outcome<u64>;
        fn clock_time_get(clock: Clockid, precision: u64) -> Outcome<u64>;
        fn proc_raise(signal: Signal) -> Outcome<()>;
        fn sched_yield() -> Outcome<()>;
        fn random_get(buffer: GuestPtr<u8>, len: u32) -> Outcome<()>;
        fn sock_accept(fd: Fd, flags: Fdflags) -> Outcome<Fd>;
        fn sock_recv(fd: Fd, buffers: IovecArray, flags: Riflags) -> Outcome<(u32, Roflags)>;
        fn sock_send(fd: Fd, buffers: CiovecArray, flags: Siflags) -> Outcome<u32>;
        fn sock_shutdown(fd: Fd, how: Sdflags) -> Outcome<()>;
    }

    pub(super) async fn poll_oneoff(
        &mut self,
        memory: &mut Memory<'_>,
        subscriptions: GuestPtr<Subscription>,
        events: GuestPtr<Event>,
        count: u32,
    ) -> Outcome<u32> {
        if let ready @ 1.. = self.poll_files(memory, subscriptions.as_array(count), events)? {
            return Ok(ready);
        }
        let _waiting = self.activity.mark(Mark::Poll(count as usize));
        self.wasi.poll_oneoff(memory, subscriptions, events, count).await
    }

    pub(super) async fn fd_read(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        buffers: IovecArray,
    ) -> Outcome<u32> {
        if !Descriptors::is_standard_stream(fd) {
            return files::read(self.descriptors.file(fd)?, memory, buffers, None);
        }
        if u32::from(fd) == STDIN
            && self.nonblocking_stdin
            && self.stdin.poll_ready(&Context::from_waker(Waker::noop())).is_pending()
        {
            self.activity.note_read();
            return Err(Errno::Again.into());
        }
        self.wasi.fd_read(memory, fd, buffers).await
    }

    pub(super) async fn fd_write(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        buffers: CiovecArray,
    ) -> Outcome<u32> {
        match Descriptors::is_standard_stream(fd) {
            true => self.wasi.fd_write(memory, fd, buffers).await,
            false => files::write(self.descriptors.file(fd)?, memory, buffers, None),
        }
    }

    pub(super) async fn fd_close(&mut self, memory: &mut Memory<'_>, fd: Fd) -> Outcome<()> {
        match Descriptors::is_standard_stream(fd) {
            true => self.wasi.fd_close(memory, fd).await,
            false => self.descriptors.remove(fd).map(drop),
        }
    }

    pub(super) async fn fd_renumber(
        &mut self,
        memory: &mut Memory<'_>,
        from: Fd,
        to: Fd,
    ) -> Outcome<()> {
        match [from, to].map(Descriptors::is_standard_stream) {
            [true, true] => self.wasi.fd_renumber(memory, from, to).await,
            [false, false] => self.descriptors.renumber(from, to),
            _ => Err(Errno::Notsup.into()),
        }
    }

    pub(super) async fn fd_fdstat_get(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
    ) -> Outcome<Fdstat> {
        if !Descriptors::is_standard_stream(fd) {
            return Ok(files::describe_descriptor(self.descriptors.file(fd)?));
        }
        let mut status = self.wasi.fd_fdstat_get(memory, fd).await?;
        status.fs_flags.set(Fdflags::NONBLOCK, u32::from(fd) == STDIN && self.nonblocking_stdin);
        Ok(status)
    }

    pub(super) fn fd_fdstat_set_flags(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        flags: Fdflags,
    ) -> Outcome<()> {
        if u32::from(fd) == STDIN {
            self.nonblocking_stdin = flags.contains(Fdflags::NONBLOCK);
            Ok(())
        } else if Descriptors::is_standard_stream(fd) {
            self.wasi.fd_fdstat_set_flags(memory, fd, flags)
        } else {
            Ok(self.descriptors.file(fd)?.set_appending(flags.contains(Fdflags::APPEND))?)
        }
    }

    pub(super) fn fd_fdstat_set_rights(
        &mut self,
        _: &mut Memory<'_>,
        _: Fd,
        _: Rights,
        _: Rights,
    ) -> Outcome<()> {
        Err(Errno::Notsup.into())
    }

    pub(super) async fn fd_filestat_get(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
    ) -> Outcome<Filestat> {
        match Descriptors::is_standard_stream(fd) {
            true => self.wasi.fd_filestat_get(memory, fd).await,
            false => Ok(files::describe(self.descriptors.file(fd)?.status()?)),
        }
    }

    pub(super) async fn fd_filestat_set_size(
        &mut self,
        _: &mut Memory<'_>,
        fd: Fd,
        size: u64,
    ) -> Outcome<()> {
        Ok(self.descriptors.file(fd)?.set_size(size)?)
    }

    pub(super) async fn fd_filestat_set_times(
        &mut self,
        _: &mut Memory<'_>,
        fd: Fd,
        accessed: u64,
        modified: u64,
        flags: Fstflags,
    ) -> Outcome<()> {
        Ok(self.descriptors.file(fd)?.set_attribute(files::times(accessed, modified, flags)?)?)
    }

    pub(super) async fn fd_pread(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        buffers: IovecArray,
        offset: u64,
    ) -> Outcome<u32> {
        files::read(self.descriptors.file(fd)?, memory, buffers, Some(offset))
    }

    pub(super) async fn fd_pwrite(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        buffers: CiovecArray,
        offset: u64,
    ) -> Outcome<u32> {
        files::write(self.descriptors.file(fd)?, memory, buffers, Some(offset))
    }

    pub(super) async fn fd_seek(
        &mut self,
        _: &mut Memory<'_>,
        fd: Fd,
        offset: i64,
        origin: Whence,
    ) -> Outcome<u64> {
        let to = match origin {
            Whence::Set => SeekFrom::Start(offset.try_into().map_err(|_| Errno::Inval)?),
            Whence::Cur => SeekFrom::Current(offset),
            Whence::End => SeekFrom::End(offset),
        };
        Ok(self.descriptors.file(fd)?.seek(to)?)
    }

    pub(super) fn fd_tell(&mut self, _: &mut Memory<'_>, fd: Fd) -> Outcome<u64> {
        Ok(self.descriptors.file(fd)?.seek(SeekFrom::Current(0))?)
    }

    pub(super) async fn fd_sync(&mut self, _: &mut Memory<'_>, fd: Fd) -> Outcome<()> {
        Ok(self.descriptors.file(fd)?.sync()?)
    }

    pub(super) async fn fd_datasync(&mut self, _: &mut Memory<'_>, fd: Fd) -> Outcome<()> {
        Ok(self.descriptors.file(fd)?.sync()?)
    }

    /// Advice may be ignored.
    pub(super) async fn fd_advise(
        &mut self,
        _: &mut Memory<'_>,
        fd: Fd,
        _: u64,
        _: u64,
        _: Advice,
    ) -> Outcome<()> {
        self.descriptors.file(fd).map(drop)
    }

    pub(super) fn fd_allocate(&mut self, _: &mut Memory<'_>, _: Fd, _: u64, _: u64) -> Outcome<()> {
        Err(Errno::Notsup.into())
    }

    pub(super) fn fd_prestat_get(&mut self, _: &mut Memory<'_>, fd: Fd) -> Outcome<Prestat> {
        let name = self.descriptors.get(fd)?.preopened_as.as_ref().ok_or(Errno::Badf)?;
        Ok(Prestat::Dir(PrestatDir { pr_name_len: name.len().try_into()? }))
    }

    pub(super) fn fd_prestat_dir_name(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        buffer: GuestPtr<u8>,
        room: u32,
    ) -> Outcome<()> {
        let name = self.descriptors.get(fd)?.preopened_as.as_ref().ok_or(Errno::Notdir)?;
        if name.len() > room as usize {
            return Err(Errno::Nametoolong.into());
        }
        give(memory, name.as_bytes(), buffer).map(drop)
    }

    pub(super) async fn fd_readdir(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        buffer: GuestPtr<u8>,
        room: u32,
        first: u64,
    ) -> Outcome<u32> {
        give(memory, &self.descriptors.get(fd)?.list(&self.files, first, room as usize)?, buffer)
    }

    pub(super) async fn path_open(
        &mut self,
        memory: &mut Memory<'_>,
        folder: Fd,
        lookup: Lookupflags,
        path: Text,
        open: Oflags,
        rights: Rights,
        _inherited: Rights,
        flags: Fdflags,
    ) -> Outcome<Fd> {
        let opening = Opening {
            reads: rights.contains(Rights::FD_READ),
            writes: rights.contains(Rights::FD_WRITE),
            appends: flags.contains(Fdflags::APPEND),
            syncs: flags.intersects(Fdflags::SYNC | Fdflags::DSYNC),
            creates: open.contains(Oflags::CREAT),
            is_exclusive: open.contains(Oflags::EXCL),
            truncates: open.contains(Oflags::TRUNC),
            must_be_folder: open.contains(Oflags::DIRECTORY),
            follows: follows(lookup),
            mode: None,
        };
        let file = self.files.open(&self.path_at(memory, folder, path)?, opening)?;
        self.descriptors.add(file)
    }

    pub(super) async fn path_filestat_get(
        &mut self,
        memory: &mut Memory<'_>,
        folder: Fd,
        lookup: Lookupflags,
        path: Text,
    ) -> Outcome<Filestat> {
        Ok(files::describe(
            self.files.status(&self.path_at(memory, folder, path)?, follows(lookup))?,
        ))
    }

    pub(super) async fn path_filestat_set_times(
        &mut self,
        memory: &mut Memory<'_>,
        folder: Fd,
        lookup: Lookupflags,
        path: Text,
        accessed: u64,
        modified: u64,
        flags: Fstflags,
    ) -> Outcome<()> {
        let times = files::times(accessed, modified, flags)?;
        Ok(self.files.set_attribute(
            &self.path_at(memory, folder, path)?,
            follows(lookup),
            times,
        )?)
    }

    pub(super) async fn path_create_directory(
        &mut self,
        memory: &mut Memory<'_>,
        folder: Fd,
        path: Text,
    ) -> Outcome<()> {
        Ok(self.files.create_folder(&self.path_at(memory, folder, path)?, 0o777)?)
    }

    pub(super) async fn path_remove_directory(
        &mut self,
        memory: &mut Memory<'_>,
        folder: Fd,
        path: Text,
    ) -> Outcome<()> {
        Ok(self.files.remove_folder(&self.path_at(memory, folder, path)?)?)
    }

    pub(super) async fn path_unlink_file(
        &mut self,
        memory: &mut Memory<'_>,
        folder: Fd,
        path: Text,
    ) -> Outcome<()> {
        Ok(self.files.remove_file(&self.path_at(memory, folder, path)?)?)
    }

    pub(super) async fn path_rename(
        &mut self,
        memory: &mut Memory<'_>,
        folder: Fd,
        path: Text,
        new_folder: Fd,
        new_path: Text,
    ) -> Outcome<()> {
        let new_path = self.path_at(memory, new_folder, new_path)?;
        Ok(self.files.rename(&self.path_at(memory, folder, path)?, &new_path)?)
    }

    pub(super) async fn path_link(
        &mut self,
        memory: &mut Memory<'_>,
        folder: Fd,
        lookup: Lookupflags,
        path: Text,
        new_folder: Fd,
        new_path: Text,
    ) -> Outcome<()> {
        let new_path = self.path_at(memory, new_folder, new_path)?;
        Ok(self.files.hard_link(
            &self.path_at(memory, folder, path)?,
            follows(lookup),
            &new_path,
        )?)
    }

    pub(super) async fn path_symlink(
        &mut self,
        memory: &mut Memory<'_>,
        target: Text,
        folder: Fd,
        path: Text,
    ) -> Outcome<()> {
        Ok(self
            .files
            .symbolic_link(&bytes_of(memory, target)?, &self.path_at(memory, folder, path)?)?)
    }

    pub(super) async fn path_readlink(
        &mut self,
        memory: &mut Memory<'_>,
        folder: Fd,
        path: Text,
        buffer: GuestPtr<u8>,
        room: u32,
    ) -> Outcome<u32> {
        let mut target = self.files.read_link(&self.path_at(memory, folder, path)?)?;
        target.truncate(room as usize);
        give(memory, &target, buffer)
    }
}

fn follows(lookup: Lookupflags) -> bool {
    lookup.contains(Lookupflags::SYMLINK_FOLLOW)
}

/// A file's name need not be UTF-8.
fn bytes_of<'a>(memory: &'a Memory<'_>, text: Text) -> Outcome<Cow<'a, [u8]>> {
    Ok(memory.as_cow(text.as_bytes())?)
}

/// Returns how many bytes they were.
fn give(memory: &mut Memory<'_>, bytes: &[u8], buffer: GuestPtr<u8>) -> Outcome<u32> {
    let len = bytes.len().try_into()?;
    memory.copy_from_slice(bytes, buffer.as_array(len))?;
    Ok(len)
}
