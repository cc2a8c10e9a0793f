//! From a file to pixels. A picture's size is checked before anything is allocated for it.

use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom};
use std::time::Instant;

use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, JpegScale};

use super::error::Error;
use super::pixels::{Pixels, Size};
use crate::units::MIB;

/// The longest file that is decoded.
pub(crate) const MAX_FILE: usize = 32 * MIB;

/// The most pixels that are held, at four bytes each.
const MAX_PIXELS: usize = 32_000_000;

/// A JPEG can be decoded straight to a fraction of its size, unless it must be held whole.
const MAX_SCALED_PIXELS: usize = 256_000_000;

/// A decoder's buffers for rows, and the resizer's tables, grow with this.
const MAX_SIDE: usize = 65_535;

/// A kind of file that can be decoded.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Png,
    Jpeg,
    Gif,
    WebP,
}

pub(super) struct Decoded {
    /// These may be fewer than the file has.
    pub pixels: Pixels,
    /// As it is stored, before it is turned.
    pub size: Size,
    /// How the camera was held, as Exif numbers it.
    pub orientation: u32,
    /// If so, the pixels are those of the first frame.
    pub is_animated: bool,
}

impl Format {
    /// How much of a file [`Format::of`] needs.
    pub(crate) const HEAD: usize = 12;

    /// By how the file begins, since a declared type is often only a guess from a name.
    pub(crate) fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x89, b'P', b'N', b'G', ..] => Some(Self::Png),
            [0xFF, 0xD8, 0xFF, ..] => Some(Self::Jpeg),
            [b'G', b'I', b'F', b'8', ..] => Some(Self::Gif),
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some(Self::WebP),
            _ => None,
        }
    }

    /// `scale` gives the fraction of a picture's width that will be shown.
    pub(super) fn decode(
        self,
        file: &[u8],
        scale: fn(Size) -> f64,
        deadline: Instant,
    ) -> Result<Decoded, Error> {
        let reader = BufReader::new(Timed { file: Cursor::new(file), deadline });
        let decoded = match self {
            Self::Png => png(reader),
            Self::Jpeg => jpeg(file, scale, deadline),
            Self::Gif => gif(reader),
            Self::WebP => check_webp_frames(file).and_then(|()| webp(reader)),
        };
        Error::if_past(deadline).and(decoded)
    }
}

fn png(file: impl BufRead + Seek) -> Result<Decoded, Error> {
    let mut decoder = png::Decoder::new(file);
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    // Both are compressed, and so could be bombs of their own.
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let (width, height) = decoder.read_header_info().map_err(Error::undecodable)?.size();
    let size = within((width as usize, height as usize), MAX_PIXELS)?;
    let mut reader = decoder.read_info().map_err(Error::undecodable)?;
    let mut samples = vec![0; reader.output_buffer_size().ok_or(Error::Undecodable)?];
    reader.next_frame(&mut samples).map_err(Error::undecodable)?;
    Ok(Decoded {
        pixels: Pixels::new(size, samples)?,
        size,
        orientation: orientation(reader.info().exif_metadata.as_deref()),
        is_animated: reader.info().is_animated(),
    })
}

fn jpeg(file: &[u8], scale: fn(Size) -> f64, deadline: Instant) -> Result<Decoded, Error> {
    // A lenient decoder would paint the rest of a damaged picture grey, and report success.
    let options = DecoderOptions::default()
        .set_strict_mode(true)
        .set_max_width(MAX_SIDE)
        .set_max_height(MAX_SIDE)
        .jpeg_set_out_colorspace(ColorSpace::RGB);
    let mut decoder = JpegDecoder::new_with_options(Cursor::new(file), options);
    decoder.set_cancel(move || Error::if_past(deadline).is_err());
    decoder.decode_headers().map_err(Error::undecodable)?;
    let size = decoder.dimensions().ok_or(Error::Undecodable)?;
    let is_held_whole = decoder.buffers_all_coefficients() != Some(false);
    within(size, if is_held_whole { MAX_PIXELS } else { MAX_SCALED_PIXELS })?;
    let fractions =
        [(0.125, JpegScale::Eighth), (0.25, JpegScale::Quarter), (0.5, JpegScale::Half)];
    let fraction = fractions.into_iter().find(|(fraction, _)| scale(size) <= *fraction);
    decoder.set_options(options.jpeg_set_scale(fraction.map(|(_, fraction)| fraction)));
    let reduced = within(decoder.output_dimensions().ok_or(Error::Undecodable)?, MAX_PIXELS)?;
    let samples = decoder.decode().map_err(Error::undecodable)?;
    let orientation = orientation(decoder.exif().map(Vec::as_slice));
    drop(decoder);
    Ok(Decoded { pixels: Pixels::new(reduced, samples)?, size, orientation, is_animated: false })
}

fn gif(file: impl Read) -> Result<Decoded, Error> {
    let mut options = gif::DecodeOptions::new();
    options.set_color_output(gif::ColorOutput::RGBA);
    let mut decoder = options.read_info(file).map_err(Error::undecodable)?;
    let frame = decoder.next_frame_info().ok().flatten().ok_or(Error::Undecodable)?;
    let size = within((frame.width.into(), frame.height.into()), MAX_PIXELS)?;
    let mut samples = vec![0; decoder.buffer_size()];
    decoder.read_into_buffer(&mut samples).map_err(Error::undecodable)?;
    let is_animated = matches!(decoder.next_frame_info(), Ok(Some(_)));
    Ok(Decoded { pixels: Pixels::new(size, samples)?, size, orientation: 1, is_animated })
}

fn webp(file: impl BufRead + Seek) -> Result<Decoded, Error> {
    let mut decoder = image_webp::WebPDecoder::new(file).map_err(Error::undecodable)?;
    decoder.set_memory_limit(MIB);
    let (width, height) = decoder.dimensions();
    let size = within((width as usize, height as usize), MAX_PIXELS)?;
    // Each of these can reach the lossless decoder, which has no limit on the memory for its tables.
    if !decoder.is_lossy() || decoder.has_alpha() || decoder.num_frames() > 0 {
        return Err(Error::Undecodable);
    }
    let mut samples = vec![0; decoder.output_buffer_size().ok_or(Error::Undecodable)?];
    decoder.read_image(&mut samples).map_err(Error::undecodable)?;
    let orientation = orientation(decoder.exif_metadata().ok().flatten().as_deref());
    Ok(Decoded { pixels: Pixels::new(size, samples)?, size, orientation, is_animated: false })
}

/// The decoder compares a frame's size with the file's only after it has decoded the frame.
fn check_webp_frames(file: &[u8]) -> Result<(), Error> {
    let side = |low: u8, high: u8| usize::from(u16::from_le_bytes([low, high]) & 0x3FFF);
    for start in memchr::memmem::find_iter(file, b"VP8 ") {
        // After the chunk's name come its length, the frame's tag, a start code and the size.
        if let Some(&[0x9D, 0x01, 0x2A, a, b, c, d]) = file.get(start + 11..start + 18) {
            within((side(a, b), side(c, d)), MAX_PIXELS)?;
        }
    }
    Ok(())
}

fn within((width, height): Size, max_pixels: usize) -> Result<Size, Error> {
    if width.max(height) > MAX_SIDE || width * height > max_pixels {
        return Err(Error::TooManyPixels(width, height));
    }
    Ok((width, height))
}

/// It is 1, for upright, if nothing says otherwise.
fn orientation(exif: Option<&[u8]>) -> u32 {
    // A general parser would follow every entry of a hostile table, so only the first is searched.
    const TAG: u16 = 0x0112;
    const ENTRY: usize = 12;
    let find = |tiff: &[u8]| {
        let is_big_endian = tiff.starts_with(b"MM");
        let short = |offset: usize| {
            let bytes = *tiff.get(offset..)?.first_chunk()?;
            Some(if is_big_endian { u16::from_be_bytes(bytes) } else { u16::from_le_bytes(bytes) })
        };
        let bytes = *tiff.get(4..)?.first_chunk()?;
        let table =
            if is_big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) };
        let table = table as usize;
        let mut entries = (0..short(table)?).map(|index| table + 2 + usize::from(index) * ENTRY);
        short(entries.find(|&entry| short(entry) == Some(TAG))? + 8)
    };
    let tiff = exif.map(|exif| exif.strip_prefix(b"Exif\0\0").unwrap_or(exif));
    tiff.and_then(find).map_or(1, u32::from)
}

/// Stops a decoder at a deadline, by failing its next read.
struct Timed<'a> {
    file: Cursor<&'a [u8]>,
    deadline: Instant,
}

impl Read for Timed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Error::if_past(self.deadline).map_err(io::Error::other)?;
        self.file.read(buffer)
    }
}

impl Seek for Timed<'_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}
