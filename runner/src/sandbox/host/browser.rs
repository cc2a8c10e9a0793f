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

/// Its types are WASI's, which wasmtime has bound already, so it is bound by hand.
pub(super) trait Interface {
    fn is_granted(&mut self) -> Result<bool>;
    fn start(
        &mut self,
        flags: Vec<String>,
    ) -> impl Future<Output = Result<Result<Streams, String>>> + Send;
}

pub(super) fn add_to_linker<T: Interface + Send>(linker: &mut Linker<T>) -> Result<()> {
    let mut interface = linker.instance(INTERFACE)?;
    interface.func_wrap("is-granted", |mut store: StoreContextMut<'_, T>, (): ()| {
        Ok((store.data_mut().is_granted()?,))
    })?;
    interface.func_wrap_async("start", |mut store, (flags,): (Vec<String>,)| {
        Box::new(async move { Ok((store.data_mut().start(flags).await?,)) })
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

pub(super) fn is_granted(host: &mut Host) -> Result<bool> {
    Ok(host.browsers.require().is_some())
}

pub(super) async fn start(host: &mut Host, flags: Vec<String>) -> Result<Result<Streams, String>> {
    let (reader, writer) = match host.browsers.start(&flags).await {
        Ok(stream) => tokio::io::split(stream),
        Err(sentence) => return Ok(Err(sentence)),
    };
    let commands: DynOutputStream = Box::new(AsyncWriteStream::new(PERMIT, writer));
    let messages: DynInputStream = Box::new(AsyncReadStream::new(reader));
    let table = host.ctx().table;
    Ok(Ok((table.push(commands)?, table.push(messages)?)))
}
