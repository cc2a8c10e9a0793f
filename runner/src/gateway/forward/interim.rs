//! A guest's answer that asks for input first.

use bytes::Bytes;

use crate::json::Object;
use crate::protocol::{Answer, Question, RpcError, code};

const MAX_QUESTIONS: usize = 64;

pub(super) struct Interim {
    pub result: Object,
    /// Each under its key.
    pub questions: Vec<(Bytes, Question)>,
    /// What the guest wants back with the answers.
    pub state: Option<String>,
}

/// It prints as the end of the sentence "the guest ...".
#[derive(Debug, thiserror::Error)]
pub(super) enum Malformed {
    #[error("asked for input in a form that MCP does not have")]
    Questions,
    #[error("gave a requestState over 1 MiB")]
    State,
}

impl Interim {
    /// `answer` is `input_required`, or an error, which may stand for that to a modern client.
    /// This goes through all of a large one.
    pub(super) fn read(answer: Answer, is_for_modern: bool) -> Result<Option<Self>, Malformed> {
        let result = match answer {
            Ok(result) => result,
            Err(error) if is_for_modern && let Some(result) = as_interim(&error) => result,
            Err(_) => return Ok(None),
        };
        let requests = result.object("inputRequests").unwrap_or_default();
        let questions =
            requests.members().map(|(key, json)| Some((key.clone(), Question::parse(json)?)));
        let questions =
            questions.collect::<Option<Vec<_>>>().filter(|all| all.len() <= MAX_QUESTIONS);
        let state = result.get("requestState").filter(|state| state.is_string());
        Ok(Some(Self {
            questions: questions.ok_or(Malformed::Questions)?,
            state: state.map(|state| state.parse().ok_or(Malformed::State)).transpose()?,
            result,
        }))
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
