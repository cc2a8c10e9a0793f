//! Gets a request to its guest, and the guest's questions to the client.

mod approval;
mod call;
mod interim;
mod progress;
mod request_states;
mod routing;

pub(crate) use approval::{Clearance, HeldTool, describe_call};
pub(crate) use call::{Forward, Target};
pub(crate) use request_states::RequestStates;
pub(crate) use routing::expire_unrouted;
