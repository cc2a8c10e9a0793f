//! Checks JSON text as it arrives, in pieces of any size, and repairs its Unicode.

use std::mem;

/// How deeply arrays and objects may nest.
pub(crate) const MAX_DEPTH: usize = 512;

/// How much of a long string is tested at once.
const BLOCK: usize = 64;

const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();
const REPLACEMENT: &[u8] = "\u{FFFD}".as_bytes();

/// Copies one JSON value to an output, refusing anything else.
///
/// What comes out is valid Unicode on one line: bytes that are not UTF-8 and escapes of lone
/// surrogates become U+FFFD, carriage returns between tokens become spaces, and a byte order mark
/// or white space in front is dropped.
#[derive(Default)]
pub(crate) struct Validator {
    state: State,
    /// The closing bracket of each container we are inside.
    open: Vec<u8>,
    /// The start of a token that the input ended within: at most 11 bytes.
    carry: Vec<u8>,
    /// Input consumed, `carry` not included.
    offset: u64,
    repaired: bool,
}

/// What is wrong with the text, and the offset of the byte at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Invalid {
    Syntax(u64),
    TooDeep(u64),
}

/// What may come next.
#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Start,
    Value,
    ValueOrClose,
    Key,
    KeyOrClose,
    Colon,
    CommaOrClose,
    InString {
        is_key: bool,
    },
    InNumber(Number),
}

/// The part of a number that was read last.
#[derive(Clone, Copy, PartialEq)]
enum Number {
    Minus,
    Zero,
    Integer,
    Point,
    Fraction,
    E,
    ExponentSign,
    Exponent,
}

/// What to do with the front of the input.
enum Step {
    Keep(usize),
    Replace(usize, &'static [u8]),
    NeedMore,
}

/// What a backslash begins.
#[derive(PartialEq)]
pub(super) enum Escape {
    /// A character, and the length of its spelling.
    Char(char, usize),
    LoneSurrogate,
    Incomplete,
    Invalid,
}

impl Validator {
    pub(crate) fn push(&mut self, mut input: &[u8], out: &mut Vec<u8>) -> Result<(), Invalid> {
        out.reserve(input.len());
        while !self.carry.is_empty()
            && let Some((&byte, rest)) = input.split_first()
        {
            let mut token = mem::take(&mut self.carry);
            token.push(byte);
            self.scan(&token, out)?;
            input = rest;
        }
        self.scan(input, out)
    }

    /// Checks that the value is complete, and tells whether its Unicode needed repair.
    pub(crate) fn finish(&self) -> Result<bool, Invalid> {
        let ended = match self.state {
            State::InNumber(number) => number.can_end(),
            state => state == State::CommaOrClose,
        };
        if ended && self.open.is_empty() && self.carry.is_empty() {
            return Ok(self.repaired);
        }
        Err(Invalid::Syntax(self.offset))
    }

    /// Makes it ready for another value.
    pub(crate) fn reset(&mut self) {
        (self.state, self.offset, self.repaired) = (State::Start, 0, false);
        self.open.clear();
        self.carry.clear();
    }

    fn scan(&mut self, input: &[u8], out: &mut Vec<u8>) -> Result<(), Invalid> {
        let (mut copied, mut at) = (0, 0);
        while at < input.len() {
            let len = match self.step(&input[at..])? {
                Step::Keep(len) => len,
                Step::Replace(len, with) => {
                    out.extend_from_slice(&input[copied..at]);
                    out.extend_from_slice(with);
                    self.repaired |= with == REPLACEMENT;
                    copied = at + len;
                    len
                }
                Step::NeedMore => {
                    self.carry.extend_from_slice(&input[at..]);
                    break;
                }
            };
            at += len;
            self.offset += len as u64;
        }
        out.extend_from_slice(&input[copied..at]);
        Ok(())
    }

    fn step(&mut self, input: &[u8]) -> Result<Step, Invalid> {
        use State::*;
        let (byte, closer) = (input[0], || self.open.last().copied());
        self.state = match (self.state, byte) {
            (InString { is_key }, b' '..=b'[' | b']'..0x80) => {
                return Ok(self.plain_run(input, 0, is_key));
            }
            (InString { .. }, _) => return self.within_string(input),
            (InNumber(number), _) => match number.next(byte) {
                Some(next) => InNumber(next),
                None if number.can_end() => {
                    self.state = CommaOrClose;
                    return Ok(Step::Keep(0));
                }
                None => return Err(Invalid::Syntax(self.offset)),
            },
            (Start, b' ' | b'\t' | b'\r') => return Ok(Step::Replace(1, b"")),
            (Start, 0xEF) => {
                let whole = self.starts_with(input, BYTE_ORDER_MARK)?;
                return Ok(if whole { Step::Replace(3, b"") } else { Step::NeedMore });
            }
            (_, b'\r') => return Ok(Step::Replace(1, b" ")),
            (state, b' ' | b'\t') => state,
            (ValueOrClose | KeyOrClose | CommaOrClose, _) if Some(byte) == closer() => {
                self.open.pop();
                CommaOrClose
            }
            (Start | Value | ValueOrClose, _) => return self.begin_value(input),
            (Key | KeyOrClose, b'"') => return Ok(self.plain_run(input, 1, true)),
            (Colon, b':') => Value,
            (CommaOrClose, b',') if closer() == Some(b'}') => Key,
            (CommaOrClose, b',') if closer() == Some(b']') => Value,
            _ => return Err(Invalid::Syntax(self.offset)),
        };
        Ok(Step::Keep(1))
    }

    fn begin_value(&mut self, input: &[u8]) -> Result<Step, Invalid> {
        self.state = match input[0] {
            b'{' | b'[' if self.open.len() == MAX_DEPTH => {
                return Err(Invalid::TooDeep(self.offset));
            }
            b'{' => {
                self.open.push(b'}');
                State::KeyOrClose
            }
            b'[' => {
                self.open.push(b']');
                State::ValueOrClose
            }
            b'"' => return Ok(self.plain_run(input, 1, false)),
            b'-' => State::InNumber(Number::Minus),
            b'0' => State::InNumber(Number::Zero),
            b'1'..=b'9' => State::InNumber(Number::Integer),
            b't' => return self.word(input, b"true"),
            b'f' => return self.word(input, b"false"),
            _ => return self.word(input, b"null"),
        };
        Ok(Step::Keep(1))
    }

    fn word(&mut self, input: &[u8], word: &[u8]) -> Result<Step, Invalid> {
        if !self.starts_with(input, word)? {
            return Ok(Step::NeedMore);
        }
        self.state = State::CommaOrClose;
        Ok(Step::Keep(word.len()))
    }

    /// `false` if `input` is too short to tell.
    fn starts_with(&self, input: &[u8], word: &[u8]) -> Result<bool, Invalid> {
        if input.iter().zip(word).any(|(a, b)| a != b) {
            return Err(Invalid::Syntax(self.offset));
        }
        Ok(input.len() >= word.len())
    }

    /// Takes the plain part of a string that begins at `from`. If a quote ends that, it takes the quote
    /// too, and a key's colon.
    #[inline(always)]
    fn plain_run(&mut self, input: &[u8], from: usize, is_key: bool) -> Step {
        let len = from + plain_ascii(&input[from..]);
        let (state, ending) = match (&input[len..], is_key) {
            ([b'"', b':', ..], true) => (State::Value, 2),
            ([b'"', ..], true) => (State::Colon, 1),
            ([b'"', ..], false) => (State::CommaOrClose, 1),
            _ => (State::InString { is_key }, 0),
        };
        self.state = state;
        Step::Keep(len + ending)
    }

    /// For a byte that is not plain.
    fn within_string(&self, input: &[u8]) -> Result<Step, Invalid> {
        Ok(match input[0] {
            b'\\' => match unescape(input) {
                Escape::Char(_, len) => Step::Keep(len),
                Escape::LoneSurrogate => Step::Replace(6, REPLACEMENT),
                Escape::Incomplete => Step::NeedMore,
                Escape::Invalid => return Err(Invalid::Syntax(self.offset)),
            },
            ..0x80 => return Err(Invalid::Syntax(self.offset)),
            0x80.. => {
                // A short run, so that a long stretch of bad bytes is not looked over many times.
                let run = input.iter().take(64).take_while(|byte| !byte.is_ascii()).count();
                match str::from_utf8(&input[..run]) {
                    Ok(_) => Step::Keep(run),
                    Err(error) if error.valid_up_to() > 0 => Step::Keep(error.valid_up_to()),
                    Err(error) => match error.error_len() {
                        None if run == input.len() => Step::NeedMore,
                        len => Step::Replace(len.unwrap_or(run), REPLACEMENT),
                    },
                }
            }
        })
    }
}

impl Number {
    fn next(self, byte: u8) -> Option<Self> {
        use Number::*;
        Some(match (self, byte) {
            (Minus, b'0') => Zero,
            (Minus | Integer, b'0'..=b'9') => Integer,
            (Zero | Integer, b'.') => Point,
            (Point | Fraction, b'0'..=b'9') => Fraction,
            (Zero | Integer | Fraction, b'e' | b'E') => E,
            (E, b'+' | b'-') => ExponentSign,
            (E | ExponentSign | Exponent, b'0'..=b'9') => Exponent,
            _ => return None,
        })
    }

    fn can_end(self) -> bool {
        matches!(self, Self::Zero | Self::Integer | Self::Fraction | Self::Exponent)
    }
}

/// Reads the escape whose backslash is the first byte of `input`.
pub(super) fn unescape(input: &[u8]) -> Escape {
    let c = match input.get(1) {
        None => return Escape::Incomplete,
        Some(b'u') => return unescape_unicode(input).unwrap_or_else(|otherwise| otherwise),
        Some(&byte @ (b'"' | b'\\' | b'/')) => byte as char,
        Some(b'b') => '\x08',
        Some(b'f') => '\x0C',
        Some(b'n') => '\n',
        Some(b'r') => '\r',
        Some(b't') => '\t',
        Some(_) => return Escape::Invalid,
    };
    Escape::Char(c, 2)
}

fn unescape_unicode(input: &[u8]) -> Result<Escape, Escape> {
    let first = code_unit(input)?;
    if let Some(c) = char::from_u32(first.into()) {
        return Ok(Escape::Char(c, 6));
    }
    let pair = match code_unit(&input[6..]) {
        Ok(second) => char::decode_utf16([first, second]).next().and_then(Result::ok),
        Err(Escape::Incomplete) => return Err(Escape::Incomplete),
        Err(_) => None,
    };
    Ok(pair.map_or(Escape::LoneSurrogate, |c| Escape::Char(c, 12)))
}

/// Reads `\uXXXX`.
fn code_unit(input: &[u8]) -> Result<u16, Escape> {
    (0..6).try_fold(0, |unit, index| match (index, *input.get(index).ok_or(Escape::Incomplete)?) {
        (0, b'\\') | (1, b'u') => Ok(0),
        (2.., digit) => Ok(unit << 4 | (digit as char).to_digit(16).ok_or(Escape::Invalid)? as u16),
        _ => Err(Escape::Invalid),
    })
}

/// How many bytes at the front stand for themselves in a string, looking at eight at a time.
#[inline(always)]
fn plain_ascii(input: &[u8]) -> usize {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    let mut at = 0;
    while let Some(&word) = input[at..].first_chunk::<8>() {
        let word = u64::from_le_bytes(word);
        // Each term sets the top bit of the first byte of its kind. A borrow may mark later bytes
        // too, but never earlier ones.
        let control = word.wrapping_sub(ONES * 0x20);
        let quote = (word ^ (ONES * b'"' as u64)).wrapping_sub(ONES);
        let backslash = (word ^ (ONES * b'\\' as u64)).wrapping_sub(ONES);
        let special = (word | control | quote | backslash) & (ONES * 0x80);
        if special != 0 {
            return at + special.trailing_zeros() as usize / 8;
        }
        at += 8;
        if at == BLOCK {
            at += plain_blocks(&input[at..]);
        }
    }
    at + input[at..].iter().take_while(|&&byte| is_plain(byte)).count()
}

/// The same in whole blocks, for a run that has turned out to be long. A block is tested with no
/// branch, so that the compiler uses vectors.
#[inline(never)]
fn plain_blocks(input: &[u8]) -> usize {
    let is_all_plain =
        |block: &&[u8; BLOCK]| block.iter().fold(true, |all, &byte| all & is_plain(byte));
    BLOCK * input.as_chunks().0.iter().take_while(is_all_plain).count()
}

fn is_plain(byte: u8) -> bool {
    (byte.cast_signed() >= 0x20) & (byte != b'"') & (byte != b'\\')
}
