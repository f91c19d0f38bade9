//! A load of known size as a kernel with one case, for measuring the driver itself.

use benchdrive_kernel::{Case, Kernel};
use benchdrive_programs::amount;
use clap::{CommandFactory, Parser, ValueEnum, error::ErrorKind};

/// Keeps an index within 32 bits, and a slip of the finger from exhausting memory.
const LARGEST_BYTES: u64 = 1 << 32;
const FEWEST_READS: u64 = 10_000;
const CACHE_LINE: u64 = 64;

/// Times a known amount of work
#[derive(Parser)]
#[command(name = "spin")]
struct Arguments {
    load: Load,
    /// Steps, keys or bytes, as 1048576 or 2^20
    #[arg(value_parser = amount::parse)]
    amount: u64,
    /// Do this much more work in each iteration, on the same data
    #[arg(long, value_name = "PERCENT", default_value = "0", value_parser = parse_percent)]
    #[arg(allow_negative_numbers = true)]
    extra: f64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Load {
    /// A chain of AMOUNT dependent steps
    Compute,
    /// A copy and a sort of AMOUNT random keys
    Sort,
    /// Random reads in a table of AMOUNT bytes: one per 64 bytes, and at least 10,000
    Table,
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let percent = text.strip_suffix('%').unwrap_or(text).parse().ok();
    percent.filter(|percent| (0.0..=1000.0).contains(percent)).ok_or("expected a percentage from 0 to 1000")
}

fn refuse(message: &str) -> ! {
    Arguments::command().error(ErrorKind::ValueValidation, message).exit()
}

fn compute(case: &mut Case, steps: u64) {
    case.work(steps, "step");
    let mut state = 1u64;
    // Each call goes on from the last, so the processor cannot overlap them.
    case.measure(|| {
        state = (0..steps).fold(state, |bits, _| (bits ^ (bits >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9));
    });
}

/// Sorts all the keys as often as `total` allows, then as many as remain.
fn sort(case: &mut Case, length: usize, total: usize) {
    let keys: Vec<u64> = case.random().take(length).collect();
    let mut scratch = keys.clone();
    case.work(total as u64, "key");
    case.measure(|| {
        for done in (0..total).step_by(length) {
            let part = &mut scratch[..length.min(total - done)];
            part.copy_from_slice(&keys[..part.len()]);
            part.sort_unstable();
        }
    });
}

/// The keys to sort in all for `factor` times the work, given that sorting `n` costs `n log n`.
fn keys_for(length: u64, factor: f64) -> u64 {
    let cost = |keys: f64| keys * keys.max(2.0).log2();
    let (wanted, mut low, mut high) = (factor.fract() * cost(length as f64), 0.0, length as f64);
    while high - low > 0.01 {
        let middle = f64::midpoint(low, high);
        *(if cost(middle) < wanted { &mut low } else { &mut high }) = middle;
    }
    factor as u64 * length + low.round() as u64
}

fn table(case: &mut Case, bytes: u64, reads: u64) {
    let table: Vec<u64> = case.random().take(bytes.div_ceil(8) as usize).collect();
    let mut random = case.random().clone();
    case.work(reads, "read");
    case.measure(|| {
        let read = |bits: u64| table[(((bits >> 32) * table.len() as u64) >> 32) as usize];
        random.by_ref().take(reads as usize).map(read).fold(0, u64::wrapping_add)
    });
}

fn main() {
    let Arguments { load, amount, extra } = Arguments::parse();
    let factor = 1.0 + extra / 100.0;
    let scaled = |units: u64| units.saturating_add((units as f64 * extra / 100.0).round() as u64);
    let reads = (amount / CACHE_LINE).max(FEWEST_READS);
    let (name, units, total) = match load {
        Load::Compute => ("compute", amount, scaled(amount)),
        Load::Sort if amount <= LARGEST_BYTES / 16 => ("sort", amount, keys_for(amount, factor)),
        Load::Table if amount <= LARGEST_BYTES => ("table", reads, scaled(reads)),
        _ => refuse("AMOUNT is too large: the limits are 2^28 keys and 2^32 bytes"),
    };
    if extra > 0.0 && total == units {
        refuse("--extra rounds to no more work: raise it or AMOUNT");
    }
    Kernel::new()
        .case(name, |case| match load {
            Load::Compute => compute(case, total),
            Load::Sort => sort(case, amount as usize, total as usize),
            Load::Table => table(case, amount, total),
        })
        .run()
}
