//! The caveats of one table in; a mark for each row, and each note once, out.

use super::screen::{Screen, Tone};
use crate::analysis::{Caveat, Repeats};
use crate::render::caveat;
use itertools::Itertools;
use std::collections::HashMap;

/// With more counts to settle than this, only the largest is given.
const MOST_COUNTS: usize = 3;

pub(super) struct Notes<'a> {
    unit: &'a str,
    /// What is true of the table as a whole, and needs no mark.
    general: Vec<&'a Caveat>,
    /// The count that stands for all those that would settle a comparison.
    settling: Option<&'a Caveat>,
    numbers: HashMap<String, usize>,
    numbered: Vec<(String, Tone)>,
}

impl<'a> Notes<'a> {
    /// `all` are the caveats of every row in the table.
    pub fn new(unit: &'a str, all: &[&'a Caveat]) -> Self {
        let largest = |kind: fn(&Caveat) -> Option<(Repeats, usize)>| {
            all.iter()
                .filter_map(|&it| Some((kind(it)?, it)))
                .unique_by(|it| it.0)
                .sorted_by_key(|it| it.0)
                .collect_vec()
        };
        let too_few =
            largest(|it| if let Caveat::TooFew { needed, of } = it { Some((*of, *needed)) } else { None });
        let settling = largest(|it| {
            if let Caveat::WouldSettle { needed, of, .. } = it { Some((*of, *needed)) } else { None }
        });
        let busy = largest(|it| {
            if let Caveat::Disturbed { share } = it {
                Some((Repeats::Launches, (share * 100.0) as usize))
            } else {
                None
            }
        });
        let shared = all
            .iter()
            .copied()
            .filter(|it| is_general(it) && !matches!(it, Caveat::TooFew { .. } | Caveat::Disturbed { .. }));
        Self {
            unit,
            general: busy
                .last()
                .map(|it| it.1)
                .into_iter()
                .chain(shared)
                .chain(too_few.last().map(|it| it.1))
                .collect(),
            settling: settling.last().filter(|_| settling.len() > MOST_COUNTS).map(|it| it.1),
            numbers: HashMap::new(),
            numbered: Vec::new(),
        }
    }

    /// Such as `[1,2]`, or nothing.
    pub fn mark(&mut self, caveats: &[&'a Caveat]) -> String {
        let mut numbers = Vec::new();
        // The heading has said the slow warm-up.
        for &own in caveats.iter().filter(|it| !is_general(it) && !matches!(it, Caveat::SlowWarmup { .. })) {
            let said = self.settling.filter(|_| matches!(own, Caveat::WouldSettle { .. })).unwrap_or(own);
            numbers.push(*self.numbers.entry(caveat(said, self.unit)).or_insert_with_key(|text| {
                self.numbered
                    .push((text.clone(), if said.is_grave() { Tone::Warning } else { Tone::Normal }));
                self.numbered.len()
            }));
        }
        if numbers.is_empty() { String::new() } else { format!("[{}]", numbers.iter().sorted().join(",")) }
    }

    pub fn print(self, screen: &mut Screen) {
        screen.gap();
        for (number, (text, tone)) in (1..).zip(&self.numbered) {
            screen.say_after(&format!("[{number}] "), text, *tone);
        }
        for text in self.general.iter().map(|it| caveat(it, self.unit)).unique() {
            screen.say(&text, Tone::Normal);
        }
    }
}

fn is_general(caveat: &Caveat) -> bool {
    matches!(
        caveat,
        Caveat::TooFew { .. }
            | Caveat::Disturbed { .. }
            | Caveat::Unpaired { .. }
            | Caveat::WithoutWaits
            | Caveat::OneMachine { .. }
    )
}
