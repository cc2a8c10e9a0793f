//! The DevTools protocol on a pipe: one JSON object to a message, and a NUL after each.

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use super::Error;
use crate::json::{Json, Object, Validator};
use crate::units::{KIB, MIB, Size};

/// In either direction. A picture of a whole long page is the largest that is usual.
const MAX_MESSAGE: Size = Size(64 * MIB as u64);

pub(super) struct Messages<R> {
    source: BufReader<R>,
    /// What has come of the next one.
    partial: Vec<u8>,
}

/// One message, opened by one level.
pub(super) struct Message {
    pub members: Object,
    /// As it came, with its NUL.
    pub bytes: Bytes,
}

impl<R: AsyncRead + Unpin> Messages<R> {
    pub(super) fn new(source: R) -> Self {
        Self { source: BufReader::with_capacity(64 * KIB, source), partial: Vec::new() }
    }

    /// From the browser, whose JSON is trusted to be valid. Nothing is lost if this is cancelled.
    pub(super) async fn next(&mut self) -> Result<Option<Message>, Error> {
        let Some(bytes) = self.next_frame().await? else { return Ok(None) };
        let text = Json::Memory(bytes.slice(..bytes.len() - 1));
        Ok(Some(Message { members: Object::parse(&text).map_err(|_| Error::Garbled)?, bytes }))
    }

    /// From the guest. Chromium would take comments and other things that are not JSON.
    pub(super) async fn next_validated(&mut self) -> Result<Option<Object>, Error> {
        let Some(bytes) = self.next_frame().await? else { return Ok(None) };
        let mut validator = Validator::default();
        let mut valid = Vec::with_capacity(bytes.len());
        validator.push(&bytes[..bytes.len() - 1], &mut valid).map_err(|_| Error::Garbled)?;
        validator.finish().map_err(|_| Error::Garbled)?;
        Object::parse(&Json::Memory(valid.into())).map(Some).map_err(|_| Error::Garbled)
    }

    async fn next_frame(&mut self) -> Result<Option<Bytes>, Error> {
        let room = MAX_MESSAGE.0 - self.partial.len() as u64;
        // A pipe that is reset has ended, like one that is closed.
        let _ = (&mut self.source).take(room).read_until(0, &mut self.partial).await;
        match self.partial.last() {
            Some(0) => Ok(Some(std::mem::take(&mut self.partial).into())),
            _ if self.partial.len() as u64 == MAX_MESSAGE.0 => Err(Error::LongMessage(MAX_MESSAGE)),
            _ => Ok(None),
        }
    }
}

impl Message {
    pub(super) fn method(&self) -> String {
        self.members.string("method").unwrap_or_default()
    }

    /// It is null if there is no such member.
    pub(super) fn value(&self, key: &str) -> Value {
        self.members.get(key).and_then(parse).unwrap_or_default()
    }
}

/// At any length. An address alone can be megabytes long.
pub(super) fn parse<T: DeserializeOwned>(value: &Json) -> Option<T> {
    serde_json::from_slice(&value.load().ok()?).ok()
}

pub(super) fn frame(message: &Json) -> Bytes {
    let mut bytes = Vec::with_capacity(message.len() as usize + 1);
    message.write_to(&mut bytes).expect("all of it is in memory");
    bytes.push(0);
    bytes.into()
}
