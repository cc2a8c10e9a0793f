//! The command-line flags that fill a [`Config`](crate::config::Config). The `runner` command and
//! [`Runner::start`](crate::Runner::start) both take them.

mod folders;
mod guest;
mod http;
mod oauth;
mod parsed_as;
mod serving;
mod values;

pub(crate) use guest::GuestFlags;
pub(crate) use serving::Guests;

pub(crate) use self::http::HttpOptions;
