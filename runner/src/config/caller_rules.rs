//! Reads the `[callers.NAME]` tables of `runner.toml`.

use glob::Pattern;
use toml::de::DeValue;

use super::document::{Document, Value};
use super::error::{BadValue, Error};
use super::grant::Grant;
use super::keys::suggest;
use super::paths::resolve;
use crate::callers::{ANYBODY, OwnSecret, Rule, Rules, is_scope};

/// What stands for the caller's name in the path of a secret.
pub(crate) const TOKEN: &str = "${token}";
pub(crate) const SUBJECT: &str = "${subject}";

const FORM: &str = "[callers.NAME]";

/// Each key of a rule, with what it holds.
pub(super) const RULE_KEYS: [(&str, &str); 12] = [
    ("token", "The rule is for these names in the tokens file, or for all with \"*\""),
    ("subject", "The rule is for these people who sign in, or for all with \"*\""),
    ("group", "The rule is for the members of these groups"),
    ("scope", "The rule is only for access tokens that have all of these scopes"),
    ("guests", "The guests that it opens, by name or by pattern"),
    ("allow-tool", "Of those guests' tools, open only the ones that match"),
    ("deny-tool", "Never publish the tools that match, whichever rule opens them"),
    ("ask-tool", "Hold a call to a tool that matches until the user accepts it"),
    ("ask-writes", "Whether to hold every call to a tool that is not marked read-only"),
    ("rate-limit", "How often each caller may call, such as \"60/min\""),
    ("secret-file", "For each guest, NAME=FILE, where FILE may have ${subject} or ${token} in it"),
    ("metrics", "Whether /metrics shows these callers every guest and every caller"),
];

impl Document<'_> {
    pub(super) fn caller_rules(&self, value: &Value<'_>) -> Result<Rules, Error> {
        let tables = self.table(value, FORM)?.iter();
        let rules = tables.map(|(name, value)| self.rule(name.get_ref(), value));
        Ok(Rules(rules.collect::<Result<_, _>>()?))
    }

    fn rule(&self, name: &str, table: &Value<'_>) -> Result<Rule, Error> {
        let origin = format!("{}: callers.{name}", self.at(table.span().start));
        let mut rule = Rule { origin, ..Rule::default() };
        for (key, value) in self.table(table, FORM)? {
            let key_name: &str = key.get_ref();
            match key_name {
                "token" => rule.tokens = self.names(key_name, value)?,
                "subject" => rule.subjects = self.names(key_name, value)?,
                "group" => rule.groups = self.names(key_name, value)?,
                "scope" => rule.scopes = self.scopes(value)?,
                "guests" => rule.guests = Some(self.patterns(key_name, value)?),
                "allow-tool" => rule.allowed_tools = Some(self.patterns(key_name, value)?),
                "deny-tool" => rule.denied_tools = self.patterns(key_name, value)?,
                "ask-tool" => rule.asked_tools = self.patterns(key_name, value)?,
                "rate-limit" => {
                    let limit = value.get_ref().as_str().unwrap_or_default().parse();
                    let limit = limit.map_err(|error| self.wrong(key_name, value, error))?;
                    rule.rate_limit = Some(limit);
                }
                "secret-file" => rule.secrets = self.secrets(value)?,
                "ask-writes" => rule.asks_for_writes = self.switch(key_name, value)?,
                "metrics" => rule.reads_metrics = self.switch(key_name, value)?,
                unknown => {
                    let hint = suggest(unknown, RULE_KEYS.iter().map(|(name, _)| *name));
                    return Err(self.error(key, &format!("unknown key `{unknown}`; {hint}")));
                }
            }
        }
        let has_placeholder = |placeholder| {
            rule.secrets.iter().any(|secret| secret.file.to_string_lossy().contains(placeholder))
        };
        let fits_subjects =
            !(rule.subjects.is_empty() && rule.groups.is_empty() && rule.scopes.is_empty());
        let problem = if !rule.names_anybody() && rule.scopes.is_empty() {
            "say whom it is for, with `token`, `subject`, `group` or `scope`; \"*\" is every token or subject"
        } else if rule.allowed_tools.is_some() && rule.guests.is_none() {
            "`allow-tool` chooses among the tools of the rule's own `guests`, and it has none"
        } else if !rule.tokens.is_empty() && !rule.scopes.is_empty() {
            "a token of the tokens file has no scopes; give it a rule of its own"
        } else if has_placeholder(TOKEN) && rule.tokens.is_empty() {
            "${token} is a name in the tokens file, and the rule has no `token`; write ${subject}"
        } else if has_placeholder(SUBJECT) && !fits_subjects {
            "${subject} is somebody who signs in, and the rule is only for tokens; write ${token}"
        } else {
            return Ok(rule);
        };
        Err(Error::Syntax { place: rule.origin, problem: problem.into() })
    }

    fn secrets(&self, table: &Value<'_>) -> Result<Vec<OwnSecret>, Error> {
        let mut secrets = Vec::new();
        for (guest, value) in self.table(table, "secret-file.GUEST = [\"NAME=FILE\"]")? {
            let wrong = |problem| self.wrong("secret-file", value, problem);
            for text in self.texts("secret-file", value)? {
                let Grant::SecretFile { name, file } =
                    Grant::parse_secret_file(&text).map_err(wrong)?
                else {
                    unreachable!("that is what it parses");
                };
                let placeholders = file.matches(TOKEN).count() + file.matches(SUBJECT).count();
                if placeholders > 1 || file.matches("${").count() > placeholders {
                    return Err(wrong(BadValue::Expected(
                        "at most one placeholder, which is ${subject} or ${token}",
                    )));
                }
                secrets.push(OwnSecret {
                    origin: format!("{}: secret-file", self.at(value.span().start)),
                    guest: guest.get_ref().to_string(),
                    variable: name,
                    file: resolve(&self.base(), &file).map_err(wrong)?,
                });
            }
        }
        Ok(secrets)
    }

    /// A name that nobody has would make a rule that denies do nothing, in silence.
    fn names(&self, key: &str, value: &Value<'_>) -> Result<Vec<String>, Error> {
        let names = self.some_texts(key, value)?;
        for name in &names {
            let expected = if name.contains('*') && key == "group" {
                "a group's whole name, and no pattern; everybody is subject = \"*\""
            } else if name.contains('*') && name != ANYBODY {
                "a whole name or \"*\", and no pattern"
            } else if name.starts_with(&format!("{key}:")) {
                "the name alone, without what the history puts before it"
            } else if name.contains(',') && !name.contains('=') {
                // A directory's names have commas of their own: "CN=a,OU=b".
                "one name, or a list such as [\"a\", \"b\"]"
            } else {
                continue;
            };
            return Err(self.wrong(key, value, BadValue::Expected(expected)));
        }
        Ok(names)
    }

    fn switch(&self, key: &str, value: &Value<'_>) -> Result<bool, Error> {
        let expected = || self.wrong(key, value, BadValue::Expected("true or false"));
        value.get_ref().as_bool().ok_or_else(expected)
    }

    fn scopes(&self, value: &Value<'_>) -> Result<Vec<String>, Error> {
        let texts = self.some_texts("scope", value)?;
        let scopes: Vec<_> =
            texts.iter().flat_map(|text| text.split_whitespace()).map(String::from).collect();
        if !scopes.iter().all(|scope| is_scope(scope)) {
            return Err(self.wrong("scope", value, BadValue::Expected("ASCII, with no quotes")));
        }
        Ok(scopes)
    }

    fn patterns(&self, key: &str, value: &Value<'_>) -> Result<Vec<Pattern>, Error> {
        let parse = |text: &String| text.parse().map_err(|error| self.wrong(key, value, error));
        self.texts(key, value)?.iter().map(parse).collect()
    }

    /// An empty list would read as "nobody", and make the rule fit more callers.
    fn some_texts(&self, key: &str, value: &Value<'_>) -> Result<Vec<String>, Error> {
        let texts = self.texts(key, value)?;
        if texts.is_empty() || texts.iter().any(|text| text.trim().is_empty()) {
            return Err(self.wrong(key, value, BadValue::Expected("a name, or a list of them")));
        }
        Ok(texts)
    }

    fn texts(&self, key: &str, value: &Value<'_>) -> Result<Vec<String>, Error> {
        let values = match value.get_ref() {
            DeValue::Array(values) => &values[..],
            _ => std::slice::from_ref(value),
        };
        let text = |value: &Value<'_>| {
            let text = value.get_ref().as_str().map(String::from);
            text.ok_or_else(|| self.wrong(key, value, BadValue::Expected("text in quotes")))
        };
        values.iter().map(text).collect()
    }

    fn wrong(&self, key: &str, value: &Value<'_>, problem: impl Into<BadValue>) -> Error {
        let place = format!("{}: {key}", self.at(value.span().start));
        Error::Setting { place, problem: problem.into() }
    }
}
