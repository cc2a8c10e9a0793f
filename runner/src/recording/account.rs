//! What happened in a recording: its calls, its requests and its files.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::conversation::Conversation;
use super::entry::{Entry, Fact, FileFact, HttpFact};

/// Of requests, of files, of hosts and of failures. Any more are passed over.
pub(super) const MAX_ITEMS: usize = 200_000;

#[derive(Default)]
pub(crate) struct Account {
    pub conversation: Conversation,
    /// By their numbers.
    pub requests: BTreeMap<u64, Request>,
    /// By the guest's path.
    pub files: BTreeMap<Vec<u8>, FileUse>,
    pub hosts: BTreeSet<String>,
    /// Each completes the sentence "the guest ...".
    pub failures: Vec<String>,
    pub denials: BTreeSet<String>,
    /// The function of the host's that the guest was in at the end, if it was in one.
    pub unreturned: Option<String>,
    /// The last path that it had to do with.
    pub last_path: Vec<u8>,
    pub duration: Duration,
}

#[derive(Default)]
pub(crate) struct Request {
    pub method: String,
    pub url: String,
    pub sent: Vec<u8>,
    pub status: Option<u16>,
    pub headers: Vec<(String, Vec<u8>)>,
    pub received: Vec<u8>,
    /// Whether the whole of the response came.
    pub is_whole: bool,
    pub error: Option<String>,
    /// When it began, and when anything last came of it.
    pub times: (Duration, Duration),
}

#[derive(Default)]
pub(crate) struct FileUse {
    pub bytes_read: u64,
    pub is_listed: bool,
    pub is_changed: bool,
    /// When it was first read, listed or changed. It may only have been looked for.
    pub first_use: Option<Duration>,
}

impl Account {
    pub(crate) fn of(journal: &[u8]) -> Self {
        Self::watching(journal, |_, _, _| {})
    }

    /// `watch` is given each fact about a file, and the number of calls that had been read by then.
    pub(super) fn watching(journal: &[u8], mut watch: impl FnMut(usize, &[u8], FileFact)) -> Self {
        let (mut account, mut call) = (Self::default(), None);
        for (time, entry) in Entry::all(journal) {
            account.duration = account.duration.max(time);
            account.conversation.follow(time, call.as_ref(), &entry);
            match (Fact::of(&entry), entry) {
                (Some(Fact::File(path, fact)), _) => {
                    account.add_file(time, &path, &fact);
                    watch(account.conversation.calls.len(), &path, fact);
                    account.last_path = path;
                }
                (Some(Fact::Http(number, fact)), _) => account.add_http(time, number, fact),
                (Some(Fact::Reached(host)), _) if account.hosts.len() < MAX_ITEMS => {
                    account.hosts.insert(host);
                }
                (Some(Fact::Failure(cause)), _) if account.failures.len() < MAX_ITEMS => {
                    account.failures.push(cause);
                }
                (Some(Fact::Denied(what)), _) if account.denials.len() < MAX_ITEMS => {
                    account.denials.insert(what);
                }
                (_, entry @ Entry::Call { .. }) => call = Some(entry),
                (_, Entry::Return(_)) => call = None,
                _ => {}
            }
        }
        account.conversation.finish(account.duration, call.as_ref());
        if let Some(Entry::Call { function, .. }) = call {
            account.unreturned = Some(function.into());
        }
        account
    }

    fn add_file(&mut self, time: Duration, path: &[u8], fact: &FileFact) {
        if self.files.len() >= MAX_ITEMS && !self.files.contains_key(path) {
            return;
        }
        let file = self.files.entry(path.into()).or_default();
        match fact {
            FileFact::Seen(_) | FileFact::Left(_) => return,
            FileFact::Listed(_) => file.is_listed = true,
            FileFact::Read(_, bytes) => file.bytes_read += bytes.len() as u64,
            FileFact::Changed | FileFact::Replaced | FileFact::Moved(_) => file.is_changed = true,
        }
        file.first_use.get_or_insert(time);
    }

    fn add_http(&mut self, time: Duration, number: u64, fact: HttpFact) {
        if self.requests.len() >= MAX_ITEMS && !self.requests.contains_key(&number) {
            return;
        }
        let request = self.requests.entry(number).or_default();
        request.times.1 = time;
        match fact {
            HttpFact::Request { method, url } => {
                (request.method, request.url, request.times.0) = (method, url, time);
            }
            HttpFact::Sent(bytes) => request.sent.extend(bytes),
            HttpFact::Response { status, headers } => {
                (request.status, request.headers) = (Some(status), headers);
            }
            HttpFact::Received(bytes) => request.received.extend(bytes),
            HttpFact::Finished => request.is_whole = true,
            HttpFact::Failed(error) => request.error = Some(error),
        }
    }
}

impl Request {
    /// Whether there was nothing more to wait for. A guest need not read past a length that it was told.
    pub(crate) fn is_over(&self) -> bool {
        let length = self.received.len().to_string();
        let is_its_length = |(name, value): &(String, Vec<u8>)| {
            name == "content-length" && *value == length.as_bytes()
        };
        self.is_whole || self.error.is_some() || self.headers.iter().any(is_its_length)
    }
}
