//! Zstandard. A status below zero is a failure's code, negated. Zero is the end of a frame.

use std::ffi::{c_char, c_int};
use std::ptr::NonNull;

use zstd_sys::{ZSTD_CCtx, ZSTD_DCtx, ZSTD_inBuffer, ZSTD_outBuffer};

use crate::{Buffers, Library, text_at};

// zstd-sys gives these Rust enums, which a number from a script could not safely become.
unsafe extern "C" {
    fn ZSTD_CCtx_setParameter(context: *mut ZSTD_CCtx, key: c_int, value: c_int) -> usize;
    fn ZSTD_DCtx_setParameter(context: *mut ZSTD_DCtx, key: c_int, value: c_int) -> usize;
    fn ZSTD_compressStream2(
        context: *mut ZSTD_CCtx,
        output: *mut ZSTD_outBuffer,
        input: *mut ZSTD_inBuffer,
        directive: c_int,
    ) -> usize;
    safe fn ZSTD_getErrorString(code: c_int) -> *const c_char;
}

pub(crate) struct Encoder(NonNull<ZSTD_CCtx>);
pub(crate) struct Decoder(NonNull<ZSTD_DCtx>);

impl Encoder {
    pub(crate) fn new(pledged_size: Option<u64>) -> Option<Self> {
        // SAFETY: the second call has the context that the first made.
        unsafe {
            let context = NonNull::new(zstd_sys::ZSTD_createCCtx())?;
            zstd_sys::ZSTD_CCtx_setPledgedSrcSize(
                context.as_ptr(),
                pledged_size.unwrap_or(u64::MAX),
            );
            Some(Self(context))
        }
    }
}

impl Library for Encoder {
    fn step(&mut self, buffers: &mut Buffers<'_>, flush: i32) -> i32 {
        // SAFETY: the context is live, and both buffers outlive the call.
        step(buffers, |output, input| unsafe {
            ZSTD_compressStream2(self.0.as_ptr(), output, input, flush)
        })
    }

    fn set_parameter(&mut self, key: i32, value: i32) -> bool {
        // SAFETY: the context is live, and an unknown key is refused.
        status(unsafe { ZSTD_CCtx_setParameter(self.0.as_ptr(), key, value) }) >= 0
    }

    fn set_dictionary(&mut self, dictionary: &[u8]) -> i32 {
        let (start, len) = (dictionary.as_ptr().cast(), dictionary.len());
        // SAFETY: the context is live, and copies the dictionary.
        status(unsafe { zstd_sys::ZSTD_CCtx_loadDictionary(self.0.as_ptr(), start, len) })
    }

    fn explain(&self, status: i32) -> Option<String> {
        explain(status)
    }
}

impl Drop for Encoder {
    fn drop(&mut self) {
        // SAFETY: it is not used again.
        unsafe { zstd_sys::ZSTD_freeCCtx(self.0.as_ptr()) };
    }
}

impl Decoder {
    pub(crate) fn new() -> Option<Self> {
        // SAFETY: it has no conditions.
        NonNull::new(unsafe { zstd_sys::ZSTD_createDCtx() }).map(Self)
    }
}

impl Library for Decoder {
    fn step(&mut self, buffers: &mut Buffers<'_>, _: i32) -> i32 {
        // SAFETY: the context is live, and both buffers outlive the call.
        step(buffers, |output, input| unsafe {
            zstd_sys::ZSTD_decompressStream(self.0.as_ptr(), output, input)
        })
    }

    fn set_parameter(&mut self, key: i32, value: i32) -> bool {
        // SAFETY: the context is live, and an unknown key is refused.
        status(unsafe { ZSTD_DCtx_setParameter(self.0.as_ptr(), key, value) }) >= 0
    }

    fn set_dictionary(&mut self, dictionary: &[u8]) -> i32 {
        let (start, len) = (dictionary.as_ptr().cast(), dictionary.len());
        // SAFETY: the context is live, and copies the dictionary.
        status(unsafe { zstd_sys::ZSTD_DCtx_loadDictionary(self.0.as_ptr(), start, len) })
    }

    fn explain(&self, status: i32) -> Option<String> {
        explain(status)
    }
}

impl Drop for Decoder {
    fn drop(&mut self) {
        // SAFETY: it is not used again.
        unsafe { zstd_sys::ZSTD_freeDCtx(self.0.as_ptr()) };
    }
}

fn step(
    buffers: &mut Buffers<'_>,
    call: impl FnOnce(&mut ZSTD_outBuffer, &mut ZSTD_inBuffer) -> usize,
) -> i32 {
    let Buffers { input, output } = buffers;
    let mut input = ZSTD_inBuffer { src: input.as_ptr().cast(), size: input.len(), pos: 0 };
    let mut output = ZSTD_outBuffer { dst: output.as_mut_ptr().cast(), size: output.len(), pos: 0 };
    let result = call(&mut output, &mut input);
    buffers.advance(input.size - input.pos, output.size - output.pos);
    status(result)
}

/// The library returns a failure as its code, negated.
fn status(result: usize) -> i32 {
    result.cast_signed().min(1) as i32
}

fn explain(status: i32) -> Option<String> {
    // SAFETY: it gives a constant for any number.
    unsafe { text_at(ZSTD_getErrorString(-status)) }
}
