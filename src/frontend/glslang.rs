//! GLSL to SPIR-V with source lines, through glslang's executable.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use super::includes::{File, copy_name};
use super::module::Module;
use super::{Settings, dialect};
use crate::child;
use crate::error::{Error, Result, Span};
use crate::ir::Stage;

const PROGRAM: &str = "glslangValidator";

/// Whether glslang may number the inputs and outputs that have no location.
#[derive(Clone, Copy, PartialEq)]
pub enum Locations {
    Own,
    Automatic,
}

/// The first file is the shader. The module names each file as the user knows it.
pub fn compile(files: &[File], stage: Stage, settings: &Settings, locations: Locations) -> Result<Module> {
    let failed = |error| Error::new(format!("cannot write a temporary file: {error}"));
    let folder = tempfile::tempdir().map_err(failed)?;
    let copies: Vec<(PathBuf, &File)> =
        files.iter().enumerate().map(|(place, file)| (folder.path().join(copy_name(place)), file)).collect();
    let entry = settings.entry.as_deref().unwrap_or("main");
    let texts: Vec<&str> = files.iter().map(|file| &*file.code).collect();
    for ((copy, _), text) in copies.iter().zip(dialect::for_vulkan(&texts, stage, entry)) {
        fs::write(copy, text).map_err(failed)?;
    }

    let stage = match stage {
        Stage::Vertex => "vert",
        Stage::Fragment => "frag",
        Stage::Compute => "comp",
    };
    let (mut command, output) = (Command::new(PROGRAM), folder.path().join(".spv"));
    // -R gathers plain uniforms in a block.
    command.args(["--quiet", "--target-env", "vulkan1.1", "-S", stage, "-g", "-R", "--auto-map-bindings"]);
    command.args((locations == Locations::Automatic).then_some("--auto-map-locations"));
    // A bare name is 1, as for cc and glslc. glslang would leave it empty, and `#if` would then fail.
    let define = |define: &String| format!("-D{define}{}", if define.contains('=') { "" } else { "=1" });
    command.args(settings.defines.iter().map(define));
    command.arg(&copies[0].0).arg("-o").arg(&output).stdin(Stdio::null());

    match child::run(&mut command, settings.time_limit).map_err(cannot_run)? {
        (Some(status), _) if status.success() => {
            let mut module = Module::read(&fs::read(output).map_err(cannot_run)?)?;
            copies.iter().for_each(|(copy, file)| module.rename_file(&copy.to_string_lossy(), &file.name));
            Ok(module)
        }
        (Some(status), messages) => Err(first_error(&messages, &copies, entry).unwrap_or_else(|| {
            Error::new(format!("glslang failed on this shader ({status}) {}", messages.trim()))
        })),
        (None, _) => Err(super::too_slow("glslang", settings.time_limit)),
    }
}

fn cannot_run(error: io::Error) -> Error {
    Error::new(format!("cannot run {PROGRAM}, which compiles GLSL: {error}"))
        .help("Debian's package of it is glslang-tools; SPIR-V needs no such program")
}

/// glslang prints `ERROR: FILE:LINE: 'TOKEN' : MESSAGE`, or an error of linking, which has no place.
pub(super) fn first_error(messages: &str, copies: &[(PathBuf, &File)], entry: &str) -> Option<Error> {
    let error = messages.lines().find_map(|line| line.strip_prefix("ERROR: "))?.trim();
    let place = error.match_indices(": '").find_map(|(end, _)| {
        let (file, line) = error[..end].rsplit_once(':')?;
        Some((file, line.parse::<u32>().ok()?, error[end + 3..].split_once("' : ")?))
    });
    let Some((file, line, (token, message))) = place else {
        return Some(match error.contains("Missing entry point") {
            true => Error::new(format!("the shader has no function `{entry}`")).help("--entry names another"),
            false => Error::new(error),
        });
    };
    let (_, file) = copies.iter().find(|(copy, _)| copy == Path::new(file))?;
    let code = file.text.lines().nth((line as usize).wrapping_sub(1)).unwrap_or_default();
    let marked = Some(token).filter(|token| !token.is_empty() && code.contains(token)).unwrap_or(code.trim());
    let before = &code[..find_token(code, marked)];
    let span =
        Span { line, column: before.chars().count() as u32 + 1, length: marked.chars().count() as u32 };
    let message = message.split_whitespace().collect::<Vec<_>>().join(" ");
    let error = Error::new(if token.is_empty() { message } else { format!("`{token}`: {message}") });
    let error = if token == "#include" { error.help("-I names a folder to search") } else { error };
    Some(error.in_file(&file.name).at(span))
}

/// Where the token first stands by itself, or else where it first stands.
fn find_token(code: &str, token: &str) -> usize {
    dialect::places_of_word(code, token).next().or(code.find(token)).unwrap_or(0)
}
