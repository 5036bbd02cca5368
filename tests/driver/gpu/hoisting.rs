//! The driver's uploads and its preambles, with each way of binding a buffer.

use serde_json::{Value, json};

use super::{
    Buffers, Submitted, assert_none, noise, on_lavapipe_with, same_bits, shader, storage, submit,
    virtual_command,
};
use crate::support::Desk;

/// Reads its buffer at constant offsets, and the far end of it only if the push constant says so.
fn reader() -> Vec<u32> {
    let declarations = "layout(binding = 1) uniform A { uvec4 a[1024]; };
        layout(push_constant) uniform P { uint is_long; };";
    let body = "u[i] = u[i] * 0x12345679u + (a[0].x * a[1].y ^ a[3].w) + a[16].z;
        if (is_long != 0) u[i] += a[15].w * i + a[1000].x * a[1023].w;";
    shader(8, declarations, body)
}

fn dispatch(kind: &str, buffer: usize, offset: u64, is_long: bool) -> Value {
    let bindings = [storage(0), json!({ "kind": kind, "buffer": buffer, "offset": offset })];
    json!({ "dispatch": {
        "shader": 0, "bindings": bindings, "push_constants": [u32::from(is_long)], "workgroups": { "count": [2, 1, 1] },
    } })
}

/// Buffers 1 and 2 are long enough for the reader at any offset. Buffer 3 is one page.
fn job(shaders: &[Vec<u32>], commands: &[Value]) -> Value {
    let buffers = [noise(0, 16), noise(1, 4096), noise(2, 4096), noise(3, 1024)];
    json!({ "shaders": shaders, "buffers": buffers, "commands": commands })
}

fn run(options: &str, features: &[&str], job: &Value) -> Submitted {
    let desk = Desk::with_driver();
    submit(&desk, virtual_command(&desk, options).args(features), std::slice::from_ref(job))
}

/// Holds each level to the expected buffers, and gives what the report says of the reader at each.
fn at_both_levels(features: &[&str], job: &Value, expected: &[Buffers]) -> [Value; 2] {
    ["loads", "all"].map(|level| {
        let options = format!("--no-verify --keep-worse --hoist {level}");
        let run = run(&options, features, job);
        assert_none(&run.differences(std::slice::from_ref(&options), expected, same_bits));
        assert!(run.is_as_asked(&options), "{}", run.messages);
        let shaders = run.report["shaders"].as_array().unwrap().iter();
        shaders.max_by_key(|shader| shader["mesa_loads"].as_u64()).unwrap()["hoisting"].clone()
    })
}

fn loads_left(hoisting: &Value) -> u64 {
    hoisting["loads_left"].as_u64().unwrap()
}

/// Also asks that only the lane's own word is still loaded, and that the second level has a preamble.
#[track_caller]
fn agrees_with_lavapipe(features: &[&str], job: &Value) {
    let [loads, all] = at_both_levels(features, job, &on_lavapipe_with(features, std::slice::from_ref(job)));
    assert!(
        loads_left(&loads) == 1 && loads_left(&all) == 1 && all["preamble"].is_object(),
        "{loads:#}\n{all:#}"
    );
}

#[test]
#[ignore = "needs the driver and lavapipe"]
fn a_buffer_that_is_bound_anew_or_at_a_dynamic_offset_gives_its_own_words() {
    let commands = [
        dispatch("uniform", 1, 0, true),
        dispatch("uniform", 2, 0, true),
        dispatch("uniform", 1, 256, false),
        dispatch("dynamic_uniform", 1, 512, false),
        dispatch("dynamic_uniform", 2, 4096, false),
    ];
    agrees_with_lavapipe(&[], &job(&[reader()], &commands));
}

#[test]
#[ignore = "needs the driver and lavapipe"]
fn a_buffer_that_changes_between_dispatches_gives_its_new_words() {
    let write = json!({ "dispatch": { "shader": 1, "bindings": [storage(1)], "workgroups": { "count": [1, 1, 1] } } });
    let commands = [
        dispatch("uniform", 1, 0, true),
        json!({ "update": { "to": { "buffer": 1 }, "words": noise(9, 8) } }),
        json!({ "redispatch": [2, 1, 1] }),
        write,
        dispatch("uniform", 1, 0, true),
    ];
    agrees_with_lavapipe(&[], &job(&[reader(), shader(32, "", "u[i] = ~i * 77u;")], &commands));
}

#[test]
#[ignore = "needs the driver and lavapipe"]
fn a_short_buffer_gives_the_words_that_it_has_and_no_fault() {
    // With the offset, the buffer ends in the middle of an upload.
    let commands = [dispatch("uniform", 3, 0, false), dispatch("dynamic_uniform", 3, 4096 - 256, false)];
    let declarations = "layout(binding = 1) uniform A { uvec4 a[1024]; };
        layout(push_constant) uniform P { uint is_long; };";
    let body = "u[i] += a[15].z * a[15].w * i; if (is_long != 0) u[i] += a[16].x * i + a[1023].w;";
    agrees_with_lavapipe(&[], &job(&[shader(8, declarations, body)], &commands));
}

#[test]
#[ignore = "needs the driver and lavapipe"]
fn a_null_buffer_gives_zeros() {
    let commands = [dispatch("uniform", 1, 0, true), dispatch("null_uniform", 0, 0, true)];
    agrees_with_lavapipe(&["--null-descriptors"], &job(&[reader()], &commands));
}

#[test]
#[ignore = "needs the driver and lavapipe"]
fn with_robust_access_the_preamble_loads_and_keeps_within_the_buffer() {
    let within = job(&[reader()], &[dispatch("uniform", 1, 0, true), dispatch("uniform", 3, 0, false)]);
    let expected = on_lavapipe_with(&["--robust"], std::slice::from_ref(&within));
    let [loads, all] = at_both_levels(&["--robust"], &within, &expected);
    assert!(loads_left(&all) < loads_left(&loads), "{loads:#}\n{all:#}");

    // Vulkan leaves a choice of what a load past the end gives, so Mesa's code is the judge.
    let beyond = job(&[reader()], &[dispatch("dynamic_uniform", 3, 4096 - 256, true)]);
    let expected = run("--mesa", &["--robust"], &beyond).outcomes.remove(0).unwrap();
    at_both_levels(&["--robust"], &beyond, &[expected]);
}

#[test]
#[ignore = "needs the driver and lavapipe"]
fn more_uniforms_than_registers_stay_within_the_drivers_limit() {
    let sums: String = (0..80).map(|at| format!("sum = sum * i + a[{at}];\n")).collect();
    let body = format!("uvec4 sum = uvec4(i);\n{sums}u[i] = sum.x ^ sum.y ^ sum.z ^ sum.w;");
    let declarations = "layout(binding = 1) uniform A { uvec4 a[80]; };";
    let job = job(&[shader(8, declarations, &body)], &[dispatch("uniform", 1, 0, false)]);
    for hoisting in at_both_levels(&[], &job, &on_lavapipe_with(&[], std::slice::from_ref(&job))) {
        let registers = hoisting["shared_registers"].as_u64().unwrap();
        assert!((128..256).contains(&registers) && loads_left(&hoisting) > 0, "{hoisting:#}");
    }
}
