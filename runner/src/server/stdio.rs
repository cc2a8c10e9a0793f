//! Carries a session over a pair of byte streams, one message to a line.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufWriter};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::{MAX_MESSAGE, SHUT_DOWN};
use crate::blocking;
use crate::gateway::{Gateway, Outbox, Outgoing, Session, Work};
use crate::lines::Framer;
use crate::protocol::{Id, Incoming, Problem};
use crate::units::{KIB, MIB};

/// With this much undelivered, we stop taking the client's requests.
const MAX_UNDELIVERED: usize = 64 * MIB;
const BUFFER: usize = 64 * KIB;

/// Shutting down takes under 2 s in all, since the TypeScript SDK waits no longer. Accepted calls
/// get the first of these to finish, and the whole, delivery included, gets the second. Only a
/// save that is under way is waited for beyond that.
const CALL_GRACE: Duration = Duration::from_millis(1300);
const SHUTDOWN: Duration = Duration::from_millis(1650);
const LAST_ANSWERS: Duration = Duration::from_millis(50);

/// Serves one client until its input ends, its output fails or `stop` completes, and then shuts
/// the gateway down. A client that has merely gone away is no error.
pub(crate) async fn serve(
    gateway: Arc<Gateway>,
    input: impl AsyncRead + Unpin,
    output: impl AsyncWrite + Unpin,
    stop: impl Future<Output = ()>,
) -> io::Result<()> {
    let (outbox, outgoing) = Outbox::new(MAX_UNDELIVERED);
    let mut writing = pin!(write_lines(outgoing, output));
    let (session, mut work) = (Session::new(gateway.clone()), FuturesUnordered::<Work>::new());
    let (client, notices) = (session.client.clone(), outbox.clone());
    work.push(Box::pin(async move {
        tokio::join!(client.announce(&notices), client.follow_roots(&notices));
    }));

    // The writer is polled after the reader, so that an answer leaves in the turn that made it.
    let read = tokio::select! {
        biased;
        read = read_lines(input, &session, &mut work, outbox) => read,
        written = &mut writing => {
            gateway.shut_down().await;
            return unless_hung_up(written);
        }
        () = stop => Ok(()),
    };
    let overdue = async {
        sleep(SHUTDOWN).await;
        gateway.last_saves().await;
    };
    let winding_down = async {
        tokio::select! {
            () = wind_down(&gateway, session, work) => {}
            () = overdue => {}
        }
    };
    let ((), delivered) = tokio::join!(winding_down, timeout(SHUTDOWN, writing));
    if delivered.is_err() {
        tracing::warn!(
            "shut down before the client had read every answer; the last may be cut short"
        );
    }
    unless_hung_up(read)
}

async fn read_lines(
    mut input: impl AsyncRead + Unpin,
    session: &Session,
    work: &mut FuturesUnordered<Work>,
    outbox: Outbox,
) -> io::Result<()> {
    let mut framer = Framer::new(MAX_MESSAGE, None);
    let (mut buffer, mut unframed, mut unaddressed) = (BytesMut::new(), Bytes::new(), None);
    loop {
        // One allocation serves many small requests.
        if buffer.capacity() < BUFFER / 4 {
            buffer.reserve(BUFFER);
        }
        let has_room = !outbox.backlog.is_full();
        tokio::select! {
            biased;
            Some(()) = work.next() => continue,
            () = outbox.backlog.has_room(), if !has_room => continue,
            () = tokio::task::consume_budget(), if has_room && !unframed.is_empty() => {}
            read = input.read_buf(&mut buffer), if has_room && unframed.is_empty() => match read? {
                0 => break,
                _ => unframed = buffer.split().freeze(),
            },
        }
        let line;
        (framer, unframed, line) = blocking::run_if(framer.ends_large_line(&unframed), move || {
            let line = framer.next(&mut unframed).map(Incoming::new);
            (framer, unframed, line)
        })
        .await;
        // The TypeScript SDK puts the id last, so a refusal that has none waits for the line to end.
        match line.or(unaddressed.take()) {
            Some(mut line @ Incoming::Broken { id: None, .. }) => {
                if framer.is_mid_line() {
                    unaddressed = Some(line);
                    continue;
                }
                if let Incoming::Broken { problem: Problem::Framing(_), id, .. } = &mut line {
                    *id = Id::in_tail(framer.tail());
                }
                work.extend(session.handle(line, &outbox));
            }
            Some(line) => work.extend(session.handle(line, &outbox)),
            None => {}
        }
    }
    if let Some(last) = unaddressed.or(framer.flush().map(Incoming::new)) {
        work.extend(session.handle(last, &outbox));
    }
    Ok(())
}

async fn wind_down(gateway: &Gateway, session: Session, mut work: FuturesUnordered<Work>) {
    gateway.close();
    let began = tokio::time::Instant::now();
    let _ = timeout(CALL_GRACE, work.by_ref().count()).await;
    let spare = CALL_GRACE.saturating_sub(began.elapsed());
    let last_answers = async move {
        let _ = timeout(LAST_ANSWERS, work.by_ref().count()).await;
        session.abort(SHUT_DOWN);
    };
    tokio::join!(gateway.shut_down_with(spare), last_answers);
}

async fn write_lines(
    mut lines: mpsc::UnboundedReceiver<Outgoing>,
    output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let mut output = BufWriter::with_capacity(BUFFER, output);
    while let Some(line) = lines.recv().await {
        let (mut offset, len, spilled) = (0, line.json.len(), line.json.is_spilled());
        while offset < len {
            let json = line.json.clone();
            let chunk = blocking::run_if(spilled, move || json.chunk(offset)).await?;
            output.write_all(&chunk).await?;
            offset += chunk.len() as u64;
        }
        output.write_all(b"\n").await?;
        if lines.is_empty() {
            output.flush().await?;
        }
    }
    Ok(())
}

fn unless_hung_up(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| match error.kind() {
        io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset => Ok(()),
        _ => Err(error),
    })
}
