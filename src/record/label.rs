//! Templates in; the words that tables and legends show for a command out.

use super::{Axis, Condition, Plan};
use itertools::Itertools;

/// Replaces each `{name}` once, so that a value is never searched for placeholders.
pub fn fill<T: AsRef<str>>(template: &[u8], value_of: impl Fn(&str) -> Option<T>) -> Vec<u8> {
    let mut pieces = template.split(|&byte| byte == b'{');
    let mut filled = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        let placeholder = memchr::memchr(b'}', piece)
            .and_then(|end| Some((value_of(str::from_utf8(&piece[..end]).ok()?)?, &piece[end + 1..])));
        match placeholder {
            Some((value, rest)) => filled.extend([value.as_ref().as_bytes(), rest].concat()),
            None => filled.extend([b"{", piece].concat()),
        }
    }
    filled
}

/// Whether `template` has a placeholder for this parameter.
pub fn mentions(template: impl AsRef<[u8]>, parameter: &str) -> bool {
    memchr::memmem::find(template.as_ref(), format!("{{{parameter}}}").as_bytes()).is_some()
}

/// `text`, followed by some parameters in brackets if there are any.
pub fn with_parameters<'a>(text: String, parameters: impl Iterator<Item = &'a (String, String)>) -> String {
    match parameters.map(|(name, value)| format!("{name}={value}")).join(", ") {
        listed if listed.is_empty() => text,
        listed => format!("{text} ({listed})"),
    }
}

impl Condition {
    /// Its command, or the name that the user gave that, with its parameters filled in.
    pub fn label(&self) -> String {
        String::from_utf8_lossy(&fill(self.template.as_bytes(), |name| self.parameter(name))).into()
    }
}

impl Plan {
    /// The label of a command over all the values of the parameters that are `open`, such as
    /// `zstd -[1…9] -T2`.
    pub fn label_over(&self, condition: &Condition, open: impl Fn(&str) -> bool) -> String {
        let value_of = |name: &str| {
            let own = condition.parameter(name)?;
            let mut values = self.conditions.iter().filter_map(|other| other.parameter(name));
            Some(match open(name).then(|| values.next().zip(values.next_back())).flatten() {
                Some((first, last)) if first != last => format!("[{first}…{last}]"),
                _ => own.into(),
            })
        };
        String::from_utf8_lossy(&fill(condition.template.as_bytes(), value_of)).into()
    }

    /// What a row is called under its group's label, which names the case and what the group shares.
    pub fn row_label(&self, condition: &Condition) -> String {
        self.series_label(condition, |_| false)
    }

    /// The same, for the rows that a command has in the groups along the parameters that are `open`.
    pub fn series_label(&self, condition: &Condition, open: impl Fn(&str) -> bool) -> String {
        match self.axis {
            Axis::Command => {
                self.command_label(condition, |name| open(name) && !self.varies_within_groups(name))
            }
            Axis::All if condition.case.is_some() && condition.parameters.is_empty() => condition.label(),
            _ => self.axis_value(condition).into(),
        }
    }

    /// [`Self::label_over`], with the parameters that neither it nor the group's label would show.
    pub fn command_label(&self, condition: &Condition, open: impl Fn(&str) -> bool) -> String {
        let unseen = condition.parameters.iter().filter(|(name, _)| {
            self.varies_within_groups(name) && !open(name) && !mentions(&condition.template, name)
        });
        with_parameters(self.label_over(condition, &open), unseen)
    }
}
