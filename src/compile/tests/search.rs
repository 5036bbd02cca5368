//! What `-O3` and the lower bound claim, held against the code itself.

use quickcheck::Gen;

use crate::choice::Choice;
use crate::compile::{Compiled, Level, Objective, Options, compile};
use crate::egraph::check::Draw;
use crate::isa::{Census, Forms};
use crate::testing;

fn at_o3(text: &str) -> Compiled {
    compile(&testing::shader(text), &Options { level: Level::O3, ..Options::default() }).unwrap()
}

#[test]
fn a_chain_may_have_more_ops_than_the_region_has_groups() {
    let compiled = at_o3(
        "rogueopt-ir 1
         stage vertex
         %s0 = fmul vi0, vi1
         %m0 = max.f32 %s0, vi2
         %s1 = fmul %m0, vi1
         %m1 = max.f32 %s1, vi2
         %s2 = fmul %m1, vi1
         %m2 = max.f32 %s2, vi2
         %s3 = fmul %m2, vi1
         %x = max.f32 %s3, vi2
         %v0 = iadd %x, 255
         %v1 = iadd %x, 100
         %v2 = fmad %v1, %x, %v1
         output 0, %v2
         output 1, %v0",
    );
    let [region] = &compiled.regions[..] else { panic!("{:?}", compiled.regions) };
    assert_eq!((compiled.groups.len(), region.groups, region.proved), (7, 7, true));
}

#[test]
fn the_bound_is_for_the_ops_that_the_search_chose() {
    let compiled = at_o3(
        "rogueopt-ir 1
         stage vertex
         %s0 = fmul vi0, vi1
         %x = max.f32 %s0, vi2
         %v0 = ffloor %x
         %v1 = and %v0, 100
         %v2 = iadd %v1, 255
         %v3 = max.f32 sh2, 2.0
         %v4 = fmad sh2, 5.0, %v0
         output 0, %v4
         output 1, %v1",
    );
    assert_eq!((Census::of(&compiled.groups).cycles, compiled.bound), (4, 4));
}

/// Small shaders often meet their bound, so that one cycle too many shows.
#[test]
fn no_result_beats_its_bound_and_o3_loses_nothing() {
    let (mut results, mut tight) = (0, 0);
    for seed in testing::fuzz_seeds(100) {
        let (shader, mut random) = (testing::small_shader(seed), Gen::from_size_and_seed(0, !seed));
        let forms = random.pick(&[Forms::documented(), Forms::documented(), Forms::attested()]);
        let options = Options { forms, objective: random.pick(Objective::ALL), ..Options::default() };
        let [.., before, after] = [Level::O0, Level::O1, Level::O2, Level::O3].map(|level| {
            let compiled =
                compile(&shader, &Options { level, verify: level == Level::O3, ..options.clone() })
                    .unwrap_or_else(|error| panic!("seed {seed}: {error}\n{shader}"));
            let census = Census::of(&compiled.groups);
            assert!(compiled.bound <= census.cycles, "seed {seed} beats its bound at {level:?}:\n{shader}");
            (results, tight) = (results + 1, tight + u32::from(compiled.bound == census.cycles));
            [census.bytes, census.groups, census.cycles, compiled.temps]
        });
        assert!(after.iter().zip(before).all(|(&after, before)| after <= before), "seed {seed}");
    }
    assert!(4 * tight > results, "only {tight} of {results} results meet their bound");
}
