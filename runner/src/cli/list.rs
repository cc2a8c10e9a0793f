//! `runner list`.

use std::io::{self, Write};

use clap::Args;
use serde_json::Value;

use super::{FAILED, Guests, Result, complain, progress, warn};
use crate::app::{self, Role};
use crate::gateway::{Item, Status};
use crate::json::{Json, Object};
use crate::plan::{Planner, Selection};
use crate::protocol::List as Kind;
use crate::text;

#[derive(Args)]
pub(super) struct List {
    /// Print the tools as JSON, as a client gets them
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    pub guests: Guests,
}

impl List {
    pub(super) async fn run(&self) -> Result<u8> {
        let Guests { paths, no_prefix, config } = &self.guests;
        let plan = Planner::new(config).resolve(Selection::to_show(paths))?.require_all()?;
        warn(&plan.warnings);
        let guests = plan.specs.into_iter().map(Into::into).collect();
        let gateway = app::start(config, guests, Role::Command { prefixed: !no_prefix })?;
        progress::until_listed(&gateway).await;
        gateway.shut_down().await;

        let catalog = gateway.catalog();
        let (catalog, mut out) = (catalog.borrow(), io::stdout().lock());
        if self.json {
            let tools: Vec<_> =
                catalog.list(Kind::Tools).iter().map(|it| it.to_json(Kind::Tools, true)).collect();
            Object::default().with("tools", Json::array(&tools)).to_json().write_to(&mut out)?;
            writeln!(out)?;
        } else {
            catalog
                .list(Kind::Tools)
                .iter()
                .try_for_each(|tool| writeln!(out, "{}", describe(tool)))?;
        }
        let mut code = 0;
        for member in catalog.guests() {
            if let Status::Failed(failure) = &member.status {
                complain(&failure.report());
                code = FAILED;
            }
        }
        Ok(code)
    }
}

/// The tool's signature, and the first line of its description.
pub(super) fn describe(tool: &Item) -> String {
    let fields = &tool.definition.fields;
    let schema: Value = fields.get_as("inputSchema").unwrap_or_default();
    let parameter = |(name, property): (&String, &Value)| {
        let required =
            schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
        let kind = super::arguments::types(property).find(|&kind| kind != "null").unwrap_or("any");
        format!("{name}{}: {kind}", if required { "" } else { "?" })
    };
    let parameters: Vec<_> =
        schema["properties"].as_object().into_iter().flatten().map(parameter).collect();
    let signature =
        text::printable(&format!("{}({})", tool.name, parameters.join(", "))).into_owned();
    match fields.get_as::<String>("description").unwrap_or_default().trim().lines().next() {
        Some(summary) => format!("{signature}\n    {}", text::printable(summary)),
        None => signature,
    }
}
