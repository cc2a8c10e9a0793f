//! Builds slide decks, which last as long as the instance does, and shows them to the model.

use std::io::Write;

use guest_sdk::{Artifact, Content, Result, server, tool};
use slides::{Deck, Slide};

/// A preview costs the model tokens by the pixel, and must pass any client's line limit.
const PREVIEW_PIXELS: u64 = 960 * 540;
const PREVIEW_BYTES: usize = 150_000;

#[derive(Default)]
struct Decks(Vec<Deck>);

fn main() -> std::io::Result<()> {
    server![Decks::default() => create_presentation, add_slide, preview_slide]
        .log_traffic(true)
        .run()
}

/// Starts an empty presentation, and returns its number.
#[tool(destructive = false)]
fn create_presentation(
    decks: &mut Decks,
    /// The presentation's title, shown at the foot of every slide.
    title: String,
) -> Result<String> {
    decks.0.push(Deck::new(title)?);
    Ok(format!("Created presentation {}.", decks.0.len()))
}

/// Adds a slide to the end of a presentation.
#[tool(destructive = false)]
fn add_slide(
    decks: &mut Decks,
    /// The number that create_presentation returned.
    presentation: usize,
    /// The slide's heading.
    title: String,
    /// Its points. With none, it is a title slide.
    #[serde(default)]
    bullets: Vec<String>,
) -> Result<String> {
    let number = decks.find(presentation)?.add(Slide { title, bullets })?;
    Ok(format!("Added slide {number} to presentation {presentation}."))
}

/// Renders a slide. Returns a small picture of it, and a link to the full 1920x1080 PNG.
#[tool(read_only)]
fn preview_slide(
    decks: &mut Decks,
    /// The number that create_presentation returned.
    presentation: usize,
    /// Which slide, counting from 1.
    slide: usize,
    /// Show the full 1920x1080 picture instead of a small one.
    #[serde(default)]
    full_size: bool,
) -> Result<Vec<Content>> {
    let image = decks.find(presentation)?.render(slide)?;
    let full = image.to_png()?;
    let shown =
        if full_size { &full } else { &image.to_png_within(PREVIEW_PIXELS, PREVIEW_BYTES)? };
    let link = store(&format!("slide-{slide}.png"), &full)
        .unwrap_or_else(|error| format!("The full-size picture was not stored: {error}").into());
    Ok(vec![Content::image(shown, "image/png"), link])
}

fn store(name: &str, png: &[u8]) -> std::io::Result<Content> {
    let mut artifact = Artifact::create(name, "image/png")?;
    artifact.write_all(png)?;
    artifact.finish()
}

impl Decks {
    fn find(&mut self, number: usize) -> Result<&mut Deck> {
        let missing =
            || format!("There is no presentation {number}; call create_presentation first.").into();
        self.0.get_mut(number.wrapping_sub(1)).ok_or_else(missing)
    }
}
