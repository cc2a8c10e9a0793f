//! A recording's file: its first line, and then frames. `docs/formats.md` describes it.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use sha2::{Digest, Sha256};

use super::entry::{Ending, Entry};
use super::header::Header;
use crate::units::{MIB, Size};

pub(crate) const FIRST_LINE: &[u8] = b"runner-recording-v1\n";
const ANY_VERSION: &[u8] = b"runner-recording-v";

/// The most that one frame holds, before it is compressed.
pub(super) const MAX_FRAME: usize = MIB;

/// Each part is held in memory. The others are a guest's code and its saved memory.
pub(crate) const MAX_JOURNAL: u64 = 512 * MIB as u64;
const MAX_IN_ALL: u64 = 2 * MAX_JOURNAL;

const MAX_VARIABLES: usize = 4096;

/// What a frame is a piece of.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    Header,
    Code,
    SavedMemory,
    Journal,
}

/// A file that has been read, and found sound.
pub(crate) struct Recording {
    pub header: Header,
    /// Empty if the guest's file had changed by the time that it was recorded.
    pub code: Vec<u8>,
    pub saved_memory: Vec<u8>,
    /// Whole entries only.
    pub journal: Vec<u8>,
    pub ending: Ending,
}

/// It prints as the end of the sentence "the file ...".
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("cannot be read: {0}")]
    Unreadable(#[from] io::Error),
    #[error("is not a recording; `--record DIR` makes those")]
    NotARecording,
    #[error("is in a format that this release does not know; upgrade the runner")]
    OtherVersion,
    #[error("is damaged: {0}")]
    Damaged(String),
    #[error("holds more than the limit of {}", Size(MAX_IN_ALL))]
    TooLarge,
    #[error("is cut short before the guest's first step; copy it again")]
    CutShort,
}

/// `piece` is at most [`MAX_FRAME`] long.
pub(crate) fn write_frame(out: &mut impl Write, part: Part, piece: &[u8]) -> io::Result<()> {
    let mut encoder = ZlibEncoder::new(vec![0; 8], Compression::fast());
    encoder.write_all(&[part as u8])?;
    encoder.write_all(piece)?;
    let mut frame = encoder.finish()?;
    // A length that was damaged would otherwise pass for a file that was cut.
    let len = frame.len() as u32 - 8;
    frame[..8].copy_from_slice([len.to_le_bytes(), (!len).to_le_bytes()].as_flattened());
    out.write_all(&frame)
}

impl Recording {
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        // Opening a FIFO would wait for ever.
        if !fs::metadata(path)?.is_file() {
            return Err(Error::NotARecording);
        }
        Self::read(BufReader::new(fs::File::open(path)?))
    }

    pub(crate) fn read(mut file: impl BufRead) -> Result<Self, Error> {
        let mut line = Vec::new();
        (&mut file).take(64).read_until(b'\n', &mut line)?;
        if line.strip_suffix(b"\r\n") == FIRST_LINE.strip_suffix(b"\n") {
            return Err(Error::Damaged("its line ends were changed, as if it were text".into()));
        } else if line != FIRST_LINE {
            let is_ours = line.starts_with(ANY_VERSION);
            return Err(if is_ours { Error::OtherVersion } else { Error::NotARecording });
        }
        let [header, code, saved_memory, mut journal] = read_parts(file)?;
        if journal.is_empty() {
            return Err(Error::CutShort);
        }
        let header: Header = serde_json::from_slice(&header[..header.len().min(4 * MIB)])
            .map_err(|error| Error::Damaged(format!("its header is not sound: {error}")))?;
        if header.variables.len().max(header.secrets.len()) > MAX_VARIABLES {
            return Err(Error::Damaged(format!("it has over {MAX_VARIABLES} variables")));
        } else if !code.is_empty() && format!("{:x}", Sha256::digest(&code)) != header.sha256 {
            return Err(Error::Damaged("its code is not the code that it names".into()));
        } else if saved_memory.len() != header.saved_memory {
            return Err(Error::Damaged("its saved memory is not whole".into()));
        }
        let ending = keep_whole_entries(&mut journal)?;
        Ok(Self { header, code, saved_memory, journal, ending })
    }
}

/// A last frame that is not whole is passed over, since a runner may be killed at any moment.
fn read_parts(mut file: impl Read) -> Result<[Vec<u8>; 4], Error> {
    let (mut parts, mut total, mut offset) = (<[Vec<u8>; 4]>::default(), 0, FIRST_LINE.len());
    let mut take = |len: usize| {
        let mut bytes = Vec::new();
        (&mut file).take(len as u64).read_to_end(&mut bytes)?;
        io::Result::Ok(Some(bytes).filter(|bytes| bytes.len() == len))
    };
    while let Some(head) = take(8)? {
        let damaged = || Error::Damaged(format!("the frame at byte {offset} is not sound"));
        let [len, check] = [0, 1].map(|index| u32::from_le_bytes(head.as_chunks().0[index]));
        if len != !check || len as usize > 2 * MAX_FRAME {
            return Err(damaged());
        }
        let Some(frame) = take(len as usize)? else { break };
        let mut piece = Vec::new();
        let mut decoder = ZlibDecoder::new(&frame[..]).take(MAX_FRAME as u64 + 2);
        decoder.read_to_end(&mut piece).map_err(|_| damaged())?;
        let (part, piece) = piece.split_first().ok_or_else(damaged)?;
        let part = parts.get_mut(usize::from(*part)).filter(|_| piece.len() <= MAX_FRAME);
        part.ok_or_else(damaged)?.extend_from_slice(piece);
        // Even an empty frame takes time.
        total += piece.len().max(64) as u64;
        if total > MAX_IN_ALL {
            return Err(Error::TooLarge);
        }
        offset += head.len() + frame.len();
    }
    Ok(parts)
}

fn keep_whole_entries(journal: &mut Vec<u8>) -> Result<Ending, Error> {
    let (mut rest, mut whole, mut ending) = (&journal[..], 0, None);
    while let Some((_, entry)) = Entry::take(&mut rest) {
        whole = journal.len() - rest.len();
        match (entry, &ending) {
            (Entry::End(end), None) => ending = Some(end),
            (Entry::Fact(_), _) | (_, None) => {}
            (_, Some(_)) => return Err(Error::Damaged("it goes on after its end".into())),
        }
    }
    journal.truncate(whole);
    let why =
        "the runner was killed or is still running, its disk was full, or the file is not whole";
    Ok(ending.unwrap_or(Ending::Cut(why.into())))
}
