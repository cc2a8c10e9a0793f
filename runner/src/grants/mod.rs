//! What a guest may reach. Everything else is denied.

mod advice;
mod granted;
mod held;
mod hosts;
mod lacked;
mod needs;
mod path_rules;
mod ports;
pub(crate) mod secret_words;
mod secrets;
mod single_file;

pub(crate) use advice::Advice;
pub(crate) use granted::{Browser, Folder, Grants, Proxies};
pub(crate) use held::{HeldSecret, Scrubber};
pub(crate) use hosts::{HostRule, NotAHost, Target, may_learn, may_learn_for_tcp, may_look_up};
pub(crate) use lacked::{DeniedSetting, Lacked, MissingFeature};
pub(crate) use needs::{Need, Urgency, Want};
pub(crate) use path_rules::{PathRule, Progress, Reason};
pub(crate) use ports::PortRule;
pub(crate) use secrets::{MASK, Secrets};
pub(crate) use single_file::Sibling;
