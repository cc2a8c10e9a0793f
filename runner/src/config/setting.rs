//! What one use of a key says, once its value has been parsed.

use std::time::Duration;

use glob::Pattern;

use super::error::BadValue;
use super::grant::Grant;
use crate::packages::is_requirement;
use crate::pipe::PROFILES;
use crate::units::{MIB, Size};

pub(crate) enum Setting {
    Grant(Grant),
    Limit(Limit),
    DenyPath(String),
    AllowTool(Pattern),
    DenyTool(Pattern),
    AskTool(Pattern),
    AskWrites(bool),
    HideWrites(bool),
    BrowserProgram(String),
    OauthClientId(String),
    OauthScope(String),
    Bin(String),
    Requirement(String),
    InPlace(bool),
    /// In lower case.
    Sha256(String),
    History(bool),
    Record(String),
    RecordsOnlyFailed(bool),
    RecordLimit(u64),
    PinTools(bool),
}

/// What an instance may use, and how its calls are served.
pub(crate) enum Limit {
    Memory(usize),
    DataQuota(u64),
    MaxHttpBody(u64),
    Timeout(Duration),
    MaxTime(Duration),
    AnswerTimeout(Duration),
    MaxMessage(u64),
    MaxQueued(usize),
    Pipe(usize),
    Instances(usize),
    Concurrency(usize),
    IsolatesCalls(bool),
    IdleTimeout(Option<Duration>),
}

impl From<Grant> for Setting {
    fn from(grant: Grant) -> Self {
        Self::Grant(grant)
    }
}

impl From<Limit> for Setting {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

pub(crate) fn parse_count(text: &str, max: usize) -> Result<usize, BadValue> {
    text.parse().ok().filter(|count| (1..=max).contains(count)).ok_or(BadValue::Count(max))
}

pub(crate) fn parse_pipe(text: &str) -> Result<usize, BadValue> {
    const MAX: Size = Size(16 * MIB as u64);
    if let Some(&(_, capacity)) = PROFILES.iter().find(|(name, _)| *name == text) {
        return Ok(capacity);
    }
    let size = text.parse::<Size>().ok().filter(|size| size.0 <= MAX.0);
    size.map(Size::as_usize).ok_or(BadValue::Pipe(MAX))
}

pub(super) fn parse_bytes(text: &str) -> Result<u64, BadValue> {
    Ok(text.parse::<Size>()?.0)
}

pub(super) fn parse_switch(text: &str) -> Result<bool, BadValue> {
    match text {
        "on" => Ok(true),
        "off" => Ok(false),
        _ => Err(BadValue::Expected("on or off")),
    }
}

pub(super) fn parse_isolation(text: &str) -> Result<Setting, BadValue> {
    match text {
        "call" => Ok(Limit::IsolatesCalls(true).into()),
        "shared" => Ok(Limit::IsolatesCalls(false).into()),
        _ => Err(BadValue::Expected("shared or call")),
    }
}

pub(super) fn parse_sha256(text: &str) -> Result<Setting, BadValue> {
    if text.len() != 64 || !text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(BadValue::Expected("64 hexadecimal digits, as `runner inspect` shows"));
    }
    Ok(Setting::Sha256(text.to_lowercase()))
}

pub(super) fn parse_requirement(text: &str) -> Result<Setting, BadValue> {
    if !is_requirement(text.trim()) {
        return Err(BadValue::Expected("a package from an index, such as `rich` or `mcp<2`"));
    }
    Ok(Setting::Requirement(text.trim().into()))
}
