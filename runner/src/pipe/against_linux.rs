//! The same operations on our pipe and on a real one, compared after each.

use std::io::{ErrorKind, PipeReader, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use rand::RngExt;

use super::*;
use crate::testing::seeded;

/// A kernel pipe, with a thread to block on its writing end.
struct Kernel {
    reader: Option<PipeReader>,
    writes: Option<mpsc::Sender<Vec<u8>>>,
    outcomes: mpsc::Receiver<std::io::Result<()>>,
    /// Set from just before a write until just after it.
    in_write: Arc<AtomicBool>,
    writer: JoinHandle<()>,
    stat: String,
}

impl Kernel {
    fn new(capacity: usize) -> Self {
        let (reader, mut end) = std::io::pipe().unwrap();
        assert_eq!(rustix::pipe::fcntl_setpipe_size(&end, capacity).unwrap(), capacity);
        let ((writes, requests), (report, outcomes)) =
            (mpsc::channel::<Vec<u8>>(), mpsc::channel());
        let (in_write, (introduce, introduced)) =
            (Arc::new(AtomicBool::new(false)), mpsc::channel());
        let flag = in_write.clone();
        let writer = thread::spawn(move || {
            introduce.send(std::fs::read_link("/proc/thread-self").unwrap()).unwrap();
            for bytes in requests {
                flag.store(true, Ordering::SeqCst);
                let outcome = end.write_all(&bytes);
                flag.store(false, Ordering::SeqCst);
                let _ = report.send(outcome);
            }
        });
        let stat = format!("/proc/{}/stat", introduced.recv().unwrap().display());
        Self { reader: Some(reader), writes: Some(writes), outcomes, in_write, writer, stat }
    }

    fn write(&self, bytes: &[u8]) {
        self.writes.as_ref().unwrap().send(bytes.into()).unwrap();
    }

    /// Waits until the write in progress has returned, or the kernel has put it to sleep (`None`).
    fn settle(&self) -> Option<std::io::Result<()>> {
        let in_write = || self.in_write.load(Ordering::SeqCst);
        loop {
            if let Ok(outcome) = self.outcomes.try_recv() {
                return Some(outcome);
            }
            if in_write()
                && std::fs::read_to_string(&self.stat).unwrap().contains(") S ")
                && in_write()
            {
                return None;
            }
            thread::yield_now();
        }
    }

    fn buffered(&self) -> usize {
        rustix::io::ioctl_fionread(self.reader.as_ref().unwrap()).unwrap() as usize
    }

    fn read(&mut self, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        self.reader.as_mut().unwrap().read_exact(&mut bytes).unwrap();
        bytes
    }
}

const CAPACITIES: [usize; 3] = [4 * KIB, 16 * KIB, 64 * KIB];
const PAGE: usize = 4 * KIB;

fn read(reader: &Reader, len: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while bytes.len() < len {
        bytes.extend(reader.read(len - bytes.len()).unwrap());
    }
    bytes
}

#[test]
fn a_writer_stalls_at_the_same_byte_and_fails_when_the_reader_closes() {
    for capacity in CAPACITIES {
        for len in [capacity - 1, capacity, capacity + 1, 3 * capacity] {
            let (mut kernel, (writer, reader)) = (Kernel::new(capacity), pipe(capacity));
            kernel.write(&vec![7; len]);
            writer.write(vec![7; len].into()).unwrap();
            let returned = kernel.settle().is_some();
            assert_eq!(
                (writer.is_ready(), writer.level().buffered),
                (Ok(returned), kernel.buffered())
            );

            kernel.reader = None;
            reader.close();
            if returned {
                kernel.write(&[7]);
            }
            assert_eq!(kernel.outcomes.recv().unwrap().unwrap_err().kind(), ErrorKind::BrokenPipe);
            assert_eq!(writer.is_ready(), Err(Closed));
        }
    }
}

#[test]
fn random_writes_and_reads_of_whole_pages_agree_up_to_end_of_file() {
    for capacity in CAPACITIES {
        seeded(20, |rng| {
            let (mut kernel, (writer, reader)) = (Kernel::new(capacity), pipe(capacity));
            let mut blocked = false;
            for step in 0.. {
                if step >= 40 && !blocked {
                    break;
                }
                let pages = kernel.buffered() / PAGE;
                if blocked || (pages > 0 && rng.random()) {
                    let len = PAGE * rng.random_range(1..=pages);
                    assert!(read(&reader, len) == kernel.read(len));
                    blocked = blocked && kernel.settle().is_none();
                } else {
                    let bytes = vec![step as u8; PAGE * rng.random_range(1..=2 * capacity / PAGE)];
                    kernel.write(&bytes);
                    writer.write(bytes.into()).unwrap();
                    blocked = kernel.settle().is_none();
                }
                assert_eq!(
                    (writer.is_ready(), writer.level().buffered),
                    (Ok(!blocked), kernel.buffered())
                );
            }
            kernel.writes = None;
            kernel.writer.join().unwrap();
            writer.close();
            let mut rest = Vec::new();
            kernel.reader.unwrap().read_to_end(&mut rest).unwrap();
            assert!(read(&reader, rest.len()) == rest);
            assert_eq!(reader.read(1), Err(Closed));
        });
    }
}

#[test]
fn linux_blocks_early_on_odd_sizes_and_we_do_not() {
    let (kernel, (writer, _reader)) = (Kernel::new(64 * KIB), pipe(64 * KIB));
    while {
        kernel.write(&[0; 1000]);
        kernel.settle().is_some()
    } {}
    while writer.is_ready() == Ok(true) {
        writer.write(vec![0; 1000].into()).unwrap();
    }
    assert_eq!((kernel.buffered(), writer.level().buffered), (64_000, 65_536));
}
