//! Sees one request through its guest, and through whatever questions that asks on the way.
//!
//! | | A modern guest answers `input_required` | A legacy guest sends a request, and waits |
//! |---|---|---|
//! | Modern client | Gets that, with the state sealed | Gets `input_required`; the call is suspended until it retries |
//! | Legacy client | Is sent the requests; we retry for it | Is sent the request |

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::StreamExt;
use futures::future::{abortable, try_join_all};
use futures::stream::FuturesUnordered;
use tokio::time::{sleep, timeout};

use super::approval::{Clearance, HeldTool};
use super::interim::Interim;
use super::progress::Progress;
use super::request_states::{Resume, SuspendedCall};
use crate::gateway::Method;
use crate::gateway::context::RequestContext;
use crate::gateway::reply::Delivery;
use crate::guest::{Call, CallEvent, Reply, Spec};
use crate::json::{Json, Object};
use crate::protocol::{
    self, Id, List, LogLevel, Params, Question, Revision, RpcError, capabilities, meta,
};
use crate::supervisor::{Cause, Failure, Notice, Policy, Request};
use crate::{blocking, clock};

/// How many times a modern guest may come back with questions for a legacy client.
const MAX_ROUNDS: u32 = 64;

/// Before retrying a guest that asked for nothing but a retry.
const PAUSE: Duration = Duration::from_millis(250);

/// The key of a legacy guest's question among `inputRequests`.
const KEY: &str = "question";

/// Likewise, of the runner's own question about a call that it holds.
const APPROVAL: &str = "approval";

pub(crate) enum Target {
    /// Whoever has the subject in this list.
    Named(List),
    /// Whoever has this tool for a model, which has found it by searching.
    FoundTool,
    Guest(Arc<str>),
}

/// A call on its way to its guest and back.
pub(crate) struct Forward {
    /// Its id, its session, and where its answer goes.
    context: RequestContext,
    method: Method,
    target: Target,
    params: Params,
    progress: Progress,
    clearance: Clearance,
    /// The guest that answered it, once one has.
    guest: Option<Arc<Spec>>,
    /// What its last round left of `--max-time`, for the next round or for storing the result. It is
    /// no instant, since the time that a client takes over a question does not count.
    time_left: Option<Duration>,
}

enum Step {
    Ended(Ending),
    /// The guest waits for an answer that a modern client can give only in another request.
    Asked(Id, Question),
    /// The user must accept it first.
    Held(Arc<HeldTool>, Question),
}

type Ending = Result<Reply, Failure>;

impl Forward {
    /// The call is routed before this returns. Dropping what it returns cancels the call.
    pub(crate) fn begin(
        context: RequestContext,
        method: Method,
        target: Target,
        mut params: Params,
    ) -> Result<impl Future<Output = Reply> + use<>, RpcError> {
        let state = params.fields.remove("requestState").filter(|state| !state.is("null"));
        hide_tasks(&mut params);
        let clearance = match target {
            Target::FoundTool => Clearance::NamedByModel,
            _ => Clearance::Unasked,
        };
        let mut forward = Self {
            context,
            method,
            target,
            params,
            progress: Progress::default(),
            clearance,
            guest: None,
            time_left: None,
        };
        let request_states = &forward.context.client.gateway.request_states;
        if forward.params.fields.get("inputResponses").is_some_and(|it| !it.is_object()) {
            return Err(RpcError::invalid_params("`inputResponses` must be an object"));
        }
        let (call, unanswered) = match state
            .map(|state| request_states.open(&state, forward.binding()))
            .transpose()?
        {
            None => (forward.submit_counted(None), None),
            // This state can be brought any number of times.
            Some(Resume::Retry(state)) => (forward.submit_counted(state), None),
            Some(Resume::Accepted(key, state)) => {
                forward.clearance = Clearance::Accepted(request_states.take_held(key)?);
                (forward.submit(None, state), None)
            }
            Some(Resume::Held(key)) => {
                let tool = request_states.take_held(key)?;
                let answers = forward.params.fields.remove("inputResponses");
                let answer = answers.and_then(|all| Object::parse(&all).ok()?.object(APPROVAL));
                match answer {
                    Some(answer) => {
                        forward.clearance = Clearance::of_answer(&Ok(answer), tool);
                        (forward.submit(None, None), None)
                    }
                    None => (forward.submit_counted(None), None),
                }
            }
            Some(Resume::Suspended(key)) => {
                let SuspendedCall { call, id, question } = request_states.take_suspended(key)?;
                let answer =
                    forward.params.fields.object("inputResponses").and_then(|all| all.object(KEY));
                match answer {
                    Some(answer) => {
                        call.answer(id, Ok(answer));
                        (call, None)
                    }
                    None => (call, Some((id, question))),
                }
            }
        };
        Ok(forward.finish(call, unanswered))
    }

    /// `unanswered` is the question of a suspended call that this retry did not answer.
    async fn finish(mut self, call: Call, unanswered: Option<(Id, Question)>) -> Reply {
        let ending = match unanswered {
            Some((id, question)) => self.suspend(SuspendedCall { call, id, question }),
            None => self.pursue(call).await,
        };
        let Self { context, method, guest, time_left, .. } = &self;
        let format = if self.is_for_view() { context.format.for_view() } else { context.format };
        let delivery = Delivery {
            format,
            gateway: context.gateway().clone(),
            method: method.clone(),
            guest: guest.clone(),
        };
        delivery.of(ending, *time_left).await
    }

    /// Whether the result goes to an app's view, and not to the model.
    fn is_for_view(&self) -> bool {
        let catalog = self.context.gateway().catalog.borrow();
        let is_for_view = match &self.method {
            Method::Resource(uri) => catalog.is_view(uri),
            Method::Tool(_) if !catalog.has_apps() => false,
            Method::Tool(name) => {
                catalog.find(List::Tools, name).is_some_and(|it| !it.definition.views.is_for_model)
            }
            Method::Prompt(_) | Method::Completion(_) => false,
        };
        is_for_view && capabilities::has_views(&self.capabilities())
    }

    /// Goes round for as long as a modern guest has questions for a legacy client.
    async fn pursue(&mut self, mut call: Call) -> Ending {
        for _ in 0..MAX_ROUNDS {
            let reply = match self.next_step(&call).await {
                Step::Ended(ending) => ending?,
                Step::Asked(id, question) => {
                    return self.suspend(SuspendedCall { call, id, question });
                }
                Step::Held(tool, question) if self.is_modern() => {
                    return Ok(self.hold(tool, &question, policy_of(&call).answer_timeout));
                }
                Step::Held(tool, question) => {
                    let patience = policy_of(&call).answer_timeout;
                    self.clearance = Box::pin(self.ask_approval(tool, &question, patience)).await;
                    call = self.submit(None, None);
                    continue;
                }
            };
            (self.time_left, self.guest) = (reply.time_left, call.spec());
            let (answer, is_modern) = match &reply.answer {
                Ok(_) if !reply.is_interim() => return Ok(reply),
                answer => (answer.clone(), self.is_modern()),
            };
            let is_large = answer.as_ref().unwrap_or_else(RpcError::object).is_large();
            let reading = blocking::run_if(is_large, move || Interim::read(answer, is_modern));
            let interim = match reading.await {
                Ok(Some(interim)) => interim,
                Ok(None) => return Ok(reply),
                Err(malformed) => return Err(refusal(&call, malformed)),
            };
            drop(reply);
            if is_modern && self.is_completion() {
                return Err(refusal(&call, "asked for input, which a completion may not"));
            }
            let capabilities = self.capabilities();
            if let Err(missing) =
                interim.questions.iter().try_for_each(|(_, it)| it.check(&capabilities))
            {
                return Ok(Err(missing).into());
            }
            if is_modern {
                let lifetime = policy_of(&call).answer_timeout;
                let resume = match &self.clearance {
                    Clearance::Accepted(tool) => {
                        let key =
                            self.context.gateway().request_states.hold(tool.clone(), lifetime);
                        Resume::Accepted(key, interim.state)
                    }
                    _ => Resume::Retry(interim.state),
                };
                return Ok(self.interim(interim.result, &resume, lifetime));
            }
            let answers = Box::pin(self.ask_all(&call, interim.questions)).await;
            let answers = answers.map_err(|cause| failure(&call, cause))?;
            if answers.is_empty() {
                sleep(PAUSE).await;
                self.time_left = self.time_left.map(|left| left.saturating_sub(PAUSE));
            }
            if self.time_left == Some(Duration::ZERO) {
                return Err(failure(&call, Cause::MaxTime(policy_of(&call).max_time)));
            }
            self.progress.begin_round();
            call = self.submit(Some(answers), interim.state);
        }
        Err(refusal(&call, format!("asked for input more than {MAX_ROUNDS} times in one call")))
    }

    /// Has a modern client ask the user, and come back with the answer.
    fn hold(&self, tool: Arc<HeldTool>, question: &Question, lifetime: Duration) -> Reply {
        let requests = Object::default().with(APPROVAL, question.to_json());
        let resume = Resume::Held(self.context.gateway().request_states.hold(tool, lifetime));
        self.interim(Object::default().with("inputRequests", requests.to_json()), &resume, lifetime)
    }

    /// Has a legacy client ask the user.
    async fn ask_approval(
        &self,
        tool: Arc<HeldTool>,
        question: &Question,
        patience: Duration,
    ) -> Clearance {
        let RequestContext { client, outbox, .. } = &self.context;
        match timeout(patience, client.ask(question, outbox)).await {
            Ok(answer) => Clearance::of_answer(&answer, tool),
            Err(_) => Clearance::unanswered("none came within --answer-timeout"),
        }
    }

    /// Puts a modern guest's questions to a legacy client, and returns the answers by their keys.
    async fn ask_all(
        &self,
        call: &Call,
        questions: Vec<(Bytes, Question)>,
    ) -> Result<Object, Cause> {
        let RequestContext { client, outbox, .. } = &self.context;
        let asking = try_join_all(questions.into_iter().map(async |(key, question)| {
            client.ask(&question, outbox).await.map(|answer| (key, answer.to_json()))
        }));
        match timeout(policy_of(call).answer_timeout, asking).await {
            Ok(Ok(answers)) => Ok(answers.into_iter().collect()),
            Ok(Err(error)) => {
                Err(Cause::Refused(format!("asked a question, and got no answer: {error}")))
            }
            Err(_) => Err(Cause::Unanswered),
        }
    }

    /// Relays what the guest says until the call ends, or it asks what a modern client must answer.
    async fn next_step(&mut self, call: &Call) -> Step {
        loop {
            match call.next().await {
                CallEvent::Notice(notice) => self.relay(notice),
                CallEvent::Ended(ending) => return Step::Ended(ending),
                CallEvent::Withdrawn(_) => {}
                CallEvent::Held(name, question) => {
                    let guest =
                        call.spec().map(|spec| spec.sandbox.name.clone()).unwrap_or_default();
                    return Step::Held(HeldTool { guest, name }.into(), question);
                }
                CallEvent::Asked(id, question)
                    if self.is_modern() && self.cannot_suspend_for(&question, call) =>
                {
                    call.answer(id, call.answer_without_client(&question));
                }
                CallEvent::Asked(id, question) if self.is_modern() => {
                    return Step::Asked(id, question);
                }
                asked => return Step::Ended(Box::pin(self.converse(call, asked)).await),
            }
        }
    }

    /// The same from a legacy guest's first question to a legacy client, which may have several open.
    async fn converse(&mut self, call: &Call, mut event: CallEvent) -> Ending {
        let RequestContext { client, outbox, .. } = &self.context.clone();
        let (mut asking, mut open) = (FuturesUnordered::new(), HashMap::new());
        loop {
            match event {
                CallEvent::Notice(notice) => self.relay(notice),
                CallEvent::Ended(ending) => return ending,
                CallEvent::Held(..) => {
                    unreachable!("a call that has reached its guest is not held")
                }
                CallEvent::Asked(id, question) if question.check(&self.capabilities()).is_err() => {
                    call.answer(id, call.answer_without_client(&question));
                }
                CallEvent::Asked(id, question) => {
                    let key = id.clone();
                    let (ask, withdraw) =
                        abortable(async move { (id, client.ask(&question, outbox).await) });
                    asking.push(ask);
                    open.insert(key, withdraw);
                }
                CallEvent::Withdrawn(id) => {
                    if let Some(ask) = open.remove(&id) {
                        ask.abort();
                    }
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
    fn suspend(&self, suspended: SuspendedCall) -> Ending {
        if let Err(missing) = suspended.question.check(&self.capabilities()) {
            return Ok(Err(missing).into());
        }
        let requests = Object::default().with(KEY, suspended.question.to_json());
        let lifetime = policy_of(&suspended.call).answer_timeout;
        let resume = self.context.gateway().request_states.suspend(suspended, lifetime);
        Ok(self.interim(
            Object::default().with("inputRequests", requests.to_json()),
            &resume,
            lifetime,
        ))
    }

    fn interim(&self, result: Object, resume: &Resume, lifetime: Duration) -> Reply {
        let state = self.context.gateway().request_states.seal(resume, self.binding(), lifetime);
        Ok(result
            .with("resultType", Json::literal(r#""input_required""#))
            .with("requestState", state))
        .into()
    }

    /// It counts towards its caller's rate limit, unless it is a completion.
    fn submit_counted(&mut self, state: Option<String>) -> Call {
        let tenancy = self.context.gateway().settings.tenancy.as_ref();
        if let Some(tenancy) = tenancy.filter(|_| !self.is_completion())
            && let Err(over) = tenancy.limiter.take(clock::now())
        {
            let cause = format!("was not called, since {over}");
            self.clearance = Clearance::Refused { cause, approval: None };
        }
        self.submit(None, state)
    }

    fn submit(&self, answers: Option<Object>, state: Option<String>) -> Call {
        let mut params = self.params.clone();
        if let Some(answers) = answers {
            params.fields.set("inputResponses", answers.to_json());
        }
        if let Some(state) = state {
            params.fields.set("requestState", Json::of(&state));
        }
        let RequestContext { id, client, session, .. } = &self.context;
        let request = Request {
            client: client.number,
            session: *session,
            time_left: self.time_left,
            client_revision: self.context.format.revision,
            ..Request::new(id.clone(), self.method.name(), params, clock::now())
        };
        let (gateway, subject) = (self.context.gateway(), self.method.subject());
        match &self.target {
            Target::Named(list) => gateway.call(*list, subject, request, self.clearance.clone()),
            Target::FoundTool => {
                gateway.call(List::Tools, subject, request, self.clearance.clone())
            }
            Target::Guest(name) => {
                gateway.call_guest(name, subject, request, self.clearance.clone())
            }
        }
    }

    fn relay(&mut self, notice: Notice) {
        let (mut params, asked) = (notice.params().clone(), &self.params.meta);
        let is_wanted = match notice {
            Notice::Progress(_) => {
                let Some(token) = asked.get(meta::PROGRESS_TOKEN).and_then(Id::new) else { return };
                params.fields.set(meta::PROGRESS_TOKEN, token.to_json());
                self.progress.adjust(&mut params.fields)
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
            Notice::ElicitationComplete(_) => self.context.format.revision == Revision::V2025_11_25,
            Notice::ResourceUpdated(_) => false,
        };
        if is_wanted {
            self.context.outbox.offer(
                protocol::notification(notice.method(), &params),
                self.context.format.budget,
            );
        }
    }

    fn binding(&self) -> (&Method, &str, &Params) {
        let guest = if let Target::Guest(name) = &self.target { name } else { "" };
        (&self.method, guest, &self.params)
    }

    fn capabilities(&self) -> Object {
        self.params.meta.object(meta::CAPABILITIES).unwrap_or_default()
    }

    /// A completion has no `input_required`. And a client without roots need not fail the call.
    fn cannot_suspend_for(&self, question: &Question, call: &Call) -> bool {
        let is_refused = || question.check(&self.capabilities()).is_err();
        let can_go_on = question.is_optional || call.answer_without_client(question).is_ok();
        self.is_completion() || (can_go_on && is_refused())
    }

    fn is_completion(&self) -> bool {
        matches!(self.method, Method::Completion(_))
    }

    fn is_modern(&self) -> bool {
        self.context.format.revision.is_modern()
    }
}

fn policy_of(call: &Call) -> Policy {
    call.spec().map(|spec| spec.policy).unwrap_or_default()
}

/// For a call that is ended here, with no harm to its guest.
fn failure(call: &Call, cause: Cause) -> Failure {
    let guest = call.spec().map(|spec| spec.sandbox.name.clone()).unwrap_or_default();
    Failure::not_run(&guest, cause).with_state_kept()
}

/// `problem` completes the sentence "the guest ...".
fn refusal(call: &Call, problem: impl Display) -> Failure {
    failure(call, Cause::Refused(problem.to_string()))
}

/// A server that has declared no tasks takes a request for one as an ordinary request.
fn hide_tasks(params: &mut Params) {
    params.fields.remove("task");
    let declared = params.meta.get(meta::CAPABILITIES).filter(|it| !it.is("{}"));
    if let Some(Ok(declared)) = declared.map(Object::parse) {
        params.meta.set(meta::CAPABILITIES, capabilities::relayed(declared).to_json());
    }
}
