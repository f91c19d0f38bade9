//! Any text as a suite: it is refused, or gives a plan within the limits. Nothing is run or read.
#![no_main]

use benchdrive::plan::{self, Error, Layer, MOST_CONDITIONS};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let planned = plan::read_suite("suite.toml".as_ref(), text, Layer::default())
        .and_then(|request| plan::resolve(request, 1, &|_| Err(Error("no such file".into()))));
    if let Ok((plan, _)) = planned {
        assert!((1..=MOST_CONDITIONS).contains(&plan.conditions.len()));
        assert_eq!(
            plan.groups().iter().map(|group| group.members.len()).sum::<usize>(),
            plan.conditions.len()
        );
    }
});
