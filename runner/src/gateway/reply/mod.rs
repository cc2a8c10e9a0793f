//! From the end of a call to a message for the client: its form, its size, and its way out.

mod blocks;
mod delivery;
mod elements;
mod format;
mod offload;
mod outbox;
mod pictures;
mod saved_files;
mod structured;

pub(crate) use delivery::Delivery;
pub(crate) use format::{MIN_LINE, ReplyFormat};
pub(crate) use outbox::{Kind, Messages, Outbox, Outgoing, Work};
