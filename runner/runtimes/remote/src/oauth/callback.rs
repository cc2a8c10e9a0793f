//! The port on loopback that the user's browser comes back to.

use std::collections::HashMap;
use std::time::Duration;

use futures::{StreamExt, stream};
use url::Url;
use wstd::runtime::AsyncPollable;

use crate::host::sockets::{Connection, Failure, Family, Listener};
use crate::trouble::{Result, Trouble};
use crate::web::within;

const PATH: &str = "/callback";

/// A browser opens connections that it may never use, so several are waited for at once.
const MAX_VISITORS: usize = 32;
const VISITOR_PATIENCE: Duration = Duration::from_secs(10);

/// Cookies for `localhost` are shared by all of its ports, so there may be many.
const MAX_HEAD: usize = 256 << 10;
const MAX_HEADERS: usize = 128;

pub(crate) struct Port(Listener);

/// A request to the callback's address, which waits for its response.
pub(crate) struct Callback {
    pub parameters: HashMap<String, String>,
    connection: Connection,
}

impl Port {
    /// Zero stands for any that is free.
    pub(crate) fn open(port: u16) -> Result<Self> {
        Listener::open(port, Family::Both).map(Self).map_err(|failure| {
            Trouble::Unavailable(match failure {
                Failure::InUse => {
                    format!("cannot wait for the browser on port {port}, which is in use")
                }
                _ => format!("cannot wait for the browser on port {port}"),
            })
        })
    }

    pub(crate) fn address(&self) -> Url {
        format!("http://localhost:{}{PATH}", self.0.port()).parse().expect("it is an address")
    }

    pub(crate) async fn callback(&self) -> Callback {
        let visitors = stream::repeat(()).then(|()| self.accept());
        let requests = visitors.map(|connection| within(VISITOR_PATIENCE, self.read(connection)));
        let callbacks =
            requests.buffer_unordered(MAX_VISITORS).filter_map(async |request| request.flatten());
        std::pin::pin!(callbacks).next().await.expect("it never ends")
    }

    async fn accept(&self) -> Connection {
        loop {
            match self.0.accept() {
                Some(connection) => return connection,
                None => AsyncPollable::new(self.0.subscribe()).wait_for().await,
            }
        }
    }

    async fn read(&self, connection: Connection) -> Option<Callback> {
        let mut head = Vec::new();
        let url = loop {
            AsyncPollable::new(connection.subscribe_to_input()).wait_for().await;
            head.extend(connection.read().ok()??);
            let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
            let mut request = httparse::Request::new(&mut headers);
            if request.parse(&head).ok()?.is_complete() {
                break self.address().join(request.path?).ok()?;
            } else if head.len() > MAX_HEAD {
                return None;
            }
        };
        let callback =
            Callback { parameters: url.query_pairs().into_owned().collect(), connection };
        if url.path() == PATH && url.query().is_some() {
            return Some(callback);
        }
        callback.respond("404 Not Found", "There is nothing here.");
        None
    }
}

impl Callback {
    /// The text is short, so there is room for it.
    pub(crate) fn respond(self, status: &str, text: &str) {
        let headers = "Content-Type: text/plain; charset=utf-8\r\nX-Content-Type-Options: nosniff\r\nConnection: close";
        let response = format!(
            "HTTP/1.1 {status}\r\n{headers}\r\nContent-Length: {}\r\n\r\n{text}",
            text.len()
        );
        // If the browser has gone, the terminal says the same.
        let _ = self.connection.write(response.as_bytes());
    }
}
