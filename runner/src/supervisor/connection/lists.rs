//! Asking an instance for its lists: as it starts, and beside its calls when they have changed.

use std::time::{Duration, Instant};

use super::state::{Connection, Enquiry, Phase};
use crate::protocol::{Answer, List, Params};
use crate::supervisor::handshake::stamp_own;
use crate::supervisor::listing::BadPage;
use crate::supervisor::listing::Pages;
use crate::supervisor::{Action, Cause};
use crate::units::Elapsed;

/// The least time between listings, so that a guest whose lists never stop changing still serves.
const RELIST_GAP: Duration = Duration::from_millis(250);

impl Connection {
    /// When a listing is to begin, if there is room for one.
    pub(crate) fn next_enquiry(&self) -> Option<Instant> {
        self.relist_at.filter(|_| self.enquiry.is_none() && self.has_room_beside(0))
    }

    pub(crate) fn begin_enquiry(&mut self, is_first: bool, now: Instant) {
        self.relist_at = None;
        let (pages, deadline) = (
            Pages::new(self.profile.clone(), !self.dies_of_empty_cursor),
            now + self.startup_time(),
        );
        self.ask_for_page(Enquiry { id: 0, pages, is_first, deadline }.into(), Params::default());
    }

    pub(crate) fn handle_page(&mut self, reply: Result<Answer, Cause>, now: Instant) {
        let Some(mut enquiry) = self.enquiry.take() else { return };
        let refused = |bad: BadPage| Cause::Refused(bad.to_string());
        let reply = reply.and_then(|page| Cause::of_remote(&page).map_or(Ok(page), Err));
        match reply.and_then(|page| enquiry.pages.push(page).map_err(refused)) {
            Ok(Some(next)) => return self.ask_for_page(enquiry, next),
            Ok(None) => {}
            // A remote server that cannot be listed now may be later, and is tried again as after any failed start.
            Err(cause)
                if self.policy.is_remote && enquiry.is_first && !enquiry.pages.has_tools() =>
            {
                return self.fail_startup(cause);
            }
            Err(cause) if enquiry.pages.list == List::Tools && !enquiry.pages.has_tools() => {
                self.actions.push_back(Action::Unlisted(cause));
                return self.end_enquiry(now);
            }
            // Trouble with a later page, or another list, must not cost a guest its tools.
            Err(cause) => self.logger.warn(None, format_args!("{cause}; that list is incomplete")),
        }
        if enquiry.pages.advance() {
            return self.ask_for_page(enquiry, Params::default());
        }
        let is_fresh = !self.has_served && self.slots.is_empty();
        self.actions.push_back(Action::Listed { listing: enquiry.pages.listing, is_fresh });
        self.end_enquiry(now);
    }

    pub(crate) fn expire_enquiry(&mut self, now: Instant) {
        let Some(enquiry) = &self.enquiry else { return };
        let (noun, limit) = (enquiry.pages.list.noun(), self.startup_time());
        let cause = Cause::Refused(format!("did not list its {noun}s in {}", Elapsed(limit)));
        if self.can_skip_page() {
            self.skip_page(cause, now);
        } else if enquiry.is_first {
            self.fail_startup(Cause::Timeout(limit));
        } else if !self.slots.is_empty() {
            // Stopping it would harm the calls, which may be what it is busy with.
            self.relist_at = Some(now);
            self.abandon_enquiry(&cause, now);
        } else {
            self.fail(&cause);
        }
    }

    /// Whether it is starting, and has listed tools already.
    pub(crate) fn can_skip_page(&self) -> bool {
        self.enquiry.as_ref().is_some_and(|enquiry| enquiry.is_first && enquiry.pages.has_tools())
    }

    /// Goes on without a page that is not coming.
    pub(crate) fn skip_page(&mut self, cause: Cause, now: Instant) {
        let Some(id) = self.enquiry.as_ref().map(|enquiry| enquiry.id) else { return };
        self.notify_cancelled(id);
        self.forget(id);
        let deadline = now + self.startup_time();
        if let Some(enquiry) = &mut self.enquiry {
            enquiry.deadline = deadline;
            self.dies_of_empty_cursor |= enquiry.pages.is_at_empty_cursor;
        }
        self.handle_page(Err(cause), now);
    }

    /// The lists stay as they were.
    pub(crate) fn abandon_enquiry(&mut self, cause: &Cause, now: Instant) {
        let Some(enquiry) = self.enquiry.take() else { return };
        self.logger.warn(None, format_args!("{cause}; its lists stay as they were"));
        self.notify_cancelled(enquiry.id);
        self.forget(enquiry.id);
        self.end_enquiry(now);
    }

    fn ask_for_page(&mut self, mut enquiry: Box<Enquiry>, params: Params) {
        let Phase::Ready(revision) = self.phase else { return };
        let params = stamp_own(params, revision, &self.client.capabilities);
        enquiry.id = self.ask(enquiry.pages.list.method(), &params);
        self.enquiry = Some(enquiry);
    }

    fn end_enquiry(&mut self, now: Instant) {
        self.relist_after = Some(now + RELIST_GAP);
        self.relist_at = self.relist_at.and(self.relist_after);
    }
}
