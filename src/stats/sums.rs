//! Two sorted lists in; order statistics of their pairwise sums out, without building the sums.
//!
//! One linear walk counts the sums up to a value. A few such probes close in on a rank, until the
//! sums left between two of them are few enough to list.

pub(super) struct Sums<'a> {
    rows: &'a [f64],
    columns: &'a [f64],
    /// Both lists are the same one, and each unordered pair counts once.
    triangle: bool,
    /// By rising value. They are kept because the ranks that are asked for lie close together.
    probes: Vec<Probe>,
}

/// A cut between two neighbouring sums.
#[derive(Clone, Copy)]
struct Probe {
    /// How many sums lie below the cut.
    count: usize,
    below: f64,
    above: f64,
}

impl<'a> Sums<'a> {
    /// Of each value with itself and with each later one.
    pub fn within(sorted: &'a [f64]) -> Self {
        Self::new(sorted, sorted, true, sorted.len() * (sorted.len() + 1) / 2)
    }

    pub fn between(rows: &'a [f64], columns: &'a [f64]) -> Self {
        Self::new(rows, columns, false, rows.len() * columns.len())
    }

    fn new(rows: &'a [f64], columns: &'a [f64], triangle: bool, count: usize) -> Self {
        let (least, most) = (rows[0] + columns[0], rows[rows.len() - 1] + columns[columns.len() - 1]);
        let probes = vec![
            Probe { count: 0, below: f64::NEG_INFINITY, above: least },
            Probe { count, below: most, above: f64::INFINITY },
        ];
        let mut sums = Self { rows, columns, triangle, probes };
        // Starting near the middle keeps far outliers from slowing the search.
        for fifths in [2, 3] {
            sums.probe(rows[rows.len() * fifths / 5] + columns[columns.len() * fifths / 5]);
        }
        sums
    }

    pub fn count(&self) -> usize {
        self.probes[self.probes.len() - 1].count
    }

    /// The sum with `rank` others before it.
    pub fn select(&mut self, rank: usize) -> f64 {
        let few = self.rows.len() + self.columns.len();
        let mut round = 0;
        loop {
            let at = self.probes.partition_point(|probe| probe.count <= rank);
            let (low, high) = (self.probes[at - 1], self.probes[at]);
            if low.count == rank || low.above == high.below {
                return low.above;
            }
            if high.count == rank + 1 {
                return high.below;
            }
            if high.count - low.count <= few {
                return *self.list(low, high).select_nth_unstable_by(rank - low.count, f64::total_cmp).1;
            }
            // Aiming a little past the rank brings in the further side. Every third probe halves
            // the range instead, which bounds the search on any data.
            let (before, span) = ((rank - low.count) as f64, (high.count - low.count) as f64);
            let aim = before + (few as f64 / 4.0).copysign(span / 2.0 - before);
            round += 1;
            let share = if round % 3 == 0 { 0.5 } else { aim / span };
            let value = low.above + share * (high.below - low.above);
            self.probe(if value < high.below { value } else { low.above });
        }
    }

    fn probe(&mut self, value: f64) {
        let mut probe = Probe { count: 0, below: f64::NEG_INFINITY, above: f64::INFINITY };
        let mut end = self.columns.len();
        for (index, row) in self.rows.iter().enumerate() {
            end = self.retreat(*row, end, value);
            // In a triangle, a sum left of the diagonal equals one right of it, so it is a fair neighbour.
            if end > 0 && row + self.columns[end - 1] > probe.below {
                probe.below = row + self.columns[end - 1];
            }
            if end < self.columns.len() && row + self.columns[end] < probe.above {
                probe.above = row + self.columns[end];
            }
            if end <= self.start(index) {
                break;
            }
            probe.count += end - self.start(index);
        }
        let at = self.probes.partition_point(|other| other.count < probe.count);
        self.probes.insert(at, probe);
    }

    fn list(&self, low: Probe, high: Probe) -> Vec<f64> {
        let mut sums = Vec::with_capacity(high.count - low.count);
        let (mut from, mut to) = (self.columns.len(), self.columns.len());
        for (index, row) in self.rows.iter().enumerate() {
            (from, to) = (self.retreat(*row, from, low.below), self.retreat(*row, to, high.below));
            if to <= self.start(index) {
                break;
            }
            sums.extend(self.columns[from.max(self.start(index))..to].iter().map(|column| row + column));
        }
        sums
    }

    /// How many of the first `end` columns make a sum with `row` of at most `value`.
    fn retreat(&self, row: f64, end: usize, value: f64) -> usize {
        self.columns[..end].iter().rposition(|column| row + column <= value).map_or(0, |last| last + 1)
    }

    fn start(&self, row: usize) -> usize {
        if self.triangle { row } else { 0 }
    }
}
