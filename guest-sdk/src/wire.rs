//! Lines to and from the client.

use std::collections::VecDeque;
use std::io::{self, Read, Write};

use crate::json::Text;
use crate::object::Object;
use crate::traffic;

const MAX_LINE: usize = 128 << 20;
const CHUNK: usize = 1 << 16;

/// During a call, lines that are not about it are set aside, up to this many.
const MAX_SET_ASIDE: usize = 1024;

/// A pair of byte streams.
pub(crate) trait Streams {
    /// `None` at the end of input. Without `wait`, only what has arrived, which may be nothing.
    fn read(&mut self, wait: bool) -> io::Result<Option<Vec<u8>>>;
    fn write(&mut self, bytes: &[u8]) -> io::Result<()>;
}

pub(crate) struct Wire<'a> {
    streams: Box<dyn Streams + 'a>,
    /// Input that is yet to be split. The first `searched` bytes hold no line feed.
    unread: Vec<u8>,
    searched: usize,
    set_aside: VecDeque<String>,
    pub log: Option<traffic::Log>,
}

/// Streams that can be read only by waiting.
pub(crate) struct Blocking<R, W>(pub R, pub W);

impl<'a> Wire<'a> {
    pub(crate) fn new(streams: impl Streams + 'a) -> Self {
        Self {
            streams: Box::new(streams),
            unread: Vec::new(),
            searched: 0,
            set_aside: VecDeque::new(),
            log: None,
        }
    }

    /// `None` at the end of input.
    pub(crate) fn receive(&mut self) -> io::Result<Option<String>> {
        self.set_aside.pop_front().map_or_else(|| self.read_line(true), |line| Ok(Some(line)))
    }

    /// Takes the first line that is `wanted`, and keeps the others for [`Wire::receive`].
    pub(crate) fn find(
        &mut self,
        wait: bool,
        wanted: &dyn Fn(&Object<'_>) -> bool,
    ) -> Option<String> {
        let is_wanted = |line: &String| Object::parse(line).is_some_and(|it| wanted(&it));
        if let Some(index) = self.set_aside.iter().position(is_wanted) {
            return self.set_aside.remove(index);
        }
        while self.set_aside.len() < MAX_SET_ASIDE {
            match self.read_line(wait).ok()?? {
                line if is_wanted(&line) => return Some(line),
                line => self.set_aside.push_back(line),
            }
        }
        None
    }

    /// Sends `message`, and leaves it empty.
    pub(crate) fn send(&mut self, message: &mut Text) -> io::Result<()> {
        if let Some(log) = self.log {
            log("reply", &message.0);
        }
        let written = self.streams.write(&message.raw("\n").0);
        message.0.clear();
        written
    }

    /// `members` are those of `params`. If the client is gone, writing the next reply will say so.
    pub(crate) fn notify(&mut self, method: &str, members: &str) {
        let mut line = Text::default();
        line.raw(r#"{"jsonrpc":"2.0","method":"notifications/"#).raw(method);
        let _ = self.send(line.raw(r#"","params":{"#).raw(members).raw("}}"));
    }

    fn read_line(&mut self, wait: bool) -> io::Result<Option<String>> {
        let len = loop {
            if let Some(at) = memchr::memchr(b'\n', &self.unread[self.searched..]) {
                break self.searched + at + 1;
            } else if self.unread.len() > MAX_LINE {
                return Err(io::Error::other("a message is over the limit of 128 MiB"));
            }
            self.searched = self.unread.len();
            match self.streams.read(wait)? {
                Some(bytes) if bytes.is_empty() && !wait => return Ok(None),
                Some(bytes) if self.unread.is_empty() => self.unread = bytes,
                Some(bytes) => self.unread.extend(bytes),
                None if self.unread.is_empty() => return Ok(None),
                None => break self.searched,
            }
        };
        let rest = self.unread.split_off(len);
        let line = std::mem::replace(&mut self.unread, rest);
        self.searched = 0;
        if let Some(log) = self.log {
            log("request", line.trim_ascii());
        }
        Ok(Some(
            String::from_utf8(line)
                .unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into()),
        ))
    }
}

impl<R: Read, W: Write> Streams for Blocking<R, W> {
    fn read(&mut self, wait: bool) -> io::Result<Option<Vec<u8>>> {
        if wait { read_some(&mut self.0) } else { Ok(Some(Vec::new())) }
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.1.write_all(bytes).and_then(|()| self.1.flush())
    }
}

fn read_some(input: &mut impl Read) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = [0; CHUNK];
    let len = input.read(&mut bytes)?;
    Ok((len > 0).then(|| bytes[..len].to_vec()))
}

pub(crate) use host::Stdio;

/// Handles of our own, so that what `print!` has buffered never gets into a message.
#[cfg(target_os = "wasi")]
pub(crate) mod host {
    use wasip2::cli::{stdin::get_stdin, stdout::get_stdout};
    use wasip2::io::streams::{InputStream, OutputStream, StreamError};

    use super::{CHUNK, Streams, io};

    pub(crate) struct Stdio(InputStream, OutputStream);

    impl Stdio {
        pub(crate) fn open() -> io::Result<Self> {
            Ok(Self(get_stdin(), get_stdout()))
        }
    }

    impl Streams for Stdio {
        fn read(&mut self, wait: bool) -> io::Result<Option<Vec<u8>>> {
            match if wait { self.0.blocking_read(CHUNK as u64) } else { self.0.read(CHUNK as u64) }
            {
                Err(StreamError::Closed) => Ok(None),
                read => read.map(Some).map_err(|_| io::ErrorKind::BrokenPipe.into()),
            }
        }

        fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
            write_all(&self.1, bytes).map_err(|_| io::ErrorKind::BrokenPipe.into())
        }
    }

    pub(crate) fn write_all(stream: &OutputStream, mut bytes: &[u8]) -> Result<(), StreamError> {
        // One call into the host in place of three, for as much as WASI allows it.
        if bytes.len() <= 4096 {
            return stream.blocking_write_and_flush(bytes);
        }
        while !bytes.is_empty() {
            let permit = stream.check_write()?.min(1 << 20) as usize;
            let (now, later) = bytes.split_at(permit.min(bytes.len()));
            stream.write(now)?;
            stream.blocking_flush()?;
            bytes = later;
        }
        Ok(())
    }
}

#[cfg(not(target_os = "wasi"))]
mod host {
    use std::sync::mpsc::{Receiver, TryRecvError, sync_channel};

    use super::{Streams, Write, io, read_some};

    /// A thread reads, since the standard library cannot ask whether input has arrived.
    pub(crate) struct Stdio(Receiver<io::Result<Vec<u8>>>, Box<dyn Write>);

    impl Stdio {
        pub(crate) fn open() -> io::Result<Self> {
            let (sender, chunks) = sync_channel(1);
            let mut input = std::iter::from_fn(|| read_some(&mut io::stdin()).transpose());
            std::thread::spawn(move || input.try_for_each(|chunk| sender.send(chunk)));
            Ok(Self(chunks, take_stdout()?))
        }
    }

    impl Streams for Stdio {
        fn read(&mut self, wait: bool) -> io::Result<Option<Vec<u8>>> {
            match self.0.try_recv() {
                Err(TryRecvError::Empty) if wait => self.0.recv().ok().transpose(),
                Err(TryRecvError::Empty) => Ok(Some(Vec::new())),
                read => read.ok().transpose(),
            }
        }

        fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
            self.1.write_all(bytes).and_then(|()| self.1.flush())
        }
    }

    /// From here on, `println!` writes to stderr.
    #[cfg(unix)]
    fn take_stdout() -> io::Result<Box<dyn Write>> {
        let stdout = rustix::io::fcntl_dupfd_cloexec(io::stdout(), 3)?;
        rustix::stdio::dup2_stdout(io::stderr())?;
        Ok(Box::new(std::fs::File::from(stdout)))
    }

    #[cfg(not(unix))]
    fn take_stdout() -> io::Result<Box<dyn Write>> {
        Ok(Box::new(io::stdout()))
    }
}
