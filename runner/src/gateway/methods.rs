//! What each method does, for one request.

use std::sync::Arc;

use futures::future::{BoxFuture, ready};
use tokio::sync::watch;

use super::{Gateway, Outbox, Shape, reading};
use crate::artifact::{READ_TOOL, Store};
use crate::blocking;
use crate::json::{Json, Object};
use crate::protocol::{self, Answer, IDENTITY, Id, Params, Revision, RpcError, meta};
use crate::supervisor::{Call, CallEvent, Reply};

/// Fixed, since the handshake is answered before any guest has been compiled.
const CAPABILITIES: Json = Json::literal(r#"{"tools":{"listChanged":true},"resources":{}}"#);

const TOOLS_CHANGED: &str = "notifications/tools/list_changed";

/// Room on a page of tools for everything but the tools.
const PAGE_FRAMING: u64 = 256;

/// One request, and what answering it needs.
#[derive(Clone)]
pub(super) struct Exchange {
    pub gateway: Arc<Gateway>,
    pub outbox: Outbox,
    pub closing: watch::Receiver<bool>,
    /// The version of the catalogue that the client last saw, once it has listed.
    pub seen: Arc<watch::Sender<Option<u64>>>,
    pub id: Id,
    pub shape: Shape,
}

/// A tool call is routed before this returns, which keeps calls in the order they came.
pub(super) fn answer(
    exchange: Exchange,
    method: &str,
    params: Params,
) -> BoxFuture<'static, Reply> {
    let shape = exchange.shape;
    let later = |answer: BoxFuture<'static, Answer>| -> BoxFuture<'static, Reply> {
        Box::pin(async move { Reply { answer: shape.finish(answer.await), charge: None } })
    };
    let answer = match (method, shape.revision.is_modern()) {
        ("tools/call", _) => match params.fields.get_as::<String>("name") {
            Some(name) if name == READ_TOOL => {
                let read = move |store: &Store| {
                    Ok(reading::read_for_model(store, params.fields.get("arguments"), shape.budget))
                };
                return later(Box::pin(exchange.read(read)));
            }
            Some(name) => {
                let token = params.meta.get(meta::PROGRESS_TOKEN).and_then(Id::new);
                let call =
                    exchange.gateway.call_tool(exchange.id.clone(), &name, params, token.is_some());
                return Box::pin(exchange.relay(name, call, token));
            }
            None => Err(RpcError::invalid_params("`name` must be a string")),
        },
        ("resources/read", _) => match params.fields.get_as::<String>("uri") {
            Some(uri) => {
                let read = move |store: &Store| {
                    Ok(shape.cacheable(reading::read_resource(store, &uri, shape.budget)?))
                };
                return later(Box::pin(exchange.read(read)));
            }
            None => Err(RpcError::invalid_params("`uri` must be a string")),
        },
        ("tools/list", _) => return later(Box::pin(exchange.list_tools(params))),
        ("subscriptions/listen", true) => return later(Box::pin(exchange.listen(params))),
        // Artifacts are not listed: knowing a link is what entitles one to read it.
        ("resources/list", _) => {
            Ok(shape.cacheable(Object::default().with("resources", Json::literal("[]"))))
        }
        ("resources/templates/list", _) => {
            Ok(shape.cacheable(Object::default().with("resourceTemplates", reading::templates())))
        }
        ("server/discover", true) => {
            let versions = Json::of(&Revision::ALL.map(Revision::name));
            Ok(shape.cacheable(
                Object::default()
                    .with("supportedVersions", versions)
                    .with("capabilities", CAPABILITIES),
            ))
        }
        ("initialize", false) => Ok(Object::default()
            .with("protocolVersion", shape.revision.to_json())
            .with("capabilities", CAPABILITIES)
            .with("serverInfo", IDENTITY)),
        ("ping", false) => Ok(Object::default()),
        _ => Err(RpcError::method_not_found(method)),
    };
    later(Box::pin(ready(answer)))
}

impl Exchange {
    /// Tells a legacy client whenever the tools are no longer those that it listed.
    pub(super) async fn announce_changes(self) {
        self.watch_tools(Some(Params::default())).await;
    }

    /// One page, unless that would be too long a line. The cursor is the index to go on from.
    async fn list_tools(self, params: Params) -> Answer {
        self.gateway.listed().await;
        self.outbox.backlog.has_room().await;
        let catalogue = self.gateway.catalogue.borrow();
        let all = catalogue.tools();
        let first = match params.fields.get("cursor").filter(|cursor| !cursor.is("null")) {
            Some(cursor) => {
                cursor.parse::<String>().and_then(|it| it.parse().ok()).filter(|&it| it < all.len())
            }
            None => Some(0),
        };
        let first = first
            .ok_or_else(|| RpcError::invalid_params("Unknown cursor; list again from the start"))?;
        if first == 0 {
            self.seen.send_replace(Some(catalogue.version()));
        }
        let room = self.shape.budget.saturating_sub(PAGE_FRAMING);
        let (mut page, mut tools, mut used) = (Object::default(), Vec::new(), 0);
        for (index, tool) in all.iter().enumerate().skip(first) {
            let json = tool.to_json(self.shape.revision.is_modern());
            if json.len() >= room {
                tracing::warn!(
                    "withheld tool {}: its definition alone is over --max-inline",
                    tool.name
                );
                continue;
            }
            used += json.len() + 1;
            if used > room {
                page.set("nextCursor", Json::of(&index.to_string()));
                break;
            }
            tools.push(json);
        }
        Ok(self.shape.cacheable(page.with("tools", Json::array(&tools))))
    }

    /// Small requests for large answers take turns, and wait for the client to catch up.
    async fn read(self, read: impl FnOnce(&Store) -> Answer + Send + 'static) -> Answer {
        let _turn = self.outbox.turn().await;
        let store = self.gateway.artifacts.clone();
        blocking::run(move || read(&store)).await
    }

    async fn listen(self, params: Params) -> Answer {
        let filter = params.fields.object("notifications");
        let filter =
            filter.ok_or_else(|| RpcError::invalid_params("`notifications` must be an object"))?;
        let wants_tools = filter.get_as("toolsListChanged") == Some(true);
        let honoured =
            Json::literal(if wants_tools { r#"{"toolsListChanged":true}"# } else { "{}" });
        let tag = Object::default().with(meta::SUBSCRIPTION, self.id.to_json());
        let tagged = |fields| Params { fields, meta: tag.clone() };
        let acknowledged = tagged(Object::default().with("notifications", honoured));
        self.outbox.send(
            protocol::notification("notifications/subscriptions/acknowledged", &acknowledged),
            None,
        );
        self.watch_tools(wants_tools.then(|| tagged(Object::default()))).await;
        Ok(Object::default().with("_meta", tag.to_json()))
    }

    /// Until the session closes, sends `notice` for each change that the client has not seen.
    async fn watch_tools(&self, notice: Option<Params>) {
        let (mut catalogue, mut closing) = (self.gateway.catalogue(), self.closing.clone());
        let mut announced = catalogue.borrow().version();
        loop {
            tokio::select! {
                _ = closing.wait_for(|closing| *closing) => return,
                Ok(()) = catalogue.changed(), if notice.is_some() => {}
            }
            let version = catalogue.borrow_and_update().version();
            let is_news = self.seen.borrow().is_some_and(|seen| seen.max(announced) < version);
            if let Some(notice) = notice.as_ref().filter(|_| is_news) {
                self.outbox.offer(protocol::notification(TOOLS_CHANGED, notice));
                announced = version;
            }
        }
    }

    async fn relay(self, name: String, mut call: Call, token: Option<Id>) -> Reply {
        loop {
            match (call.next().await, &token) {
                (CallEvent::Progress(mut params), Some(token)) => {
                    params.fields.set(meta::PROGRESS_TOKEN, token.to_json());
                    let progress = protocol::notification("notifications/progress", &params);
                    if progress.len() <= self.shape.budget {
                        self.outbox.offer(progress);
                    }
                }
                (CallEvent::Progress(_), None) => {}
                (CallEvent::Ended(outcome), _) => {
                    return self.shape.deliver(self.gateway, name, outcome).await;
                }
            }
        }
    }
}
