//! What each method does, for one request.

use std::sync::Arc;

use futures::future::{BoxFuture, ready};

use crate::blocking;
use crate::gateway::catalog::Address;
use crate::gateway::context::RequestContext;
use crate::gateway::forward::{Forward, Target};
use crate::gateway::methods::artifacts;
use crate::gateway::methods::tool_search::{CALL_TOOL, FIND_TOOLS};
use crate::gateway::subscriptions::{Interests, Subscription};
use crate::gateway::{Kind, Method};
use crate::guest::Reply;
use crate::json::{Json, Object};
use crate::protocol::{self, Answer, List, LogLevel, Params, RpcError, code, content, meta};
use crate::store::artifact::{READ_TOOL, Store, URI_PREFIX};

/// What a `subscriptions/listen` asked for.
struct Filter(Object, Vec<Subscription>);

type Answering = BoxFuture<'static, Reply>;

impl RequestContext {
    /// A call is routed before this returns, which keeps calls in the order they came.
    pub(crate) fn answer(self, method: &str, params: Params) -> Answering {
        let format = self.format;
        self.dispatch(method, params)
            .unwrap_or_else(|error| Box::pin(ready(format.finish(Err(error)).into())))
    }

    fn dispatch(self, method: &str, mut params: Params) -> Result<Answering, RpcError> {
        let format = self.format;
        let later = |answer: BoxFuture<'static, Answer>| -> Answering {
            Box::pin(async move { format.finish(answer.await).into() })
        };
        let done = || later(Box::pin(ready(Ok(Object::default()))));
        Ok(match (method, format.revision.is_modern()) {
            ("tools/call", _) => {
                let mut name = string(&params.fields, "name")?;
                let searches = self.gateway().settings.searches_tools;
                let mut target = Target::Named(List::Tools);
                if searches && name == CALL_TOOL {
                    target = Target::FoundTool;
                    name = match self.unwrap_call(&mut params) {
                        Ok(name) => name,
                        Err(problem) => {
                            return Ok(later(Box::pin(ready(Ok(content::tool_error(&problem))))));
                        }
                    };
                }
                match &*name {
                    FIND_TOOLS if searches => later(Box::pin(self.find_tools(params))),
                    READ_TOOL => later(Box::pin(self.read(move |store| {
                        Ok(artifacts::read_for_model(
                            store,
                            params.fields.get("arguments"),
                            format.budget,
                        ))
                    }))),
                    _ => Box::pin(Forward::begin(self, Method::Tool(name), target, params)?),
                }
            }
            ("prompts/get", _) => {
                let prompt = Method::Prompt(string(&params.fields, "name")?);
                Box::pin(Forward::begin(self, prompt, Target::Named(List::Prompts), params)?)
            }
            ("resources/read", _) => match string(&params.fields, "uri")? {
                uri if uri.starts_with(URI_PREFIX) => later(Box::pin(self.read(move |store| {
                    Ok(format.cacheable(artifacts::read_resource(store, &uri, format.budget)?))
                }))),
                uri => Box::pin(self.read_resource(uri, params)),
            },
            ("completion/complete", _) => Box::pin(self.complete(params)),
            _ if let Some(list) = List::ALL.into_iter().find(|it| it.method() == method) => {
                later(Box::pin(self.list(list, params)))
            }
            ("server/discover", true) | ("initialize", false) => {
                later(Box::pin(self.introduce(params)))
            }
            ("subscriptions/listen", true) => later(Box::pin(self.listen(params)?)),
            ("ping", false) => done(),
            ("logging/setLevel", false) => {
                let level = params.fields.get_as("level");
                self.client.set_log_level(
                    level.ok_or_else(|| RpcError::invalid_params("Unknown log level"))?,
                );
                done()
            }
            ("resources/subscribe", false) => {
                let uri = string(&params.fields, "uri")?;
                self.client.subscribe(uri.clone())?;
                later(Box::pin(async move {
                    let is_held = !self.holders(&uri).await.is_empty();
                    is_held
                        .then(Object::default)
                        .ok_or_else(|| RpcError::not_found(&uri))
                        .inspect_err(|_| self.client.unsubscribe(&uri))
                }))
            }
            ("resources/unsubscribe", false) => {
                self.client.unsubscribe(&string(&params.fields, "uri")?);
                done()
            }
            _ => return Err(RpcError::method_not_found(method)),
        })
    }

    /// Small requests for large answers take turns, and wait for the client to catch up.
    async fn read(self, read: impl FnOnce(&Store) -> Answer + Send + 'static) -> Answer {
        let _turn = self.outbox.turn().await;
        let store = self.gateway().settings.artifacts.clone();
        blocking::run(move || read(&store)).await
    }

    async fn holders(&self, uri: &str) -> Vec<Arc<str>> {
        self.gateway().listed().await;
        self.gateway().catalog.borrow().readers(uri).iter().map(|it| it.name.clone()).collect()
    }

    /// Asks each guest that may hold it, until one does not deny that.
    async fn read_resource(self, uri: String, mut params: Params) -> Reply {
        params.fields.set("uri", Json::of(Address::parse(&uri).own));
        let mut reply = self.format.finish(Err(RpcError::not_found(&uri))).into();
        for guest in self.holders(&uri).await {
            reply =
                self.run(Method::Resource(uri.clone()), Target::Guest(guest), params.clone()).await;
            if !reply
                .answer
                .as_ref()
                .is_err_and(|it| it.is_not_found() || it.code() == code::INVALID_PARAMS)
            {
                break;
            }
        }
        reply
    }

    async fn complete(self, mut params: Params) -> Reply {
        let nothing = || {
            self.format
                .finish(Ok(Object::default().with("completion", Json::literal(r#"{"values":[]}"#))))
                .into()
        };
        let reference = params.fields.object("ref").unwrap_or_default();
        let (name, target) =
            match (reference.get_as::<String>("name"), reference.get_as::<String>("uri")) {
                (_, Some(uri)) => {
                    let holder = self.holders(&uri).await.into_iter().next();
                    let owner = self
                        .gateway()
                        .catalog
                        .borrow()
                        .find(List::Templates, &uri)
                        .map(|it| it.guest.clone());
                    let Some(guest) = owner.unwrap_or(holder) else { return nothing() };
                    let own = Json::of(Address::parse(&uri).own);
                    params.fields.set("ref", reference.with("uri", own).to_json());
                    (uri, Target::Guest(guest))
                }
                (Some(name), None) => (name, Target::Named(List::Prompts)),
                (None, None) => {
                    return Err(RpcError::invalid_params("`ref` must name a prompt or a resource"))
                        .into();
                }
            };
        let reply = self.run(Method::Completion(name), target, params).await;
        if reply.answer.as_ref().is_err_and(|it| it.code() == code::METHOD_NOT_FOUND) {
            nothing()
        } else {
            reply
        }
    }

    async fn run(&self, method: Method, target: Target, params: Params) -> Reply {
        match Forward::begin(self.clone(), method, target, params) {
            Ok(reply) => reply.await,
            Err(error) => Err(error).into(),
        }
    }

    fn listen(self, params: Params) -> Result<impl Future<Output = Answer> + use<>, RpcError> {
        let invalid = || {
            RpcError::invalid_params(
                "`notifications` must be an object of flags and a list of URIs",
            )
        };
        let asked = params.fields.object("notifications").ok_or_else(invalid)?;
        let flags = List::ALL.into_iter().filter(|list| asked.flag(list.filter()));
        let mut honoured = flags
            .fold(Object::default(), |all, list| all.with(list.filter(), Json::literal("true")));
        let mut subscriptions = Vec::new();
        if let Some(uris) = asked.get("resourceSubscriptions") {
            subscriptions = self.gateway().subscribe(
                uris.parse().filter(|_| uris.len() < self.format.budget / 2).ok_or_else(invalid)?,
            )?;
            honoured.set("resourceSubscriptions", uris.clone());
        }
        Ok(async move {
            let (filter, tag) = (
                Filter(honoured, subscriptions),
                Object::default().with(meta::SUBSCRIPTION, self.id.to_json()),
            );
            let announcing = self.gateway().announce(&filter, tag.clone(), &self.outbox);
            let acknowledged = Params {
                fields: Object::default().with("notifications", filter.0.to_json()),
                meta: tag.clone(),
            };
            self.outbox.send(
                protocol::notification("notifications/subscriptions/acknowledged", &acknowledged),
                Kind::Interim,
                None,
            );
            announcing.await;
            Ok(Object::default().with("_meta", tag.to_json()))
        })
    }
}

impl Interests for Filter {
    fn list(&self, list: List) -> bool {
        self.0.flag(list.filter())
    }

    fn uris(&self) -> Vec<String> {
        self.1.iter().map(|subscription| subscription.uri.clone()).collect()
    }

    fn log_level(&self) -> Option<LogLevel> {
        None
    }
}

fn string(fields: &Object, key: &str) -> Result<String, RpcError> {
    fields.string(key).ok_or_else(|| RpcError::invalid_params(format!("`{key}` must be a string")))
}
