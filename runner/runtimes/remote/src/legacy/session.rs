//! A session, over whichever transport the server has.

use std::rc::Rc;

use super::event_source::EventSource;
use super::streamable::Streamable;
use crate::exchange::answer_in_refusal;
use crate::message::Message;
use crate::server::Server;
use crate::trouble::{Result, Trouble};

pub(super) enum Session {
    Streamable(Streamable),
    EventSource(EventSource),
}

impl Session {
    /// Returns the answer to `greeting` too. There is no session if that is an error.
    pub(super) async fn begin(
        server: &Rc<Server>,
        greeting: &Message,
    ) -> Result<(Option<Self>, Message)> {
        let (session, answer) = match Streamable::begin(server, greeting).await {
            Ok((session, answer)) => (Self::Streamable(session), answer),
            Err(refusal @ Trouble::Refused { status, .. }) if status.is_client_error() => {
                match EventSource::open(server).await {
                    Ok(session) => {
                        let answer = session.ask(greeting).await?;
                        (Self::EventSource(session), answer)
                    }
                    Err(Trouble::Refused { .. }) => {
                        return Ok((
                            None,
                            answer_in_refusal(&refusal, &greeting.id).ok_or(refusal)?,
                        ));
                    }
                    Err(other) => return Err(other),
                }
            }
            Err(other) => return Err(other),
        };
        Ok((answer.at(&["error"]).is_null().then_some(session), answer))
    }

    pub(super) async fn finish_greeting(&self) -> Result<()> {
        self.tell(&Message::notification("notifications/initialized")).await?;
        if let Self::Streamable(session) = self {
            session.listen();
        }
        Ok(())
    }

    pub(super) async fn ask(&self, request: &Message) -> Result<Message> {
        let answer = match self {
            Self::Streamable(session) => session.ask(request).await,
            Self::EventSource(session) => session.ask(request).await,
        };
        match answer {
            Err(refusal) if !self.is_forgotten() => {
                answer_in_refusal(&refusal, &request.id).ok_or(refusal)
            }
            other => other,
        }
    }

    pub(super) async fn tell(&self, message: &Message) -> Result<()> {
        match self {
            Self::Streamable(session) => session.post(message).await.map(drop),
            Self::EventSource(session) => session.post(message).await,
        }
    }

    pub(super) fn is_forgotten(&self) -> bool {
        match self {
            Self::Streamable(session) => session.is_forgotten(),
            Self::EventSource(session) => session.is_forgotten(),
        }
    }

    /// The older transport's ends with its stream.
    pub(super) async fn end(&self) {
        if let Self::Streamable(session) = self {
            session.end().await;
        }
    }
}
