//! `runner call`.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;

use super::progress::{self, StatusLine};
use super::{FAILED, Result, approval, arguments, complain, warn};
use crate::app::{self, Role};
use crate::config::{self, Config};
use crate::gateway::{Clearance, Delivery, Gateway, Item, Method, ReplyFormat, Status};
use crate::guest::CallEvent;
use crate::json::{Json, Object};
use crate::plan::{Planner, Selection};
use crate::protocol::{Answer, Id, List, Params, Revision, content, media};
use crate::supervisor::{Notice, Request};
use crate::{clock, text};

#[derive(Args)]
pub(super) struct Call {
    /// The guest: npm:NAME, pypi:NAME, a .wasm file, or the name that it was added under
    guest: PathBuf,

    /// The tool, by its own name or its published one
    tool: String,

    /// One JSON object, or KEY=VALUE pairs
    #[arg(value_name = "JSON | KEY=VALUE")]
    arguments: Vec<String>,

    /// Print the whole result as JSON
    #[arg(long)]
    json: bool,

    /// Where images and other binary content are saved
    #[arg(long, value_name = "DIR", default_value = ".")]
    out_dir: PathBuf,

    #[command(flatten)]
    pub config: Config,
}

impl Call {
    pub(super) async fn run(&self) -> Result<u8> {
        let plan =
            Planner::new(&self.config).resolve(Selection::One(&self.guest))?.require_all()?;
        warn(&plan.warnings);
        let guests = plan.specs.into_iter().map(Into::into).collect();
        let gateway = app::start(&self.config, guests, Role::Caller)?;
        progress::until_listed(&gateway).await;
        let failed = match &gateway.catalog().borrow().guests()[0].status {
            Status::Failed(failure) => Some(failure.report()),
            _ => None,
        };
        if let Some(report) = failed {
            complain(&report);
            shut_down(&gateway).await;
            return Ok(FAILED);
        }
        let tool = self.find_tool(&gateway)?;
        let schema = tool.definition.fields.get_as("inputSchema").unwrap_or_default();
        let params = Params::new(
            Object::default().with("arguments", arguments::parse(&self.arguments, &schema)?),
        );
        let spec = gateway.catalog().borrow().guests()[0].guest.spec.clone();
        let clearance = approval::clear(&spec, &tool.definition, params.fields.get("arguments"))?;
        let answer = call(&gateway, &tool, params, clearance).await;
        shut_down(&gateway).await;
        self.show(&tool, answer)
    }

    fn find_tool(&self, gateway: &Gateway) -> Result<Arc<Item>> {
        let mut tools = gateway.catalog().borrow().list(List::Tools).to_vec();
        tools.retain(|tool| tool.guest.is_some());
        let named = |name: fn(&Item) -> &str| tools.iter().find(|tool| name(tool) == self.tool);
        named(|tool| &tool.definition.name).or(named(|tool| &tool.name)).cloned().ok_or_else(|| {
            let names: Vec<_> = tools.iter().map(|tool| tool.definition.name.clone()).collect();
            let missing = super::no_such_tool(&self.guest, &self.tool, &names);
            let why = match gateway.catalog().borrow().guests()[0].guest.spec.tools.hides_writes {
                true => "--hide-writes leaves out the tools that are not marked read-only.",
                false => {
                    "A server may offer more to a client that can answer questions or show views."
                }
            };
            format!("{missing}\n{why}").into()
        })
    }

    fn show(&self, tool: &Item, answer: Answer) -> Result<u8> {
        let failed = answer.as_ref().map_or(true, |result| result.get_as("isError") == Some(true));
        let mut out = BufWriter::new(io::stdout().lock());
        match answer {
            Ok(result) if self.json => print_json(&result, &mut out)?,
            Err(error) if self.json => {
                print_json(&Object::default().with("error", error.object().to_json()), &mut out)?
            }
            Ok(result) if failed => {
                self.print(tool, &result, &mut io::stderr(), io::stderr().is_terminal())?
            }
            Ok(result) => self.print(tool, &result, &mut out, io::stdout().is_terminal())?,
            Err(error) => complain(&error),
        }
        out.flush()?;
        Ok(if failed { FAILED } else { 0 })
    }

    /// Text is printed exactly into a file or a pipe, and with its control codes spelled out on a terminal.
    fn print(
        &self,
        tool: &Item,
        result: &Object,
        out: &mut dyn Write,
        is_terminal: bool,
    ) -> Result<()> {
        let mut out = text::Lines::new(out, is_terminal);
        let mut blocks =
            result.get("content").into_iter().flat_map(Json::elements).flatten().peekable();
        if let (None, Some(data)) = (blocks.peek(), result.get("structuredContent")) {
            data.write_to(&mut out)?;
        }
        for block in blocks {
            let block = block?;
            let fields = Object::parse(&block)?;
            match media::Payload::of(&fields) {
                Some(payload) if payload.is_text => payload.decode(&mut out)?,
                Some(payload) => {
                    let (path, file) =
                        create(&self.out_dir, &tool.name, media::extension(&payload.media_type))?;
                    let mut file = BufWriter::new(file);
                    payload.decode(&mut file)?;
                    file.flush()?;
                    write!(out, "saved {} ({})", path.display(), payload.media_type)?;
                }
                None if content::kind(&fields) == "resource_link" => {
                    write!(out, "{}", content::describe_link(&fields))?
                }
                None => block.write_to(&mut out)?,
            }
            out.end_line()?;
        }
        Ok(out.end_line()?)
    }
}

async fn call(gateway: &Arc<Gateway>, tool: &Item, params: Params, clearance: Clearance) -> Answer {
    let id = Id::from(1);
    let call = gateway.call(
        List::Tools,
        &tool.name,
        Request::new(id.clone(), "tools/call", params, clock::now()),
        clearance,
    );
    let (mut line, mut status) = (StatusLine::new(), format!("waiting for {}", tool.name));
    loop {
        match line.during(call.next(), || status.clone()).await {
            CallEvent::Notice(Notice::Progress(Params { fields, .. })) => {
                let field = |key| fields.get(key).map(Json::to_string);
                let amount: Vec<_> =
                    [field("progress"), field("total")].into_iter().flatten().collect();
                status = format!(
                    "{} {}",
                    amount.join("/"),
                    fields.get_as::<String>("message").unwrap_or_default()
                );
                line.show(status.trim_end());
            }
            CallEvent::Asked(id, question) => {
                call.answer(id, call.answer_without_client(&question))
            }
            CallEvent::Notice(_) | CallEvent::Withdrawn(_) => {}
            CallEvent::Held(..) => unreachable!("it has declared no way to be asked"),
            CallEvent::Ended(outcome) => {
                let format = ReplyFormat::new(Revision::MODERN, &id, gateway.settings.max_line);
                let method = Method::Tool(tool.name.to_string());
                let delivery = Delivery { format, gateway: gateway.clone(), method, guest: None };
                return delivery.of(outcome, None).await.answer;
            }
        }
    }
}

async fn shut_down(gateway: &Gateway) {
    let guest = gateway.catalog().borrow().guests()[0].name.clone();
    gateway.shut_down().await;
    warn(&Vec::from_iter(gateway.recording_problem().map(|problem| format!("{guest} {problem}"))));
}

fn print_json(object: &Object, out: &mut impl Write) -> io::Result<()> {
    object.to_json().write_to(out)?;
    writeln!(out)
}

/// Creates `STEM-N.EXTENSION` with the first N that is free, so that nothing is overwritten.
fn create(dir: &Path, stem: &str, extension: &str) -> Result<(PathBuf, File)> {
    let dir = config::expand_home(dir);
    let cannot = |error| format!("cannot save into {}: {error}", dir.display());
    std::fs::create_dir_all(&dir).map_err(cannot)?;
    for number in 1u32.. {
        let path = dir.join(format!("{stem}-{number}.{extension}"));
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            file => return Ok((path, file.map_err(cannot)?)),
        }
    }
    Err(cannot(io::ErrorKind::AlreadyExists.into()).into())
}
