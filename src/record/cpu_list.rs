//! Sets of CPUs to and from the kernel's list form, such as `2-3,5`.

use itertools::Itertools;

/// The most CPUs that a Linux kernel can be built for.
pub const MAX_CPUS: usize = 8192;

/// The CPUs of a list, sorted and without repeats. Blank text is the empty list, as in sysfs.
pub fn parse_cpu_list(text: &str) -> Result<Vec<usize>, String> {
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let mut ranges = Vec::new();
    for item in text.split(',').map(str::trim) {
        let number = |part: &str| match part.trim().parse::<usize>() {
            Ok(cpu) if cpu < MAX_CPUS => Ok(cpu),
            Ok(cpu) => Err(format!("there is no CPU {cpu}: Linux numbers them from 0 to {}", MAX_CPUS - 1)),
            Err(_) => Err(format!("{item:?} is not a CPU number or a range; write a list such as 2-3,5")),
        };
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        let (first, last) = (number(first)?, number(last)?);
        if first > last {
            return Err(format!("the range {item:?} runs backwards; write {last}-{first}"));
        }
        ranges.push((first, last));
    }
    ranges.sort_unstable();
    let mut cpus: Vec<usize> = Vec::new();
    for (first, last) in ranges {
        let unseen = cpus.last().map_or(0, |highest| highest + 1);
        cpus.extend(first.max(unseen)..=last);
    }
    Ok(cpus)
}

/// The list that the kernel would print for these CPUs, given in any order.
pub fn cpu_list(cpus: &[usize]) -> String {
    cpus.iter()
        .sorted()
        .map(|&cpu| (cpu, cpu))
        .coalesce(|run, next| if next.0 <= run.1 + 1 { Ok((run.0, next.1)) } else { Err((run, next)) })
        .map(|(first, last)| if first == last { first.to_string() } else { format!("{first}-{last}") })
        .join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_sorted_and_merged() {
        assert_eq!(parse_cpu_list("5, 2-3,3,0-2\n"), Ok(vec![0, 1, 2, 3, 5]));
        assert_eq!(parse_cpu_list("\n"), Ok(vec![]));
        assert_eq!(cpu_list(&[5, 3, 2, 3, 7, 8, 9]), "2-3,5,7-9");
        assert_eq!(cpu_list(&[]), "");
    }

    #[test]
    fn bad_lists_name_their_fault() {
        for (text, fault) in [
            ("3-1", "backwards"),
            ("0-99999999", "no CPU 99999999"),
            ("1,,2", "not a CPU"),
            ("-1", "not a CPU"),
        ] {
            assert!(parse_cpu_list(text).unwrap_err().contains(fault), "{text}");
        }
    }
}
