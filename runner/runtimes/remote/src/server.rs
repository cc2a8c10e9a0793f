//! Requests to the server, with the user's headers and the user's token.

use std::rc::Rc;

use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, USER_AGENT, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use url::Url;

use crate::account::Account;
use crate::inbox::Inbox;
use crate::message::Message;
use crate::oauth::challenge::Challenge;
use crate::oauth::store;
use crate::settings::Settings;
use crate::trouble::{Result, Trouble, quoted};
use crate::web::{self, Response};

pub(crate) struct Server {
    pub settings: Settings,
    pub account: Rc<Account>,
    pub inbox: Inbox,
}

impl Server {
    pub(crate) fn new(settings: Settings) -> Self {
        let account = Rc::new(Account::new(settings.login.clone()));
        Self { settings, account, inbox: Inbox::default() }
    }

    pub(crate) fn host(&self) -> String {
        web::host_of(&self.settings.url)
    }

    pub(crate) async fn post(
        &self,
        url: &Url,
        headers: HeaderMap,
        message: &Message,
    ) -> Result<Response> {
        self.send(Method::POST, url, for_a_message(headers), message.text.as_bytes()).await
    }

    pub(crate) async fn open_stream(&self, mut headers: HeaderMap) -> Result<Response> {
        headers.insert(ACCEPT, HeaderValue::from_static("text/event-stream"));
        let response = self.send(Method::GET, &self.settings.url, headers, &[]).await?;
        if response.status.is_success() && response.is_event_stream() {
            return Ok(response);
        }
        Err(response.into_refusal().await)
    }

    /// What the server says to a client that has no token.
    pub(crate) async fn post_as_stranger(&self, message: &Message) -> Result<Response> {
        let headers = self.with_own(for_a_message(HeaderMap::new()));
        web::send(Method::POST, &self.settings.url, &headers, message.text.as_bytes()).await
    }

    /// A request that is refused for its token is sent again, once, with a newer one.
    pub(crate) async fn send(
        &self,
        method: Method,
        url: &Url,
        headers: HeaderMap,
        body: &[u8],
    ) -> Result<Response> {
        let mut headers = self.with_own(headers);
        let uses_token = !headers.contains_key(AUTHORIZATION);
        let mut token = if uses_token { self.account.token().await? } else { None };
        let mut may_renew = true;
        loop {
            if let Some(token) = &token {
                headers.insert(AUTHORIZATION, bearer(token)?);
            }
            let response = web::send(method.clone(), url, &headers, body).await?;
            let challenge = Challenge::in_headers(&response.headers);
            let wants_more = response.status == StatusCode::FORBIDDEN && challenge.wants_more_scope;
            if response.status != StatusCode::UNAUTHORIZED && !(wants_more && uses_token) {
                return Ok(response);
            }
            let may_have_key =
                !self.settings.headers.is_empty() || self.settings.url.query().is_some();
            let is_oauth = response.headers.contains_key(WWW_AUTHENTICATE) || !may_have_key;
            if !uses_token || (token.is_none() && !is_oauth) {
                let refusal = response.into_refusal().await;
                return Err(Trouble::Unavailable(format!(
                    "{refusal}; check its key, which `runner secret set` can replace"
                )));
            }
            store::note_challenge(&challenge);
            match token.take().filter(|_| !wants_more) {
                Some(refused) if std::mem::take(&mut may_renew) => {
                    token = Some(self.account.renew(refused).await?)
                }
                Some(_) => {
                    return Err(self
                        .account
                        .signed_out(&format!("has a sign-in that {} refuses", self.host())));
                }
                None if wants_more => {
                    let scopes = quoted(&challenge.scopes.join(" "));
                    return Err(self
                        .account
                        .signed_out(&format!("needs a sign-in that allows more ({scopes})")));
                }
                None => {
                    token = self.account.fresh_token()?;
                    if token.is_none() {
                        return Err(self.account.signed_out("needs a sign-in"));
                    }
                }
            }
        }
    }

    fn with_own(&self, headers: HeaderMap) -> HeaderMap {
        let mut all = HeaderMap::from_iter([(USER_AGENT, web::OWN_NAME)]);
        all.extend(self.settings.headers.clone());
        all.extend(headers);
        all
    }
}

fn for_a_message(mut headers: HeaderMap) -> HeaderMap {
    headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    headers
}

fn bearer(token: &str) -> Result<HeaderValue> {
    let unfit = |_| Trouble::Unavailable("was given a token that does not fit in a header".into());
    format!("Bearer {token}").parse().map_err(unfit)
}
