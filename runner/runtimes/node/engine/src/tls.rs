//! Sessions of TLS, as calls from JavaScript.

use std::cell::RefCell;
use std::collections::BTreeMap;

use common::tls::{Failure, Fault, Identity, Options, Session};
use rquickjs::function::Func;
use rquickjs::{Ctx, Exception, Object, Result, Value};

use crate::bytes::{self, Bytes};

thread_local! {
    static SESSIONS: RefCell<BTreeMap<u32, Session>> = const { RefCell::new(BTreeMap::new()) };
}

pub(crate) fn add(host: &Object<'_>) -> Result<()> {
    host.set("startTls", Func::from(start))?;
    host.set("receiveTls", Func::from(receive))?;
    host.set("encryptTls", Func::from(encrypt))?;
    host.set("endTls", Func::from(end))?;
    host.set("agreementOf", Func::from(agreement))?;
    let close = |id: u32| {
        SESSIONS.with_borrow_mut(|all| all.remove(&id));
    };
    host.set("closeTls", Func::from(close))
}

fn start<'js>(ctx: Ctx<'js>, id: u32, given: Object<'js>) -> Result<Value<'js>> {
    let identity = given.get::<_, Option<Object<'_>>>("identity")?;
    let identity = identity.map(|it| {
        Result::Ok(Identity { certificates: it.get("certificates")?, key: it.get("key")? })
    });
    let options = Options {
        name: given.get("name")?,
        sends_name: given.get("sendsName")?,
        authorities: given.get("authorities")?,
        trusts_system: given.get("trustsSystem")?,
        requires_trust: given.get("requiresTrust")?,
        requires_name: given.get("requiresName")?,
        identity: identity.transpose()?,
        protocols: given.get("protocols")?,
        allows_version12: given.get("allowsVersion12")?,
        allows_version13: given.get("allowsVersion13")?,
    };
    let (session, hello) = Session::start(&options).map_err(|failure| throw(&ctx, failure))?;
    SESSIONS.with_borrow_mut(|all| all.insert(id, session));
    bytes::array(&ctx, hello)
}

fn receive<'js>(ctx: Ctx<'js>, id: u32, data: Bytes<'js>) -> Result<Object<'js>> {
    let received = with(&ctx, id, |session| session.receive(data.as_slice()))?;
    let result = Object::new(ctx.clone())?;
    result.set("plain", bytes::array(&ctx, received.plain)?)?;
    result.set("reply", bytes::array(&ctx, received.reply)?)?;
    result.set("hasEnded", received.has_ended)?;
    Ok(result)
}

fn encrypt<'js>(ctx: Ctx<'js>, id: u32, plain: Bytes<'js>) -> Result<Value<'js>> {
    bytes::array(&ctx, with(&ctx, id, |session| session.encrypt(plain.as_slice()))?)
}

fn end(ctx: Ctx<'_>, id: u32) -> Result<Value<'_>> {
    bytes::array(&ctx, with(&ctx, id, |session| Ok(session.end()))?)
}

fn agreement(ctx: Ctx<'_>, id: u32) -> Result<Option<Object<'_>>> {
    let Some(agreed) = with(&ctx, id, |session| Ok(session.agreement()))? else { return Ok(None) };
    let certificates = agreed.certificates.iter().map(|der| bytes::array(&ctx, der));
    let result = Object::new(ctx.clone())?;
    result.set("version", agreed.version)?;
    result.set("cipher", agreed.cipher)?;
    result.set("protocol", agreed.protocol)?;
    result.set("certificates", certificates.collect::<Result<Vec<_>>>()?)?;
    result.set("overlooked", agreed.overlooked.map(Fault::code))?;
    Ok(Some(result))
}

fn with<T>(
    ctx: &Ctx<'_>,
    id: u32,
    action: impl FnOnce(&Session) -> std::result::Result<T, Failure>,
) -> Result<T> {
    let outcome = SESSIONS.with_borrow(|all| all.get(&id).map(action));
    outcome
        .ok_or_else(|| Exception::throw_type(ctx, "TLS has been closed"))?
        .map_err(|failure| throw(ctx, failure))
}

/// An `Error`, whose `code` is OpenSSL's if the certificate is at fault.
fn throw(ctx: &Ctx<'_>, failure: Failure) -> rquickjs::Error {
    let error = Exception::from_message(ctx.clone(), &failure.message).and_then(|error| {
        error.set("code", failure.fault.map_or("EPROTO", Fault::code))?;
        Ok(error)
    });
    error.map_or_else(|error| error, Exception::throw)
}
