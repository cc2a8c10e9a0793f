//! `runner login` and `runner logout`. `cargo xtask hosted` tries them with a real authorization server.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use url::Url;

use crate::support::importing::{entries, import};
use crate::support::*;

const TOKENS: &str = "sign-ins-v1/own/tokens.json";

/// A server that needs a sign-in, and its authorization server on another port.
struct Guarded {
    server: McpServer,
    issuer: McpServer,
    state: Arc<Mutex<State>>,
}

/// A token is its user's name and a number. Each refresh token is good for one use.
#[derive(Default)]
struct State {
    issued: usize,
    access: Vec<String>,
    refresh: Vec<String>,
    is_down: bool,
}

impl Guarded {
    fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let (for_issuer, for_server) = (state.clone(), state.clone());
        let issuer =
            McpServer::start(move |asked| authorize(asked, &mut for_issuer.lock().unwrap()));
        let issuers = [format!("http://127.0.0.1:{}", issuer.port)];
        let server = McpServer::start(move |mut asked| {
            let own = format!("http://{}/mcp", asked.header("host"));
            let token = asked.header("authorization").replace("Bearer ", "");
            if asked.line == "GET /.well-known/oauth-protected-resource/mcp" {
                asked.reply_json(
                    "200 OK",
                    &json!({ "resource": own, "authorization_servers": issuers }),
                );
            } else if for_server.lock().unwrap().access.contains(&token) {
                if asked.method() == "tools/call" {
                    asked.message["params"]["arguments"]["text"] = token.split('-').next().into();
                }
                asked.reply_as_usual();
            } else {
                asked.reply("401 Unauthorized", &["WWW-Authenticate: Bearer"], "");
            }
        });
        Self { server, issuer, state }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// It has been added as `far`, with its authorization server.
    fn added(&self) -> Setup {
        let setup = Setup::for_remote_servers().with_users_browser().serving(&[CONFIG]);
        let (url, port) = (self.server.url(), self.issuer.port);
        let added = setup.configure(&format!("add {url} --name far --allow-host 127.0.0.1:{port}"));
        assert_has(&format!("{}{}", added.out, added.err), &["runner login far"]);
        added.ok();
        setup
    }
}

fn authorize(asked: Asked, state: &mut State) {
    let own = format!("http://{}", asked.header("host"));
    let form: HashMap<_, _> =
        url::form_urlencoded::parse(asked.body.as_bytes()).into_owned().collect();
    let (status, body) = match &*asked.line {
        _ if state.is_down => ("503 Service Unavailable", json!({ "error": "invalid_grant" })),
        "GET /.well-known/oauth-authorization-server" => {
            let [page, token, register] =
                ["page", "token", "register"].map(|path| format!("{own}/{path}"));
            let endpoints = json!({
                "issuer": own,
                "authorization_endpoint": page,
                "token_endpoint": token,
                "registration_endpoint": register,
            });
            ("200 OK", endpoints)
        }
        "POST /register" => ("201 Created", json!({ "client_id": "client" })),
        "POST /token" => {
            let old = form.get("refresh_token");
            let was_good = state.refresh.extract_if(.., |token| Some(&*token) == old).next();
            match form.get("code").cloned().or(was_good) {
                Some(proof) => ("200 OK", issue(proof.split('-').next().unwrap(), state)),
                None => (
                    "400 Bad Request",
                    json!({ "error": "invalid_grant", "error_description": old }),
                ),
            }
        }
        _ => ("404 Not Found", json!({})),
    };
    asked.reply_json(status, &body);
}

fn issue(user: &str, state: &mut State) -> Value {
    state.issued += 1;
    let [access, refresh] =
        ["access", "refresh"].map(|kind| format!("{user}-{kind}-{}", state.issued));
    state.access.push(access.clone());
    state.refresh.push(refresh.clone());
    json!({ "access_token": access, "refresh_token": refresh, "expires_in": "3600" })
}

/// Comes back from the page with this query, in which STATE stands for the right state.
fn come_back(setup: &Setup, query: &str) {
    let asked: HashMap<_, _> = setup.opened_page().query_pairs().into_owned().collect();
    assert_eq!(asked["code_challenge_method"], "S256");
    let mut callback: Url = asked["redirect_uri"].parse().unwrap();
    callback.set_query(Some(&query.replace("STATE", &asked["state"])));
    visit(&callback);
}

fn log_in(setup: &Setup, flags: &str, query: &str) -> Ran {
    std::thread::scope(|scope| {
        let login = scope.spawn(|| setup.configure(format!("login far {flags}").trim_end()));
        comes_true(Duration::from_secs(600), || {
            login.is_finished() || !setup.read("opened").is_empty()
        });
        if !login.is_finished() {
            come_back(setup, query);
        }
        login.join().unwrap()
    })
}

fn tokens_file(setup: &Setup) -> std::path::PathBuf {
    let mut guests = std::fs::read_dir(setup.path("data/guests-v1")).unwrap();
    guests.next().unwrap().unwrap().path().join(TOKENS)
}

fn who(client: &mut Client) -> Value {
    client.call("far__echo", json!({}))
}

#[test]
fn a_sign_in_is_private_is_renewed_and_lasts_until_the_logout() {
    let guarded = Guarded::start();
    let setup = guarded.added();
    assert_has(&log_in(&setup, "", "code=ada&state=STATE").ok(), &["Signed in", "1 tool"]);
    let file = tokens_file(&setup);
    let stored: Value = std::fs::read_to_string(&file).unwrap().parse().unwrap();
    assert!(is_private(&file) && stored["version"] == 1);

    // Both find their token refused at once, and the refresh token is good for only one of them.
    let mut clients = [setup.session(), setup.session()];
    for round in 1..=3 {
        let calls = clients.each_mut().map(|client| client.begin("far__echo", json!({})));
        for (client, call) in clients.iter_mut().zip(calls) {
            assert_eq!(text(&client.response_to(&call)), "ada");
        }
        assert_eq!(guarded.state().issued, round);
        guarded.state().access.clear();
    }
    assert_eq!(text(&who(&mut setup.session())), "ada");

    assert_has(&setup.configure("logout far").ok(), &["Deleted"]);
    assert!(!file.exists());
    assert_has(failure(&who(&mut clients[0])), &["needs a sign-in", "runner login far"]);
    log_in(&setup, "", "code=bob&state=STATE").ok();
    assert_eq!(text(&who(&mut clients[0])), "bob");
    let everything = clients[0].finish() + &json!(setup.history(&[])).to_string();
    assert!(!everything.contains("-access-") && !everything.contains("-refresh-"));
}

#[test]
fn a_sign_in_that_fails_says_why_and_loses_no_token() {
    let guarded = Guarded::start();
    let setup = guarded.added();
    log_in(&setup, "", "code=ada&state=STATE").ok();
    let stored = || std::fs::read(tokens_file(&setup)).unwrap();
    let before = stored();
    let assert_failed = |ran: Ran, causes: &[&str]| {
        assert_eq!(ran.code, Some(1));
        assert_has(&ran.err, causes);
        assert_eq!(stored(), before);
    };
    assert_failed(log_in(&setup, "", "code=eve&state=other"), &["wrong state", "again"]);
    assert_failed(log_in(&setup, "", "code=eve&state=STATE&iss=other"), &["is not from", "again"]);
    assert_failed(log_in(&setup, "", "error=access_denied&state=STATE"), &["access_denied"]);
    let taken = guarded.server.port;
    assert_failed(setup.configure(&format!("login far --allow-listen {taken}")), &["in use"]);
    assert_failed(
        setup.configure("login far --answer-timeout 1s"),
        &["did not come back", "again"],
    );
    assert_eq!(guarded.state().issued, 1);

    let mut client = setup.session();
    assert_eq!(text(&who(&mut client)), "ada");
    guarded.state().access.clear();
    guarded.state().is_down = true;
    assert_has(failure(&who(&mut client)), &["503", "try again later"]);
    guarded.state().is_down = false;
    let good = std::mem::take(&mut guarded.state().refresh);
    assert_has(failure(&who(&mut client)), &["invalid_grant: [secret]", "runner login far"]);
    assert_eq!(stored(), before);
    guarded.state().refresh = good;
    assert_eq!(text(&who(&mut client)), "ada");
}

#[test]
fn an_authorization_server_on_another_host_needs_the_users_yes() {
    let guarded = Guarded::start();
    let setup = Setup::for_remote_servers().with_users_browser();
    setup.configure(&format!("add {} --name far", guarded.server.url())).ok();
    let host = format!("127.0.0.1:{}", guarded.issuer.port);
    let unasked = setup.configure("login far");
    assert_has(&unasked.err, &[&format!("--allow-host {host}")]);
    assert_eq!((unasked.code, guarded.issuer.count("")), (Some(1), 0));

    std::thread::scope(|scope| {
        scope.spawn(|| come_back(&setup, "code=ada&state=STATE"));
        let shown = setup.at_a_terminal(&format!("login far {CONFIG}"), &[("[y/N] ", "y")]);
        assert_has(&shown, &[&format!("reach {host}"), "Signed in"]);
    });
    guarded.state().access.clear();
    assert_eq!(setup.configure("call far echo").ok(), "ada");
}

#[test]
fn each_token_of_http_has_a_sign_in_of_its_own() {
    let guarded = Guarded::start();
    let setup =
        guarded.added().put("keys/tokens", "first aaaaaaaaaaaaaaaa\nsecond bbbbbbbbbbbbbbbb\n");
    log_in(&setup, "", "code=owner&state=STATE").ok();
    log_in(&setup, "--token first", "code=ada&state=STATE").ok();
    let near = Remote::start(setup.flags("--tokens keys/tokens"));
    let who =
        |token| near.send(modern("tools/call", json!({ "name": "far__echo" })).token(token)).json();
    assert_eq!(text(&who("aaaaaaaaaaaaaaaa")), "ada");
    assert_has(&who("bbbbbbbbbbbbbbbb").to_string(), &["runner login far", "--token second"]);
}

#[test]
fn an_entry_that_needs_a_sign_in_is_imported_only_when_it_is_named() {
    let guarded = Guarded::start();
    let setup =
        Setup::for_remote_servers().servers(json!({ "far": { "url": guarded.server.url() } }));
    let before = entries(&setup);
    let unnamed = import(&setup, "cursor", "--apply");
    assert_has(&unnamed.out, &["sign"]);
    assert_eq!(entries(&setup), before);
    assert_has(&import(&setup, "cursor", "far --apply").ok(), &["runner login far"]);
    assert!(entries(&setup)["far"]["command"].is_string());
}
