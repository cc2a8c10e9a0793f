//! Brotli. A status below zero is a failure.

use std::ptr::{NonNull, null_mut};

use compu_brotli_sys as brotli;

use crate::{Buffers, Library, text_at};

/// For a dictionary, which these do not take.
const NOT_SUPPORTED: i32 = -1;

pub(crate) struct Encoder(NonNull<brotli::BrotliEncoderState>);
pub(crate) struct Decoder(NonNull<brotli::BrotliDecoderState>);

impl Encoder {
    pub(crate) fn new() -> Option<Self> {
        // SAFETY: with no allocator of ours, it uses malloc.
        NonNull::new(unsafe { brotli::BrotliEncoderCreateInstance(None, None, null_mut()) })
            .map(Self)
    }
}

impl Library for Encoder {
    fn step(&mut self, buffers: &mut Buffers<'_>, flush: i32) -> i32 {
        let (mut input, mut input_left) = (buffers.input.as_ptr(), buffers.input.len());
        let (mut output, mut output_left) = (buffers.output.as_mut_ptr(), buffers.output.len());
        // SAFETY: the state is live, and both buffers outlive the call.
        let is_done = unsafe {
            brotli::BrotliEncoderCompressStream(
                self.0.as_ptr(),
                flush as _,
                &mut input_left,
                &mut input,
                &mut output_left,
                &mut output,
                null_mut(),
            )
        };
        buffers.advance(input_left, output_left);
        is_done - 1
    }

    fn set_parameter(&mut self, key: i32, value: i32) -> bool {
        // SAFETY: the state is live, and an unknown key is refused.
        unsafe { brotli::BrotliEncoderSetParameter(self.0.as_ptr(), key as _, value as u32) != 0 }
    }

    fn set_dictionary(&mut self, _: &[u8]) -> i32 {
        NOT_SUPPORTED
    }

    fn explain(&self, _: i32) -> Option<String> {
        None
    }
}

impl Drop for Encoder {
    fn drop(&mut self) {
        // SAFETY: it is not used again.
        unsafe { brotli::BrotliEncoderDestroyInstance(self.0.as_ptr()) }
    }
}

impl Decoder {
    pub(crate) fn new() -> Option<Self> {
        // SAFETY: with no allocator of ours, it uses malloc.
        NonNull::new(unsafe { brotli::BrotliDecoderCreateInstance(None, None, null_mut()) })
            .map(Self)
    }
}

impl Library for Decoder {
    fn step(&mut self, buffers: &mut Buffers<'_>, _: i32) -> i32 {
        let (mut input, mut input_left) = (buffers.input.as_ptr(), buffers.input.len());
        let (mut output, mut output_left) = (buffers.output.as_mut_ptr(), buffers.output.len());
        // SAFETY: the state is live, and both buffers outlive the call.
        let result = unsafe {
            brotli::BrotliDecoderDecompressStream(
                self.0.as_ptr(),
                &mut input_left,
                &mut input,
                &mut output_left,
                &mut output,
                null_mut(),
            )
        };
        buffers.advance(input_left, output_left);
        match result {
            // SAFETY: the state is live.
            0 => unsafe { brotli::BrotliDecoderGetErrorCode(self.0.as_ptr()) },
            _ => result as i32,
        }
    }

    fn set_parameter(&mut self, key: i32, value: i32) -> bool {
        // SAFETY: the state is live, and an unknown key is refused.
        unsafe { brotli::BrotliDecoderSetParameter(self.0.as_ptr(), key as _, value as u32) != 0 }
    }

    fn set_dictionary(&mut self, _: &[u8]) -> i32 {
        NOT_SUPPORTED
    }

    fn explain(&self, status: i32) -> Option<String> {
        // SAFETY: it gives a constant for any number.
        unsafe { text_at(brotli::BrotliDecoderErrorString(status)) }
    }
}

impl Drop for Decoder {
    fn drop(&mut self) {
        // SAFETY: it is not used again.
        unsafe { brotli::BrotliDecoderDestroyInstance(self.0.as_ptr()) }
    }
}
