//! The pixels of one slide.

use guest_sdk::{Image, Result};

pub(crate) const WIDTH: usize = 1920;
pub(crate) const HEIGHT: usize = 1080;

pub(crate) type Colour = [u8; 3];

/// Opaque RGBA, row by row.
pub(crate) struct Canvas(Vec<u8>);

impl Canvas {
    /// Shades from the top left corner to the bottom right.
    pub(crate) fn gradient([from, to]: [Colour; 2]) -> Self {
        let steps = WIDTH + HEIGHT;
        let diagonal: Vec<u8> =
            (0..steps).flat_map(|step| mix(from, to, step as f32 / steps as f32)).collect();
        Self((0..HEIGHT).map(|y| &diagonal[y * 4..(y + WIDTH) * 4]).collect::<Vec<_>>().concat())
    }

    pub(crate) fn fill(&mut self, left: f32, top: f32, width: f32, height: f32, colour: Colour) {
        for y in 0..height as i32 {
            for x in 0..width as i32 {
                self.blend(left as i32 + x, top as i32 + y, colour, 1.0);
            }
        }
    }

    /// A pixel outside the canvas is ignored.
    pub(crate) fn blend(&mut self, x: i32, y: i32, colour: Colour, coverage: f32) {
        if (0..WIDTH as i32).contains(&x) && (0..HEIGHT as i32).contains(&y) {
            let pixel = &mut self.0[(y as usize * WIDTH + x as usize) * 4..][..4];
            let blended = mix([pixel[0], pixel[1], pixel[2]], colour, coverage.min(1.0));
            pixel.copy_from_slice(&blended);
        }
    }

    pub(crate) fn into_image(self) -> Result<Image> {
        Image::from_rgba(WIDTH as u32, HEIGHT as u32, self.0)
    }
}

fn mix(from: Colour, to: Colour, amount: f32) -> [u8; 4] {
    let channel = |i: usize| {
        (f32::from(from[i]) + (f32::from(to[i]) - f32::from(from[i])) * amount).round() as u8
    };
    [channel(0), channel(1), channel(2), u8::MAX]
}
