//! A plan in; which of its conditions are compared, and which must give one result, out.

use super::{Axis, Condition, Plan, Role, gather, numeric};

/// Conditions that are compared with each other, and so launched together in a block.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    /// What its members share, such as `size=2^20 forward`. Empty where there is nothing to say.
    pub label: String,
    /// Positions in [`Plan::conditions`], the baseline first.
    pub members: Vec<usize>,
}

impl Plan {
    /// Every condition, in exactly one group.
    pub fn groups(&self) -> Vec<Group> {
        let by_command = matches!(self.axis, Axis::Case | Axis::Parameter(_))
            && self.conditions.iter().any(|other| other.template != self.conditions[0].template);
        let key = |condition: &Condition| match self.axis {
            Axis::None => (None, vec![condition.name.clone()]),
            _ => (by_command.then(|| condition.template.clone()), self.shared(condition)),
        };
        let group = |((command, shared), mut members): ((Option<String>, Vec<String>), Vec<usize>)| {
            if let Some(at) = members.iter().position(|&member| self.is_baseline(&self.conditions[member])) {
                members[..=at].rotate_right(1);
            }
            let command = command
                .map(|_| self.label_over(&self.conditions[members[0]], |name| self.axis.is_parameter(name)));
            Group { label: command.into_iter().chain(shared).collect::<Vec<_>>().join(" "), members }
        };
        gather(self.conditions.iter().map(key).zip(0..)).into_iter().map(group).collect()
    }

    /// Whether a parameter is one that only some commands have, and whose values share a group.
    pub fn varies_within_groups(&self, parameter: &str) -> bool {
        self.grouping().is_some_and(|shared| shared.iter().all(|(name, _)| name != parameter))
    }

    fn grouping(&self) -> Option<&Vec<(String, String)>> {
        self.grouped_by.as_ref().filter(|_| matches!(self.axis, Axis::Command | Axis::All))
    }

    /// The parameters that may set a condition's group and dataset apart from others.
    fn placing<'a>(&'a self, condition: &'a Condition) -> impl Iterator<Item = (&'a str, &'a str)> {
        let parameters = self.grouping().unwrap_or(&condition.parameters).iter();
        parameters.map(|(name, first)| (name.as_str(), condition.parameter(name).unwrap_or(first)))
    }

    /// Whether the user named this condition as a baseline.
    pub fn is_baseline(&self, condition: &Condition) -> bool {
        let names = [condition.name.as_str(), self.axis_value(condition)];
        self.baseline.as_deref().is_some_and(|baseline| names.contains(&baseline))
    }

    /// What tells a condition from the others in its group, such as its backend.
    pub fn axis_value<'a>(&self, condition: &'a Condition) -> &'a str {
        match &self.axis {
            Axis::Command => Some(condition.template.as_str()),
            Axis::Case => condition.case.as_deref(),
            Axis::Parameter(name) => condition.parameter(name),
            Axis::All | Axis::None => None,
        }
        .unwrap_or(&condition.name)
    }

    /// The name of the problem that a condition solves. Conditions with one dataset must give one
    /// digest. It is the group's label, except where the axis itself changes the problem: a case,
    /// or a number such as a size.
    pub fn dataset(&self, condition: &Condition) -> String {
        let is_rival = |name: &str, value: &str| {
            self.axis.is_parameter(name) && (self.rival_numbers || numeric(value).is_none())
        };
        let parameters = self
            .placing(condition)
            .filter(|(name, value)| !is_rival(name, value) && !matches!(Role::of(name), Role::Resource(_)))
            .map(|(name, value)| format!("{name}={value}"));
        // Where each command has backends of its own, it is an operation. Commands change fastest.
        let operation = condition.parameters.iter().any(|(name, value)| is_rival(name, value))
            && self.conditions.iter().take(2).any(|other| other.template != condition.template);
        let operation = operation.then(|| condition.template.clone());
        operation.into_iter().chain(parameters).chain(condition.case.clone()).collect::<Vec<_>>().join(" ")
    }

    /// The parameters and case that are not on the axis.
    fn shared(&self, condition: &Condition) -> Vec<String> {
        let parameters = self
            .placing(condition)
            .filter(|(name, _)| self.axis != Axis::All && !self.axis.is_parameter(name))
            .map(|(name, value)| format!("{name}={value}"));
        parameters.chain(condition.case.clone().filter(|_| self.axis != Axis::Case)).collect()
    }
}
