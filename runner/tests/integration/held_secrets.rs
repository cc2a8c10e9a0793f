//! `--secret-host`: secrets that the guest never sees.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::support::*;

const SECRET: &str = "ghp_hunter2/and+more";

fn holding(flags: &str) -> Setup {
    Setup::new("reach")
        .put("key", SECRET)
        .flags(&format!("--no-prefix --secret-file KEY=key {flags}"))
}

fn send(client: &mut Client, url: &str, scheme: Option<&str>) -> Value {
    let response = client.call("get_with_key", json!({ "url": url, "scheme": scheme }));
    assert!(!response.to_string().contains("hunter2"), "{response}");
    response
}

#[test]
fn the_guest_has_a_stand_in_and_only_the_secrets_own_host_gets_the_real_value() {
    let refuse = |_: &str| response("401 Unauthorized", &[], "");
    let ((own, certificate), other) = (Web::start_secure(refuse), Web::start(refuse));
    let flags = format!(
        "--secret-host KEY=localhost:{} --allow-host localhost --ca-file ca --arg --key={SECRET} --env COPY={SECRET} --secret-host COPY=localhost:{}",
        own.port, own.port
    );
    let mut client = holding(&flags).put("ca", certificate).connect();
    let surroundings = client.ask("surroundings");
    assert!(surroundings.matches("ghp_standin").count() == 3 && !surroundings.contains("hunter2"));

    let url = format!("https://localhost:{}/", own.port);
    send(&mut client, &url, Some("Bearer"));
    send(&mut client, &url, Some("Basic"));
    let basic = BASE64_STANDARD.encode(format!("me:{SECRET}"));
    assert_has(&own.requests()[0], &[&format!("authorization: Bearer {SECRET}\r\n")]);
    assert_has(&own.requests()[1], &[&format!("authorization: Basic {basic}\r\n")]);
    assert_has(denial(&send(&mut client, &url, None)), &["no header had its stand-in"]);

    let refused = send(&mut client, &format!("http://localhost:{}/", other.port), Some("Bearer"));
    assert_has(denial(&refused), &["which it is not for", "--secret-host KEY=HOST"]);
    assert_has(&other.requests()[0], &["Bearer ghp_standin"]);
    assert!(!client.finish().contains("hunter2"));
}

#[test]
fn a_secret_does_not_come_back_in_an_echo_or_a_redirect() {
    let basic = BASE64_STANDARD.encode(format!("me:{SECRET}"));
    let echo = format!("{SECRET} Basic {basic} {}", json!(SECRET).to_string().replace('/', "\\/"));
    let web = Web::start(move |path| {
        match path {
        "/moved" => response("302 Found", &["Location: http://localhost:1/?k=ghp_hunter2%2Fand%2Bmore"], ""),
        "/packed" => response("200 OK", &["Content-Encoding: gzip"], SECRET),
        "/split" => format!(
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n6\r\n{}\r\n{:x}\r\n{} ghp_\r\n0\r\n\r\n",
            &SECRET[..6],
            SECRET.len() - 1,
            &SECRET[6..]
        )
        .into(),
        _ => response("200 OK", &[&format!("X-Echo: {SECRET}")], &echo),
    }
    });
    let mut client = holding("--secret-host KEY=127.0.0.1").connect();
    let mut get = |path| send(&mut client, &web.url(path), Some("Bearer"));
    let echoed = get("/");
    assert_eq!(text(&echoed).matches("ghp_standin").count(), 4, "{echoed}");
    assert!(!text(&echoed).contains(&basic[4..]));
    assert_has(text(&get("/moved")), &["?k=ghp_standin"]);
    assert!(text(&get("/split")).ends_with(" ghp_"));
    assert_has(denial(&get("/packed")), &["compressed its response"]);
    let request = &web.requests()[0];
    assert!(
        request.contains("accept-encoding: identity") && !request.contains("range"),
        "{request}"
    );
}

#[test]
fn a_secret_never_goes_over_a_network_unencrypted() {
    let proxy = Web::start(|_| response("401 Unauthorized", &[], ""));
    let mut client =
        holding(&format!("--secret-host KEY=tea.example --proxy {}", proxy.url(""))).connect();
    assert_has(
        denial(&send(&mut client, "http://tea.example/", Some("Bearer"))),
        &["not over HTTPS"],
    );
    assert_has(&proxy.requests()[0], &["Bearer ghp_standin"]);
}

#[test]
fn a_secret_that_cannot_be_held_is_refused_or_warned_of() {
    for (flags, cause) in [
        ("--secret-host OTHER=a.example", "OTHER: environment variable not found"),
        ("--env SHORT=abc --secret-host SHORT=a.example", "at least 8 characters"),
        ("--secret-host KEY=a.example --dir key", "can read it in"),
    ] {
        assert_has(&holding(flags).run(&["list", "tools"]).err, &[cause]);
    }
}

#[test]
fn holding_a_secret_back_stops_the_instance_that_has_it() {
    let config = "version = 1\n[guests.a]\npath = '../tools/a.wasm'\nsecret-file = ['KEY=key']";
    let setup = Setup::new("a=reach").put("conf/runner.toml", config).put("conf/key", SECRET);
    let mut client = setup.serving(&[CONFIG]).connect();
    assert_has(&client.ask("a__surroundings"), &[SECRET]);
    client.setup().configure("grant a --secret-host KEY=a.example").ok();
    client.wait_for_log("stopped, since a grant");
    assert_has(&client.ask("a__surroundings"), &["KEY=ghp_standin"]);
}

#[test]
fn revoking_a_secrets_host_neither_hands_over_the_secret_nor_leaves_the_host() {
    let config = "version = 1\n[guests.a]\npath = '../tools/a.wasm'\nsecret-file = ['KEY=key']\nsecret-host = ['KEY=a.example']\nallow-host = ['a.example']";
    let setup = Setup::new("a=reach").put("conf/runner.toml", config).put("conf/key", SECRET);
    assert_has(
        &setup.configure("revoke a --secret-host KEY=a.example").err,
        &["would be given KEY itself"],
    );
    assert_has(&setup.configure("revoke a --allow-host a.example").err, &["revoke --env KEY too"]);
    assert_has(
        &setup.configure("revoke a --allow-host a.example --env KEY").ok(),
        &["has no files, variables or network"],
    );
}

#[test]
fn a_guest_that_is_given_the_secret_itself_keeps_the_host_that_it_was_for() {
    let config =
        "version = 1\n[guests.a]\npath = '../tools/a.wasm'\nsecret-host = ['KEY=a.example']";
    let setup = Setup::new("a=reach").put("conf/runner.toml", config).env("KEY", "hunter2-key");
    assert_has(
        &setup.configure("grant a --secret-host KEY=hunter2-key").err,
        &["and not the secret"],
    );
    assert_has(
        &setup.configure("revoke a --secret-host KEY").ok(),
        &["has the variable KEY", "sends HTTP to a.example"],
    );
}
