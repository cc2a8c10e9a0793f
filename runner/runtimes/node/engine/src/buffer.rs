//! The loops over a Buffer's bytes that would be slow in JavaScript.

use rquickjs::function::Func;
use rquickjs::{Ctx, Object, Result, String as JsString};

use crate::bytes::{self, Bytes};

pub(crate) fn add<'js>(host: &Object<'js>) -> Result<()> {
    let utf8 = |ctx: Ctx<'js>, bytes: Bytes<'js>, start: usize, end: usize| {
        JsString::from_str(ctx, &String::from_utf8_lossy(part(&bytes, start, end)))
    };
    host.set("decodeUtf8", Func::from(utf8))?;
    let latin1 = |bytes: Bytes<'js>, start: usize, end: usize| {
        part(&bytes, start, end).iter().copied().map(char::from).collect::<String>()
    };
    host.set("decodeLatin1", Func::from(latin1))?;
    let ascii = |bytes: Bytes<'js>, start: usize, end: usize| {
        part(&bytes, start, end).iter().map(|byte| char::from(byte & 0x7F)).collect::<String>()
    };
    host.set("decodeAscii", Func::from(ascii))?;
    let to_latin1 = |ctx: Ctx<'js>, text: String| {
        bytes::array(&ctx, text.encode_utf16().map(|unit| unit as u8).collect())
    };
    host.set("encodeLatin1", Func::from(to_latin1))?;
    let find_last = |bytes: Bytes<'js>, wanted: Bytes<'js>| {
        memchr::memmem::rfind(bytes.as_slice(), wanted.as_slice())
    };
    host.set("findLastBytes", Func::from(find_last))?;
    let find = |bytes: Bytes<'js>, wanted: Bytes<'js>, start: usize| {
        let found = memchr::memmem::find(part(&bytes, start, usize::MAX), wanted.as_slice());
        found.map(|offset| start + offset)
    };
    host.set("findBytes", Func::from(find))?;
    let compare =
        |left: Bytes<'js>, right: Bytes<'js>| left.as_slice().cmp(right.as_slice()) as i32;
    host.set("compareBytes", Func::from(compare))
}

/// As much of that range as there is.
fn part<'a>(bytes: &'a Bytes<'_>, start: usize, end: usize) -> &'a [u8] {
    let all = bytes.as_slice();
    all.get(start..end.min(all.len())).unwrap_or_default()
}
