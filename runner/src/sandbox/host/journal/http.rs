//! `wasi:http`, through the journal.

use wasmtime::Result;
use wasmtime::component::Resource;
use wasmtime_wasi_http::WasiHttpView;
use wasmtime_wasi_http::p2::bindings::http::outgoing_handler;
use wasmtime_wasi_http::p2::bindings::http::types::{self, ErrorCode, Method, Scheme};
use wasmtime_wasi_http::p2::{HeaderError, HeaderResult, HttpError, HttpResult};

use super::io::{Input, Output, Pollable};
use super::journaled;
use super::values::codes_or_traps;
use crate::recording::wire::{records, variants};
use crate::sandbox::host::state::Host;
use crate::sandbox::host::wrappers;

type Fields = Resource<types::Fields>;
type FutureIncomingResponse = Resource<types::FutureIncomingResponse>;
type FutureTrailers = Resource<types::FutureTrailers>;
type IncomingBody = Resource<types::IncomingBody>;
type IncomingRequest = Resource<types::IncomingRequest>;
type IncomingResponse = Resource<types::IncomingResponse>;
type OutgoingBody = Resource<types::OutgoingBody>;
type OutgoingRequest = Resource<types::OutgoingRequest>;
type OutgoingResponse = Resource<types::OutgoingResponse>;
type RequestOptions = Resource<types::RequestOptions>;
type ResponseOutparam = Resource<types::ResponseOutparam>;

journaled! {
    impl types::Host as "http" by Host::http {
        {
            fn convert_error_code(&mut self, error: HttpError) -> Result<ErrorCode> {
                error.downcast()
            }
        }
        {
            fn convert_header_error(&mut self, error: HeaderError) -> Result<types::HeaderError> {
                error.downcast()
            }
        }
        fn http_error_code(err: Resource<types::IoError>) -> Result<Option<ErrorCode>>;
    }

    impl outgoing_handler::Host as "outgoing-handler" by Host::http {
        fn handle(
            request_id: OutgoingRequest, options: Option<RequestOptions>
        ) -> HttpResult<FutureIncomingResponse>;
    }

    impl types::HostFields as "fields" by Host::http {
        fn new() -> Result<Fields>;
        fn from_list(entries: Vec<(String, Vec<u8>)>) -> HeaderResult<Fields>;
        fn drop(fields: Fields) -> Result<()>;
        fn get(fields: Fields, name: String) -> Result<Vec<Vec<u8>>>;
        fn has(fields: Fields, name: String) -> Result<bool>;
        fn set(fields: Fields, name: String, values: Vec<Vec<u8>>) -> HeaderResult<()>;
        fn delete(fields: Fields, name: String) -> HeaderResult<()>;
        fn append(fields: Fields, name: String, value: Vec<u8>) -> HeaderResult<()>;
        fn entries(fields: Fields) -> Result<Vec<(String, Vec<u8>)>>;
        fn clone(fields: Fields) -> Result<Fields>;
    }

    impl types::HostIncomingRequest as "incoming-request" by Host::http {
        fn method(this: IncomingRequest) -> Result<Method>;
        fn path_with_query(this: IncomingRequest) -> Result<Option<String>>;
        fn scheme(this: IncomingRequest) -> Result<Option<Scheme>>;
        fn authority(this: IncomingRequest) -> Result<Option<String>>;
        fn headers(this: IncomingRequest) -> Result<Fields>;
        fn consume(this: IncomingRequest) -> Result<Result<IncomingBody, ()>>;
        fn drop(this: IncomingRequest) -> Result<()>;
    }

    impl types::HostOutgoingRequest as "outgoing-request" by Host::http {
        fn new(headers: Fields) -> Result<OutgoingRequest>;
        fn body(request: OutgoingRequest) -> Result<Result<OutgoingBody, ()>>;
        fn drop(request: OutgoingRequest) -> Result<()>;
        fn method(request: OutgoingRequest) -> Result<Method>;
        fn set_method(
            request: OutgoingRequest, method: Method
        ) -> Result<Result<(), ()>> = wrappers::set_method;
        fn path_with_query(request: OutgoingRequest) -> Result<Option<String>>;
        fn set_path_with_query(
            request: OutgoingRequest, path_with_query: Option<String>
        ) -> Result<Result<(), ()>>;
        fn scheme(request: OutgoingRequest) -> Result<Option<Scheme>>;
        fn set_scheme(request: OutgoingRequest, scheme: Option<Scheme>) -> Result<Result<(), ()>>;
        fn authority(request: OutgoingRequest) -> Result<Option<String>>;
        fn set_authority(
            request: OutgoingRequest, authority: Option<String>
        ) -> Result<Result<(), ()>> = wrappers::set_authority;
        fn headers(request: OutgoingRequest) -> Result<Fields>;
    }

    impl types::HostResponseOutparam as "response-outparam" by Host::http {
        fn drop(this: ResponseOutparam) -> Result<()>;
        fn set(this: ResponseOutparam, response: Result<OutgoingResponse, ErrorCode>) -> Result<()>;
        fn send_informational(id: ResponseOutparam, status: u16, headers: Fields) -> HttpResult<()>;
    }

    impl types::HostIncomingResponse as "incoming-response" by Host::http {
        fn drop(response: IncomingResponse) -> Result<()>;
        fn status(response: IncomingResponse) -> Result<u16>;
        fn headers(response: IncomingResponse) -> Result<Fields>;
        fn consume(response: IncomingResponse) -> Result<Result<IncomingBody, ()>>;
    }

    impl types::HostFutureTrailers as "future-trailers" by Host::http {
        fn drop(this: FutureTrailers) -> Result<()>;
        fn subscribe(this: FutureTrailers) -> Result<Pollable>;
        fn get(
            this: FutureTrailers
        ) -> Result<Option<Result<Result<Option<Fields>, ErrorCode>, ()>>>;
    }

    impl types::HostIncomingBody as "incoming-body" by Host::http {
        fn stream(this: IncomingBody) -> Result<Result<Input, ()>>;
        fn finish(this: IncomingBody) -> Result<FutureTrailers>;
        fn drop(this: IncomingBody) -> Result<()>;
    }

    impl types::HostOutgoingResponse as "outgoing-response" by Host::http {
        fn new(headers: Fields) -> Result<OutgoingResponse>;
        fn body(this: OutgoingResponse) -> Result<Result<OutgoingBody, ()>>;
        fn status_code(this: OutgoingResponse) -> Result<u16>;
        fn set_status_code(this: OutgoingResponse, status: u16) -> Result<Result<(), ()>>;
        fn headers(this: OutgoingResponse) -> Result<Fields>;
        fn drop(this: OutgoingResponse) -> Result<()>;
    }

    impl types::HostFutureIncomingResponse as "future-incoming-response" by Host::http {
        fn drop(this: FutureIncomingResponse) -> Result<()>;
        fn get(
            this: FutureIncomingResponse
        ) -> Result<Option<Result<Result<IncomingResponse, ErrorCode>, ()>>>;
        fn subscribe(this: FutureIncomingResponse) -> Result<Pollable>;
    }

    impl types::HostOutgoingBody as "outgoing-body" by Host::http {
        fn write(this: OutgoingBody) -> Result<Result<Output, ()>>;
        fn finish(this: OutgoingBody, trailers: Option<Fields>) -> HttpResult<()>;
        fn drop(this: OutgoingBody) -> Result<()>;
    }

    impl types::HostRequestOptions as "request-options" by Host::http {
        fn new() -> Result<RequestOptions>;
        fn connect_timeout(this: RequestOptions) -> Result<Option<u64>>;
        fn set_connect_timeout(
            this: RequestOptions, duration: Option<u64>
        ) -> Result<Result<(), ()>>;
        fn first_byte_timeout(this: RequestOptions) -> Result<Option<u64>>;
        fn set_first_byte_timeout(
            this: RequestOptions, duration: Option<u64>
        ) -> Result<Result<(), ()>>;
        fn between_bytes_timeout(this: RequestOptions) -> Result<Option<u64>>;
        fn set_between_bytes_timeout(
            this: RequestOptions, duration: Option<u64>
        ) -> Result<Result<(), ()>>;
        fn drop(this: RequestOptions) -> Result<()>;
    }
}

codes_or_traps!(HttpError: ErrorCode, HeaderError: types::HeaderError);

records! {
    types::DnsErrorPayload { rcode, info_code }
    types::FieldSizePayload { field_name, field_size }
    types::TlsAlertReceivedPayload { alert_id, alert_message }
}

variants! {
    Method { Get, Head, Post, Put, Delete, Connect, Options, Trace, Patch, Other(name) }
    Scheme { Http, Https, Other(name) }
    types::HeaderError { InvalidSyntax, Forbidden, Immutable }
    ErrorCode {
        DnsTimeout, DnsError(detail), DestinationNotFound, DestinationUnavailable,
        DestinationIpProhibited, DestinationIpUnroutable, ConnectionRefused, ConnectionTerminated,
        ConnectionTimeout, ConnectionReadTimeout, ConnectionWriteTimeout, ConnectionLimitReached,
        TlsProtocolError, TlsCertificateError, TlsAlertReceived(detail), HttpRequestDenied,
        HttpRequestLengthRequired, HttpRequestBodySize(detail), HttpRequestMethodInvalid,
        HttpRequestUriInvalid, HttpRequestUriTooLong, HttpRequestHeaderSectionSize(detail),
        HttpRequestHeaderSize(detail), HttpRequestTrailerSectionSize(detail),
        HttpRequestTrailerSize(detail), HttpResponseIncomplete,
        HttpResponseHeaderSectionSize(detail), HttpResponseHeaderSize(detail),
        HttpResponseBodySize(detail), HttpResponseTrailerSectionSize(detail),
        HttpResponseTrailerSize(detail), HttpResponseTransferCoding(detail),
        HttpResponseContentCoding(detail), HttpResponseTimeout, HttpUpgradeFailed,
        HttpProtocolError, LoopDetected, ConfigurationError, InternalError(detail),
    }
}
