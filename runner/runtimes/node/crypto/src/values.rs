//! Bytes and names, as they cross between JavaScript and OpenSSL.

use std::ffi::{CStr, CString, c_char, c_int};
use std::ops::Deref;

use rquickjs::{Ctx, FromJs, IntoJs, Result, TypedArray, Value};

/// A `Uint8Array`, or the UTF-8 of a well-formed string. Neither is copied needlessly.
///
/// No primitive runs JavaScript, so an array cannot be detached or resized while it is in use.
pub(crate) enum Bytes<'js> {
    Array(TypedArray<'js, u8>),
    Text(rquickjs::CString<'js>),
}

impl<'js> FromJs<'js> for Bytes<'js> {
    fn from_js(_: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        match value.try_into_string() {
            Ok(text) => text.to_cstring().map(Self::Text),
            Err(value) => TypedArray::from_value(value).map(Self::Array),
        }
    }
}

impl Deref for Bytes<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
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

impl Bytes<'_> {
    /// The length, as OpenSSL's older functions take it. No slice here is too long for that.
    pub(crate) fn int_len(&self) -> c_int {
        self.len() as c_int
    }
}

/// A name for OpenSSL. One that holds a NUL ends there, as it does in Node.js.
pub(crate) struct Name(CString);

impl<'js> FromJs<'js> for Name {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        let bytes = Bytes::from_js(ctx, value)?;
        let text = bytes.split(|byte| *byte == 0).next().unwrap_or_default();
        Ok(Self(CString::new(text)?))
    }
}

impl Deref for Name {
    type Target = CStr;

    fn deref(&self) -> &CStr {
        &self.0
    }
}

/// Bytes that become a `Uint8Array` which fills its buffer.
pub(crate) struct Output(pub(crate) Vec<u8>);

impl Output {
    /// Returns `None` if there is no memory for them.
    pub(crate) fn zeros(length: usize) -> Option<Self> {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(length).ok()?;
        bytes.resize(length, 0);
        Some(Self(bytes))
    }

    /// Calls `write` as OpenSSL's functions are called: for the length, and then for the bytes.
    pub(crate) fn written_by(write: impl Fn(*mut u8, &mut usize) -> c_int) -> Option<Self> {
        let mut length = 0;
        succeeded(write(std::ptr::null_mut(), &mut length))?;
        let mut output = Self::zeros(length)?;
        succeeded(write(output.as_mut_ptr(), &mut length))?;
        Some(output.cut_to(length))
    }

    pub(crate) fn as_mut_ptr(&mut self) -> *mut u8 {
        self.0.as_mut_ptr()
    }

    pub(crate) fn cut_to(mut self, length: usize) -> Self {
        self.0.truncate(length);
        self
    }
}

impl<'js> IntoJs<'js> for Output {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        // Copied, so that QuickJS counts it when it decides whether to collect garbage.
        TypedArray::<u8>::new_copy(ctx.clone(), self.0).map(TypedArray::into_value)
    }
}

/// For `?`, on the status that one of OpenSSL's functions returned.
pub(crate) fn succeeded(status: c_int) -> Option<()> {
    (status > 0).then_some(())
}

/// # Safety
///
/// `pointer` is null, or points to a string that ends with a NUL.
pub(crate) unsafe fn text(pointer: *const c_char) -> Option<String> {
    // SAFETY: the caller has promised it.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned())
}
