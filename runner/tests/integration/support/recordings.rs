//! Finds recordings, and replays them in a home folder that has nothing else.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Ran, Setup, Value, files};

pub(crate) const RECORD: &str = "--record=recordings";

impl Setup {
    pub(crate) fn recordings(&self) -> Vec<PathBuf> {
        let folder = self.path("recordings");
        if folder.exists() { files(&folder, "runner-recording") } else { Vec::new() }
    }

    pub(crate) fn only_recording(&self) -> PathBuf {
        let [only] = &self.recordings()[..] else { panic!("there is not one recording") };
        only.clone()
    }

    /// It has none of this setup's flags.
    pub(crate) fn replay(&self, recording: &Path, flags: &[&str]) -> Ran {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_runner"));
        command.arg("replay").arg(recording).args(flags).arg("--cache-dir").arg(self.path("cache"));
        command.arg("--data-dir").arg(self.data_dir());
        Ran::of(&mut self.at_home(command))
    }

    /// The results of a replay that must be exact.
    pub(crate) fn replayed_results(&self, recording: &Path) -> Vec<Value> {
        let story: Value = self.replay(recording, &["--json"]).ok().parse().unwrap();
        story["calls"].as_array().unwrap().iter().map(|call| call["result"].clone()).collect()
    }
}

/// Each frame of a recording, unpacked. Its first byte says what it is a piece of.
pub(crate) fn frames_of(recording: &Path) -> Vec<Vec<u8>> {
    let file = fs::read(recording).unwrap();
    let (mut rest, mut frames) = (file.strip_prefix(b"runner-recording-v1\n").unwrap(), Vec::new());
    while let Some(head) = rest.split_off(..8) {
        let len = u32::from_le_bytes(head[..4].try_into().unwrap()) as usize;
        let mut frame = Vec::new();
        std::io::copy(
            &mut flate2::read::ZlibDecoder::new(rest.split_off(..len).unwrap()),
            &mut frame,
        )
        .unwrap();
        frames.push(frame);
    }
    frames
}

pub(crate) fn file_of(frames: &[Vec<u8>]) -> Vec<u8> {
    let mut file = b"runner-recording-v1\n".to_vec();
    for frame in frames {
        let mut packed = Vec::new();
        let mut encoder = flate2::read::ZlibEncoder::new(&frame[..], flate2::Compression::fast());
        std::io::copy(&mut encoder, &mut packed).unwrap();
        let len = packed.len() as u32;
        file.extend([&len.to_le_bytes()[..], &(!len).to_le_bytes(), &packed].concat());
    }
    file
}
