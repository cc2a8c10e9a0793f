//! Answers the four list methods from the catalog.

use std::time::Duration;

use futures::future::join_all;
use tokio::time::timeout;

use super::tool_search;
use crate::gateway::context::RequestContext;
use crate::json::{Json, Object};
use crate::protocol::{Answer, List, Params, RpcError};

/// Room on a page for everything but its items.
const PAGE_FRAMING: u64 = 256;

/// How long a list of resources waits for guests that are busy. What they add later is announced.
const REFRESH: Duration = Duration::from_secs(2);

impl RequestContext {
    /// One page, unless that would be too long a line. The cursor is the index to go on from.
    pub(crate) async fn list(self, list: List, params: Params) -> Answer {
        let (gateway, cursor) =
            (self.gateway(), params.fields.get("cursor").filter(|it| !it.is("null")));
        gateway.listed().await;
        if list == List::Resources && cursor.is_none() {
            self.refresh_resources().await;
        }
        self.outbox.backlog.has_room().await;
        gateway.catalog.send_if_modified(|catalog| {
            catalog.is_observed = true;
            false
        });
        let mut all = gateway.catalog.borrow().list(list);
        if list == List::Tools && gateway.settings.searches_tools {
            all = tool_search::listed(&all, &gateway.catalog.borrow(), &params).into();
        }
        let first = cursor
            .map_or(Some(0), |it| it.parse::<String>()?.parse().ok().filter(|&it| it < all.len()));
        let first = first
            .ok_or_else(|| RpcError::invalid_params("Unknown cursor; list again from the start"))?;
        let room = self.format.budget.saturating_sub(PAGE_FRAMING);
        let (mut page, mut items, mut used) = (Object::default(), Vec::new(), 0);
        for (index, item) in all.iter().enumerate().skip(first) {
            let json = item.to_json(list, self.format.revision.is_modern());
            if json.len() >= room {
                if let Some(owner) = gateway.catalog.borrow().owner(item) {
                    let (noun, name) = (list.noun(), &item.name);
                    let message = format_args!(
                        "withheld {noun} {name}: its definition alone is over --max-inline"
                    );
                    owner.guest.spec.logger().warn(None, message);
                }
                continue;
            }
            used += json.len() + 1;
            if used > room {
                page.set("nextCursor", Json::of(&index.to_string()));
                break;
            }
            items.push(json);
        }
        Ok(self.format.cacheable(page.with(list.key(), Json::array(&items))))
    }

    /// Resources come and go, and not every server says when.
    async fn refresh_resources(&self) {
        let refreshing = {
            let catalog = self.gateway().catalog.borrow();
            let holders = catalog.guests().iter().filter(|it| it.profile.offers[List::Resources]);
            join_all(holders.map(|member| member.guest.clone().refresh()))
        };
        let _ = timeout(REFRESH, refreshing).await;
    }
}
