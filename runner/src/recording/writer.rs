//! The thread that writes one recording.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::file::{FIRST_LINE, MAX_FRAME, Part, write_frame};
use super::folder;
use super::header::Header;
use super::held::{HeldSecrets, WHY_CUT};
use super::recorder::Recorder;
use crate::grants::Scrubber;
use crate::platform;

/// All that comes before the journal.
pub(crate) struct Preamble {
    pub header: Header,
    pub code: PathBuf,
    /// A file that never changes, and where in it the memory begins.
    pub saved_memory: Option<(File, u64)>,
    /// Finds the guest's held secrets.
    pub scrubber: Option<Scrubber>,
}

impl Recorder {
    /// An instance that never gets so far leaves no file.
    pub(crate) fn start(&self, preamble: Preamble) {
        let (recorder, writing) = (self.clone(), self.begin_writing());
        // Never joined: it may be stuck in a write for as long as the process lives.
        let spawned = std::thread::Builder::new().name("recording".into()).spawn(move || {
            run(&recorder, &preamble);
            drop(writing);
        });
        if let Err(error) = spawned {
            self.abandon(error);
        }
    }
}

fn run(recorder: &Recorder, preamble: &Preamble) {
    platform::deprioritize_thread();
    if let Err(error) = write(recorder, preamble) {
        recorder.abandon(error);
    }
}

fn write(recorder: &Recorder, preamble: &Preamble) -> io::Result<()> {
    let (guest, path) = (&preamble.header.guest, recorder.path());
    let folder = path.parent().unwrap_or(path);
    folder::prepare(folder)?;
    // Until it is to be kept, the journal is in a file with no name, which nothing can leave behind.
    let (mut file, mut is_kept, mut is_cut) =
        (folder::temporary_in(folder)?.into_file(), false, false);
    let mut held = HeldSecrets::new(preamble.scrubber.iter().flat_map(Scrubber::spellings));
    loop {
        let mut batch = recorder.next_batch(is_kept);
        if batch.is_kept && !std::mem::replace(&mut is_kept, true) {
            let mut unnamed = std::mem::replace(&mut file, preamble.create(folder, path)?);
            unnamed.rewind()?;
            io::copy(&mut unnamed, &mut file)?;
            tracing::info!(guest, "is recorded in {}", path.display());
        }
        if !is_cut {
            is_cut = held.cut(&mut batch.entries);
            write_part(&mut file, Part::Journal, &batch.entries)?;
            if is_cut {
                recorder.note_cut(WHY_CUT);
            }
        }
        if batch.is_last {
            return Ok(());
        }
    }
}

impl Preamble {
    fn create(&self, folder: &Path, path: &Path) -> io::Result<File> {
        let mut file = folder::create(folder, &self.header.guest, path)?;
        // Without the whole of this, the file would be of no use, and would only fill the disk.
        self.write(&mut file).inspect_err(|_| _ = fs::remove_file(path))?;
        Ok(file)
    }

    fn write(&self, file: &mut File) -> io::Result<()> {
        file.write_all(FIRST_LINE)?;
        let header = serde_json::to_vec(&self.header)?;
        let scrubbed = self.scrubber.as_ref().map(|scrubber| scrubber.scrub(&header));
        write_part(file, Part::Header, &scrubbed.unwrap_or(header))?;

        let is_it = |code: &Vec<u8>| format!("{:x}", Sha256::digest(code)) == self.header.sha256;
        match fs::read(&self.code).ok().filter(is_it) {
            Some(code) => write_part(file, Part::Code, &code)?,
            None => tracing::warn!(
                guest = self.header.guest,
                "is recorded without its code, since {} has changed",
                self.code.display()
            ),
        }
        if let Some((memory, start)) = &self.saved_memory {
            let (mut piece, mut done) = (vec![0; MAX_FRAME], 0);
            while let len @ 1.. = platform::files::read_at(memory, &mut piece, start + done)? {
                write_frame(file, Part::SavedMemory, &piece[..len])?;
                done += len as u64;
            }
        }
        Ok(())
    }
}

fn write_part(file: &mut File, part: Part, bytes: &[u8]) -> io::Result<()> {
    bytes.chunks(MAX_FRAME).try_for_each(|piece| write_frame(file, part, piece))
}
