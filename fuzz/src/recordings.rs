//! Any file is refused, or is a recording of which an account can be given.

use crate::recording::file::{FIRST_LINE, Part, write_frame};
use crate::recording::{Entry, Past, Recording};

/// `input` is tried as the frames of a file, and as the journal within sound frames.
pub fn recording(input: &[u8]) {
    let _ = Recording::read(&[FIRST_LINE, input].concat()[..]);

    let mut file = FIRST_LINE.to_vec();
    write_frame(&mut file, Part::Header, b"{}").unwrap();
    write_frame(&mut file, Part::Journal, input).unwrap();
    let Ok(recording) = Recording::read(&file[..]) else { return };
    assert!(input.starts_with(&recording.journal));
    assert_eq!(Entry::all(&recording.journal).count(), Entry::all(input).count());

    let past = Past::of(&recording);
    for calls in 0..=past.account.conversation.calls.len() {
        for (path, state) in past.changes_at(calls) {
            assert!(past.knows(path));
            state.has_bytes(0, u64::MAX);
        }
    }
}
