use std::time::Duration;

use quickcheck::{Arbitrary, Gen};
use spirv::StorageClass;

use super::interface::{Scalar, Slot};
use super::*;

const SPIRV: &[u8] = include_bytes!("../selftest/shaders/spirv/derivatives.frag.spv");

fn settings() -> Settings {
    Settings {
        core: Core::default(),
        stage: None,
        defines: Vec::new(),
        includes: Vec::new(),
        entry: None,
        constants: Vec::new(),
        targets: Vec::new(),
        blend: None,
        samples: 1,
        robust_buffer_access: false,
        time_limit: Duration::from_secs(1),
    }
}

fn pipeline_of(bytes: &[u8]) -> Result<crate::vulkan::Pipeline> {
    let (shaders, _) = Source { name: "a.spv", path: None, bytes }.load(&settings(), false)?;
    link::pipeline(shaders, &settings())
}

/// The header, and the text after it.
fn rewritten(text: &str) -> (String, String) {
    let whole = dialect::for_vulkan(&[text], Stage::Fragment, "main").remove(0);
    let (header, body) = whole.split_once("#line 1\n").unwrap();
    (header.to_owned(), body.trim_end().to_owned())
}

#[test]
fn old_glsl_gets_new_words_on_the_same_lines() {
    let (header, body) = rewritten(
        "/* a\n */ #version 100 // b\nvarying vec2 sample;\n#include \"sample.h\"\n\
        gl_FragColor = texture2D(texture, sample) * __VERSION__;",
    );
    assert!(header.starts_with("#version 310 es\n") && header.contains("vec4 rogueopt_FragColor;"));
    let expected = "/* a\n */ // b\nin vec2 sample_;\n#include \"sample.h\"\n\
        rogueopt_FragColor = texture(texture_, sample_) * 100;";
    assert_eq!(body, expected);
}

#[test]
fn a_shader_with_no_version_may_define_a_newer_function_or_use_it() {
    let (_, body) = rewritten("vec2 round(vec2 x); float around; x = round(trunc(x)); return inverse(m);");
    assert_eq!(body, "vec2 round_(vec2 x); float around; x = round_(trunc(x)); return inverse(m);");
}

#[test]
fn each_included_file_is_gathered_once_and_keeps_its_lines() {
    let folder = tempfile::tempdir().unwrap();
    let (shader, library) = (folder.path().join("a.frag"), folder.path().join("lib"));
    std::fs::create_dir(&library).unwrap();
    std::fs::write(library.join("b"), "\u{feff}#line 7 /* c\r\n*/\u{a0}x\r# include \"../lib/b\"").unwrap();
    let bytes = b"#include <b> // d\n#include \"lib/b\"\n#include \"absent\"\n";
    let files = includes::gather(&Source { name: "a", path: Some(&shader), bytes }, &[library]).unwrap();
    let expected = [
        "#include \".rogueopt-1\" // d\n#include \".rogueopt-1\"\n#include \"absent\"\n",
        "/* c\n*/ x\n#include \".rogueopt-1\"\n",
    ];
    assert_eq!(files.iter().map(|file| &file.code).collect::<Vec<_>>(), expected);
}

#[test]
fn vulkans_glsl_stays_as_it_is() {
    let code =
        "\nuniform sampler s; uniform texture2D t; sample in vec2 varying_uv; texture(sampler2D(t, s), uv);";
    let (header, body) = rewritten(&format!("#version 450{code}"));
    assert!(header.starts_with("#version 450\n"));
    assert_eq!(body, code);
}

#[test]
fn names_tell_stages_and_pairs() {
    let stages =
        ["a.frag", "a.FS", "a.b.vert.glsl", "a.glsl", "frag"].map(|name| stage_by_name(name.as_ref()));
    assert_eq!(stages, [Some(Stage::Fragment), Some(Stage::Fragment), Some(Stage::Vertex), None, None]);
    for name in ["x/sky.vert", "x/sky.frag.spv", "x/sky.vert.glsl"] {
        assert_eq!(stem(name.as_ref()), Path::new("x/sky"));
    }
}

#[test]
fn a_partner_has_the_slots_that_it_was_made_for() {
    let slot = |location, first_component, components, scalar| Slot {
        location,
        first_component,
        components,
        scalar,
    };
    let slots = [slot(0, 0, 3, Scalar::Float), slot(0, 3, 1, Scalar::Float), slot(5, 0, 2, Scalar::Uint)];
    for (module, class) in
        [(partner::feeding(&slots), StorageClass::Output), (partner::consuming(&slots), StorageClass::Input)]
    {
        let variables = module.variables(&module.entry_points()[0], class).unwrap();
        assert_eq!(variables.iter().flat_map(|variable| variable.slots.clone()).collect::<Vec<_>>(), slots);
    }
}

#[test]
fn spirv_of_either_byte_order_gives_the_same_pipeline() {
    let swapped: Vec<u8> = SPIRV.chunks(4).flat_map(|word| word.iter().rev().copied()).collect();
    let [own, other] = [SPIRV, &swapped].map(|bytes| pipeline_of(bytes).unwrap());
    assert_eq!((own.shaders.len(), &own.shaders[1].spirv), (2, &other.shaders[1].spirv));
}

#[test]
fn damaged_spirv_is_refused_or_linked_and_never_panics() {
    let (mut random, mut refused) = (Gen::from_size_and_seed(100, 1), 0);
    for _ in 0..3000 {
        let mut bytes = SPIRV.to_vec();
        for _ in 0..3 {
            let at = 4 + usize::arbitrary(&mut random) % (bytes.len() - 4);
            bytes[at] = u8::arbitrary(&mut random) % if bool::arbitrary(&mut random) { 40 } else { 255 };
        }
        refused += usize::from(pipeline_of(&bytes).is_err());
    }
    assert!((100..2900).contains(&refused), "{refused}");
    // A cut at the end of a function leaves what looks like a whole module.
    for cut in (4..SPIRV.len()).map(|length| &SPIRV[..length]) {
        assert!(pipeline_of(cut).is_err() || cut.ends_with(&[spirv::Op::FunctionEnd as u8, 0, 1, 0]));
    }
}

#[test]
fn glslangs_first_error_points_at_its_token() {
    let source = Source { name: "a.frag", path: None, bytes: b"#version 450\nfloat max_x = x;\n" };
    let files = includes::gather(&source, &[]).unwrap();
    let messages =
        "WARNING: t:1: 'a' : b\nERROR: C:\\t:2: 'x' : undeclared identifier \nERROR: C:\\t:2: '' : more";
    let error = glslang::first_error(messages, &[("C:\\t".into(), &files[0])], "main").unwrap();
    assert_eq!((&*error.message, error.file.as_deref()), ("`x`: undeclared identifier", Some("a.frag")));
    assert_eq!(error.span.map(|span| (span.line, span.column, span.length)), Some((2, 15, 1)));
}

#[test]
fn untyped_pointers_are_refused_by_name() {
    let untyped = [3 << 16 | spirv::Op::TypeUntypedPointerKHR as u32, 999, 12].map(u32::to_le_bytes);
    let bytes = [&SPIRV[..20], untyped.as_flattened(), &SPIRV[20..]].concat();
    assert!(pipeline_of(&bytes).err().unwrap().message.contains("has untyped pointers"));
}
