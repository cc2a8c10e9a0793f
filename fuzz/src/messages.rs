//! The drain, the framer and the envelope.

use bytes::Bytes;
use serde_json::Value;

use crate::json::Json;
use crate::lines::{Drain, Fault, Frame, Framer, TRUNCATED};
use crate::protocol::{self, Id, Incoming, Message};

/// However the input is cut, the same lines come out, and none is too long. 0xFE is a long run.
pub fn drain(input: &[u8]) {
    let Some((&cut, input)) = input.split_first() else { return };
    let stream =
        input.splitn(4, |&byte| byte == 0xFE).collect::<Vec<_>>().join(&[b'x'; 65_530][..]);
    let lines = |size| {
        let (mut drain, mut lines) = (Drain::default(), Vec::new());
        stream
            .chunks(size)
            .for_each(|chunk| drain.push(chunk, |line| lines.push(line.text.into_owned())));
        drain.flush(|line| lines.push(line.text.into_owned()));
        (lines, drain.take_discarded())
    };
    let whole = lines(usize::MAX);
    assert_eq!(whole, lines(usize::from(cut) + 1 + stream.len() / 64));
    assert_eq!(whole.0.len(), stream.split_inclusive(|&byte| byte == b'\n').count());
    assert!(whole.0.iter().all(|line| line.chars().count() <= 65_536 + TRUNCATED.len()));
}

/// However the input is cut, the same frames come out, and they are what serde_json makes of it.
pub fn framer(input: &[u8]) {
    let Some((&cut, input)) = input.split_first() else { return };
    let whole = frames(input, usize::MAX);
    assert_eq!(whole, frames(input, usize::from(cut % 8) + 1));
    for (line, frame) in input.split(|&byte| byte == b'\n').zip(whole) {
        let ours = frame.map(|text| serde_json::from_slice::<Value>(&text));
        match (serde_json::from_slice::<Value>(line), ours) {
            (Ok(theirs), ours) => assert_eq!(theirs, ours.unwrap().unwrap()),
            // We repair Unicode, and leave the size of numbers and of nesting to the peer.
            (Err(_), Some(Err(error))) => assert!(
                ["out of range", "recursion"].iter().any(|it| error.to_string().contains(it)),
                "{error}"
            ),
            (Err(_), _) => {}
        }
    }
}

/// Whatever is taken as a message is written back as JSON that says the same.
pub fn envelope(input: &[u8]) {
    Id::in_tail(input);
    let mut line = Bytes::from([input, b"\n"].concat());
    let Some(frame) = Framer::new(1 << 20, None).next(&mut line) else { return };
    let sent: Option<Value> = match &frame {
        Frame::Json { json, .. } => json.parse(),
        Frame::Rejected { .. } => None,
    };
    let (key, written) = match Incoming::new(frame) {
        Incoming::Message { message: Message::Request { id, params, .. }, .. } => {
            ("id", protocol::request(&id, "m", &params))
        }
        Incoming::Message { message: Message::Response { id, answer }, .. } => (
            if answer.is_ok() { "result" } else { "error" },
            protocol::response(id.as_ref(), &answer),
        ),
        Incoming::Broken { id: Some(id), .. } | Incoming::Other { id: Some(id), .. } => {
            assert!(id.to_json().parse::<serde::de::IgnoredAny>().is_some());
            return;
        }
        _ => return,
    };
    sent.inspect(|sent| assert_eq!(written.parse::<Value>().unwrap()[key], sent[key]));
}

fn frames(input: &[u8], size: usize) -> Vec<Option<Bytes>> {
    let (mut framer, mut frames) = (Framer::new(1 << 20, None), Vec::new());
    for mut chunk in input.chunks(size).map(Bytes::copy_from_slice) {
        while !chunk.is_empty() {
            frames.extend(framer.next(&mut chunk));
        }
    }
    let text = |frame| match frame {
        Frame::Json { json, .. } => Some(json.load().unwrap()),
        Frame::Rejected { .. } => None,
    };
    frames.into_iter().chain(framer.flush()).map(text).collect()
}
