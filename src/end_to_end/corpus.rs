//! What the compiler promises on real shaders. Ratios are geometric means.

use std::sync::LazyLock;

use rayon::iter::{IntoParallelIterator, IntoParallelRefIterator, ParallelIterator};

use crate::compile::{Compiled, Level, Options, compile};
use crate::hoist::Hoist;
use crate::isa::{Census, decode};
use crate::sim::check_spill_info;
use crate::testing::{self, Sample};

/// A shader, and its result at -O2.
struct Case {
    sample: Sample,
    compiled: Compiled,
    ours: Census,
    mesa: Census,
}

type Cases = LazyLock<Vec<Case>>;

static STRAIGHT: Cases = LazyLock::new(|| cases(testing::corpus(&["bxs-4-64/straight"]), 157));
static BRANCHING: Cases = LazyLock::new(|| cases(testing::corpus(&["bxs-4-64/branching"]), 121));
static OTHER_CORE: Cases = LazyLock::new(|| cases(testing::corpus(&["axe-1-16m"]), 32));
static OLDER: Cases = LazyLock::new(|| cases(testing::corpus(&["rogue-ir"]), 7));
static INTERNAL: Cases = LazyLock::new(|| {
    let logs = testing::corpus_files(&["raw-logs"], "log");
    cases(testing::samples(logs.iter().find(|path| path.ends_with("with-internal.log")).unwrap()), 45)
});

fn cases(samples: impl IntoIterator<Item = Sample>, count: usize) -> Vec<Case> {
    let samples: Vec<Sample> = samples.into_iter().collect();
    assert_eq!(samples.len(), count);
    let case = |sample: Sample| {
        let compiled = checked(&sample, at(Level::O2));
        let mesa = Census::of(&decode(&sample.mesa.as_ref().unwrap().binary).unwrap());
        Case { ours: Census::of(&compiled.groups), mesa, sample, compiled }
    };
    samples.into_par_iter().map(case).collect()
}

fn default_core() -> Vec<&'static Case> {
    STRAIGHT.iter().chain(&*BRANCHING).collect()
}

fn everything() -> Vec<&'static Case> {
    [&STRAIGHT, &BRANCHING, &OTHER_CORE, &INTERNAL, &OLDER].into_iter().flat_map(|logs| logs.iter()).collect()
}

fn at(level: Level) -> Options {
    Options { level, ..Options::default() }
}

/// A result that verifies conclusively, and takes no fewer cycles than its bound.
fn checked(sample: &Sample, options: Options) -> Compiled {
    let name = format!("{} at {:?}", sample.name, options.level);
    let compiled = compile(&sample.shader, &Options { core: sample.core, ..options })
        .unwrap_or_else(|error| panic!("{name}: {error}"));
    assert!(compiled.verdict.unwrap().conclusive, "{name} is inconclusive");
    assert!(compiled.bound <= Census::of(&compiled.groups).cycles, "{name} beats its bound");
    compiled
}

#[track_caller]
fn assert_mean_at_most(what: &str, limit: f64, pairs: impl Iterator<Item = (u32, u32)>) {
    let logs: Vec<f64> = pairs.map(|(above, below)| (f64::from(above) / f64::from(below)).ln()).collect();
    let mean = (logs.iter().sum::<f64>() / logs.len() as f64).exp();
    println!("{what}: {mean:.3}");
    assert!(mean <= limit, "{what}: {mean:.3} is above {limit}");
}

/// Each case gives a figure and its limit.
#[track_caller]
fn assert_each_at_most(what: &str, cases: &[&Case], figures: impl Fn(&Case) -> (u32, u32)) {
    let excess = |case: &&Case| {
        let (figure, limit) = figures(case);
        (figure > limit).then(|| format!("{} has {figure} {what}, over {limit}\n", case.sample.name))
    };
    let excesses: String = cases.iter().filter_map(excess).collect();
    assert!(excesses.is_empty(), "{excesses}");
}

#[test]
#[ignore = "needs the corpus"]
fn every_shader_verifies_naive_and_optimized() {
    everything().par_iter().for_each(|case| _ = checked(&case.sample, at(Level::O0)));
}

#[test]
#[ignore = "needs the corpus"]
fn each_check_reaches_nine_tenths_of_the_groups() {
    assert_each_at_most("percent of its groups unreached", &everything(), |case| {
        // No input can take half of this one. docs/verification.md says why.
        let least = if case.sample.name.contains("ggml-416") { 40 } else { 90 };
        (100 - case.compiled.verdict.unwrap().reach_percent() as u32, 100 - least)
    });
}

#[test]
#[ignore = "needs the corpus"]
fn a_second_run_gives_the_same_bytes() {
    everything().par_iter().for_each(|Case { sample, compiled, .. }| {
        let again = compile(&sample.shader, &Options { core: sample.core, verify: false, ..at(Level::O2) });
        assert!(again.unwrap().binary == compiled.binary, "{}", sample.name);
    });
}

#[test]
#[ignore = "needs the corpus"]
fn each_shader_has_the_figures_of_its_baseline() {
    let row = |Case { sample, ours, compiled, .. }: &Case| {
        format!(
            "{}\t{}\t{}\t{}\t{}\t{}\n",
            sample.core, sample.name, ours.bytes, ours.groups, ours.cycles, compiled.temps
        )
    };
    let rows: String = everything().into_iter().map(row).collect();
    // A gain must be recorded too, or it could be lost again unseen.
    let baseline = include_str!("baseline.tsv");
    rows.lines().filter(|row| !baseline.contains(&format!("{row}\n"))).for_each(|row| println!("now: {row}"));
    testing::assert_page_ends_with("src/end_to_end/baseline.tsv", "cycles\ttemps\n", &rows);
}

#[test]
#[ignore = "needs the corpus"]
fn no_shader_is_larger_or_slower_than_mesas() {
    let cases = default_core();
    assert_each_at_most("groups", &cases, |case| (case.ours.groups, case.mesa.groups));
    assert_each_at_most("cycles", &cases, |case| (case.ours.cycles, case.mesa.cycles));
    assert_each_at_most("bytes", &cases, |case| (case.ours.bytes, case.mesa.bytes));
}

#[test]
#[ignore = "needs the corpus"]
fn at_most_one_shader_in_a_hundred_has_fewer_resident_tasks_than_mesas() {
    let has_fewer = |Case { sample, compiled, .. }: &&Case| {
        let mesas = sample.mesa.as_ref().unwrap().temps.unwrap();
        compiled.resident_tasks < sample.core.resident_tasks(mesas.max(16))
    };
    let worse: Vec<&str> =
        default_core().into_iter().filter(has_fewer).map(|case| &*case.sample.name).collect();
    assert!(100 * worse.len() <= default_core().len(), "{worse:?}");
}

#[test]
#[ignore = "needs the corpus"]
fn each_shader_fits_the_temps_of_its_naive_lowering_without_a_spill() {
    let falls_back = |Case { sample, .. }: &&Case| {
        let naive = compile(&sample.shader, &Options { verify: false, ..at(Level::O0) }).unwrap();
        let spill_info = (200..).find(|&first| check_spill_info(&sample.shader, first).is_ok());
        let tight = checked(sample, Options { max_temps: Some(naive.temps), spill_info, ..at(Level::O1) });
        assert_eq!(tight.spill_bytes, 0, "{}", sample.name);
        tight.fell_back
    };
    let fallbacks = default_core().into_par_iter().filter(falls_back).count();
    println!("{fallbacks} shaders fit only as at -O0");
    assert!(10 * fallbacks <= default_core().len());
}

#[test]
#[ignore = "needs the corpus"]
fn hoisting_leaves_each_lane_far_less_and_never_more() {
    let cases = default_core();
    for (hoist, most_groups) in [(Hoist::Loads, 0.385), (Hoist::All, 0.347)] {
        let hoisted = |case: &&Case| {
            let compiled = checked(&case.sample, Options { hoist, ..at(Level::O2) });
            let (before, after) = (case.ours, Census::of(&compiled.groups));
            let is_no_worse = after.groups <= before.groups && after.cycles <= before.cycles;
            assert!(is_no_worse, "{}: {before:?} becomes {after:?}", case.sample.name);
            // A shader with no temps counts as having one.
            let mesa_temps = case.sample.mesa.as_ref().unwrap().temps.unwrap();
            ((after.groups, case.mesa.groups), (compiled.temps.max(1), mesa_temps.max(1)))
        };
        let (groups, temps): (Vec<_>, Vec<_>) = cases.par_iter().map(hoisted).unzip();
        assert_mean_at_most(&format!("groups with `{hoist}`"), most_groups, groups.into_iter());
        assert_mean_at_most(&format!("temps with `{hoist}`"), 0.555, temps.into_iter());
    }
}

#[test]
#[ignore = "needs the corpus"]
fn code_is_far_smaller_than_the_older_compilers() {
    let bytes = |case: &Case| (case.ours.bytes, case.mesa.bytes);
    assert_each_at_most("bytes", &Vec::from_iter(&*OLDER), bytes);
    assert_mean_at_most("bytes against the older compiler", 0.45, OLDER.iter().map(bytes));
}

#[test]
#[ignore = "needs the corpus"]
fn the_shaders_with_the_most_temps_fit_in_32() {
    let mut cases = default_core();
    cases.sort_by_key(|case| std::cmp::Reverse(case.compiled.temps));
    cases.truncate(20);
    let spills = |Case { sample, .. }: &&Case| {
        let spill_info = (200..).find(|&first| check_spill_info(&sample.shader, first).is_ok());
        let compiled = checked(sample, Options { max_temps: Some(32), spill_info, ..at(Level::O2) });
        assert!(compiled.temps <= 32, "{}", sample.name);
        compiled.spill_bytes > 0
    };
    let spilling = cases.par_iter().copied().filter(spills).count();
    println!("{spilling} of 20 shaders spill");
    assert!(spilling > 0);
}

#[test]
#[ignore = "needs the corpus"]
fn the_exact_search_loses_nothing_and_comes_near_the_bound() {
    let search = |case: &Case| {
        let compiled = checked(&case.sample, at(Level::O3));
        let (before, after) = (case.ours, Census::of(&compiled.groups));
        let is_no_worse =
            after.groups <= before.groups && after.cycles <= before.cycles && after.bytes <= before.bytes;
        assert!(compiled.temps <= case.compiled.temps, "{}", case.sample.name);
        assert!(is_no_worse, "{}: {before:?} becomes {after:?}", case.sample.name);
        compiled
    };
    let results: Vec<Compiled> = STRAIGHT.par_iter().map(search).collect();
    let cycles = results.iter().map(|result| (Census::of(&result.groups).cycles, result.bound));
    assert_mean_at_most("cycles over the bound", 1.15, cycles);

    let regions: Vec<_> = results.iter().flat_map(|result| &result.regions).collect();
    let settled =
        regions.iter().filter(|region| region.proved || region.groups < region.groups_before).count();
    println!("{settled} of {} regions improved or proved", regions.len());
    assert!(settled > 0 && 2 * settled >= regions.len());
}
