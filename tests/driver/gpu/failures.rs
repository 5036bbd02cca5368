//! What an application and its user see when the virtual GPU cannot go on, or does not model something.

use serde_json::{Value, json};

use super::{Submitted, dispatch, on_virtual_gpu, shader, storage, submit, virtual_command};
use crate::support::{Desk, assert_has};

const LOST: &str = "VK_ERROR_DEVICE_LOST";

fn job(body: &str) -> Value {
    json!({ "shaders": [shader(32, "", body)], "buffers": [vec![1; 32]], "commands": [dispatch(0, 1)] })
}

fn with_variable(name: &str, value: &str, options: &str, jobs: &[Value]) -> Submitted {
    let desk = Desk::with_driver();
    submit(&desk, virtual_command(&desk, options).env(name, value), jobs)
}

#[track_caller]
fn assert_lost(run: &Submitted, reason: &str) {
    assert_has(run.outcomes[0].as_ref().unwrap_err(), LOST);
    let [message] = &run.report["virtual_gpu"]["lost"].as_array().unwrap()[..] else {
        panic!("{}", run.messages)
    };
    let message = message.as_str().unwrap();
    let mut names =
        run.report["shaders"].as_array().unwrap().iter().map(|shader| shader["name"].as_str().unwrap());
    assert!(names.any(|name| message.starts_with(&format!("{name}, group "))), "{message}");
    assert_has(message, reason);
    assert_has(&run.messages, message);
}

#[test]
#[ignore = "needs the driver"]
fn a_loop_that_does_not_end_loses_the_device_for_good() {
    let jobs = [job("while (u[i] != 0) u[i] += 2;"), job("u[i] = 5;")];
    for options in ["--mesa", "--no-verify"] {
        let run = with_variable("ROGUEOPT_VIRTUAL_WATCHDOG", "5000", options, &jobs);
        assert_lost(&run, "has not ended after 5000 groups");
        assert_has(run.outcomes[1].as_ref().unwrap_err(), LOST);
    }
}

#[test]
#[ignore = "needs the driver"]
fn a_store_outside_all_buffers_loses_the_device() {
    for options in ["--mesa", ""] {
        assert_lost(&on_virtual_gpu(options, &[job("u[u[i] << 28] = 1;")]), "no memory is mapped at 0x");
    }
}

#[test]
#[ignore = "needs the driver"]
fn images_are_named_once_and_the_rest_still_runs() {
    let sampling = shader(
        32,
        "layout(binding = 1) uniform usamplerBuffer texels;",
        "u[i] = texelFetch(texels, int(i)).x;",
    );
    let bindings = [storage(0), json!({ "kind": "texels", "buffer": 1 })];
    let sample =
        json!({ "dispatch": { "shader": 0, "bindings": bindings, "workgroups": { "count": [1, 1, 1] } } });
    let job = json!({
        "shaders": [sampling, shader(32, "", "u[i]++;")],
        "buffers": [vec![1; 32], vec![9; 32]],
        "commands": [sample, dispatch(1, 1), sample],
    });
    let run = on_virtual_gpu("", &[job]);
    assert_eq!(run.outcomes[0].as_ref().unwrap()[0], [2; 32]);
    assert_eq!(run.messages.matches("which uses images").count(), 1, "{}", run.messages);
    let tally = &run.report["virtual_gpu"];
    assert_eq!((&tally["dispatches"], tally["not_executed"].as_array().unwrap().len()), (&json!(1), 1));
}

#[test]
#[ignore = "needs the driver"]
fn a_broken_form_harms_our_code_until_it_is_left_out() {
    let jobs = [job("u[i] = u[i] * 3 + i;")];
    let is_right = |run: Submitted| run.outcomes[0] == Ok(vec![Vec::from_iter(3..35)]);
    let broken = |defect, options| with_variable("ROGUEOPT_VIRTUAL_BREAK", defect, options, &jobs);
    assert!(!is_right(broken("short-header", "")));
    assert!(is_right(broken("short-header", "--mesa")));
    assert!(is_right(broken("short-header:hang", "--forms attested,no-short-header")));
    assert_lost(&broken("short-header:lost", ""), "broken on purpose");
    assert_has(&broken("long-header", "").messages, "ROGUEOPT_VIRTUAL_BREAK is wrong");
}

#[test]
#[ignore = "needs the driver"]
fn run_ends_with_an_application_that_is_killed_during_a_job() {
    for (variable, value) in
        [("ROGUEOPT_VIRTUAL_BREAK", "short-header:hang"), ("ROGUEOPT_VIRTUAL_WATCHDOG", "999999999999")]
    {
        let desk = Desk::with_driver();
        let input = desk.write("jobs.json", &job("while (u[i] != 0) u[i] += 2;").to_string());
        let mut command = desk.run_command("--no-verify -- timeout 3");
        command.args([crate::support::ROGUEOPT, "submit"]).env(variable, value);
        let output = command.stdin(std::fs::File::open(input).unwrap()).output().unwrap();
        assert_eq!(output.status.code(), Some(124), "{output:?}");
    }
}
