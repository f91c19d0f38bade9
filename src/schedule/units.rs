//! Which conditions are launched together.

use crate::record::{Plan, Role, gather};

/// The conditions that are launched together in a block, each baseline first. A unit is a group,
/// joined with those that differ from it only in placement. Where one process prints all its cases,
/// the first of them stands for the rest.
pub fn units(plan: &Plan) -> Vec<Vec<usize>> {
    if plan.running.samples_from_output {
        return vec![families(plan).iter().map(|family| family[0]).collect()];
    }
    let groups = if plan.conditions.iter().any(|condition| condition.placement.is_some()) {
        let mut unplaced = plan.clone();
        for condition in &mut unplaced.conditions {
            condition.parameters.retain(|(name, _)| Role::of(name) != Role::PLACEMENT);
            condition.name =
                format!("{} {:?} {:?}", condition.template, condition.parameters, condition.case);
        }
        unplaced.groups()
    } else {
        plan.groups()
    };
    groups.into_iter().map(|group| group.members).collect()
}

/// The conditions that are cases of one command, in the plan's order.
pub fn families(plan: &Plan) -> Vec<Vec<usize>> {
    let by_command = plan.conditions.iter().enumerate().map(|(at, it)| ((&it.template, &it.parameters), at));
    gather(by_command).into_iter().map(|(_, family)| family).collect()
}
