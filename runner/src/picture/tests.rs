use std::time::{Duration, Instant};

use rand::RngExt;

use super::decode::Format;
use super::pixels::Pixels;
use super::{Error, Shrunk, encode, shrink};
use crate::testing::{pick, seeded};

const RED: [u8; 4] = [255, 0, 0, 255];
const GREEN: [u8; 4] = [0, 255, 0, 255];

/// These were written by Pillow. Each is 64x32, red on the left and green on the right.
const WEBP: &[u8] = include_bytes!("../../tests/pictures/lossy.webp");
const LOSSLESS_WEBP: &[u8] = include_bytes!("../../tests/pictures/lossless.webp");
const ANIMATED_GIF: &[u8] = include_bytes!("../../tests/pictures/animated.gif");
const PALETTE_PNG: &[u8] = include_bytes!("../../tests/pictures/palette.png");
const PROGRESSIVE_JPEG: &[u8] = include_bytes!("../../tests/pictures/progressive.jpg");
const CMYK_JPEG: &[u8] = include_bytes!("../../tests/pictures/cmyk.jpg");
const FILES: [&[u8]; 5] = [WEBP, ANIMATED_GIF, PALETTE_PNG, PROGRESSIVE_JPEG, CMYK_JPEG];

fn later() -> Instant {
    Instant::now() + Duration::from_secs(600)
}

fn copy_of(file: &[u8]) -> Result<Shrunk, Error> {
    shrink(|| Ok(file.into()), 100_000, later())
}

fn drawn(size: (usize, usize), colour: impl Fn(usize, usize) -> [u8; 4]) -> Pixels {
    let samples = (0..size.0 * size.1).flat_map(|index| colour(index % size.0, index / size.0));
    Pixels::new(size, samples.collect()).unwrap()
}

fn pixels_of(shrunk: &Shrunk) -> Pixels {
    let file = &shrunk.copy.bytes;
    Format::of(file).unwrap().decode(file, |_| 1.0, later()).unwrap().pixels
}

/// Whether each corner is red, from the top left to the bottom right.
fn red_corners(shrunk: &Shrunk) -> [bool; 4] {
    let pixels = pixels_of(shrunk);
    let (width, height) = pixels.size();
    [0, width - 1, width * (height - 1), width * height - 1].map(|index| {
        let pixel = &pixels.rgba()[index * 4..];
        assert!(pixel[0].abs_diff(pixel[1]) > 200, "neither red nor green: {:?}", &pixel[..4]);
        pixel[0] > pixel[1]
    })
}

#[test]
fn each_format_keeps_its_colours() {
    for file in FILES {
        let shrunk = copy_of(file).unwrap();
        assert_eq!(shrunk.copy.size, (64, 32));
        assert_eq!(red_corners(&shrunk), [true, false, true, false]);
        assert_eq!(shrunk.is_animated, file == ANIMATED_GIF);
    }
    assert_eq!(copy_of(LOSSLESS_WEBP).err(), Some(Error::Undecodable));
}

#[test]
fn grey_is_widened_to_colour() {
    assert_eq!(Pixels::new((2, 1), vec![1, 2]).unwrap().rgba(), [1, 1, 1, 255, 2, 2, 2, 255]);
    assert_eq!(Pixels::new((2, 1), vec![1, 2, 3, 4]).unwrap().rgba(), [1, 1, 1, 2, 3, 3, 3, 4]);
}

#[test]
fn every_exif_orientation_is_heeded_in_either_byte_order() {
    let marked = drawn((64, 32), |x, y| if x < 32 && y < 16 { RED } else { GREEN });
    for (orientation, corner) in (1..).zip([0, 1, 3, 2, 0, 1, 3, 2]) {
        let big = [b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0", &[orientation][..], &[0; 6]];
        let little =
            [b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0", &[orientation][..], &[0; 7]];
        for exif in [big.concat(), little.concat()] {
            let mut file = Vec::new();
            let mut encoder = jpeg_encoder::Encoder::new(&mut file, 90);
            encoder.add_exif_metadata(&exif).unwrap();
            encoder.encode(marked.rgba(), 64, 32, jpeg_encoder::ColorType::Rgba).unwrap();
            let shrunk = copy_of(&file).unwrap();
            let size = if orientation > 4 { (32, 64) } else { (64, 32) };
            assert_eq!((shrunk.original_size, shrunk.copy.size), (size, size));
            assert_eq!(red_corners(&shrunk), [0, 1, 2, 3].map(|index| index == corner));
        }
    }
}

#[test]
fn what_is_transparent_stays_so_and_tints_nothing() {
    let stripes = drawn((9001, 9), |x, _| if x % 2 == 0 { RED } else { [0, 255, 0, 0] });
    let shrunk = copy_of(&encode::png(&stripes).unwrap().bytes).unwrap();
    assert_eq!((shrunk.copy.media_type, shrunk.copy.size), ("image/png", (2000, 1)));
    // The last stripe is red, and counts for more at the edge.
    for pixel in pixels_of(&shrunk).rgba().chunks(4).take(1990) {
        assert!(pixel[0] > 250 && pixel[1] == 0 && (100..200).contains(&pixel[3]), "{pixel:?}");
    }
}

#[test]
fn a_wide_jpeg_is_decoded_to_a_fraction_of_its_size() {
    for width in [4001, 8003, 16_005] {
        let wide = drawn((width, 41), |x, _| if x < width / 2 { RED } else { GREEN });
        let shrunk = copy_of(&encode::jpeg(&wide).unwrap().bytes).unwrap();
        assert_eq!((shrunk.original_size, shrunk.copy.size.0), ((width, 41), 2000));
        assert_eq!(red_corners(&shrunk), [true, false, true, false]);
    }
}

#[test]
fn a_size_is_refused_from_the_header_alone() {
    let png_claiming = |width, height| {
        let mut file = Vec::new();
        let mut writer = png::Encoder::new(&mut file, width, height).write_header().unwrap();
        writer.write_chunk(png::chunk::IDAT, b"none").unwrap();
        drop(writer);
        copy_of(&file).err()
    };
    assert_eq!(png_claiming(8000, 4000), Some(Error::Undecodable));
    assert_eq!(png_claiming(8000, 4001), Some(Error::TooManyPixels(8000, 4001)));
    assert_eq!(png_claiming(65_535, 1), Some(Error::Undecodable));
    assert_eq!(png_claiming(65_536, 1), Some(Error::TooManyPixels(65_536, 1)));

    let patched = |file: &[u8], marker: &[u8], offset: usize, size: &[u8]| {
        let mut file = file.to_vec();
        let start = memchr::memmem::find(&file, marker).unwrap() + offset;
        file[start..][..size.len()].copy_from_slice(size);
        copy_of(&file).err()
    };
    let refusal = |side| Some(Error::TooManyPixels(side, side));
    assert_eq!(patched(PROGRESSIVE_JPEG, b"\xFF\xC2", 5, &[0x20; 4]), refusal(0x2020));
    assert_eq!(patched(CMYK_JPEG, b"\xFF\xC0", 5, &[0x40; 4]), refusal(0x4040));
    assert_eq!(patched(ANIMATED_GIF, b",\0\0\0\0", 5, &[0x20; 4]), refusal(0x2020));
    // Its canvas is still small.
    assert_eq!(patched(WEBP, b"\x9D\x01\x2A", 3, &[0x20; 4]), refusal(0x2020));
}

#[test]
fn a_file_that_is_cut_short_has_no_copy() {
    let noise = drawn((200, 200), |x, y| [(x * y) as u8, (x * x) as u8, (y * y) as u8, 255]);
    for encode in [encode::png, encode::jpeg] {
        let file = encode(&noise).unwrap().bytes;
        assert_eq!(copy_of(&file[..file.len() / 2]).err(), Some(Error::Undecodable));
    }
}

#[test]
fn a_damaged_file_gives_an_error_or_a_sound_copy() {
    seeded(300, |rng| {
        let mut file = pick(rng, &FILES).to_vec();
        let index = rng.random_range(..file.len());
        file[index] = rng.random();
        if let Ok(shrunk) = copy_of(&file) {
            assert_eq!(pixels_of(&shrunk).size(), shrunk.copy.size);
        }
    });
}

#[test]
fn nothing_is_made_past_the_deadline_or_in_too_few_bytes() {
    for file in FILES {
        let decoded = Format::of(file).unwrap().decode(file, |_| 1.0, Instant::now());
        assert_eq!(decoded.err(), Some(Error::Late));
        assert_eq!(shrink(|| Ok(file.into()), 20, later()).err(), Some(Error::NoRoom));
    }
    let unread = || panic!("it was read");
    assert_eq!(shrink(unread, 100_000, Instant::now()).err(), Some(Error::Late));
}
