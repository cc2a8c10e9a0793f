//! TLS on a granted TCP connection. `cargo xtask hosted` tries it with real databases.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::Command;

use crate::support::*;

/// Servers that answer one line in capitals, and all that a client needs to talk to them.
struct Servers(Value);

impl Servers {
    fn start() -> Self {
        let authority = Authority::new();
        let shouter = |identity: Identity, clients, begins_midway: bool| {
            let config = identity.for_a_server(clients);
            accept_all(move |mut stream| {
                if begins_midway {
                    stream.read_exact(&mut [0; "STARTTLS".len()]).unwrap();
                    stream.write_all(b"S").unwrap();
                }
                let _ = shout(secure(stream, &config));
            })
        };
        let client = authority.issue("client");
        Self(json!({
            "good": shouter(authority.issue("localhost"), None, false),
            "midway": shouter(authority.issue("localhost"), None, true),
            "picky": shouter(authority.issue("localhost"), Some(&authority), false),
            "expired": shouter(authority.issue_until("localhost", 2020), None, false),
            "misnamed": shouter(authority.issue("other.example"), None, false),
            "ca": authority.pem(),
            "cert": client.certificate.pem(),
            "key": client.key.serialize_pem(),
        }))
    }

    fn grants(&self) -> String {
        let ports = self.0.as_object().unwrap().values().filter(|value| value.is_u64());
        ports.map(|port| format!("--allow-tcp localhost:{port} ")).collect()
    }

    fn pem(&self, name: &str) -> &str {
        self.0[name].as_str().unwrap()
    }

    #[track_caller]
    fn assert_cases_pass(&self, setup: Setup, mut native: Command) {
        let natively = Ran::of(native.args(["secure", &self.0.to_string()])).ok();
        let cases = json!({ "file": "secure", "url": self.0.to_string() });
        assert_eq!(text(&setup.connect().call("cases", cases)), natively);
    }
}

fn shout(stream: SecureStream) -> io::Result<()> {
    let (mut stream, mut line) = (BufReader::new(stream), String::new());
    stream.read_line(&mut line)?;
    let stream = stream.get_mut();
    stream.write_all(line.trim_end().to_uppercase().as_bytes())?;
    stream.conn.send_close_notify();
    stream.flush()?;
    io::copy(&mut stream.sock, &mut io::sink()).map(drop)
}

#[test]
fn nodes_tls_behaves_as_on_node() {
    let (servers, mut node) = (Servers::start(), Command::new("node"));
    node.arg(probe_folder().join("cases.js"));
    servers.assert_cases_pass(Setup::probe(&servers.grants()), node);
}

#[test]
fn pythons_ssl_behaves_as_on_cpython() {
    let (servers, mut python) = (Servers::start(), Command::new("python3"));
    python.args(["-B", &format!("{}/server.py", &PYTHON_PROBE["pypi:".len()..]), "--cases"]);
    servers.assert_cases_pass(Setup::python_probe(&servers.grants()), python);
}

#[test]
fn a_certificate_that_is_refused_ends_the_call_with_the_cause_and_the_next_step() {
    let servers = Servers::start();
    let setup = Setup::new("reach").put("ca", servers.pem("ca"));
    let exchange = |client: &mut Client, server: &str, more: Value| {
        let mut arguments = json!({ "port": servers.0[server], "name": "localhost" });
        arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        client.call("reach__exchange_securely", arguments)
    };
    let setup = setup.flags(&servers.grants());
    let mut client = setup.session();
    let untrusted = exchange(&mut client, "good", json!({}));
    assert_has(denial(&untrusted), &["does not come from a trusted authority", "--ca-file"]);
    let own_authority = json!({ "authority": servers.pem("ca") });
    assert_eq!(text(&exchange(&mut client, "good", own_authority)), "TEA");

    let mut client = setup.flag("--ca-file=ca").connect();
    assert_eq!(text(&exchange(&mut client, "good", json!({}))), "TEA");
    assert_has(denial(&exchange(&mut client, "expired", json!({}))), &["has expired", "clock"]);
    assert_has(denial(&exchange(&mut client, "misnamed", json!({}))), &["is for another name"]);
    // The certificate is good for that name, but it is not the name that the user granted.
    let renamed = exchange(&mut client, "misnamed", json!({ "name": "other.example" }));
    assert_has(denial(&renamed), &["--allow-tcp other.example:PORT"]);
    assert_has(denial(&exchange(&mut client, "picky", json!({}))), &["client certificate"]);
    let identity = json!({ "identity": [servers.pem("cert"), servers.pem("key")] });
    assert_eq!(text(&exchange(&mut client, "picky", identity)), "TEA");
}

#[test]
fn verification_is_never_dropped_in_silence() {
    let servers = Servers::start();
    let port = &servers.0["good"];
    let node = format!(
        "const socket = require('tls').connect({{ port: {port}, rejectUnauthorized: false }});
        socket.write('tea\\n');
        return require('stream/consumers').text(socket)"
    );
    let python = format!(
        "import socket, ssl
secure = ssl._create_unverified_context().wrap_socket(socket.create_connection(('localhost', {port})))
secure.sendall(b'tea\\n')
return secure.recv(3).decode()"
    );
    let grants = servers.grants();
    for (setup, code) in [(Setup::probe(&grants), node), (Setup::python_probe(&grants), python)] {
        let mut client = setup.session();
        let result = eval(&mut client, &code);
        assert_eq!(text(&result), "TEA");
        assert_has(&all_text(&result), &["may be to an impostor", "trusted authority"]);
        assert_has(&client.finish(), &["may be to an impostor"]);
        assert_has(&setup.history(&[])[0].to_string(), &["(TLS, not verified)"]);
    }
}
