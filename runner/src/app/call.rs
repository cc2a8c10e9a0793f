//! A request that an app has made.

use futures::future::BoxFuture;
use serde_json::Value;

use super::Error;
use crate::gateway::{Kind, Messages};

/// A request in progress. Await it for its result; drop it to cancel it.
#[must_use = "dropping a call cancels it"]
pub struct Call {
    pub(super) messages: Messages,
    pub(super) answer: Option<Result<Value, Error>>,
}

impl Call {
    /// The next notification about it, such as `notifications/progress`; `None` once it has ended.
    pub async fn notification(&mut self) -> Option<Value> {
        if self.answer.is_some() {
            return None;
        }
        let Some(message) = self.messages.next().await else {
            self.answer = Some(Err(Error::new("the runner has shut down")));
            return None;
        };
        let parsed =
            message.json.load().and_then(|text| Ok(serde_json::from_slice::<Value>(&text)?));
        self.answer = Some(match parsed {
            Ok(notification) if message.kind == Kind::Interim => return Some(notification),
            Ok(mut response) if response["error"].is_null() => Ok(response["result"].take()),
            Ok(response) => Err(Error {
                code: response["error"]["code"].as_i64(),
                ..Error::new(response["error"]["message"].as_str().unwrap_or_default())
            }),
            Err(error) => Err(Error::new(error)),
        });
        None
    }
}

impl IntoFuture for Call {
    type Output = Result<Value, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(mut self) -> Self::IntoFuture {
        Box::pin(async move {
            loop {
                match self.answer.take() {
                    Some(answer) => return answer,
                    None => drop(self.notification().await),
                }
            }
        })
    }
}
