//! `--proxy`. No name here is ever looked up: the proxy is on loopback, and so is all that it leads to.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};

use crate::support::*;

/// Returns its address, and the head of each request. It joins a tunnel for `tea.example` to `port`.
pub(crate) fn tunneller(port: u16) -> (String, Receiver<String>) {
    let (listener, (sender, heads)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut near in listener.incoming().map(Result::unwrap) {
            let (mut reader, mut head) = (BufReader::new(near.try_clone().unwrap()), String::new());
            while reader.read_line(&mut head).unwrap() > 2 {}
            let is_allowed = head.starts_with("CONNECT tea.example:443 ");
            sender.send(head).unwrap();
            if !is_allowed {
                near.write_all(&response("403 Forbidden", &[], "")).unwrap();
                continue;
            }
            near.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let mut far = TcpStream::connect(("127.0.0.1", port)).unwrap();
            let mut back = far.try_clone().unwrap();
            std::thread::spawn(move || io::copy(&mut reader, &mut far));
            std::thread::spawn(move || {
                io::copy(&mut back, &mut near)?;
                near.shutdown(Shutdown::Write)
            });
        }
    });
    (address, heads)
}

fn get(client: &mut Client, url: &str) -> Value {
    client.call("reach__request", json!({ "url": url, "method": "GET" }))
}

#[test]
fn https_is_tunnelled_and_only_to_granted_hosts() {
    let rcgen::CertifiedKey { cert, signing_key } =
        rcgen::generate_simple_self_signed(["tea.example".into()]).unwrap();
    let web = Web::start_as(&cert, &signing_key, |_| response("200 OK", &[], "tea"));
    let (proxy, heads) = tunneller(web.port);
    let setup = Setup::new("reach")
        .put("ca", cert.pem())
        .env("HTTPS_PROXY", format!("http://me:hunter2@{proxy}"));
    let flags = "--proxy env --ca-file ca --allow-host tea.example --allow-host coffee.example --allow-host public:1";
    let mut client = setup.flags(flags).connect();
    assert_eq!(text(&get(&mut client, "https://tea.example/pot")), "tea");
    assert_has(&heads.recv().unwrap(), &["proxy-authorization: Basic bWU6aHVudGVyMg=="]);
    assert!(!web.requests()[0].contains("proxy"));

    assert_has(denial(&get(&mut client, "https://coffee.example/")), &["the proxy refused", "403"]);
    heads.recv().unwrap();
    for url in ["https://other.example/", "https://tea.example.org/", "https://127.0.0.9:1/"] {
        assert_has(denial(&get(&mut client, url)), &["--allow-host"]);
    }
    assert!(heads.try_recv().is_err() && !client.finish().contains("hunter2"));
}

#[test]
fn plain_http_is_passed_on_and_loopback_is_reached_directly() {
    let [proxy, web] =
        ["proxy", "web"].map(|name| Web::start(move |_| response("200 OK", &[], name)));
    let flags = format!("--proxy {} --allow-host tea.example --allow-host 127.0.0.1", proxy.host());
    let mut client = serve("reach", &flags);
    assert_eq!(text(&get(&mut client, "http://tea.example:81/pot?a")), "proxy");
    assert_has(
        &proxy.requests()[0],
        &["GET http://tea.example:81/pot?a HTTP/1.1", "host: tea.example:81"],
    );
    assert_eq!(text(&get(&mut client, &web.url("/"))), "web");
    failure(
        &client.call("reach__request", json!({ "url": "http://tea.example/", "method": "TRACE" })),
    );
    assert_eq!(proxy.requests().len(), 1);
}

/// Linux takes a connection to 0.0.0.0 as one to this machine, though the runner does not.
#[cfg(target_os = "linux")]
#[test]
fn no_proxy_is_honoured_and_a_failure_suggests_the_proxy_that_is_set() {
    let [proxy, web] =
        ["proxy", "web"].map(|name| Web::start(move |_| response("200 OK", &[], name)));
    let with = |flags: &str, except: &str| {
        let setup = Setup::new("reach").env("http_proxy", proxy.url("")).env("NO_PROXY", except);
        setup.flags(&format!("--allow-host 0.0.0.0 {flags}")).connect()
    };
    let url = format!("http://0.0.0.0:{}/", web.port);
    assert_eq!(text(&get(&mut with("--proxy env", "a.example"), &url)), "proxy");
    assert_eq!(text(&get(&mut with("--proxy env", "a.example, 0.0.0.0"), &url)), "web");
    assert_eq!(text(&get(&mut with("", ""), &url)), "web");

    let closed = closed_address().port();
    let failed = get(&mut with("", ""), &format!("http://0.0.0.0:{closed}/"));
    assert_has(denial(&failed), &["http_proxy", "--proxy env"]);
    let failed = get(&mut with(&format!("--proxy 127.0.0.1:{closed}"), ""), &url);
    assert_has(denial(&failed), &["could not reach 127.0.0.1", "the proxy: cannot connect"]);
}
