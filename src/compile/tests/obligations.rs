//! What Mesa's compiler does in passing, and its IR does not state. These look at the code itself, and so do not rest
//! on the check.

use crate::compile::{self, Compiled, Level, Options};
use crate::ir::Shader;
use crate::isa::{Core, Opcode};
use crate::{sim, testing};

const ACQUIRE: &str = include_str!("../../../tests/obligations/acquire-coherent.comp.log");
const ACQUIRE_IMAGE: &str = include_str!("../../../tests/obligations/acquire-nowait-image.comp.log");
const IMAGE_ATOMIC: &str = include_str!("../../../tests/obligations/image-atomic-idf.comp.log");
const ALWAYS_DISCARD: &str = include_str!("../../../tests/obligations/always-discard.frag.log");
const SHORT_ATTRIBUTE: &str = include_str!("../../../tests/obligations/short-attribute.vert.log");

fn at_each_level(shader: &Shader) -> impl Iterator<Item = Compiled> {
    Level::ALL
        .iter()
        .map(|&level| compile::compile(shader, &Options { level, ..Options::default() }).unwrap())
}

/// The shader must make these requests, and wait after each.
#[track_caller]
fn assert_waits_after_each(text: &str, requests: &[Opcode]) {
    let expected: Vec<_> = requests.iter().flat_map(|&request| [request, Opcode::Wdf]).collect();
    for compiled in at_each_level(&testing::shader(text)) {
        let ops = compiled.groups.iter().flat_map(|group| group.ops()).map(|(_, instr)| instr.op);
        assert_eq!(ops.filter(|&op| op.is_request() || op == Opcode::Wdf).collect::<Vec<_>>(), expected);
    }
}

/// A log as Mesa 26.1 gives it: without the binary, and with no mark on a coherent read but in NIR.
fn unmarked(log: &str) -> String {
    let (before_passes, _) = log.split_once("shader ir after passes:").unwrap();
    let sample_access = ", access=coherent|restrict|volatile|readonly|reorderable)";
    before_passes.replace(".bypass", "").replace(sample_access, ")")
}

#[test]
fn mesas_binaries_keep_the_rules() {
    let logs = testing::bundled_files("tests/obligations", "log");
    assert_eq!(logs.len(), 5);
    for sample in logs.iter().flat_map(|log| testing::samples(log)) {
        let verdict = sim::verify(&sample.shader, &sample.mesa.unwrap().binary, &sim::Options::default());
        assert!(verdict.unwrap().conclusive, "{}", sample.name);
    }
}

#[test]
fn coherent_reads_each_have_a_wait() {
    use Opcode::{Ld, Smp, St};
    assert_waits_after_each(ACQUIRE, &[Ld, Ld, St]);
    assert_waits_after_each(&unmarked(ACQUIRE), &[Ld, Ld, St]);
    assert_waits_after_each(ACQUIRE_IMAGE, &[Smp, Ld, St]);
    let image_then_plain_load =
        unmarked(ACQUIRE_IMAGE).replace("access=coherent|restrict,", "access=restrict,");
    assert_waits_after_each(&image_then_plain_load, &[Smp, Ld, St]);
}

#[test]
fn a_load_past_the_cache_is_coherent_whatever_memory_it_names() {
    for memory in ["readonly", "global"] {
        let text = format!(
            "rogueopt-ir 1 \n stage vertex \n %p = pair sh0, sh1 \n %q = offset.u %p, 4
             %a = ld.bypass.{memory} %p \n %b = ld.bypass.{memory} %q \n %c = ld.bypass.{memory} %p
             output 0, %a \n output 1, %b \n output 2, %c"
        );
        assert_waits_after_each(&text, &[Opcode::Ld; 3]);
    }
}

#[test]
fn a_flush_of_an_image_atomic_is_a_load() {
    assert_waits_after_each(IMAGE_ATOMIC, &[Opcode::Atomic, Opcode::Ld, Opcode::Smp]);
}

#[test]
fn the_drivers_fence_between_kernels_keeps_its_samples() {
    let sample = |result| format!("smp.2d.fcnorm.replace.pplod %{result}, drc0, sh4..7, %1, sh8..11, _, 4u");
    let text = format!(
        "stage: MESA_SHADER_COMPUTE \n vec %0, sh0, sh1 \n st32.idf sh2, drc0, 1u, %0, _ \n vec %1, sc0, sc0, sc0 \n {} \n {}",
        sample(2),
        sample(3)
    );
    assert_waits_after_each(&text, &[Opcode::St, Opcode::Idf, Opcode::Smp, Opcode::Smp]);
}

#[test]
fn a_shader_that_always_discards_keeps_its_feedback() {
    assert_waits_after_each(ALWAYS_DISCARD, &[Opcode::Alpha]);
    assert_waits_after_each("rogueopt-ir 1 \n stage fragment \n depthf 0, sh0", &[Opcode::Depthf]);
}

#[test]
fn vertex_inputs_cover_all_that_the_driver_transfers() {
    assert!(at_each_level(&testing::shader(SHORT_ATTRIBUTE)).all(|compiled| compiled.vertex_inputs == 16));
}

/// A compute shader that holds 30 words across a mutex.
fn crowded(header: &str, mutex: u32) -> Shader {
    let words =
        |first: u32| (first..first + 10).map(|word| format!("%{word}")).collect::<Vec<_>>().join(", ");
    let each = |line: &dyn Fn(u32) -> String| [0, 10, 20].map(line).join("\n");
    testing::shader(&format!(
        "rogueopt-ir 1 \n stage compute \n {header} \n %p = pair sh0, sh1 \n {}
         mutex.lock.id={mutex} \n mutex.release.id={mutex} \n {}",
        each(&|first| format!("{} = ld.bypass %p", words(first))),
        each(&|first| format!("st.b32 %p, {}", words(first))),
    ))
}

#[test]
fn a_workgroup_with_a_barrier_keeps_to_its_temps() {
    for &level in Level::ALL {
        let options = Options { core: Core::Axe1_16m, level, ..Options::default() };
        let spilling = Options { spill_info: Some(4), ..options.clone() };
        let compiled = compile::compile(&crowded("workgroup-size 128", 1), &spilling).unwrap();
        assert!(compiled.temps <= 24 && compiled.spill_bytes > 0 && compiled.spill_bytes.is_multiple_of(4));
        for unhindered in [crowded("workgroup-size 128", 0), crowded("workgroup-size 32", 1)] {
            assert_eq!(compile::compile(&unhindered, &spilling).unwrap().spill_bytes, 0);
        }
    }
}

#[test]
fn the_error_for_too_few_temps_advises_only_what_can_help() {
    let refusal = |header, max_temps| {
        let options = Options { core: Core::Axe1_16m, level: Level::O1, max_temps, ..Options::default() };
        let error = compile::compile(&crowded(header, 1), &options).unwrap_err();
        (error.message, error.help.unwrap())
    };
    for max_temps in [None, Some(20), Some(100)] {
        let (message, help) = refusal("workgroup-size 128", max_temps);
        assert!(message.ends_with("a workgroup of 128 lanes with a barrier on axe-1-16m is 24"), "{message}");
        assert_eq!(help, "make the workgroup smaller, or name the driver's spill area with --spill-info");
    }
    assert!(refusal("workgroup-size 32", Some(20)).1.starts_with("allow more with --max-temps"));
    let (message, help) = refusal("", None);
    assert!(message.contains("a workgroup of unknown size") && help.contains("`workgroup_size: X, Y, Z`"));
}

#[test]
fn what_cannot_be_simulated_does_not_fail_its_check() {
    let shader = testing::shader("rogueopt-ir 1 \n stage compute \n %p = pair sh0, sh1 \n st.b16 %p, sh2");
    let error = compile::compile(&shader, &Options::default()).unwrap_err();
    assert!(error.message.starts_with("the result cannot be checked, since what `st."), "{error}");
    assert!(!compile::is_failed_check(&error));
    let unchecked = compile::compile(&shader, &Options { verify: false, ..Options::default() });
    assert_eq!(unchecked.unwrap().verdict, None);
}

#[test]
fn a_form_that_is_not_allowed_is_a_failed_check() {
    let groups = crate::isa::assemble("r0 = shift.rol r1, 3", false).unwrap().groups;
    let error = compile::check_forms(&groups, crate::isa::Forms::NONE).unwrap_err();
    assert!(compile::is_failed_check(&error), "{error}");
}

/// The simulator cannot tell the two results apart.
#[test]
fn an_exact_op_stays_beside_its_twin_of_low_precision() {
    let shader =
        testing::shader("fmul.lp %0, vi0, vi1 \n fmul %1, vi0, vi1 \n uvsw.write %0, 0 \n uvsw.write %1, 1");
    for compiled in at_each_level(&shader) {
        let ops = compiled.groups.iter().flat_map(|group| group.ops()).map(|(_, instr)| instr);
        let products = ops.filter(|instr| instr.op == Opcode::Fmul);
        let mut is_low: Vec<bool> =
            products.map(|instr| instr.has(crate::isa::Field::LowPrecision)).collect();
        is_low.sort_unstable();
        assert_eq!(is_low, [false, true]);
    }
}
