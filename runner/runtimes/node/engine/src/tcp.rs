//! TCP connections, as calls from JavaScript.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::rc::Rc;

use common::tcp::{Connection, connect, look_up};
use common::waiting::block;
use rquickjs::function::Func;
use rquickjs::{Ctx, IntoJs, Object, Result, Value};
use wasip2::io::poll::Pollable;
use wasip2::sockets::network::{ErrorCode, IpAddress};

use crate::bytes::{self, Bytes};

thread_local! {
    static CONNECTIONS: RefCell<BTreeMap<u32, Rc<Connection>>> = const { RefCell::new(BTreeMap::new()) };
}

pub(crate) fn add<'js>(host: &Object<'js>) -> Result<()> {
    let open = |ctx: Ctx<'js>, id: u32, name: String, port: u16| {
        let connection = connect(&name, port, block).map_err(|code| throw(&ctx, code))?;
        CONNECTIONS.with_borrow_mut(|all| all.insert(id, connection.into()));
        Result::Ok(())
    };
    host.set("openConnection", Func::from(open))?;
    host.set("readConnection", Func::from(read))?;
    let write = |id: u32, data: Bytes<'js>| {
        with(id, |connection| connection.write_some(data.as_slice())).flatten()
    };
    host.set("writeConnection", Func::from(write))?;
    let end = |id: u32| {
        with(id, Connection::end);
    };
    host.set("endConnection", Func::from(end))?;
    let close = |id: u32| {
        if let Some(connection) = CONNECTIONS.with_borrow_mut(|all| all.remove(&id)) {
            connection.prepare_to_close();
        }
    };
    host.set("closeConnection", Func::from(close))?;
    host.set("lookUp", Func::from(addresses))
}

/// Ready when there is something to read. `None` if `id` is no connection's.
pub(crate) fn subscribe(id: u32) -> Option<Pollable> {
    with(id, Connection::subscribe)
}

pub(crate) fn subscribe_to_room(id: u32) -> Option<Pollable> {
    with(id, Connection::subscribe_to_room)
}

fn addresses(ctx: Ctx<'_>, name: String) -> Result<Vec<String>> {
    let spell = |address| match address {
        IpAddress::Ipv4(parts) => Ipv4Addr::from(<[u8; 4]>::from(parts)).to_string(),
        IpAddress::Ipv6(parts) => Ipv6Addr::from(<[u16; 8]>::from(parts)).to_string(),
    };
    Ok(look_up(&name, block).map_err(|code| throw(&ctx, code))?.into_iter().map(spell).collect())
}

/// What has arrived, which may be nothing, or `null` at the end.
fn read(ctx: Ctx<'_>, id: u32) -> Result<Value<'_>> {
    match with(id, Connection::read).unwrap_or(Ok(None)).map_err(|code| throw(&ctx, code))? {
        Some(data) => bytes::array(&ctx, data),
        None => Ok(Value::new_null(ctx)),
    }
}

fn with<T>(id: u32, action: impl FnOnce(&Connection) -> T) -> Option<T> {
    CONNECTIONS.with_borrow(|all| all.get(&id).map(|connection| action(connection)))
}

/// Throws WASI's name for it, such as `connection-refused`.
fn throw(ctx: &Ctx<'_>, code: ErrorCode) -> rquickjs::Error {
    code.name().into_js(ctx).map_or_else(|error| error, |name| ctx.throw(name))
}
