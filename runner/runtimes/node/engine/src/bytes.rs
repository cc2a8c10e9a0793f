//! Bytes and text, as they cross between JavaScript and us.

use rquickjs::{CString, Ctx, FromJs, Result, TypedArray, Value};

/// A `Uint8Array`, or the UTF-8 of a string. Neither is copied needlessly.
pub(crate) enum Bytes<'js> {
    Array(TypedArray<'js, u8>),
    Text(CString<'js>),
    /// A string that had lone surrogates, with U+FFFD for each.
    Mended(Vec<u8>),
}

impl<'js> FromJs<'js> for Bytes<'js> {
    fn from_js(_: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        match value.try_into_string() {
            Ok(text) => {
                let text = Self::Text(text.to_cstring()?);
                Ok(mend_surrogates(text.as_slice()).map_or(text, Self::Mended))
            }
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
            Self::Mended(text) => text,
        }
    }

    pub(crate) fn as_text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(self.as_slice())
    }
}

pub(crate) fn array<'js>(ctx: &Ctx<'js>, bytes: impl AsRef<[u8]>) -> Result<Value<'js>> {
    // Copied, so that QuickJS counts it when it decides whether to collect garbage.
    TypedArray::<u8>::new_copy(ctx.clone(), bytes).map(TypedArray::into_value)
}

/// QuickJS spells a lone surrogate in three bytes, as if it were a character.
fn mend_surrogates(text: &[u8]) -> Option<Vec<u8>> {
    let mut mended = None;
    for start in memchr::memchr_iter(0xED, text).filter(|start| text[start + 1] >= 0xA0) {
        let copy: &mut Vec<u8> = mended.get_or_insert_with(|| text.to_vec());
        copy[start..start + 3].copy_from_slice("\u{FFFD}".as_bytes());
    }
    mended
}
