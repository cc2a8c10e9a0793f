//! Carries a WebSocket between a guest and a server, and keeps held secrets out of what comes back.

use std::io;
use std::pin::pin;
use std::time::Duration;

use http::Response;
use http::header::{CONNECTION, CONTENT_LENGTH, TRANSFER_ENCODING};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use tokio::io::{
    AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, DuplexStream, copy,
};
use tokio::time::timeout;

use super::body::ResponseBody;
use crate::grants::Scrubber;
use crate::units::MIB;

/// The longest message that is searched for secrets. A longer one ends the connection.
const MAX_MESSAGE: u64 = 16 * MIB as u64;

/// How long a server may go on once the guest has ended its side.
const LINGER: Duration = Duration::from_secs(5);

/// In a frame's first byte.
const IS_FINAL: u8 = 0x80;
const EXTENSION_BITS: u8 = 0x70;
const IS_CONTROL: u8 = 0x08;

/// In its second byte: the lengths that say that the real one follows, in two bytes or in eight.
const MEDIUM: u8 = 126;
const LONG: u8 = 127;

/// For a response that accepts the WebSocket.
pub(super) async fn carry(
    mut response: Response<Incoming>,
    mut guest: DuplexStream,
    scrubber: Option<Scrubber>,
) -> io::Result<()> {
    guest.write_all(&head_of(&response)).await?;
    let server = hyper::upgrade::on(&mut response).await.map_err(io::Error::other)?;
    let (mut from_server, mut to_server) = tokio::io::split(TokioIo::new(server));
    let (mut from_guest, mut to_guest) = tokio::io::split(guest);
    let mut receiving = pin!(async {
        match scrubber {
            Some(scrubber) => {
                copy_scrubbed(BufReader::new(from_server), &mut to_guest, &scrubber).await
            }
            None => copy(&mut from_server, &mut to_guest).await.map(drop),
        }
    });
    let sending = async {
        copy(&mut from_guest, &mut to_server).await?;
        to_server.shutdown().await
    };
    tokio::select! {
        received = &mut receiving => received,
        _ = sending => timeout(LINGER, receiving).await?,
    }
}

/// For any other. Its body ends with the connection.
pub(super) async fn pass_on_refusal(
    mut response: Response<ResponseBody>,
    mut guest: DuplexStream,
) -> io::Result<()> {
    let headers = response.headers_mut();
    headers.remove(TRANSFER_ENCODING);
    headers.remove(CONTENT_LENGTH);
    headers.insert(CONNECTION, "close".parse().expect("it is a word"));
    guest.write_all(&head_of(&response)).await?;
    while let Some(frame) = response.body_mut().frame().await {
        guest.write_all(&frame.map_err(io::Error::other)?.into_data().unwrap_or_default()).await?;
    }
    Ok(())
}

fn head_of<B>(response: &Response<B>) -> Vec<u8> {
    let status = response.status();
    let reason = status.canonical_reason().unwrap_or_default();
    let mut head = format!("HTTP/1.1 {} {reason}\r\n", status.as_u16()).into_bytes();
    for (name, value) in response.headers() {
        head.extend([name.as_ref(), &b": "[..], value.as_bytes(), b"\r\n"].concat());
    }
    head.extend(b"\r\n");
    head
}

/// A secret may be split over a message's frames, so each message is passed on whole, as one frame.
async fn copy_scrubbed(
    mut server: impl AsyncRead + Unpin,
    mut guest: impl AsyncWrite + Unpin,
    scrubber: &Scrubber,
) -> io::Result<()> {
    let mut message = Vec::new();
    let mut kind = None;
    loop {
        let first = server.read_u8().await?;
        let len = match server.read_u8().await? {
            MEDIUM => server.read_u16().await?.into(),
            LONG => server.read_u64().await?,
            short @ ..MEDIUM => short.into(),
            _ => return Err(io::Error::other("a frame is masked")),
        };
        if first & EXTENSION_BITS != 0 || len > MAX_MESSAGE - message.len() as u64 {
            return Err(io::Error::other("a message is compressed, or is too long"));
        }
        let mut payload = vec![0; len as usize];
        server.read_exact(&mut payload).await?;
        if first & IS_CONTROL != 0 {
            payload = scrubber.scrub(&payload);
            payload.truncate(usize::from(MEDIUM) - 1);
            guest.write_all(&frame(first, &payload)).await?;
            continue;
        }
        message.append(&mut payload);
        let opening = *kind.get_or_insert(first);
        if first & IS_FINAL != 0 {
            let whole = scrubber.scrub(&std::mem::take(&mut message));
            guest.write_all(&frame(opening | IS_FINAL, &whole)).await?;
            kind = None;
        }
    }
}

fn frame(first: u8, payload: &[u8]) -> Vec<u8> {
    let len = match u16::try_from(payload.len()) {
        Ok(len) if len < MEDIUM.into() => vec![len as u8],
        Ok(len) => [&[MEDIUM][..], &len.to_be_bytes()].concat(),
        Err(_) => [&[LONG][..], &(payload.len() as u64).to_be_bytes()].concat(),
    };
    [&[first][..], &len, payload].concat()
}
