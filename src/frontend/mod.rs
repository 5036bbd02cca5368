//! From GLSL and SPIR-V to the driver's requests.
//!
//! ```text
//! GLSL ─ includes ─ dialect ─ glslang ─▶ SPIR-V ─ interface ─ link ─▶ pipeline ─ Mesa, in a child ─▶ requests
//! ```
//!
//! A shader's code depends on its pipeline: on these GPUs, blending and the conversion to a target's format are part
//! of the fragment shader, and Mesa links the two stages. So a pipeline is built around the shaders, with a
//! generated [partner] for a stage that comes alone.

mod dialect;
mod glslang;
mod includes;
mod interface;
mod link;
#[cfg(target_os = "linux")]
pub mod mesa;
mod module;
mod partner;
mod state;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::time::Duration;

use self::glslang::Locations;
use self::link::Shader;
use self::module::Module;
pub use self::module::is_spirv;
pub use self::state::{Blend, TargetFormat};
use crate::choice::Choice;
use crate::error::{Error, Result};
use crate::ir::Stage;
use crate::isa::Core;
use crate::read::{self, Request};

/// The endings of GLSL files, which `.glsl` may follow.
const EXTENSIONS: [(Stage, &[&str]); 3] = [
    (Stage::Vertex, &["vert", "vs", "vsh"]),
    (Stage::Fragment, &["frag", "fs", "fsh"]),
    (Stage::Compute, &["comp", "cs"]),
];
const LACKING_STAGES: [(&str, &str); 5] = [
    ("geom", "geometry"),
    ("tesc", "tessellation"),
    ("tese", "tessellation"),
    ("mesh", "mesh"),
    ("task", "task"),
];

#[derive(Clone, Debug)]
pub struct Settings {
    pub core: Core,
    /// Of GLSL whose name does not say.
    pub stage: Option<Stage>,
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub includes: Vec<PathBuf>,
    pub entry: Option<String>,
    /// The id or the name of each specialization constant, and its value.
    pub constants: Vec<(String, String)>,
    pub targets: Vec<TargetFormat>,
    pub blend: Option<Blend>,
    pub samples: u32,
    pub robust_buffer_access: bool,
    /// For glslang, and again for Mesa.
    pub time_limit: Duration,
}

/// A file of GLSL or SPIR-V.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    /// What messages and source lines call it.
    pub name: &'a str,
    pub path: Option<&'a Path>,
    pub bytes: &'a [u8],
}

/// What the driver has made of one source.
pub struct Translation {
    /// A request for each of its shaders, with the text of its source files.
    pub requests: Vec<(Stage, String)>,
    /// The names of those files.
    pub files: Vec<String>,
}

/// The shaders of a source, and the name and the text of each of its files.
type Loaded = (Vec<Shader>, Vec<(String, String)>);

fn extension(path: &Path) -> Option<String> {
    let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
    Some(name.strip_suffix(".glsl").unwrap_or(&name).rsplit_once('.')?.1.to_owned())
}

fn stage_by_name(path: &Path) -> Option<Stage> {
    let extension = extension(path)?;
    EXTENSIONS.iter().find(|(_, known)| known.contains(&&*extension)).map(|&(stage, _)| stage)
}

/// Whether a file's name says that it is a whole shader of a stage that the driver has, or SPIR-V.
pub fn has_source_name(path: &Path) -> bool {
    stage_by_name(path).is_some() || path.extension().is_some_and(|extension| extension == "spv")
}

/// The path without its endings, as `sky` for `sky.frag.spv`.
pub fn stem(path: &Path) -> PathBuf {
    let is_wrapped = path.extension().is_some_and(|extension| extension == "spv" || extension == "glsl");
    if is_wrapped { path.with_extension("") } else { path.to_owned() }.with_extension("")
}

fn lacking_stage(name: &str) -> Error {
    Error::new(format!("the driver lacks {name} shaders")).help("it has vertex, fragment and compute shaders")
}

fn too_slow(program: &str, limit: Duration) -> Error {
    let seconds = limit.as_secs_f64();
    Error::new(format!(
        "{program} had not finished with this shader after {seconds} s, and may be in an endless loop"
    ))
    .help("if the shader is very large, give it longer with --timeout")
}

impl Source<'_> {
    /// Whether this is for the front end, and not IR in a file with a shader's name.
    pub fn is_source(&self, settings: &Settings) -> bool {
        let has_ir = || {
            let entries = read::text(self.bytes).and_then(|text| read::read(&text, read::Options::default()));
            entries
                .is_ok_and(|entries| entries.iter().any(|entry| entry.shader.is_ok() || entry.mesa.is_some()))
        };
        is_spirv(self.bytes) || self.glsl_stage(settings).is_some() && !has_ir()
    }

    /// The stage of its one shader, if that can be told without compiling.
    pub fn stage(&self, settings: &Settings) -> Option<Stage> {
        if !is_spirv(self.bytes) {
            return self.glsl_stage(settings)?.ok();
        }
        match &entry_points(&Module::read(self.bytes).ok()?, settings).ok()?[..] {
            [only] => only.stage().ok(),
            _ => None,
        }
    }

    fn glsl_stage(&self, settings: &Settings) -> Option<Result<Stage>> {
        let lacking = || {
            let extension = extension(self.path?)?;
            LACKING_STAGES
                .iter()
                .find(|(known, _)| *known == extension)
                .map(|(_, name)| Err(lacking_stage(name)))
        };
        self.path.and_then(stage_by_name).or(settings.stage).map(Ok).or_else(lacking)
    }

    fn load(&self, settings: &Settings, is_linked: bool) -> Result<Loaded> {
        let Some(stage) = self.glsl_stage(settings).filter(|_| !is_spirv(self.bytes)).transpose()? else {
            let module = Module::read(self.bytes)?;
            let shader = |entry: interface::EntryPoint| {
                Ok(Shader { module: module.clone(), stage: entry.stage()?, entry, links_by_name: false })
            };
            let shaders = entry_points(&module, settings)?.into_iter().map(shader).collect::<Result<_>>()?;
            return Ok((shaders, module.source_files()));
        };
        let files = includes::gather(self, &settings.includes)?;
        // Only the inputs of a fragment shader with a vertex shader beside it depend on who has given the locations.
        let compile = |locations| glslang::compile(&files, stage, settings, locations);
        let located = (is_linked && stage == Stage::Fragment).then(|| compile(Locations::Own).ok());
        let links_by_name = matches!(located, Some(None));
        let module = located.flatten().map_or_else(|| compile(Locations::Automatic), Ok)?;
        let files = files.into_iter().map(|file| (file.name, file.text)).collect();
        let entries = module.entry_points().into_iter();
        Ok((
            entries.map(|entry| Shader { module: module.clone(), entry, stage, links_by_name }).collect(),
            files,
        ))
    }
}

/// Those that the settings pick, which must be one, or make one pipeline.
fn entry_points(module: &Module, settings: &Settings) -> Result<Vec<interface::EntryPoint>> {
    let mut entries = module.entry_points();
    let names: Vec<String> = entries.iter().map(|entry| format!("`{}`", entry.name)).collect();
    entries.retain(|entry| settings.entry.as_ref().is_none_or(|name| *name == entry.name));
    if entries.len() > 1 && settings.stage.is_some() {
        entries.retain(|entry| entry.stage().ok() == settings.stage);
    }
    if is_pipeline(&entries.iter().map(|entry| entry.stage().unwrap_or(Stage::Compute)).collect::<Vec<_>>()) {
        return Ok(entries);
    }
    let error = match (&settings.entry, entries.is_empty()) {
        _ if names.is_empty() => return Err(Error::new("the module has no entry point")),
        (Some(name), true) => Error::new(format!("the module has no entry point `{name}`")),
        _ => Error::new("the module's entry points do not make one pipeline"),
    };
    Err(error.help(format!("pick one of {} with --entry or --stage", names.join(", "))))
}

pub fn is_pipeline(stages: &[Stage]) -> bool {
    matches!(stages, [_] | [Stage::Vertex, Stage::Fragment] | [Stage::Fragment, Stage::Vertex])
}

/// Gives each constant its value, in every shader that has it.
fn specialize(shaders: &mut [Shader], constants: &[(String, String)]) -> Result<()> {
    for (key, value) in constants {
        let (mut known, mut is_found) = (Vec::new(), false);
        for Shader { module, .. } in &mut *shaders {
            for (id, number) in module.specialization_constants().collect::<Vec<_>>() {
                let name = module.name(id);
                if key.parse() == Ok(number) || name.as_ref() == Some(key) {
                    let misfit = |what| {
                        Error::new(format!("the specialization constant `{key}` takes {what}, not `{value}`"))
                    };
                    module.specialize(id, value).map_err(misfit)?;
                    is_found = true;
                }
                known.push(name.map_or(number.to_string(), |name| format!("{number} ({name})")));
            }
        }
        if !is_found {
            let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
            return Err(Error::new(format!("there is no specialization constant `{key}`"))
                .help(format!("the shader has {known}")));
        }
    }
    Ok(())
}

/// Compiles the sources of one pipeline with Mesa, and gives a translation of each.
pub fn translate(sources: &[Source<'_>], settings: &Settings) -> Result<Vec<Translation>> {
    let locate = |name: &str, error: Error| if error.file.is_some() { error } else { error.in_file(name) };
    let load = |source: &Source<'_>| {
        source.load(settings, sources.len() > 1).map_err(|error| locate(source.name, error))
    };
    let mesa = Mesa::find()?;
    let loaded = sources.iter().map(load).collect::<Result<Vec<_>>>()?;

    let names = sources.iter().map(|source| source.name).collect::<Vec<_>>().join(" and ");
    let shaders = loaded.iter().flat_map(|(shaders, _)| shaders).cloned().collect();
    let requests = compile(&mesa, shaders, settings).map_err(|error| locate(&names, error))?;
    let translation = |(shaders, files): Loaded| {
        let texts: String = files.iter().map(|(name, text)| read::file_record(name, text)).collect();
        let request = |&Shader { stage, .. }: &Shader| {
            let request =
                requests.iter().find(|text| Request::read(text).is_ok_and(|request| request.stage == stage));
            let lost =
                || locate(&names, Error::new(format!("the driver has not handed over the {stage} shader")));
            Ok((stage, request.ok_or_else(lost)?.clone() + &texts))
        };
        let requests = shaders.iter().map(request).collect::<Result<_>>()?;
        Ok(Translation { requests, files: files.into_iter().map(|(name, _)| name).collect() })
    };
    loaded.into_iter().map(translation).collect()
}

fn compile(mesa: &Mesa, mut shaders: Vec<Shader>, settings: &Settings) -> Result<Vec<String>> {
    let stages: Vec<Stage> = shaders.iter().map(|shader| shader.stage).collect();
    if !is_pipeline(&stages) {
        let stages: Vec<&str> = stages.into_iter().map(Stage::name).collect();
        let error = Error::new(format!("a {} shader do not make a pipeline", stages.join(" and a ")));
        return Err(
            error.help("give a vertex and a fragment shader, or one shader; `rogueopt compare` takes many")
        );
    }
    specialize(&mut shaders, &settings.constants)?;
    mesa.requests(&link::pipeline(shaders, settings)?, settings)
}

#[cfg(target_os = "linux")]
use self::mesa::Mesa;

#[cfg(not(target_os = "linux"))]
enum Mesa {}

#[cfg(not(target_os = "linux"))]
impl Mesa {
    fn find() -> Result<Self> {
        Err(Error::new("GLSL and SPIR-V go through Mesa's driver, which needs Linux"))
    }

    fn requests(&self, _: &crate::vulkan::Pipeline, _: &Settings) -> Result<Vec<String>> {
        match *self {}
    }
}
