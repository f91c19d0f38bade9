//! The caveats of a table's rows in; a mark for each row, and each note once, out.

use crate::analysis::{Caveat, MetricInfo, Report};
use crate::render::caveat;
use crate::render::document::{Block, Document, Tone, cell};
use indexmap::IndexMap;
use itertools::Itertools;
use std::mem::discriminant;

/// With more counts to settle than this, only the largest is given.
const MOST_COUNTS: usize = 3;

/// Those of a row's own figure, and then those of its change.
pub fn caveats<'a>(
    report: &'a Report,
    row: usize,
    metric: &MetricInfo,
) -> impl Iterator<Item = &'a Caveat> + use<'a> {
    let own = report.rows[row].estimate(&metric.name).into_iter().flat_map(|it| &it.caveats);
    own.chain(report.comparison(row, &metric.name).into_iter().flat_map(|it| &it.caveats))
}

pub struct Notes<'a> {
    report: &'a Report,
    /// Each stands for all the caveats of its kind, which differ from it only in being smaller.
    largest: Vec<&'a Caveat>,
    /// The text of each note, and its tone.
    numbered: IndexMap<String, Tone>,
    /// What is true of the table as a whole, and needs no mark.
    general: Vec<String>,
}

impl<'a> Notes<'a> {
    pub fn new(report: &'a Report) -> Self {
        let cells = (0..report.rows.len()).cartesian_product(report.metrics.iter().filter(|it| it.shown));
        let sized =
            cells.flat_map(|(row, metric)| caveats(report, row, metric)).filter(|it| size(it).is_some());
        let kinds = sized.into_group_map_by(|it| discriminant(*it)).into_values();
        let merged = kinds
            .filter(|all| is_general(all[0]) || all.iter().map(|it| size(it)).unique().count() > MOST_COUNTS);
        let largest = merged.filter_map(|all| all.into_iter().max_by_key(|it| size(it))).collect();
        Self { report, largest, numbered: IndexMap::new(), general: Vec::new() }
    }

    /// Takes the caveats of one row, and returns its mark, such as `[1,2]`, or nothing.
    pub fn mark(&mut self, row: usize, metric: &MetricInfo) -> String {
        let mut numbers = Vec::new();
        // A slow warm-up is said above the table.
        for own in caveats(self.report, row, metric).filter(|it| !matches!(it, Caveat::SlowWarmup { .. })) {
            let said = self.largest.iter().find(|it| discriminant(**it) == discriminant(own)).unwrap_or(&own);
            let (text, tone) =
                (caveat(said, &metric.unit), if said.is_grave() { Tone::Warning } else { Tone::Normal });
            match is_general(own) {
                true => self.general.push(text),
                false => numbers.push(self.numbered.insert_full(text, tone).0 + 1),
            }
        }
        if numbers.is_empty() {
            String::new()
        } else {
            format!("[{}]", numbers.iter().sorted().dedup().join(","))
        }
    }

    pub fn add_to(self, document: &mut Document) {
        let numbered = self.numbered.into_iter().map(|(text, tone)| tone.cell(text)).collect_vec();
        document.blocks.extend((!numbered.is_empty()).then_some(Block::Notes(numbered)));
        document.paragraph(self.general.into_iter().unique().map(cell));
    }
}

/// The figure in a caveat that many rows may have, each with a figure of its own.
fn size(caveat: &Caveat) -> Option<usize> {
    match caveat {
        Caveat::TooFew { needed, .. } | Caveat::WouldSettle { needed, .. } => Some(*needed),
        Caveat::Disturbed { share } => Some((share * 100.0) as usize),
        _ => None,
    }
}

fn is_general(caveat: &Caveat) -> bool {
    matches!(
        caveat,
        Caveat::TooFew { .. }
            | Caveat::Disturbed { .. }
            | Caveat::Unpaired { .. }
            | Caveat::WithoutWaits
            | Caveat::FromSamples
            | Caveat::WholeLaunch
            | Caveat::OneMachine { .. }
    )
}
