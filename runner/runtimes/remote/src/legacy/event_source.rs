//! A session over the transport of 2024-11-05: one stream has all that the server says, and its
//! first event is the address to post to.

use std::cell::Cell;
use std::rc::Rc;

use futures::future::{Either, Shared, select};
use futures::{FutureExt, TryStreamExt};
use http::{HeaderMap, StatusCode};
use serde_json::Value;
use url::Url;
use wstd::runtime::{Task, spawn};

use crate::inbox::Position;
use crate::message::Message;
use crate::server::Server;
use crate::trouble::{Result, Trouble};
use crate::web::MAX_DOCUMENT;

pub(super) struct EventSource {
    server: Rc<Server>,
    endpoint: Url,
    reading: Shared<Task<()>>,
    is_forgotten: Rc<Cell<bool>>,
}

impl EventSource {
    pub(super) async fn open(server: &Rc<Server>) -> Result<Self> {
        let url = &server.settings.url;
        let mut events = server.open_stream(HeaderMap::new()).await?.events();
        let mut first = events.try_next().await?;
        while first.as_ref().is_some_and(|event| event.data.is_none()) {
            first = events.try_next().await?;
        }
        let address = first
            .filter(|event| event.event.as_deref() == Some("endpoint"))
            .and_then(|event| event.data);
        // The token goes there, so it must be the same server.
        let endpoint = address
            .and_then(|address| url.join(&address).ok())
            .filter(|it| it.origin() == url.origin());
        let endpoint = endpoint.ok_or_else(|| {
            Trouble::Unavailable("was told of no endpoint on the same server".into())
        })?;
        let is_forgotten = Rc::<Cell<bool>>::default();
        let (reader, has_ended) = (server.clone(), is_forgotten.clone());
        let reading = spawn(async move {
            let _ = reader.inbox.deliver_all(events, &Value::Null, &mut Position::default()).await;
            has_ended.set(true);
        });
        Ok(Self { server: server.clone(), endpoint, reading: reading.shared(), is_forgotten })
    }

    pub(super) async fn ask(&self, request: &Message) -> Result<Message> {
        let answer = self.server.inbox.expect(&request.id);
        self.post(request).await?;
        match select(answer, self.reading.clone()).await {
            Either::Left((Ok(answer), _)) => Ok(answer),
            _ => Err(Trouble::Unavailable(format!(
                "lost its stream from {} before the answer came; the request may have been carried out",
                self.server.host()
            ))),
        }
    }

    pub(super) async fn post(&self, message: &Message) -> Result<()> {
        let response = self.server.post(&self.endpoint, HeaderMap::new(), message).await?;
        if response.status == StatusCode::NOT_FOUND {
            self.is_forgotten.set(true);
        }
        // Its connection is used again only if it has been read.
        response.accepted().await?.text(MAX_DOCUMENT).await.map(drop)
    }

    pub(super) fn is_forgotten(&self) -> bool {
        self.is_forgotten.get()
    }
}
