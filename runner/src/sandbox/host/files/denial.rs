//! What a guest may not do with a file, and how its user is told.

use std::path::{Path, PathBuf};

use super::error::{ErrorCode, FileError};
use super::paths::shown;
use crate::grants::Reason;
use crate::sandbox::host::access_log::AccessLog;
use crate::units::Size;

pub(super) enum Denial<'a> {
    /// A change where nothing is granted.
    NotGranted,
    /// A link or `..` leads from a granted folder to what is not granted.
    LeadsOut,
    /// With the grant, as `--dir` was given it.
    ReadOnlyGrant(&'a str),
    ReadOnlyPackage,
    /// With what could be granted to lift the rule.
    Rule(&'a Reason, PathBuf),
    /// The path is of a folder that leads to something under a rule, and so must stay what it is.
    OnTheWay(&'a Reason),
    /// A folder or a link, where one file is granted.
    NotAFile,
    Privileges,
    /// Only an instance with a thread of its own can be left to wait on one.
    Fifo,
    Quota(u64),
}

impl Denial<'_> {
    /// Logs it, and returns what the guest is told.
    pub(super) fn report(self, path: &[u8], log: &AccessLog) -> FileError {
        let path = shown(path);
        match self {
            Self::NotGranted => {
                let is_file = Path::new(&path).extension().is_some();
                let what = format!("a change to {path}, which is in no granted folder");
                log.deny_without("dir-rw", if is_file { &path } else { "FOLDER" }, what);
            }
            Self::LeadsOut => {
                let what = format!("access to {path}, which leads out of the granted folders");
                log.deny_without("dir", "FOLDER", what);
            }
            Self::ReadOnlyGrant(setting) => report_read_only(&path, setting, log),
            Self::ReadOnlyPackage => log.deny(format!("a change to {path}, in its own package")),
            Self::Rule(reason, host) => report_rule(&path, reason, &host, log),
            Self::OnTheWay(reason) => {
                let what = subject(reason);
                log.deny(format!(
                    "a move or a link at {path}, since {what} is or would be within it"
                ));
            }
            Self::NotAFile => {
                let what = format!("a folder or a link at {path}, where only a file is granted");
                log.deny_without("dir-rw", "FOLDER", what);
            }
            Self::Privileges => log.deny(format!("the setuid or setgid bit on {path}")),
            Self::Fifo => {
                log.deny(format!("the named pipe {path}, on which it could wait for ever"))
            }
            Self::Quota(quota) => {
                let what = format!("more than {} of its own data", Size(quota));
                log.deny_without("data-quota", Size(quota).doubled(), what);
                return ErrorCode::Quota.into();
            }
        }
        ErrorCode::NotPermitted.into()
    }
}

fn report_read_only(path: &str, setting: &str, log: &AccessLog) {
    log.deny_without("dir-rw", setting, format!("a change to {path}, which is granted read-only"));
}

fn report_rule(path: &str, reason: &Reason, host: &Path, log: &AccessLog) {
    let is_grantable = host.extension().is_some() || host.exists();
    let host = dunce::simplified(host).display();
    let what = subject(reason);
    match reason {
        Reason::Denied(pattern) => {
            let undo = log.advice.revoke("deny-path", pattern);
            log.deny(format!(
                "access to {path}, which is {what}; the user can undo that by {undo}"
            ));
        }
        Reason::RunnersOwn(_) => log.deny(format!("access to {path}: no guest may see {what}")),
        Reason::Secret => {
            log.deny_without("dir", host, format!("access to {path}, which is {what}"))
        }
        Reason::RunnerTrusts(_) => {
            log.deny(format!("a change to {path}: no guest may change {what}"))
        }
        Reason::RunsCode(_) => {
            let first = if is_grantable { "" } else { "; it has to be created first" };
            let denied = format!(
                "a change to {path}, since by that name it is part of {what}, which can run code outside the sandbox{first}"
            );
            log.deny_without("dir-rw", host, denied);
        }
        Reason::ReadOnlyGrant(setting) => report_read_only(path, setting, log),
    }
}

fn subject(reason: &Reason) -> String {
    match reason {
        Reason::Denied(pattern) => format!("a path that is hidden by `{pattern}`"),
        Reason::Secret => "the file of a secret".into(),
        Reason::RunnersOwn(what) | Reason::RunnerTrusts(what) | Reason::RunsCode(what) => {
            (*what).into()
        }
        Reason::ReadOnlyGrant(setting) => format!("the read-only {setting}"),
    }
}
