use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Wake;

use rand::RngExt;

use super::*;
use crate::testing::{pick, seeded};

#[derive(Default)]
struct Task(AtomicBool);

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Task {
    fn poll<T>(self: &Arc<Self>, poll: impl FnOnce(&Context<'_>) -> Poll<T>) -> Poll<T> {
        self.0.store(false, Ordering::Relaxed);
        poll(&Context::from_waker(&self.clone().into()))
    }

    fn woken(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

fn bytes(len: usize) -> Bytes {
    vec![0; len].into()
}

#[test]
fn the_writer_is_suspended_one_byte_past_the_capacity() {
    for (_, capacity) in PROFILES {
        let (writer, reader) = pipe(capacity);
        writer.write(bytes(capacity)).unwrap();
        assert_eq!(writer.is_ready(), Ok(true));
        writer.write(bytes(2)).unwrap();
        assert_eq!(writer.level(), Level { capacity, buffered: capacity, held: 2, read: 0 });

        let task = Arc::new(Task::default());
        assert!(task.poll(|cx| writer.poll_ready(cx)).is_pending());
        reader.read(1).unwrap();
        assert!(!task.woken(), "woken with a byte still held");
        reader.read(1).unwrap();
        assert!(task.woken());
        assert_eq!(writer.is_ready(), Ok(true));
    }
}

#[test]
fn handles_share_one_bound() {
    let (first, _reader) = pipe(16);
    let second = first.clone();
    first.write(bytes(MAX_WRITE)).unwrap();
    second.write(bytes(16)).unwrap();
    assert_eq!(second.write(bytes(1)), Err(WriteError::Overrun));
    assert_eq!(first.level().held, MAX_WRITE);
}

#[test]
fn only_closing_ends_the_stream() {
    let (writer, reader) = pipe(4);
    writer.write("last words".into()).unwrap();
    drop(writer.clone());
    assert_eq!(reader.read(4).unwrap(), "last");
    writer.close();
    assert_eq!(reader.read(99).unwrap(), " words");
    assert_eq!(reader.read(99), Err(Closed));
}

#[test]
fn a_closed_reader_fails_the_write_in_progress() {
    let (writer, reader) = pipe(0);
    let task = Arc::new(Task::default());
    writer.write(bytes(1)).unwrap();
    assert!(task.poll(|cx| writer.poll_ready(cx)).is_pending());
    reader.close();
    assert!(task.woken());
    assert_eq!(task.poll(|cx| writer.poll_ready(cx)), Poll::Ready(Err(Closed)));
    assert_eq!(writer.write(bytes(1)), Err(WriteError::Closed));
}

#[test]
fn a_finished_write_is_freed_before_the_next_is_held() {
    let (writer, reader) = pipe(16);
    let first = bytes(MIB);
    writer.write(first.clone()).unwrap();
    reader.read(MIB - 8).unwrap();
    assert!(!first.is_unique());
    writer.write(bytes(MIB)).unwrap();
    assert!(first.is_unique());
}

#[test]
fn random_operations_agree_with_a_plain_queue() {
    seeded(200, |rng| {
        let capacity = pick(rng, &[0, 1, 7, 4096, 16_384]);
        let (writer, reader) = pipe(capacity);
        let (writers, readers) = ([writer.clone(), writer], [reader.clone(), reader]);
        let (writing, reading) = (Arc::new(Task::default()), Arc::new(Task::default()));
        let (mut writer_waits, mut reader_waits) = (false, false);
        let mut model = VecDeque::<u8>::new();

        for _ in 0..200 {
            let handle = rng.random_range(..2usize);
            let scale = pick(rng, &[3, 300, 9_000]);
            let size = rng.random_range(0..=scale);
            match rng.random_range(0..4) {
                0 => {
                    let data: Vec<u8> = (0..size).map(|_| rng.random()).collect();
                    model.extend(&data);
                    writers[handle].write(data.into()).unwrap();
                }
                1 => {
                    let got = readers[handle].read(size).unwrap();
                    assert!(got.len() <= size);
                    assert_eq!(got.is_empty(), size == 0 || model.is_empty());
                    assert!(model.drain(..got.len()).eq(got));
                }
                2 => {
                    writer_waits = writing.poll(|cx| writers[handle].poll_ready(cx)).is_pending();
                    assert_eq!(writer_waits, model.len() > capacity);
                }
                _ => {
                    reader_waits = reading.poll(|cx| readers[handle].poll_ready(cx)).is_pending();
                    assert_eq!(reader_waits, model.is_empty());
                }
            }
            let level = readers[0].level();
            assert_eq!((level.buffered, level.unread()), (model.len().min(capacity), model.len()));
            if writer_waits {
                assert_eq!(writing.woken(), model.len() <= capacity, "lost or false wake-up");
                writer_waits = !writing.woken();
            }
            if reader_waits {
                assert_eq!(reading.woken(), !model.is_empty(), "lost or false wake-up");
                reader_waits = !reading.woken();
            }
        }
    });
}
