//! The host's side of `runner:system/browser`.

use wasmtime::component::{Linker, Resource};
use wasmtime::{Result, StoreContextMut};
use wasmtime_wasi::WasiView;
use wasmtime_wasi::p2::pipe::{AsyncReadStream, AsyncWriteStream};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream};

use super::state::Host;
use crate::units::KIB;

const INTERFACE: &str = "runner:system/browser@0.1.0";

/// The most that a guest may write at once.
const PERMIT: usize = 256 * KIB;

type Streams = (Resource<DynOutputStream>, Resource<DynInputStream>);

/// Its types are WASI's, which wasmtime has bound already, so it is linked by hand.
pub(super) fn add_to_linker(linker: &mut Linker<Host>) -> Result<()> {
    let mut interface = linker.instance(INTERFACE)?;
    interface.func_wrap("is-granted", |store: StoreContextMut<'_, Host>, (): ()| {
        Ok((store.data().browsers.require().is_some(),))
    })?;
    interface.func_wrap_async("start", |mut store, (flags,): (Vec<String>,)| {
        Box::new(async move { Ok((start(store.data_mut(), &flags).await?,)) })
    })
}

/// For a runtime that is only being readied for its snapshot.
pub(crate) fn add_absent_to_linker<T: 'static>(linker: &mut Linker<T>) -> Result<()> {
    let mut interface = linker.instance(INTERFACE)?;
    interface.func_wrap("is-granted", |_, (): ()| Ok((false,)))?;
    interface.func_wrap("start", |_, _: (Vec<String>,)| {
        Ok((Err::<Streams, _>(String::from("No browser can start while a guest is being built.")),))
    })
}

async fn start(host: &mut Host, flags: &[String]) -> Result<Result<Streams, String>> {
    let (reader, writer) = match host.browsers.start(flags).await {
        Ok(stream) => tokio::io::split(stream),
        Err(sentence) => return Ok(Err(sentence)),
    };
    let commands: DynOutputStream = Box::new(AsyncWriteStream::new(PERMIT, writer));
    let messages: DynInputStream = Box::new(AsyncReadStream::new(reader));
    let table = host.ctx().table;
    Ok(Ok((table.push(commands)?, table.push(messages)?)))
}
