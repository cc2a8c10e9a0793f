//! How what a browser does comes to be known.

use super::Error;
use crate::grants::Target;
use crate::net;
use crate::units::Size;

/// Is told what the browser does and is refused, so that the call's result and the history have it.
pub(crate) trait Observer: Send + Sync {
    fn reached(&self, target: &Target);
    fn unreached(&self, error: &net::Error);
    /// `what` completes the sentence "the runner denied ...".
    fn denied(&self, what: String);
    fn too_large(&self, max_download: Size);
    /// The browser has ended, and neither the guest nor the user asked for that.
    fn lost(&self, error: &Error);
}
