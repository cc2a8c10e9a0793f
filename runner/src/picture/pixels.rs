//! A picture in memory, and the changing of its size and direction.

use rgb::FromSlice;

use super::error::Error;

/// A width and a height.
pub(super) type Size = (usize, usize);

/// At least one pixel.
pub(super) struct Pixels {
    size: Size,
    /// Red, green, blue and alpha for each pixel, row by row from the top.
    rgba: Vec<u8>,
}

impl Pixels {
    /// `samples` has from one to four bytes for each pixel: grey or RGB, and perhaps alpha.
    pub(super) fn new(size: Size, mut samples: Vec<u8>) -> Result<Self, Error> {
        let count = size.0 * size.1;
        let channels = samples.len().checked_div(count).unwrap_or(0);
        if !(1..=4).contains(&channels) || samples.len() != count * channels {
            return Err(Error::Undecodable);
        }
        if channels < 4 {
            samples.reserve_exact(count * (4 - channels));
            samples.resize(count * 4, 0);
            // From the end, so that no sample is overwritten before it has been read.
            for index in (0..count).rev() {
                let pixel = match samples[index * channels..][..channels] {
                    [red, green, blue] => [red, green, blue, u8::MAX],
                    [grey, alpha] => [grey, grey, grey, alpha],
                    ref grey => [grey[0], grey[0], grey[0], u8::MAX],
                };
                samples[index * 4..][..4].copy_from_slice(&pixel);
            }
        }
        Ok(Self { size, rgba: samples })
    }

    pub(super) fn size(&self) -> Size {
        self.size
    }

    pub(super) fn rgba(&self) -> &[u8] {
        &self.rgba
    }

    pub(super) fn is_opaque(&self) -> bool {
        self.rgba.as_rgba().iter().all(|pixel| pixel.a == u8::MAX)
    }

    /// Shrinks it to `size`. Halving it first, in place, bounds what [`Pixels::resized`] allocates.
    pub(super) fn reduce(mut self, size: Size) -> Result<Self, Error> {
        while self.size != (1, 1)
            && self.size.0.div_ceil(2) >= size.0
            && self.size.1.div_ceil(2) >= size.1
        {
            self.halve();
        }
        if self.size == size { Ok(self) } else { self.resized(size) }
    }

    /// This takes 16 bytes for each pixel of the new width times the old height.
    pub(super) fn resized(&self, size: Size) -> Result<Self, Error> {
        let (width, height) = self.size;
        let mut rgba = vec![0; size.0 * size.1 * 4];
        resize::new(width, height, size.0, size.1, resize::Pixel::RGBA8P, resize::Type::Catrom)
            .and_then(|mut resizer| resizer.resize(self.rgba.as_rgba(), rgba.as_rgba_mut()))
            .map_err(Error::undecodable)?;
        Ok(Self { size, rgba })
    }

    /// Turns and mirrors it as an Exif orientation says to.
    pub(super) fn upright(self, orientation: u32) -> Self {
        if !(2..=8).contains(&orientation) {
            return self;
        }
        let (width, height) = self.size;
        let size = upright_size(self.size, orientation);
        let mut rgba = Vec::with_capacity(self.rgba.len());
        for row in 0..size.1 {
            for column in 0..size.0 {
                let (x, y) = if orientation > 4 { (row, column) } else { (column, row) };
                let x = if matches!(orientation, 2 | 3 | 7 | 8) { width - 1 - x } else { x };
                let y = if matches!(orientation, 3 | 4 | 6 | 7) { height - 1 - y } else { y };
                rgba.extend_from_slice(&self.rgba[(y * width + x) * 4..][..4]);
            }
        }
        Self { size, rgba }
    }

    /// Each colour counts by its alpha, so that what is transparent does not tint what is not.
    fn halve(&mut self) {
        let (width, height) = self.size;
        let pixels = self.rgba.as_rgba_mut();
        let mut written = 0;
        for top in (0..height).step_by(2) {
            let upper = top * width;
            let lower = (top + 1).min(height - 1) * width;
            for left in (0..width).step_by(2) {
                let right = (left + 1).min(width - 1);
                let mut sum = rgb::Rgba::<u32>::default();
                for index in [upper + left, upper + right, lower + left, lower + right] {
                    let pixel = pixels[index];
                    let alpha = u32::from(pixel.a);
                    sum.r += u32::from(pixel.r) * alpha;
                    sum.g += u32::from(pixel.g) * alpha;
                    sum.b += u32::from(pixel.b) * alpha;
                    sum.a += alpha;
                }
                let mean = |total: u32| (total / sum.a.max(1)) as u8;
                pixels[written] =
                    rgb::Rgba::new(mean(sum.r), mean(sum.g), mean(sum.b), (sum.a / 4) as u8);
                written += 1;
            }
        }
        self.size = (width.div_ceil(2), height.div_ceil(2));
        self.rgba.truncate(written * 4);
        self.rgba.shrink_to_fit();
    }
}

/// The size of a picture once its Exif orientation has been heeded.
pub(super) fn upright_size((width, height): Size, orientation: u32) -> Size {
    if (5..=8).contains(&orientation) { (height, width) } else { (width, height) }
}
