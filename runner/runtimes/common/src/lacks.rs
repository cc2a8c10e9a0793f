//! Tells the runner what a server lacked, and which of those things it has complained of.
//!
//! A server that catches an error, prints it and exits does not say why it exits. So its output is
//! searched for the sentences of the lacks that it has met.

use std::cell::RefCell;
use std::collections::VecDeque;

use crate::bindings::runner::system::lacks::{self, Role};

/// What follows the need in the sentence of either runtime.
const ENDING: &str = ", which the sandbox does not have";

const MAX_WATCHED: usize = 8;
const MAX_CHARACTERS: usize = 1024;

/// How many bytes of each write are searched.
const MAX_SEARCHED: usize = 4096;

thread_local! {
    /// The latest is last.
    static WATCHED: RefCell<VecDeque<Lack>> = const { RefCell::new(VecDeque::new()) };
}

struct Lack {
    need: String,
    advice: String,
    /// The part of its sentence that is looked for.
    phrase: String,
    is_suspected: bool,
}

/// `role` is the WIT's name for it.
pub fn report(need: &str, advice: &str, role: &str) {
    let role = match role {
        "fatal" => Role::Fatal,
        "suspected" => Role::Suspected,
        "used" => Role::Used,
        _ => Role::Met,
    };
    let need: String = need.chars().take(MAX_CHARACTERS).collect();
    let advice: String = advice.chars().take(MAX_CHARACTERS).collect();
    lacks::report(&need, &advice, role);
    WATCHED.with_borrow_mut(|watched| {
        watched.retain(|lack| lack.need != need);
        if watched.len() == MAX_WATCHED {
            watched.pop_front();
        }
        let phrase = format!("{need}{ENDING}");
        watched.push_back(Lack { need, advice, phrase, is_suspected: false });
    });
}

/// Is given all that the server writes.
pub(crate) fn watch(is_stdout: bool, bytes: &[u8]) {
    WATCHED.with_borrow_mut(|watched| {
        if watched.is_empty() {
            return;
        }
        if is_stdout && bytes.starts_with(b"{\"") {
            // It has gone on to speak to its client.
            for lack in watched.iter_mut().filter(|lack| lack.is_suspected) {
                lack.is_suspected = false;
                lacks::report(&lack.need, &lack.advice, Role::Met);
            }
            return;
        }
        let text = String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_SEARCHED)]);
        for lack in watched.iter_mut().filter(|lack| text.contains(&lack.phrase)) {
            lack.is_suspected = true;
            lacks::report(&lack.need, &lack.advice, Role::Suspected);
        }
    });
}
