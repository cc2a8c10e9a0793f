//! Bytes, as they cross between JavaScript and us.

use rquickjs::{CString, Ctx, FromJs, Result, TypedArray, Value};

/// A `Uint8Array`, or the UTF-8 of a well-formed string. Neither is copied needlessly.
pub(crate) enum Bytes<'js> {
    Array(TypedArray<'js, u8>),
    Text(CString<'js>),
}

impl<'js> FromJs<'js> for Bytes<'js> {
    fn from_js(_: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        match value.try_into_string() {
            Ok(text) => text.to_cstring().map(Self::Text),
            Err(value) => TypedArray::from_value(value).map(Self::Array),
        }
    }
}

impl Bytes<'_> {
    /// No JavaScript may run while the result is in use.
    pub(crate) fn as_slice(&self) -> &[u8] {
        match self {
            // SAFETY: only JavaScript could detach or resize the array.
            Self::Array(array) => unsafe { array.as_bytes() }.unwrap_or_default(),
            // SAFETY: the string owns this many bytes for as long as it lives.
            Self::Text(text) => unsafe {
                std::slice::from_raw_parts(text.as_ptr().cast(), text.len())
            },
        }
    }
}

pub(crate) fn array<'js>(ctx: &Ctx<'js>, bytes: Vec<u8>) -> Result<Value<'js>> {
    // Copied, so that QuickJS counts it when it decides whether to collect garbage.
    TypedArray::<u8>::new_copy(ctx.clone(), bytes).map(TypedArray::into_value)
}
