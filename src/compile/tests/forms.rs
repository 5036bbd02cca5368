//! The compiler can do without any rows of the table of forms.

use crate::choice::Choice;
use crate::compile::{Level, Options, compile};
use crate::isa::{Form, Forms, forms_by_group};
use crate::testing::{bundled_files, samples};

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
