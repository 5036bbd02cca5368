//! A request carries its whole context, to the worker and into a file.

use std::fs;

use serde_json::Value;

use crate::support::{Desk, REPOSITORY, assert_has, succeed, text};

/// Keeps this many words live across a barrier, or across a store that may overwrite them.
fn crowded(words: u32, middle: &str) -> String {
    let loads: String = (0..words).map(|at| format!("uint v{at} = u[i * {} + {at}];", at + 2)).collect();
    let uses: String = (0..words).map(|at| format!("s = (s ^ v{at}) * 3;")).collect();
    format!("{loads} u[u[0]] = i; {middle} uint s = u[i]; {uses} u[i] = s;")
}

fn captured(shader: &Value) -> String {
    format!("out/{}.log", shader["name"].as_str().unwrap())
}

fn json(desk: &Desk, words: &str) -> Value {
    serde_json::from_slice(&succeed(&mut desk.rogueopt(words)).stdout).unwrap()
}

#[test]
#[ignore = "needs the driver"]
fn a_capture_needs_no_flags_and_gives_what_the_application_got() {
    let desk = Desk::new();
    desk.scaling_shader("a", 1.234_567_9e-9);
    let run = desk.run("--core am62 --capture out -- ./app plain a.spv");
    let (shader, file) = (run.assert_replaced(), captured(&run.shaders[0]));

    let compiled = json(&desk, &format!("compile {file} --json"));
    assert_eq!(
        (&compiled["settings"]["core"], &compiled["shaders"][0]["name"]),
        (&"axe-1-16m".into(), &shader["name"])
    );
    let compared = json(&desk, "compare out --forms attested --json");
    for side in ["mesa", "optimized"] {
        assert_eq!(compared["shaders"][0][side], shader[side]);
    }
    let print = |words: String| text(&succeed(&mut desk.rogueopt(&words)).stdout);
    assert_has(&print(format!("explain {file}")), "Code of compute-");
    assert_has(&print(format!("verify {file}")), "passed");
    assert_has(
        &fs::read_to_string(desk.path(&file)).unwrap(),
        &format!(", {:#x};", 1.234_567_9e-9_f32.to_bits()),
    );
}

#[test]
#[ignore = "needs the driver"]
fn a_barrier_lowers_the_limit_and_the_shader_spills_to_the_drivers_area() {
    let desk = Desk::new();
    desk.shader("a", 128, &crowded(30, "barrier();"));
    let run = desk.run("--core am62 --capture out --keep-worse -- ./app plain a.spv");
    let shader = run.assert_replaced();
    assert_has(&fs::read_to_string(desk.path(&captured(shader))).unwrap(), "temp-limit: 24\n");
    let (temps, spilled) =
        (shader["optimized"]["temps"].as_u64().unwrap(), shader["spill_bytes"].as_u64().unwrap());
    assert!(temps <= 24 && spilled > 0, "{shader:#}");
    assert_eq!(run.pipelines[0]["Spill count"], spilled / 4);
    let replayed = json(&desk, &format!("compile {} --forms attested --json", captured(shader)));
    assert_eq!(replayed["shaders"][0]["spill_bytes"], spilled);
}

#[test]
#[ignore = "needs the driver"]
fn spilling_where_mesa_does_not_is_worse() {
    let desk = Desk::new();
    desk.shader("a", 32, &crowded(20, ""));
    desk.run("--max-temps 20 -- ./app plain a.spv").assert_fallback("worse", "worse than Mesa's");
}

#[test]
#[ignore = "needs the driver"]
fn every_core_agrees_with_the_driver_on_its_limits() {
    let desk = Desk::new();
    desk.shader("a", 128, &crowded(2, "barrier();"));
    let cores = "bxs-4-64 bxm-4-64 bxe-2-32 bxe-4-32 axe-1-16m gx6250 gx6650 ge8300 ge7800 g6110";
    for name in cores.split(' ') {
        let run = desk.run(&format!("--core {name} --capture out -- ./app plain a.spv"));
        let shader = run.assert_replaced();
        assert_eq!(shader["core"], name);
        let limit = rogueopt::Core::find(name).unwrap().max_temps_with_barrier(128);
        assert_has(
            &fs::read_to_string(desk.path(&captured(shader))).unwrap(),
            &format!("temp-limit: {limit}\n"),
        );
    }
}

#[test]
#[ignore = "needs the driver"]
fn the_manual_has_every_field_of_a_report_and_of_a_request() {
    let desk = Desk::new();
    let run = desk.run("--capture out -- ./app plain a.spv");
    let page = |name: &str| fs::read_to_string(format!("{REPOSITORY}/docs/{name}.md")).unwrap();
    for field in run.shaders[0].as_object().unwrap().keys() {
        assert_has(&page("applications"), &format!("\n| `{field}` |"));
    }
    let request = fs::read_to_string(desk.path(&captured(&run.shaders[0]))).unwrap();
    for (key, _) in request.lines().skip(1).map_while(|line| line.split_once(": ")) {
        assert_has(&page("capturing"), &format!("\n| `{key}` |"));
    }
}
