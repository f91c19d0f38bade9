//! The programs in docs/kernels.md compile and run as they are printed.

use crate::program::{Language, Program, read};

#[test]
fn the_manuals_kernels_run_and_the_first_ones_are_short() {
    let page = read("../docs/kernels.md");
    let fences = [
        ("rust", Language::Rust),
        ("c", Language::C),
        ("c", Language::Cpp),
        ("cpp", Language::Cpp),
        ("python", Language::Python),
    ];
    for (fence, language) in fences {
        let opening = format!("```{fence}\n");
        let sources: Vec<_> =
            page.split(&opening).skip(1).map(|rest| rest.split_once("```").unwrap().0).collect();
        assert!(sources[0].lines().count() < 10, "the first kernel in {fence} is too long");
        for source in sources {
            let output = Program::build(language, source).alone("");
            let summary = String::from_utf8_lossy(&output.stdout);
            assert!(output.status.success() && summary.contains(" per iteration"), "{source}\n{output:?}");
        }
    }
}
