//! Whether a call may go to its guest, and the question by which the user is asked.

use std::sync::Arc;

use crate::gateway::{Item, Member};
use crate::json::{Json, Object};
use crate::protocol::{Answer, Question, meta};
use crate::supervisor::Request;
use crate::telemetry::Approval;
use crate::text;
use crate::units::{KIB, Size};

/// The most that a user is asked to read. What cannot be shown cannot be accepted.
const MAX_ARGUMENTS: u64 = 64 * KIB as u64;

/// What has been settled about a call before it is routed. Only the runner makes one.
#[derive(Clone, Default)]
pub(crate) enum Clearance {
    /// It is held if its tool is one that the user is asked about.
    #[default]
    Unasked,
    /// Likewise, but a model has named the tool itself, so it may not be one that is only for a view.
    NamedByModel,
    /// If the name has since come to lead to another tool, the user is asked again.
    Accepted(Arc<HeldTool>),
    /// `cause` completes the sentence "the guest ...".
    Refused { cause: String, approval: Option<Approval> },
}

#[derive(PartialEq)]
pub(crate) struct HeldTool {
    pub guest: String,
    /// The guest's own name for it.
    pub name: String,
}

impl Clearance {
    pub(crate) fn declined() -> Self {
        let cause = "was not called, since the user declined; do not try again unless they ask";
        Self::Refused { cause: cause.into(), approval: Some(Approval::Declined) }
    }

    /// `why` completes the sentence "it needs the user's approval, and ...".
    pub(crate) fn unanswered(why: &str) -> Self {
        let cause = format!("needs the user's approval for this call, and {why}");
        Self::Refused { cause, approval: Some(Approval::Unanswered) }
    }

    /// By the client's answer to the question about `tool`.
    pub(super) fn of_answer(answer: &Answer, tool: Arc<HeldTool>) -> Self {
        match answer.as_ref().map(|answer| answer.string("action")) {
            Ok(action) => match action.as_deref() {
                Some("accept") => Self::Accepted(tool),
                Some("decline") => Self::declined(),
                _ => Self::unanswered("the question was dismissed"),
            },
            Err(error) => {
                let error = error.to_string();
                Self::unanswered(&format!(
                    "the user could not be asked: {}",
                    text::abridged(&error, 500)
                ))
            }
        }
    }

    pub(super) fn covers(&self, member: &Member, tool: &Item) -> bool {
        matches!(self, Self::Accepted(held) if *held.guest == *member.name && held.name == tool.definition.name)
    }
}

/// What to ask the client about `request`, or else why it is refused.
pub(super) fn question_for(
    member: &Member,
    tool: &Item,
    request: &Request,
) -> Result<Question, Clearance> {
    let arguments = request.params.fields.get("arguments");
    let question =
        Question::approval(&describe_call(&member.name, &tool.definition.name, arguments)?);
    let capabilities = request.params.meta.object(meta::CAPABILITIES).unwrap_or_default();
    match question.check(&capabilities) {
        Ok(()) => Ok(question),
        Err(_) => Err(Clearance::unanswered(
            "this client cannot ask, since it has no elicitation; use another, or change --ask-tool or --ask-writes",
        )),
    }
}

/// The tool and every argument, as they were sent. Each is on one line, and all that would not be
/// seen is spelled out. The lines are indented, so that they stay plain text in Markdown too.
pub(crate) fn describe_call(
    guest: &str,
    tool: &str,
    arguments: Option<&Json>,
) -> Result<String, Clearance> {
    if arguments.is_some_and(|arguments| arguments.len() > MAX_ARGUMENTS) {
        let why =
            format!("its arguments are too long to show: the most is {}", Size(MAX_ARGUMENTS));
        return Err(Clearance::unanswered(&why));
    }
    let spelled =
        |json: &Json| String::from_utf8_lossy(&json.load().unwrap_or_default()).into_owned();
    let mut lines = vec![format!("Server: {guest}"), format!("Tool: {tool}")];
    match arguments.map(|arguments| Object::parse(arguments).map_err(|_| arguments)) {
        Some(Ok(members)) if !members.is_empty() => {
            lines.push("Arguments:".into());
            let line = |(key, value): &(bytes::Bytes, Json)| {
                format!("  {}: {}", String::from_utf8_lossy(key), spelled(value))
            };
            lines.extend(members.members().map(line));
        }
        Some(Err(other)) => lines.push(format!("Arguments: {}", spelled(other))),
        Some(Ok(_)) | None => lines.push("Arguments: none".into()),
    }
    let lines: String = lines.iter().map(|line| format!("\n    {}", text::visible(line))).collect();
    Ok(format!("Allow this call?\n{lines}"))
}
