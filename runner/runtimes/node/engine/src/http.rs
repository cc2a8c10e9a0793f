//! HTTP exchanges, as calls from JavaScript. The event loop advances each a step at a time.

use std::cell::RefCell;
use std::collections::BTreeMap;

use common::http::{Exchange, Failure, Request, Step, Upload};
use rquickjs::convert::List;
use rquickjs::function::Func;
use rquickjs::{Ctx, Exception, IntoJs, Object, Result, Value};
use wasip2::io::poll::Pollable;

use crate::bytes::{self, Bytes};

thread_local! {
    static EXCHANGES: RefCell<BTreeMap<u32, Exchange>> = const { RefCell::new(BTreeMap::new()) };
    /// The bodies that are still being sent, by their exchanges' ids.
    static UPLOADS: RefCell<BTreeMap<u32, Upload>> = const { RefCell::new(BTreeMap::new()) };
}

pub(crate) fn add<'js>(host: &Object<'js>) -> Result<()> {
    host.set("startRequest", Func::from(start))?;
    let write = |id: u32, data: Bytes<'js>| {
        UPLOADS.with_borrow(|all| all.get(&id)?.write_some(data.as_slice()))
    };
    host.set("writeRequest", Func::from(write))?;
    let end = |id: u32| {
        if let Some(upload) = UPLOADS.with_borrow_mut(|all| all.remove(&id)) {
            upload.finish();
        }
    };
    host.set("endRequest", Func::from(end))?;
    host.set("stepRequest", Func::from(step))?;
    let close = |id: u32| {
        EXCHANGES.with_borrow_mut(|all| all.remove(&id));
        UPLOADS.with_borrow_mut(|all| all.remove(&id));
    };
    host.set("closeRequest", Func::from(close))
}

/// Ready when the exchange can take its next step. `None` if `id` is no exchange's.
pub(crate) fn subscribe(id: u32) -> Option<Pollable> {
    EXCHANGES.with_borrow(|all| all.get(&id).map(Exchange::subscribe))
}

pub(crate) fn subscribe_to_room(id: u32) -> Option<Pollable> {
    UPLOADS.with_borrow(|all| all.get(&id).map(Upload::subscribe))
}

/// Gives `action` the request that a `RequestHead` of `js/host.ts` describes.
pub(crate) fn with_request<T>(
    head: &Object<'_>,
    action: impl FnOnce(Request<'_>) -> T,
) -> Result<T> {
    let latin1 = |value: String| value.chars().map(|letter| letter as u8).collect();
    let headers: Vec<List<(String, String)>> = head.get("headers")?;
    Ok(action(Request {
        method: head.get("method")?,
        is_secure: head.get("isSecure")?,
        authority: &head.get::<_, String>("authority")?,
        path: &head.get::<_, String>("path")?,
        headers: headers.into_iter().map(|List((name, value))| (name, latin1(value))).collect(),
    }))
}

fn start<'js>(ctx: Ctx<'js>, id: u32, head: Object<'js>) -> Result<()> {
    let started = with_request(&head, Exchange::start_uploading)?;
    let (exchange, upload) = started.map_err(|failure| throw(&ctx, failure))?;
    EXCHANGES.with_borrow_mut(|all| all.insert(id, exchange));
    UPLOADS.with_borrow_mut(|all| all.extend(upload.map(|upload| (id, upload))));
    Ok(())
}

fn step(ctx: Ctx<'_>, id: u32) -> Result<Value<'_>> {
    let step = EXCHANGES.with_borrow_mut(|all| all.get_mut(&id).map(Exchange::step));
    match step.unwrap_or(Ok(Step::End)).map_err(|failure| throw(&ctx, failure))? {
        Step::Pending => Ok(Value::new_undefined(ctx)),
        Step::End => Ok(Value::new_null(ctx)),
        Step::Data(data) => bytes::array(&ctx, data),
        Step::Head { status, reason, headers } => {
            let latin1 = |value: Vec<u8>| value.into_iter().map(char::from).collect::<String>();
            let headers = headers.into_iter().map(|(name, value)| List((name, latin1(value))));
            let head = Object::new(ctx)?;
            head.set("status", status)?;
            head.set("reason", reason.map(latin1))?;
            head.set("headers", headers.collect::<Vec<_>>())?;
            Ok(head.into_value())
        }
    }
}

/// A failure of the connection is thrown as its name, such as `ConnectionRefused`.
fn throw(ctx: &Ctx<'_>, failure: Failure) -> rquickjs::Error {
    match failure {
        Failure::Invalid(part) => {
            Exception::throw_type(ctx, &format!("Invalid {part} in a request"))
        }
        Failure::Connection(code) => {
            code.into_js(ctx).map_or_else(|error| error, |name| ctx.throw(name))
        }
    }
}
