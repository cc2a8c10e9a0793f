//! From pixels to a file that every client can show.

use super::error::Error;
use super::pixels::Pixels;

/// Small print in a screenshot is still sharp at this.
const JPEG_QUALITY: u8 = 80;

/// A picture's file.
pub(crate) struct Encoded {
    pub bytes: Vec<u8>,
    pub media_type: &'static str,
    pub size: (usize, usize),
}

pub(super) fn png(pixels: &Pixels) -> Result<Encoded, Error> {
    let size = pixels.size();
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, size.0 as u32, size.1 as u32);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_deflate_compression(png::DeflateCompression::Level(3));
    let mut writer = encoder.write_header().map_err(Error::undecodable)?;
    writer.write_image_data(pixels.rgba()).map_err(Error::undecodable)?;
    writer.finish().map_err(Error::undecodable)?;
    Ok(Encoded { bytes, media_type: "image/png", size })
}

/// It has no transparency. Neither side may be over 65,535.
pub(super) fn jpeg(pixels: &Pixels) -> Result<Encoded, Error> {
    let size = pixels.size();
    let mut bytes = Vec::new();
    jpeg_encoder::Encoder::new(&mut bytes, JPEG_QUALITY)
        .encode(pixels.rgba(), size.0 as u16, size.1 as u16, jpeg_encoder::ColorType::Rgba)
        .map_err(Error::undecodable)?;
    Ok(Encoded { bytes, media_type: "image/jpeg", size })
}
