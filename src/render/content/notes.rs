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
pub fn caveats<'a>(report: &'a Report, row: usize, metric: &MetricInfo) -> Vec<&'a Caveat> {
    let own = report.rows[row].estimate(&metric.name).into_iter().flat_map(|it| &it.caveats);
    own.chain(report.comparison(row, &metric.name).into_iter().flat_map(|it| &it.caveats)).collect()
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
        for own in caveats(self.report, row, metric) {
            let said = self.largest.iter().find(|it| discriminant(**it) == discriminant(own)).unwrap_or(&own);
            let tone = if said.is_grave() { Tone::Warning } else { Tone::Normal };
            match own {
                // It is said above the table.
                Caveat::SlowWarmup { .. } => {}
                _ if is_general(own) => self.general.push(caveat(said, &metric.unit)),
                _ => numbers.push(self.numbered.insert_full(caveat(said, &metric.unit), tone).0 + 1),
            }
        }
        let list = numbers.iter().sorted().dedup().join(",");
        if list.is_empty() { list } else { format!("[{list}]") }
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
