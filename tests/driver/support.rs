//! A folder with the test application and its shaders, and a cache of its own beside the installed driver.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;

pub const ROGUEOPT: &str = env!("CARGO_BIN_EXE_rogueopt");
pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// The folder that `rogueopt driver setup` has filled.
pub static DRIVER: LazyLock<PathBuf> = LazyLock::new(|| {
    let status = text(&succeed(Command::new(ROGUEOPT).args(["driver", "status"])).stdout);
    status.lines().find_map(|line| line.strip_prefix("folder")).unwrap().trim().into()
});

static APP: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (draft, app) = (folder.join(format!("app.{}", std::process::id())), folder.join("app"));
    let source = format!("{REPOSITORY}/tests/driver/app.c");
    let flags = ["-Wall", "-Wextra", "-Werror", "-pthread", &source, "-lvulkan", "-o"];
    succeed(Command::new("cc").args(flags).arg(&draft));
    fs::rename(draft, &app).unwrap();
    app
});

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

#[track_caller]
pub fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}\n{}{}",
        output.status,
        text(&output.stdout),
        text(&output.stderr)
    );
    output
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

pub struct Desk(TempDir);

/// What a run of the test application gave.
pub struct Run {
    /// The driver's statistics for each pipeline, as the application saw them.
    pub pipelines: Vec<Value>,
    /// From the report.
    pub shaders: Vec<Value>,
    pub summary: String,
}

impl Desk {
    /// With no driver in its home.
    pub fn bare() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn with_driver() -> Self {
        let desk = Self::bare();
        fs::create_dir(desk.path("home")).unwrap();
        symlink(&*DRIVER, desk.path("home/driver")).unwrap();
        desk
    }

    /// With the application as `./app`, and a shader for it in `a.spv`.
    pub fn new() -> Self {
        let desk = Self::with_driver();
        symlink(&*APP, desk.path("app")).unwrap();
        desk.scaling_shader("a", 0.1);
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: &str) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// A shell script. `install` writes it, since a file that this process has open for writing cannot be run by
    /// any thread until every child forked meanwhile has started.
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        let draft = self.write("script.draft", &format!("#!/bin/sh\n{body}\n"));
        succeed(Command::new("install").arg(draft).arg(self.path(name)));
        self.path(name)
    }

    /// Compiles NAME.spv. The body has the words `u`, and the lane's number `i`.
    pub fn shader(&self, name: &str, lanes: u32, body: &str) {
        let head = format!(
            "#version 450\nlayout(local_size_x = {lanes}) in;\nlayout(binding = 0) buffer B {{ uint u[]; }};"
        );
        let source = format!("{head}\nvoid main() {{\nuint i = gl_GlobalInvocationID.x;\n{body}\n}}\n");
        let source = self.write(&format!("{name}.comp"), &source);
        succeed(
            Command::new("glslangValidator")
                .arg("-V")
                .arg(source)
                .arg("-o")
                .arg(self.path(&format!("{name}.spv"))),
        );
    }

    pub fn scaling_shader(&self, name: &str, factor: f32) {
        self.shader(
            name,
            32,
            &format!("u[i] = floatBitsToUint(uintBitsToFloat(u[i]) * {factor:e} + float(u[i + 1]));"),
        );
    }

    /// The words are separated by spaces.
    pub fn rogueopt(&self, words: &str) -> Command {
        self.command(ROGUEOPT.as_ref(), words)
    }

    pub fn command(&self, program: &Path, words: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(words.split_whitespace())
            .current_dir(self.0.path())
            .env("ROGUEOPT_HOME", self.path("home"));
        command
    }

    /// `rogueopt run --virtual` with a report, and with time enough for a busy machine unless the words set a limit.
    pub fn run_command(&self, words: &str) -> Command {
        let limit = if words.contains("--timeout") { "" } else { "--timeout 300" };
        self.rogueopt(&format!("run --virtual --report report.json {limit} {words}"))
    }

    #[track_caller]
    pub fn run(&self, words: &str) -> Run {
        self.finish(&mut self.run_command(words))
    }

    #[track_caller]
    pub fn finish(&self, command: &mut Command) -> Run {
        let output = succeed(command);
        Run { pipelines: pipelines(&output), shaders: self.reported(), summary: text(&output.stderr) }
    }

    pub fn reported(&self) -> Vec<Value> {
        let report: Value = serde_json::from_slice(&fs::read(self.path("report.json")).unwrap()).unwrap();
        report["shaders"].as_array().unwrap().clone()
    }
}

pub fn pipelines(output: &Output) -> Vec<Value> {
    text(&output.stdout).lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

impl Run {
    /// Checks that every pipeline has the code of the run's one shader from this side: `mesa` or `optimized`.
    #[track_caller]
    fn assert_code(&self, side: &str) -> &Value {
        let [shader] = &self.shaders[..] else { panic!("{:#?}", self.shaders) };
        assert!(!self.pipelines.is_empty());
        assert_ne!(shader["mesa"]["bytes"], shader["optimized"]["bytes"]);
        for pipeline in &self.pipelines {
            let seen = ["Code size", "Inst group count", "Temp count"].map(|name| &pipeline[name]);
            assert_eq!(seen, ["bytes", "groups", "temps"].map(|name| &shader[side][name]), "{shader:#}");
        }
        shader
    }

    #[track_caller]
    pub fn assert_replaced(&self) -> &Value {
        assert_eq!(self.shaders[0]["compiler"], "rogueopt", "{}", self.summary);
        self.assert_code("optimized")
    }

    #[track_caller]
    pub fn assert_fallback(&self, cause: &str, reason: &str) {
        assert_eq!(
            [&self.shaders[0]["compiler"], &self.shaders[0]["cause"]],
            ["mesa", cause],
            "{}",
            self.summary
        );
        assert_has(self.assert_code("mesa")["reason"].as_str().unwrap(), reason);
    }
}
