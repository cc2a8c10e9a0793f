//! The host's side of `runner:system/browser`.

use std::sync::Arc;

use tokio_util::task::AbortOnDropHandle;
use wasmtime::component::{Linker, Resource};
use wasmtime::{Result, StoreContextMut};
use wasmtime_wasi::WasiView;
use wasmtime_wasi::p2::pipe::{AsyncReadStream, AsyncWriteStream};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream};

use super::access_log::AccessLog;
use super::http::Network;
use super::state::Host;
use crate::browser::{self, Observer};
use crate::grants::Target;
use crate::net;
use crate::sandbox::Settings;
use crate::units::{KIB, Size};

const INTERFACE: &str = "runner:system/browser@0.1.0";

/// The most that a guest may write at once.
const PERMIT: usize = 256 * KIB;

type Streams = (Resource<DynOutputStream>, Resource<DynInputStream>);

/// An instance's browsers. Dropping it ends them.
pub(crate) struct Browsers {
    /// `None` if it cannot have one.
    settings: Option<browser::Settings>,
    running: Vec<AbortOnDropHandle<()>>,
}

struct Notes {
    access_log: Arc<AccessLog>,
    network: Network,
}

impl Browsers {
    pub(super) fn new(settings: &Settings) -> Self {
        let is_possible = settings.grants.browser.is_some() && settings.simulated.is_none();
        let folder = settings.browser_folder.clone().filter(|_| is_possible);
        let settings = folder.map(|folder| browser::Settings {
            name: settings.name.clone(),
            grants: settings.grants.clone(),
            folder,
            max_download: Size(settings.max_http_body),
            max_uploads: Size(settings.data_quota),
        });
        Self { settings, running: Vec::new() }
    }
}

/// Its types are WASI's, which wasmtime has bound already, so it is linked by hand.
pub(super) fn add_to_linker(linker: &mut Linker<Host>) -> Result<()> {
    let mut interface = linker.instance(INTERFACE)?;
    interface.func_wrap("is-granted", |store: StoreContextMut<'_, Host>, (): ()| {
        Ok((store.data().browser_settings().is_ok(),))
    })?;
    interface.func_wrap_async("start", |mut store, (flags,): (Vec<String>,)| {
        Box::new(async move { Ok((store.data_mut().start_browser(&flags).await?,)) })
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

impl Host {
    /// The error is a sentence, which the call's result gains too.
    fn browser_settings(&self) -> Result<browser::Settings, String> {
        self.browsers.settings.clone().ok_or_else(|| {
            if self.grants.browser.is_some() {
                self.access_log
                    .deny("a browser, which only a package has, and not in the lab".into());
            } else {
                self.access_log.deny_without("browser", "", "a browser");
            }
            "The runner denied a browser.".into()
        })
    }

    async fn start_browser(&mut self, flags: &[String]) -> Result<Result<Streams, String>> {
        let settings = match self.browser_settings() {
            Ok(settings) => settings,
            Err(sentence) => return Ok(Err(sentence)),
        };
        let notes = Notes { access_log: self.access_log.clone(), network: self.network.clone() };
        let (stream, task) = match browser::start(settings, flags, Arc::new(notes)).await {
            Ok(started) => started,
            Err(error) => {
                let sentence = format!("The browser did not start, since {error}.");
                self.access_log.tell(sentence.clone());
                return Ok(Err(sentence));
            }
        };
        self.browsers.running.retain(|task| !task.is_finished());
        self.browsers.running.push(task);
        let (reader, writer) = tokio::io::split(stream);
        let commands: DynOutputStream = Box::new(AsyncWriteStream::new(PERMIT, writer));
        let messages: DynInputStream = Box::new(AsyncReadStream::new(reader));
        let table = self.ctx().table;
        Ok(Ok((table.push(commands)?, table.push(messages)?)))
    }
}

impl Observer for Notes {
    fn reached(&self, target: &Target) {
        self.access_log.reached(target);
    }

    fn unreached(&self, error: &net::Error) {
        self.network.note(error);
    }

    fn denied(&self, what: String) {
        self.access_log.deny(what);
    }

    fn too_large(&self, max_download: Size) {
        let what = format!("a download over {max_download}");
        self.access_log.deny_without("max-http-body", max_download.doubled(), what);
    }

    fn lost(&self, error: &browser::Error) {
        self.access_log.tell(format!("The browser was closed, since {error}."));
    }
}
