//! Sees one request through its guest, and through whatever questions that asks on the way.
//!
//! | | A modern guest answers `input_required` | A legacy guest sends a request, and waits |
//! |---|---|---|
//! | Modern client | Gets that, with the state sealed | Gets `input_required`; the call is parked until it retries |
//! | Legacy client | Is sent the requests; we retry for it | Is sent the request |

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::future::{abortable, try_join_all};
use futures::stream::FuturesUnordered;
use tokio::time::{Instant, sleep, timeout};

use super::Subject;
use super::exchange::Exchange;
use super::resumption::{Parked, Resume};
use crate::json::{Json, Object};
use crate::metrics::Outcome;
use crate::protocol::{self, Id, List, LogLevel, Params, Question, Revision, RpcError, code, meta};
use crate::supervisor::{Call, CallEvent, Cause, Failure, Notice, Policy, Reply, Request};
use crate::text;

/// How many times a modern guest may come back with questions for a legacy client, and with how many.
const MAX_ROUNDS: u32 = 64;
const MAX_QUESTIONS: usize = 64;

/// Before retrying a guest that asked for nothing but a retry.
const PAUSE: Duration = Duration::from_millis(250);

/// Extensions whose methods we do not route.
const UNROUTED: [&str; 1] = ["io.modelcontextprotocol/tasks"];

/// The key of a legacy guest's question among `inputRequests`.
const KEY: &str = "question";

pub(super) enum Target {
    /// Whoever has the subject in this list.
    Named(List),
    Guest(Arc<str>),
}

pub(super) struct Errand {
    brief: Brief,
    call: Call,
    /// A parked question that the retry did not answer.
    unanswered: Option<(Id, Question)>,
}

/// What is asked, for whom, and how that ended.
struct Brief {
    exchange: Exchange,
    subject: Subject,
    target: Target,
    params: Params,
    began: Instant,
    outcome: Outcome,
}

type Ending = Result<Reply, Failure>;

impl Errand {
    pub(super) fn begin(
        exchange: Exchange,
        subject: Subject,
        target: Target,
        mut params: Params,
    ) -> Result<Self, RpcError> {
        let state = params.fields.remove("requestState").filter(|state| !state.is("null"));
        hide_unrouted(&mut params);
        let mut brief = Brief {
            exchange,
            subject,
            target,
            params,
            began: Instant::now(),
            outcome: Outcome::Error,
        };
        let resumptions = &brief.exchange.gateway().resumptions;
        if brief.params.fields.get("inputResponses").is_some_and(|it| !it.is_object()) {
            return Err(RpcError::invalid_params("`inputResponses` must be an object"));
        }
        let (call, unanswered) = match state
            .map(|state| resumptions.open(&state, brief.binding()))
            .transpose()?
        {
            None => (brief.submit(None, None), None),
            Some(Resume::Retry(state)) => (brief.submit(None, state.map(|it| Json::of(&it))), None),
            Some(Resume::Parked(key)) => {
                let Parked { call, id, question } = resumptions.take(key)?;
                let answer =
                    brief.params.fields.object("inputResponses").and_then(|all| all.object(KEY));
                let unanswered = answer.is_none().then(|| (id.clone(), question));
                answer.into_iter().for_each(|answer| call.answer(id.clone(), Ok(answer)));
                (call, unanswered)
            }
        };
        brief.outcome = Outcome::Cancelled;
        Ok(Self { brief, call, unanswered })
    }

    pub(super) async fn finish(self) -> Reply {
        let Self { mut brief, call, unanswered } = self;
        let ending = match unanswered {
            Some((id, question)) => brief.park(Parked { call, id, question }),
            None => brief.pursue(call).await,
        };
        brief.outcome = Reply::outcome(&ending);
        brief.exchange.shape.deliver(brief.exchange.gateway(), &brief.subject, ending).await
    }
}

impl Brief {
    async fn pursue(&self, mut call: Call) -> Ending {
        for _ in 0..MAX_ROUNDS {
            let reply = match self.follow(&call).await {
                Ok(ending) => ending?,
                Err((id, question)) => return self.park(Parked { call, id, question }),
            };
            let interim = match &reply.answer {
                Ok(result) if reply.is_interim() => result.clone(),
                Err(error)
                    if self.is_modern()
                        && let Some(interim) = as_interim(error) =>
                {
                    interim
                }
                _ => return Ok(reply),
            };
            drop(reply);
            let (guest, policy) = guest_of(&call);
            let fail = |problem: &str| {
                Failure::not_run(&guest, Cause::Refused(problem.into())).with_state_kept()
            };
            let requests = interim.object("inputRequests").unwrap_or_default();
            let questions =
                requests.members().map(|(key, json)| Some((key.clone(), Question::parse(json)?)));
            let questions =
                questions.collect::<Option<Vec<_>>>().filter(|all| all.len() <= MAX_QUESTIONS);
            let questions = questions
                .ok_or_else(|| fail("asked for input in a form that MCP does not have"))?;
            if let Err(missing) =
                questions.iter().try_for_each(|(_, it)| it.check(&self.capabilities()))
            {
                return Ok(Err(missing).into());
            }
            let state = interim.get("requestState").filter(|state| state.is_string()).cloned();
            if self.is_modern() {
                let state = state
                    .map(|it| it.parse().ok_or_else(|| fail("gave a requestState over 1 MiB")))
                    .transpose()?;
                return Ok(self.interim(interim, &Resume::Retry(state), policy.answer_timeout));
            }
            let Exchange { client, outbox, .. } = &self.exchange;
            let asking = try_join_all(questions.into_iter().map(async |(key, question)| {
                client.ask(&question, outbox).await.map(|answer| (key, answer.to_json()))
            }));
            let answers = timeout(policy.answer_timeout, asking).await;
            let answers = answers
                .map_err(|_| Failure::not_run(&guest, Cause::Unanswered).with_state_kept())?;
            let answers = answers
                .map_err(|error| fail(&format!("asked a question, and got no answer: {error}")))?;
            if answers.is_empty() {
                sleep(PAUSE).await;
            }
            call = self.submit(Some(answers.into_iter().collect()), state);
        }
        let cause =
            Cause::Refused(format!("asked for input more than {MAX_ROUNDS} times in one call"));
        Err(Failure::not_run(&guest_of(&call).0, cause).with_state_kept())
    }

    /// Relays what the guest says until the call ends, or it asks what a modern client must answer.
    async fn follow(&self, call: &Call) -> Result<Ending, (Id, Question)> {
        loop {
            match call.next().await {
                CallEvent::Notice(notice) => self.relay(notice),
                CallEvent::Ended(ending) => return Ok(ending),
                CallEvent::Withdrawn(_) => {}
                CallEvent::Asked(id, question) if self.is_modern() => return Err((id, question)),
                asked => return Ok(Box::pin(self.converse(call, asked)).await),
            }
        }
    }

    /// The same from a legacy guest's first question to a legacy client, which may have several open.
    async fn converse(&self, call: &Call, mut event: CallEvent) -> Ending {
        let (mut asking, mut open) = (FuturesUnordered::new(), HashMap::new());
        loop {
            match event {
                CallEvent::Notice(notice) => self.relay(notice),
                CallEvent::Ended(ending) => return ending,
                // This is what the client itself would say.
                CallEvent::Asked(id, question) if question.check(&self.capabilities()).is_err() => {
                    call.answer(id, Err(RpcError::method_not_found(question.method)));
                }
                CallEvent::Asked(id, question) => {
                    let (Exchange { client, outbox, .. }, key) = (&self.exchange, id.clone());
                    let (ask, withdraw) =
                        abortable(async move { (id, client.ask(&question, outbox).await) });
                    asking.push(ask);
                    open.insert(key, withdraw);
                }
                CallEvent::Withdrawn(id) => {
                    open.remove(&id).into_iter().for_each(|ask| ask.abort())
                }
            }
            event = loop {
                tokio::select! {
                    biased;
                    Some(answered) = asking.next() => if let Ok((id, answer)) = answered {
                        open.remove(&id);
                        call.answer(id, answer);
                    },
                    event = call.next() => break event,
                }
            };
        }
    }

    /// If the client cannot answer, dropping the call tells the guest so.
    fn park(&self, parked: Parked) -> Ending {
        if let Err(missing) = parked.question.check(&self.capabilities()) {
            return Ok(Err(missing).into());
        }
        let requests = Object::default().with(KEY, parked.question.to_json());
        let lifetime = guest_of(&parked.call).1.answer_timeout;
        let resume = self.exchange.gateway().resumptions.park(parked, lifetime);
        Ok(self.interim(
            Object::default().with("inputRequests", requests.to_json()),
            &resume,
            lifetime,
        ))
    }

    fn interim(&self, result: Object, resume: &Resume, lifetime: Duration) -> Reply {
        let state = self.exchange.gateway().resumptions.seal(resume, self.binding(), lifetime);
        Ok(result
            .with("resultType", Json::literal(r#""input_required""#))
            .with("requestState", state))
        .into()
    }

    fn submit(&self, answers: Option<Object>, state: Option<Json>) -> Call {
        let mut params = self.params.clone();
        answers.inspect(|answers| params.fields.set("inputResponses", answers.to_json()));
        state.into_iter().for_each(|state| params.fields.set("requestState", state));
        let Exchange { id, client, session, .. } = &self.exchange;
        let request = Request {
            client: client.number,
            session: *session,
            ..Request::new(id.clone(), self.subject.method(), params)
        };
        match &self.target {
            Target::Named(list) => {
                self.exchange.gateway().call(*list, self.subject.name(), request)
            }
            Target::Guest(name) => self.exchange.gateway().call_guest(name, request),
        }
    }

    fn relay(&self, notice: Notice) {
        let (mut params, asked) = (notice.params().clone(), &self.params.meta);
        let is_wanted = match notice {
            Notice::Progress(_) => {
                let token = asked.get(meta::PROGRESS_TOKEN).and_then(Id::new);
                token.inspect(|it| params.fields.set(meta::PROGRESS_TOKEN, it.to_json())).is_some()
            }
            // A legacy client that has set no level gets whatever the guest sees fit to send.
            Notice::Log(_) => {
                let least = asked
                    .get_as(meta::LOG_LEVEL)
                    .or((!self.is_modern()).then_some(LogLevel::Debug));
                least.is_some()
                    && params.fields.get_as("level") >= least
                    && params.fields.get("data").is_some()
            }
            Notice::ElicitationComplete(_) => self.exchange.shape.revision == Revision::V2025_11_25,
            Notice::ResourceUpdated(_) => false,
        };
        if is_wanted {
            self.exchange.outbox.offer(
                protocol::notification(notice.method(), &params),
                self.exchange.shape.budget,
            );
        }
    }

    fn binding(&self) -> (&Subject, &str, &Params) {
        let guest = if let Target::Guest(name) = &self.target { name } else { "" };
        (&self.subject, guest, &self.params)
    }

    fn capabilities(&self) -> Object {
        self.params.meta.object(meta::CAPABILITIES).unwrap_or_default()
    }

    fn is_modern(&self) -> bool {
        self.exchange.shape.revision.is_modern()
    }
}

/// Where clients share a runner, each call is logged, however it ends.
impl Drop for Brief {
    fn drop(&mut self) {
        if let Some(token) = &self.exchange.gateway().settings.tenant {
            tracing::info!(
                token = Some(token.as_str()).filter(|name| !name.is_empty()),
                name = &*text::abridged(self.subject.name(), 200),
                outcome = self.outcome.name(),
                duration_ms = self.began.elapsed().as_micros() as f64 / 1000.0,
                message = self.subject.method(),
            );
        }
    }
}

fn guest_of(call: &Call) -> (String, Policy) {
    call.guest()
        .map(|guest| (guest.spec.sandbox.name.clone(), guest.spec.policy))
        .unwrap_or_default()
}

fn hide_unrouted(params: &mut Params) {
    let capabilities = params
        .meta
        .get(meta::CAPABILITIES)
        .filter(|it| !it.is("{}"))
        .and_then(|it| Object::parse(it).ok());
    if let Some((mut extensions, capabilities)) =
        capabilities.and_then(|all| Some((all.object("extensions")?, all)))
    {
        extensions.remove_all(&UNROUTED);
        params.meta.set(
            meta::CAPABILITIES,
            capabilities.with("extensions", extensions.to_json()).to_json(),
        );
    }
}

/// 2025-11-25 has an error for "send the user to these pages, then retry".
fn as_interim(error: &RpcError) -> Option<Object> {
    let data =
        error.object().object("data").filter(|_| error.code() == code::URL_ELICITATION_REQUIRED)?;
    let pages = data.get("elicitations")?.elements().ok()?.take(MAX_QUESTIONS + 1).enumerate();
    let requests = pages.map(|(index, page)| {
        Some((index.to_string().into(), Question::elicitation(&page.ok()?)?.to_json()))
    });
    Some(Object::default().with("inputRequests", requests.collect::<Option<Object>>()?.to_json()))
}
