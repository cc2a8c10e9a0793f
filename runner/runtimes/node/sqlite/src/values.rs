//! Values, as they cross between JavaScript and SQLite.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_int};

use common::posix::slice;
use libsqlite3_sys as ffi;
use rquickjs::{CString, Ctx, Error, FromJs, Result, TypedArray, Value, qjs};

use crate::connection::Connection;

const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// How SQLite's integers are given to JavaScript.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Integers {
    Rounded,
    /// As numbers, and one that would be rounded is an error.
    Exact,
    Big,
}

impl<'js> FromJs<'js> for Integers {
    fn from_js(_: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        Ok(match value.get::<i32>()? {
            0 => Self::Rounded,
            1 => Self::Exact,
            _ => Self::Big,
        })
    }
}

/// A string or bytes, with a zero after them.
pub(crate) struct Text(Vec<u8>);

impl<'js> FromJs<'js> for Text {
    fn from_js(_: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        let bytes = match value.try_into_string() {
            Ok(text) => [&utf8(&text.to_cstring()?), &b"\0"[..]].concat(),
            Err(value) => [bytes_of(&TypedArray::from_value(value)?), b"\0"].concat(),
        };
        Ok(Self(bytes))
    }
}

impl Text {
    pub(crate) fn as_ptr(&self) -> *const c_char {
        self.0.as_ptr().cast()
    }
}

/// A value on its way to SQLite.
pub(crate) enum Plain<'a> {
    Null,
    Integer(i64),
    Float(f64),
    Text(&'a [u8]),
    Blob(&'a [u8]),
}

/// Calls `take` with `value`, unless it is of a type that SQLite lacks. The scripts have seen to it
/// that a `BigInt` fits.
pub(crate) fn with_plain<T>(
    value: &Value<'_>,
    take: impl FnOnce(Plain<'_>) -> T,
) -> Result<Option<T>> {
    Ok(Some(if let Some(number) = value.as_number() {
        take(Plain::Float(number))
    } else if let Some(text) = value.as_string() {
        take(Plain::Text(&utf8(&text.clone().to_cstring()?)))
    } else if value.is_null() {
        take(Plain::Null)
    } else if let Some(number) = value.as_big_int() {
        take(Plain::Integer(number.clone().to_i64()?))
    } else if let Some(array) = value.as_object().and_then(|object| object.as_typed_array()) {
        take(Plain::Blob(bytes_of(array)))
    } else {
        return Ok(None);
    }))
}

/// Sets the result of a function or a column. An `Error` stands for SQLite's error with its message.
///
/// # Safety
///
/// `context` must be what SQLite passed to the callback that is running.
pub(crate) unsafe fn set_result(
    context: *mut ffi::sqlite3_context,
    value: &Value<'_>,
) -> Result<()> {
    let copy = ffi::SQLITE_TRANSIENT();
    // SAFETY: the caller says so, and SQLite copies the bytes.
    let set = with_plain(value, |plain| unsafe {
        match plain {
            Plain::Null => ffi::sqlite3_result_null(context),
            Plain::Integer(number) => ffi::sqlite3_result_int64(context, number),
            Plain::Float(number) => ffi::sqlite3_result_double(context, number),
            Plain::Text(text) => {
                ffi::sqlite3_result_text(context, text.as_ptr().cast(), text.len() as c_int, copy);
            }
            Plain::Blob(blob) => {
                ffi::sqlite3_result_blob(context, blob.as_ptr().cast(), blob.len() as c_int, copy);
            }
        }
    })?;
    if let (None, Some(error)) = (set, value.as_object()) {
        let message: Text = error.get("message")?;
        // SAFETY: the caller says so, and SQLite copies the message.
        unsafe { ffi::sqlite3_result_error(context, message.as_ptr(), -1) };
    }
    Ok(())
}

/// # Safety
///
/// `value` must be one that SQLite has just given out.
pub(crate) unsafe fn to_js<'js>(
    connection: &Connection<'js>,
    value: *mut ffi::sqlite3_value,
    integers: Integers,
) -> Result<Value<'js>> {
    let ctx = connection.ctx().clone();
    // SAFETY: the caller says so. Text and blobs are copied before anything else is asked of SQLite.
    unsafe {
        match ffi::sqlite3_value_type(value) {
            ffi::SQLITE_INTEGER => integer(connection, ffi::sqlite3_value_int64(value), integers),
            ffi::SQLITE_FLOAT => Ok(number(ctx, ffi::sqlite3_value_double(value))),
            ffi::SQLITE_TEXT => {
                let start = ffi::sqlite3_value_text(value);
                if start.is_null() {
                    return Err(Error::Allocation);
                }
                string(&ctx, slice(start, ffi::sqlite3_value_bytes(value) as usize))
            }
            ffi::SQLITE_BLOB => {
                let start = ffi::sqlite3_value_blob(value);
                let len = if start.is_null() { 0 } else { ffi::sqlite3_value_bytes(value) };
                connection.blob(slice(start.cast(), len as usize))
            }
            _ => Ok(Value::new_null(ctx)),
        }
    }
}

pub(crate) fn integer<'js>(
    connection: &Connection<'js>,
    value: i64,
    integers: Integers,
) -> Result<Value<'js>> {
    let ctx = connection.ctx().clone();
    match integers {
        Integers::Big => Value::new_big_int(ctx, value),
        Integers::Exact if value.unsigned_abs() > MAX_SAFE_INTEGER => {
            Err(connection.throw_inexact(value))
        }
        _ => Ok(number(ctx, value as f64)),
    }
}

/// A null pointer gives `null`.
///
/// # Safety
///
/// Any other must be a C string.
pub(crate) unsafe fn c_string<'js>(ctx: &Ctx<'js>, text: *const c_char) -> Result<Value<'js>> {
    if text.is_null() {
        return Ok(Value::new_null(ctx.clone()));
    }
    // SAFETY: the caller says so.
    string(ctx, unsafe { CStr::from_ptr(text) }.to_bytes())
}

/// No JavaScript may run while the result is in use.
pub(crate) fn bytes_of<'a>(array: &'a TypedArray<'_, u8>) -> &'a [u8] {
    // SAFETY: only JavaScript could detach or resize the array.
    unsafe { array.as_bytes() }.unwrap_or(b"")
}

fn number(ctx: Ctx<'_>, value: f64) -> Value<'_> {
    // SAFETY: a number belongs to no context. Unlike `Value::new_number`, this keeps a zero's sign.
    unsafe { Value::from_raw(ctx, qjs::JS_NewFloat64(value)) }
}

fn string<'js>(ctx: &Ctx<'js>, bytes: &[u8]) -> Result<Value<'js>> {
    let text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from);
    rquickjs::String::from_str(ctx.clone(), &text).map(rquickjs::String::into_value)
}

/// QuickJS encodes half of a surrogate pair as if it were a character, where V8 gives U+FFFD.
fn utf8<'a>(text: &'a CString<'_>) -> Cow<'a, [u8]> {
    // SAFETY: the string owns this many bytes for as long as it lives.
    let mut bytes =
        Cow::from(unsafe { std::slice::from_raw_parts(text.as_ptr().cast::<u8>(), text.len()) });
    if bytes.contains(&0xed) {
        for start in 0..bytes.len() {
            if let [0xed, 0xa0..=0xbf, _, ..] = bytes[start..] {
                bytes.to_mut()[start..start + 3].copy_from_slice("\u{fffd}".as_bytes());
            }
        }
    }
    bytes
}
