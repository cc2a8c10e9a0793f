//! Text, wrapped and sized to fit an area.

use ab_glyph::{Font, FontRef, PxScaleFont, ScaleFont, point};

use crate::canvas::{Canvas, Colour};

/// The smallest size, in pixels, that can still be read in a half-size preview.
const MIN_SIZE: u32 = 30;

/// Distances, as multiples of the size.
const LINE_HEIGHT: f32 = 1.2;
const PARAGRAPH_GAP: f32 = 0.55;

#[derive(Clone, Copy)]
pub(crate) enum Face {
    Regular,
    Bold,
}

/// Paragraphs, each broken into lines.
pub(crate) struct Block {
    font: PxScaleFont<FontRef<'static>>,
    paragraphs: Vec<Vec<String>>,
}

impl Face {
    pub(crate) fn first_missing(self, text: &str) -> Option<char> {
        let font = self.font();
        text.chars().find(|&c| !c.is_whitespace() && font.glyph_id(c).0 == 0)
    }

    fn font(self) -> FontRef<'static> {
        let data = match self {
            Self::Regular => dejavu::sans::regular(),
            Self::Bold => dejavu::sans::bold(),
        };
        FontRef::try_from_slice(data).expect("the built-in font is valid")
    }
}

impl Block {
    /// Lays the text out as large as will fit, up to `size`. `None` if that would be illegible.
    pub(crate) fn fit(
        paragraphs: &[String],
        face: Face,
        size: u32,
        (width, height): (f32, f32),
    ) -> Option<Self> {
        let at = |size| {
            let mut block =
                Self { font: face.font().into_scaled(size as f32), paragraphs: Vec::new() };
            block.paragraphs = paragraphs.iter().map(|text| block.wrap(text, width)).collect();
            block
        };
        (MIN_SIZE..=size).rev().step_by(2).map(at).find(|block| block.height() <= height)
    }

    pub(crate) fn size(&self) -> f32 {
        self.font.scale.y
    }

    pub(crate) fn width(&self) -> f32 {
        self.paragraphs.iter().flatten().map(|line| self.measure(line)).fold(0.0, f32::max)
    }

    pub(crate) fn height(&self) -> f32 {
        let lines: usize = self.paragraphs.iter().map(Vec::len).sum();
        let gaps = self.paragraphs.len().saturating_sub(1);
        self.size() * (lines as f32 * LINE_HEIGHT + gaps as f32 * PARAGRAPH_GAP)
    }

    /// Returns the top of each paragraph.
    pub(crate) fn draw(
        &self,
        canvas: &mut Canvas,
        left: f32,
        mut top: f32,
        colour: Colour,
    ) -> Vec<f32> {
        let mut tops = Vec::new();
        for lines in &self.paragraphs {
            tops.push(top);
            for line in lines {
                self.draw_line(canvas, line, left, top + self.font.ascent(), colour);
                top += self.size() * LINE_HEIGHT;
            }
            top += self.size() * PARAGRAPH_GAP;
        }
        tops
    }

    fn draw_line(
        &self,
        canvas: &mut Canvas,
        line: &str,
        mut x: f32,
        baseline: f32,
        colour: Colour,
    ) {
        for c in line.chars() {
            let mut glyph = self.font.scaled_glyph(c);
            glyph.position = point(x, baseline);
            x += self.font.h_advance(glyph.id);
            if let Some(outline) = self.font.outline_glyph(glyph) {
                let (left, top) =
                    (outline.px_bounds().min.x as i32, outline.px_bounds().min.y as i32);
                outline.draw(|x, y, coverage| {
                    canvas.blend(left + x as i32, top + y as i32, colour, coverage)
                });
            }
        }
    }

    /// Breaks between words, and within a word only if it is wider than a line.
    fn wrap(&self, text: &str, width: f32) -> Vec<String> {
        let (mut lines, mut line, mut used) = (Vec::new(), String::new(), 0.0);
        for word in text.split_whitespace() {
            let word = format!(" {word}");
            let breaks_first = used + self.measure(&word) > width;
            for (index, c) in word.char_indices() {
                let advance = self.advance(c);
                if !line.is_empty() && (used + advance > width || (index == 0 && breaks_first)) {
                    lines.push(std::mem::take(&mut line));
                    used = 0.0;
                }
                if index > 0 || !line.is_empty() {
                    line.push(c);
                    used += advance;
                }
            }
        }
        lines.push(line);
        lines
    }

    fn measure(&self, text: &str) -> f32 {
        text.chars().map(|c| self.advance(c)).sum()
    }

    fn advance(&self, c: char) -> f32 {
        self.font.h_advance(self.font.glyph_id(c))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_shrinks_to_its_area_and_loses_nothing() {
        let text = format!("{} {}", "several short words ".repeat(12), "w".repeat(90));
        let block =
            Block::fit(std::slice::from_ref(&text), Face::Regular, 60, (900.0, 500.0)).unwrap();
        assert!(block.size() < 60.0 && block.width() <= 900.0 && block.height() <= 500.0);
        assert_eq!(block.paragraphs[0].concat().replace(' ', ""), text.replace(' ', ""));
        assert!(Block::fit(&[text], Face::Regular, 60, (900.0, 100.0)).is_none());
    }
}
