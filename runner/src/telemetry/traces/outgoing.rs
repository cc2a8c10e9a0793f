//! An HTTP request of a guest's, as far as a span tells of it.

use std::sync::OnceLock;
use std::time::Instant;

use http::Method;

use crate::clock;
use crate::grants::Target;

/// It is noted as it begins, since the one that a call has timed out on never ends.
pub(crate) struct OutgoingRequest {
    pub(super) method: &'static str,
    pub(super) target: Target,
    pub(super) began: Instant,
    /// When the head of the response came, and its status; or when it failed, and in what way.
    pub(super) ending: OnceLock<(Instant, Result<u16, &'static str>)>,
}

impl OutgoingRequest {
    /// The most that are kept for one call.
    pub(crate) const MAX: usize = 64;

    pub(crate) fn begin(method: &Method, target: Target) -> Self {
        let usual = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];
        let method = usual.into_iter().find(|name| method == name).unwrap_or("_OTHER");
        Self { method, target, began: clock::now(), ending: OnceLock::new() }
    }

    pub(crate) fn end(&self, status: Result<u16, &'static str>) {
        let _ = self.ending.set((clock::now(), status));
    }
}
