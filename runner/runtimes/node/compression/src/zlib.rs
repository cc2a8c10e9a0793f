//! Deflate, with or without the wrapper of zlib or gzip.

use std::ffi::{c_uint, c_void};
use std::ptr::null_mut;

use libz_sys as z;

use crate::{Buffers, Library, text_at};

/// These two are the only parameters. The level takes effect with the strategy.
const LEVEL: i32 = 0;

pub(crate) struct Stream {
    /// zlib's state points back to it, so it must not move.
    raw: Box<z::z_stream>,
    is_deflating: bool,
    level: i32,
}

impl Stream {
    pub(crate) fn deflater(level: i32, window: i32, memory: i32, strategy: i32) -> Option<Self> {
        let mut raw = blank();
        // SAFETY: the stream is new, and the version and the size are the library's own.
        let status = unsafe {
            let (version, size) = (z::zlibVersion(), size_of::<z::z_stream>() as i32);
            let method = z::Z_DEFLATED;
            z::deflateInit2_(&mut *raw, level, method, window, memory, strategy, version, size)
        };
        (status == z::Z_OK).then(|| Self { raw, is_deflating: true, level })
    }

    pub(crate) fn inflater(window: i32) -> Option<Self> {
        let mut raw = blank();
        // SAFETY: as above.
        let status = unsafe {
            z::inflateInit2_(&mut *raw, window, z::zlibVersion(), size_of::<z::z_stream>() as i32)
        };
        (status == z::Z_OK).then(|| Self { raw, is_deflating: false, level: 0 })
    }
}

impl Library for Stream {
    fn step(&mut self, buffers: &mut Buffers<'_>, flush: i32) -> i32 {
        let raw = &mut *self.raw;
        raw.next_in = buffers.input.as_ptr().cast_mut();
        raw.avail_in = buffers.input.len() as c_uint;
        raw.next_out = buffers.output.as_mut_ptr();
        raw.avail_out = buffers.output.len() as c_uint;
        let step = if self.is_deflating { z::deflate } else { z::inflate };
        // SAFETY: the stream is of that kind, and both buffers outlive the call.
        let status = unsafe { step(raw, flush) };
        buffers.advance(raw.avail_in as usize, raw.avail_out as usize);
        (raw.avail_in, raw.avail_out) = (0, 0);
        status
    }

    fn set_parameter(&mut self, key: i32, value: i32) -> bool {
        if key == LEVEL || !self.is_deflating {
            self.level = value;
            return true;
        }
        // SAFETY: the stream deflates, and has no room in either buffer.
        let status = unsafe { z::deflateParams(&mut *self.raw, self.level, value) };
        matches!(status, z::Z_OK | z::Z_BUF_ERROR)
    }

    fn set_dictionary(&mut self, dictionary: &[u8]) -> i32 {
        let set = if self.is_deflating { z::deflateSetDictionary } else { z::inflateSetDictionary };
        // SAFETY: the stream is of that kind, and zlib copies the dictionary.
        unsafe { set(&mut *self.raw, dictionary.as_ptr(), dictionary.len() as c_uint) }
    }

    fn explain(&self, _: i32) -> Option<String> {
        // SAFETY: zlib's messages are constants.
        unsafe { text_at(self.raw.msg) }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let end = if self.is_deflating { z::deflateEnd } else { z::inflateEnd };
        // SAFETY: the stream is of that kind, and is not used again.
        unsafe { end(&mut *self.raw) };
    }
}

pub(crate) fn crc32(bytes: &[u8], start: u32) -> u32 {
    // SAFETY: it reads only those bytes.
    unsafe { z::crc32(start, bytes.as_ptr(), bytes.len() as c_uint) }
}

fn blank() -> Box<z::z_stream> {
    unsafe extern "C" {
        fn calloc(count: usize, size: usize) -> *mut c_void;
        fn free(address: *mut c_void);
    }
    extern "C" fn allocate(_: *mut c_void, count: c_uint, size: c_uint) -> *mut c_void {
        // SAFETY: any sizes will do.
        unsafe { calloc(count as usize, size as usize) }
    }
    unsafe extern "C" fn release(_: *mut c_void, address: *mut c_void) {
        // SAFETY: zlib passes what `allocate` gave it.
        unsafe { free(address) }
    }
    Box::new(z::z_stream {
        next_in: null_mut(),
        avail_in: 0,
        total_in: 0,
        next_out: null_mut(),
        avail_out: 0,
        total_out: 0,
        msg: null_mut(),
        state: null_mut(),
        zalloc: allocate,
        zfree: release,
        opaque: null_mut(),
        data_type: 0,
        adler: 0,
        reserved: 0,
    })
}
