//! What a guest says that it needs, and what a package's code suggests.

use crate::support::*;

#[test]
fn add_shows_what_is_needed_and_grants_none_of_it() {
    let setup = Setup::new("needy");
    assert_has(
        &setup.configure("add tools/needy.wasm --env SUGAR=2").ok(),
        &[
            "It needs the secret TEA_KEY (from the tea shop); give it with `runner grant needy --config ",
            "--secret-file TEA_KEY=FILE`",
            "the variable KETTLE (its name)",
            "--allow-host tea.example`",
            "a folder to write to (for recipes)",
        ],
    );
    let status = setup.configure("status").out;
    assert_has(
        &status,
        &["grants     has the variable SUGAR\n  last", "wrong      needs the secret TEA_KEY"],
    );
    assert!(!status.contains("variable SUGAR ("));
}

#[test]
fn a_missing_variable_is_named_before_the_first_call_and_in_its_error() {
    let mut client = serve("needy", "--env TEA_KEY=some");
    client.wait_for_log("needs the variable KETTLE (its name); give it with --env KETTLE=VALUE");
    assert_has(denial(&client.call("needy__brew", json!({}))), &["needs the variable KETTLE"]);
    let log = client.finish();
    assert!(!log.contains("TEA_KEY") && !log.contains("SUGAR"), "{log}");
}

#[cfg(target_os = "linux")]
#[test]
fn at_a_terminal_add_asks_and_grants_only_what_is_agreed_to() {
    let setup = Setup::new("needy").put("recipes/x", "");
    setup.at_a_terminal(
        &format!("add tools/needy.wasm {CONFIG}"),
        &[
            (
                "TEA_KEY (from the tea shop). Type it, unseen, or nothing to go without: ",
                "hunter2-and-more",
            ),
            ("only to 127.0.0.1? [y/N] ", "y"),
            ("KETTLE (its name). Type its value, or nothing to go without: ", "Polly"),
            ("tea.example (to order). Allow that? [y/N] ", ""),
            ("Type its path, or nothing to go without: ", "recipes"),
        ],
    );

    let config = setup.read("conf/runner.toml");
    assert_has(&config, &["secret-host = [\"TEA_KEY=127.0.0.1\"]", "recipes"]);
    assert!(!config.contains("hunter2") && !config.contains("tea.example"), "{config}");
    assert_has(&setup.configure("call needy brew").ok(), &["Polly standin"]);
    let secret = std::fs::read_dir(setup.data_dir().join("secrets-v1")).unwrap().next().unwrap();
    assert!(is_private(&secret.unwrap().path()));
}

#[test]
fn a_package_declares_in_its_server_json_and_its_code_gives_clues() {
    let registry = Registry::start();
    let declared = json!({ "packages": [
        { "registryType": "oci", "environmentVariables": [{ "name": "OTHER", "isRequired": true }] },
        { "registryType": "npm", "environmentVariables": [
            { "name": "TEA_KEY", "description": "From the\u{1b} shop.", "isRequired": true, "isSecret": true },
            { "name": "$(sly)", "isRequired": true },
            { "name": "SUGAR", "isRequired": true, "default": "2" },
        ] },
    ] });
    let source =
        "fetch = () => 'https://api.tea.test/v1'; if (!process.env.TEA_KEY) process.exit(3);";
    let files = [("server.json", &*declared.to_string()), ("server.js", source)];
    let setup = registry.publish("tea@1.0.0", json!({ "bin": "server.js" }), &files).setup();
    let refused = setup.configure("add npm:tea").err;
    assert_has(
        &refused,
        &[
            "It needs the secret TEA_KEY (From the\\u{1b} shop); give it with --secret-file TEA_KEY=FILE.",
            "It can use the variable SUGAR",
            "It appears to use the host api.tea.test; give it with --allow-host api.tea.test.",
        ],
    );
    assert!(
        refused.matches("TEA_KEY (").count() == 1
            && !refused.contains("OTHER")
            && !refused.contains("sly")
    );
}
