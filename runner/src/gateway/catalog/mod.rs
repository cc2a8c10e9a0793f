//! Which guests are served, what they offer, and what they are subscribed to.

mod merged;
mod reloader;
mod subscribers;

pub(crate) use merged::{Catalog, Item, Member, Route, Status};
pub(crate) use reloader::{Reloader, Wanted};
pub(crate) use subscribers::Subscribers;
