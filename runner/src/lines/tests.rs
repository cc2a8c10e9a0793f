use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use rand::RngExt;

use super::drain::MAX_LINE;
use super::*;
use crate::json::tests::{random_value, scratch};
use crate::pipe::pipe;
use crate::testing::{chunked, pick, seeded};

fn drain<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> (Vec<String>, u64) {
    let (mut drain, mut lines) = (Drain::default(), Vec::new());
    for chunk in chunks {
        drain.push(chunk, |line| lines.push(line.text.into_owned()));
    }
    drain.flush(|line| lines.push(line.text.into_owned()));
    (lines, drain.take_discarded())
}

fn frame<'a>(mut framer: Framer, chunks: impl IntoIterator<Item = &'a [u8]>) -> Vec<String> {
    let mut frames = Vec::new();
    for chunk in chunks {
        let mut chunk = bytes::Bytes::copy_from_slice(chunk);
        while !chunk.is_empty() {
            frames.extend(framer.next(&mut chunk));
        }
    }
    let show = |frame| match frame {
        Frame::Json { json, .. } => String::from_utf8(json.load().unwrap().into()).unwrap(),
        Frame::Rejected { fault, head } => format!("{fault}: {}", head.escape_ascii()),
    };
    frames.into_iter().chain(framer.flush()).map(show).collect()
}

/// The incident in miniature: through a pipe with no buffer, a write returns only once it is read.
#[test]
fn a_normal_line_follows_an_oversized_one_through_a_synchronous_pipe() {
    let (writer, reader) = pipe(0);
    let (mut drain, mut lines) = (Drain::default(), Vec::new());
    for line in ["x".repeat(200_000) + "\n", "a normal line\n".into()] {
        writer.write(line.into()).unwrap();
        while let Poll::Ready(read) = reader.poll_read(&Context::from_waker(Waker::noop()), 4096) {
            drain.push(&read.unwrap(), |line| lines.push(line.text.into_owned()));
        }
    }
    let expected = ["x".repeat(MAX_LINE) + TRUNCATED, "a normal line".into()];
    assert!(lines == expected, "stopped draining after oversized line");
    assert_eq!(drain.take_discarded(), 200_000 - MAX_LINE as u64);
}

#[test]
fn lines_are_kept_to_the_limit_exactly() {
    let full = "x".repeat(MAX_LINE);
    for ending in ["\n", "\r\n", ""] {
        assert_eq!(drain([full.as_bytes(), ending.as_bytes()]), (vec![full.clone()], 0));
        let (lines, _) = drain([full.as_bytes(), b"y", ending.as_bytes()]);
        assert_eq!(lines, [full.clone() + TRUNCATED]);
    }
}

#[test]
fn the_cut_does_not_split_a_character() {
    for lead in MAX_LINE - 3..MAX_LINE {
        let start = "x".repeat(lead);
        assert_eq!(drain([start.as_bytes(), "🦀🦀\n".as_bytes()]), (vec![start + TRUNCATED], 8));
    }
}

#[test]
fn the_drain_does_not_depend_on_chunking() {
    seeded(100, |rng| {
        let mut input = Vec::new();
        for _ in 0..rng.random_range(1..12) {
            let run = pick(rng, &[0, 5, MAX_LINE - 2, MAX_LINE, 100_000]);
            input.resize(input.len() + run, b'x');
            input
                .extend(pick::<&[u8]>(rng, &[b"\n", b"\r\n", b"\r", b"\xff\n", "語\n".as_bytes()]));
        }
        let max = pick(rng, &[3, 1000, 70_000]);
        assert!(drain(chunked(rng, &input, max)) == drain([&input[..]]));
    });
}

#[test]
fn the_framer_does_not_depend_on_chunking() {
    seeded(300, |rng| {
        let mut input = Vec::new();
        for _ in 0..rng.random_range(1..10) {
            input.extend(
                match rng.random_range(0..12) {
                    0 => "a banner".into(),
                    1 => "[".repeat(600),
                    2 => "x".repeat(70_000),
                    3 => "\u{FEFF}".to_owned() + &random_value(rng, 2),
                    _ => random_value(rng, 4),
                }
                .bytes(),
            );
            input.extend(pick::<&[u8]>(rng, &[b"\n", b"\n", b"\r\n", b"\n\n", b"\xff\n", b""]));
        }
        let (limit, max) = (pick(rng, &[100, 1 << 20]), pick(rng, &[1, 7, 5000]));
        let whole = frame(Framer::new(limit, None), [&input[..]]);
        assert_eq!(frame(Framer::new(limit, None), chunked(rng, &input, max)), whole);
    });
}

#[test]
fn a_long_message_is_refused_before_it_ends_and_the_next_is_whole() {
    assert_eq!(frame(Framer::new(7, None), [&b"[1,2,3]\n"[..]]), ["[1,2,3]"]);
    let mut framer = Framer::new(7, None);
    let refused = framer.next(&mut "[1,2,3,4".into());
    assert!(matches!(refused, Some(Frame::Rejected { fault: Fault::TooLong { limit: 7 }, .. })));
    assert_eq!(frame(framer, [&b",5]\n[6]\n"[..]]), ["[6]"]);
}

#[test]
fn a_full_disk_costs_only_the_large_message() {
    let large = format!("\"{}\"", "x".repeat(2 << 20));
    let input = format!("{large}\n[1]\n");
    let frames = frame(Framer::new(u64::MAX, Some(scratch())), input.as_bytes().chunks(65_536));
    assert!(frames == [large.as_str(), "[1]"]);

    let full = Arc::new(|| Err(std::io::ErrorKind::StorageFull.into()));
    let frames = frame(Framer::new(u64::MAX, Some(full)), input.as_bytes().chunks(65_536));
    assert!(frames[0].starts_with("could not be kept on disk (no storage space)"));
    assert_eq!(frames[1..], ["[1]"]);
}
