//! The MCP messages and the log that a journal's standard streams amount to.

use std::collections::HashMap;
use std::time::Duration;

use bytes::Bytes;

use super::entry::Entry;
use super::wire::{Wire, take_bytes};
use crate::json::Json;
use crate::lines::{Drain, Framer};
use crate::protocol::{Answer, Id, Incoming, Message, Params, meta};

/// Of calls, of answers to questions, and of lines of the log. Any more are passed over.
const MAX_ITEMS: usize = 500_000;

const STDIN: usize = 0;
const STDOUT: usize = 1;
const STDERR: usize = 2;

/// The requests that are a guest's work, and not part of getting to know it.
const CALLS: [&str; 4] = ["tools/call", "prompts/get", "resources/read", "completion/complete"];

#[derive(Default)]
pub(crate) struct Conversation {
    pub calls: Vec<Call>,
    /// What it logged before its first call.
    pub first_log: Vec<String>,
    /// What its client said that it can do.
    pub capabilities: Option<Json>,
    /// The method of each question that it asked its client, with the answer.
    pub answers: Vec<(String, Answer)>,
    /// When bytes moved on stdin, stdout and stderr. Each millisecond is there at most once.
    pub traffic: [Vec<Duration>; 3],
    /// Which stream each of a component's handles is.
    streams: HashMap<u32, usize>,
    framers: [Option<Framer>; 2],
    drain: Drain,
    line_count: usize,
    /// The index of each call that has yet to be answered.
    open_calls: HashMap<Id, usize>,
    open_questions: HashMap<Id, String>,
}

pub(crate) struct Call {
    pub method: &'static str,
    pub params: Params,
    pub began: Duration,
    pub answer: Option<(Duration, Answer)>,
    pub is_cancelled: bool,
    /// From when it was read until the next one was.
    pub log: Vec<String>,
}

impl Conversation {
    /// `call` is the entry before `entry`, leaving facts aside.
    pub(super) fn follow(&mut self, time: Duration, call: Option<&Entry<'_>>, entry: &Entry<'_>) {
        // What cannot be read moved no bytes.
        let _ = match (call, entry) {
            (_, Entry::Call { function, arguments }) => self.follow_call(time, function, arguments),
            (Some(Entry::Call { function, arguments }), Entry::Return(result)) => {
                self.follow_return(time, function, arguments, result)
            }
            _ => None,
        };
    }

    /// `unreturned` is the call to the host that the guest was in at the end.
    pub(super) fn finish(&mut self, time: Duration, unreturned: Option<&Entry<'_>>) {
        if let Some(Entry::Call { function: "preview1.fd_write", arguments }) = unreturned {
            self.follow_write(time, arguments, usize::MAX);
        }
        let log = self.calls.last_mut().map_or(&mut self.first_log, |call| &mut call.log);
        self.drain.flush(|line| log.push(line.text.into_owned()));
    }

    /// The runner may have had a reply, and stopped the guest, before the write of it returned.
    fn follow_call(&mut self, time: Duration, function: &str, mut arguments: &[u8]) -> Option<()> {
        let stream = match function {
            "output-stream.write" | "output-stream.blocking_write_and_flush" => {
                *self.streams.get(&u32::take(&mut arguments)?)?
            }
            "input-stream.drop" | "output-stream.drop" => {
                return self.streams.remove(&u32::take(&mut arguments)?).map(drop);
            }
            _ => return None,
        };
        self.carry(time, stream, take_bytes(&mut arguments)?)
    }

    fn follow_return(
        &mut self,
        time: Duration,
        function: &str,
        mut arguments: &[u8],
        mut result: &[u8],
    ) -> Option<()> {
        bool::take(&mut result).filter(|is_error| !is_error)?;
        let stream = match function {
            "stdin.get_stdin" => STDIN,
            "stdout.get_stdout" => STDOUT,
            "stderr.get_stderr" => STDERR,
            "input-stream.read" | "input-stream.blocking_read" => {
                self.streams.get(&u32::take(&mut arguments)?).filter(|it| **it == STDIN)?;
                return self.carry(time, STDIN, take_bytes(&mut result)?);
            }
            "preview1.fd_write" => {
                return self.follow_write(time, arguments, usize::take(&mut result)?);
            }
            "preview1.fd_read" if usize::take(&mut arguments)? == STDIN => {
                let (_, pieces): (u32, Vec<(u32, Vec<u8>)>) = Wire::take(&mut result)?;
                return pieces.iter().try_for_each(|(_, bytes)| self.carry(time, STDIN, bytes));
            }
            _ => return None,
        };
        let handle = u32::take(&mut result).filter(|_| self.streams.len() < MAX_ITEMS)?;
        self.streams.insert(handle, stream).map(drop)
    }

    /// In preview 1, the host may take only `len` of the bytes, and the guest then gives the rest again.
    fn follow_write(&mut self, time: Duration, mut arguments: &[u8], len: usize) -> Option<()> {
        let stream = usize::take(&mut arguments).filter(|fd| *fd != STDIN)?;
        let bytes = take_bytes(&mut arguments)?;
        self.carry(time, stream, &bytes[..len.min(bytes.len())])
    }

    fn carry(&mut self, time: Duration, stream: usize, bytes: &[u8]) -> Option<()> {
        let traffic = self.traffic.get_mut(stream)?;
        let is_new = traffic.last().is_none_or(|last| last.as_millis() != time.as_millis());
        if is_new && !bytes.is_empty() && traffic.len() < MAX_ITEMS {
            traffic.push(time);
        }
        if stream == STDERR {
            let log = self.calls.last_mut().map_or(&mut self.first_log, |call| &mut call.log);
            let count = &mut self.line_count;
            self.drain.push(bytes, |line| {
                log.extend((*count < MAX_ITEMS).then(|| line.text.into_owned()));
                *count += 1;
            });
            return Some(());
        }
        let mut input = Bytes::copy_from_slice(bytes);
        while !input.is_empty() {
            let framer = self.framers[stream].get_or_insert_with(|| Framer::new(u64::MAX, None));
            if let Some(Incoming::Message { message, .. }) =
                framer.next(&mut input).map(Incoming::new)
            {
                match stream {
                    STDIN => self.hear_client(time, message),
                    _ => self.hear_guest(time, message),
                }
            }
        }
        Some(())
    }

    fn hear_client(&mut self, time: Duration, message: Message) {
        match message {
            Message::Request { id, method, params } => {
                let declared = params.meta.get(meta::CAPABILITIES);
                let declared = declared.or(params.fields.get("capabilities"));
                self.capabilities = self.capabilities.take().or(declared.cloned());
                let Some(method) = CALLS.into_iter().find(|call| *call == method) else { return };
                if self.calls.len() < MAX_ITEMS {
                    self.open_calls.insert(id, self.calls.len());
                    let (answer, is_cancelled, log) = (None, false, Vec::new());
                    self.calls.push(Call {
                        method,
                        params,
                        began: time,
                        answer,
                        is_cancelled,
                        log,
                    });
                }
            }
            Message::Notification { method, params } if method == "notifications/cancelled" => {
                let id = params.fields.get("requestId").and_then(Id::new);
                if let Some(index) = id.and_then(|id| self.open_calls.get(&id)) {
                    self.calls[*index].is_cancelled = true;
                }
            }
            Message::Notification { .. } => {}
            Message::Response { id, answer } => {
                let method = id.and_then(|id| self.open_questions.remove(&id));
                self.answers.extend(method.map(|method| (method, answer)));
            }
        }
    }

    fn hear_guest(&mut self, time: Duration, message: Message) {
        match message {
            Message::Response { id: Some(id), answer } => {
                if let Some(index) = self.open_calls.remove(&id) {
                    self.calls[index].answer = Some((time, answer));
                }
            }
            Message::Request { id, method, .. }
                if self.open_questions.len() + self.answers.len() < MAX_ITEMS =>
            {
                self.open_questions.insert(id, method);
            }
            _ => {}
        }
    }
}

impl Call {
    /// The tool's or the prompt's name, or the URI.
    pub(crate) fn subject(&self) -> String {
        let fields = &self.params.fields;
        let name = fields.string("name").or_else(|| fields.string("uri")).unwrap_or_default();
        match self.method {
            "tools/call" => name,
            method => format!("{method} {name}").trim_end().into(),
        }
    }

    pub(crate) fn has_failed(&self) -> bool {
        !matches!(&self.answer, Some((_, Ok(result))) if !result.flag("isError"))
    }
}
