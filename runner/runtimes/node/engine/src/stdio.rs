//! The standard streams, as calls from JavaScript.

use common::stdio;
use rquickjs::function::Func;
use rquickjs::{Ctx, Object, Result, Value};

use crate::bytes::{self, Bytes};

pub(crate) fn add<'js>(host: &Object<'js>) -> Result<()> {
    host.set("readStdin", Func::from(read))?;
    let write = |fd: u32, data: Bytes<'js>| stdio::write(fd, data.as_slice());
    host.set("writeOutput", Func::from(write))
}

/// What has arrived, which may be nothing, or `null` at the end.
fn read(ctx: Ctx<'_>) -> Result<Value<'_>> {
    match stdio::read() {
        Some(read) => bytes::array(&ctx, read),
        None => Ok(Value::new_null(ctx)),
    }
}
