//! Marks in, an SVG drawing out: the same one for the page and for a file of its own.
//!
//! Across a plot, positions are fractions of its width; down it, they are pixels. It therefore
//! stretches to any screen while its text keeps its size, with no script.

use super::scale::Scale;
use crate::analysis::Verdict;
use crate::render::plain;
use askama::filters::{Escaper, Html};
use indexmap::IndexMap;
use itertools::Itertools;

/// The heights, in pixels, of a graph between its axes, of one strip, and of the axis below the marks.
const GRAPH: f64 = 240.0;
const STRIP: f64 = 44.0;
const FOOT: f64 = 44.0;
/// The most strips in one plot.
pub const STRIPS: usize = 25;
/// The room for a strip's name on a phone.
pub const NARROW_NAME: usize = 26;

/// What a mark looks like. No two styles that meet in one plot differ in colour alone.
#[derive(Clone, Copy, PartialEq)]
pub struct Style {
    pub class: &'static str,
    /// A path around the origin.
    pub shape: &'static str,
}

/// One for each series of a graph: a circle, a square, a diamond, two triangles and a cross.
pub const SERIES: [Style; 6] = [
    Style { class: "s0", shape: "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0" },
    Style { class: "s1", shape: "M-3.5-3.5h7v7h-7z" },
    Style { class: "s2", shape: "M0-5 5 0 0 5-5 0z" },
    Style { class: "s3", shape: "M0-5 5 4H-5z" },
    Style { class: "s4", shape: "M0 5 5-4H-5z" },
    Style { class: "s5", shape: "M-1.5-5h3v3.5h3.5v3H1.5V5h-3V1.5H-5v-3h3.5z" },
];

impl From<Verdict> for Style {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Faster => Self { class: "good", ..SERIES[2] },
            Verdict::Slower => Self { class: "bad", ..SERIES[1] },
            Verdict::Equivalent => Self { class: "equivalent", ..SERIES[0] },
            Verdict::Inconclusive => Self { class: "inconclusive", ..SERIES[0] },
        }
    }
}

/// A value on each axis. In a plot of strips the second is in pixels: see [`Plot::middle`].
pub type At = (f64, f64);

#[derive(Default)]
pub struct Plot {
    pub title: String,
    /// How to read it, and what was thinned.
    pub caption: String,
    pub legend: Vec<(Style, String)>,
    /// The pixels that labels take on either side of the marks.
    pub left: usize,
    pub right: usize,
    pub x: Scale,
    /// `None` where each row has a labelled strip instead.
    y: Option<Scale>,
    /// The upper and the lower edge of the marks.
    top: f64,
    floor: f64,
    /// The SVG elements of each class. Classes are drawn in order of first use.
    layers: IndexMap<String, Vec<String>>,
}

impl Plot {
    /// Two axes, each a scale and its name.
    pub fn graph((x, across): (Scale, &str), (y, up): (Scale, &str)) -> Self {
        let longest = y.ticks.iter().map(|(_, label)| label.chars().count()).max().unwrap_or(0);
        let left = 18 + 8 * longest.clamp(4, 16);
        let mut plot = Self { left, right: 20, top: 24.0, floor: 24.0 + GRAPH, x, ..Self::default() };
        for (value, label) in &y.ticks {
            let height = plot.floor - y.at(*value) * GRAPH;
            plot.segment("grid", (0.0, height), (1.0, height));
            plot.text("tick before", (0.0, height + 4.0), &elide(label, 16));
        }
        plot.text("tick", (0.0, 12.0), &y.title(&elide(up, 30)));
        plot.axis(across);
        Self { y: Some(y), ..plot }
    }

    /// A strip for each name, over one horizontal axis.
    pub fn strips(names: &[String], x: Scale, across: &str) -> Self {
        let (long, short) = (shorten(names, 36), shorten(names, NARROW_NAME));
        let left = 24 + 15 * long.iter().map(|name| name.chars().count()).max().unwrap_or(0) / 2;
        let floor = STRIP * names.len() as f64 + 4.0;
        let mut plot = Self { left, right: 170, top: 8.0, floor, x, ..Self::default() };
        plot.axis(across);
        for (strip, (long, short)) in long.iter().zip(&short).enumerate() {
            plot.text("wide before", (0.0, Self::middle(strip) + 4.0), long);
            plot.text("narrow halo", (0.0, Self::middle(strip) - 15.0), short);
        }
        plot
    }

    /// The height at which a strip's marks go.
    pub fn middle(strip: usize) -> f64 {
        STRIP * strip as f64 + 28.0
    }

    /// Says what a strip comes to, in words.
    pub fn remark(&mut self, strip: usize, text: &str) {
        self.text("wide after", (1.0, Self::middle(strip) + 4.0), &elide(text, 22));
        self.text("narrow halo end", (1.0, Self::middle(strip) - 15.0), &elide(text, 22));
    }

    pub fn line(&mut self, class: &str, from: At, to: At) {
        self.segment(class, self.place(from), self.place(to));
    }

    /// A line from the top to the floor.
    pub fn upright(&mut self, class: &str, x: f64) {
        self.line(class, (x, f64::MIN), (x, f64::MAX));
    }

    /// A rectangle from its left corner to the opposite one.
    pub fn bar(&mut self, class: &str, from: At, to: At) {
        let ((x, y1), (right, y2)) = (self.place(from), self.place(to));
        let (corner, width, height) = (position("", (x, y1.min(y2))), (right - x) * 100.0, (y2 - y1).abs());
        self.add(class, format!(r#"<rect {corner} width="{width:.2}%" height="{height:.1}"/>"#));
    }

    /// The pointer shows `tip`, unless that is empty.
    pub fn symbol(&mut self, style: Style, class: &str, at: At, tip: &str) {
        let tip = if tip.is_empty() { String::new() } else { format!("<title>{}</title>", escape(tip)) };
        let element =
            format!(r#"<svg {}><path d="{}">{tip}</path></svg>"#, position("", self.place(at)), style.shape);
        self.add(&format!("{} {class}", style.class), element);
    }

    /// Names the series in the legend, if there are several.
    pub fn name_series(&mut self, names: &[String]) {
        self.legend = SERIES.into_iter().zip(shorten(names, 100)).filter(|_| names.len() > 1).collect();
    }

    pub fn titled(self, title: String, caption: String) -> Self {
        Self { title: plain(&title), caption: plain(&caption), ..self }
    }

    pub fn has_strips(&self) -> bool {
        self.y.is_none()
    }

    pub fn height(&self) -> usize {
        (self.floor + FOOT) as usize
    }

    pub fn marks(&self) -> usize {
        self.layers.values().map(Vec::len).sum()
    }

    /// SVG elements, in which all text is escaped.
    pub fn drawing(&self) -> String {
        let groups = self.layers.iter().map(|(class, marks)| (class, marks.concat()));
        groups.map(|(class, marks)| format!(r#"<g class="{class}">{marks}</g>"#)).collect()
    }

    /// Turns values into a fraction of the width and a height in pixels.
    fn place(&self, (x, y): At) -> (f64, f64) {
        let height = self.y.as_ref().map_or(y, |scale| self.floor - scale.at(y) * GRAPH);
        (self.x.at(x), height.clamp(self.top, self.floor))
    }

    fn axis(&mut self, name: &str) {
        for (value, label) in self.x.ticks.clone() {
            self.upright("grid", value);
            self.text("tick centred", (self.x.at(value), self.floor + 17.0), &elide(&label, 16));
        }
        self.segment("axis", (0.0, self.floor), (1.0, self.floor));
        self.text("tick centred", (0.5, self.floor + 37.0), &self.x.title(&elide(name, 40)));
    }

    fn segment(&mut self, class: &str, from: (f64, f64), to: (f64, f64)) {
        self.add(class, format!("<line {} {}/>", position("1", from), position("2", to)));
    }

    fn text(&mut self, class: &str, at: (f64, f64), text: &str) {
        self.add(class, format!("<text {}>{}</text>", position("", at), escape(text)));
    }

    fn add(&mut self, class: &str, element: String) {
        self.layers.entry(class.into()).or_default().push(element);
    }
}

/// The attributes `x` and `y`, with `suffix` after each name.
fn position(suffix: &str, (x, y): (f64, f64)) -> String {
    format!(r#"x{suffix}="{:.2}%" y{suffix}="{y:.1}""#, x * 100.0)
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    Html.write_escaped_str(&mut escaped, text).expect("writing to a string cannot fail");
    escaped
}

/// `text` on one line of at most `room` characters, less its middle.
pub fn elide(text: &str, room: usize) -> String {
    let letters = plain(text).chars().collect_vec();
    if letters.len() <= room {
        return letters.into_iter().collect();
    }
    let (head, tail) = (room / 2, letters.len() - (room - 1) / 2);
    letters[..head].iter().chain(&['…']).chain(&letters[tail..]).collect()
}

/// Each name within `room` characters, and numbered where that would make two alike.
pub fn shorten(names: &[String], room: usize) -> Vec<String> {
    let elided = names.iter().map(|name| elide(name, room)).collect_vec();
    let numbered = (1..).zip(names).map(|(number, name)| format!("{number}. {}", elide(name, room - 4)));
    if elided.iter().all_unique() { elided } else { numbered.collect() }
}
