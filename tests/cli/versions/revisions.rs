//! Each side of `--revisions` runs what was built from its own sources.

use crate::campaigns::assert_near;
use crate::desk::{Desk, Ran};

/// A program that reports the time in `cost.h`.
const MAIN: &str = r#"#include <stdio.h>
#include <stdlib.h>
#include "cost.h"
int main(void) { dprintf(atoi(getenv("BENCHDRIVE_FD")), "%d\n", COST); }
"#;
const GATE: &str = "benchdrive -k 6 --fail-above 3 --json - --revisions HEAD,.";
/// A command that reports the time in a file.
const REPORT: &str = r#"-S 'cat cost >&$BENCHDRIVE_FD'"#;

/// Runs a script in the folder `repo`, with a git that needs no settings.
fn in_repo(desk: &Desk, script: &str) -> Ran {
    desk.write("gitconfig", "[user]\nname = t\nemail = t@example.org\n[protocol]\nallow = always\n");
    desk.shell(&format!(
        "export DESK=$PWD GIT_CONFIG_GLOBAL=$PWD/gitconfig; unset CARGO_TARGET_DIR; mkdir -p repo; cd repo
        commit() {{ git init -q; git add -A; git commit -qm next; }}\n{script}"
    ))
}

/// A committed C project whose program takes 1 s.
fn project() -> Desk {
    let desk = Desk::new();
    desk.write("repo/main.c", MAIN).write("repo/cost.h", "#define COST 1\n");
    desk.write("repo/Makefile", "main: main.o\nmain.o: main.c cost.h\n");
    in_repo(&desk, "commit").exits(0);
    desk
}

const SLOW_DOWN: &str = "echo '#define COST 20' >cost.h";

/// Runs a gate, which must find this ratio and leave every file of the repository as it was.
#[track_caller]
fn assert_ratio(desk: &Desk, command: &str, ratio: f64) {
    let state = || desk.shell("find repo -printf '%p %s %C@\n' | sort; ls tmp").exits(0).out;
    let before = state();
    assert_near(&in_repo(desk, command).exits(3).json()["comparisons"][0]["ratio"], ratio);
    assert_eq!(state(), before);
}

#[test]
fn a_stale_product_does_not_stand_in_for_a_build() {
    let desk = project();
    in_repo(&desk, &format!("make -s; {SLOW_DOWN}; touch -d tomorrow main main.o")).exits(0);
    for build in ["make", "test -e main || cc main.c -o main"] {
        assert_ratio(&desk, &format!("{GATE} --build '{build}' ./main"), 20.0);
    }
    let reversed = format!("{} --build 'test -e main || make' ./main", GATE.replace("HEAD,.", ".,HEAD"));
    assert_near(&in_repo(&desk, &reversed).exits(0).json()["comparisons"][0]["ratio"], 0.05);
}

#[test]
fn a_stale_product_of_a_new_source_is_built_again() {
    let desk = project();
    desk.write("repo/new.c", MAIN).write("repo/Makefile", "main: new.o\n\tcc new.o -o main\n");
    // This makefile does not know that new.o depends on cost.h.
    in_repo(&desk, &format!("make -s; {SLOW_DOWN}")).exits(0);
    assert_ratio(&desk, &format!("{GATE} --build make ./main"), 20.0);
}

#[test]
fn a_file_that_every_build_writes_is_refused() {
    let desk = project();
    desk.script("repo/wrapper", "exec $DESK/bin/main");
    in_repo(&desk, &format!("commit; mkdir ../bin; {SLOW_DOWN}")).exits(0);
    let install = "make && cp main $DESK/bin";
    for (build, command) in [
        (install, "$DESK/bin/main"),
        (install, "main"),
        (install, "'env main'"),
        (install, "-S '$DESK/bin/main | cat'"),
        (install, "./wrapper"),
        ("make && cp main $DESK/bin && ln -s $DESK/bin/main link", "./link"),
        ("make && ln -sf $PWD/main $DESK/bin", "main"),
        ("make && { test -e $DESK/bin/main || cp main $DESK/bin; }", "main"),
    ] {
        let script = format!("rm -f ../bin/main; PATH=$DESK/bin:$PATH; {GATE} --build '{build}' {command}");
        in_repo(&desk, &script).exits(2).says("bin/main, which the revisions").says("relative path");
    }
}

#[test]
fn an_installed_library_or_python_package_is_refused() {
    let desk = project();
    desk.write("repo/empty.c", "");
    in_repo(&desk, &format!("commit; {SLOW_DOWN}")).exits(0);
    let build =
        "cc -shared -fPIC main.c -o $DESK/libmain.so && cc empty.c -L$DESK -lmain -Wl,-rpath,$DESK -o main";
    in_repo(&desk, &format!("{GATE} --build '{build}' ./main")).exits(2).says("libmain.so, which");
    let build = "cd $PYTHONPATH && rm -rf package && mkdir package";
    let python = "export PYTHONPATH=$DESK/site-packages; mkdir $PYTHONPATH";
    in_repo(&desk, &format!("{python}; {GATE} --build '{build}' 'python3 -c \"import package\"'"))
        .exits(2)
        .says("site-packages, which");
}

#[test]
fn data_that_every_build_makes_alike_may_be_shared() {
    let desk = project();
    in_repo(&desk, SLOW_DOWN).exits(0);
    assert_ratio(&desk, &format!("{GATE} --build 'make; seq 9 >$DESK/data' \"./main $DESK/data\""), 20.0);
    in_repo(&desk, &format!("{GATE} --build 'make; cp cost.h $DESK/data' \"./main $DESK/data\"")).exits(2);
}

#[test]
fn the_working_trees_own_binary_is_refused() {
    let desk = project();
    in_repo(&desk, &format!("make -s; {SLOW_DOWN}")).exits(0);
    for command in ["$PWD/main", "main"] {
        let script = format!("PATH=$PWD:$PATH; {GATE} --build make {command}");
        in_repo(&desk, &script).exits(2).says("Write ./main instead");
    }
}

#[test]
fn each_side_gets_a_cargo_target_folder_of_its_own() {
    let desk = Desk::new();
    desk.write("repo/Cargo.toml", "[package]\nname = 'p'\nedition = '2021'\n[workspace]\n");
    desk.write("repo/src/main.rs", r#"fn main() { print!(include_str!("../cost")) }"#);
    in_repo(&desk, "echo 1 >cost; commit; echo 20 >cost").exits(0);
    let gate = format!("{GATE} --build 'cargo build --offline'");
    let run = "-S 'cargo run -q --offline >&$BENCHDRIVE_FD'";
    let shared = "CARGO_TARGET_DIR=$DESK/shared";
    assert_ratio(&desk, &format!("{shared} {gate} {run}"), 20.0);
    in_repo(&desk, &format!("{shared} {gate} $DESK/shared/debug/p")).exits(2).says("Write ./target/debug/p");
    desk.write(".cargo/config.toml", "build.target-dir = 'shared'");
    assert_ratio(&desk, &format!("{gate} {run}"), 20.0);
    assert!(!desk.path("shared").exists());
}

#[test]
fn submodules_are_measured_as_they_stand() {
    let desk = Desk::new();
    let history = "mkdir ../inner ../outer; (cd ../inner; echo 1 >cost; commit)
        (cd ../outer; git init -q; git submodule -q add ../inner inner; commit)
        git init -q; git submodule -q add ../outer outer; commit; git submodule -q update --init --recursive";
    in_repo(&desk, history).exits(0);
    let builds =
        ["cp outer/inner/cost .", "git submodule update --init --recursive && cp outer/inner/cost ."];
    for (change, ratio) in [
        ("echo 2 >outer/inner/cost", 2.0),
        ("cd outer/inner; echo 3 >cost; commit", 3.0),
        ("cd outer; commit", 3.0),
        ("git add outer; echo 4 >outer/inner/cost", 4.0),
    ] {
        in_repo(&desk, change).exits(0);
        for build in builds {
            assert_ratio(&desk, &format!("{GATE} --build '{build}' {REPORT}"), ratio);
        }
    }
    // The old revision finds its submodule although the folder now has another name.
    in_repo(&desk, "git mv outer moved; rm -rf ../inner ../outer").exits(0);
    assert_ratio(&desk, &format!("{GATE} --build 'cp */inner/cost .' {REPORT}"), 4.0);
}

#[test]
fn a_submodule_is_found_under_a_new_name_and_never_left_out_of_one_side() {
    let desk = Desk::new();
    let history = "mkdir ../part; (cd ../part; echo 1 >cost; commit)
        git init -q; git submodule -q add ../part old; commit; (cd ../part; echo 6 >cost; commit)
        git rm -q old; rm -rf .git/modules; git submodule -q add ../part new";
    in_repo(&desk, history).exits(0);
    assert_ratio(&desk, &format!("{GATE} --build 'cp */cost .' {REPORT}"), 6.0);

    in_repo(&desk, "commit; rm -rf new; git clone -q ../part new; (cd ../part; echo 7 >cost; commit)")
        .exits(0);
    in_repo(
        &desk,
        "git update-index --cacheinfo 160000,$(git -C ../part rev-parse HEAD),new; git commit -qm on",
    )
    .exits(0);
    in_repo(&desk, &format!("{GATE} true"))
        .exits(2)
        .says("a commit of the submodule new that you have not fetched");
}

#[test]
fn every_kind_of_change_to_the_working_tree_is_copied() {
    for change in [
        "git update-index --assume-unchanged a/cost; echo 5 >a/cost",
        "git update-index --skip-worktree a/cost; echo 5 >a/cost",
        "rm -r a; mkdir -p ../elsewhere; echo 5 >../elsewhere/cost; ln -s $DESK/elsewhere a",
        "rm -r a file; mkdir file; echo 5 >file/cost",
        "rm -r a; mkdir clone; cd clone; echo 4 >cost; commit; echo 5 >cost",
    ] {
        let desk = Desk::new();
        in_repo(&desk, &format!("mkdir a; echo 1 >a/cost; : >file; commit; {change}")).exits(0);
        assert_ratio(&desk, &format!("{GATE} --build 'cat */cost >cost' {REPORT}"), 5.0);
    }
}

#[test]
fn a_temporary_folder_in_the_working_tree_is_not_copied_into_itself() {
    let desk = project();
    in_repo(&desk, &format!("{SLOW_DOWN}; TMPDIR=$PWD {GATE} --build make ./main")).exits(3);
}

#[test]
fn identical_executables_become_one_file() {
    let desk = project();
    let files = || {
        let command = "-S 'stat -c %i main >>$DESK/inodes'";
        let script = format!(": >../inodes; benchdrive -k 2 --revisions HEAD,. --build make {command} >&2");
        in_repo(&desk, &format!("{script}; sort -u ../inodes")).exits(0).out.lines().count()
    };
    assert_eq!(files(), 1);
    in_repo(&desk, SLOW_DOWN).exits(0);
    assert_eq!(files(), 2);
}

#[test]
fn modules_of_the_working_tree_are_refused() {
    let desk = Desk::new();
    desk.write("repo/src/pkg/__init__.py", "COST = 1");
    let report = "import os, pkg; os.write(int(os.environ['BENCHDRIVE_FD']), b'%d\\n' % pkg.COST)";
    desk.write("repo/bench/b.py", report);
    in_repo(&desk, "commit; echo 'COST = 20' >src/pkg/__init__.py; python3 -m venv --without-pip ../venv")
        .exits(0);
    for name in ["PYTHONPATH", "NODE_PATH", "PERL5LIB", "RUBYLIB", "CLASSPATH"] {
        for line in [format!("{name}=/none:$PWD/src {GATE}"), format!("{GATE} --env {name}=$PWD/src")] {
            in_repo(&desk, &format!("{line} true")).exits(2).says(&format!("--env {name}=./src:"));
        }
    }
    let finder = "import sys, importlib.machinery as m; sys.meta_path.append(type('F', (), {'find_spec': \
                  lambda name, *_, find=m.PathFinder.find_spec: find(name, ['$PWD/src'])}))";
    for install in ["$PWD/src", finder] {
        in_repo(
            &desk,
            &format!(
                "cd ../venv/lib/*/site-packages; to=$PWD; cd $DESK/repo; echo \"{install}\" >$to/pkg.pth"
            ),
        )
        .exits(0);
        let gate = format!("{GATE} \"$DESK/venv/bin/python bench/b.py\"");
        in_repo(&desk, &gate).exits(2).says("--env PYTHONPATH=./src:");
        assert_ratio(&desk, &format!("{gate} --env PYTHONPATH=./src"), 20.0);
    }
}
