//! The pipe to a browser that the runner has started, as calls from JavaScript.

use std::cell::RefCell;
use std::collections::BTreeMap;

use rquickjs::function::Func;
use rquickjs::{Ctx, Object, Result, Value};
use wasip2::io::poll::Pollable;
use wasip2::io::streams::{InputStream, OutputStream};

use self::bindings::runner::system::browser;
use crate::bytes::{self, Bytes};

mod bindings {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "runner:system/browsing",
        with: { "wasi:io/streams@0.2.1": wasip2::io::streams },
    });
}

const READ_SIZE: u64 = 256 << 10;

thread_local! {
    static PIPES: RefCell<BTreeMap<u32, (OutputStream, InputStream)>> = const { RefCell::new(BTreeMap::new()) };
}

pub(crate) fn add<'js>(host: &Object<'js>) -> Result<()> {
    host.set("isBrowserGranted", Func::from(browser::is_granted))?;
    host.set("startBrowser", Func::from(start))?;
    host.set("readBrowser", Func::from(read))?;
    host.set("writeBrowser", Func::from(|id: u32, data: Bytes<'js>| write(id, data.as_slice())))?;
    let close = |id: u32| {
        PIPES.with_borrow_mut(|all| all.remove(&id));
    };
    host.set("closeBrowser", Func::from(close))
}

/// Ready when there is something to read. `None` if `id` is no browser's.
pub(crate) fn subscribe(id: u32) -> Option<Pollable> {
    PIPES.with_borrow(|all| all.get(&id).map(|(_, messages)| messages.subscribe()))
}

pub(crate) fn subscribe_to_room(id: u32) -> Option<Pollable> {
    PIPES.with_borrow(|all| all.get(&id).map(|(commands, _)| commands.subscribe()))
}

/// Returns why it did not start, if it did not.
fn start(id: u32, flags: Vec<String>) -> Option<String> {
    let started = browser::start(&flags);
    started.map(|pipe| PIPES.with_borrow_mut(|all| all.insert(id, pipe))).err()
}

/// What has arrived, which may be nothing, or `null` at the end.
fn read(ctx: Ctx<'_>, id: u32) -> Result<Value<'_>> {
    match PIPES.with_borrow(|all| all.get(&id)?.1.read(READ_SIZE).ok()) {
        Some(data) => bytes::array(&ctx, data),
        None => Ok(Value::new_null(ctx)),
    }
}

/// Writes as much as there is room for now, which may be nothing. `None` if it is closed.
fn write(id: u32, data: &[u8]) -> Option<usize> {
    PIPES.with_borrow(|all| {
        let (commands, _) = all.get(&id)?;
        let len = commands.check_write().ok()?.min(data.len() as u64) as usize;
        (len == 0 || commands.write(&data[..len]).is_ok()).then_some(len)
    })
}
