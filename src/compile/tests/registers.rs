//! Shaders that barely fit their temps.

use std::fmt::Write;

use crate::compile::{Compiled, Level, Options, compile};
use crate::ir::Shader;
use crate::isa::Core;
use crate::testing;

const OPTIMIZING: [Level; 3] = [Level::O1, Level::O2, Level::O3];

fn within(shader: &Shader, level: Level, max_temps: u32, spill_info: Option<u16>) -> Option<Compiled> {
    compile(shader, &Options { level, max_temps: Some(max_temps), spill_info, ..Options::default() }).ok()
}

#[test]
fn products_that_the_e_graph_merged_are_computed_again() {
    let mut text = "rogueopt-ir 1\nstage vertex\n%s0 = fadd vi0, sh0\n".to_owned();
    for step in 0..60 {
        _ = writeln!(text, "%a{step} = fmul vi1, sh{}", 1 + step % 30);
        _ = writeln!(text, "%s{} = fmad %s{step}, %s{step}, %a{step}", step + 1);
    }
    let shader = testing::shader(&(text + "output 0, %s60"));
    let groups = |level| within(&shader, level, 2, None).unwrap().groups.len();
    assert!(OPTIMIZING.into_iter().all(|level| 3 * groups(level) < 2 * groups(Level::O0)));
}

#[test]
fn addresses_are_not_kept_from_the_loads_to_the_stores() {
    let mut text = "rogueopt-ir 1\nstage compute\n%base = pair sh0, sh1\n%s0 = const 0\n".to_owned();
    let address = |name: &str, word: u32| {
        format!(
            "%{name}i{word} = iadd vi0, {}\n%{name}o{word} = shl %{name}i{word}, 2
             %{name}{word} = offset.s %base, %{name}o{word}\n",
            8 * word
        )
    };
    for word in 0..43 {
        text += &address("from", word);
        _ = writeln!(text, "%w{word} = ld.global %from{word}\n%s{} = fadd %s{word}, %w{word}", word + 1);
    }
    for word in 0..43 {
        text += &address("to", word);
        _ = writeln!(text, "%x{word} = fmul %w{word}, %s43\nst.b32.global %to{word}, %x{word}");
    }
    let shader = testing::shader(&text);
    let naive = within(&shader, Level::O0, Core::default().max_temps(), None).unwrap();
    let optimized = within(&shader, Level::O2, naive.temps, Some(200)).unwrap();
    assert_eq!(optimized.spill_bytes, 0);
    assert!(4 * optimized.groups.len() < 3 * naive.groups.len(), "{} groups", optimized.groups.len());
}

#[test]
fn no_level_refuses_or_spills_what_the_naive_lowering_fits() {
    let (mut fitted, mut refused) = (0, 0);
    for seed in testing::fuzz_seeds(60) {
        let (shader, spill_info) = (testing::small_shader(seed), (seed % 2 == 0).then_some(100));
        let (temps, level) = (seed as u32 / 2 % 3, OPTIMIZING[seed as usize / 6 % 3]);
        let Some(naive) = within(&shader, Level::O0, temps, spill_info) else {
            refused += 1;
            continue;
        };
        let optimized = within(&shader, level, temps, spill_info).unwrap_or_else(|| panic!("seed {seed}"));
        assert!(optimized.spill_bytes == 0 || naive.spill_bytes > 0, "seed {seed}");
        fitted += 1;
    }
    assert!(fitted > 10 && refused > 10, "{fitted} fitted, {refused} refused");
}

#[test]
fn loaded_words_spill_however_many_vertex_inputs_are_dead() {
    let mut text = "rogueopt-ir 1\nstage vertex\nvertex-inputs 32\n%base = pair sh0, sh1\n".to_owned();
    for word in 0..24 {
        _ = writeln!(text, "%at{word} = offset.u %base, {}\n%w{word} = ld.global %at{word}", 256 * word);
    }
    text += "st.b32.global %base, vi0\n";
    (0..24).for_each(|word| _ = writeln!(text, "output {word}, %w{word}"));
    for level in [Level::O0, Level::O2] {
        assert!(within(&testing::shader(&text), level, 12, Some(200)).unwrap().spill_bytes > 0);
    }
}

#[test]
fn a_wasteful_order_in_the_input_costs_no_tasks() {
    let mut text = "rogueopt-ir 1\nstage compute\n%s0 = const 0\n".to_owned();
    (0..40).for_each(|word| _ = writeln!(text, "%p{word} = fmul vi0, sh{}", 2 + word));
    (0..40).for_each(|word| _ = writeln!(text, "%s{} = fmad %s{word}, %s{word}, %p{word}", word + 1));
    let shader = testing::shader(&(text + "%base = pair sh0, sh1\nst.b32.global %base, %s40"));
    assert!(compile(&shader, &Options::default()).unwrap().temps <= 24);
}
