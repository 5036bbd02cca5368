//! A folder to run the command in, and checks of how it ends.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Output;

use assert_cmd::Command;
use tempfile::TempDir;

/// A file of the repository.
pub fn bundled(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// Every bundled log for the default core.
pub fn bundled_logs() -> Vec<PathBuf> {
    let entries = ["bench/shaders", "tests/shaders"].map(|folder| fs::read_dir(bundled(folder)).unwrap());
    let paths = entries.into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "log")).collect()
}

/// An empty working directory.
pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The names in a folder, in order.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<String> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn process(&self, args: &[&str]) -> std::process::Command {
        let mut process = std::process::Command::new(Path::new(env!("CARGO_BIN_EXE_rogueopt")));
        process.args(args).current_dir(self.0.path()).env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        process
    }

    pub fn command(&self, args: &[&str]) -> Command {
        Command::from_std(self.process(args))
    }

    /// Standard output and standard error of a run that must end with this status.
    #[track_caller]
    pub fn run(&self, status: i32, args: &[&str]) -> (String, String) {
        let Output { stdout, stderr, .. } = self.command(args).assert().code(status).get_output().clone();
        (String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
    }

    /// Standard output of a run that must succeed.
    #[track_caller]
    pub fn succeed(&self, args: &[&str]) -> String {
        self.run(0, args).0
    }

    /// What a run that must succeed prints as JSON.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> serde_json::Value {
        serde_json::from_str(&self.succeed(args)).unwrap()
    }

    /// Standard error of a run that must refuse its input.
    #[track_caller]
    pub fn fail(&self, args: &[&str]) -> String {
        self.run(1, args).1
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

/// A log with a vertex and a fragment shader, and the application's own output between them.
pub fn two_shaders() -> String {
    let log = |name: &str| fs::read_to_string(bundled(&format!("bench/shaders/{name}.log"))).unwrap();
    [log("sprite.vert"), log("tonemap.frag")].join("loading level 1\n")
}
