//! Shapes that random programs reach and real shaders seldom do.

use crate::compile::{self, Level, Options};
use crate::isa::Forms;
use crate::testing;

#[track_caller]
fn assert_verifies(text: &str, options: &Options) {
    let shader = testing::shader(&format!("rogueopt-ir 1\n{text}"));
    for &level in Level::ALL {
        let compiled = compile::compile(&shader, &Options { level, ..options.clone() });
        assert!(compiled.unwrap().verdict.unwrap().conclusive, "{level:?}");
    }
}

fn attested() -> Options {
    Options { forms: Forms::attested(), ..Options::default() }
}

#[test]
fn fsinc_stays_for_its_predicate_alone() {
    assert_verifies("stage vertex\n%0 = input sh0\n%1 = fsinc.p %0\noutput 0, %1", &Options::default());
}

#[test]
fn a_rotation_has_an_attested_form() {
    assert_verifies(
        "stage vertex\n%0 = input sh0\n%1 = input sh1\n%2 = rol %0, %1\noutput 0, %2",
        &attested(),
    );
}

#[test]
fn workgroup_atomics_on_uniforms_have_an_attested_form() {
    let text = "stage compute
                workgroup-size 4
                %0 = input sh0
                %1 = shared.add cf4, %0
                %2 = shared.cmpxchg cf5, %0, %0
                %3 = shared.umin cf6, %0
                write cf7, %1";
    assert_verifies(text, &attested());
}

#[test]
fn the_words_of_a_load_can_be_spilled() {
    let mut text = "stage vertex\n%100 = input sh0\n%101 = input sh1\n%102 = pair %100, %101\n".to_owned();
    for first in [0, 8, 16, 24] {
        let words: Vec<_> = (first..first + 8).map(|at| format!("%{at}")).collect();
        text += &format!("{} = ld.global %102\nst.b32.global %102, %100\n", words.join(", "));
    }
    text.extend((0..32).map(|at| format!("%{0} = fmul %{at}, %31\noutput {at}, %{0}\n", 200 + at)));
    assert_verifies(&text, &Options { max_temps: Some(16), spill_info: Some(8), ..Options::default() });
}

#[test]
fn code_that_no_lane_reaches_is_not_hoisted() {
    let text = "stage vertex
                %0 = input sh0
                %1 = input sh1
                loop %2 = %0 {
                  if %1 {
                    break
                  } else {
                    break
                  }
                  %3 = reverse %2
                  loop {
                    %4 = popcount %2
                    output 0, %4
                    if %0 {
                      break
                    }
                    continue
                  }
                  continue %3
                }";
    assert_verifies(text, &Options::default());
}

#[test]
fn a_break_leaves_more_masks_than_the_constant_bank_counts() {
    const DEPTH: usize = 40;
    let opening: String = (0..DEPTH).map(|at| format!("%c{at} = gt.u32 %x, {at}\nif %c{at} {{\n")).collect();
    let closing: String = (0..DEPTH).map(|at| format!("}}\noutput {at}, %x\n")).collect();
    let text = format!(
        "stage vertex
         %first = and vi0, 63
         %last = loop %x = %first {{
           {opening} break %x
           {closing} %next = iadd %x, 9
           continue %next
         }}
         output {DEPTH}, %last"
    );
    assert_verifies(&text, &Options::default());
}

#[test]
fn a_loop_may_rotate_its_parameters() {
    let text = "stage vertex
                %x, %y, %z = loop %a = vi0, %b = vi1, %c = vi2, %left = vi3 {
                  %next = shr %left, 4
                  if %next {
                    continue %b, %c, %a, %next
                  }
                  break %c, %a, %b
                }
                output 0, %x
                output 1, %y
                output 2, %z";
    assert_verifies(text, &Options::default());
}

#[test]
fn a_shader_far_past_the_temps_is_refused_or_spilled() {
    const WORDS: usize = 520;
    let mut text = "stage vertex\n%base = pair sh0, sh1\n%sum0 = input sh2\n".to_owned();
    // Each word is loaded by way of the one before, and they are read in the opposite order.
    let load =
        |at: usize| format!("%at{at} = offset.u %base, %sum{at}\n%sum{} = ld.global %at{at}\n", at + 1);
    text.extend((0..WORDS).map(load));
    text += &format!("%back{WORDS} = popcount %sum{WORDS}\n");
    text.extend((0..WORDS).rev().map(|at| format!("%back{at} = imad %back{}, sh3, %sum{at}\n", at + 1)));
    text += "output 0, %back0";
    let shader = testing::shader(&format!("rogueopt-ir 1\n{text}"));
    let options = Options { level: Level::O1, ..Options::default() };
    let error = compile::compile(&shader, &options).unwrap_err();
    assert!(
        error.message.starts_with("the shader needs 5") && error.message.ends_with("and may use 248"),
        "{error}"
    );
    let spilled = compile::compile(&shader, &Options { spill_info: Some(8), ..options }).unwrap();
    assert!(spilled.verdict.unwrap().conclusive && spilled.spill_bytes >= 4 * (WORDS as u32 - 248));
}

#[test]
fn a_test_of_an_upper_element_compiles_with_attested_forms() {
    let text = "stage vertex
                %differ = ne.s16.e1 2.0, sh0
                if %differ {
                  output 0, vi0
                }
                output 1, %differ";
    assert_verifies(text, &attested());
}
