//! The options of every command that takes GLSL and SPIR-V, and their way to an [`Input`] of requests.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::input::{Input, Request};
use super::{Diagnostic, batch, choice_parser, files, seconds};
use crate::choice::Choice;
use crate::error::Error;
use crate::frontend::{self, Blend, Settings, Source, TargetFormat};
use crate::ir::Stage;
use crate::isa::Core;
use crate::report;

#[derive(clap::Args)]
#[command(next_help_heading = "GLSL and SPIR-V")]
pub struct Front {
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]", value_parser = definition)]
    defines: Vec<String>,
    /// Search this folder for #include, after the shader's own
    #[arg(short = 'I', value_name = "DIR")]
    includes: Vec<PathBuf>,
    /// The stage of GLSL whose name does not end in .vert, .frag or .comp
    #[arg(long, value_parser = stage_parser())]
    stage: Option<Stage>,
    /// The entry point, or the GLSL function that stands for main
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Set a specialization constant, by its id or its name
    #[arg(long = "constant", value_name = "ID=VALUE", value_delimiter = ',', value_parser = assignment)]
    constants: Vec<(String, String)>,
    /// The formats of the render targets, in order [default: rgba8]
    #[arg(long = "target", value_name = "FORMAT", value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = format_parser())]
    targets: Vec<TargetFormat>,
    /// Blend into the render targets [default: none, and alpha if no MODE is given]
    #[arg(long, value_name = "MODE", num_args = 0..=1, require_equals = true, default_missing_value = "alpha")]
    #[arg(value_parser = choice_parser::<Blend>())]
    blend: Option<Blend>,
    /// Samples a pixel [default: 1]
    #[arg(long, value_name = "N", value_parser = PossibleValuesParser::new(["1", "2", "4", "8"]).try_map(|n| n.parse::<u32>()))]
    samples: Option<u32>,
    /// Check each access to a buffer against its bounds, as robustBufferAccess does
    #[arg(long)]
    robust: bool,
    /// The longest that glslang or Mesa may take for a pipeline
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    timeout: Duration,
}

fn definition(text: &str) -> Result<String, &'static str> {
    let name = text.split(['=', '(']).next().unwrap_or(text);
    let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then(|| text.to_owned()).ok_or("expected NAME or NAME=VALUE")
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected ID=VALUE or NAME=VALUE")?;
    Ok((key.trim().to_owned(), value.trim().to_owned()))
}

/// Takes glslang's short names too.
fn stage_parser() -> impl TypedValueParser<Value = Stage> {
    let names = Stage::ALL.iter().map(|stage| PossibleValue::new(stage.name()).alias(&stage.name()[..4]));
    let find = |name: String| Stage::ALL.iter().copied().find(|stage| stage.name().starts_with(&name));
    PossibleValuesParser::new(names).try_map(move |name| find(name).ok_or("unknown stage"))
}

fn format_parser() -> impl TypedValueParser<Value = TargetFormat> {
    let names = PossibleValuesParser::new(TargetFormat::ALL.iter().map(|format| format.name()));
    names.try_map(|name| TargetFormat::from_name(&name.to_ascii_lowercase()).ok_or("unknown format"))
}

fn source(input: &Input) -> Source<'_> {
    Source { name: &input.name, path: input.path.as_deref(), bytes: &input.bytes }
}

impl Front {
    fn for_core(&self, core: Core) -> Settings {
        Settings {
            core,
            stage: self.stage,
            defines: self.defines.clone(),
            includes: self.includes.clone(),
            entry: self.entry.clone(),
            constants: self.constants.clone(),
            targets: self.targets.clone(),
            blend: self.blend,
            samples: self.samples.unwrap_or(1),
            robust_buffer_access: self.robust,
            time_limit: self.timeout,
        }
    }

    /// The options that were given and that shape the code.
    pub fn settings(&self) -> report::Settings {
        let list = |items: Vec<String>| Some(items.join(",")).filter(|list| !list.is_empty());
        let settings = [
            ("define", list(self.defines.clone())),
            ("entry", self.entry.clone()),
            ("constant", list(self.constants.iter().map(|(key, value)| format!("{key}={value}")).collect())),
            ("target", list(self.targets.iter().map(TargetFormat::to_string).collect())),
            ("blend", self.blend.map(|blend| blend.to_string())),
            ("samples", self.samples.map(|samples| samples.to_string())),
            ("robust", self.robust.then(|| "true".to_owned())),
        ];
        settings.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
    }

    /// Reads one file of any kind, or the sources of one pipeline.
    pub fn read(&self, paths: &[PathBuf], core: Core) -> Result<Input, Diagnostic> {
        let settings = self.for_core(core);
        let mut inputs = paths.iter().map(|path| Input::read(path)).collect::<Result<Vec<_>, _>>()?;
        match inputs.iter().find(|input| !source(input).is_source(&settings)) {
            None => {
                let translated = translate(&inputs.iter().collect::<Vec<_>>(), &settings)?;
                let name = inputs.iter().map(|input| &*input.name).collect::<Vec<_>>().join(" and ");
                Ok(Input::of_requests(
                    name,
                    translated.into_iter().flat_map(|input| input.requests).collect(),
                ))
            }
            Some(_) if inputs.len() == 1 => {
                self.warn_if_unused();
                Ok(inputs.remove(0))
            }
            Some(other) => {
                let error = Error::new("only GLSL and SPIR-V can be given together, as a pipeline");
                Err(other.locate(error.help("`rogueopt compare` takes many files of any kind")))
            }
        }
    }

    /// Reads files of any kind. A vertex and a fragment shader are one pipeline if they are all that `given` names,
    /// or if their paths differ only in their endings.
    pub fn read_each(
        &self,
        paths: &[&Path],
        given: &[PathBuf],
        core: Core,
    ) -> Vec<Result<Input, Diagnostic>> {
        let settings = self.for_core(core);
        let mut inputs = batch::each(paths, |path| Ok(Input::read(path)?));
        let sources = inputs.iter().enumerate().filter_map(|(at, input)| Some((at, input.as_ref().ok()?)));
        let are_together = given.len() == 2 && given.iter().all(|path| !path.is_dir());
        let mut families = indexmap::IndexMap::<_, Vec<_>>::new();
        for (at, input) in sources.filter(|(_, input)| source(input).is_source(&settings)) {
            families.entry((!are_together).then(|| frontend::stem(paths[at]))).or_default().push((at, input));
        }
        if families.is_empty() {
            self.warn_if_unused();
        }
        let is_pair = |family: &[(usize, &Input)]| {
            let stages: Option<Vec<Stage>> =
                family.iter().map(|(_, member)| source(member).stage(&settings)).collect();
            stages.is_some_and(|stages| frontend::is_pipeline(&stages))
        };
        let pipelines =
            families.values().flat_map(|family| family.chunks(if is_pair(family) { 2 } else { 1 }));
        let (places, pipelines): (Vec<Vec<usize>>, Vec<Vec<&Input>>) =
            pipelines.map(|pipeline| pipeline.iter().copied().unzip()).unzip();
        let translations = batch::each(&pipelines, |pipeline| translate(pipeline, &settings));
        for (places, translated) in places.into_iter().zip(translations) {
            match translated {
                Ok(translated) => {
                    places.into_iter().zip(translated).for_each(|(at, input)| inputs[at] = Ok(input))
                }
                Err(diagnostic) => places.into_iter().for_each(|at| inputs[at] = Err(diagnostic.clone())),
            }
        }
        inputs
    }

    fn warn_if_unused(&self) {
        if !self.settings().is_empty() {
            let warning = Error::new(
                "the options for GLSL and SPIR-V do nothing here, since the input is Mesa's IR already",
            );
            Diagnostic::from(warning).print_warning();
        }
    }
}

fn translate(inputs: &[&Input], settings: &Settings) -> Result<Vec<Input>, Diagnostic> {
    let sources: Vec<Source<'_>> = inputs.iter().map(|input| source(input)).collect();
    let locate = |error: Error| match inputs.iter().find(|input| error.file.as_ref() == Some(&input.name)) {
        Some(input) => input.locate(Error { file: None, ..error }),
        None => error.into(),
    };
    let translations = frontend::translate(&sources, settings).map_err(locate)?;
    let translated = |(input, translation): (&&Input, frontend::Translation)| {
        translation.files.iter().for_each(|name| files::record_input(name.as_ref(), name));
        let file =
            input.path.as_deref().and_then(Path::file_name).map_or("stdin".into(), OsStr::to_string_lossy);
        let request = |(stage, text)| Request { name: file.to_string(), stage, text };
        Input::of_requests(input.name.clone(), translation.requests.into_iter().map(request).collect())
    };
    Ok(inputs.iter().zip(translations).map(translated).collect())
}
