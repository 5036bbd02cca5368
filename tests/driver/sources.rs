//! GLSL and SPIR-V as inputs, and the source lines that come back.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::Value;

use crate::support::{DRIVER, Desk, REPOSITORY, assert_has, succeed, text};

const TINT: &str = "\
#version 450
layout(location = 0) in vec4 tint;
layout(location = 0) out vec4 color;
void main() {
    vec4 squared = tint * tint;
    vec4 shifted = squared + tint.yzwx;
    color = shifted.wzyx * shifted;
}
";

impl Desk {
    #[track_caller]
    fn json(&self, words: &str) -> Value {
        serde_json::from_slice(&succeed(self.rogueopt(words).args(["-O1", "--json"])).stdout).unwrap()
    }

    #[track_caller]
    fn explained(&self, words: &str) -> Value {
        self.json(&format!("explain {words}"))["shaders"][0].take()
    }

    #[track_caller]
    fn refusal(&self, words: &str) -> String {
        let output = self.rogueopt(words).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{words}: {}", text(&output.stderr));
        text(&output.stderr)
    }

    fn glslang(&self, words: &str) {
        succeed(&mut self.command("glslangValidator".as_ref(), words));
    }
}

fn cycles(shader: &Value, is_meant: impl Fn(&Value) -> bool) -> u64 {
    let lines = shader["source_lines"].as_array().unwrap().iter();
    lines.filter(|line| is_meant(line)).map(|line| line["cycles"].as_u64().unwrap()).sum()
}

fn of_line(shader: &Value, number: u64) -> u64 {
    cycles(shader, |line| line["line"] == number)
}

#[test]
fn a_source_that_a_folders_logs_hide_is_named() {
    let desk = Desk::bare();
    desk.write("shaders/a.frag", TINT);
    desk.write("shaders/a.frag.log", include_str!("../requests/glow.frag.log"));
    let warnings = || text(&succeed(&mut desk.rogueopt("compare shaders -O1")).stderr);
    assert_eq!(warnings(), "");
    desk.write("shaders/b.frag", TINT);
    assert_has(&warnings(), "shaders/b.frag");
}

#[test]
fn a_missing_driver_is_named() {
    let desk = Desk::bare();
    desk.write("a.frag", TINT);
    for command in ["compile", "compare", "explain"] {
        assert_has(&desk.refusal(&format!("{command} a.frag")), "`rogueopt driver setup`");
    }
}

#[test]
#[ignore = "needs the driver"]
fn the_bundled_shaders_have_lines_for_nine_cycles_in_ten() {
    let desk = Desk::with_driver();
    symlink(format!("{REPOSITORY}/bench/shaders"), desk.path("bundled")).unwrap();
    let names = fs::read_dir(desk.path("bundled")).unwrap().map(|file| file.unwrap().file_name());
    let names = names.map(|name| name.into_string().unwrap());
    let names: Vec<String> =
        names.filter(|name| [".vert", ".frag", ".comp"].iter().any(|stage| name.ends_with(stage))).collect();
    assert!(names.len() >= 12);
    for name in names {
        succeed(&mut desk.rogueopt(&format!("compile bundled/{name} --emit log -o a.log")));
        for compiler in ["", "--mesa"] {
            let shader = desk.explained(&format!("a.log {compiler}"));
            assert_eq!(shader["cycles"], cycles(&shader, |_| true));
            let placed = cycles(&shader, |line| line["file"] == format!("bundled/{name}"));
            assert!(placed * 10 >= cycles(&shader, |line| line["driver"].is_null()) * 9, "{name} {compiler}");
            let mut live =
                shader["source_lines"].as_array().unwrap().iter().map(|line| line["live_registers"].as_u64());
            assert!(live.all(|live| live <= shader["temps"].as_u64()), "{name} {compiler}");
        }
    }
}

#[test]
#[ignore = "needs the driver"]
fn a_costlier_line_moves_its_own_figure() {
    let desk = Desk::with_driver();
    desk.write("a.frag", TINT);
    desk.write("b.frag", &TINT.replace("squared + tint.yzwx", "squared + sin(tint.yzwx)"));
    for compiler in ["", "--mesa"] {
        let [before, after] = ["a", "b"].map(|name| desk.explained(&format!("{name}.frag {compiler}")));
        assert!(of_line(&after, 6) >= of_line(&before, 6) + 12, "{after:#}");
        assert!(of_line(&after, 7).abs_diff(of_line(&before, 7)) <= 2, "{after:#}");
    }
}

#[test]
#[ignore = "needs the driver"]
fn the_pipelines_state_changes_only_what_the_driver_adds() {
    let desk = Desk::with_driver();
    desk.write("a.frag", TINT);
    let added = |options: &str, purpose: &str| {
        let shader = desk.explained(&format!("a.frag --mesa {options}"));
        assert!(of_line(&shader, 7).abs_diff(4) <= 4, "{shader:#}");
        cycles(&shader, |line| line["driver"] == purpose)
    };
    assert_eq!(added("", "blending"), 0);
    assert!(added("--blend", "blending") > added("--blend=add", "blending"));
    assert_ne!(added("--target rgba32f", "pixel output and discard"), added("", "pixel output and discard"));
    assert_has(&desk.refusal("compile a.frag --target r32ui"), "location 0 does not fit r32ui");
    assert_has(&desk.refusal("compile a.frag --samples 8"), "needs 8 samples a pixel, and the driver has 4");
    assert_eq!(desk.json("compile a.frag --samples 4 --core am62")["settings"]["core"], "axe-1-16m");

    desk.shader("a", 32, "u[i] = u[u[i]];");
    assert!(
        desk.explained("a.comp --robust")["cycles"].as_u64() > desk.explained("a.comp")["cycles"].as_u64()
    );
}

#[test]
#[ignore = "needs the driver"]
fn spirv_with_lines_gives_the_code_that_an_application_gets() {
    let desk = Desk::new();
    desk.shader("a", 64, "for (uint k = 0; k < u[0]; k++) { u[i] += k; barrier(); }");
    desk.glslang("-V -g a.comp -o a.spv");
    let run = desk.run("--mesa -- ./app plain a.spv");
    let shader = desk.explained("a.spv --mesa");
    assert_eq!(
        [&shader["bytes"], &shader["temps"]],
        ["bytes", "temps"].map(|name| &run.shaders[0]["mesa"][name])
    );
    assert!(of_line(&shader, 6) > 20);
    for option in ["-g", "-gVS"] {
        desk.glslang(&format!("-V {option} a.comp -o a.spv"));
        let explained = text(&succeed(&mut desk.rogueopt("explain a.spv -O1")).stdout);
        assert_has(&explained, " 6  for (uint k = 0;");
    }
    desk.glslang("-V a.comp -o a.spv");
    assert_has(&text(&succeed(&mut desk.rogueopt("explain a.spv -O1")).stderr), "has no source lines");
}

#[test]
#[ignore = "needs the driver"]
fn macros_includes_entry_points_and_constants_reach_the_shader() {
    let desk = Desk::with_driver();
    desk.write("lib dir/wave.glsl", "float wave(float x) {\n    return sin(x);\n}\n");
    let shader = "#version 450\n#include \"wave.glsl\"\n\
        layout(constant_id = 3) const int STEPS = 1;\nlayout(binding = 0) buffer B { float f[]; };\n\
        void main() { for (int i = 0; i < STEPS * TIMES; i++) f[0] = wave(f[0]); }\n\
        void plain() { f[0] = 1.0; }\n";
    desk.write("a.glsl", shader);
    symlink(desk.path("lib dir"), desk.path("lib")).unwrap();
    let waves = |options: &str| {
        cycles(&desk.explained(&format!("a.glsl --stage comp -I lib --mesa {options}")), |line| {
            line["file"] == "lib/wave.glsl"
        })
    };
    assert!(waves("-DTIMES=2") > waves("-D TIMES=1") && waves("-DTIMES=1") > 0);
    assert_eq!(waves("-DTIMES=1 --constant STEPS=2"), waves("-DTIMES=2"));
    assert_eq!(waves("-DTIMES=2 --constant 3=0"), 0);
    assert_eq!(waves("-DTIMES=1 --entry plain"), 0);
    let refusal = |options: &str| desk.refusal(&format!("compile a.glsl --stage comp -DTIMES=1 {options}"));
    assert_has(&refusal(""), "-I names a folder");
    assert_has(&refusal("-I lib --constant 4=1"), "the shader has 3 (STEPS)");
    assert_has(&refusal("-I lib --constant 3=1.5"), "takes an integer, not `1.5`");
    assert_has(&refusal("-I lib --entry other"), "no function `other`");
    assert_has(&refusal("-I lib -o lib/wave.glsl"), "it is the input lib/wave.glsl");
}

#[test]
#[ignore = "needs the driver"]
fn included_files_are_cleaned_and_translated_and_line_directives_move_no_cost() {
    let desk = Desk::with_driver();
    let library = "\u{feff}uniform sampler2D image;\r\n#line 40\r\nvoid paint(vec2 uv) {\r\n\
        gl_FragColor = sin(texture2D(image, uv));\r\n}";
    desk.write("paint.glsl", library);
    let shader =
        "#line 9\nvarying vec2 uv;\n#include \"paint.glsl\"\nvoid main() {\n#if FOG\npaint(uv);\n#endif\n}\n";
    desk.write("a.frag", shader);
    let explained = desk.explained("a.frag -D FOG");
    assert!(cycles(&explained, |line| line["file"] == "paint.glsl" && line["line"] == 4) > 10);
    desk.write("a.frag", &shader.replace("paint(uv)", "paint(vu)"));
    assert_has(&desk.refusal("explain a.frag -D FOG"), "a.frag:6:7");
}

#[test]
#[ignore = "needs the driver"]
fn a_value_that_is_only_passed_on_has_the_line_of_its_store() {
    let desk = Desk::with_driver();
    let vertex = "attribute vec4 position;\nattribute mat2 basis;\nvarying vec4 uv;\nvarying mat2 frame;\n\
        void main() {\nuv = position.wzyx;\nframe = basis;\ngl_Position = position;\n}\n";
    desk.write("a.vert", vertex);
    desk.write("a.frag", &TINT.replace("shifted.wzyx * shifted", "tint"));
    for (file, lines) in [("a.vert", &[6, 7, 8][..]), ("a.frag", &[7])] {
        let explained = desk.explained(&format!("{file} --mesa"));
        assert!(lines.iter().all(|&line| of_line(&explained, line) > 0), "{explained}");
        assert_eq!(cycles(&explained, |line| line["line"].is_null() && line["driver"].is_null()), 0);
    }
}

#[test]
#[ignore = "needs the driver"]
fn opengl_es_shaders_link_by_name() {
    let desk = Desk::with_driver();
    let vertex = "\u{feff}// No version.\r\nattribute vec4 position;\r\nuniform mat4 matrix;\r\n\
        varying vec4 unread;\r\nvarying float fog;\r\nvarying vec2 uv;\r\nvoid main() {\r\n\
        unread = sin(position);\r\nfog = position.z;\r\nuv = position.xy;\r\ngl_Position = matrix * position;\r\n}";
    let old = "#version 100\nprecision mediump float;\nvarying vec2 uv;\nvarying float fog;\n\
        uniform sampler2D texture;\nuniform vec4 tint;\nfloat round(float x) { return floor(x + 0.5); }\n\
        void main() {\nvec4 sample = texture2D(texture, uv);\ngl_FragColor = sample * tint * round(fog);\n}\n";
    let new = "#version 300 es\nprecision mediump float;\nin vec2 uv;\nout vec4 color;\nuniform sampler2D sampler;\n\
        void main() { color = texture(sampler, uv); }\n";
    for (name, source) in [("es/a.vert", vertex), ("es/a.frag", old), ("es/b.frag", new)] {
        desk.write(name, source);
    }
    assert!(of_line(&desk.explained("es/a.vert"), 8) > 10);
    for (fragment, varyings) in [("a.frag", 3), ("b.frag", 2)] {
        let shaders = desk.json(&format!("explain es/{fragment} es/a.vert"))["shaders"].take();
        assert_eq!([&shaders[0]["name"], &shaders[1]["name"]], [fragment, "a.vert"]);
        assert_eq!([&shaders[0]["samples"], &shaders[0]["varyings"]], [1, varyings]);
        assert_eq!(of_line(&shaders[1], 8), 0);
    }
    let (folder, linked) = (desk.json("compare es"), desk.json("compile es/a.frag es/a.vert"));
    let names: Vec<&Value> = folder["shaders"].as_array().unwrap().iter().map(|row| &row["name"]).collect();
    assert_eq!(names, ["a.frag", "a.vert", "b.frag"]);
    assert_eq!(folder["shaders"][1]["optimized"]["bytes"], linked["shaders"][1]["bytes"]);

    desk.write("c.frag", &new.replace("uv", "st"));
    assert_has(&desk.refusal("compare es/a.vert c.frag"), "reads `st`, but no output of the vertex shader");
    assert_has(&desk.refusal("compile es/a.frag es/b.frag"), "do not make a pipeline");
}

#[test]
#[ignore = "needs the driver"]
fn an_error_has_its_own_file_and_line() {
    let desk = Desk::with_driver();
    desk.write("a.frag", &TINT.replace("squared + tint", "squared + tnit"));
    let message = desk.refusal("explain a.frag");
    assert_has(&message, "`tnit`: undeclared identifier");
    assert_has(&message, "a.frag:6:30");
    desk.write("sub/b.frag", "#version 450\n#include \"bad.glsl\"\nvoid main() {}\n");
    desk.write("sub/bad.glsl", "\nfloat f() { return oops; }\n");
    assert_has(&desk.refusal("compile sub/b.frag"), "sub/bad.glsl:2:20");
}

#[test]
#[ignore = "needs the driver"]
fn what_the_driver_lacks_is_named() {
    let desk = Desk::with_driver();
    desk.shader("a", 32, "u[i] = uint(double(u[i]) * 0.1lf);");
    assert_has(&desk.refusal("compile a.comp"), "needs the capability Float64");
    desk.write(
        "a.geom",
        "#version 450\nlayout(points) in;\nlayout(points, max_vertices = 1) out;\nvoid main() {}\n",
    );
    assert_has(&desk.refusal("compile a.geom"), "the driver lacks geometry shaders");
    desk.write(
        "b.comp",
        "#version 450\nlayout(set = 9, binding = 0) buffer B { uint u; };\nvoid main() { u = 1; }\n",
    );
    assert_has(&desk.refusal("compile b.comp"), "needs 10 descriptor sets");
    desk.write(
        "c.vert",
        "struct S { sampler2D t; };\nuniform S s;\nvoid main() { gl_Position = texture2D(s.t, vec2(0)); }",
    );
    assert_has(&desk.refusal("compile c.vert"), "sampler");
    let whole = fs::read(desk.path("a.spv")).unwrap();
    fs::write(desk.path("cut.spv"), &whole[..whole.len() / 2]).unwrap();
    assert_has(&desk.refusal("compile cut.spv"), "it is cut off");
}

#[test]
#[ignore = "needs the driver"]
fn a_crash_and_an_endless_loop_in_mesa_are_told_apart() {
    let desk = Desk::bare();
    desk.shader("a", 32, "u[i] = i;");
    fs::create_dir_all(desk.path("home/driver/lib")).unwrap();
    for file in ["installed.json", "powervr_icd.json", "libpowervr_noop_drm_shim.so"] {
        fs::copy(DRIVER.join("lib").join(file), desk.path("home/driver/lib").join(file)).unwrap();
    }
    let faults =
        [("__builtin_trap();", "10", "Mesa crashed"), ("for (;;);", "0.2", "may be in an endless loop")];
    for (fault, seconds, message) in faults {
        let source =
            desk.write("driver.c", &format!("__attribute__((constructor)) void start(void) {{ {fault} }}"));
        let library = desk.path("home/driver/lib/libvulkan_powervr_mesa.so");
        succeed(Command::new("cc").arg("-shared").arg(source).arg("-o").arg(library));
        assert_has(&desk.refusal(&format!("explain a.spv --timeout {seconds}")), message);
    }
}
