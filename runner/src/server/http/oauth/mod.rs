//! The runner as an OAuth resource server: it checks access tokens, and says where to get one.

mod issuer;
mod keys;
mod resource;
mod verifier;

pub(crate) use resource::{OauthSettings, secure_address};
pub(super) use verifier::{Rejection, Verified, Verifier};
