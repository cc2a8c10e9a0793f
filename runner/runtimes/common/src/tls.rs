//! The runner's TLS.

pub use crate::bindings::runner::system::tls::*;

impl Fault {
    /// OpenSSL's name for it, without `X509_V_ERR_`.
    pub fn code(self) -> &'static str {
        match self {
            Self::SelfSigned => "DEPTH_ZERO_SELF_SIGNED_CERT",
            Self::SelfSignedInChain => "SELF_SIGNED_CERT_IN_CHAIN",
            Self::Untrusted => "UNABLE_TO_VERIFY_LEAF_SIGNATURE",
            Self::Expired => "CERT_HAS_EXPIRED",
            Self::NotYetValid => "CERT_NOT_YET_VALID",
            Self::OtherName => "HOSTNAME_MISMATCH",
        }
    }
}
