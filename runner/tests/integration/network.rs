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
        &["certificate is for another name"],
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
    assert_eq!(text(&open(64)).len(), 500_000);
    assert_has(denial(&open(65)), &["more than 64 connections"]);
    let short = json!({ "url": hello().url("/"), "times": 80 });
    assert_eq!(text(&request("--allow-host 127.0.0.1", short)), "hello");
}

/// It keeps connections open, and answers with how many requests each has had. It hangs up on a
/// request for `/drop` that is not its connection's first.
fn counting_server() -> u16 {
    use std::io::{BufRead, BufReader, Write};
    let converse = |mut stream: std::net::TcpStream| {
        let mut lines = BufReader::new(stream.try_clone().unwrap()).lines().map_while(Result::ok);
        for count in 1.. {
            let head: Vec<_> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
            if head.first().is_none_or(|line| line.contains("/drop") && count > 1) {
                return;
            }
            let answer = format!("HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\n{count:03}");
            stream.write_all(answer.as_bytes()).unwrap();
        }
    };
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for stream in listener.incoming().map_while(Result::ok) {
            std::thread::spawn(move || converse(stream));
        }
    });
    port
}

#[test]
fn a_connection_is_used_again_by_its_own_instance_and_only_a_read_is_ever_repeated() {
    let (port, mut client) = (
        counting_server(),
        serve("a=reach, b=reach", "--allow-host 127.0.0.1 --for b --isolation call"),
    );
    let mut send = |tool, method, path| {
        let url = format!("http://127.0.0.1:{port}{path}");
        client.call(tool, json!({ "url": url, "method": method }))
    };
    assert!((0..50).any(|_| text(&send("a__request", "GET", "/")) == "003"));
    for _ in 0..5 {
        assert_eq!(text(&send("b__request", "GET", "/")), "001");
        assert_eq!(text(&send("a__request", "GET", "/drop")), "001");
    }
    assert!((0..50).any(|_| send("a__request", "DELETE", "/drop")["result"]["isError"] == true));
}

#[test]
fn a_servers_own_certificate_is_believed_if_it_is_the_one_given() {
    // As `openssl req -x509` makes them: marked as an authority's, and perhaps with only a subject.
    let own = |common_name: &str, names: &[&str], last_year: i32| {
        let mut params =
            rcgen::CertificateParams::new(names.iter().map(|&it| it.into()).collect::<Vec<_>>())
                .unwrap();
        params.distinguished_name.push(rcgen::DnType::CommonName, common_name);
        params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        let key = rcgen::KeyPair::generate().unwrap();
        (params.self_signed(&key).unwrap(), key)
    };
    let issued = |last_year: i32| {
        let authority = rcgen::Issuer::new(
            rcgen::CertificateParams::default(),
            rcgen::KeyPair::generate().unwrap(),
        );
        let mut params = rcgen::CertificateParams::new(["localhost".into()]).unwrap();
        params.distinguished_name.push(rcgen::DnType::CommonName, "leaf");
        params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        let key = rcgen::KeyPair::generate().unwrap();
        (params.signed_by(&key, &authority).unwrap(), key)
    };
    let is_believed = |(certificate, key): &(rcgen::Certificate, _), file: &[u8]| {
        let web = Web::start_as(certificate, key, |_| response("200 OK", &[], "secure"));
        let mut client = Setup::new("reach")
            .put("ca", file)
            .flags("--allow-host localhost --ca-file ca")
            .connect();
        let url = format!("https://localhost:{}/", web.port);
        client.call("reach__request", json!({ "url": url }))["result"]["isError"].is_null()
    };
    for (server, expected) in [
        (own("localhost", &[], 3000), true),
        (own("other", &["localhost"], 3000), true),
        (own("other", &[], 3000), false),
        (own("localhost", &["other"], 3000), false),
        (own("localhost", &["127.0.0.9"], 3000), false),
        (own("localhost", &[], 2000), false),
        (issued(3000), true),
        (issued(2000), false),
    ] {
        assert_eq!(is_believed(&server, server.0.pem().as_bytes()), expected);
        assert_eq!(is_believed(&server, server.0.der()), expected);
    }
    assert!(!is_believed(&own("localhost", &[], 3000), own("localhost", &[], 3000).0.der()));
}
