//! Streamable HTTP at `/mcp`, for clients of both eras, with health checks and metrics beside it.

mod access;
mod admission;
mod connections;
mod cors;
mod endpoint;
mod front;
mod handover;
mod headers;
mod oauth;
mod origin;
mod readiness;
mod reply;
mod roster;
mod routes;
mod service;
mod sessions;
mod settings;
mod tenant;
mod tenants;

use std::error::Error;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use access::Token;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
pub(crate) use oauth::{OauthSettings, secure_address};
pub(crate) use origin::Origin;
pub(crate) use roster::Roster;
pub(crate) use service::Service;
pub(crate) use settings::Settings;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;

use self::connections::{Connections, Watched};
use self::front::Front;
use crate::units::{Elapsed, KIB};

/// The most that a connection buffers, and so the longest head of a request.
const BUFFER: usize = 64 * KIB;

/// After the drain, for the errors of the calls that it cut off. Only a client that does not
/// read, or a busy machine, needs all of it.
const LAST_ANSWERS: Duration = Duration::from_secs(1);

const BUSY: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\ncontent-length: 0\r\nconnection: close\r\n\r\n";

/// Serves until `stop` completes, and then lets the calls in flight finish.
pub(crate) async fn serve(service: Arc<Service>, stop: impl Future<Output = ()>) -> io::Result<()> {
    let address = service.settings.address;
    let listener = TcpListener::bind(address)
        .await
        .map_err(|error| io::Error::other(format!("cannot listen on {address}: {error}")))?;
    tracing::info!("listening on http://{}/mcp", listener.local_addr()?);
    let (mut connections, draining) = (Connections::default(), CancellationToken::new());
    let mut stop = pin!(async {
        tokio::select! {
            () = stop => {}
            () = service.tenants.forget_idle_ones() => {}
        }
        service.begin_draining().await;
        wait_for_the_balancer(service.settings.drain_delay).await;
    });
    loop {
        tokio::select! {
            biased;
            () = &mut stop => break,
            Some(()) = connections.next_ended() => {}
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) if !connections.make_room(service.settings.max_connections) => turn_away(stream),
                Ok((stream, peer)) => connections.spawn(|usage| {
                    let front = Front { service: service.clone(), peer, usage };
                    converse(stream, front, draining.clone())
                }),
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    sleep(Duration::from_millis(100)).await;
                }
            },
        }
    }
    drop(listener);
    draining.cancel();
    service.close();
    tracing::info!("draining");
    let mut finish = async |limit| {
        timeout(limit, async { while connections.next_ended().await.is_some() {} }).await
    };
    let _ = finish(service.settings.drain_timeout).await;
    let _ = tokio::join!(service.shut_down(), finish(LAST_ANSWERS));
    Ok(())
}

async fn wait_for_the_balancer(delay: Duration) {
    if !delay.is_zero() {
        tracing::info!("no longer ready, and serving for another {}", Elapsed(delay));
        sleep(delay).await;
    }
}

async fn converse(stream: TcpStream, front: Front, draining: CancellationToken) {
    let stall_timeout = front.service.settings.connection_timeout;
    let _ = stream.set_nodelay(true);
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(stall_timeout));
    let stream = Watched(Box::pin(stream), front.usage.clone());
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(stall_timeout).max_buf_size(BUFFER);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), front));
    tokio::select! {
        biased;
        ended = connection.as_mut() => {
            let cause = ended.as_ref().err().and_then(|it| it.source()?.downcast_ref::<io::Error>());
            if cause.is_some_and(|it| it.kind() == io::ErrorKind::TimedOut) {
                tracing::warn!("closed a connection whose client had stopped reading");
            }
            return;
        }
        () = draining.cancelled() => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}

fn turn_away(stream: TcpStream) {
    let _ = stream.into_std().and_then(|mut stream| io::Write::write(&mut stream, BUSY));
}
