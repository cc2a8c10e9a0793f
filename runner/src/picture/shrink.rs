//! Chooses the size and the format of a copy.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use super::decode::Format;
use super::encode::{self, Encoded};
use super::error::Error;
use super::pixels::{Pixels, Size, upright_size};
use super::turns::Turns;

/// Models make little use of more than this, and some refuse it.
const MAX_SHOWN_PIXELS: f64 = 1920.0 * 1080.0;
const MAX_SHOWN_SIDE: f64 = 2000.0;
const MAX_SHOWN_BYTES: usize = 750_000;

/// A copy is not made smaller than this on its longer side, since it would show nothing.
const MIN_SHOWN_SIDE: usize = 32;

/// For the whole process.
static TURNS: Turns = Turns::new(2);

/// An upright copy of a picture.
pub(crate) struct Shrunk {
    pub copy: Encoded,
    /// Its width and height, when it is upright.
    pub original_size: (usize, usize),
    /// If so, the copy is of its first frame.
    pub is_animated: bool,
}

/// A copy of at most `max_bytes`. The file is not read until it is this picture's turn.
pub(crate) fn shrink(
    read: impl FnOnce() -> Result<Vec<u8>, Error>,
    max_bytes: usize,
    deadline: Instant,
) -> Result<Shrunk, Error> {
    Error::if_past(deadline)?;
    let _turn = TURNS.take(deadline).ok_or(Error::Late)?;
    let work = || shrink_file(read()?, max_bytes.min(MAX_SHOWN_BYTES), deadline);
    // A decoder that panics on a strange file must not cost the call its result.
    catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(Error::Undecodable))
}

fn shrink_file(file: Vec<u8>, max_bytes: usize, deadline: Instant) -> Result<Shrunk, Error> {
    let format = Format::of(&file).ok_or(Error::Undecodable)?;
    let decoded = format.decode(&file, shown_scale, deadline)?;
    drop(file);
    let is_opaque = decoded.pixels.is_opaque();
    let shown_size = scaled(decoded.size, shown_scale(decoded.size));
    let pixels = decoded.pixels.reduce(shown_size)?.upright(decoded.orientation);
    // What was lossless stays so if it fits. Otherwise JPEG keeps far more pixels in the same bytes.
    let copy = if !is_opaque {
        fit(&pixels, encode::png, max_bytes, deadline)?
    } else if matches!(format, Format::Png | Format::Gif)
        && let lossless = encode::png(&pixels)?
        && lossless.bytes.len() <= max_bytes
    {
        lossless
    } else {
        fit(&pixels, encode::jpeg, max_bytes, deadline)?
    };
    Ok(Shrunk {
        copy,
        original_size: upright_size(decoded.size, decoded.orientation),
        is_animated: decoded.is_animated,
    })
}

/// Encodes ever smaller copies until one fits.
fn fit(
    pixels: &Pixels,
    encode: fn(&Pixels) -> Result<Encoded, Error>,
    max_bytes: usize,
    deadline: Instant,
) -> Result<Encoded, Error> {
    Error::if_past(deadline)?;
    let mut encoded = encode(pixels)?;
    let mut scale = 1.0;
    while encoded.bytes.len() > max_bytes {
        Error::if_past(deadline)?;
        // Aiming a little low spares most second tries.
        scale *= (max_bytes as f64 / encoded.bytes.len() as f64).sqrt() * 0.93;
        let size = scaled(pixels.size(), scale);
        if size.0.max(size.1) < MIN_SHOWN_SIDE {
            return Err(Error::NoRoom);
        }
        encoded = encode(&pixels.resized(size)?)?;
    }
    Ok(encoded)
}

/// It is never over 1.
fn shown_scale((width, height): Size) -> f64 {
    let by_area = (MAX_SHOWN_PIXELS / (width * height) as f64).sqrt();
    let by_side = MAX_SHOWN_SIDE / width.max(height) as f64;
    by_area.min(by_side).min(1.0)
}

fn scaled((width, height): Size, scale: f64) -> Size {
    // The nudge keeps an exact ratio, such as a half, from rounding down.
    let side = |length: usize| ((length as f64 * scale + 1e-6) as usize).max(1);
    (side(width), side(height))
}
