//! The standard streams. Writes block, as Node's do on a pipe.

use rquickjs::function::Func;
use rquickjs::{Ctx, Object, Result, Value};
use wasip2::cli::{stderr, stdin, stdout};
use wasip2::io::streams::{InputStream, OutputStream, StreamError};

use crate::bytes::{self, Bytes};

pub(crate) const STDERR: u32 = 2;

const READ_SIZE: u64 = 64 << 10;

thread_local! {
    pub(crate) static STDIN: InputStream = stdin::get_stdin();
    static OUTPUTS: [OutputStream; 2] = [stdout::get_stdout(), stderr::get_stderr()];
}

pub(crate) fn add<'js>(host: &Object<'js>) -> Result<()> {
    host.set("readStdin", Func::from(read))?;
    host.set("writeOutput", Func::from(|fd: u32, data: Bytes<'js>| write(fd, data.as_slice())))
}

/// Returns whether the stream is still open.
pub(crate) fn write(fd: u32, bytes: &[u8]) -> bool {
    OUTPUTS.with(|outputs| write_all(&outputs[usize::from(fd == STDERR)], bytes).is_ok())
}

/// Returns once the stream has taken all of `bytes`.
pub(crate) fn write_all(
    stream: &OutputStream,
    mut bytes: &[u8],
) -> std::result::Result<(), StreamError> {
    // One call into the host in place of three, for as much as WASI allows it.
    if bytes.len() <= 4096 {
        return stream.blocking_write_and_flush(bytes);
    }
    loop {
        match stream.check_write()? {
            0 => stream.subscribe().block(),
            _ if bytes.is_empty() => return Ok(()),
            permit => {
                let (now, later) = bytes.split_at(permit.min(bytes.len() as u64) as usize);
                stream.write(now)?;
                bytes = later;
            }
        }
    }
}

/// What has arrived, which may be nothing, or `null` at the end.
fn read(ctx: Ctx<'_>) -> Result<Value<'_>> {
    match STDIN.with(|stdin| stdin.read(READ_SIZE)) {
        Ok(read) => bytes::array(&ctx, read),
        Err(_) => Ok(Value::new_null(ctx)),
    }
}
