//! The user's token, kept fresh. Other runners may be using the same sign-in at the same time.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures::channel::oneshot;
use futures::lock::Mutex;
use wstd::runtime::spawn;

use crate::oauth::store::{self, SignIn};
use crate::oauth::tokens;
use crate::secrets;
use crate::trouble::{Result, Trouble};

/// How soon a login or a logout is noticed.
const REREAD_AFTER: Duration = Duration::from_secs(1);

pub(crate) struct Account {
    /// What the user must type to sign in.
    login: String,
    /// What the file had, and when.
    known: RefCell<Option<(Option<SignIn>, Instant)>>,
    /// A renewal that could not be stored, and the token that the file still has.
    unsaved: RefCell<Option<(SignIn, String)>>,
    renewing: Mutex<()>,
}

impl Account {
    pub(crate) fn new(login: String) -> Self {
        Self {
            login,
            known: RefCell::default(),
            unsaved: RefCell::default(),
            renewing: Mutex::default(),
        }
    }

    /// `None` if the user has not signed in.
    pub(crate) async fn token(self: &Rc<Self>) -> Result<Option<String>> {
        let known = self.known.borrow().clone();
        let sign_in = match known {
            Some((sign_in, read)) if read.elapsed() < REREAD_AFTER => sign_in,
            _ => self.read()?,
        };
        let Some(sign_in) = sign_in else { return Ok(None) };
        let token = sign_in.tokens.access;
        if sign_in.tokens.renew_at.is_none_or(|time| time > tokens::now()) {
            return Ok(Some(token));
        }
        // It may still be good, and if it is not, the cause is told when the server has refused it.
        Ok(Some(self.renew(token.clone()).await.unwrap_or(token)))
    }

    /// Returns a token other than `old`. The work goes on even if its caller is cancelled, since a
    /// refresh token may be good for one use.
    pub(crate) async fn renew(self: &Rc<Self>, old: String) -> Result<String> {
        let (sender, outcome) = oneshot::channel();
        let this = self.clone();
        spawn(async move { drop(sender.send(this.renew_in_turn(&old).await)) }).detach();
        outcome.await.expect("the task is never dropped")
    }

    /// For when the server wants a token, and none was known a moment ago.
    pub(crate) fn fresh_token(&self) -> Result<Option<String>> {
        Ok(self.read()?.map(|sign_in| sign_in.tokens.access))
    }

    pub(crate) async fn finish_renewing(&self) {
        self.renewing.lock().await;
    }

    pub(crate) fn signed_out(&self, problem: &str) -> Trouble {
        Trouble::SignedOut(format!("{problem}; the user can run `{}`", self.login))
    }

    async fn renew_in_turn(&self, old: &str) -> Result<String> {
        let _among_tasks = self.renewing.lock().await;
        let _among_runners = store::lock().await?;
        let mut sign_in = self.read()?.ok_or_else(|| self.signed_out("needs a sign-in"))?;
        if sign_in.tokens.access != old {
            return Ok(sign_in.tokens.access);
        }
        sign_in.tokens = tokens::refresh(&sign_in).await.map_err(|trouble| match trouble {
            Trouble::SignedOut(problem) => self.signed_out(&problem),
            other => other,
        })?;
        let earlier = self.unsaved.take();
        // The refresh token in the file may be spent, so the new one must not be lost.
        if let Err(trouble) = store::write(&sign_in) {
            eprintln!("It {trouble}, and will try again at the next renewal.");
            let stored = earlier.map_or(old.into(), |(_, stored)| stored);
            self.unsaved.replace(Some((sign_in.clone(), stored)));
        }
        self.read()?;
        Ok(sign_in.tokens.access)
    }

    fn read(&self) -> Result<Option<SignIn>> {
        let sign_in = store::read().map_err(|trouble| match trouble {
            Trouble::SignedOut(problem) => self.signed_out(&problem),
            other => other,
        })?;
        let stored = sign_in.as_ref().map(|sign_in| &sign_in.tokens.access);
        self.unsaved.borrow_mut().take_if(|(_, replaced)| stored != Some(replaced));
        let sign_in = self.unsaved.borrow().clone().map(|(newer, _)| newer).or(sign_in);
        if let Some(SignIn { tokens, client, .. }) = &sign_in {
            let all = [Some(&tokens.access), tokens.refresh.as_ref(), client.secret.as_ref()];
            all.into_iter().flatten().for_each(|secret| secrets::note(secret));
        }
        self.known.replace(Some((sign_in.clone(), Instant::now())));
        Ok(sign_in)
    }
}
