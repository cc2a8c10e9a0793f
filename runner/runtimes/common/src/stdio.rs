//! The standard streams. Writes block, as Node's and Python's do on a pipe.

use std::cell::RefCell;

use wasip2::cli::{stderr, stdin, stdout};
use wasip2::io::poll::Pollable;
use wasip2::io::streams::{InputStream, OutputStream, StreamError};

use crate::lacks;
use crate::waiting::{self, Wait};

pub const STDERR: u32 = 2;

const READ_SIZE: u64 = 64 << 10;

thread_local! {
    static STREAMS: RefCell<Option<Streams>> = const { RefCell::new(None) };
}

struct Streams {
    input: InputStream,
    output: OutputStream,
    errors: OutputStream,
}

/// What has arrived, which may be nothing, or `None` at the end.
pub fn read() -> Option<Vec<u8>> {
    with_streams(|streams| streams.input.read(READ_SIZE).ok())
}

pub fn subscribe() -> Pollable {
    with_streams(|streams| streams.input.subscribe())
}

/// Returns once the stream has taken all of `bytes`, with whether it is still open.
pub fn write(descriptor: u32, bytes: &[u8]) -> bool {
    lacks::watch(descriptor != STDERR, bytes);
    write_unwatched(descriptor, bytes)
}

/// Writes a line of the runtime's own to stderr, where it is not taken for the server's complaint.
pub fn log(line: &str) {
    write_unwatched(STDERR, format!("{line}\n").as_bytes());
}

fn write_unwatched(descriptor: u32, bytes: &[u8]) -> bool {
    with_streams(|streams| {
        let stream = if descriptor == STDERR { &streams.errors } else { &streams.output };
        // One call into the host in place of three, for as much as WASI allows it.
        if bytes.len() <= 4096 {
            return stream.blocking_write_and_flush(bytes).is_ok();
        }
        write_all(stream, bytes, waiting::block).is_ok()
    })
}

/// They are opened again when they are next needed.
pub fn close() {
    STREAMS.take();
}

fn with_streams<T>(action: impl FnOnce(&Streams) -> T) -> T {
    STREAMS.with_borrow_mut(|streams| {
        action(streams.get_or_insert_with(|| Streams {
            input: stdin::get_stdin(),
            output: stdout::get_stdout(),
            errors: stderr::get_stderr(),
        }))
    })
}

pub(crate) fn write_all(
    stream: &OutputStream,
    mut bytes: &[u8],
    wait: Wait,
) -> Result<(), StreamError> {
    loop {
        match stream.check_write()? {
            0 => wait(&|| vec![stream.subscribe()]),
            _ if bytes.is_empty() => return Ok(()),
            permit => {
                let (now, later) = bytes.split_at(permit.min(bytes.len() as u64) as usize);
                stream.write(now)?;
                bytes = later;
            }
        }
    }
}
