//! Shared and coefficient registers past 255. The final check refuses a binary that names one directly, or that
//! copies a sample's state.

use crate::compile::{Compiled, Level, Options, compile};
use crate::isa::{Core, Forms};
use crate::testing::shader;

#[track_caller]
fn compiled(stage: &str, ir: &str, options: &Options) -> Vec<Compiled> {
    let text = format!("stage: MESA_SHADER_{stage}\n{ir}");
    let read = crate::read::Options { core: options.core, ..Default::default() };
    let shader = crate::read::read(&text, read).unwrap().remove(0).shader.unwrap();
    let settings = [(Level::O0, options.forms), (Level::O2, options.forms), (Level::O1, Forms::NONE)];
    let verified = |(level, forms)| {
        let compiled = compile(&shader, &Options { level, forms, ..options.clone() });
        let compiled = compiled.unwrap_or_else(|error| panic!("{level:?}: {error}\n{ir}"));
        assert!(compiled.verdict.unwrap().conclusive, "{ir}");
        compiled
    };
    settings.map(verified).into()
}

#[test]
fn every_kind_of_operand_is_reached() {
    for first in [252, 253, 254, 255, 256, 510, 1000] {
        let [second, last] = [first + 1, first + 3];
        let ir = format!(
            "fmad %0, sh{first}, sh{last}, sh700 \n uvsw.write %0, 0 \n rpt4 uvsw.write sh{first}..{last}, 4
             ld %1, drc0, 1, sh{first}..{second} \n uvsw.write %1, 1
             rpt4 pck.u8888.scale %2, sh{first}..{last} \n uvsw.write %2, 2
             rpt4 mov.offset.src %3, sh{first}..{last}, vi0 \n rpt4 uvsw.write %3, 8"
        );
        compiled("VERTEX", &ir, &Options::default());
        let ir =
            format!("rpt4 mov cf{first}..{last}, sh0..3 \n iadd32.atomic %0, cf{last}, cf{last}, sh300, _");
        compiled("COMPUTE", &ir, &Options::default());
    }
}

#[test]
fn varyings_are_reached() {
    for (core, op, w) in [(Core::Axe1_16m, "fitrp", 260), (Core::default(), "ditrp", 0)] {
        for first in [244, 256, 508] {
            let ir = format!("{op}.pixel %0, drc0, cf{first}, cf{w}, 4 \n rpt4 pck.u8888.scale po0, %0");
            for compiled in compiled("FRAGMENT", &ir, &Options { core, ..Options::default() }) {
                assert!(crate::isa::listing(&compiled.groups).contains("idx0"), "{ir}");
            }
        }
    }
}

#[test]
fn state_is_reached_where_it_is() {
    for (image, sampler) in [(0, 8), (284, 292), (254, 600)] {
        let operands = format!("sh{image}..{}, %1, sh{sampler}..{}, _, 4", image + 3, sampler + 3);
        for sample in [
            format!("smp.2d %2, drc0, {operands}"),
            format!("smp.dynidx.2d %2, drc0, {operands}, %0, sc20, _, _"),
            format!("smp.dynidx.2d %2, drc0, {operands}, %0, sc20, sh31, sc4"),
            format!("smp.wrt.dynidx.2d drc0, {operands}, _, _, %0, sc4 \n mov %2, %1"),
        ] {
            let ir = format!(
                "iadd32 %0, sh30, sc2, _ \n vec %1, sh800, sh33, sh34, sh35, sh36, sh37, sh38, sh39 \n {sample}
                 rpt4 pck.u8888.scale po0, %2"
            );
            compiled("FRAGMENT", &ir, &Options::default());
        }
    }
}

#[test]
fn a_dynamic_index_is_an_element_times_a_stride() {
    let outputs = "uvsw.write %1, 0 \n uvsw.write %2, 1";
    let dynamic = format!("dynidx %1, %2, sh300, sh301, vi0, sc4 \n {outputs}");
    let spelt_out = shader(&format!(
        "stage: MESA_SHADER_VERTEX \n imul32 %0, vi0, sc4, _
         mov.offset.src %1, sh300, %0 \n mov.offset.src %2, sh301, %0 \n {outputs}"
    ));
    for compiled in compiled("VERTEX", &dynamic, &Options::default()) {
        assert!(crate::sim::verify(&spelt_out, &compiled.binary, &Default::default()).unwrap().conclusive);
    }
}

#[test]
fn the_spill_area_is_reached() {
    let sums = (0..24).map(|at| format!("rpt4 mov.offset.src %{at}, sh{}, vi0 \n", 4 * at));
    let stores = (0..24).rev().map(|at| format!("st32 %{at}, drc0, 4, sh100..101, _ \n"));
    let ir: String = sums.chain(["mov sh200, vi0 \n".to_owned()]).chain(stores).collect();
    for info in [254, 9900] {
        let options = Options { max_temps: Some(32), spill_info: Some(info), ..Options::default() };
        assert!(compiled("COMPUTE", &ir, &options).iter().all(|compiled| compiled.spill_bytes > 0));
    }
}

#[test]
fn a_register_that_cannot_exist_is_refused() {
    for reg in ["sh8192", "cf9000"] {
        let shader = shader(&format!("stage: MESA_SHADER_COMPUTE \n mov cf0, {reg}"));
        assert!(compile(&shader, &Options::default()).is_ok());
        let error = compile(&shader, &Options { core: Core::Axe1_16m, ..Options::default() }).unwrap_err();
        assert!(error.message.starts_with(&format!("{reg} cannot exist")), "{error}");
    }
}
