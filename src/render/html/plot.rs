//! Marks in, SVG out: the same drawing for the page and for a file of its own.
//!
//! Across a plot, positions are fractions of its width; down it, they are pixels. It therefore
//! stretches to any screen while its text keeps its size, with no script.

use super::scale::Scale;
use crate::analysis::Verdict;
use crate::render::plain;
use askama::Template;
use itertools::Itertools;
use std::fmt;

/// The width of a saved plot.
const WIDTH: usize = 920;
/// The height of a graph between its axes.
const GRAPH_HEIGHT: f64 = 240.0;
/// The height of one strip.
const STRIP: f64 = 44.0;
/// Room below the marks for the horizontal axis.
const FOOT: f64 = 44.0;
/// The most strips in one plot.
pub const STRIPS: usize = 25;
/// The room for a strip's name on a phone.
pub const NARROW_NAME: usize = 26;

/// What a mark looks like. No two styles that meet in one plot differ in colour alone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Style {
    pub class: &'static str,
    /// A path around the origin.
    pub shape: &'static str,
}

const CIRCLE: &str = "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0";
const SQUARE: &str = "M-3.5-3.5h7v7h-7z";
const UP: &str = "M0-5 5 4H-5z";
const DOWN: &str = "M0 5 5-4H-5z";
const DIAMOND: &str = "M0-5 5 0 0 5-5 0z";
const CROSS: &str = "M-1.5-5h3v3.5h3.5v3H1.5V5h-3V1.5H-5v-3h3.5z";

/// One for each series of a graph.
pub const SERIES: [Style; 6] = [
    Style { class: "s0", shape: CIRCLE },
    Style { class: "s1", shape: SQUARE },
    Style { class: "s2", shape: UP },
    Style { class: "s3", shape: DIAMOND },
    Style { class: "s4", shape: DOWN },
    Style { class: "s5", shape: CROSS },
];

impl Style {
    pub fn of(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Faster => Self { class: "faster", shape: DIAMOND },
            Verdict::Slower => Self { class: "slower", shape: SQUARE },
            Verdict::Equivalent => Self { class: "equivalent", shape: CIRCLE },
            Verdict::Inconclusive => Self { class: "inconclusive", shape: CIRCLE },
        }
    }
}

/// A position across the plot, from 0 to 1.
#[derive(Clone, Copy, Debug)]
pub struct Across(pub f64);

impl fmt::Display for Across {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2}%", self.0 * 100.0)
    }
}

pub type At = (f64, f64);

#[derive(Clone, Debug)]
pub enum Mark {
    Line(Across, f32, Across, f32),
    /// Its left, top, width and height.
    Bar(Across, f32, Across, f32),
    Dot(Across, f32),
    /// With a tip for the pointer, which may be empty.
    Symbol(Across, f32, &'static str, String),
    Text(Across, f32, String),
}

/// Marks that are drawn alike.
#[derive(Clone, Debug, Default)]
pub struct Layer {
    pub class: String,
    pub marks: Vec<Mark>,
}

fn pixels(y: f64) -> f32 {
    (y * 10.0).round() as f32 / 10.0
}

impl Layer {
    pub fn line(&mut self, from: At, to: At) {
        self.marks.push(Mark::Line(Across(from.0), pixels(from.1), Across(to.0), pixels(to.1)));
    }

    pub fn bar(&mut self, (left, top): At, (right, bottom): At) {
        self.marks.push(Mark::Bar(Across(left), pixels(top), Across(right - left), pixels(bottom - top)));
    }

    pub fn dot(&mut self, (x, y): At) {
        self.marks.push(Mark::Dot(Across(x), pixels(y)));
    }

    pub fn symbol(&mut self, (x, y): At, style: Style, tip: String) {
        self.marks.push(Mark::Symbol(Across(x), pixels(y), style.shape, tip));
    }

    pub fn text(&mut self, (x, y): At, text: String) {
        self.marks.push(Mark::Text(Across(x), pixels(y), text));
    }
}

#[derive(Clone, Debug, Default, Template)]
#[template(config = "src/render/html/askama.toml", path = "plot.svg", whitespace = "suppress")]
pub struct Plot {
    /// The name of its file, less the extension: see [`name_files`].
    pub file: String,
    pub title: String,
    /// How to read it, and what was thinned.
    pub caption: String,
    pub legend: Vec<(Style, String)>,
    /// Whether it has a labelled strip for each row, rather than two axes.
    pub strips: bool,
    /// The pixels that labels take on either side of the marks.
    pub left: usize,
    pub right: usize,
    /// The lower edge of the marks.
    pub floor: f64,
    pub layers: Vec<Layer>,
}

/// A plot as a file. The page holds it without the drawing, which the save button puts in.
#[derive(Template)]
#[template(config = "src/render/html/askama.toml", path = "sheet.svg", whitespace = "suppress")]
pub struct Sheet<'a> {
    plot: &'a Plot,
    whole: bool,
    title: String,
    caption: Vec<String>,
}

impl Sheet<'_> {
    fn top(&self) -> usize {
        52 + 18 * self.plot.legend.len()
    }

    fn caption_top(&self) -> usize {
        self.top() + self.plot.height() + 20
    }

    fn height(&self) -> usize {
        self.caption_top() + 17 * self.caption.len() + 4
    }
}

/// A plot with two axes, and where values fall in it.
pub struct Graph {
    pub plot: Plot,
    x: Scale,
    y: Scale,
}

impl Graph {
    /// Each scale comes with the name of its axis.
    pub fn new((x, across): (Scale, &str), (y, up): (Scale, &str)) -> Self {
        let longest = y.ticks.iter().map(|(_, label)| label.chars().count()).max().unwrap_or(0);
        let left = 10 + 7 * longest.clamp(4, 16);
        let plot = Plot { left, right: 20, floor: 24.0 + GRAPH_HEIGHT, ..Plot::default() };
        let mut graph = Self { plot, x, y };
        for (value, label) in graph.y.ticks.clone() {
            let (_, y) = graph.at(0.0, value);
            graph.plot.layer("grid").line((0.0, y), (1.0, y));
            graph.plot.layer("tick before").text((0.0, y + 4.0), elide(&label, 16));
        }
        graph.plot.layer("tick").text((0.0, 12.0), graph.y.title(&elide(up, 30)));
        graph.plot.axis(&graph.x, across, 24.0);
        graph
    }

    pub fn at(&self, x: f64, y: f64) -> At {
        (self.x.at(x), self.plot.floor - self.y.at(y) * GRAPH_HEIGHT)
    }

    /// A line between two pairs of values.
    pub fn line(&mut self, class: &str, from: At, to: At) {
        let (from, to) = (self.at(from.0, from.1), self.at(to.0, to.1));
        self.plot.layer(class).line(from, to);
    }

    pub fn symbol(&mut self, style: Style, (x, y): At, class: &str, tip: String) {
        let at = self.at(x, y);
        self.plot.layer(&format!("{} {class}", style.class)).symbol(at, style, tip);
    }
}

impl Plot {
    /// A strip for each name, over one horizontal axis.
    pub fn strips(names: &[String], scale: &Scale, axis: &str) -> Self {
        let (long, short) = (shorten(names, 36), shorten(names, NARROW_NAME));
        let longest = long.iter().map(|name| name.chars().count()).max().unwrap_or(0);
        let floor = STRIP * names.len() as f64 + 4.0;
        let mut plot =
            Self { strips: true, left: 24 + 15 * longest / 2, right: 170, floor, ..Self::default() };
        plot.axis(scale, axis, 8.0);
        for (strip, (long, short)) in long.into_iter().zip(short).enumerate() {
            plot.layer("wide before").text((0.0, Self::middle(strip) + 4.0), long);
            plot.layer("narrow halo").text((0.0, Self::middle(strip) - 15.0), short);
        }
        plot
    }

    /// The height at which a strip's marks go.
    pub fn middle(strip: usize) -> f64 {
        STRIP * strip as f64 + 28.0
    }

    /// What a strip comes to, in words.
    pub fn remark(&mut self, strip: usize, text: &str) {
        self.layer("wide after").text((1.0, Self::middle(strip) + 4.0), elide(text, 22));
        self.layer("narrow halo end").text((1.0, Self::middle(strip) - 15.0), elide(text, 22));
    }

    /// The layer of this class. Layers are drawn in order of first use.
    pub fn layer(&mut self, class: &str) -> &mut Layer {
        let at = self.layers.iter().position(|layer| layer.class == class).unwrap_or_else(|| {
            self.layers.push(Layer { class: class.into(), marks: Vec::new() });
            self.layers.len() - 1
        });
        &mut self.layers[at]
    }

    pub fn titled(self, title: String, caption: String) -> Self {
        Self { title, caption, ..self }
    }

    pub fn height(&self) -> usize {
        (self.floor + FOOT) as usize
    }

    pub fn marks(&self) -> usize {
        self.layers.iter().map(|layer| layer.marks.len()).sum()
    }

    pub fn sheet(&self, whole: bool) -> Sheet<'_> {
        let mut caption: Vec<String> = Vec::new();
        for word in self.caption.split_whitespace().map(|word| elide(word, 100)) {
            match caption.last_mut().filter(|line| line.len() + word.len() < 130) {
                Some(line) => *line += &format!(" {word}"),
                None => caption.push(word),
            }
        }
        Sheet { plot: self, whole, title: elide(&self.title, 90), caption }
    }

    fn axis(&mut self, scale: &Scale, name: &str, top: f64) {
        let floor = self.floor;
        for (value, label) in &scale.ticks {
            let x = scale.at(*value);
            self.layer("grid").line((x, top), (x, floor));
            self.layer("tick centred").text((x, floor + 17.0), elide(label, 16));
        }
        self.layer("axis").line((0.0, floor), (1.0, floor));
        self.layer("tick centred").text((0.5, floor + 37.0), scale.title(&elide(name, 40)));
    }
}

/// Names each plot's file from its number and the ASCII letters and digits of its title.
pub fn name_files<'a>(plots: impl IntoIterator<Item = &'a mut Plot>) {
    for (number, plot) in (1..).zip(plots) {
        let words = plot.title.split(|letter: char| !letter.is_ascii_alphanumeric());
        let mut words = words.filter(|word| !word.is_empty()).join("-").to_ascii_lowercase();
        words.truncate(60);
        plot.file = format!("{number:02}-{words}").trim_end_matches('-').into();
    }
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

/// Each name within `room` characters. Where that makes two alike, what all share at the start is
/// dropped; where they are alike still, each is numbered.
pub fn shorten(names: &[String], room: usize) -> Vec<String> {
    let elided = names.iter().map(|name| elide(name, room)).collect_vec();
    if elided.iter().all_unique() {
        return elided;
    }
    let shared = |name: &String| name.chars().zip(names[0].chars()).take_while(|(a, b)| a == b).count();
    let skipped = names.iter().map(shared).min().unwrap_or(0).saturating_sub(6);
    let rest = |name: &String| elide(&format!("…{}", String::from_iter(name.chars().skip(skipped))), room);
    let rests = names.iter().map(rest).collect_vec();
    if rests.iter().all_unique() {
        return rests;
    }
    (1..).zip(names).map(|(number, name)| format!("{number}. {}", elide(name, room - 4))).collect()
}
