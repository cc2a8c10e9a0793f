//! Connections, listeners and lookups, as calls from JavaScript. A failure is thrown as its code.

use std::cell::RefCell;
use std::collections::BTreeMap;

use common::permissions::{self, Access};
use common::sockets::{
    Connection, Failure, Family, Listener, Lookup, NameRecord, Query, RecordKind,
};
use rquickjs::convert::List;
use rquickjs::function::Func;
use rquickjs::{Ctx, IntoJs, Object, Result, Value};
use wasip2::io::poll::Pollable;

use crate::bytes::{self, Bytes};
use crate::http;

enum Source {
    Connection(Connection),
    Listener(Listener),
    Lookup(Lookup),
    Query(Query),
}

thread_local! {
    static SOURCES: RefCell<BTreeMap<u32, Source>> = const { RefCell::new(BTreeMap::new()) };
}

pub(crate) fn add<'js>(host: &Object<'js>) -> Result<()> {
    let may_connect =
        |name: String, port: u16| permissions::allows(&Access::Connection((name, port)));
    host.set("mayConnect", Func::from(may_connect))?;
    host.set("mayListen", Func::from(|port: u16| permissions::allows(&Access::Listening(port))))?;
    host.set(
        "requirePort",
        Func::from(|port: u16| permissions::require(&Access::Listening(port))),
    )?;
    host.set("showPage", Func::from(|address: String| common::pages::show(&address)))?;
    let close = |id: u32| {
        SOURCES.with_borrow_mut(|all| all.remove(&id));
    };
    host.set("closeSocket", Func::from(close))?;
    add_connections(host)?;
    host.set("listen", Func::from(listen))?;
    host.set("accept", Func::from(accept))?;
    let look_up = |id: u32, name: String| keep(id, Source::Lookup(Lookup::start(&name)));
    host.set("startLookup", Func::from(look_up))?;
    let query = |id: u32, name: String, is_for_text: bool| {
        let kind = if is_for_text { RecordKind::Text } else { RecordKind::Service };
        keep(id, Source::Query(Query::new(&name, kind)));
    };
    host.set("startQuery", Func::from(query))?;
    host.set("answersOf", Func::from(answers))
}

/// Ready when there may be something to take from it. `None` if `id` is none of these.
pub(crate) fn subscribe(id: u32) -> Option<Pollable> {
    SOURCES.with_borrow(|all| {
        Some(match all.get(&id)? {
            Source::Connection(connection) => connection.subscribe_to_input(),
            Source::Listener(listener) => listener.subscribe(),
            Source::Lookup(lookup) => lookup.subscribe(),
            Source::Query(query) => query.subscribe(),
        })
    })
}

pub(crate) fn subscribe_to_room(id: u32) -> Option<Pollable> {
    with_connection(id, |connection| Ok(connection.subscribe_to_room())).ok()
}

fn add_connections<'js>(host: &Object<'js>) -> Result<()> {
    let open = |id: u32, name: String, port: u16| {
        keep(id, Source::Connection(Connection::open(&name, port)))
    };
    host.set("openConnection", Func::from(open))?;
    let open_websocket = |id: u32, head: Object<'js>| {
        let connection = http::with_request(&head, Connection::to_websocket)?;
        keep(id, Source::Connection(connection));
        Result::Ok(())
    };
    host.set("openWebSocket", Func::from(open_websocket))?;
    let is_open = |ctx: Ctx<'js>, id: u32| {
        with_connection(id, Connection::is_open).map_err(|it| throw(&ctx, it))
    };
    host.set("isConnectionOpen", Func::from(is_open))?;
    let addresses = |id: u32| {
        let (own, other) = with_connection(id, |connection| Ok(connection.addresses())).ok()??;
        Some(List((List(own), List(other))))
    };
    host.set("addressesOf", Func::from(addresses))?;
    host.set("readConnection", Func::from(read))?;
    let write = |ctx: Ctx<'js>, id: u32, data: Bytes<'js>| {
        with_connection(id, |connection| connection.write_some(data.as_slice()))
            .map_err(|it| throw(&ctx, it))
    };
    host.set("writeConnection", Func::from(write))?;
    let end = |id: u32| {
        SOURCES.with_borrow(|all| {
            if let Some(Source::Connection(connection)) = all.get(&id) {
                connection.end();
            }
        });
    };
    host.set("endConnection", Func::from(end))
}

/// What has arrived, which may be nothing, or `null` at the end.
fn read(ctx: Ctx<'_>, id: u32) -> Result<Value<'_>> {
    match with_connection(id, Connection::read).map_err(|failure| throw(&ctx, failure))? {
        Some(data) => bytes::array(&ctx, data),
        None => Ok(Value::new_null(ctx)),
    }
}

/// `family` is 4, 6, or 0 for both. Returns the port.
fn listen(ctx: Ctx<'_>, id: u32, port: u16, family: u8) -> Result<u16> {
    let family = match family {
        4 => Family::Ipv4,
        6 => Family::Ipv6,
        _ => Family::Both,
    };
    let listener = Listener::open(port, family).map_err(|failure| throw(&ctx, failure))?;
    let port = listener.port();
    keep(id, Source::Listener(listener));
    Ok(port)
}

/// Returns whether there was a visitor, which is then the connection `new_id`.
fn accept(id: u32, new_id: u32) -> bool {
    let visitor = SOURCES.with_borrow(|all| match all.get(&id)? {
        Source::Listener(listener) => listener.accept(),
        _ => None,
    });
    visitor.map(|connection| keep(new_id, Source::Connection(connection))).is_some()
}

/// Those of a lookup or a query, or `undefined` until they have come.
fn answers(ctx: Ctx<'_>, id: u32) -> Result<Value<'_>> {
    SOURCES.with_borrow(|all| match all.get(&id) {
        Some(Source::Lookup(lookup)) => {
            lookup.addresses().map_err(|it| throw(&ctx, it))?.into_js(&ctx)
        }
        Some(Source::Query(query)) => {
            let records = query.records().map_err(|it| throw(&ctx, it))?;
            let convert = |records: Vec<_>| {
                records.into_iter().map(|it| record(&ctx, it)).collect::<Result<Vec<_>>>()
            };
            records.map(convert).transpose()?.into_js(&ctx)
        }
        _ => Err(throw(&ctx, Failure::Invalid)),
    })
}

/// As Node's `dns` gives it.
fn record<'js>(ctx: &Ctx<'js>, record: NameRecord) -> Result<Value<'js>> {
    match record {
        NameRecord::Service(service) => {
            let object = Object::new(ctx.clone())?;
            object.set("name", service.host)?;
            object.set("port", service.port)?;
            object.set("priority", service.priority)?;
            object.set("weight", service.weight)?;
            object.set("type", "SRV")?;
            Ok(object.into_value())
        }
        NameRecord::Text(pieces) => {
            let latin1 = |piece: Vec<u8>| piece.into_iter().map(char::from).collect::<String>();
            pieces.into_iter().map(latin1).collect::<Vec<_>>().into_js(ctx)
        }
    }
}

fn keep(id: u32, source: Source) {
    SOURCES.with_borrow_mut(|all| all.insert(id, source));
}

fn with_connection<T>(
    id: u32,
    action: impl FnOnce(&Connection) -> std::result::Result<T, Failure>,
) -> std::result::Result<T, Failure> {
    SOURCES.with_borrow(|all| match all.get(&id) {
        Some(Source::Connection(connection)) => action(connection),
        _ => Err(Failure::Reset),
    })
}

fn throw(ctx: &Ctx<'_>, failure: Failure) -> rquickjs::Error {
    failure.code().into_js(ctx).map_or_else(|error| error, |code| ctx.throw(code))
}
