//! `runner:system/tls`. It also tells the user of each certificate that is refused or overlooked.

use wasmtime::Result;
use wasmtime::component::Resource;

use super::view::NetworkView;
use crate::net::tls::{Fault, Identity, Options, Session, SessionError, Summary};
use crate::sandbox::host::access_log::AccessLog;
use crate::sandbox::host::bindings::system::tls as wit;

/// Each may hold a megabyte or two that the guest's memory is not charged for.
const MAX_SESSIONS: usize = 128;

type Handle = Resource<wit::Session>;

/// The outer error stops the guest, and the inner one is told to it.
type Reply<T> = Result<std::result::Result<T, wit::Failure>>;

impl wit::Host for NetworkView<'_> {}

impl wit::HostSession for NetworkView<'_> {
    fn start(&mut self, options: wit::Options) -> Reply<(Handle, Vec<u8>)> {
        if self.network.sessions == MAX_SESSIONS {
            self.network
                .access_log
                .deny(format!("more than {MAX_SESSIONS} connections with TLS at a time"));
            return Ok(Err(failure(&SessionError::Options("too many connections have it"))));
        }
        let mut session = match Session::start(options.into(), &self.network.grants) {
            Ok(session) => session,
            Err(error) => return Ok(Err(failure(&error))),
        };
        let hello = session.take_output();
        let handle = self.add(session)?;
        self.network.sessions += 1;
        Ok(Ok((handle, hello)))
    }

    fn receive(&mut self, handle: Handle, bytes: Vec<u8>) -> Reply<wit::Received> {
        let log = self.network.access_log.clone();
        let session = self.get::<Session>(&handle)?;
        let was_handshaking = session.is_handshaking();
        let received = session.receive(&bytes);
        let reply = session.take_output();
        match (&received, session.overlooked()) {
            (Err(SessionError::Certificate(fault)), _) => note_refusal(&session.name, *fault, &log),
            (Err(error), _) => log.unreached(&session.name, error),
            (Ok(_), Some(fault)) if was_handshaking => note_overlooked(&session.name, fault, &log),
            (Ok(_), _) => {}
        }
        Ok(match received {
            Ok(received) => {
                Ok(wit::Received { plain: received.plain, reply, has_ended: received.has_ended })
            }
            Err(error) => Err(failure(&error)),
        })
    }

    fn encrypt(&mut self, handle: Handle, plain: Vec<u8>) -> Reply<Vec<u8>> {
        let session = self.get::<Session>(&handle)?;
        Ok(session.send(&plain).map(|()| session.take_output()).map_err(|error| failure(&error)))
    }

    fn end(&mut self, handle: Handle) -> Result<Vec<u8>> {
        let session = self.get::<Session>(&handle)?;
        session.end();
        Ok(session.take_output())
    }

    fn agreement(&mut self, handle: Handle) -> Result<Option<wit::Agreement>> {
        let session = self.get::<Session>(&handle)?;
        Ok(session.agreement().map(|agreed| wit::Agreement {
            version: agreed.version.into(),
            cipher: agreed.cipher,
            protocol: agreed.protocol,
            certificates: agreed.certificates,
            summary: agreed.summary.map(Into::into),
            overlooked: session.overlooked().map(Into::into),
        }))
    }

    fn drop(&mut self, handle: Handle) -> Result<()> {
        self.network.sessions -= 1;
        self.remove::<Session>(&handle)
    }
}

fn note_refusal(name: &str, fault: Fault, log: &AccessLog) {
    let what = format!("TLS to {name}, whose certificate {fault}");
    match fault {
        Fault::SelfSigned | Fault::SelfSignedInChain | Fault::Untrusted => {
            log.deny_without("ca-file", "FILE", what)
        }
        Fault::Expired | Fault::NotYetValid => {
            log.deny(format!("{what}; check this machine's clock, or have it renewed"))
        }
        Fault::OtherName => log.deny(format!("{what}; use the name that it is for")),
        Fault::NameNotGranted => log.deny_without("allow-tcp", format!("{name}:PORT"), what),
    }
}

fn note_overlooked(name: &str, fault: Fault, log: &AccessLog) {
    log.reached(format_args!("{name} (TLS, not verified)"));
    log.warn_once(format!(
        "This server's connection to {name} is encrypted, but may be to an impostor: the certificate {fault}, and the server's own settings allow that."
    ));
}

fn failure(error: &SessionError) -> wit::Failure {
    let fault =
        if let SessionError::Certificate(fault) = error { Some((*fault).into()) } else { None };
    wit::Failure { fault, message: error.to_string() }
}

impl From<wit::Options> for Options {
    fn from(options: wit::Options) -> Self {
        Self {
            name: options.name,
            sends_name: options.sends_name,
            authorities: options.authorities,
            trusts_system: options.trusts_system,
            requires_trust: options.requires_trust,
            requires_name: options.requires_name,
            identity: options
                .identity
                .map(|wit::Identity { certificates, key }| Identity { certificates, key }),
            protocols: options.protocols,
            allows_version12: options.allows_version12,
            allows_version13: options.allows_version13,
        }
    }
}

impl From<Fault> for wit::Fault {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::SelfSigned => Self::SelfSigned,
            Fault::SelfSignedInChain => Self::SelfSignedInChain,
            Fault::Untrusted => Self::Untrusted,
            Fault::Expired => Self::Expired,
            Fault::NotYetValid => Self::NotYetValid,
            Fault::OtherName | Fault::NameNotGranted => Self::OtherName,
        }
    }
}

impl From<Summary> for wit::Summary {
    fn from(summary: Summary) -> Self {
        let Summary { subject, issuer, names, not_before, not_after, serial_number, .. } = summary;
        Self { subject, issuer, names, not_before, not_after, serial_number }
    }
}
