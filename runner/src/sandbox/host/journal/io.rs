//! `wasi:io`, through the journal.

use wasmtime::Result;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, DynPollable, StreamError, StreamResult};
use wasmtime_wasi_io::bindings::wasi::io::{error, poll, streams};

use super::{Failure, journaled};
use crate::recording::wire::variants;
use crate::sandbox::host::state::Host;
use crate::sandbox::host::wrappers;

pub(super) type Pollable = Resource<DynPollable>;
pub(super) type Input = Resource<DynInputStream>;
pub(super) type Output = Resource<DynOutputStream>;

impl error::Host for Host {}

journaled! {
    impl poll::Host as "poll" by Host::table {
        async fn poll(pollables: Vec<Pollable>) -> Result<Vec<u32>> = wrappers::poll;
    }

    impl poll::HostPollable as "pollable" by Host::table {
        async fn block(pollable: Pollable) -> Result<()>;
        async fn ready(pollable: Pollable) -> Result<bool>;
        fn drop(pollable: Pollable) -> Result<()>;
    }

    impl error::HostError as "error" by Host::table {
        fn drop(err: Resource<streams::Error>) -> Result<()>;
        fn to_debug_string(err: Resource<streams::Error>) -> Result<String>;
    }

    impl streams::Host as "streams" by Host::table {
        fn convert_stream_error(err: StreamError) -> Result<streams::StreamError>;
    }

    impl streams::HostInputStream as "input-stream" by Host::table {
        async fn drop(stream: Input) -> Result<()>;
        fn read(stream: Input, len: u64) -> StreamResult<Vec<u8>>;
        async fn blocking_read(stream: Input, len: u64) -> StreamResult<Vec<u8>>;
        fn skip(stream: Input, len: u64) -> StreamResult<u64>;
        async fn blocking_skip(stream: Input, len: u64) -> StreamResult<u64>;
        fn subscribe(stream: Input) -> Result<Pollable>;
    }

    impl streams::HostOutputStream as "output-stream" by Host::table {
        async fn drop(stream: Output) -> Result<()>;
        fn check_write(stream: Output) -> StreamResult<u64>;
        fn write(stream: Output, bytes: Vec<u8>) -> StreamResult<()>;
        fn subscribe(stream: Output) -> Result<Pollable>;
        async fn blocking_write_and_flush(stream: Output, bytes: Vec<u8>) -> StreamResult<()>;
        async fn blocking_write_zeroes_and_flush(stream: Output, len: u64) -> StreamResult<()>;
        fn write_zeroes(stream: Output, len: u64) -> StreamResult<()>;
        fn flush(stream: Output) -> StreamResult<()>;
        async fn blocking_flush(stream: Output) -> StreamResult<()>;
        fn splice(dest: Output, src: Input, len: u64) -> StreamResult<u64>;
        async fn blocking_splice(dest: Output, src: Input, len: u64) -> StreamResult<u64>;
    }
}

variants! {
    StreamError { Closed, LastOperationFailed(error), Trap(error) }
    streams::StreamError { Closed, LastOperationFailed(error) }
}

impl Failure for StreamError {
    fn trap(error: wasmtime::Error) -> Self {
        Self::Trap(error)
    }
}
