//! The entries of a journal, which are all that passed between one instance and the host, in order.

use std::time::Duration;

use super::wire::{Wire, records, take_bytes, variants};

/// In a file, each is its kind, the microseconds since the instance started, and then its parts.
pub(crate) enum Entry<'a> {
    /// The guest calls the host.
    Call {
        function: &'a str,
        arguments: &'a [u8],
    },
    /// What that call gave it.
    Return(&'a [u8]),
    /// What the host saw meanwhile. An exact replay has no need of it.
    Fact(&'a [u8]),
    End(Ending),
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Call,
    Return,
    Fact,
    End,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Ending {
    /// It completes the sentence "the guest ...".
    Exited(String),
    /// By the runner. It completes the sentence "it was ...".
    Stopped(String),
    /// The instance went on. It completes the sentence "the recording was cut, since ...".
    Cut(String),
}

/// What a run meant, in terms that hold for other code too.
pub(crate) enum Fact {
    /// With the guest's path. None is about the files of its package.
    File(Vec<u8>, FileFact),
    /// With the number of the request.
    Http(u64, HttpFact),
    /// It has reached this `HOST:PORT`, in any way.
    Reached(String),
    /// Why the runner failed a call, as the end of the sentence "the guest ...".
    Failure(String),
    /// What its grants did not allow, as the end of the sentence "the runner denied ...".
    Denied(String),
}

pub(crate) enum FileFact {
    /// `None` if nothing was there.
    Seen(Option<Status>),
    /// Each name, and whether it is a folder.
    Listed(Vec<(Vec<u8>, bool)>),
    /// From this offset.
    Read(u64, Vec<u8>),
    /// The guest is about to create it, change it or remove it.
    Changed,
    /// What was there before is no longer at this path.
    Replaced,
    /// What is at that other path is now at this one, by a move or a link.
    Moved(Vec<u8>),
    /// The guest has closed it after writing, and this is how it was then.
    Left(Status),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Status {
    pub is_folder: bool,
    pub size: u64,
    /// In nanoseconds since 1970.
    pub modified: u64,
}

pub(crate) enum HttpFact {
    Request {
        method: String,
        url: String,
    },
    Sent(Vec<u8>),
    Response {
        status: u16,
        headers: Vec<(String, Vec<u8>)>,
    },
    Received(Vec<u8>),
    Finished,
    /// With the name of the error.
    Failed(String),
}

records! {
    Status { is_folder, size, modified }
}

variants! {
    Kind { Call, Return, Fact, End }
    Ending { Exited(how), Stopped(doing), Cut(why) }
    Fact { File(path, fact), Http(number, fact), Reached(target), Failure(cause), Denied(what) }
    FileFact { Seen(status), Listed(entries), Read(offset, bytes), Changed, Replaced, Moved(from), Left(status) }
    HttpFact {
        Request { method, url }, Sent(bytes), Response { status, headers }, Received(bytes),
        Finished, Failed(error),
    }
}

impl<'a> Entry<'a> {
    /// Takes one from the start of `input`, with its time.
    pub(crate) fn take(input: &mut &'a [u8]) -> Option<(Duration, Self)> {
        let (kind, microseconds) = Wire::take(input)?;
        let entry = match kind {
            Kind::Call => {
                let function = str::from_utf8(take_bytes(input)?).ok()?;
                Self::Call { function, arguments: take_bytes(input)? }
            }
            Kind::Return => Self::Return(take_bytes(input)?),
            Kind::Fact => Self::Fact(take_bytes(input)?),
            Kind::End => Self::End(Wire::take(input)?),
        };
        Some((Duration::from_micros(microseconds), entry))
    }

    pub(super) fn put(&self, time: Duration, out: &mut Vec<u8>) {
        let kind = match self {
            Self::Call { .. } => Kind::Call,
            Self::Return(_) => Kind::Return,
            Self::Fact(_) => Kind::Fact,
            Self::End(_) => Kind::End,
        };
        (kind, time.as_micros() as u64).put(out);
        match self {
            Self::Call { function, arguments } => {
                u8::put_list(function.as_bytes(), out);
                u8::put_list(arguments, out);
            }
            Self::Return(bytes) | Self::Fact(bytes) => u8::put_list(bytes, out),
            Self::End(ending) => ending.put(out),
        }
    }

    /// The path and the bytes, if it tells of a read from a file.
    pub(crate) fn bytes_read(&self) -> Option<(Vec<u8>, Vec<u8>)> {
        let Fact::File(path, FileFact::Read(_, bytes)) = Fact::of(self)? else { return None };
        Some((path, bytes))
    }

    /// Those of `journal`, as far as they can be read.
    pub(crate) fn all(mut journal: &'a [u8]) -> impl Iterator<Item = (Duration, Self)> {
        std::iter::from_fn(move || Self::take(&mut journal)).fuse()
    }
}

impl Fact {
    /// `None` for a kind that a later release has added.
    pub(crate) fn of(entry: &Entry<'_>) -> Option<Self> {
        let Entry::Fact(bytes) = entry else { return None };
        Self::take(&mut &**bytes)
    }
}
