use std::collections::BTreeSet;

use rayon::iter::{IntoParallelRefIterator, ParallelIterator};

use super::cause::MESA_HAS;
use super::surplus::Surplus;
use super::{Attribution, Cause, HOIST, Ledger, Saving, Share, Subject};
use crate::choice::Choice;
use crate::compile::{Level, Options, compile};
use crate::egraph::RuleSet;
use crate::explain::Code;
use crate::isa::Form;
use crate::pass::{Pass, Passes};
use crate::testing::{self, Sample};

fn bundled(name: &str) -> Vec<Sample> {
    testing::samples(format!("{}/bench/shaders/{name}.log", env!("CARGO_MANIFEST_DIR")).as_ref())
}

fn greedy() -> Options {
    Options { level: Level::O1, verify: false, ..Options::default() }
}

fn attribute(samples: &[Sample], options: &Options) -> Attribution {
    let causes = Cause::in_order(options);
    let ledger = |Sample { name, shader, mesa, .. }: &Sample| {
        let subject =
            Subject { name, shader, origins: None, mesa: Code::of_mesa(mesa.as_ref(), None).unwrap() };
        Ledger::new(subject, &compile(shader, options).unwrap(), options, &causes)
    };
    Attribution::new(samples.par_iter().map(ledger).collect(), &causes, options.objective)
}

fn share<'a>(attribution: &'a Attribution, name: &str) -> Option<&'a Share> {
    attribution.causes.iter().find(|share| share.name == name)
}

#[test]
fn no_two_kinds_of_cause_share_a_name() {
    let rules: BTreeSet<String> = RuleSet::shipped().names().into_iter().map(|name| name.text).collect();
    let others = Pass::ALL.iter().map(|pass| pass.name()).chain(Form::ALL.iter().map(|form| form.name()));
    let mut names: BTreeSet<&str> = rules.iter().map(String::as_str).collect();
    others.chain([HOIST]).for_each(|name| assert!(names.insert(name), "{name}"));
    for name in MESA_HAS.into_iter().chain(Surplus::ALL.map(Surplus::cause)) {
        assert!(names.contains(name), "{name}");
    }
}

#[test]
fn each_pass_and_form_is_a_cause_unless_mesa_has_it() {
    let causes = Cause::in_order(&Options::default());
    let forms = Options::default().forms.iter().map(Cause::Form);
    for cause in Pass::ALL.iter().copied().map(Cause::Pass).chain(forms) {
        assert_ne!(causes.contains(&cause), MESA_HAS.contains(&cause.name()), "{cause:?}");
    }
}

#[test]
fn the_last_cause_is_credited_with_what_the_result_loses_without_it() {
    let (samples, options) = (bundled("video.frag"), Options { verify: false, ..Options::default() });
    let code = |passes| compile(&samples[0].shader, &Options { passes, ..options.clone() }).unwrap().groups;
    let saving = Saving::between(&code(Passes::ALL.without(Pass::PackingOrders)), &code(Passes::ALL));
    assert!(saving.groups > 0);
    assert_eq!(share(&attribute(&samples, &options), "packing-orders").unwrap().saving, saving);
}

#[test]
fn a_cause_that_is_off_has_no_share_and_little_is_unnamed() {
    let samples = bundled("lighting.frag");
    let all = attribute(&samples, &greedy());
    let fewer = attribute(&samples, &Options { forms: greedy().forms - Form::ShortHeader, ..greedy() });
    assert!(share(&all, "short-header").unwrap().saving.bytes > 50);
    assert!(share(&fewer, "short-header").is_none() && fewer.whole.bytes < all.whole.bytes);
    assert!(10 * all.unnamed.groups.abs() < all.whole.groups, "{:?}", all.unnamed);
    assert!(all.causes.is_sorted_by_key(|share| -share.saving.groups));
}

#[test]
fn an_example_shows_its_cause() {
    let attribution = attribute(&bundled("particles.comp"), &greedy());
    let example = |name| share(&attribution, name).unwrap().example.as_ref().unwrap();
    let count = |groups: &[String], op: &str| groups.iter().filter(|text| text.contains(op)).count();
    for (name, op) in [("multiply-add", "imadd32"), ("merge-loads", "ld."), ("fewer-moves", "= mbyp")] {
        let example = example(name);
        assert!(count(&example.after, op) < count(&example.mesa, op), "{example:#?}");
        assert!(name == "fewer-moves" || count(&example.after, op) > 0, "{example:#?}");
    }
    let paired = example("phase1-arithmetic");
    assert_eq!([&paired.mesa, &paired.after].map(|groups| count(groups, " ; ")), [0, 1], "{paired:#?}");
}

#[test]
fn moves_that_pad_a_samples_coordinates_are_told_from_other_moves() {
    let attribution = attribute(&bundled("video.frag"), &greedy());
    let moves = share(&attribution, "fewer-moves").unwrap();
    assert_eq!(moves.parts.iter().map(|part| part.saving.groups).sum::<i64>(), moves.saving.groups);
    // Each of three samples has two coordinates, in a vector of 16.
    assert_eq!((&*moves.parts[0].name, moves.shaders), ("unread", 1));
    assert!(moves.parts[0].example.as_ref().unwrap().after.iter().any(|group| group.contains("smp.")));
    assert!((42..48).contains(&moves.parts[0].saving.groups), "{:?}", moves.parts[0]);
}

#[test]
fn what_cannot_be_divided_for_want_of_temps_is_not_credited() {
    let credit = |max_temps| {
        let attribution = attribute(&bundled("video.frag"), &Options { max_temps, ..greedy() });
        attribution.causes.iter().filter(|share| share.kind == "form").map(|share| share.saving.groups).max()
    };
    assert!(credit(Some(9)) <= credit(None).map(|groups| 2 * groups));
}

#[test]
#[ignore = "needs the corpus"]
fn a_twentieth_of_the_corpus_saving_at_most_is_unnamed() {
    let samples: Vec<Sample> = testing::corpus(&["bxs-4-64/straight", "bxs-4-64/branching"]).collect();
    let Attribution { whole, unnamed, .. } = attribute(&samples, &greedy());
    println!("{unnamed:?} of {whole:?} is unnamed");
    assert!(20 * unnamed.groups.abs() <= whole.groups && 20 * unnamed.bytes.abs() <= whole.bytes);
}
