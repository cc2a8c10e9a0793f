//! Sequences of operations on a pipe, against a queue of bytes.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Wake, Waker};

#[derive(Debug, arbitrary::Arbitrary)]
pub enum Step {
    Write(u16),
    Read(u16),
    WaitToWrite,
    WaitToRead,
    CloseWriter,
    CloseReader,
}

/// Whether somebody is waiting, and has not been woken.
#[derive(Default)]
struct Asleep(AtomicBool);

impl Wake for Asleep {
    fn wake(self: Arc<Self>) {
        self.0.store(false, SeqCst);
    }
}

pub fn pipe((size, steps): (u8, Vec<Step>)) {
    let capacity = usize::from(size).pow(2) / 4;
    let (writer, reader) = crate::pipe::pipe(capacity);
    let (mut model, mut next, mut is_ended, mut is_deserted) = (VecDeque::new(), 0u8, false, false);
    let sleepers = [(); 2].map(|()| Arc::<Asleep>::default());
    let wakers = sleepers.clone().map(Waker::from);
    for step in steps.into_iter().take(200) {
        match step {
            Step::Write(len) => {
                let bytes: Vec<u8> =
                    (0..len % 9000).map(|index| next.wrapping_add(index as u8)).collect();
                next = next.wrapping_add(77);
                assert_eq!(writer.write(bytes.clone().into()).is_ok(), !is_ended && !is_deserted);
                model.extend(bytes.into_iter().filter(|_| !is_ended && !is_deserted));
            }
            Step::Read(max) => match reader.read(max.into()) {
                Ok(bytes) => {
                    assert!(
                        bytes.len() <= max.into()
                            && (!bytes.is_empty() || max == 0 || model.is_empty())
                    );
                    assert!(model.drain(..bytes.len()).eq(bytes));
                }
                Err(_) => assert!(is_deserted || (is_ended && model.is_empty())),
            },
            Step::WaitToWrite => sleepers[0]
                .0
                .store(writer.poll_ready(&Context::from_waker(&wakers[0])).is_pending(), SeqCst),
            Step::WaitToRead => sleepers[1]
                .0
                .store(reader.poll_ready(&Context::from_waker(&wakers[1])).is_pending(), SeqCst),
            Step::CloseWriter => {
                writer.close();
                is_ended = true;
            }
            Step::CloseReader => {
                reader.close();
                model.clear();
                is_deserted = true;
            }
        }
        let (level, is_open) = (reader.level(), !is_ended && !is_deserted);
        assert_eq!((level.buffered, level.unread()), (model.len().min(capacity), model.len()));
        assert_eq!(writer.is_ready().ok(), is_open.then_some(model.len() <= capacity));
        assert!(
            !sleepers[0].0.load(SeqCst) || (is_open && model.len() > capacity),
            "the writer was not woken"
        );
        assert!(
            !sleepers[1].0.load(SeqCst) || (is_open && model.is_empty()),
            "the reader was not woken"
        );
    }
}
