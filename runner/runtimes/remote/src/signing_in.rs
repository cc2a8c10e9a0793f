//! `runner login` and `runner logout`. What they print goes to the user's terminal.

use std::collections::HashMap;

use http::StatusCode;
use serde_json::json;

use crate::host::pages;
use crate::message::Message;
use crate::oauth::callback::Port;
use crate::oauth::challenge::Challenge;
use crate::oauth::discovery::{Authority, Discovered, discover};
use crate::oauth::registration;
use crate::oauth::store::{self, SignIn, Tokens};
use crate::oauth::tokens::{self, Attempt, OFFLINE};
use crate::server::Server;
use crate::trouble::{Result, Trouble, quoted};
use crate::web::within;

/// An earlier sign-in stays as it is unless this one succeeds.
pub(crate) async fn login(server: &Server) -> Result<()> {
    let settings = &server.settings;
    let earlier = match store::read() {
        Err(Trouble::SignedOut(_)) => None,
        earlier => earlier?,
    };
    let challenge = challenge_of(server).await?;
    let no_need =
        || Trouble::Unavailable(format!("found that {} asks for no sign-in", server.host()));
    let discovered = discover(&settings.url, challenge.as_ref()).await?.ok_or_else(no_need)?;
    let scopes = scopes_for(&discovered, challenge.unwrap_or_default(), &settings.scopes, earlier);
    let Discovered { resource, authority, .. } = discovered;
    let port = Port::open(settings.port)?;
    let mut sign_in = SignIn {
        client: registration::client(&authority, settings, port.address().as_str(), &scopes)
            .await?,
        issuer: authority.issuer.clone(),
        token_endpoint: authority.token_endpoint.clone(),
        revocation_endpoint: authority.revocation_endpoint.clone(),
        resource,
        scopes,
        tokens: Tokens::default(),
    };
    let attempt = Attempt::new(&sign_in, &authority.authorization_endpoint, port.address());
    if !pages::show(attempt.page.as_str()) {
        return Err(Trouble::Unavailable(
            "has a page for signing in whose address is too long".into(),
        ));
    }
    let callback = within(settings.patience, port.callback()).await.ok_or_else(|| {
        Trouble::Unavailable(format!(
            "waited {} s, and the browser did not come back; run the command again",
            settings.patience.as_secs()
        ))
    })?;
    let outcome = async {
        let code = code_in(&callback.parameters, attempt.state.secret(), &authority)?;
        sign_in.tokens = attempt.finish(&sign_in, code).await?;
        let _turn = store::lock().await?;
        store::write(&sign_in)
    };
    let outcome = outcome.await;
    match outcome {
        Ok(()) => callback.respond("200 OK", "You are signed in, and can close this page."),
        Err(_) => {
            callback.respond("400 Bad Request", "The sign-in has failed. The terminal says why.")
        }
    }
    outcome
}

pub(crate) async fn logout(server: &Server) -> Result<()> {
    let turn = store::lock().await?;
    let sign_in = store::read().ok().flatten();
    if !store::delete()? {
        println!("There was no sign-in to {}.", server.host());
        return Ok(());
    }
    drop(turn);
    println!("Deleted the sign-in to {}.", server.host());
    match sign_in {
        Some(sign_in) if tokens::revoke(&sign_in).await => {
            println!("{} has revoked it.", quoted(&sign_in.issuer))
        }
        Some(sign_in) => println!(
            "{} has not revoked it, which you can do in your account there.",
            quoted(&sign_in.issuer)
        ),
        None => {}
    }
    Ok(())
}

/// What it says now to a client with no token, together with what it last said to a call.
async fn challenge_of(server: &Server) -> Result<Option<Challenge>> {
    let ping = Message::of(&json!({ "jsonrpc": "2.0", "id": 1, "method": "ping" }));
    let response = server.post_as_stranger(&ping).await?;
    let current = (response.status == StatusCode::UNAUTHORIZED)
        .then(|| Challenge::in_headers(&response.headers));
    Ok(match (current, store::last_challenge()) {
        (Some(mut current), Some(last)) if last.wants_more_scope => {
            current.scopes.extend(last.scopes);
            Some(Challenge { wants_more_scope: true, ..current })
        }
        (current, last) => current.or(last),
    })
}

/// The user's choice comes before the server's. What has been asked for before is kept, so that one
/// tool's scope does not cost another its own.
fn scopes_for(
    discovered: &Discovered,
    challenge: Challenge,
    chosen: &[String],
    earlier: Option<SignIn>,
) -> Vec<String> {
    let authority = &discovered.authority;
    let mut wanted = match chosen {
        [] if challenge.scopes.is_empty() => discovered.scopes.clone(),
        [] => challenge.scopes,
        chosen => chosen.into(),
    };
    if let Some(earlier) =
        earlier.filter(|earlier| chosen.is_empty() && earlier.issuer == authority.issuer)
    {
        wanted.extend(earlier.scopes);
    }
    // By itself it would take the place of the scopes that a server gives by default.
    if !wanted.is_empty()
        && authority.scopes_supported.iter().flatten().any(|scope| scope == OFFLINE)
    {
        wanted.push(OFFLINE.into());
    }
    let mut seen = std::collections::HashSet::new();
    wanted.retain(|scope| seen.insert(scope.clone()));
    wanted
}

/// Nothing else in it is believed until its state and its issuer are the expected ones.
fn code_in(
    parameters: &HashMap<String, String>,
    state: &str,
    authority: &Authority,
) -> Result<String> {
    let failed =
        |problem: String| Trouble::Unavailable(format!("{problem}; run the command again"));
    if parameters.get("state").map(String::as_str) != Some(state) {
        return Err(failed(
            "got a callback with the wrong state, as from the page of an earlier attempt".into(),
        ));
    }
    let must_name_issuer = authority.authorization_response_iss_parameter_supported == Some(true);
    if parameters.get("iss").map_or(must_name_issuer, |issuer| *issuer != authority.issuer) {
        return Err(failed(format!(
            "got a callback that is not from {}",
            quoted(&authority.issuer)
        )));
    }
    if let Some(error) = parameters.get("error") {
        let description = parameters.get("error_description").map(|text| format!(": {text}"));
        return Err(failed(format!(
            "was refused a sign-in ({})",
            quoted(&format!("{error}{}", description.unwrap_or_default()))
        )));
    }
    parameters.get("code").cloned().ok_or_else(|| failed("got a callback with no code".into()))
}
