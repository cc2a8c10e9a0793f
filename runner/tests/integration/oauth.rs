//! `--oauth-issuer`: who gets in, and what the others are told.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jsonwebtoken::{EncodingKey, Header, get_current_timestamp};

use crate::support::*;

const METADATA: &str = "https://mcp.example.com/.well-known/oauth-protected-resource/mcp";

fn signing_in(guests: &str, flags: &str) -> (Issuer, Remote) {
    let issuer = Issuer::start();
    let remote = Remote::start(issuer.guard(Setup::new(guests).flags(flags)));
    (issuer, remote)
}

#[test]
fn a_client_with_no_token_is_told_where_to_get_one() {
    let (issuer, remote) = signing_in("echo", "");
    let refused = remote.send(modern("tools/list", json!({})).header("host", "mcp.example.com"));
    let challenge = format!("Bearer resource_metadata=\"{METADATA}\"");
    assert_eq!((refused.status, refused.header("www-authenticate")), (401, Some(&*challenge)));
    for path in
        ["/.well-known/oauth-protected-resource/mcp", "/.well-known/oauth-protected-resource"]
    {
        let metadata = remote.get(path).json();
        assert_eq!(metadata["resource"], AUDIENCE);
        assert_eq!(metadata["authorization_servers"], json!([issuer.url()]));
    }
}

#[test]
fn each_bad_token_is_refused_and_logged_and_shuts_out_nobody_else() {
    let (issuer, mut remote) = signing_in("reach", "");
    let (good, now) = (issuer.claims("ada", json!({})), get_current_timestamp());
    let part = |json: &Value| BASE64_URL_SAFE_NO_PAD.encode(json.to_string());
    let shared = Header { kid: Some("shared".into()), ..Header::default() };
    let shared =
        jsonwebtoken::encode(&shared, &good, &EncodingKey::from_secret(b"secret").unwrap());
    let with = |claims| issuer.token("ada", claims);
    let cases = [
        (with(json!({ "exp": now - 60 })), "has expired"),
        (with(json!({ "nbf": now + 600 })), "is not valid yet"),
        (with(json!({ "aud": "https://other.example.com/mcp" })), "is for another audience"),
        (with(json!({ "iss": "https://other.example.com" })), "is from another issuer"),
        (with(json!({ "aud": null })), "has no usable `aud`"),
        (with(json!({ "exp": null })), "has no usable `exp`"),
        (with(json!({ "sub": "a\nb" })), "has no usable `sub`"),
        (with(json!({ "cnf": { "jkt": "x" } })), "is bound to a key"),
        (with(json!({ "_claim_names": { "groups": "src1" } })), "has no usable `groups`"),
        (with(json!({ "hasgroups": true })), "has no usable `groups`"),
        (with(json!({ "groups": [{ "name": "a" }] })), "has no usable `groups`"),
        (format!("{}.{}.", part(&json!({ "alg": "none" })), part(&good)), "is not known here"),
        (shared.unwrap(), "is not known here"),
        (SigningKey::new("first").sign(&good), "has a wrong signature"),
        (
            SigningKey::new("unknown").sign(&good),
            "is signed with a key that the issuer does not publish",
        ),
    ];
    for (calls, (token, problem)) in (1..).zip(cases) {
        remote.process.forget_log();
        let refused = remote.send(modern("tools/list", json!({})).token(&token));
        assert_eq!(refused.status, 401, "{problem}");
        assert_has(
            refused.header("www-authenticate").unwrap(),
            &[METADATA, "error=\"invalid_token\""],
        );
        assert_has(&refused.text(), &[problem]);
        assert!(!remote.process.wait_for_log(&format!("whose token {problem}")).contains(&token));
        assert_eq!(remote.count_as(&with(json!({ "jti": calls }))), calls.to_string());
    }
}

#[test]
fn a_new_key_is_taken_up_at_once_and_ends_the_tokens_of_one_that_is_withdrawn() {
    let (issuer, remote) = signing_in("reach", "");
    let (old, next) = (issuer.token("ada", json!({})), SigningKey::new("second"));
    assert_eq!(remote.count_as(&old), "1");
    issuer.publish(&next);
    assert_eq!(remote.count_as(&next.sign(&issuer.claims("ada", json!({})))), "2");
    assert_eq!(remote.status_for(&old), 401);
}

#[test]
fn an_issuer_that_is_down_leaves_the_old_keys_and_the_tokens_file_in_force() {
    const SECRET: &str = "aaaaaaaaaaaaaaaa";
    let issuer = Issuer::start();
    issuer.go_down();
    let mut remote = Remote::start(issuer.guard(
        Setup::new("reach").flags("--require-guests").env("RUNNER_TOKENS", format!("ci {SECRET}")),
    ));
    remote.process.wait_for_log("nobody can sign in until it answers");
    assert_eq!(remote.count_as(SECRET), "1");
    assert_eq!(
        [remote.status_for(&issuer.token("ada", json!({}))), remote.get("/readyz").status],
        [503, 503]
    );

    issuer.publish(&issuer.key);
    assert_eq!(remote.count_as(&issuer.token("ada", json!({}))), "1");
    issuer.go_down();
    assert_eq!(
        remote.status_for(&SigningKey::new("other").sign(&issuer.claims("ada", json!({})))),
        503
    );
    remote.process.wait_for_log("the keys that it gave before stay");
    assert_eq!(remote.count_as(&issuer.token("ben", json!({}))), "1");
}

#[test]
fn subjects_share_nothing_with_each_other_or_with_a_token_of_the_same_name() {
    const SECRET: &str = "aaaaaaaaaaaaaaaa";
    let issuer = Issuer::start();
    let setup = Setup::new("echo, reach").env("RUNNER_TOKENS", format!("ada {SECRET}"));
    let remote = Remote::start(issuer.guard(setup));
    let [ada, capital, climber] =
        ["ada", "Ada", "../ada"].map(|name| issuer.token(name, json!({})));
    let callers = [&*ada, &ada, &capital, &climber, SECRET];
    assert_eq!(callers.map(|token| remote.count_as(token)), ["1", "2", "1", "1", "1"]);

    let mut blob = remote.call_as(&ada, "echo__blob", json!({ "bytes": 2_000_000 }));
    let link = json!({ "uri": blob["result"]["content"][0]["uri"].take() });
    let can_read = |token| {
        remote.call_as(token, "runner__read_artifact", link.clone())["result"]["isError"] != true
    };
    assert_eq!(callers.map(can_read), [true, true, false, false, false]);
    let session = remote.session(&ada);
    assert_eq!(
        callers.map(|token| remote.send(session("ping", json!({})).token(token)).status),
        [200, 200, 404, 404, 404]
    );
}

#[test]
fn a_callers_token_never_reaches_a_guest() {
    let issuer = Issuer::start();
    let remote = Remote::start(issuer.guard(Setup::new("scripted, reach")));
    let token = issuer.token("ada", json!({}));
    let shown = ["scripted__seen", "reach__surroundings"]
        .map(|tool| text(&remote.call_as(&token, tool, json!({}))).to_owned());
    assert_has(&shown[0], &["tools/call"]);
    assert!(token.split('.').all(|part| !shown.concat().contains(part)));
}

#[test]
fn streams_end_when_their_token_expires() {
    let (issuer, remote) = signing_in("echo", "");
    let session = remote.session(&issuer.token("ada", json!({})));
    let brief = issuer.token("ada", json!({ "exp": get_current_timestamp() + 2 }));
    let mut legacy = remote.send(session("GET", json!({})).token(&brief));
    let mut listening =
        remote.send(modern("subscriptions/listen", json!({ "notifications": {} })).token(&brief));
    assert!(legacy.event().is_null());
    assert_eq!([(); 2].map(|()| listening.event())[1]["error"]["message"], "The token has expired");
    assert_eq!(remote.send(session("ping", json!({}))).status, 200);
}

#[test]
fn an_idle_caller_is_let_go_and_keeps_its_artifacts() {
    let (issuer, mut remote) = signing_in("echo, reach", "--caller-timeout 200ms");
    let token = issuer.token("ada", json!({}));
    let mut blob = remote.call_as(&token, "echo__blob", json!({ "bytes": 2_000_000 }));
    assert_eq!(remote.count_as(&token), "1");
    remote.process.wait_for_log("let go of the instances of idle callers: 1");
    assert_eq!(remote.count_as(&token), "1");
    let link = json!({ "uri": blob["result"]["content"][0]["uri"].take() });
    assert!(text(&remote.call_as(&token, "runner__read_artifact", link)).starts_with("abc"));
}

#[test]
fn at_the_limit_an_idle_caller_makes_way_and_a_busy_one_does_not() {
    let (issuer, remote) = signing_in("reach", "--max-callers 2");
    let [ada, ben, cy] = ["ada", "ben", "cy"].map(|name| issuer.token(name, json!({})));
    let listen = |token| {
        remote.send(modern("subscriptions/listen", json!({ "notifications": {} })).token(token))
    };
    let _first = listen(&ada);
    assert_eq!([&ada, &ben, &cy, &ada].map(|token| remote.count_as(token)), ["1", "1", "1", "2"]);
    let _second = listen(&cy);
    assert_eq!(remote.status_for(&ben), 503);
}

#[test]
fn the_subject_the_groups_and_the_audience_may_have_other_names() {
    let issuer = Issuer::start();
    let rules = "version = 1\n[callers.a]\ngroup = 'ops'\nguests = ['*']";
    let flags =
        "--config runner.toml --oauth-subject-claim email --oauth-groups-claim realm_access.roles";
    let setup = issuer.guard(Setup::new("reach").put("runner.toml", rules).flags(flags));
    let mut remote = Remote::start(setup.flag("--oauth-audience=api://runner"));
    let mut claims = json!({ "aud": ["api://runner"], "email": "ada@example.com", "realm_access": { "roles": ["ops"] } });
    claims["email_verified"] = true.into();
    assert_eq!(remote.count_as(&issuer.token("1234", claims.clone())), "1");
    remote.process.wait_for_log("subject=ada@example.com name=reach__count");
    for unverified in [json!(false), json!("false"), Value::Null] {
        claims["email_verified"] = unverified;
        assert_eq!(remote.status_for(&issuer.token("5678", claims.clone())), 401);
    }
}

#[test]
fn an_issuer_or_an_audience_on_plain_http_is_refused() {
    for (issuer, audience) in
        [("http://id.example.com", AUDIENCE), ("https://id.example.com", "http://mcp.example.com")]
    {
        let ran = Setup::new("echo").run(&[
            "serve",
            "tools",
            "--http=0",
            "--oauth-issuer",
            issuer,
            "--oauth-audience",
            audience,
        ]);
        assert_eq!(ran.code, Some(2));
        assert_has(&ran.err, &["expected an https:// address"]);
    }
}
