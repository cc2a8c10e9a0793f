//! Many guests as one server, and each client's session with it.
//!
//! A request enters at [`Session`], is dispatched in `methods`, reaches its guest through `forward`
//! by what `catalog` knows, and leaves through `reply`.

mod catalog;
mod client;
mod context;
mod forward;
mod lifecycle;
mod method;
mod methods;
#[cfg(test)]
mod model;
mod reply;
mod roots;
mod session;
mod settings;
mod state;
mod subscriptions;

pub(crate) use catalog::{Catalog, Item, Member, Status, Wanted};
pub(crate) use client::{Client, Remembered};
pub(crate) use forward::{Clearance, HeldTool, describe_call};
pub(crate) use method::Method;
pub(crate) use reply::{Delivery, Kind, MIN_LINE, Messages, Outbox, Outgoing, ReplyFormat, Work};
pub(crate) use session::Session;
pub(crate) use settings::{Key, Settings, Tenancy};
pub(crate) use state::Gateway;
