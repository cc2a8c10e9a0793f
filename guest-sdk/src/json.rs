//! Writes JSON text directly: a reply is mostly one long string, and this is what it costs.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

/// From this many plain bytes on, a run is taken to be long.
const LONG: usize = 128;

/// JSON being written. The caller keeps it valid. Hidden methods of public traits take it.
#[derive(Default)]
pub struct Text(pub(crate) Vec<u8>);

impl Text {
    #[inline(always)]
    pub(crate) fn raw(&mut self, text: &str) -> &mut Self {
        self.0.extend_from_slice(text.as_bytes());
        self
    }

    pub(crate) fn value(&mut self, value: &Value) -> &mut Self {
        self.raw(&value.to_string())
    }

    pub(crate) fn base64(&mut self, bytes: &[u8]) -> &mut Self {
        self.raw("\"").raw(&BASE64_STANDARD.encode(bytes)).raw("\"")
    }

    pub(crate) fn string(&mut self, text: &str) -> &mut Self {
        // With room for the end of the message too, which would otherwise double the buffer.
        self.0.reserve(text.len() + 128);
        self.0.push(b'"');
        let mut rest = text.as_bytes();
        loop {
            let (plain, after) = rest.split_at(plain_len(rest));
            self.0.extend_from_slice(plain);
            let Some((&byte, after)) = after.split_first() else { return self.raw("\"") };
            let hex = |digit: u8| b"0123456789abcdef"[usize::from(digit)];
            match byte {
                b'"' | b'\\' => self.0.extend([b'\\', byte]),
                b'\n' => self.0.extend(br"\n"),
                b'\r' => self.0.extend(br"\r"),
                b'\t' => self.0.extend(br"\t"),
                _ => self.0.extend([b'\\', b'u', b'0', b'0', hex(byte >> 4), hex(byte & 15)]),
            }
            rest = after;
        }
    }

    pub(crate) fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(T, &mut Self),
    ) -> &mut Self {
        self.raw("[");
        for (index, item) in items.into_iter().enumerate() {
            write(item, self.raw(if index == 0 { "" } else { "," }));
        }
        self.raw("]")
    }
}

/// How many bytes at the front stand for themselves in a string. Whole blocks are tested at once.
#[cfg_attr(target_arch = "wasm32", target_feature(enable = "simd128"))]
pub(crate) fn plain_len(bytes: &[u8]) -> usize {
    let mut len = 0;
    while let Some(block) = bytes[len..].first_chunk() {
        match special(block) {
            0 if len == LONG => len += 16 + plain_blocks(&bytes[len + 16..]),
            0 => len += 16,
            found => return len + found.trailing_zeros() as usize,
        }
    }
    while bytes.get(len).is_some_and(|byte| !is_special(*byte)) {
        len += 1;
    }
    len
}

/// The same in larger steps, for a run that has turned out to be long.
#[cfg_attr(target_arch = "wasm32", target_feature(enable = "simd128"))]
fn plain_blocks(bytes: &[u8]) -> usize {
    let mut len = 0;
    for blocks in bytes.as_chunks::<16>().0.as_chunks::<8>().0 {
        if blocks.iter().fold(0, |found, block| found | special(block)) != 0 {
            break;
        }
        len += size_of_val(blocks);
    }
    len
}

fn is_special(byte: u8) -> bool {
    matches!(byte, ..0x20 | b'"' | b'\\')
}

/// A bit for each byte that [`is_special`].
#[cfg(target_arch = "wasm32")]
#[target_feature(enable = "simd128")]
fn special(block: &[u8; 16]) -> u16 {
    use std::arch::wasm32::{u8x16_bitmask, u8x16_eq, u8x16_lt, u8x16_splat, u64x2, v128_or};
    let bits = u128::from_le_bytes(*block);
    let block = u64x2(bits as u64, (bits >> 64) as u64);
    let is = |byte| u8x16_eq(block, u8x16_splat(byte));
    u8x16_bitmask(v128_or(u8x16_lt(block, u8x16_splat(0x20)), v128_or(is(b'"'), is(b'\\'))))
}

#[cfg(not(target_arch = "wasm32"))]
fn special(block: &[u8; 16]) -> u16 {
    block.iter().rfold(0, |bits, byte| bits << 1 | u16::from(is_special(*byte)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_character_survives_at_every_place_in_a_block() {
        for c in ('\0'..='\u{80}').chain(['語', '🦀']) {
            for before in (0..34).chain(140..150).chain(265..290) {
                let text = format!(
                    "{}{c}{}",
                    "x".repeat(before),
                    "y".repeat(if before < LONG { 17 } else { 200 })
                );
                let read: String =
                    serde_json::from_slice(&Text::default().string(&text).0).unwrap();
                assert_eq!(read, text);
            }
        }
    }
}
