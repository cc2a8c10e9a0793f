//! Keeps held secrets out of a journal. A guest is never given one, but may meet it all the same, as
//! in a file that it is granted.

use std::collections::BTreeSet;

use memchr::memmem;

use super::entry::{Ending, Entry};

pub(super) const WHY_CUT: &str = "it came upon a secret that is held back from it";

/// A read that ends with so much of a secret is not kept, whatever the next one has.
const TELLING: usize = 8;

pub(super) struct HeldSecrets {
    spellings: Vec<Vec<u8>>,
    /// The rest of each one that an earlier entry has ended with the beginning of.
    awaited: BTreeSet<Vec<u8>>,
}

impl HeldSecrets {
    pub(super) fn new<'a>(spellings: impl Iterator<Item = &'a str>) -> Self {
        Self { spellings: spellings.map(Vec::from).collect(), awaited: BTreeSet::new() }
    }

    /// Ends `entries` before the first that has one. Returns whether it did.
    pub(super) fn cut(&mut self, entries: &mut Vec<u8>) -> bool {
        let (mut rest, mut start) = (&entries[..], 0);
        while let Some((time, _)) = Entry::take(&mut rest).filter(|_| !self.spellings.is_empty()) {
            let end = entries.len() - rest.len();
            if self.are_in(&entries[start..end]) {
                entries.truncate(start);
                Entry::End(Ending::Cut(WHY_CUT.into())).put(time, entries);
                return true;
            }
            start = end;
        }
        false
    }

    /// What a read gave is at the end of its entry.
    fn are_in(&mut self, entry: &[u8]) -> bool {
        if self.spellings.iter().chain(&self.awaited).any(|it| memmem::find(entry, it).is_some()) {
            return true;
        }
        for spelling in &self.spellings {
            match (1..spelling.len()).rfind(|len| entry.ends_with(&spelling[..*len])) {
                Some(TELLING..) => return true,
                Some(len) => _ = self.awaited.insert(spelling[len..].into()),
                None => {}
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_found_wherever_two_reads_divide_it() {
        let secret = "key-0123456789abcdef";
        for (first, second) in (0..secret.len()).map(|at| secret.split_at(at)) {
            let (mut watch, mut kept) = (HeldSecrets::new([secret].into_iter()), Vec::new());
            let is_cut = [first, "between", second].into_iter().any(|read| {
                let mut entries = Vec::new();
                Entry::Return(read.as_bytes()).put(Default::default(), &mut entries);
                let is_cut = watch.cut(&mut entries);
                kept.extend(entries);
                is_cut
            });
            let has = |part: &[u8]| memmem::find(&kept, part).is_some();
            assert!(is_cut && !secret.as_bytes().windows(TELLING).any(has), "{first}");
        }
    }
}
