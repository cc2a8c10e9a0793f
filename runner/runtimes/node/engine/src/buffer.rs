//! The loops over a Buffer's bytes that would be slow in JavaScript.

use memchr::memmem;
use rquickjs::function::Func;
use rquickjs::{Ctx, Error, Object, Result, String as JsString, TypedArray, Value, qjs};

use crate::bytes::{self, Bytes};

pub(crate) fn add<'js>(host: &Object<'js>) -> Result<()> {
    add_decoders(host)?;
    add_encoders(host)?;
    let find = |bytes: Bytes<'js>, wanted: Bytes<'js>, start: usize, end: usize| {
        memmem::find(part(&bytes, start, end), wanted.as_slice()).map(|offset| start + offset)
    };
    host.set("findBytes", Func::from(find))?;
    let find_last = |bytes: Bytes<'js>, wanted: Bytes<'js>, end: usize| {
        memmem::rfind(part(&bytes, 0, end), wanted.as_slice())
    };
    host.set("findLastBytes", Func::from(find_last))?;
    let compare =
        |left: Bytes<'js>, right: Bytes<'js>| left.as_slice().cmp(right.as_slice()) as i32;
    host.set("compareBytes", Func::from(compare))?;
    host.set("isAscii", Func::from(|bytes: Bytes<'js>| bytes.as_slice().is_ascii()))?;
    host.set("isUtf8", Func::from(|bytes: Bytes<'js>| str::from_utf8(bytes.as_slice()).is_ok()))
}

fn add_decoders<'js>(host: &Object<'js>) -> Result<()> {
    let utf8 = |ctx: Ctx<'js>, bytes: Bytes<'js>, start: usize, end: usize| {
        let bytes = part(&bytes, start, end);
        match str::from_utf8(bytes) {
            Ok(text) => JsString::from_str(ctx, text),
            Err(_) => JsString::from_str(ctx, &String::from_utf8_lossy(bytes)),
        }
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
    let utf16 = |ctx: Ctx<'js>, bytes: Bytes<'js>, start: usize, end: usize| {
        let pairs = part(&bytes, start, end).as_chunks().0;
        from_units(ctx, &pairs.iter().copied().map(u16::from_le_bytes).collect::<Vec<_>>())
    };
    host.set("decodeUtf16", Func::from(utf16))
}

/// Those that write take as much of the text as fits in the range, and return how many bytes that is.
fn add_encoders<'js>(host: &Object<'js>) -> Result<()> {
    let encode = |ctx: Ctx<'js>, text: Bytes<'js>| bytes::array(&ctx, text.as_slice());
    host.set("encodeUtf8", Func::from(encode))?;
    host.set("utf8Length", Func::from(|text: Bytes<'js>| text.as_slice().len()))?;
    let utf8 = |target: TypedArray<'js, u8>, text: JsString<'js>, start: usize, end: usize| {
        let text: Bytes = text.into_value().get()?;
        Result::Ok(write(&target, start, end, |room| {
            let text = text.as_slice();
            let is_boundary = |&at: &usize| text.get(at).is_none_or(|byte| byte & 0xC0 != 0x80);
            let len = (0..=room.len().min(text.len())).rfind(is_boundary).unwrap_or_default();
            room[..len].copy_from_slice(&text[..len]);
            len
        }))
    };
    host.set("writeUtf8", Func::from(utf8))?;
    let latin1 = |target: TypedArray<'js, u8>, text: JsString<'js>, start: usize, end: usize| {
        with_units(&text, |units| {
            write(&target, start, end, |room| {
                room.iter_mut().zip(units).map(|(byte, &unit)| *byte = unit as u8).count()
            })
        })
    };
    host.set("writeLatin1", Func::from(latin1))?;
    let utf16 = |target: TypedArray<'js, u8>, text: JsString<'js>, start: usize, end: usize| {
        with_units(&text, |units| {
            write(&target, start, end, |room| {
                let pairs = room.as_chunks_mut().0.iter_mut();
                2 * pairs.zip(units).map(|(pair, unit)| *pair = unit.to_le_bytes()).count()
            })
        })
    };
    host.set("writeUtf16", Func::from(utf16))
}

/// As much of that range as there is.
fn part<'a>(bytes: &'a Bytes<'_>, start: usize, end: usize) -> &'a [u8] {
    let all = bytes.as_slice();
    all.get(start..end.min(all.len())).unwrap_or_default()
}

/// `fill` is given as much of that range as there is, and must run no JavaScript.
fn write(
    target: &TypedArray<'_, u8>,
    start: usize,
    end: usize,
    fill: impl FnOnce(&mut [u8]) -> usize,
) -> usize {
    let Some(mut raw) = target.as_raw() else { return 0 };
    // SAFETY: only JavaScript could detach the array, and text is never in an array's memory.
    let all = unsafe { raw.as_mut() };
    let end = end.min(all.len());
    all.get_mut(start..end).map_or(0, fill)
}

/// Lone surrogates are kept, as they are by [`with_units`].
fn from_units<'js>(ctx: Ctx<'js>, units: &[u16]) -> Result<Value<'js>> {
    // SAFETY: QuickJS copies the units, and the new value is ours.
    unsafe {
        let text = qjs::JS_NewStringUTF16(ctx.as_raw().as_ptr(), units.as_ptr(), units.len() as _);
        if qjs::JS_IsException(text) {
            Err(Error::Exception)
        } else {
            Ok(Value::from_raw(ctx, text))
        }
    }
}

fn with_units<T>(text: &JsString<'_>, action: impl FnOnce(&[u16]) -> T) -> Result<T> {
    let (ctx, mut len) = (text.ctx().as_raw().as_ptr(), 0);
    // SAFETY: QuickJS gives that many units, which are freed once, after their last use.
    unsafe {
        let units = qjs::JS_ToCStringLenUTF16(ctx, &mut len, text.as_raw());
        if units.is_null() {
            return Err(Error::Exception);
        }
        let result = action(std::slice::from_raw_parts(units, len as usize));
        qjs::JS_FreeCStringUTF16(ctx, units);
        Ok(result)
    }
}
