//! Recognises a secret that the user has not marked as one, by its name or by its form.

/// A variable whose name holds one of these is a secret.
const IN_VARIABLES: [&str; 5] = ["KEY", "TOKEN", "SECRET", "PASSWORD", "CREDENTIAL"];

/// So is one that has one of these as a word of its name.
const WORDS_OF_VARIABLES: [&str; 4] = ["PAT", "PASS", "PASSPHRASE", "PASSWD"];

/// The endings of flags and of tools' arguments, where a bare "key" is seldom a secret.
const ENDINGS: [&str; 13] = [
    "accesskey",
    "apikey",
    "authorization",
    "cookie",
    "credential",
    "credentials",
    "passphrase",
    "passwd",
    "password",
    "privatekey",
    "secret",
    "secretkey",
    "token",
];

/// Further names that are a secret's in the query of an address, mostly those of database drivers.
const IN_QUERIES: [&str; 5] = ["hexkey", "key", "pragma_key", "pwd", "textkey"];

/// What well-known services begin their keys with. Where two fit, the longer is first.
const PREFIXES: [&str; 26] = [
    "ctx7sk-",
    "fc-",
    "figd_",
    "gho_",
    "ghp_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "hf_",
    "lin_api_",
    "ntn_",
    "pat-",
    "pplx-",
    "rk_live_",
    "rk_test_",
    "sbp_",
    "secret_",
    "sk-ant-",
    "sk-",
    "sk_live_",
    "sk_test_",
    "tvly-",
    "xapp-",
    "xoxb-",
    "xoxp-",
];

/// Shorter text with one of those prefixes is likelier to be a name.
const MIN_KEY_LEN: usize = 20;

pub(crate) fn is_variable_name(name: &str) -> bool {
    let name = name.to_uppercase();
    name.ends_with("_PWD")
        || IN_VARIABLES.iter().any(|word| name.contains(word))
        || name.split('_').any(|word| WORDS_OF_VARIABLES.contains(&word))
}

/// For a flag such as `--api-key`, or an argument of a tool such as `accessToken`.
pub(crate) fn is_argument_name(name: &str) -> bool {
    ENDINGS.iter().any(|ending| {
        let letters = name.bytes().rev().filter(u8::is_ascii_alphabetic);
        letters.map(|it| it.to_ascii_lowercase()).take(ending.len()).eq(ending.bytes().rev())
    })
}

/// The beginning that tells whose key it is, and so is no secret.
pub(crate) fn public_prefix(key: &str) -> Option<&'static str> {
    PREFIXES.into_iter().find(|prefix| key.starts_with(prefix))
}

/// The secrets in the value of a variable.
pub(crate) fn in_variable<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    if is_variable_name(name) && !is_ordinary(name, value) {
        vec![value]
    } else {
        in_setting(value)
    }
}

/// Whether it is beyond doubt a key, and so may be replaced wherever it is found.
pub(crate) fn is_surely_a_key(name: &str, value: &str) -> bool {
    let is_one_word = value.bytes().all(|byte| byte.is_ascii_graphic() && !b"/\"@".contains(&byte));
    let looks_random = value.len() >= MIN_KEY_LEN && value.contains(|c: char| c.is_ascii_digit());
    let is_named_so = says_secret(name) || (is_variable_name(name) && looks_random);
    is_one_word && !is_ordinary(name, value) && (is_named_so || public_prefix(value).is_some())
}

/// `API_KEY` and `DB_PASS` do. `PROJECT_KEY`, `MAX_TOKENS` and `TOKEN_FILE` only might.
pub(crate) fn says_secret(name: &str) -> bool {
    let last = name.rsplit(['_', '-']).next().unwrap_or(name).to_uppercase();
    is_argument_name(name) || WORDS_OF_VARIABLES.contains(&&*last) || name.ends_with("_PWD")
}

/// Whether a variable with a name that might be a secret's holds a switch, a count or a plain word.
fn is_ordinary(name: &str, value: &str) -> bool {
    let is_short = value.len() < MIN_KEY_LEN;
    let is_word = value.chars().all(|c| c.is_alphabetic() || " -_,".contains(c));
    let is_count = value.len() < 8 && value.parse::<u32>().is_ok();
    let is_of_a_thing = name.contains('_') && !says_secret(name);
    ["true", "false"].contains(&value) || (is_of_a_thing && is_short && (is_word || is_count))
}

/// The secrets in a command line.
pub(crate) fn in_arguments<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let mut found = Vec::new();
    let mut flag = "";
    let is_secret = |name: &str, value: &str| {
        says_secret(name) || (name.ends_with("-key") && is_surely_a_key(name, value))
    };
    for argument in arguments {
        match argument.split_once('=') {
            _ if !argument.starts_with("--") && is_secret(flag, argument) => found.push(argument),
            Some((name, value)) if is_secret(name, value) && !name.contains(['?', ';']) => {
                found.push(value)
            }
            _ => found.extend(in_setting(argument)),
        }
        flag = if argument.starts_with('-') && !argument.contains('=') { argument } else { "" };
    }
    found
}

/// As [`in_text`], and what follows a secret's name in a header, in JSON or in a connection string.
pub(crate) fn in_setting(text: &str) -> Vec<&str> {
    let mut found = in_text(text);
    let unquoted = |part| str::trim_matches(part, [' ', '"', '\'', '\\']);
    for pair in text.split([';', ',', '{', '}']).filter(|pair| !pair.contains("://")) {
        let Some((name, value)) = pair.split_once([':', '=']) else { continue };
        let value = unquoted(value.trim_end().rsplit(' ').next().unwrap_or(value));
        let is_named = says_secret(unquoted(name)) || unquoted(name).eq_ignore_ascii_case("pwd");
        if is_named && !value.is_empty() && !found.contains(&value) {
            found.push(value);
        }
    }
    found
}

/// Well-known keys, whatever follows `Bearer`, and the passwords and keys in addresses.
pub(crate) fn in_text(text: &str) -> Vec<&str> {
    let (mut found, mut previous) = (Vec::new(), "");
    for word in text.split([' ', '"', '\'', '\\']).filter(|word| !word.is_empty()) {
        if previous == "Bearer" {
            found.push(word);
        }
        found.extend(password_in(word));
        found.extend(keys_in_query(word));
        previous = word;
    }
    let runs = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-');
    // In JSON text, a key at the start of a line follows the `n` of an escape.
    let keys = runs.flat_map(|run| [Some(run), run.strip_prefix(['n', 't'])]).flatten();
    found.extend(keys.filter(|key| key.len() >= MIN_KEY_LEN && public_prefix(key).is_some()));
    found
}

fn password_in(address: &str) -> Option<&str> {
    let (before, _) = address.rsplit_once('@')?;
    let (user, password) = before.split_once("://")?.1.split_once(':')?;
    // A slash would show that the `@` is in the path, and the colon before a port.
    (!user.contains('/') && !password.contains('/') && !password.is_empty()).then_some(password)
}

fn keys_in_query(address: &str) -> impl Iterator<Item = &str> {
    let query = address.split_once('?').map_or("", |(_, query)| query);
    let pairs = query.split(['&', '#']).filter_map(|pair| pair.split_once('='));
    let is_secret = |name: &str| {
        let bare = name.trim_start_matches('_');
        says_secret(name) || IN_QUERIES.iter().any(|known| bare.eq_ignore_ascii_case(known))
    };
    pairs.filter(move |(name, value)| is_secret(name) && !value.is_empty()).map(|(_, value)| value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_ordinary_arguments() {
        for (line, expected) in [
            ("--api-key one --max-tokens 40 --key-file a", &["one"][..]),
            ("--access-token=two plain", &["two"]),
            ("--no-token --verbose --key name --compat old", &[]),
            ("--pat seven --key 01234567-89ab-cdef-0123", &["seven", "01234567-89ab-cdef-0123"]),
            (
                r#"X-Api-Key:eight {"a":1,"apiKey":"nine"} Host=a;Password=ten"#,
                &["eight", "nine", "ten"],
            ),
            ("postgresql://me:p%40ss@db:5432/tea", &["p%40ss"]),
            ("--url=redis://:pw@db", &["pw"]),
            ("https://a.example:8443/@me", &[]),
            ("https://a.example/?q=tea&api_key=five&key=six&sort_key=name", &["five", "six"]),
            ("mssql://db/tea?uid=me&PWD=eleven&db_pass=twelve", &["eleven", "twelve"]),
            ("sqlite:///a.db?_foreign_keys=on&_pragma_key=pot&hexkey=0a1b", &["pot", "0a1b"]),
            ("ghp_0123456789abcdefghij sk-learn", &["ghp_0123456789abcdefghij"]),
        ] {
            assert_eq!(in_arguments(line.split(' ')), expected, "{line}");
        }
        assert_eq!(in_variable("HEADERS", r#"{"Authorization": "Bearer three"}"#), ["three"]);
        assert_eq!(in_variable("GITLAB_PAT", "four"), ["four"]);
        for (name, value) in
            [("PATH", "/bin"), ("ACME_PROJECT_KEY", "marketing"), ("MAX_TOKENS", "4096")]
        {
            assert!(in_variable(name, value).is_empty() && !is_surely_a_key(name, value), "{name}");
        }
        assert!(is_surely_a_key("TEA_TOKEN", "oolong-leaves"));
        assert!(is_surely_a_key("TEA_KEY", "0123456789abcdef0123"));
        assert!(!is_surely_a_key("CACHE_KEY", "release-2"));
    }
}
