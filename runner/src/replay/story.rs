//! What happened in an exact replay, as far as the guest agreed with its recording.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::results::{counted, describe, heading, lines_of, result_of, title};
use crate::recording::{Account, Ending, Recording, Request};
use crate::sandbox::{Difference, Verdict};
use crate::text;
use crate::units::{Count, Elapsed};

/// Of one result, in text. `--json` has it whole.
const MAX_LINES: usize = 40;
const MAX_LINE: usize = 1000;

/// Of each side, around the first byte that differs.
const CONTEXT: usize = 40;

pub(crate) struct Story<'a> {
    pub(super) recording: &'a Recording,
    pub(super) account: Account,
    verdict: Verdict,
}

impl<'a> Story<'a> {
    pub(crate) fn new(recording: &'a Recording, verdict: Verdict) -> Self {
        Self { account: Account::of(&recording.journal[..verdict.agreed]), recording, verdict }
    }

    pub(crate) fn agrees(&self) -> bool {
        self.verdict.difference.is_none()
    }

    pub(crate) fn lines(&self) -> Vec<String> {
        let mut lines = vec![title(&self.recording.header)];
        for (heading, details) in self.sections() {
            lines.extend([String::new(), heading]);
            lines.extend(details.iter().map(|detail| format!("    {detail}")));
        }
        lines.push(String::new());
        lines.extend(self.ending().into_iter().chain([self.conclusion()]));
        lines
    }

    pub(crate) fn to_json(&self) -> Value {
        let calls = self.account.conversation.calls.iter().map(|call| {
            let arguments = call.params.fields.get_as::<Value>("arguments");
            json!({ "call": call.subject(), "arguments": arguments, "result": result_of(call), "log": call.log })
        });
        json!({
            "guest": self.recording.header.guest,
            "calls": calls.collect::<Vec<_>>(),
            "ending": self.ending(),
            "is_cut": matches!(self.recording.ending, Ending::Cut(_)),
            "agrees": self.agrees(),
            "conclusion": self.conclusion(),
            "digest": self.verdict.digest,
        })
    }

    /// A heading and its lines for the start, if anything is to be said of that, and for each call.
    pub(super) fn sections(&self) -> Vec<(String, Vec<String>)> {
        let conversation = &self.account.conversation;
        let mut requests = BTreeMap::<usize, Vec<&Request>>::new();
        for request in self.account.requests.values() {
            let calls = conversation.calls.partition_point(|call| call.began <= request.times.0);
            requests.entry(calls).or_default().push(request);
        }
        let mut details = |number, log: &[String]| -> Vec<String> {
            let made = requests.remove(&number).unwrap_or_default().into_iter().map(describe);
            let made = made.map(|request| format!("request: {request}"));
            made.chain(log.iter().map(|line| format!("log: {}", text::abridged(line, MAX_LINE))))
                .collect()
        };
        let start = ("Starting".to_owned(), details(0, &conversation.first_log));
        let calls = conversation.calls.iter().enumerate().map(|(index, call)| {
            let (mut lines, result) = (details(index + 1, &call.log), lines_of(&result_of(call)));
            lines.extend(
                result.iter().take(MAX_LINES).map(|line| text::abridged(line, MAX_LINE).into()),
            );
            if let left @ 1.. = result.len().saturating_sub(MAX_LINES) {
                lines.push(format!("({} more; --json has them)", counted(left, "line")));
            }
            lines.extend(call.is_cancelled.then(|| "(it was cancelled)".into()));
            (heading(index, call), lines)
        });
        Some(start).filter(|(_, lines)| !lines.is_empty()).into_iter().chain(calls).collect()
    }

    /// How the instance ended, and if a call was left open, who was waiting for what.
    pub(super) fn ending(&self) -> Vec<String> {
        if !self.agrees() {
            return Vec::new();
        }
        let Account { failures, duration, conversation, .. } = &self.account;
        let mut lines: Vec<_> =
            failures.iter().map(|cause| format!("A call failed: the guest {cause}.")).collect();
        let denials = self.account.denials.iter().take(MAX_LINES);
        lines.extend(denials.map(|what| format!("The runner denied {what}.")));
        let after = Elapsed(*duration);
        lines.push(match &self.recording.ending {
            Ending::Exited(how) => format!("After {after}, the guest {how}."),
            Ending::Stopped(_) => format!("After {after}, the runner stopped the guest."),
            Ending::Cut(why) => format!("The recording is cut after {after}, since {why}."),
        });
        let open = conversation.calls.iter().enumerate().filter(|(_, call)| call.answer.is_none());
        let open: Vec<_> = open.map(|(index, _)| (index + 1).to_string()).take(8).collect();
        let awaited = match (open.is_empty(), conversation.calls.is_empty() && !failures.is_empty())
        {
            (false, _) => format!("the reply to call {} on stdout", open.join(", ")),
            (true, true) => "it to start".into(),
            (true, false) => return lines,
        };
        lines.extend(
            self.guests_wait().map(|wait| format!("guest: {wait}; host: waiting for {awaited}")),
        );
        lines
    }

    pub(super) fn conclusion(&self) -> String {
        let Verdict { calls, digest, difference, .. } = &self.verdict;
        let step = Count(calls + 1);
        let what = match difference {
            None => {
                let calls = counted(*calls as usize, "call");
                return format!(
                    "Replayed exactly: every byte of {calls} to the host agrees. Digest: {digest}"
                );
            }
            Some(Difference::Result(function)) => {
                format!("what it has for `{function}` is damaged")
            }
            Some(Difference::Ending(how, None)) => {
                format!("the guest {how}, which is not how it ended then")
            }
            Some(Difference::Ending(how, Some(next))) => {
                format!("the guest {how}, and did not call `{next}`")
            }
            Some(Difference::Call { recorded: None, made }) => {
                format!("the guest went on to call `{}`", made.0)
            }
            Some(Difference::Call { recorded: Some(then), made }) if then.0 != made.0 => {
                format!("the guest called `{}`, and not `{}`", made.0, then.0)
            }
            Some(Difference::Call { recorded: Some(then), made }) => {
                let same = then.1.iter().zip(&made.1).take_while(|(then, now)| then == now).count();
                let around = |bytes: &[u8]| {
                    let near =
                        &bytes[same.saturating_sub(CONTEXT)..bytes.len().min(same + CONTEXT)];
                    near.escape_ascii().to_string()
                };
                format!(
                    "the guest gave `{}` \"{}\", and not \"{}\"",
                    made.0,
                    around(&made.1),
                    around(&then.1)
                )
            }
        };
        format!("The replay differs from the recording at call {step} to the host: {what}.")
    }

    fn guests_wait(&self) -> Option<String> {
        let Account { requests, unreturned, last_path, .. } = &self.account;
        let doing = match &self.recording.ending {
            Ending::Exited(_) => return None,
            Ending::Stopped(doing) => Some(doing.as_str()),
            Ending::Cut(_) => None,
        };
        let Some(function) = unreturned else { return doing.map(|_| "computing".into()) };
        let is_of_files = ["descriptor.", "file.", "files.", "preview1.path_"]
            .iter()
            .any(|it| function.starts_with(it));
        Some(match (requests.values().rfind(|request| !request.is_over()), doing) {
            _ if is_of_files => {
                format!("in `{function}`, at {}", String::from_utf8_lossy(last_path))
            }
            (_, Some(doing)) if doing.starts_with("writing") || doing == "computing" => {
                doing.into()
            }
            (_, Some("waiting for input")) => "reading stdin, which is empty".into(),
            (Some(Request { method, url, status, .. }), _) => {
                let part = if status.is_some() { "more of " } else { "" };
                format!("waiting for {part}the response to {method} {url}")
            }
            (None, Some(_)) => format!("waiting on a timer or a connection, in `{function}`"),
            (None, None) => format!("in `{function}`"),
        })
    }
}
