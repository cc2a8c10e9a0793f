//! Paths, flags, statuses and failures, as JavaScript has them.

use std::fmt::Write;

use common::files::{Attribute, NewTime, OpenFlags, Status, Time};
use rquickjs::{Ctx, IntoJs, Result, Value};

use crate::bytes;

/// With Linux's values, as `fs.constants` has them.
const FLAGS: [(u32, OpenFlags); 7] = [
    (0o100, OpenFlags::CREATE),
    (0o200, OpenFlags::EXCLUSIVE),
    (0o1000, OpenFlags::TRUNCATE),
    (0o2000, OpenFlags::APPEND),
    (0o10000, OpenFlags::SYNC),
    (0o200000, OpenFlags::FOLDER),
    (0o400000, OpenFlags::NO_FOLLOW),
];

pub(super) enum Content {
    Bytes(Vec<u8>),
    Text(Vec<u8>),
}

impl<'js> IntoJs<'js> for Content {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        match self {
            Self::Bytes(content) => bytes::array(ctx, content),
            Self::Text(content) => String::from_utf8_lossy(&content).as_ref().into_js(ctx),
        }
    }
}

/// A path as a string. A byte that is not UTF-8 becomes a NUL, which no path has, and two hexadecimal digits.
pub(super) fn spell(path: &[u8]) -> String {
    let mut text = String::with_capacity(path.len());
    for chunk in path.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            let _ = write!(text, "\0{byte:02x}");
        }
    }
    text
}

/// Undoes [`spell`].
pub(super) fn bytes_of(spelled: &str) -> Vec<u8> {
    let mut pieces = spelled.split('\0');
    let mut path = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2).unwrap_or(("", piece));
        path.push(u8::from_str_radix(digits, 16).unwrap_or_default());
        path.extend(rest.as_bytes());
    }
    path
}

pub(super) fn open_flags(flags: u32) -> OpenFlags {
    let access = match flags & 0o3 {
        0 => OpenFlags::READ,
        1 => OpenFlags::WRITE,
        _ => OpenFlags::READ | OpenFlags::WRITE,
    };
    FLAGS.into_iter().filter(|(bit, _)| flags & bit != 0).fold(access, |all, (_, flag)| all | flag)
}

/// As `RawStats` in `js/host.ts`.
pub(super) fn numbers(status: Status) -> Vec<f64> {
    let mut numbers = vec![
        status.device as f64,
        status.mode.into(),
        status.links as f64,
        status.user.into(),
        status.group.into(),
        0.0,
        4096.0,
        status.inode as f64,
        status.size as f64,
        status.blocks as f64,
    ];
    for time in [status.accessed, status.modified, status.changed, status.created] {
        numbers.extend([time.seconds as f64, time.nanoseconds.into()]);
    }
    numbers
}

/// Each is in seconds. What is not a number leaves that time as it is.
pub(super) fn times(accessed: f64, modified: f64) -> Attribute {
    // libuv keeps whole microseconds.
    let time = |seconds: f64| match seconds.is_nan() {
        true => NewTime::Keep,
        false => NewTime::At(Time {
            seconds: seconds.floor() as i64,
            nanoseconds: ((seconds - seconds.floor()) * 1e9) as u32 / 1000 * 1000,
        }),
    };
    Attribute::Times((time(accessed), time(modified)))
}

/// A negative number leaves that one as it is.
pub(super) fn owner(user: f64, group: f64) -> Attribute {
    let id = |number: f64| (number >= 0.0).then_some(number as u32);
    Attribute::Owner((id(user), id(group)))
}

/// Throws its name, such as "ENOENT".
pub(super) fn throw(ctx: &Ctx<'_>, errno: i32) -> rquickjs::Error {
    macro_rules! name_among {
        ($($name:ident)*) => {
            match errno {
                $(libc::$name => stringify!($name),)*
                _ => "EIO",
            }
        };
    }
    let name = name_among!(
        EACCES EAGAIN EBADF EBUSY EDQUOT EEXIST EFBIG EILSEQ EINTR EINVAL EISDIR ELOOP EMFILE EMLINK
        ENAMETOOLONG ENOENT ENOSPC ENOTDIR ENOTEMPTY ENOTSUP EOVERFLOW EPERM EPIPE EROFS ESPIPE ETXTBSY EXDEV
    );
    name.into_js(ctx).map_or_else(|error| error, |name| ctx.throw(name))
}
