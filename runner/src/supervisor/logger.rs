//! The one way into the log for anything that may quote a guest.

use std::borrow::Cow;
use std::fmt::Display;
use std::sync::Arc;

use crate::grants::{Grants, Secrets};
use crate::protocol::Id;

/// Names the guest in each line, and masks its secrets.
#[derive(Clone)]
pub(crate) struct Logger {
    guest: Arc<str>,
    grants: Arc<Grants>,
}

impl Logger {
    pub(crate) fn new(guest: &str, grants: Arc<Grants>) -> Self {
        Self { guest: guest.into(), grants }
    }

    pub(crate) fn guest(&self) -> &str {
        &self.guest
    }

    pub(crate) fn secrets(&self) -> &Secrets {
        &self.grants.secrets
    }

    /// For text that goes elsewhere too, such as into an error.
    pub(crate) fn masked(&self, text: impl Display) -> String {
        self.secrets().mask(&text.to_string()).into()
    }

    /// A line that the guest wrote to `stream`. Returns it as it was logged.
    pub(crate) fn line<'a>(
        &self,
        call: Option<&Id>,
        stream: &'static str,
        text: &'a str,
    ) -> Cow<'a, str> {
        let (call, text) = (call.map(tracing::field::display), self.secrets().mask(text));
        tracing::info!(guest = self.guest(), call, stream, message = &*text);
        text
    }

    pub(crate) fn info(&self, message: impl Display) {
        tracing::info!(guest = self.guest(), "{}", self.masked(message));
    }

    /// `call` is the client's id for the call that it concerns.
    pub(crate) fn warn(&self, call: Option<&Id>, message: impl Display) {
        let call = call.map(tracing::field::display);
        tracing::warn!(guest = self.guest(), call, "{}", self.masked(message));
    }
}
