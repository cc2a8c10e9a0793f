//! The named parameters that OpenSSL's algorithms take, from an object of JavaScript's.

use std::ffi::{CString, c_uint};
use std::ptr;

use rquickjs::{Ctx, FromJs, Object, Result, Value};

use crate::ffi;
use crate::values::Bytes;

const INTEGER: c_uint = 1;
const UNSIGNED_INTEGER: c_uint = 2;
const UTF8_STRING: c_uint = 4;
const OCTET_STRING: c_uint = 5;
const UNMODIFIED: usize = usize::MAX;

/// A value is a number, a string, bytes, or `{ bigEndian: bytes }` for a number of any size.
/// One that is `undefined` is left out.
pub(crate) struct Parameters {
    /// Ends with an entry that has no key. The others point into `_storage`.
    list: Vec<ffi::OSSL_PARAM>,
    _storage: Vec<(CString, Vec<u8>)>,
}

impl Parameters {
    pub(crate) fn as_ptr(&self) -> *const ffi::OSSL_PARAM {
        self.list.as_ptr()
    }
}

impl<'js> FromJs<'js> for Parameters {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        let mut list = Vec::new();
        let mut storage = Vec::new();
        for property in Object::from_js(ctx, value)?.props::<String, Value<'js>>() {
            let (name, value) = property?;
            if value.is_undefined() {
                continue;
            }
            let name = CString::new(name)?;
            let (data_type, mut data) = encode(ctx, value)?;
            let data_size = data.len();
            // A string needs it, and it gives even an empty value an address.
            data.push(0);
            list.push(ffi::OSSL_PARAM {
                key: name.as_ptr(),
                data_type,
                data: data.as_mut_ptr().cast(),
                data_size,
                return_size: UNMODIFIED,
            });
            storage.push((name, data));
        }
        list.push(ffi::OSSL_PARAM {
            key: ptr::null(),
            data_type: 0,
            data: ptr::null_mut(),
            data_size: 0,
            return_size: 0,
        });
        Ok(Self { list, _storage: storage })
    }
}

fn encode<'js>(ctx: &Ctx<'js>, value: Value<'js>) -> Result<(c_uint, Vec<u8>)> {
    if let Some(number) = value.as_number() {
        return Ok((INTEGER, (number as i64).to_le_bytes().to_vec()));
    }
    if let Some(wrapper) = value.as_object().filter(|object| !object.is_typed_array::<u8>()) {
        let digits: Bytes<'js> = wrapper.get("bigEndian")?;
        // With a leading zero, since a number must have a digit.
        return Ok((UNSIGNED_INTEGER, digits.iter().rev().copied().chain([0]).collect()));
    }
    let data_type = if value.is_string() { UTF8_STRING } else { OCTET_STRING };
    Ok((data_type, Bytes::from_js(ctx, value)?.to_vec()))
}
