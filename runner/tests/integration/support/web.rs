//! A web server on loopback, for guests to talk to.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Barrier, LazyLock, Mutex};

use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::rustls::{ServerConfig, ServerConnection, StreamOwned, crypto};

/// It answers one request on each connection, for as long as the tests run.
pub(crate) struct Web {
    pub port: u16,
    seen: Arc<Mutex<Vec<String>>>,
}

/// A whole response. `status` is such as `200 OK`, and each header such as `Location: /next`.
pub(crate) fn response(status: &str, headers: &[&str], body: impl AsRef<[u8]>) -> Vec<u8> {
    let (body, headers) =
        (body.as_ref(), headers.iter().flat_map(|it| [it, "\r\n"]).collect::<String>());
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n{headers}\r\n",
        body.len()
    );
    [head.as_bytes(), body].concat()
}

/// An address that refuses every connection. One that was accepted there stays open, so its port is
/// given to no other socket.
pub(crate) fn closed_address() -> SocketAddr {
    static HELD: LazyLock<[TcpStream; 2]> = LazyLock::new(|| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        [listener.accept().unwrap().0, client]
    });
    HELD[0].local_addr().unwrap()
}

impl Web {
    /// `answer` is given the path and query, and returns the bytes to send.
    pub(crate) fn start(answer: impl Fn(&str) -> Vec<u8> + Send + Sync + 'static) -> Self {
        Self::start_with(None, answer)
    }

    /// It answers only when so many are waiting at the barrier: requests, and perhaps the test.
    pub(crate) fn start_held(count: usize) -> (Self, Arc<Barrier>) {
        let barrier = Arc::new(Barrier::new(count));
        let held = barrier.clone();
        let web = Self::start(move |path| {
            held.wait();
            response("200 OK", &[], path)
        });
        (web, barrier)
    }

    /// Like [`Web::start`], over TLS, as `localhost`. Returns its certificate too.
    pub(crate) fn start_secure(
        answer: impl Fn(&str) -> Vec<u8> + Send + Sync + 'static,
    ) -> (Self, String) {
        let rcgen::CertifiedKey { cert, signing_key } =
            rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
        (Self::start_as(&cert, &signing_key, answer), cert.pem())
    }

    pub(crate) fn start_as(
        cert: &rcgen::Certificate,
        key: &rcgen::KeyPair,
        answer: impl Fn(&str) -> Vec<u8> + Send + Sync + 'static,
    ) -> Self {
        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        #[expect(deprecated, reason = "the runner is built with this provider alone")]
        let tls = ServerConfig::builder_with_provider(crypto::ring::default_provider().into());
        let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let tls = tls.with_single_cert(vec![cert.der().clone()], key.into()).unwrap();
        Self::start_with(Some(tls), answer)
    }

    fn start_with(
        tls: Option<ServerConfig>,
        answer: impl Fn(&str) -> Vec<u8> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let web = Self { port: listener.local_addr().unwrap().port(), seen: Arc::default() };
        let (seen, answer, tls) = (web.seen.clone(), Arc::new(answer), tls.map(Arc::new));
        std::thread::spawn(move || {
            for stream in listener.incoming().map_while(Result::ok) {
                let (seen, answer, tls) = (seen.clone(), answer.clone(), tls.clone());
                std::thread::spawn(move || match tls {
                    Some(tls) => converse(
                        StreamOwned::new(ServerConnection::new(tls).unwrap(), stream),
                        &seen,
                        &*answer,
                    ),
                    None => converse(stream, &seen, &*answer),
                });
            }
        });
        web
    }

    /// Its address and port, as `--allow-host` takes them.
    pub(crate) fn host(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.host())
    }

    /// Every request so far: its head, and its body if it gave a length.
    pub(crate) fn requests(&self) -> Vec<String> {
        self.seen.lock().unwrap().clone()
    }
}

fn converse(
    stream: impl Read + Write,
    seen: &Mutex<Vec<String>>,
    answer: &dyn Fn(&str) -> Vec<u8>,
) -> io::Result<()> {
    let (mut stream, mut request) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut request)? > 2 {}
    let length = request
        .lines()
        .find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    stream.by_ref().take(length.unwrap_or(0)).read_to_string(&mut request)?;
    let is_chunked = request.to_lowercase().contains("transfer-encoding: chunked");
    while is_chunked && read_chunk(&mut stream, &mut request)? > 0 {}
    seen.lock().unwrap().push(request.clone());
    stream.get_mut().write_all(&answer(request.split(' ').nth(1).unwrap_or_default()))?;
    stream.get_mut().flush()
}

/// Adds it to `request`, and returns its length.
fn read_chunk(stream: &mut impl BufRead, request: &mut String) -> io::Result<usize> {
    let mut line = String::new();
    stream.read_line(&mut line)?;
    let length = u64::from_str_radix(line.trim(), 16).map_err(io::Error::other)?;
    let read = stream.take(length).read_to_string(request)?;
    stream.read_line(&mut line)?;
    Ok(read)
}
