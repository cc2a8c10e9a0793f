//! A header that is sent to a remote server.

use std::fmt;
use std::str::FromStr;

use http::{HeaderName, HeaderValue};

use super::error::BadValue;
use super::paths::VARIABLE;
use crate::grants::secret_words;

/// The runner sets these itself.
const RESERVED: [&str; 9] = [
    "connection",
    "content-length",
    "host",
    "http2-settings",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "transfer-encoding",
    "upgrade",
];

/// The words that come before a secret, and are none themselves.
const SCHEMES: [&str; 5] = ["apikey", "basic", "bearer", "key", "token"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Header {
    pub name: String,
    /// It may name the guest's variables.
    pub value: String,
}

impl Header {
    /// The part of its value that is a secret, if one has been typed out in it.
    pub(crate) fn secret(&self) -> Option<&str> {
        let rest = self.after_scheme();
        let is_secret = rest.len() < self.value.len()
            || self.name.to_lowercase().contains("auth")
            || secret_words::says_secret(&self.name)
            || !secret_words::in_variable(&self.name.replace('-', "_"), rest).is_empty();
        Some(rest).filter(|rest| is_secret && !rest.is_empty() && !rest.contains(VARIABLE))
    }

    /// Takes that secret out, and has the header name a variable instead. Returns the variable and the secret.
    pub(crate) fn take_secret(&mut self) -> Option<(String, String)> {
        let secret = self.secret()?.to_owned();
        Some((self.take_value().0, secret))
    }

    /// The same for all that follows any scheme, whatever that is.
    pub(crate) fn take_value(&mut self) -> (String, String) {
        let (variable, value) =
            (variable_for("HEADER", &self.name), self.after_scheme().to_owned());
        self.value.truncate(self.value.len() - value.len());
        self.value += &format!("{VARIABLE}{variable}}}");
        (variable, value)
    }

    fn after_scheme(&self) -> &str {
        let parts = self.value.split_once(' ');
        let parts = parts.filter(|(scheme, _)| SCHEMES.contains(&&*scheme.to_lowercase()));
        parts.map_or(&self.value, |(_, rest)| rest.trim_start())
    }

    /// The variables that its value names.
    pub(crate) fn variables(&self) -> impl Iterator<Item = &str> {
        self.value.split(VARIABLE).skip(1).filter_map(|rest| Some(rest.split_once('}')?.0))
    }
}

/// Such as `HEADER_X_API_KEY`.
pub(super) fn variable_for(kind: &str, name: &str) -> String {
    format!(
        "{kind}_{}",
        name.to_uppercase().replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")
    )
}

impl FromStr for Header {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let expected =
            || BadValue::Expected("NAME: VALUE on one line, such as 'Authorization: Bearer KEY'");
        let (name, value) = text.split_once(':').ok_or_else(expected)?;
        let (name, value) = (name.trim(), value.trim());
        let parsed = HeaderName::from_str(name).map_err(|_| expected())?;
        HeaderValue::from_str(value).map_err(|_| expected())?;
        if RESERVED.contains(&parsed.as_str()) {
            return Err(BadValue::Expected("a header that is not about the connection itself"));
        }
        Ok(Self { name: name.into(), value: value.into() })
    }
}

impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.value)
    }
}
