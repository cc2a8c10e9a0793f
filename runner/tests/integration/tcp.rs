//! `--allow-tcp`. `cargo xtask moving` tries it with PostgreSQL.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::support::*;

/// It greets, answers one line in capitals, and hangs up. Returns its port.
fn shouter() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let mut line = String::new();
            stream.write_all(b"hi ").unwrap();
            BufReader::new(&stream).read_line(&mut line).unwrap();
            stream.write_all(line.trim_end().to_uppercase().as_bytes()).unwrap();
        }
    });
    port
}

#[test]
fn only_the_granted_host_and_port_are_connected_to() {
    let (granted, other) = (shouter(), shouter());
    let mut client = serve("reach", &format!("--no-prefix --allow-tcp localhost:{granted}"));
    let mut exchange =
        |address: &str| client.call("exchange", json!({ "address": address, "text": "tea\n" }));
    // The address counts as that name's only once the name has been looked up.
    let by_address = format!("127.0.0.1:{granted}");
    assert_has(denial(&exchange(&by_address)), &[&format!("--allow-tcp {by_address}")]);
    assert_eq!(text(&exchange(&format!("localhost:{granted}"))), "hi TEA");
    for address in [format!("localhost:{other}"), format!("127.0.0.2:{granted}")] {
        assert_has(denial(&exchange(&address)), &[&format!("--allow-tcp {address}")]);
    }
    assert_has(denial(&exchange("db.example:5432")), &["--allow-tcp db.example:PORT"]);
    assert_eq!(text(&client.call("sockets", json!({ "port": other }))), "[false, false, false]");
    let request = json!({ "url": format!("http://localhost:{granted}/") });
    assert_has(denial(&client.call("request", request)), &["--allow-host"]);
}

#[test]
fn node_connects_to_what_is_granted() {
    let (granted, other) = (shouter(), shouter());
    let mut client = Setup::probe(&format!("--allow-tcp localhost:{granted}")).connect();
    let talk = |port| {
        format!(
            "const socket = require('net').connect({port});
            socket.write('x'.repeat(300000));
            socket.end('tea\\n');
            return (await require('stream/consumers').text(socket)).replace('X'.repeat(300000), '')"
        )
    };
    assert_eq!(text(&eval(&mut client, &talk(granted))), "hi TEA");
    let refused = eval(&mut client, &talk(other));
    assert_has(denial(&refused), &[&format!("--allow-tcp localhost:{other}")]);
}

#[test]
fn python_connects_to_what_is_granted() {
    let (granted, other) = (shouter(), shouter());
    let flags = format!("--allow-tcp localhost:{granted} --allow-host localhost");
    let mut client = Setup::python_probe(&flags).connect();
    let open =
        |port| format!("import socket\ns = socket.create_connection(('localhost', {port}))\n");
    let blocking = "first = s.recv(3)\ns.sendall(b'tea\\n')\nreturn (first + s.makefile('rb').read()).decode()";
    let with_asyncio = format!(
        "import asyncio
async def talk():
    reader, writer = await asyncio.open_connection('localhost', {granted})
    first = await reader.readexactly(3)
    writer.write(b'tea\\n')
    return (first + await reader.read()).decode()
return asyncio.run(talk())"
    );
    for code in [open(granted) + blocking, with_asyncio] {
        assert_eq!(text(&eval(&mut client, &code)), "hi TEA");
    }
    for attempt in ["s.recv(1)", "s.send(b'\\0\\0\\0\\x08')"] {
        let refused = eval(&mut client, &(open(other) + attempt));
        assert_has(denial(&refused), &[&format!("--allow-tcp localhost:{other}")]);
    }
}

#[test]
fn a_write_of_pythons_to_a_peer_that_does_not_read_times_out() {
    let deaf = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = deaf.local_addr().unwrap().port();
    let mut client = Setup::python_probe(&format!("--allow-tcp 127.0.0.1:{port}")).connect();
    let flood = format!(
        "import socket\ns = socket.create_connection(('127.0.0.1', {port}))\ns.settimeout(0.1)\n\
        while True: s.sendall(bytes(1 << 20))"
    );
    assert_has(failure(&eval(&mut client, &flood)), &["TimeoutError"]);
}
