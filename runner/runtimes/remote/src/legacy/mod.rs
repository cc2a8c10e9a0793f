//! The revisions that have a session. If the server forgets it, another is begun in the same way.

mod event_source;
mod session;
mod streamable;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use futures::lock::Mutex;

use self::session::Session;
use crate::host::tell_runner;
use crate::message::Message;
use crate::server::Server;
use crate::trouble::{Result, Trouble};

pub(crate) struct Legacy {
    server: Rc<Server>,
    /// It is locked while a session is being begun.
    current: Mutex<Option<Rc<Session>>>,
    /// The runner's `initialize`.
    greeting: RefCell<Option<Message>>,
    /// The requests whose effect lasts for a session, by what they are about.
    standing: RefCell<BTreeMap<String, Message>>,
}

impl Legacy {
    pub(crate) fn new(server: Rc<Server>) -> Self {
        Self {
            server,
            current: Mutex::default(),
            greeting: RefCell::default(),
            standing: RefCell::default(),
        }
    }

    pub(crate) async fn ask(&self, request: &Message) -> Result<Message> {
        if request.method == "initialize" {
            let (session, answer) = Session::begin(&self.server, request).await?;
            *self.current.lock().await = session.map(Rc::new);
            self.greeting.replace(Some(request.clone()));
            return Ok(answer);
        }
        let session = self.session().await?;
        let answer = match session.ask(request).await {
            // The server has not taken the request, so it does no harm to send it again.
            Err(refusal) if session.is_forgotten() && refusal.says_session_is_forgotten() => {
                self.session().await?.ask(request).await
            }
            answer => answer,
        };
        if answer.as_ref().is_ok_and(|answer| !answer.is_error) {
            self.remember(request);
        }
        answer
    }

    /// With no session, there is nobody whom it would mean anything to.
    pub(crate) async fn tell(&self, message: &Message) -> Result<()> {
        let session = self.current.lock().await.clone();
        match session.filter(|session| !session.is_forgotten()) {
            Some(session) => session.tell(message).await,
            None => Ok(()),
        }
    }

    /// If that fails, the request that follows is sure to say why.
    pub(crate) async fn finish_greeting(&self) {
        if let Some(session) = &*self.current.lock().await
            && let Err(trouble) = session.finish_greeting().await
        {
            eprintln!("It {trouble}.");
        }
    }

    pub(crate) async fn end(&self) {
        if let Some(session) = self.current.lock().await.take() {
            session.end().await;
        }
    }

    async fn session(&self) -> Result<Rc<Session>> {
        let mut current = self.current.lock().await;
        if let Some(session) = current.as_ref().filter(|session| !session.is_forgotten()) {
            return Ok(session.clone());
        }
        Ok(current.insert(self.begin_again().await?.into()).clone())
    }

    async fn begin_again(&self) -> Result<Session> {
        let host = self.server.host();
        let lost = || {
            Trouble::Unavailable(format!("lost its session with {host}, and was refused another"))
        };
        let greeting = self.greeting.borrow().clone().ok_or_else(lost)?;
        let session = Session::begin(&self.server, &greeting).await?.0.ok_or_else(lost)?;
        session.finish_greeting().await?;
        let standing: Vec<_> = self.standing.borrow().values().cloned().collect();
        for request in standing {
            if let Err(trouble) = session.ask(&request).await {
                eprintln!("It could not repeat {}, since it {trouble}.", request.method);
            }
        }
        eprintln!("It has begun a new session, since {host} had lost the last one.");
        // A server that has been restarted may have been changed. Any one of these has all lists read again.
        tell_runner(&Message::notification("notifications/tools/list_changed").text);
        Ok(session)
    }

    fn remember(&self, request: &Message) {
        let uri = || request.at(&["params", "uri"]).to_string();
        let mut standing = self.standing.borrow_mut();
        match &*request.method {
            "logging/setLevel" => standing.insert(request.method.clone(), request.clone()),
            "resources/subscribe" => standing.insert(uri(), request.clone()),
            "resources/unsubscribe" => standing.remove(&uri()),
            _ => None,
        };
    }
}
