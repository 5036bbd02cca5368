use std::mem::discriminant;

use rustc_hash::FxHashSet;

use super::{generate, shrink, trial};
use crate::choice::Choice;
use crate::compile::Level;
use crate::ir::{Effect, Exit, Kind, Memory, Region, Shader, Stage};
use crate::isa::Core;
use crate::numerics::Op;
use crate::sim::{Dispatch, Options};
use crate::testing;

fn shaders(count: u64) -> impl Iterator<Item = Shader> {
    (0..count)
        .map(|seed| generate(seed, Core::default(), if seed % 16 == 0 { 40 } else { 0 }, Vec::new()).shader)
}

fn kinds(shader: &Shader) -> Vec<Kind> {
    let mut kinds = Vec::new();
    shader.body.for_each_inst(&mut |inst| kinds.push(inst.kind));
    kinds
}

/// The exit of each region, with the region's depth.
fn exits(region: &Region, depth: usize) -> Vec<(Exit, usize)> {
    let inner = region.statements.iter().flat_map(|statement| statement.regions());
    inner.flat_map(|inner| exits(inner, depth + 1)).chain([(region.exit, depth)]).collect()
}

#[test]
fn programs_are_valid_and_end() {
    for shader in shaders(2000) {
        let ran =
            shader.validate().and_then(|()| Dispatch::default().interpret(&shader, &Options::default()));
        assert_eq!(ran, Ok(()), "{shader}");
    }
}

#[test]
fn a_seed_always_gives_the_same_program() {
    assert!(shaders(50).eq(shaders(50)));
}

#[test]
fn programs_cover_the_language() {
    let shaders: Vec<_> = shaders(3000).collect();
    let kinds: FxHashSet<_> = shaders.iter().flat_map(kinds).collect();
    for op in Op::all() {
        let is_alike =
            |kind: &Kind| matches!(kind, Kind::Pure(own) if discriminant(own) == discriminant(&op));
        assert!(kinds.iter().any(is_alike), "{op}");
    }
    let effects: Vec<_> = kinds
        .iter()
        .filter_map(|&kind| if let Kind::Effect(effect) = kind { Some(effect) } else { None })
        .collect();
    assert_eq!(effects.iter().map(discriminant).collect::<FxHashSet<_>>().len(), 24, "kinds of effect");
    for memory in [Memory::ReadOnly, Memory::Scratch, Memory::Global, Memory::Coherent] {
        assert!(effects.iter().any(|effect| matches!(effect, Effect::Load(_, own) if *own == memory)));
    }
    assert!(effects.iter().any(|effect| matches!(effect, Effect::Sample(..)) && effect.is_coherent()));
    assert!(shaders.iter().any(Shader::has_barrier));
    assert!(Stage::ALL.iter().all(|&stage| shaders.iter().any(|shader| shader.stage == stage)));
    for exit in [Exit::Yield, Exit::Break, Exit::Continue] {
        assert!(shaders.iter().any(|shader| exits(&shader.body, 0).contains(&(exit, 4))), "{exit}");
    }
}

#[test]
fn a_failing_program_shrinks_to_its_cause() {
    let fails = |shader: &Shader| kinds(shader).contains(&Kind::Pure(Op::FMad));
    let programs = (0..200).map(|seed| generate(seed, Core::default(), 0, Vec::new()));
    let (mut before, mut after) = (0, 0);
    for program in programs.filter(|program| fails(&program.shader)) {
        before += kinds(&program.shader).len();
        let shrunk = shrink(program, fails);
        assert!(fails(&shrunk) && Dispatch::default().interpret(&shrunk, &Options::default()).is_ok());
        after += kinds(&shrunk).len();
    }
    assert!(after * 4 < before, "from {before} instructions to {after}");
}

#[test]
fn programs_compile_and_verify() {
    // One core for each pair of a rounding mode and an op that interpolates, and the one with few temps.
    let cores = [Core::Bxs4_64, Core::Ge8300, Core::Gx6250, Core::Axe1_16m];
    for seed in testing::fuzz_seeds(20) {
        match trial(seed, &cores, Level::ALL, &crate::egraph::RuleSet::shipped()) {
            Ok(tally) => assert_eq!((tally.compilations, tally.inconclusive), (16, 0), "seed {seed}"),
            Err(failure) => panic!("seed {seed}: {}\n{}", failure.error, failure.shader),
        }
    }
}
