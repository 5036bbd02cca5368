//! The compiler can do without any rows of the table of forms.

use crate::choice::Choice;
use crate::compile::{Level, Options, compile};
use crate::isa::{Form, Forms, forms_by_group};
use crate::testing::{bundled_files, samples, shader};

#[test]
fn the_bundled_shaders_compile_with_mesas_forms_alone() {
    let mut used_by_default = Forms::NONE;
    for sample in bundled_files("bench/shaders", "log").iter().flat_map(|path| samples(path)) {
        let used = |forms| {
            let options = Options { forms, level: Level::O1, ..Options::default() };
            let compiled = compile(&sample.shader, &options).unwrap();
            forms_by_group(&compiled.groups).into_iter().collect::<Forms>()
        };
        assert_eq!(used(Forms::NONE), Forms::NONE, "{}", sample.name);
        used_by_default = used_by_default | used(Forms::documented());
    }
    assert!(used_by_default.iter().count() > Form::ALL.len() / 2, "{used_by_default}");
    assert!(used_by_default.iter().all(|form| form.row().is_emitted), "{used_by_default}");
}

#[test]
fn masks_and_indices_need_no_row_at_any_level() {
    for body in [
        "output 0, sh4000",
        "%x = mask vi0, vi1 \n output 0, %x",
        "%x = merge vi0, vi1, vi2 \n output 0, %x",
        "%x = and vi0, 15 \n %y = copysign %x, vi1 \n output 0, %y",
        "%x = ubfe vi0, vi1, vi2 \n %y = ibfe %x, vi1, vi2 \n %z = bfi %y, vi3, vi1, vi2 \n output 0, %z",
        "%i = and vi0, 15 \n %x = read sh8[%i] \n output 0, %x",
    ] {
        let shader = shader(&format!("rogueopt-ir 1 \n stage vertex \n {body}"));
        for (&level, optional_rules) in Level::ALL.iter().flat_map(|level| [(level, false), (level, true)]) {
            let options = Options { forms: Forms::NONE, level, optional_rules, ..Options::default() };
            let compiled = compile(&shader, &options).unwrap_or_else(|error| panic!("{body}: {error}"));
            assert!(forms_by_group(&compiled.groups).into_iter().all(Forms::is_empty), "{body}");
        }
    }
}
