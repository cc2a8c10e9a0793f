//! Builds slide decks, which last as long as the instance does, and shows them to the model.

#![expect(clippy::ptr_arg, reason = "each tool takes the server's state as it is")]

use std::io::Write;

use guest_sdk::{Artifact, Content, Context, Result, Server, Tool};
use schemars::JsonSchema;
use serde::Deserialize;
use slides::{Deck, Slide};

/// A preview costs the model tokens by the pixel, and must pass any client's line limit.
const PREVIEW_PIXELS: u64 = 960 * 540;
const PREVIEW_BYTES: usize = 150_000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Create {
    /// The presentation's title, shown at the foot of every slide.
    title: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Add {
    /// The number that create_presentation returned.
    presentation: usize,
    /// The slide's heading.
    title: String,
    /// Its points. With none, it is a title slide.
    #[serde(default)]
    bullets: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Preview {
    /// The number that create_presentation returned.
    presentation: usize,
    /// Which slide, counting from 1.
    slide: usize,
    /// Show the full 1920x1080 picture instead of a small one.
    #[serde(default)]
    full_size: bool,
}

fn main() -> std::io::Result<()> {
    let preview_about =
        "Renders a slide. Returns a small picture of it, and a link to the full 1920x1080 PNG.";
    Server::with_state("slides", env!("CARGO_PKG_VERSION"), Vec::new())
        .tool(Tool::new(
            "create_presentation",
            "Starts an empty presentation, and returns its number.",
            create,
        ))
        .tool(Tool::new("add_slide", "Adds a slide to the end of a presentation.", add))
        .tool(Tool::new("preview_slide", preview_about, preview))
        .log_traffic(true)
        .run()
}

fn create(decks: &mut Vec<Deck>, _: &mut Context<'_>, Create { title }: Create) -> Result<String> {
    decks.push(Deck::new(title)?);
    Ok(format!("Created presentation {}.", decks.len()))
}

fn add(decks: &mut Vec<Deck>, _: &mut Context<'_>, args: Add) -> Result<String> {
    let number =
        find(decks, args.presentation)?.add(Slide { title: args.title, bullets: args.bullets })?;
    Ok(format!("Added slide {number} to presentation {}.", args.presentation))
}

fn preview(decks: &mut Vec<Deck>, _: &mut Context<'_>, args: Preview) -> Result<Vec<Content>> {
    let image = find(decks, args.presentation)?.render(args.slide)?;
    let full = image.to_png()?;
    let shown =
        if args.full_size { &full } else { &image.to_png_within(PREVIEW_PIXELS, PREVIEW_BYTES)? };
    let link = store(&format!("slide-{}.png", args.slide), &full).unwrap_or_else(|error| {
        Content::text(format!("The full-size picture was not stored: {error}"))
    });
    Ok(vec![Content::image(shown, "image/png"), link])
}

fn store(name: &str, png: &[u8]) -> std::io::Result<Content> {
    let mut artifact = Artifact::create(name, "image/png")?;
    artifact.write_all(png)?;
    artifact.finish()
}

fn find(decks: &mut [Deck], number: usize) -> Result<&mut Deck> {
    let missing =
        || format!("There is no presentation {number}; call create_presentation first.").into();
    decks.get_mut(number.wrapping_sub(1)).ok_or_else(missing)
}
