//! Writes JSON text directly: a reply is mostly one long string, and this is what it costs.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

/// JSON being written. The caller keeps it valid. Hidden methods of public traits take it.
#[derive(Default)]
pub struct Text(pub(crate) Vec<u8>);

impl Text {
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

/// How many bytes at the front need no escape. Whole blocks are tested at once.
#[cfg_attr(target_arch = "wasm32", target_feature(enable = "simd128"))]
fn plain_len(bytes: &[u8]) -> usize {
    let is_special = |byte: &u8| matches!(byte, ..0x20 | b'"' | b'\\');
    let mut len = 0;
    while bytes[len..].first_chunk().is_some_and(|block| is_plain(block)) {
        len += 16;
    }
    len + bytes[len..].iter().take_while(|byte| !is_special(byte)).count()
}

#[cfg(target_arch = "wasm32")]
#[target_feature(enable = "simd128")]
fn is_plain(block: &[u8; 16]) -> bool {
    use std::arch::wasm32::{u8x16_eq, u8x16_lt, u8x16_splat, u64x2, v128_any_true, v128_or};
    let bits = u128::from_le_bytes(*block);
    let block = u64x2(bits as u64, (bits >> 64) as u64);
    let is = |byte| u8x16_eq(block, u8x16_splat(byte));
    !v128_any_true(v128_or(u8x16_lt(block, u8x16_splat(0x20)), v128_or(is(b'"'), is(b'\\'))))
}

#[cfg(not(target_arch = "wasm32"))]
fn is_plain(block: &[u8; 16]) -> bool {
    block.iter().fold(true, |plain, byte| plain & !matches!(byte, ..0x20 | b'"' | b'\\'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_character_survives_at_every_place_in_a_block() {
        for c in ('\0'..='\u{80}').chain(['語', '🦀']) {
            for before in 0..34 {
                let text = format!("{}{c}{}", "x".repeat(before), "y".repeat(17));
                let read: String =
                    serde_json::from_slice(&Text::default().string(&text).0).unwrap();
                assert_eq!(read, text);
            }
        }
    }
}
