//! `[callers.NAME]`: which guests and tools, how often, with whose keys, and who is told of it.

use std::fs;

use crate::support::*;

const CI: &str = "cccccccccccccccc";
const MONITOR: &str = "mmmmmmmmmmmmmmmm";

struct Team {
    issuer: Issuer,
    remote: Remote,
}

impl Team {
    fn new(rules: &str) -> Self {
        Self::with(Setup::new("echo, reach"), rules)
    }

    fn with(setup: Setup, rules: &str) -> Self {
        let issuer = Issuer::start();
        let setup = setup.put("conf/runner.toml", format!("version = 1\n{rules}")).flag(CONFIG);
        let setup = setup.env("RUNNER_TOKENS", format!("ci {CI}; monitor {MONITOR}"));
        Self { remote: Remote::start(issuer.guard(setup)), issuer }
    }

    fn member(&self, name: &str, groups: &[&str]) -> String {
        self.issuer.token(name, json!({ "groups": groups }))
    }

    fn tools(&self, token: &str) -> Vec<String> {
        let listed = self.remote.send(modern("tools/list", json!({})).token(token)).json();
        let names = listed["result"]["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| tool["name"].as_str().unwrap());
        names.filter(|name| !name.starts_with("runner__")).map(String::from).collect()
    }

    /// Waits for `logged` and for the reload to end, and returns the log since the change.
    fn change(&mut self, file: &str, content: Option<&str>, logged: &str) -> String {
        self.remote.process.forget_log();
        let path = self.remote.process.setup().path(file);
        content
            .map_or_else(|| fs::remove_file(&path), |content| fs::write(&path, content))
            .unwrap();
        // Otherwise the next change could take this one's last line for its own.
        self.remote.process.wait_for_log("reloaded");
        self.remote.process.wait_for_log(logged).into()
    }

    fn set_rules(&mut self, rules: &str, logged: &str) -> String {
        self.change("conf/runner.toml", Some(&format!("version = 1\n{rules}")), logged)
    }
}

#[test]
fn what_rules_open_adds_up_and_what_any_denies_stays_denied() {
    let team = Team::new(
        "[callers.readers]\ngroup = 'readers'\nguests = ['echo']\nallow-tool = ['echo']
        [callers.counters]\ngroup = ['counters']\ntoken = 'ci'\nguests = ['*']\nallow-tool = ['reach__count', 'blob']
        [callers.guests]\ngroup = 'contractors'\ndeny-tool = ['blob']",
    );
    assert_eq!(team.tools(&team.member("a", &["readers"])), ["echo__echo"]);
    assert_eq!(team.tools(CI), ["echo__blob", "reach__count"]);
    let many = team.member("b", &["readers", "counters", "contractors"]);
    assert_eq!(team.tools(&many), ["echo__echo", "reach__count"]);
    for tool in ["echo__blob", "blob", "reach__surroundings"] {
        assert_eq!(team.remote.call_as(&many, tool, json!({}))["error"]["code"], -32602);
    }
    // A group is not a subject, nor a subject a token.
    for outsider in [&team.member("readers", &["contractors"]), &team.member("ci", &[]), MONITOR] {
        assert_eq!(team.remote.status_for(outsider), 403);
    }
}

#[test]
fn a_scope_is_asked_for_and_a_narrow_token_never_has_what_a_wide_one_does() {
    let team = Team::new(
        "[callers.read]\nscope = 'tools:read'\nguests = ['echo']\nallow-tool = 'echo'
        [callers.write]\ngroup = 'admins'\nscope = 'tools:write'\nguests = ['reach']",
    );
    let list = || modern("tools/list", json!({}));
    assert_has(
        team.remote.send(list()).header("www-authenticate").unwrap(),
        &["scope=\"tools:read tools:write\""],
    );
    let refused = team.remote.send(list().token(&team.member("a", &[])));
    assert_eq!(refused.status, 403);
    assert_has(
        refused.header("www-authenticate").unwrap(),
        &["insufficient_scope", "scope=\"tools:read\""],
    );

    let scoped = |scope| team.issuer.token("a", json!({ "groups": "admins", "scope": scope }));
    let (wide, narrow) = (scoped("openid tools:read tools:write"), scoped("tools:read"));
    assert_eq!(team.remote.count_as(&wide), "1");
    assert_eq!(team.tools(&narrow), ["echo__echo"]);
    assert_eq!(
        team.remote.send(team.remote.session(&wide)("ping", json!({})).token(&narrow)).status,
        404
    );
    assert_eq!(team.remote.count_as(&scoped("tools:write tools:read")), "2");
}

#[test]
fn a_change_is_taken_up_and_a_mistake_leaves_the_old_rules() {
    let rule = |more: &str| format!("[callers.all]\nsubject = '*'\n{more}");
    let mut team = Team::new(&rule("guests = ['reach']"));
    let ada = team.member("ada", &[]);
    assert_eq!(team.remote.count_as(&ada), "1");
    let mistakes = [
        (rule("guests = ['raech']"), "there is no guest `raech`; did you mean `reach`?"),
        (rule("guest = ['reach']"), "runner.toml:4: unknown key `guest`; did you mean `guests`?"),
        (
            rule("rate-limit = 60"),
            "runner.toml:4: rate-limit: expected a number of calls and a time",
        ),
        (rule("group = []"), "group: expected a name"),
        (rule("group = '*'"), "no pattern"),
        (rule("token = 'ci-*'"), "no pattern"),
        (rule("token = 'token:ci'"), "the name alone"),
        (rule("group = 'a, b'"), "or a list"),
        (rule("secret-file.reach = 'KEY=${token}'"), "the rule has no `token`"),
        (rule("allow-tool = ['count']"), "it has none"),
        (rule("secret-file.reach = 'KEY=${user}'"), "at most one placeholder"),
        (rule("secret-file.raech = 'KEY=key'"), "there is no guest `raech`"),
        ("[callers.all]\nguests = ['*']".into(), "say whom it is for"),
    ];
    for (calls, (rules, problem)) in (2..).zip(mistakes) {
        assert_has(&team.set_rules(&rules, "nothing was reloaded"), &[problem]);
        assert_eq!(team.remote.count_as(&ada), calls.to_string());
    }

    team.set_rules(
        &rule("guests = ['reach']\nrate-limit = '100/s'\ndeny-tool = ['echo__blob']"),
        "reloaded the configuration",
    );
    assert_eq!(team.remote.count_as(&ada), "15");
    team.set_rules(
        &rule("guests = ['reach']\ndeny-tool = ['count', 'cuont']"),
        "no tool matches `cuont`",
    );
    assert_eq!(team.remote.call_as(&ada, "reach__count", json!({}))["error"]["code"], -32602);

    let mut stream = team
        .remote
        .send(modern("subscriptions/listen", json!({ "notifications": {} })).token(&ada));
    team.set_rules("[callers.ci]\ntoken = 'ci'\nguests = ['*']", "reloaded the configuration");
    assert_eq!([team.remote.status_for(&ada), team.remote.status_for(CI)], [403, 200]);
    assert!([(); 3].map(|()| stream.event())[2].is_null());
}

#[test]
fn a_rate_limit_is_each_callers_own_and_a_new_access_token_does_not_restore_it() {
    let mut team = Team::new(
        "[callers.all]\nsubject = '*'\nrate-limit = '2/day'\n[callers.busy]\ngroup = 'busy'\nrate-limit = '3/day'",
    );
    let (ada, ben) = (team.member("ada", &[]), team.member("ben", &["busy"]));
    assert_eq!(
        [&ada, &ada, &ben, &ben, &ben].map(|token| team.remote.count_as(token)),
        ["1", "2", "1", "2", "3"]
    );
    for token in [&ada, &team.member("ada", &["other"]), &ben] {
        let refused = team.remote.call_as(token, "reach__count", json!({}));
        assert_has(
            failure(&refused),
            &["over your rate limit of", "try again in", "The call was not run."],
        );
    }
    assert_eq!([CI; 3].map(|token| team.remote.count_as(token)), ["1", "2", "3"]);
    team.set_rules(
        "[callers.all]\nsubject = '*'\nrate-limit = '9/day'",
        "reloaded the configuration",
    );
    assert_eq!(team.remote.count_as(&ada), "3");
}

#[test]
fn making_way_for_another_caller_restores_no_rate_limit() {
    let setup = Setup::new("reach").flags("--max-callers 1");
    let team = Team::with(setup, "[callers.all]\nsubject = '*'\nrate-limit = '1/day'");
    let [ada, ben] = ["ada", "ben"].map(|name| team.member(name, &[]));
    for token in [&ada, &ben] {
        while team.remote.status_for(token) != 200 {}
        assert_eq!(team.remote.count_as(token), "1");
    }
    while team.remote.status_for(&ada) != 200 {}
    let refused = team.remote.call_as(&ada, "reach__count", json!({}));
    assert_has(failure(&refused), &["over your rate limit"]);
}

#[test]
fn a_caller_never_keeps_a_key_that_is_no_longer_theirs() {
    let rule = "[callers.all]\nsubject = '*'\nsecret-file.reach = 'KEY=../keys/${subject}'";
    let setup = Setup::new("reach").put("shared", "key-for-all").put("keys/ben", "\n");
    let setup = setup.put("keys/cy", "key-of-cy").flags("--secret-file KEY=shared");
    let mut team = Team::with(setup, "");
    let [ada, ben, cy] = ["ada", "ben", "cy"].map(|name| team.member(name, &[]));
    fs::create_dir(team.remote.process.setup().path("keys/ada")).unwrap();
    assert_eq!([&ada, &ben, &cy].map(|token| team.remote.count_as(token)), ["1"; 3]);

    let is_refused = |team: &Team, token: &str| {
        let refused = team.remote.call_as(token, "reach__count", json!({}));
        assert_has(failure(&refused), &["there is no file with the KEY of"]);
        assert!(!failure(&refused).contains("runner.toml"));
    };
    team.set_rules(rule, "reloaded the configuration");
    is_refused(&team, &ada);
    is_refused(&team, &ben);
    assert_eq!(team.remote.count_as(&cy), "1");

    team.set_rules("a mistake", "nothing was reloaded");
    team.change("keys/cy", None, "found no KEY for subject:cy");
    team.remote.process.wait_for_log("stopped, since a grant or a tool was revoked");
    is_refused(&team, &cy);
}

#[test]
fn a_slip_in_the_name_of_a_callers_variable_is_logged() {
    let setup = Setup::new("reach").put("shared", "key-for-all").put("keys/ci", "key-of-ci");
    let rule = "[callers.all]\ntoken = '*'\nsecret-file.reach = 'KYE=../keys/${token}'";
    let mut team = Team::with(setup.flags("--secret-file KEY=shared"), rule);
    team.remote.process.wait_for_log("each caller's KYE, and still the KEY that all share");
}

#[test]
fn each_callers_requests_carry_their_own_key_and_never_the_shared_one() {
    let web = Web::start(|_| response("200 OK", &[], "hello"));
    let setup = Setup::new("reach")
        .put("keys/ada", "key-of-ada\n")
        .put("keys/ben", "key-of-ben")
        .put("keys/ci", "key-of-a-subject")
        .put("shared", "key-for-all")
        .flags(&format!("--secret-file KEY=shared --secret-host KEY={} --dir .", web.host()));
    let mut team = Team::with(
        setup,
        "[callers.all]\nsubject = '*'\nsecret-file.reach = 'KEY=../keys/${subject}'",
    );
    let send = |team: &Team, token: &str| {
        team.remote.call_as(
            token,
            "reach__get_with_key",
            json!({ "url": web.url("/"), "scheme": "Bearer" }),
        )
    };
    let sent_by = |team: &Team, token: &str| {
        text(&send(team, token));
        let request = web.requests().pop().unwrap();
        request.split_once("Bearer ").unwrap().1.lines().next().unwrap().to_owned()
    };
    let [ada, ben] = ["ada", "ben"].map(|name| team.member(name, &[]));
    assert_eq!(
        [&*ada, &ben, CI].map(|token| sent_by(&team, token)),
        ["key-of-ada", "key-of-ben", "key-for-all"]
    );
    for name in ["cy", "ADA", "../shared", "./ada"] {
        assert_has(
            failure(&send(&team, &team.member(name, &[]))),
            &["there is no file with the KEY of subject:"],
        );
    }
    let read = json!({ "op": "read", "path": team.remote.process.setup().guest_path("keys/ben") });
    assert_has(denial(&team.remote.call_as(&ada, "reach__file", read)), &["callers' secrets"]);

    team.change("keys/ada", Some("new-key-of-ada"), "reach: loaded");
    assert_eq!(sent_by(&team, &ada), "new-key-of-ada");
    team.change("keys/ben", None, "reloaded the configuration");
    assert_has(failure(&send(&team, &ben)), &["there is no file with the KEY of subject:ben"]);
    assert_eq!(web.requests().len(), 4);
}

#[test]
fn the_history_the_log_and_the_metrics_name_the_caller_and_share_the_calls_id() {
    let mut team = Team::new(
        "[callers.people]\nsubject = '*'\nguests = ['reach']
        [callers.ci]\ntoken = 'ci'\nguests = ['echo']\n[callers.monitor]\ntoken = 'monitor'\nmetrics = true",
    );
    let [ada, ben] = ["ada", "ben"].map(|name| team.member(name, &[]));
    text(&team.remote.call_as(CI, "echo__echo", json!({ "text": "hello" })));
    team.remote.count_as(&ben);
    team.remote.call_as(&ada, "reach__leak", json!({}));
    let entry = loop {
        let entries = team.remote.process.setup().history(&["--caller", "ada"]);
        if let [only] = &entries[..] {
            break only.clone();
        }
    };
    let id = entry["id"].as_str().unwrap();
    assert_eq!((&entry["caller"], &entry["name"]), (&json!("subject:ada"), &json!("leak")));
    let log =
        team.remote.process.wait_for_log(&format!("runner call={id} subject=ada name=reach__leak"));
    assert_has(log, &[&format!("reach call={id}: exited")]);

    let metrics = |token| team.remote.send(Request::bare("GET", "/metrics").token(token)).text();
    let own = "runner_caller_calls_total{caller=\"subject:ada\",guest=\"reach\",outcome=";
    let shown = [MONITOR, &ada, CI].map(metrics);
    assert_has(
        &shown[0],
        &[
            own,
            &format!("# {{call=\"{id}\"}} 1"),
            "subject:ben",
            "token:ci",
            "runner_instances{guest=\"reach\"}",
        ],
    );
    assert!(
        shown[1].contains(own)
            && ["ben", "echo", "runner_instances{"].iter().all(|word| !shown[1].contains(word))
    );
    assert_has(&shown[2], &["token:ci", "runner_calls_total{guest=\"echo\",outcome=\"ok\"} 1"]);
    assert!(!shown[2].contains("reach") && shown.iter().all(|text| text.ends_with("# EOF\n")));
}

#[test]
fn a_guest_that_a_rule_names_is_not_removed_from_under_it() {
    let rules = "version = 1\n[guests.echo]\npath = '../tools/echo.wasm'\n[callers.a]\ntoken = '*'\nguests = ['echo']\n";
    let setup = Setup::new("echo").put("conf/runner.toml", rules);
    assert_has(
        &setup.configure("remove echo").err,
        &["callers.a names `echo`; take it out of there first"],
    );
    setup.configure("grant echo --ask-writes").ok();
    assert_has(&setup.read("conf/runner.toml"), &["ask-writes = true", "[callers.a]\ntoken = '*'"]);
}
