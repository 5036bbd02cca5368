//! The virtual GPU, and the whole chain against lavapipe. The application is `rogueopt submit`.

mod bundled;
mod failures;
mod features;
mod glsl;
mod hoisting;
mod random;

use std::fs::{self, File};
use std::process::Command;

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::support::{Desk, succeed, text};

/// The options of `run` for PCO's code, and for ours at each level of optimization and of hoisting. Our own check is
/// off, so lavapipe judges alone.
const COMPILERS: [&str; 8] = [
    "--mesa",
    // The defaults, as on a board with no profile.
    "--no-verify --keep-worse",
    "-O0 --no-verify --keep-worse",
    "-O1 --no-verify --keep-worse --forms attested",
    "-O2 --no-verify --keep-worse --forms documented",
    "-O3 --no-verify --keep-worse --forms documented",
    "-O1 --no-verify --keep-worse --forms attested --hoist loads",
    "-O2 --no-verify --keep-worse --forms documented --hoist all",
];

type Buffers = Vec<Vec<u32>>;

/// What the application printed, and what `run` said of it.
struct Submitted {
    /// By job. There are fewer if the application has crashed.
    outcomes: Vec<Result<Buffers, String>>,
    messages: String,
    report: Value,
}

fn spirv(glsl: &str) -> Vec<u32> {
    let desk = Desk::bare();
    let (source, output) = (desk.write("shader.comp", glsl), desk.path("shader.spv"));
    succeed(
        Command::new("glslangValidator").args(["--target-env", "vulkan1.1", "-o"]).arg(&output).arg(source),
    );
    fs::read(output).unwrap().as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect()
}

/// A shader with the words `u` in binding 0, and its lane's global number in `i`.
fn shader(lanes: u32, declarations: &str, body: &str) -> Vec<u32> {
    spirv(&format!(
        "#version 450\nlayout(local_size_x = {lanes}) in;\nlayout(binding = 0) buffer U {{ uint u[]; }};
        {declarations}\nvoid main() {{\nuint i = gl_GlobalInvocationID.x;\n{body}\n}}\n"
    ))
}

fn storage(buffer: usize) -> Value {
    json!({ "kind": "storage", "buffer": buffer })
}

/// Runs a shader on buffer 0.
fn dispatch(shader: usize, workgroups: u32) -> Value {
    json!({ "dispatch": { "shader": shader, "bindings": [storage(0)], "workgroups": { "count": [workgroups, 1, 1] } } })
}

/// Well-mixed words, which depend only on the seed.
fn noise(seed: u64, count: usize) -> Vec<u32> {
    let mut random = glsl::Random(seed);
    (0..count).map(|_| random.word()).collect()
}

fn submit(desk: &Desk, command: &mut Command, jobs: &[Value]) -> Submitted {
    let input = desk.write("jobs.json", &jobs.iter().map(Value::to_string).collect::<String>());
    let output = command.stdin(File::open(input).unwrap()).output().unwrap();
    let outcome = |line: &str| {
        let outcome: Result<Value, String> = serde_json::from_str(line).unwrap();
        outcome.map(|mut outcome| serde_json::from_value(outcome["buffers"].take()).unwrap())
    };
    let report = fs::read(desk.path("report.json")).map(|report| serde_json::from_slice(&report).unwrap());
    Submitted {
        outcomes: text(&output.stdout).lines().skip(1).map(outcome).collect(),
        messages: format!("{}{}", text(&output.stderr), output.status),
        report: report.unwrap_or_default(),
    }
}

fn on_lavapipe(jobs: &[Value]) -> Vec<Buffers> {
    on_lavapipe_with(&[], jobs)
}

/// With these options of `submit`.
fn on_lavapipe_with(features: &[&str], jobs: &[Value]) -> Vec<Buffers> {
    let is_lavapipe = |entry: &fs::DirEntry| entry.file_name().to_string_lossy().starts_with("lvp_icd");
    let manifest =
        fs::read_dir("/usr/share/vulkan/icd.d").unwrap().flatten().find(is_lavapipe).unwrap().path();
    let desk = Desk::bare();
    let mut command = desk.rogueopt("submit");
    command.env("VK_DRIVER_FILES", &manifest).env("VK_ICD_FILENAMES", &manifest);
    command.env("MESA_SHADER_CACHE_DISABLE", "true").args(features);
    let Submitted { outcomes, messages, .. } = submit(&desk, &mut command, jobs);
    assert_eq!(outcomes.len(), jobs.len(), "lavapipe: {messages}");
    outcomes.into_iter().map(Result::unwrap).collect()
}

/// The command that runs the application on the virtual GPU.
fn virtual_command(desk: &Desk, options: &str) -> Command {
    let mut command = desk.run_command(options);
    command.args(["--", crate::support::ROGUEOPT, "submit"]);
    command
}

fn on_virtual_gpu(options: &str, jobs: &[Value]) -> Submitted {
    let desk = Desk::with_driver();
    submit(&desk, &mut virtual_command(&desk, options), jobs)
}

impl Submitted {
    /// How the run falls short of the expected buffers, a line for each job. `agree` gets the job's number, the word's
    /// place in its buffer, and the two words.
    fn differences(
        &self,
        names: &[String],
        expected: &[Buffers],
        agree: impl Fn(usize, usize, u32, u32) -> bool,
    ) -> Vec<String> {
        let difference = |job: usize| match self.outcomes.get(job) {
            Some(Ok(buffers)) => {
                expected[job].iter().zip(buffers).enumerate().find_map(|(buffer, (right, seen))| {
                    let at = (0..right.len()).find(|&at| !agree(job, at, right[at], seen[at]))?;
                    Some(format!(
                        "word {at} of buffer {buffer} is {:#x}, and on lavapipe {:#x}",
                        seen[at], right[at]
                    ))
                })
            }
            Some(Err(why)) => Some(format!("{why}\n{}", self.messages)),
            None => Some(format!("the application has ended\n{}", self.messages)),
        };
        (0..names.len()).filter_map(|job| Some(format!("{}: {}", names[job], difference(job)?))).collect()
    }

    /// Whether all jobs ran, and on the code that the options ask for.
    fn is_as_asked(&self, options: &str) -> bool {
        let compiler = if options.contains("--mesa") { "mesa" } else { "rogueopt" };
        let shaders = self.report["shaders"].as_array().filter(|shaders| !shaders.is_empty());
        shaders.is_some_and(|shaders| shaders.iter().all(|shader| shader["compiler"] == compiler))
            && self.report["virtual_gpu"]["not_executed"] == json!([])
    }
}

/// Runs the jobs on lavapipe and with each compiler, and lists the differences.
fn compare(
    names: &[String],
    jobs: &[Value],
    compilers: &[&str],
    agree: impl Fn(usize, usize, u32, u32) -> bool + Sync,
) -> Vec<String> {
    let expected = on_lavapipe(jobs);
    for ((name, job), buffers) in names.iter().zip(jobs).zip(&expected) {
        assert_ne!(job["buffers"], json!(buffers), "{name} does nothing");
    }
    let differences = |options: &&str| {
        let run = on_virtual_gpu(options, jobs);
        let mut differences = run.differences(names, &expected, &agree);
        if !run.is_as_asked(options) {
            differences.push(format!("not all ran on the code that was asked for\n{}", run.messages));
        }
        differences.into_iter().map(|difference| format!("with {options}, {difference}")).collect::<Vec<_>>()
    };
    compilers.par_iter().flat_map(differences).collect()
}

fn same_bits(_job: usize, _at: usize, expected: u32, seen: u32) -> bool {
    expected == seen
}

#[track_caller]
fn assert_none(differences: &[String]) {
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// Has the application of this command fill, dispatch and copy, and then lose its device.
pub fn exercise_the_shim(desk: &Desk, command: &mut Command) {
    let commands = [
        json!({ "fill": { "to": { "buffer": 0 }, "size": 8, "word": 3 } }),
        dispatch(0, 1),
        json!({ "copy": { "from": { "buffer": 0 }, "to": { "buffer": 0, "offset": 8 }, "size": 4 } }),
    ];
    let job =
        |body| json!({ "shaders": [shader(1, "", body)], "buffers": [[0, 0, 0]], "commands": commands });
    let Submitted { outcomes, messages, .. } =
        submit(desk, command, &[job("u[0]++;"), job("u[u[1] << 27]++;")]);
    assert_eq!(
        outcomes,
        [Ok(vec![vec![4, 3, 4]]), Err("vkQueueSubmit gave VK_ERROR_DEVICE_LOST".into())],
        "{messages}"
    );
}
