//! What each method does, in either era of MCP.

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::arguments::Unknown;
use crate::content::write_text;
use crate::context::{Listener, cancels};
use crate::entry::Kind;
use crate::json::Text;
use crate::object::Object;
use crate::rpc::{self, MODERN, REVISIONS, Refusal};
use crate::{Context, Error, Server, panics, schema};

/// The most that the protocol allows in one completion.
const MAX_COMPLETIONS: usize = 100;
const MAX_SUBSCRIPTIONS: usize = 4096;

const CACHEABLE: &str = r#","ttlMs":0,"cacheScope":"private""#;

/// What is left to do once a method has written the members of its result.
enum Ending {
    Complete,
    Cacheable,
    /// It has written its own `resultType`.
    Interim,
    /// There is to be no reply.
    Silent,
}

impl<S> Server<S> {
    /// Writes the reply to `line` into `out`, and says whether there is one.
    pub(crate) fn respond(
        &mut self,
        line: &str,
        context: &mut Context<'_>,
        out: &mut Text,
    ) -> bool {
        let mut inner = [Object::default(), Object::default()];
        let Some(message) = Object::parse_along(line, &["params", "_meta"], &mut inner) else {
            let refusal = match serde_json::from_str::<IgnoredAny>(line) {
                Ok(_) => Refusal::new(rpc::INVALID_REQUEST, "The message is not an object"),
                Err(cause) => Refusal::new(rpc::PARSE_ERROR, cause.to_string()),
            };
            write_error(out.raw(r#"{"jsonrpc":"2.0""#), "", &refusal);
            return !line.trim().is_empty();
        };
        let (Some(id), Some(method)) = (message.get("id"), message.string("method")) else {
            context.listeners.retain(|it| !it.id.as_ref().is_some_and(|id| cancels(&message, id)));
            return false;
        };
        let [params, meta] = inner;
        let envelope = out.raw(r#"{"jsonrpc":"2.0","id":"#).raw(id).0.len();
        let ending = begin(context, id, &params, &meta)
            .and_then(|()| self.answer(&method, &params, context, out.raw(r#","result":{"#)));
        let is_modern = context.call.revision == MODERN;
        match ending {
            Ok(Ending::Silent) => return false,
            Ok(ending @ (Ending::Complete | Ending::Cacheable)) if is_modern => {
                out.raw(if matches!(ending, Ending::Cacheable) { CACHEABLE } else { "" });
                out.raw(r#","resultType":"complete"}}"#);
            }
            Ok(_) => _ = out.raw("}}"),
            Err(refusal) => {
                out.0.truncate(envelope);
                write_error(out, context.call.revision, &refusal);
            }
        }
        !context.call.is_cancelled
    }

    fn answer(
        &mut self,
        method: &str,
        params: &Object<'_>,
        context: &mut Context<'_>,
        out: &mut Text,
    ) -> Result<Ending, Refusal> {
        match (method, context.call.revision == MODERN) {
            ("tools/call", _) => return self.invoke(Kind::Tool, params, context, out),
            ("prompts/get", _) => return self.invoke(Kind::Prompt, params, context, out),
            ("resources/read", _) => return self.invoke(Kind::Resource, params, context, out),
            ("tools/list", _) => return Ok(self.list(Kind::Tool, "tools", out)),
            ("prompts/list", _) => return Ok(self.list(Kind::Prompt, "prompts", out)),
            ("resources/list", _) => return Ok(self.list(Kind::Resource, "resources", out)),
            ("resources/templates/list", _) => {
                return Ok(self.list(Kind::Template, "resourceTemplates", out));
            }
            ("completion/complete", _) => self.complete(params, out)?,
            ("subscriptions/listen", true) => return listen(params, context),
            ("server/discover", true) => {
                out.raw(r#""supportedVersions":"#).list(REVISIONS, |it, out| _ = out.string(it));
                out.raw(r#","_meta":{"io.modelcontextprotocol/serverInfo":"#).value(&self.identity);
                self.introduce(out.raw("}"));
                return Ok(Ending::Cacheable);
            }
            ("initialize", false) => {
                initialize(params, context);
                out.raw(r#""protocolVersion":"#).string(context.session.revision);
                self.introduce(out.raw(r#","serverInfo":"#).value(&self.identity));
            }
            ("ping", false) => {}
            ("logging/setLevel", false) => {
                context.session.log_level = Some(params.require("level")?.into())
            }
            ("resources/subscribe", false) => subscribe(context, &params.require("uri")?, true)?,
            ("resources/unsubscribe", false) => subscribe(context, &params.require("uri")?, false)?,
            _ => {
                return Err(Refusal::new(
                    rpc::METHOD_NOT_FOUND,
                    format!("Method not found: {method}"),
                ));
            }
        }
        Ok(Ending::Complete)
    }

    fn introduce(&self, out: &mut Text) {
        let has = |family| self.entries.iter().any(|entry| entry.kind.family() == family);
        out.raw(r#","capabilities":{"tools":{"listChanged":true},"logging":{},"completions":{}"#);
        out.raw(if has("prompts") { r#","prompts":{"listChanged":true}"# } else { "" });
        out.raw(if has("resources") {
            r#","resources":{"listChanged":true,"subscribe":true}}"#
        } else {
            "}"
        });
        if let Some(instructions) = &self.instructions {
            out.raw(r#","instructions":"#).string(instructions);
        }
    }

    fn list(&self, kind: Kind, key: &str, out: &mut Text) -> Ending {
        let entries = self.entries.iter().filter(|entry| entry.kind == kind && !entry.is_hidden);
        out.string(key).raw(":").list(entries, |entry, out| {
            let mut definition = entry.definition.clone();
            (entry.add_schemas)(&mut definition);
            if kind == Kind::Tool && self.unknown == Unknown::Refused {
                schema::close(&mut definition["inputSchema"]);
            }
            out.value(&definition);
        });
        Ending::Cacheable
    }

    fn invoke(
        &mut self,
        kind: Kind,
        params: &Object<'_>,
        context: &mut Context<'_>,
        out: &mut Text,
    ) -> Result<Ending, Refusal> {
        let name = params.require(if kind == Kind::Resource { "uri" } else { "name" })?;
        let find = |kind| {
            self.entries
                .iter()
                .find(|it| it.kind == kind && !it.is_hidden && (it.answers_to)(it, &name))
        };
        let (entry, input) = match kind {
            Kind::Resource => (
                find(kind)
                    .or_else(|| find(Kind::Template))
                    .ok_or_else(|| Refusal::not_found(&name))?,
                &*name,
            ),
            _ => {
                let unknown = || {
                    Refusal::new(
                        rpc::INVALID_PARAMS,
                        format!("Unknown {}: {name}", kind.family().trim_end_matches('s')),
                    )
                };
                (find(kind).ok_or_else(unknown)?, params.get("arguments").unwrap_or("{}"))
            }
        };
        context.take_answers(params)?;
        let (start, is_modern) = (out.0.len(), context.call.revision == MODERN);
        let outcome = loop {
            panics::expect_reply(&context.call.id, kind == Kind::Tool);
            let outcome = panics::catch(&mut || {
                (entry.handler)(&mut self.state, context, &entry.definition, input, out)
            });
            if outcome.is_ok() {
                break Ok(if kind == Kind::Resource {
                    Ending::Cacheable
                } else {
                    Ending::Complete
                });
            }
            out.0.truncate(start);
            if context.call.questions.is_empty() {
                break outcome.map(|()| Ending::Complete);
            } else if is_modern {
                context.write_input_required(out);
                break Ok(Ending::Interim);
            } else if let Err(error) = context.ask_in_turn(&mut self.last_id) {
                break Err(error);
            }
        };
        self.show(context);
        outcome.or_else(|error| match error.downcast_ref::<Refusal>().map(|it| it.code) {
            code if kind == Kind::Tool && !(is_modern && code == Some(rpc::MISSING_CAPABILITY)) => {
                out.raw(r#""content":"#)
                    .list([&*explain(&error)], write_text)
                    .raw(r#","isError":true"#);
                Ok(Ending::Complete)
            }
            _ => Err(error
                .downcast()
                .map_or_else(|error| Refusal::new(rpc::INTERNAL, explain(&error)), |it| *it)),
        })
    }

    /// Carries out [`Context::set_visible`].
    fn show(&mut self, context: &mut Context<'_>) {
        for (name, visible) in std::mem::take(&mut context.call.shown) {
            for entry in
                self.entries.iter_mut().filter(|it| it.name == name && it.is_hidden == visible)
            {
                entry.is_hidden = !visible;
                let family = entry.kind.family();
                context.announce(&format!("{family}/list_changed"), "", &|filter| {
                    filter[format!("{family}ListChanged")] == true
                });
            }
        }
    }

    fn complete(&self, params: &Object<'_>, out: &mut Text) -> Result<(), Refusal> {
        let (reference, argument) = (params.object("ref"), params.object("argument"));
        let (name, typed) = (argument.require("name")?, argument.require("value")?);
        let (kind, key, wanted) = match reference.string("uri") {
            Some(uri) => (Kind::Template, "uriTemplate", uri),
            None => (Kind::Prompt, "name", reference.require("name")?),
        };
        let entries =
            self.entries.iter().filter(|it| it.kind == kind && it.definition[key] == *wanted);
        let completer =
            entries.flat_map(|entry| &entry.completers).rfind(|(argument, _)| *argument == name);
        let values = completer.map(|(_, suggest)| suggest(&self.state, &typed)).unwrap_or_default();
        out.raw(r#""completion":{"values":"#)
            .list(values.iter().take(MAX_COMPLETIONS), |it, out| _ = out.string(it));
        out.raw(&format!(
            r#","total":{},"hasMore":{}}}"#,
            values.len(),
            values.len() > MAX_COMPLETIONS
        ));
        Ok(())
    }
}

fn begin(
    context: &mut Context<'_>,
    id: &str,
    params: &Object<'_>,
    meta: &Object<'_>,
) -> Result<(), Refusal> {
    let asked = meta.string("io.modelcontextprotocol/protocolVersion");
    let asked = asked.as_deref().unwrap_or(context.session.revision);
    let revision = REVISIONS.into_iter().find(|it| *it == asked);
    context.call.begin(id, revision.unwrap_or(MODERN), params.get("_meta").unwrap_or_default());
    revision.map(drop).ok_or_else(|| Refusal {
        data: json!({ "supported": Value::from(&REVISIONS[..]), "requested": asked }),
        ..Refusal::new(rpc::UNSUPPORTED_VERSION, "Unsupported protocol version")
    })
}

fn initialize(params: &Object<'_>, context: &mut Context<'_>) {
    let asked = params.string("protocolVersion");
    let agreed = REVISIONS[1..].iter().find(|it| asked.as_deref() == Some(it));
    context.session.revision = agreed.unwrap_or(&REVISIONS[1]);
    context.session.capabilities = params.get("capabilities").unwrap_or_default().into();
    let all = r#"{"toolsListChanged":true,"promptsListChanged":true,"resourcesListChanged":true,"resourceSubscriptions":[]}"#;
    context.listeners.retain(|listener| listener.id.is_some());
    context.listeners.push(Listener { id: None, filter: all.parse().unwrap_or_default() });
}

fn subscribe(context: &mut Context<'_>, uri: &str, wanted: bool) -> Result<(), Refusal> {
    let session = context.listeners.iter_mut().find(|listener| listener.id.is_none());
    let uris = session.and_then(|it| it.filter["resourceSubscriptions"].as_array_mut());
    let uris = uris.ok_or_else(|| Refusal::new(rpc::INVALID_REQUEST, "Send `initialize` first"))?;
    uris.retain(|other| other != uri);
    if wanted {
        check_room(uris.len())?;
        uris.push(uri.into());
    }
    Ok(())
}

fn listen(params: &Object<'_>, context: &mut Context<'_>) -> Result<Ending, Refusal> {
    check_room(context.listeners.len())?;
    let filter =
        params.get("notifications").and_then(|it| it.parse().ok()).filter(Value::is_object);
    let filter = filter
        .ok_or_else(|| Refusal::new(rpc::INVALID_PARAMS, "`notifications` must be an object"))?;
    let id = context.call.id.clone();
    let members = format!(
        r#""notifications":{filter},"_meta":{{"io.modelcontextprotocol/subscriptionId":{id}}}"#
    );
    context.wire.notify("subscriptions/acknowledged", &members);
    context.listeners.push(Listener { id: Some(id), filter });
    Ok(Ending::Silent)
}

fn check_room(subscriptions: usize) -> Result<(), Refusal> {
    (subscriptions < MAX_SUBSCRIPTIONS)
        .then_some(())
        .ok_or_else(|| Refusal::new(rpc::INTERNAL, "Too many subscriptions"))
}

/// The error, and then whatever caused it.
fn explain(error: &Error) -> String {
    let causes = std::iter::successors(error.source(), |cause| cause.source());
    causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}"))
}

fn write_error(out: &mut Text, revision: &str, Refusal { code, message, data }: &Refusal) {
    let code = if (*code, revision) == (rpc::RESOURCE_NOT_FOUND, MODERN) {
        rpc::INVALID_PARAMS
    } else {
        *code
    };
    out.raw(r#","error":{"code":"#).raw(&code.to_string()).raw(r#","message":"#).string(message);
    if !data.is_null() {
        out.raw(r#","data":"#).value(data);
    }
    out.raw("}}");
}
