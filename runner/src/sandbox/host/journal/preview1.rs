//! WASI preview 1, through the journal. Its functions read and write the guest's memory themselves.

use wasmtime_wasi::p1::types::{
    Advice, CiovecArray, Clockid, Errno, Error, Event, Fd, Fdflags, Fdstat, Filestat, Filetype,
    Fstflags, IovecArray, Lookupflags, Oflags, Prestat, PrestatDir, Riflags, Rights, Roflags,
    Sdflags, Siflags, Signal, Subscription, Whence,
};
use wasmtime_wasi::p1::wasi_snapshot_preview1::WasiSnapshotPreview1;
use wiggle::{GuestMemory, GuestPtr, GuestType};

use super::values::codes_or_traps;
use crate::recording::wire::{Wire, records, variants};
use crate::sandbox::host::state::Host;

/// Of the buffers of one read or write, no more are looked at. The host takes no more either.
const MAX_BUFFERS: usize = 1024;

type Memory<'a> = GuestMemory<'a>;
type Text = GuestPtr<str>;

/// Where in the guest's memory something begins, and its length.
type Span = (u32, u32);

/// A result, with each piece of memory that the host has written and where that begins.
type WithMemory<T> = (T, Vec<(u32, Vec<u8>)>);

/// Hands each function to the method of [`Host`] that has its name. `reads` is memory that it reads
/// and that its arguments' types do not tell of. `fills` gives what it has written, from its result.
macro_rules! journaled {
    () => {};
    (fn $($rest:tt)*) => { journaled!(@one [] [] $($rest)*); };
    (async fn $($rest:tt)*) => { journaled!(@one [async] [.await] $($rest)*); };
    (@one [$($async:tt)*] [$($await:tt)*] $name:ident($($argument:ident: $type:ty),*) -> $result:ty
        $(, reads $read:expr)? $(, fills $fills:expr)?; $($rest:tt)*
    ) => {
        $($async)* fn $name(&mut self, memory: &mut Memory<'_>, $($argument: $type),*) -> Result<$result, Error> {
            let Some(journal) = &mut self.journal else {
                return Host::$name(self, memory, $($argument),*) $($await)*;
            };
            let replayed = journal.begin::<_, Error>(concat!("preview1.", stringify!($name)), &|_out| {
                $(Argument::put_from(&$argument, memory, _out);)*
                $(u8::put_list(bytes_at(memory, $read), _out);)?
            });
            let result = match replayed {
                Some(replayed) => return fill(memory, replayed?),
                None => Host::$name(self, memory, $($argument),*) $($await)*,
            };
            let result = result.map(|value| {
                let spans = [$(spans_of(self, memory, &value, $fills),)? Vec::new()].concat();
                (value, copy(memory, spans))
            });
            self.journal.iter_mut().for_each(|journal| journal.end(&result));
            result.map(|(value, _)| value)
        }

        journaled!($($rest)*);
    };
}

impl WasiSnapshotPreview1 for Host {
    fn set_hostcall_fuel(&mut self, fuel: usize) {
        self.wasi.set_hostcall_fuel(fuel);
    }

    /// It has no effect but to end the guest, and how that ended is compared.
    fn proc_exit(&mut self, memory: &mut Memory<'_>, status: u32) -> wasmtime::Error {
        self.wasi.proc_exit(memory, status)
    }

    journaled! {
        fn args_get(pointers: GuestPtr<GuestPtr<u8>>, text: GuestPtr<u8>) -> (),
            fills |host, memory, _| list_of(pointers, text, host.args_sizes_get(memory));
        fn args_sizes_get() -> (u32, u32);
        fn environ_get(pointers: GuestPtr<GuestPtr<u8>>, text: GuestPtr<u8>) -> (),
            fills |host, memory, _| list_of(pointers, text, host.environ_sizes_get(memory));
        fn environ_sizes_get() -> (u32, u32);
        fn clock_res_get(clock: Clockid) -> u64;
        fn clock_time_get(clock: Clockid, precision: u64) -> u64;
        fn proc_raise(signal: Signal) -> ();
        fn sched_yield() -> ();
        fn random_get(buffer: GuestPtr<u8>, len: u32) -> (),
            fills |_, _, _| vec![(buffer.offset(), len)];
        fn sock_accept(fd: Fd, flags: Fdflags) -> Fd;
        fn sock_recv(fd: Fd, buffers: IovecArray, flags: Riflags) -> (u32, Roflags);
        fn sock_send(fd: Fd, buffers: CiovecArray, flags: Siflags) -> u32;
        fn sock_shutdown(fd: Fd, how: Sdflags) -> ();
        async fn poll_oneoff(
            subscriptions: GuestPtr<Subscription>, events: GuestPtr<Event>, count: u32
        ) -> u32,
            reads (subscriptions.offset(), count.saturating_mul(Subscription::guest_size())),
            fills |_, _, count| vec![(events.offset(), count * Event::guest_size())];
        async fn fd_read(fd: Fd, buffers: IovecArray) -> u32,
            fills |_, memory, len| filled(memory, buffers, *len);
        async fn fd_write(fd: Fd, buffers: CiovecArray) -> u32;
        async fn fd_close(fd: Fd) -> ();
        async fn fd_renumber(from: Fd, to: Fd) -> ();
        async fn fd_fdstat_get(fd: Fd) -> Fdstat;
        fn fd_fdstat_set_flags(fd: Fd, flags: Fdflags) -> ();
        fn fd_fdstat_set_rights(fd: Fd, rights: Rights, inherited: Rights) -> ();
        async fn fd_filestat_get(fd: Fd) -> Filestat;
        async fn fd_filestat_set_size(fd: Fd, size: u64) -> ();
        async fn fd_filestat_set_times(
            fd: Fd, accessed: u64, modified: u64, flags: Fstflags
        ) -> ();
        async fn fd_pread(fd: Fd, buffers: IovecArray, offset: u64) -> u32,
            fills |_, memory, len| filled(memory, buffers, *len);
        async fn fd_pwrite(fd: Fd, buffers: CiovecArray, offset: u64) -> u32;
        async fn fd_seek(fd: Fd, offset: i64, origin: Whence) -> u64;
        fn fd_tell(fd: Fd) -> u64;
        async fn fd_sync(fd: Fd) -> ();
        async fn fd_datasync(fd: Fd) -> ();
        async fn fd_advise(fd: Fd, offset: u64, length: u64, advice: Advice) -> ();
        fn fd_allocate(fd: Fd, offset: u64, length: u64) -> ();
        fn fd_prestat_get(fd: Fd) -> Prestat;
        fn fd_prestat_dir_name(fd: Fd, buffer: GuestPtr<u8>, room: u32) -> (),
            fills |_, _, _| vec![(buffer.offset(), room)];
        async fn fd_readdir(fd: Fd, buffer: GuestPtr<u8>, room: u32, first: u64) -> u32,
            fills |_, _, len| vec![(buffer.offset(), *len)];
        async fn path_open(
            folder: Fd, lookup: Lookupflags, path: Text, open: Oflags, rights: Rights,
            inherited: Rights, flags: Fdflags
        ) -> Fd;
        async fn path_filestat_get(folder: Fd, lookup: Lookupflags, path: Text) -> Filestat;
        async fn path_filestat_set_times(
            folder: Fd, lookup: Lookupflags, path: Text, accessed: u64, modified: u64,
            flags: Fstflags
        ) -> ();
        async fn path_create_directory(folder: Fd, path: Text) -> ();
        async fn path_remove_directory(folder: Fd, path: Text) -> ();
        async fn path_unlink_file(folder: Fd, path: Text) -> ();
        async fn path_rename(folder: Fd, path: Text, new_folder: Fd, new_path: Text) -> ();
        async fn path_link(
            folder: Fd, lookup: Lookupflags, path: Text, new_folder: Fd, new_path: Text
        ) -> ();
        async fn path_symlink(target: Text, folder: Fd, path: Text) -> ();
        async fn path_readlink(folder: Fd, path: Text, buffer: GuestPtr<u8>, room: u32) -> u32,
            fills |_, _, len| vec![(buffer.offset(), *len)];
    }
}

/// An argument, with whatever it points to that the host will read.
trait Argument {
    fn put_from(&self, memory: &Memory<'_>, out: &mut Vec<u8>);
}

impl<T: Wire> Argument for T {
    fn put_from(&self, _: &Memory<'_>, out: &mut Vec<u8>) {
        self.put(out);
    }
}

macro_rules! places {
    ($($type:ty),*) => {$(
        impl Argument for GuestPtr<$type> {
            fn put_from(&self, _: &Memory<'_>, out: &mut Vec<u8>) {
                self.offset().put(out);
            }
        }
    )*};
}
places!(u8, GuestPtr<u8>, Event, Subscription);

impl Argument for Text {
    fn put_from(&self, memory: &Memory<'_>, out: &mut Vec<u8>) {
        u8::put_list(bytes_at(memory, self.offset()), out);
    }
}

impl Argument for IovecArray {
    fn put_from(&self, memory: &Memory<'_>, out: &mut Vec<u8>) {
        filled(memory, *self, u32::MAX).put(out);
    }
}

impl Argument for CiovecArray {
    /// Buffers may overlap, so no more is taken than the memory holds.
    fn put_from(&self, memory: &Memory<'_>, out: &mut Vec<u8>) {
        let room = match memory {
            Memory::Unshared(all) => all.len(),
            Memory::Shared(all) => all.len(),
        };
        let mut bytes = Vec::new();
        for buffer in self.iter().take(MAX_BUFFERS).map_while(|at| memory.read(at.ok()?).ok()) {
            let piece = bytes_at(memory, (buffer.buf.offset(), buffer.buf_len));
            bytes.extend_from_slice(&piece[..piece.len().min(room - bytes.len())]);
        }
        bytes.put(out);
    }
}

/// Nothing, if that is not all within the memory. The host then stops the guest.
fn bytes_at<'a>(memory: &'a Memory<'_>, span: Span) -> &'a [u8] {
    memory.as_slice(GuestPtr::new(span)).ok().flatten().unwrap_or_default()
}

/// Gives `fills` its type.
fn spans_of<T>(
    host: &mut Host,
    memory: &mut Memory<'_>,
    value: &T,
    fills: impl FnOnce(&mut Host, &mut Memory<'_>, &T) -> Vec<Span>,
) -> Vec<Span> {
    fills(host, memory, value)
}

/// What a read of `len` bytes has written into `buffers`.
fn filled(memory: &Memory<'_>, buffers: IovecArray, mut len: u32) -> Vec<Span> {
    let buffers = buffers.iter().take(MAX_BUFFERS).map_while(|at| memory.read(at.ok()?).ok());
    let spans = buffers.map(|buffer| {
        let part = buffer.buf_len.min(len);
        len -= part;
        (buffer.buf.offset(), part)
    });
    spans.collect()
}

/// Of arguments or variables. `sizes` is how many there are, and their length in all.
fn list_of(
    pointers: GuestPtr<GuestPtr<u8>>,
    text: GuestPtr<u8>,
    sizes: Result<Span, Error>,
) -> Vec<Span> {
    let (count, len) = sizes.unwrap_or_default();
    vec![(pointers.offset(), count * u32::guest_size()), (text.offset(), len)]
}

fn copy(memory: &Memory<'_>, spans: Vec<Span>) -> Vec<(u32, Vec<u8>)> {
    spans.into_iter().map(|span| (span.0, bytes_at(memory, span).into())).collect()
}

fn fill<T>(memory: &mut Memory<'_>, (value, pieces): WithMemory<T>) -> Result<T, Error> {
    for (start, bytes) in pieces.iter().filter(|(_, bytes)| !bytes.is_empty()) {
        memory.copy_from_slice(bytes, GuestPtr::new((*start, bytes.len().try_into()?)))?;
    }
    Ok(value)
}

/// Spells each as the number that WASI gives it.
macro_rules! numbers {
    ($($type:ty: $number:ty),*) => {$(
        impl Wire for $type {
            fn put(&self, out: &mut Vec<u8>) {
                <$number>::from(*self).put(out);
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                <$number>::take(input)?.try_into().ok()
            }
        }
    )*};
}

numbers! {
    Errno: u16, Fd: u32, Fdflags: u16, Filetype: u8, Fstflags: u16, Lookupflags: u32, Oflags: u16,
    Riflags: u16, Rights: u64, Roflags: u16, Sdflags: u8, Advice: u8, Clockid: u32, Signal: u8,
    Whence: u8
}

codes_or_traps!(Error: Errno);

records! {
    Fdstat { fs_filetype, fs_flags, fs_rights_base, fs_rights_inheriting }
    Filestat { dev, ino, filetype, nlink, size, atim, mtim, ctim }
    PrestatDir { pr_name_len }
}

variants! {
    Prestat { Dir(folder) }
}
