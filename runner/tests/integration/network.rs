//! Outbound HTTP, to servers on loopback. The rules for other addresses are tested in `grants::hosts`.

use crate::support::*;

fn hello() -> Web {
    Web::start(|_| response("200 OK", &[], "hello"))
}

fn request(flags: &str, arguments: Value) -> Value {
    serve("reach", flags).call("reach__request", arguments)
}

#[test]
fn only_granted_hosts_and_ports_are_reached() {
    let (granted, other) = (hello(), hello());
    let mut client =
        serve("reach, stranger=reach", &format!("--for reach --allow-host {}", granted.host()));
    assert_eq!(
        text(&client.call("reach__request", json!({ "url": granted.url("/a?b"), "bytes": 3 }))),
        "hello"
    );
    assert_has(
        &granted.requests()[0],
        &["POST /a?b HTTP/1.1", &format!("host: {}", granted.host()), "\r\n\r\nxxx"],
    );
    for (tool, web) in [("reach__request", &other), ("stranger__request", &granted)] {
        let flag = format!("--allow-host {}", web.host());
        assert_has(denial(&client.call(tool, json!({ "url": web.url("/") }))), &[&flag]);
        client.wait_for_log(&flag);
    }
    assert_eq!((granted.requests().len(), other.requests().len()), (1, 0));
}

#[test]
fn public_does_not_cover_loopback_by_address_or_by_name() {
    let web = hello();
    let by_name = json!({ "url": format!("http://localhost:{}/", web.port) });
    assert_has(
        denial(&request("--allow-host public", json!({ "url": web.url("/") }))),
        &["--allow-host 127.0.0.1"],
    );
    assert_has(
        denial(&request("--allow-host public", by_name.clone())),
        &["address is not public"],
    );
    assert!(web.requests().is_empty());
    assert_eq!(text(&request("--allow-host localhost", by_name)), "hello");
}

#[test]
fn raw_sockets_stay_off_whatever_is_granted() {
    let web = hello();
    let mut client = serve("reach", "--allow-host 127.0.0.1 --allow-host public");
    assert_eq!(
        text(&client.call("reach__sockets", json!({ "port": web.port }))),
        "[false, false, false]"
    );
}

#[test]
fn a_certificate_must_come_from_the_system_or_from_a_granted_authority() {
    let (web, certificate) = Web::start_secure(|_| response("200 OK", &[], "secure"));
    let call = |setup: Setup, flags: &str, host: &str| {
        let mut client = setup
            .put("ca.pem", &certificate)
            .flags(&format!("--allow-host {host} {flags}"))
            .connect();
        client.call("reach__request", json!({ "url": format!("https://{host}:{}/", web.port) }))
    };
    assert_has(
        denial(&call(Setup::new("reach"), "", "localhost")),
        &["certificate is not valid", "--ca-file"],
    );
    assert_has(
        denial(&call(Setup::new("reach"), "--ca-file ca.pem", "127.0.0.1")),
        &["certificate is not valid"],
    );
    assert_eq!(text(&call(Setup::new("reach"), "--ca-file ca.pem", "localhost")), "secure");
    assert_eq!(
        text(&call(Setup::new("reach").env("SSL_CERT_FILE", "ca.pem"), "", "localhost")),
        "secure"
    );
}

#[test]
fn bodies_are_limited_in_both_directions() {
    let web = Web::start(|path| response("200 OK", &[], "x".repeat(path[1..].parse().unwrap())));
    let mut client = serve("reach", "--allow-host 127.0.0.1 --max-http-body 100000");
    let mut exchange = |up: usize, down: usize| {
        client.call("reach__request", json!({ "url": web.url(&format!("/{down}")), "bytes": up }))
    };
    assert_eq!(text(&exchange(100_000, 100_000)).len(), 100_000);
    for (up, down) in [(100_001, 1), (1, 100_001)] {
        assert_has(denial(&exchange(up, down)), &["--max-http-body"]);
    }
}

#[test]
fn connections_are_limited() {
    // The body is too long for the buffers, so each connection stays open until it is read.
    let web = Web::start(|_| response("200 OK", &[], "x".repeat(500_000)));
    let open =
        |times| request("--allow-host 127.0.0.1", json!({ "url": web.url("/"), "times": times }));
    assert_eq!(text(&open(16)).len(), 500_000);
    assert_has(denial(&open(17)), &["more than 16 connections"]);
}
