//! WebSockets, which go by `--allow-host`.

use std::io::{Read, Write};
use std::sync::mpsc::{self, Receiver, Sender};

use tungstenite::Message;
use tungstenite::handshake::server::{Request, Response};

use crate::proxies::tunneller;
use crate::support::*;

const SECRET: &str = "hunter2-and-more";

/// It sends the `Authorization` header that it got, and then echoes. It reports that header too.
fn echo(stream: impl Read + Write, keys: &Sender<String>) -> Option<()> {
    let mut key = String::new();
    let note_key = |request: &Request, response: Response| {
        key = request.headers().get("authorization").map_or("", |it| it.to_str().unwrap()).into();
        Ok(response)
    };
    let mut socket = tungstenite::accept_hdr(stream, note_key).ok()?;
    keys.send(key.clone()).unwrap();
    socket.send(Message::text(format!("hello {key}"))).ok()?;
    loop {
        if let message @ (Message::Text(_) | Message::Binary(_)) = socket.read().ok()? {
            socket.send(message).ok()?;
        }
    }
}

fn start(identity: Option<Identity>) -> (u16, Receiver<String>) {
    let (sender, keys) = mpsc::channel();
    let config = identity.map(|identity| identity.for_a_server(None));
    let port = accept_all(move |stream| {
        match &config {
            Some(config) => echo(secure(stream, config), &sender),
            None => echo(stream, &sender),
        };
    });
    (port, keys)
}

/// With the global `WebSocket`. It gives the greeting, and the length of a long message's echo.
fn on_node(url: &str) -> String {
    format!(
        "const headers = process.env.KEY ? {{ authorization: process.env.KEY }} : {{}};
        const socket = new WebSocket('{url}', {{ headers }});
        const next = () => new Promise((resolve, reject) => {{
            socket.onmessage = ({{ data }}) => resolve(data);
            socket.onerror = () => reject(new Error('it failed'));
        }});
        const greeting = await next();
        socket.send('x'.repeat(500000));
        const echo = await next();
        socket.close(1000);
        const [{{ code }}] = await require('events').once(socket, 'close');
        return `${{greeting}}, ${{echo.length}}, ${{code}}`"
    )
}

#[test]
fn a_websocket_reaches_only_a_granted_host() {
    let authority = Authority::new();
    let [(plain, _keys), (safe, _more_keys)] =
        [None, Some(authority.issue("localhost"))].map(start);
    let (other, refused) = start(None);
    let flags =
        format!("--allow-host localhost:{plain} --allow-host localhost:{safe} --ca-file ca");
    let mut client = Setup::probe(&flags).put("ca", authority.pem()).connect();
    for url in [format!("ws://localhost:{plain}/a?b"), format!("wss://localhost:{safe}")] {
        assert_eq!(text(&eval(&mut client, &on_node(&url))), "hello , 500000, 1000");
    }
    let denied = eval(&mut client, &on_node(&format!("ws://localhost:{other}")));
    assert_has(denial(&denied), &[&format!("--allow-host localhost:{other}")]);
    assert!(refused.try_recv().is_err());
}

#[test]
fn a_websocket_goes_through_the_proxy_and_its_secret_stays_held() {
    let authority = Authority::new();
    let (port, keys) = start(Some(authority.issue("tea.example")));
    let (proxy, heads) = tunneller(port);
    let flags = format!(
        "--proxy {proxy} --ca-file ca --allow-host tea.example --secret-file KEY=key --secret-host KEY=tea.example"
    );
    let on_python = "import os, socket, ssl
s = ssl.create_default_context().wrap_socket(socket.create_connection(('tea.example', 443)), server_hostname='tea.example')
s.sendall(('GET / HTTP/1.1\\r\\nHost: tea.example\\r\\nUpgrade: websocket\\r\\nConnection: Upgrade\\r\\n'
    'Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\\r\\nSec-WebSocket-Version: 13\\r\\n'
    f'Authorization: {os.environ[\"KEY\"]}\\r\\n\\r\\n').encode())
reader = s.makefile('rb')
while reader.readline().strip(): pass
greeting = reader.read(reader.read(2)[1]).decode()
s.sendall(b'\\x81\\x83\\0\\0\\0\\0tea')
assert reader.read(5) == b'\\x81\\x03tea'
assert greeting == 'hello ' + os.environ['KEY']
return greeting";
    let guests = [
        (Setup::probe(&flags), on_node("wss://tea.example")),
        (Setup::python_probe(&flags), on_python.into()),
    ];
    for (setup, code) in guests {
        let mut client = setup.put("ca", authority.pem()).put("key", SECRET).connect();
        let result = eval(&mut client, &code);
        assert!(text(&result).contains("standin") && !text(&result).contains(SECRET), "{result}");
        assert_eq!(keys.recv().unwrap(), SECRET);
        assert_has(&heads.recv().unwrap(), &["CONNECT tea.example:443"]);
    }
}
