//! Draws how full each pipe was, step by step, and where the run stalled.

use std::fmt::{self, Display};

use super::Trial;
use crate::lab::Sample;
use crate::units::{Count, Size};

const LEFT: f64 = 90.0;
const WIDTH: f64 = 710.0;
const LANE: f64 = 36.0;
const PITCH: f64 = 52.0;
/// The height of the strip that shows a suspended writer.
const STRIP: f64 = 5.0;

/// Prints as an SVG element.
pub(super) struct Timeline<'a>(pub &'a Trial);

impl Display for Timeline<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (right, bottom) = (LEFT + WIDTH, 3.0 * PITCH + 12.0);
        write!(
            f,
            r#"<svg viewBox="0 0 900 {}" role="img" aria-label="Fill level of each pipe">"#,
            bottom + 6.0
        )?;
        ["stdin", "stdout", "stderr"]
            .into_iter()
            .enumerate()
            .try_for_each(|(pipe, name)| self.lane(f, pipe, name))?;
        write!(f, r#"<text x="{LEFT}" y="{bottom}">start</text>"#)?;
        write!(
            f,
            r#"<text x="{right}" y="{bottom}" text-anchor="end">step {}</text></svg>"#,
            Count(self.0.run.steps)
        )
    }
}

impl Timeline<'_> {
    fn lane(&self, f: &mut fmt::Formatter<'_>, pipe: usize, name: &str) -> fmt::Result {
        let Trial { capacity, run, .. } = self.0;
        let top = pipe as f64 * PITCH + STRIP + 3.0;
        write!(
            f,
            r#"<text y="{}"><tspan font-weight="600">{name}</tspan><tspan x="0" dy="15">{}</tspan></text>"#,
            top + 14.0,
            Size(*capacity as u64)
        )?;
        write!(f, r#"<rect class="lane" x="{LEFT}" y="{top}" width="{WIDTH}" height="{LANE}"/>"#)?;
        self.area(f, "level", top + LANE, |sample| match sample.buffered[pipe] {
            0 => 0.0,
            bytes => (LANE * bytes as f64 / *capacity as f64).max(1.5),
        })?;
        self.area(
            f,
            "blocked",
            top - 1.0,
            |sample| if sample.blocked[pipe] { STRIP } else { 0.0 },
        )?;
        if run.stalled[pipe] {
            let (x, y, height) = (LEFT + WIDTH, top - STRIP - 1.0, LANE + STRIP + 1.0);
            write!(f, r#"<rect class="stall" x="{x}" y="{y}" width="4" height="{height}"/>"#)?;
            write!(
                f,
                r#"<text class="stall" x="{}" y="{}">stalled here</text>"#,
                x + 10.0,
                top + 22.0
            )?;
        }
        Ok(())
    }

    /// A step chart that stands on `base`.
    fn area(
        &self,
        f: &mut fmt::Formatter<'_>,
        class: &str,
        base: f64,
        height: impl Fn(&Sample) -> f64,
    ) -> fmt::Result {
        let samples = &self.0.run.timeline;
        write!(f, r#"<path class="{class}" d="M{LEFT} {base}"#)?;
        let mut drawn = 0;
        for level in samples.chunk_by(|a, b| height(a) == height(b)) {
            drawn += level.len();
            write!(
                f,
                "V{:.1}H{:.1}",
                base - height(&level[0]),
                LEFT + WIDTH * drawn as f64 / samples.len() as f64
            )?;
        }
        write!(f, r#"V{base}Z"/>"#)
    }
}
