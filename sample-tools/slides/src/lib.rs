//! Slide decks, and pictures of their slides.

mod canvas;
mod layout;

use guest_sdk::{Image, Result};

use crate::canvas::{Canvas, Colour, HEIGHT, WIDTH};
use crate::layout::{Block, Face};

const MAX_SLIDES: usize = 500;
const MAX_TEXT: usize = 4000;

const MARGIN: f32 = 140.0;
const COLUMN: f32 = WIDTH as f32 - 2.0 * MARGIN;
const BULLET_INDENT: f32 = 64.0;

const BACKGROUND: [Colour; 2] = [[15, 23, 42], [38, 62, 120]];
const INK: Colour = [248, 250, 252];
const MUTED: Colour = [170, 186, 212];
const ACCENT: Colour = [251, 191, 36];

/// A presentation.
pub struct Deck {
    title: String,
    slides: Vec<Slide>,
}

/// A heading and its points. With no points, it is a title slide.
pub struct Slide {
    /// The heading.
    pub title: String,
    /// The points.
    pub bullets: Vec<String>,
}

impl Deck {
    /// An empty presentation, if its title fits at the foot of a slide.
    pub fn new(title: String) -> Result<Self> {
        let deck = Self { title, slides: Vec::new() };
        deck.footer().map(|_| deck)
    }

    /// Adds a slide, if its text can be shown legibly, and returns its number.
    pub fn add(&mut self, slide: Slide) -> Result<usize> {
        if self.slides.len() == MAX_SLIDES {
            return Err(format!("A presentation holds at most {MAX_SLIDES} slides.").into());
        }
        slide.heading()?;
        slide.points()?;
        self.slides.push(slide);
        Ok(self.slides.len())
    }

    /// A 1920x1080 picture of slide `number`, counting from 1.
    pub fn render(&self, number: usize) -> Result<Image> {
        let count = self.slides.len();
        let slide = self.slides.get(number.wrapping_sub(1));
        let slide =
            slide.ok_or(format!("There is no slide {number}; the presentation has {count}."))?;
        let mut canvas = Canvas::gradient(BACKGROUND);

        let heading = slide.heading()?;
        let rule =
            if slide.bullets.is_empty() { (HEIGHT as f32 + heading.height()) / 2.0 } else { 250.0 };
        heading.draw(&mut canvas, MARGIN, rule - 20.0 - heading.height(), INK);
        canvas.fill(MARGIN, rule, 180.0, 10.0, ACCENT);

        let points = slide.points()?;
        for top in points.draw(&mut canvas, MARGIN + BULLET_INDENT, 320.0, INK) {
            let side = points.size() * 0.3;
            canvas.fill(MARGIN, top + points.size() * 0.45, side, side, ACCENT);
        }

        self.footer()?.draw(&mut canvas, MARGIN, 980.0, MUTED);
        let page = Block::fit(&[format!("{number} / {count}")], Face::Regular, 34, (COLUMN, 50.0));
        let page = page.ok_or("The page number does not fit.")?;
        page.draw(&mut canvas, MARGIN + COLUMN - page.width(), 980.0, MUTED);
        canvas.into_image()
    }

    fn footer(&self) -> Result<Block> {
        fit(
            std::slice::from_ref(&self.title),
            Face::Regular,
            34,
            (COLUMN - 220.0, 50.0),
            "The title is too long.",
        )
    }
}

impl Slide {
    fn heading(&self) -> Result<Block> {
        let (size, height) = if self.bullets.is_empty() { (132, 600.0) } else { (88, 190.0) };
        fit(
            std::slice::from_ref(&self.title),
            Face::Bold,
            size,
            (COLUMN, height),
            "The slide's title is too long.",
        )
    }

    fn points(&self) -> Result<Block> {
        let too_much = "That is too much text for one slide; split it over several.";
        fit(&self.bullets, Face::Regular, 60, (COLUMN - BULLET_INDENT, 630.0), too_much)
    }
}

fn fit(
    paragraphs: &[String],
    face: Face,
    size: u32,
    area: (f32, f32),
    too_much: &str,
) -> Result<Block> {
    if paragraphs.iter().map(|text| text.len() + 1).sum::<usize>() > MAX_TEXT {
        return Err(too_much.into());
    }
    if let Some(missing) = paragraphs.iter().find_map(|text| face.first_missing(text)) {
        return Err(format!(
            "The font has no {missing:?}; it covers Latin, Greek and Cyrillic text."
        )
        .into());
    }
    Block::fit(paragraphs, face, size, area).ok_or(too_much.into())
}
