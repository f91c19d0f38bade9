//! The hooks around a condition's launches, and around each one.

use super::block::Step;
use super::{Campaign, Error};
use crate::launch::{self, Hook, HookRunner};
use crate::record::{Condition, Failure, Launch, Outcome, Output, Phase};
use strum::Display;

#[derive(Clone, Copy, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Setup,
    Prepare,
    Conclude,
    Cleanup,
}

fn script(condition: &Condition, kind: Kind) -> Option<&str> {
    let hooks = &condition.hooks;
    match kind {
        Kind::Setup => &hooks.setup,
        Kind::Prepare => &hooks.prepare,
        Kind::Conclude => &hooks.conclude,
        Kind::Cleanup => &hooks.cleanup,
    }
    .as_deref()
}

impl Campaign<'_, '_> {
    /// Runs `body` between the conditions' setups and cleanups. Once a setup has been begun, its
    /// cleanup runs whatever happens; a second signal ends it.
    pub(super) fn framed(
        &mut self,
        conditions: &[usize],
        block: u32,
        body: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut begun = 0;
        let set_up = conditions.iter().try_for_each(|&condition| {
            begun += 1;
            if script(&self.plan().conditions[condition], Kind::Setup).is_some() {
                // It may have built another executable, or put one earlier on the PATH.
                self.recipes[condition] = None;
            }
            match self.hook_before(condition, Kind::Setup, Step { phase: Phase::Warmup, block })? {
                Some(failure) => self.record(vec![failure]),
                None => Ok(()),
            }
        });
        let mut outcome = set_up.and_then(|()| body(self));
        for &condition in &conditions[..begun] {
            let cleaned = self.hook_after(condition, Kind::Cleanup, None);
            outcome = outcome.and(cleaned);
        }
        outcome
    }

    /// A hook that a launch depends on. If it fails, so has that launch.
    pub(super) fn hook_before(
        &mut self,
        condition: usize,
        kind: Kind,
        step: Step,
    ) -> Result<Option<Launch>, Error> {
        let iteration = matches!(kind, Kind::Prepare).then_some(step);
        Ok(self.hook(condition, kind, iteration)?.map(|failure| Launch {
            outcome: Outcome::Failed(Box::new(Failure {
                reason: format!("was not launched: its {}", failure.reason),
                ..failure
            })),
            ..self.blank_launch(condition, step)
        }))
    }

    /// A hook whose failure leaves the launches before it standing.
    pub(super) fn hook_after(
        &mut self,
        condition: usize,
        kind: Kind,
        step: Option<Step>,
    ) -> Result<(), Error> {
        let Some(failure) = self.hook(condition, kind, step)? else { return Ok(()) };
        let sentence = format!(
            "For {}, the {}\n{}",
            self.plan().conditions[condition].name,
            failure.reason,
            failure.stderr
        );
        self.session().hook_failures.push(sentence.trim_end().into());
        self.tallies[condition].failed = true;
        self.fail()
    }

    fn hook(
        &mut self,
        index: usize,
        kind: Kind,
        step: Option<Step>,
    ) -> Result<Option<Failure>, launch::Error> {
        if script(&self.plan().conditions[index], kind).is_none() {
            return Ok(None);
        }
        match kind {
            Kind::Setup => self.announce("setting up", index),
            Kind::Cleanup => self.announce("cleaning up", index),
            Kind::Prepare | Kind::Conclude => {}
        }
        let iteration = step.map(|step| self.iteration(index, step));
        let plan = &self.evidence.config.plan;
        let condition = &plan.conditions[index];
        let script = script(condition, kind).expect("checked above");
        let variables = condition.env.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let hook = Hook {
            shell: &plan.running.shell,
            script,
            directory: condition.directory.as_ref().unwrap_or(&plan.directory).as_path(),
            env: variables
                .chain(iteration.as_deref().map(|value| (super::process::ITERATION, value)))
                .collect(),
            show_output: condition.output == Output::Inherit,
            as_root: plan.running.as_root,
        };
        let runner = match &self.hooks {
            Some(runner) => runner,
            None => self.hooks.insert(HookRunner::new()?),
        };
        self.rig.seat.go_home();
        let outcome = runner.run(&hook)?;
        self.rig.forget_disturbance();
        Ok(outcome.err().map(|failure| Failure {
            reason: format!("--{kind} hook `{script}` {}", failure.reason),
            ..failure
        }))
    }
}
