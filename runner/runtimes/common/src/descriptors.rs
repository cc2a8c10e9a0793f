//! Open files, by their numbers. An engine may give numbers to its pipes and sockets too.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::Outcome;
use crate::files::{File, OpenFlags};

/// Those below it are the standard streams.
const FIRST: usize = 3;

/// Well short of the runner's limit on handles, at which the guest would be stopped.
const MAX_OPEN: usize = 900;

/// The most that the runner reads at a time, and well within what it writes.
const MAX_READ: usize = 1 << 20;
const MAX_WRITE: usize = 16 << 20;

thread_local! {
    static OPEN: RefCell<Vec<Option<Entry>>> = const { RefCell::new(Vec::new()) };
}

/// An [`OpenFile`], or whatever else the engine has put there.
pub type Entry = Rc<dyn Any>;

pub struct OpenFile {
    pub file: File,
    pub flags: Cell<OpenFlags>,
}

/// `path` is absolute. It gets the lowest number that is free.
pub fn open(path: &[u8], flags: OpenFlags, mode: u32) -> Outcome<i32> {
    add(|| Ok(Rc::new(OpenFile::open(path, flags, mode)?)))
}

/// The two share their position and their locks.
pub fn duplicate(number: i32) -> Outcome<i32> {
    let entry = entry(number)?;
    add(|| Ok(entry))
}

pub fn get(number: i32) -> Outcome<Rc<OpenFile>> {
    entry(number)?.downcast().map_err(|_| libc::EBADF)
}

pub fn entry(number: i32) -> Outcome<Entry> {
    OPEN.with_borrow(|open| open.get(index_of(number)?)?.clone()).ok_or(libc::EBADF)
}

/// `open` is called only if there is a number for it.
pub fn add(open: impl FnOnce() -> Outcome<Entry>) -> Outcome<i32> {
    let free = OPEN.with_borrow(|all| {
        (FIRST..FIRST + MAX_OPEN).find(|&index| all.get(index).is_none_or(Option::is_none))
    });
    let number = free.ok_or(libc::EMFILE)? as i32;
    put(number, open()?)?;
    Ok(number)
}

/// Closes whatever had that number.
pub fn put(number: i32, entry: Entry) -> Outcome<()> {
    let index = index_of(number).ok_or(libc::EBADF)?;
    OPEN.with_borrow_mut(|all| {
        all.resize(all.len().max(index + 1), None);
        all[index].replace(entry)
    });
    Ok(())
}

pub fn close(number: i32) -> Outcome<()> {
    OPEN.with_borrow_mut(|open| open.get_mut(index_of(number)?)?.take())
        .map(drop)
        .ok_or(libc::EBADF)
}

/// Closes every file, for a memory that is to be saved: a handle means nothing to another instance.
pub fn close_all() {
    OPEN.with_borrow_mut(|all| {
        for slot in all {
            slot.take_if(|entry| entry.is::<OpenFile>());
        }
    });
}

impl OpenFile {
    /// For a file that needs no number.
    pub fn open(path: &[u8], flags: OpenFlags, mode: u32) -> Outcome<Self> {
        Ok(Self { file: File::open(path, flags, mode)?, flags: flags.into() })
    }

    /// Gives `take` up to `length` bytes in pieces, and returns how many. As with a system call, a
    /// plain file gives fewer only at its end. With an offset, the position stays as it is.
    pub fn read(
        &self,
        length: usize,
        offset: Option<u64>,
        mut take: impl FnMut(Vec<u8>),
    ) -> Outcome<usize> {
        let mut done = 0;
        loop {
            let wanted = MAX_READ.min(length - done);
            let piece = match self.file.read(wanted as u32, offset.map(|start| start + done as u64))
            {
                Err(_) if done > 0 => return Ok(done),
                piece => piece?,
            };
            done += piece.len();
            let is_last = piece.len() < wanted || done == length;
            take(piece);
            if is_last {
                return Ok(done);
            }
        }
    }

    pub fn read_up_to(&self, length: usize, offset: Option<u64>) -> Outcome<Vec<u8>> {
        let mut content = Vec::new();
        self.read(length, offset, |piece| {
            if content.is_empty() { content = piece } else { content.extend(piece) }
        })?;
        Ok(content)
    }

    pub fn read_to_end(&self) -> Outcome<Vec<u8>> {
        // The runner sets aside as much as is asked for, so the size is worth knowing.
        let size = usize::try_from(self.file.status()?.size).map_err(|_| libc::EFBIG)?;
        let mut content = self.read_up_to(size.saturating_add(1), None)?;
        // It may have grown since, a pipe or a file in /proc gives no size, and a read that stopped
        // short at an error must now give that error.
        let mut has_more = content.len() != size;
        while has_more {
            let piece = self.read_up_to(MAX_READ, None)?;
            has_more = !piece.is_empty();
            content.extend(piece);
        }
        Ok(content)
    }

    /// Writes all of `bytes`, or fails. With an offset, the position stays as it is.
    pub fn write_all(&self, bytes: &[u8], offset: Option<u64>) -> Outcome<()> {
        let mut done = 0;
        loop {
            let piece = &bytes[done..bytes.len().min(done + MAX_WRITE)];
            done += self.file.write(piece, offset.map(|start| start + done as u64))? as usize;
            if done == bytes.len() {
                return Ok(());
            }
        }
    }
}

fn index_of(number: i32) -> Option<usize> {
    number.try_into().ok().filter(|&index| index < FIRST + MAX_OPEN)
}
