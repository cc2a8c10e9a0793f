//! zlib, Brotli and Zstandard, a step at a time. `js/bindings/zlib/codec.ts` declares this.
//!
//! Statuses, flushes and parameters are each library's own numbers.

mod brotli;
mod zlib;
mod zstd;

use rquickjs::class::Trace;
use rquickjs::convert::List;
use rquickjs::function::Func;
use rquickjs::{Class, Ctx, Exception, JsLifetime, Object, Result, TypedArray};

/// What is left of each is what the step has not used.
struct Buffers<'a> {
    input: &'a [u8],
    output: &'a mut [u8],
}

trait Library {
    fn step(&mut self, buffers: &mut Buffers<'_>, flush: i32) -> i32;
    /// Returns whether the value is allowed.
    fn set_parameter(&mut self, key: i32, value: i32) -> bool;
    fn set_dictionary(&mut self, dictionary: &[u8]) -> i32;
    /// Why a step ended with that status, if the library says.
    fn explain(&self, status: i32) -> Option<String>;
}

#[derive(Trace, JsLifetime)]
#[rquickjs::class]
struct Codec {
    #[qjs(skip_trace)]
    library: Box<dyn Library>,
}

type Bytes<'js> = TypedArray<'js, u8>;

#[rquickjs::methods(rename_all = "camelCase")]
impl Codec {
    /// Returns the status, and how much is left of the input and of the output.
    fn step(
        &mut self,
        input: Bytes<'_>,
        output: Bytes<'_>,
        flush: i32,
    ) -> List<(i32, usize, usize)> {
        // The two may be views of one buffer, so the input is not borrowed while the output is.
        let copy = overlap(&input, &output).then(|| view(&input).to_vec());
        let input = copy.as_deref().unwrap_or_else(|| view(&input));
        // SAFETY: no JavaScript runs meanwhile, and nothing else refers to those bytes.
        let output = output.as_raw().map_or(&mut [][..], |mut raw| unsafe { raw.as_mut() });
        let mut buffers = Buffers { input, output };
        let status = self.library.step(&mut buffers, flush);
        List((status, buffers.input.len(), buffers.output.len()))
    }

    fn set_parameter(&mut self, key: i32, value: i32) -> bool {
        self.library.set_parameter(key, value)
    }

    fn set_dictionary(&mut self, dictionary: Bytes<'_>) -> i32 {
        self.library.set_dictionary(view(&dictionary))
    }

    fn explain(&self, status: i32) -> Option<String> {
        self.library.explain(status)
    }
}

pub fn create<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    let object = Object::new(ctx.clone())?;
    let deflater = |ctx: Ctx<'js>, level: i32, window: i32, memory: i32, strategy: i32| {
        codec(ctx, zlib::Stream::deflater(level, window, memory, strategy))
    };
    object.set("deflater", Func::from(deflater))?;
    let inflater = |ctx: Ctx<'js>, window: i32| codec(ctx, zlib::Stream::inflater(window));
    object.set("inflater", Func::from(inflater))?;
    object.set("brotliEncoder", Func::from(|ctx: Ctx<'js>| codec(ctx, brotli::Encoder::new())))?;
    object.set("brotliDecoder", Func::from(|ctx: Ctx<'js>| codec(ctx, brotli::Decoder::new())))?;
    let zstd_encoder = |ctx: Ctx<'js>, pledged_size: Option<f64>| {
        codec(ctx, zstd::Encoder::new(pledged_size.map(|size| size as u64)))
    };
    object.set("zstdEncoder", Func::from(zstd_encoder))?;
    object.set("zstdDecoder", Func::from(|ctx: Ctx<'js>| codec(ctx, zstd::Decoder::new())))?;
    let crc32 = |bytes: Bytes<'js>, start: u32| zlib::crc32(view(&bytes), start);
    object.set("crc32", Func::from(crc32))?;
    Ok(object)
}

fn codec(ctx: Ctx<'_>, library: Option<impl Library + 'static>) -> Result<Class<'_, Codec>> {
    match library {
        Some(library) => Class::instance(ctx, Codec { library: Box::new(library) }),
        None => Err(Exception::throw_message(&ctx, "Initialization failed")),
    }
}

impl Buffers<'_> {
    fn advance(&mut self, input_left: usize, output_left: usize) {
        self.input = &self.input[self.input.len() - input_left..];
        let written = self.output.len() - output_left;
        self.output = &mut std::mem::take(&mut self.output)[written..];
    }
}

/// No JavaScript may run while the result is in use.
fn view<'a>(bytes: &'a Bytes<'_>) -> &'a [u8] {
    // SAFETY: only JavaScript could detach or resize the array.
    unsafe { bytes.as_bytes() }.unwrap_or_default()
}

fn overlap(one: &Bytes<'_>, other: &Bytes<'_>) -> bool {
    let (one, other) = (view(one).as_ptr_range(), view(other).as_ptr_range());
    one.start < other.end && other.start < one.end
}

/// # Safety
///
/// `text` is null, or ends in a NUL.
unsafe fn text_at(text: *const std::ffi::c_char) -> Option<String> {
    // SAFETY: as the caller has promised.
    (!text.is_null()).then(|| unsafe { std::ffi::CStr::from_ptr(text) }.to_string_lossy().into())
}
