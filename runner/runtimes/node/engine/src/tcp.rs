//! TCP connections, as calls from JavaScript.

use std::cell::RefCell;
use std::collections::BTreeMap;

use common::tcp::{Connection, connect};
use rquickjs::function::Func;
use rquickjs::{Ctx, IntoJs, Object, Result, Value};
use wasip2::io::poll::Pollable;
use wasip2::sockets::network::ErrorCode;

use crate::bytes::{self, Bytes};

thread_local! {
    static CONNECTIONS: RefCell<BTreeMap<u32, Connection>> = const { RefCell::new(BTreeMap::new()) };
}

pub(crate) fn add<'js>(host: &Object<'js>) -> Result<()> {
    let open = |ctx: Ctx<'js>, id: u32, name: String, port: u16| {
        let connection =
            connect(&name, port, common::waiting::block).map_err(|code| throw(&ctx, code))?;
        CONNECTIONS.with_borrow_mut(|all| all.insert(id, connection));
        Result::Ok(())
    };
    host.set("openConnection", Func::from(open))?;
    host.set("readConnection", Func::from(read))?;
    let write = |id: u32, data: Bytes<'js>| {
        with(id, |connection| connection.write(data.as_slice())).unwrap_or_default()
    };
    host.set("writeConnection", Func::from(write))?;
    let end = |id: u32| {
        with(id, Connection::end);
    };
    host.set("endConnection", Func::from(end))?;
    let close = |id: u32| drop(CONNECTIONS.with_borrow_mut(|all| all.remove(&id)));
    host.set("closeConnection", Func::from(close))
}

/// Ready when there is something to read. `None` if `id` is no connection's.
pub(crate) fn subscribe(id: u32) -> Option<Pollable> {
    with(id, Connection::subscribe)
}

/// What has arrived, which may be nothing, or `null` at the end.
fn read(ctx: Ctx<'_>, id: u32) -> Result<Value<'_>> {
    match with(id, Connection::read).unwrap_or(Ok(None)).map_err(|code| throw(&ctx, code))? {
        Some(data) => bytes::array(&ctx, data),
        None => Ok(Value::new_null(ctx)),
    }
}

fn with<T>(id: u32, action: impl FnOnce(&Connection) -> T) -> Option<T> {
    CONNECTIONS.with_borrow(|all| all.get(&id).map(action))
}

/// Throws WASI's name for it, such as `connection-refused`.
fn throw(ctx: &Ctx<'_>, code: ErrorCode) -> rquickjs::Error {
    code.name().into_js(ctx).map_or_else(|error| error, |name| ctx.throw(name))
}
