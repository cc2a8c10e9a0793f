//! Keeps the user's tokens out of what the runner is told, should a server quote one.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::VecDeque;

/// A shorter one could be an ordinary word.
const MIN_LEN: usize = 8;

/// Enough for the last few renewals.
const MAX_KEPT: usize = 12;

thread_local! {
    static KNOWN: RefCell<VecDeque<String>> = RefCell::default();
}

pub(crate) fn note(secret: &str) {
    KNOWN.with_borrow_mut(|known| {
        known.retain(|other| other != secret);
        known.extend((secret.len() >= MIN_LEN).then(|| secret.into()));
        if known.len() > MAX_KEPT {
            known.pop_front();
        }
    });
}

pub(crate) fn mask(text: &str) -> Cow<'_, str> {
    KNOWN.with_borrow(|known| {
        let quoted = known.iter().filter(|secret| text.contains(*secret));
        quoted
            .fold(text.into(), |text: Cow<'_, str>, secret| text.replace(secret, "[secret]").into())
    })
}
