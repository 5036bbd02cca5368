//! Takes hand-written rules out, and sees them found again.

use indicatif::ProgressBar;

use super::{Discovery, Harvest, Search, Subject};
use crate::compile::{self, Level, Options};
use crate::egraph::RuleSet;
use crate::egraph::check::{Checker, Proof, Solver};
use crate::ir::Shader;
use crate::read;

/// A rule, and two shaders that need it. The search sees only the first, so its constants must not be in the rule.
/// Each computes `%9` from the inputs `%0` to `%2`.
const LESSONS: [(&str, [&str; 2]); 8] = [
    ("neg-neg", ["%3 = fneg %0; %4 = fneg %3; %9 = fmul %4, %1", "%3 = fneg %0; %4 = fneg %3; %9 = frcp %4"]),
    ("not-not", ["%3 = not %0; %4 = not %3; %9 = imul %4, %1", "%3 = not %0; %4 = not %3; %9 = frcp %4"]),
    ("multiply-add", ["%3 = imul %0, %1; %9 = iadd %3, %2", "%3 = imul %0, %0; %9 = iadd %1, %3"]),
    (
        "clamp-unit",
        [
            "%3 = const 0; %4 = const 1.0; %5 = max.f32 %0, %3; %9 = min.f32 %5, %4",
            "%3 = const 0; %4 = const 1.0; %5 = fmul %0, %1; %6 = max.f32 %5, %3; %9 = min.f32 %6, %4",
        ],
    ),
    (
        "add-constants",
        [
            "%3 = const 3; %4 = const 10; %5 = iadd %0, %3; %9 = iadd %5, %4",
            "%3 = const 20; %4 = const 5; %5 = iadd %0, %3; %9 = iadd %5, %4",
        ],
    ),
    (
        "shr-twice",
        [
            "%3 = const 3; %4 = const 10; %5 = shr %0, %3; %9 = shr %5, %4",
            "%3 = const 20; %4 = const 5; %5 = shr %0, %3; %9 = shr %5, %4",
        ],
    ),
    (
        "sat-unit",
        [
            "%3 = fmul %0, %1; %4 = fsat %3; %9 = fsat %4",
            "%3 = fsat %0; %4 = const 0.5; %5 = select %1, %3, %4; %9 = fsat %5",
        ],
    ),
    (
        "subtract-if-it-fits",
        [
            "%3 = ge.u32 %0, %1; %4 = ineg %1; %5 = iadd %0, %4; %9 = select %3, %5, %0",
            "%6 = popcount %2; %3 = ge.u32 %6, %0; %4 = ineg %0; %5 = iadd %6, %4; %9 = select %3, %5, %6",
        ],
    ),
];

fn shader(code: &str) -> Shader {
    let inputs = "%0 = input vi0; %1 = input vi1; %2 = input vi2";
    let text = format!("rogueopt-ir 1\nstage vertex\n{inputs}\n{code}\noutput 0, %9\n");
    let entries = read::read(&text, read::Options { core: Default::default(), rounded_floats: false });
    entries.unwrap().remove(0).shader.unwrap()
}

fn without(rules: &[&str]) -> Options {
    let names: Vec<String> = rules.iter().map(|&name| name.into()).collect();
    Options { level: Level::O1, rules: RuleSet::configured(None, &names).unwrap().0, ..Options::default() }
}

fn discover(shaders: &[Shader], options: &Options, solver: Option<Solver>) -> Discovery {
    let subject =
        |shader| Subject { shader, options: options.clone(), harvest: Harvest::of(shader, options).unwrap() };
    let subjects: Vec<_> = shaders.iter().map(subject).collect();
    Search { options, effort: 1, solver, progress: &ProgressBar::hidden() }.run(&subjects).unwrap()
}

/// Groups and bytes, of code that has passed its check.
fn size(shader: &Shader, options: &Options) -> (usize, usize) {
    let compiled = compile::compile(shader, options).unwrap();
    (compiled.groups.len(), compiled.binary.len())
}

fn relearn(solver: Option<Solver>) {
    for (name, codes) in LESSONS {
        let (shaders, mut options) = (codes.map(shader), without(&[name]));
        let before = shaders.each_ref().map(|shader| size(shader, &options));
        let file = discover(&shaders[..1], &options, solver).rule_file();
        let found = RuleSet::parse("found.rules", &file).unwrap();
        for (rule, proof) in (Checker { solver, ..Checker::TESTS_ONLY }).judge_all(&found).unwrap() {
            assert_eq!(proof, if solver.is_some() { Proof::Proved } else { Proof::Unknown }, "{}", rule.text);
        }
        std::sync::Arc::make_mut(&mut options.rules).extend(found).unwrap();
        for (shader, before) in shaders.iter().zip(before) {
            let (by_hand, now) = (size(shader, &without(&[])), size(shader, &options));
            assert!(by_hand < before, "a shader does not need {name}");
            assert!(now <= by_hand, "{name} gives {by_hand:?}, and this {now:?}:\n{file}");
        }
    }
}

#[test]
fn rules_that_were_taken_out_are_found_again() {
    relearn(None);
}

#[test]
#[ignore = "needs cvc5"]
fn rules_that_were_taken_out_are_proved_again() {
    relearn(Some(Solver::Cvc5));
}

#[test]
fn what_the_known_rules_derive_is_not_found() {
    let discovery = discover(&LESSONS.map(|(_, [code, _])| shader(code)), &without(&[]), None);
    assert!(discovery.searched > 0);
    assert!(discovery.rules.is_empty(), "{}", discovery.rule_file());
}

#[test]
fn savings_are_those_of_the_real_code_and_the_file_does_not_depend_on_the_threads() {
    let shaders = [LESSONS[2].1[0], LESSONS[2].1[1], LESSONS[5].1[0]].map(shader);
    let options = without(&["multiply-add", "shr-twice"]);
    let with_threads = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| discover(&shaders, &options, None))
    };
    let (one, many) = (with_threads(1), with_threads(4));
    assert_eq!(one.rule_file(), many.rule_file());

    let groups = |options: &Options| shaders.iter().map(|shader| size(shader, options).0 as i64).sum::<i64>();
    assert_eq!(one.saving.groups, groups(&options) - groups(&without(&[])));
    let shaders_helped: Vec<usize> = one.rules.iter().map(|(_, saving)| saving.shaders).collect();
    assert_eq!(shaders_helped, [2, 1], "{}", one.rule_file());
}
