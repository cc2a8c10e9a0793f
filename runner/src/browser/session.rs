//! One browser, from its start to its end.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncWrite, DuplexStream, duplex, split};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::downloads::{DEFAULT_CONTEXT, Downloads};
use super::flags::Request;
use super::framing::Messages;
use super::observer::Observer;
use super::place::Place;
use super::process::{self, Launched, Process};
use super::proxy::Proxy;
use super::relay::{MAX_OWN_COMMANDS, Relay};
use super::rules::Rules;
use super::self_test::{self, Pipe, text};
use super::uploads::Uploads;
use super::{Error, program};
use crate::grants::Grants;
use crate::net::Tunnels;
use crate::platform::Confinement;
use crate::units::{KIB, Size};
use crate::{blocking, platform, text as words};

/// For the browser to answer, and to pass the self-test.
const MAX_START: Duration = Duration::from_secs(40);

/// What the pipe between the relay and the guest holds, in each direction.
const PIPE: usize = 256 * KIB;

#[derive(Clone)]
pub(crate) struct Settings {
    /// The guest's, for the log.
    pub name: String,
    pub grants: Arc<Grants>,
    /// For this guest and token.
    pub folder: PathBuf,
    pub max_download: Size,
    pub max_uploads: Size,
}

/// Returns the guest's end of the protocol, and the task that owns the browser. Either ends it
/// when it is dropped. `flags` are those that the guest would have started it with.
pub(crate) async fn start(
    settings: Settings,
    flags: &[String],
    observer: Arc<dyn Observer>,
) -> Result<(DuplexStream, AbortOnDropHandle<()>), Error> {
    let request = Request::parse(flags)?;
    let guest = settings.name.clone();
    let dropped = words::printable(&request.dropped.join(" ")).into_owned();
    tracing::debug!(guest, "its browser starts without these of its flags: {dropped}");
    let for_launch = settings.clone();
    let (place, launched) = blocking::run(move || launch(&for_launch, &request)).await?;
    let Launched { mut process, pipe, proxy: listener, confinement, has_window } = launched;

    let proxy = Arc::new(Proxy::new(Tunnels::new(settings.grants.clone()), observer.clone()));
    listener.set_nonblocking(true)?;
    let serving =
        AbortOnDropHandle::new(tokio::spawn(proxy.clone().serve(TcpListener::from_std(listener)?)));
    let (reader, writer) = split(platform::register_socket(pipe)?);
    let mut pipe = Pipe { messages: Messages::new(reader), writer };
    let downloads_path = place.scratch.join("downloads");
    let preparing = prepare(
        &mut pipe,
        &proxy,
        confinement,
        downloads_path.join(DEFAULT_CONTEXT).to_string_lossy().into(),
    );
    let (product, own_session) = match timeout(MAX_START, preparing).await {
        Ok(Ok(prepared)) => prepared,
        Ok(Err(Error::Io(error))) => {
            return Err(process.outcome().await.err().unwrap_or(error.into()));
        }
        Ok(Err(error)) => return Err(error),
        Err(_) => {
            return Err(Error::Unwilling(process.with_last_words("it does not answer".into())));
        }
    };
    tracing::info!(guest, "started {}, {}", words::printable(&product), describe(confinement));

    let rules = Rules {
        uploads: Uploads::new(place.uploads, place.scratch.join("uploads"), settings.max_uploads),
        downloads: downloads_path,
        has_window,
    };
    let downloads = Downloads::new(place.downloads, settings.max_download);
    let (theirs, ours) = duplex(PIPE);
    let (from_guest, to_guest) = split(ours);
    let (own_commands, queued) = mpsc::channel(MAX_OWN_COMMANDS);
    let relay = Relay {
        guest: to_guest.into(),
        targets: Mutex::default(),
        own_session,
        own_commands,
        contexts: Mutex::default(),
        observer,
    };
    let run = async move {
        let _serving = serving;
        let outcome = tokio::select! {
            ended = relay.to_browser(Messages::new(from_guest), queued, pipe.writer, rules) => ended,
            ended = until_it_ends(relay.to_guest(pipe.messages, downloads), &mut process) => ended,
        };
        // The guest's pipe closes after this, so its call has the reason.
        if let Err(error) = outcome {
            relay.observer.lost(&error);
        }
    };
    Ok((theirs, AbortOnDropHandle::new(tokio::spawn(run))))
}

/// Blocks.
fn launch(settings: &Settings, request: &Request) -> Result<(Place, Launched), Error> {
    let named = settings.grants.browser.as_ref().and_then(|browser| browser.program.as_deref());
    let program = program::find(named)?;
    let place = Place::take(&settings.folder, request.keeps_profile, &settings.grants.authorities)?;
    match process::launch(&program, request, &place, &settings.name) {
        Ok(launched) => Ok((place, launched)),
        Err(error) => {
            let _ = std::fs::remove_dir_all(&place.scratch);
            Err(error)
        }
    }
}

/// Returns the browser's name and version, and the runner's own session.
async fn prepare(
    pipe: &mut Pipe<impl AsyncRead + Unpin, impl AsyncWrite + Unpin>,
    proxy: &Proxy,
    confinement: Confinement,
    downloads: String,
) -> Result<(String, String), Error> {
    let product = self_test::run(pipe, proxy, confinement.network).await?;

    let attached = pipe.call(None, "Target.attachToBrowserTarget", json!({})).await?;
    let session = text(&attached["sessionId"])?;
    let saving =
        json!({ "behavior": "allowAndName", "downloadPath": downloads, "eventsEnabled": true });
    pipe.call(Some(&session), "Browser.setDownloadBehavior", saving).await?;
    // The relay reads what this brings, so that it knows of every target before the guest can.
    let discover = json!({ "discover": true, "filter": [{}] });
    pipe.send(Some(&session), "Target.setDiscoverTargets", discover).await?;
    Ok((product, session))
}

async fn until_it_ends(
    reading: impl Future<Output = Result<(), Error>>,
    process: &mut Process,
) -> Result<(), Error> {
    reading.await?;
    process.outcome().await
}

fn describe(confinement: Confinement) -> &'static str {
    match (confinement.files, confinement.network) {
        (true, true) => "whose files and network the kernel confines",
        (true, false) => "whose files the kernel confines",
        (false, true) => "whose network the kernel confines",
        (false, false) => "which this system does not let the kernel confine",
    }
}
