//! TLS on a connection that the guest has made, such as one to a database.
//!
//! The runner does the cryptography, and verifies the certificate against a name that is granted with
//! `--allow-tcp`. A guest that uses this loads only in the runner. In a native build,
//! [`Connector::connect`] fails with [`io::ErrorKind::Unsupported`].
//!
//! ```no_run
//! # use std::io::Write;
//! # fn ping() -> guest_sdk::Result<()> {
//! let connection = std::net::TcpStream::connect("cache.example.com:6379")?;
//! let mut secure = guest_sdk::tls::Connector::new().connect("cache.example.com", connection)?;
//! secure.write_all(b"PING\r\n")?;
//! # Ok(())
//! # }
//! ```

use std::collections::VecDeque;
use std::io::{self, Read, Write};

/// The most that one record holds.
const PIECE: usize = 16 << 10;

/// Whom to trust, and who to be. It trusts the system's authorities and the user's `--ca-file`.
#[derive(Clone, Default)]
pub struct Connector {
    authorities: String,
    identity: Option<(String, String)>,
}

/// A connection with TLS over it.
pub struct Stream<S> {
    inner: S,
    session: host::Session,
    unread: VecDeque<u8>,
    has_ended: bool,
}

impl Connector {
    /// With no authority of its own, and no client certificate.
    pub fn new() -> Self {
        Self::default()
    }

    /// Trusts these certificates too, which are in PEM.
    #[must_use]
    pub fn trust(mut self, authorities: &str) -> Self {
        self.authorities.extend([authorities, "\n"]);
        self
    }

    /// Presents this certificate, with any that follow it, if the server asks. Both are in PEM.
    #[must_use]
    pub fn identity(self, certificates: &str, key: &str) -> Self {
        Self { identity: Some((certificates.into(), key.into())), ..self }
    }

    /// Does the handshake on `inner`, which may have been used already. `name` is the server's.
    pub fn connect<S: Read + Write>(&self, name: &str, mut inner: S) -> io::Result<Stream<S>> {
        let (session, hello) =
            host::Session::start(name, &self.authorities, self.identity.clone())?;
        inner.write_all(&hello)?;
        inner.flush()?;
        let mut stream = Stream { inner, session, unread: VecDeque::new(), has_ended: false };
        while stream.session.is_handshaking() {
            stream.receive()?;
        }
        Ok(stream)
    }
}

impl<S: Read + Write> Stream<S> {
    /// The connection beneath it, as for setting a timeout.
    pub fn get_ref(&self) -> &S {
        &self.inner
    }

    /// Tells the server that nothing more will be written.
    pub fn shutdown(&mut self) -> io::Result<()> {
        self.inner.write_all(&self.session.end())?;
        self.inner.flush()
    }

    fn receive(&mut self) -> io::Result<()> {
        let mut buffer = [0; PIECE];
        let len = self.inner.read(&mut buffer)?;
        if len == 0 {
            let cause = "the server closed the connection without ending TLS";
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, cause));
        }
        let (plain, reply, has_ended) = self.session.receive(&buffer[..len])?;
        self.unread.extend(plain);
        self.has_ended |= has_ended;
        self.inner.write_all(&reply)?;
        self.inner.flush()
    }
}

impl<S: Read + Write> Read for Stream<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() && !self.has_ended && !buffer.is_empty() {
            self.receive()?;
        }
        self.unread.read(buffer)
    }
}

impl<S: Read + Write> Write for Stream<S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = &bytes[..bytes.len().min(PIECE)];
        self.inner.write_all(&self.session.encrypt(piece)?)?;
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

#[cfg(target_os = "wasi")]
mod host {
    use std::io;

    use self::runner::system::tls;

    wit_bindgen::generate!({ path: "../wit/deps/runner-system", world: "encrypting" });

    pub(super) struct Session(tls::Session);

    impl Session {
        pub(super) fn start(
            name: &str,
            authorities: &str,
            identity: Option<(String, String)>,
        ) -> io::Result<(Self, Vec<u8>)> {
            let options = tls::Options {
                name: name.into(),
                sends_name: true,
                authorities: authorities.into(),
                trusts_system: true,
                requires_trust: true,
                requires_name: true,
                identity: identity.map(|(certificates, key)| tls::Identity { certificates, key }),
                protocols: Vec::new(),
                allows_version12: true,
                allows_version13: true,
            };
            let (session, hello) = tls::Session::start(&options).map_err(error)?;
            Ok((Self(session), hello))
        }

        pub(super) fn is_handshaking(&self) -> bool {
            self.0.agreement().is_none()
        }

        pub(super) fn receive(&self, bytes: &[u8]) -> io::Result<(Vec<u8>, Vec<u8>, bool)> {
            let received = self.0.receive(bytes).map_err(error)?;
            Ok((received.plain, received.reply, received.has_ended))
        }

        pub(super) fn encrypt(&self, plain: &[u8]) -> io::Result<Vec<u8>> {
            self.0.encrypt(plain).map_err(error)
        }

        pub(super) fn end(&self) -> Vec<u8> {
            self.0.end()
        }
    }

    fn error(failure: tls::Failure) -> io::Error {
        io::Error::new(io::ErrorKind::InvalidData, failure.message)
    }
}

#[cfg(not(target_os = "wasi"))]
mod host {
    use std::io;

    /// There is no runner, so there can be no session.
    pub(super) enum Session {}

    impl Session {
        pub(super) fn start(
            _: &str,
            _: &str,
            _: Option<(String, String)>,
        ) -> io::Result<(Self, Vec<u8>)> {
            Err(io::Error::new(io::ErrorKind::Unsupported, "this TLS works only in the runner"))
        }

        pub(super) fn is_handshaking(&self) -> bool {
            match *self {}
        }

        pub(super) fn receive(&self, _: &[u8]) -> io::Result<(Vec<u8>, Vec<u8>, bool)> {
            match *self {}
        }

        pub(super) fn encrypt(&self, _: &[u8]) -> io::Result<Vec<u8>> {
            match *self {}
        }

        pub(super) fn end(&self) -> Vec<u8> {
            match *self {}
        }
    }
}
