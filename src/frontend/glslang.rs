//! GLSL to SPIR-V with source lines, through glslang's executable.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{fs, io};

use super::module::Module;
use super::{Settings, Source, dialect};
use crate::error::{Error, Result, Span};
use crate::ir::Stage;
use crate::{child, read};

const PROGRAM: &str = "glslangValidator";

/// Whether glslang may number the inputs and outputs that have no location.
#[derive(Clone, Copy, PartialEq)]
pub enum Locations {
    Own,
    Automatic,
}

pub fn compile(
    source: &Source<'_>,
    stage: Stage,
    settings: &Settings,
    locations: Locations,
) -> Result<Module> {
    let text = read::text(source.bytes)?;
    let failed = |error| Error::new(format!("cannot write a temporary file: {error}"));
    let folder = tempfile::tempdir().map_err(failed)?;
    let extension = match stage {
        Stage::Vertex => "vert",
        Stage::Fragment => "frag",
        Stage::Compute => "comp",
    };
    // The includer looks beside this file first, so it has a name that no shader includes.
    let (input, output) = (folder.path().join(format!(".rogueopt.{extension}")), folder.path().join(".spv"));
    let entry = settings.entry.as_deref().unwrap_or("main");
    fs::write(&input, dialect::for_vulkan(&text, stage, entry)).map_err(failed)?;

    let mut command = Command::new(PROGRAM);
    // -R gathers plain uniforms in a block.
    command.args(["--quiet", "--target-env", "vulkan1.1", "-g", "-R", "--auto-map-bindings"]);
    command.args((locations == Locations::Automatic).then_some("--auto-map-locations"));
    command.args(settings.defines.iter().map(|define| format!("-D{define}")));
    let beside = source.path.and_then(Path::parent).filter(|folder| !folder.as_os_str().is_empty());
    let folders = [beside.unwrap_or(Path::new("."))]
        .into_iter()
        .chain(settings.includes.iter().map(|folder| &**folder));
    command.args(folders.map(|folder| OsString::from_iter(["-I".as_ref(), folder.as_os_str()])));
    command.arg(&input).arg("-o").arg(&output).stdin(Stdio::null());

    let own_name = input.to_string_lossy();
    match child::run(&mut command, settings.time_limit).map_err(cannot_run)? {
        (Some(status), _) if status.success() => {
            let mut module = Module::read(&fs::read(output).map_err(cannot_run)?)?;
            for (name, _) in module.source_files() {
                module.rename_file(&name, name.trim_start_matches("./"));
            }
            module.rename_file(&own_name, source.name);
            Ok(module)
        }
        (Some(status), messages) => {
            Err(first_error(&messages, &own_name, source, entry).unwrap_or_else(|| {
                Error::new(format!("glslang failed on this shader ({status}) {}", messages.trim()))
            }))
        }
        (None, _) => Err(super::too_slow("glslang", settings.time_limit)),
    }
}

fn cannot_run(error: io::Error) -> Error {
    Error::new(format!("cannot run {PROGRAM}, which compiles GLSL: {error}"))
        .help("Debian's package of it is glslang-tools; SPIR-V needs no such program")
}

/// glslang prints `ERROR: FILE:LINE: 'TOKEN' : MESSAGE`, or an error of linking, which has no place.
pub(super) fn first_error(messages: &str, own_name: &str, source: &Source<'_>, entry: &str) -> Option<Error> {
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
    let (file, bytes) = match file == own_name {
        true => (source.name, source.bytes.to_vec()),
        false => (file, fs::read(file).unwrap_or_default()),
    };
    let text = String::from_utf8_lossy(&bytes);
    let code =
        text.trim_start_matches('\u{feff}').lines().nth((line as usize).wrapping_sub(1)).unwrap_or_default();
    let marked = Some(token).filter(|token| !token.is_empty() && code.contains(token)).unwrap_or(code.trim());
    let before = &code[..find_token(code, marked)];
    let span =
        Span { line, column: before.chars().count() as u32 + 1, length: marked.chars().count() as u32 };
    let message = message.split_whitespace().collect::<Vec<_>>().join(" ");
    let error = Error::new(if token.is_empty() { message } else { format!("`{token}`: {message}") });
    let error = if token == "#include" { error.help("-I names a folder to search") } else { error };
    Some(error.in_file(file).at(span))
}

/// Where the token first stands by itself, or else where it first stands.
fn find_token(code: &str, token: &str) -> usize {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let is_whole =
        |&at: &usize| !code[..at].ends_with(is_in_word) && !code[at + token.len()..].starts_with(is_in_word);
    code.match_indices(token).map(|(at, _)| at).find(is_whole).or(code.find(token)).unwrap_or(0)
}
