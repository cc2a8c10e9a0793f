//! What happens to an instance: where each event goes, and how the instance ends.

use std::time::Instant;

use super::state::{Connection, Phase};
use super::unanswered::Unanswered;
use crate::protocol::{Answer, Id, List, Message, Params};
use crate::supervisor::{Action, Cause, Event, MAX_NOTICE, Notice};

impl Connection {
    pub(crate) fn start(&mut self) {
        (self.last_id, self.has_served, self.relist_at) = (0, false, None);
        self.computing_since = None;
        self.forgotten.clear();
        self.unanswered = Unanswered::default();
        self.phase = Phase::Loading;
        self.actions.push_back(Action::Start);
    }

    /// Ends an idle instance.
    pub(crate) fn dismiss(&mut self) {
        (self.phase, self.idle_since) = (Phase::Stopped, None);
        self.actions.push_back(Action::Dismiss);
    }

    pub(crate) fn handle_event(&mut self, event: Event, now: Instant) {
        let starting = self.is_starting();
        match event {
            Event::Waiting => {}
            Event::Reading => self.handle_reading(now),
            Event::Page(address) => self.offer_page(&address, now),
            Event::Computing(is_computing) => self.computing_since = is_computing.then_some(now),
            Event::Message(Message::Request { id, method, params }) => {
                self.handle_request(id, &method, params, now)
            }
            Event::Message(Message::Notification { method, params }) => {
                self.handle_notification(&method, params, now)
            }
            Event::Message(Message::Response { id, answer }) => {
                self.handle_reply(id, Ok(answer), now)
            }
            Event::BadReply { id, problem } => {
                self.handle_reply(id, Err(Cause::BadReply(problem)), now)
            }
            Event::Idle { unfinished } if self.is_only_settling() => {
                self.settling_until = None;
                self.handle_idle(unfinished, now)
            }
            Event::Idle { unfinished } if self.can_skip_page() => {
                self.skip_page(Cause::Stalled { unfinished }, now)
            }
            Event::Idle { unfinished } if starting => {
                self.handle_no_answer(Cause::Stalled { unfinished }, now)
            }
            Event::Idle { unfinished } => self.handle_idle(unfinished, now),
            Event::Ended(cause) | Event::Missed(cause) if starting => self.fail_startup(cause),
            Event::Ended(cause) | Event::Missed(cause) => self.fail(&cause),
        }
    }

    fn handle_notification(&mut self, method: &str, params: Params, now: Instant) {
        let caller = self.caller(now).map(|(call_id, _)| call_id);
        let is_about_no_call = self.audience(now).includes(None);
        let (call_id, notice) = match method {
            "notifications/progress" => match self.handle_progress(&params, now) {
                Some(call_id) => (Some(call_id), Notice::Progress(params)),
                None => return,
            },
            // With calls of several clients in flight, it could be about any of them.
            "notifications/message" if caller.is_some() || is_about_no_call => {
                (caller, Notice::Log(params))
            }
            "notifications/elicitation/complete" if caller.is_some() => {
                (caller, Notice::ElicitationComplete(params))
            }
            "notifications/resources/updated" => (None, Notice::ResourceUpdated(params)),
            "notifications/subscriptions/acknowledged" => {
                self.subscriptions.unread = None;
                return;
            }
            "notifications/cancelled" => {
                return self.withdraw(params.fields.get("requestId").and_then(Id::new), now);
            }
            _ if List::ALL.iter().any(|list| list.notification() == method) => {
                self.relist_at = self.relist_after.max(Some(now));
                return;
            }
            _ => return,
        };
        if notice.params().len() <= MAX_NOTICE {
            self.actions.push_back(Action::Notify(call_id, notice));
        }
    }

    fn handle_reply(&mut self, id: Option<Id>, reply: Result<Answer, Cause>, now: Instant) {
        // With no id, it can only be about what is outstanding.
        let number = id.as_ref().map(Id::number);
        let is_for = |awaited: u64| number.is_none_or(|number| number == Some(awaited));
        let is_late = number.flatten().is_some_and(|id| self.unanswered.remove(id));
        self.subscriptions.unread.take_if(|id| is_for(*id));
        let could_be_page = number.is_some() || self.slots.is_empty();
        if matches!(self.phase, Phase::Greeting(_)) && is_for(self.last_id) {
            self.handle_greeting_reply(reply, now);
        } else if could_be_page && self.enquiry.as_ref().is_some_and(|it| is_for(it.id)) {
            self.handle_page(reply, now);
        } else if !self.handle_call_reply(is_for, reply, now)
            && !is_late
            && !self.forgotten.iter().any(|&id| is_for(id))
        {
            let id = id.unwrap_or(Id::NULL);
            let message = format_args!("discarded a reply that nobody is waiting for (id {id})");
            self.logger.warn(None, message);
        }
    }

    /// Ends the instance, and with it the calls in flight.
    pub(crate) fn fail(&mut self, cause: &Cause) {
        self.logger.warn(self.call_label(), format_args!("{cause}; its state is lost"));
        if self.has_served && !self.is_awaited() {
            self.untold_loss = Some(self.logger.masked(format_args!(
                "Before this call, {} {cause}. It was restarted, and its state was lost.",
                self.logger.guest()
            )));
        }
        self.release(cause);
        self.actions.push_back(Action::Lost);
        self.stop();
    }

    pub(crate) fn stop(&mut self) {
        self.slots.clear();
        self.questions.clear();
        (self.enquiry, self.settling_until) = (None, None);
        (self.phase, self.paused_since, self.idle_since) = (Phase::Stopped, None, None);
        self.actions.push_back(Action::Stop);
    }
}
