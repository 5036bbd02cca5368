//! The library's public face. Its types wrap the compiler's own, which are then free to change.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::compile::{self as compiler, Level, Objective};
use crate::egraph::RuleSet;
use crate::error::{Error, Result};
use crate::explain::{Code, Explanation};
use crate::hoist::Hoist;
use crate::ir::{self, Stage, Upload};
use crate::isa::{self, Census, Core, FormSet};
use crate::read::{Origins, Reference};
use crate::sim::{self, Verdict};
use crate::stack::with_room;

/// The settings for reading, compiling and verifying. The defaults are those of the command.
///
/// ```
/// use rogueopt::{Core, Level, Options};
///
/// let options = Options::default().core(Core::Axe1_16m).level(Level::O1).max_temps(24);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    compiler: compiler::Options,
    rounded_floats: bool,
    spill_bytes: u32,
    rule_warnings: Vec<Error>,
}

impl Options {
    /// The GPU, which a log does not name. A request that `rogueopt run` has captured keeps its own.
    pub fn core(mut self, core: Core) -> Self {
        self.compiler.core = core;
        self
    }

    /// Whether to accept a log without NIR, with its floats as printed, to six decimals.
    pub fn rounded_floats(mut self, accept: bool) -> Self {
        self.rounded_floats = accept;
        self
    }

    /// How hard the compiler tries.
    pub fn level(mut self, level: Level) -> Self {
        self.compiler.level = level;
        self
    }

    /// Multiplies the budget of the search at [`Level::O3`].
    pub fn effort(mut self, effort: u32) -> Self {
        self.compiler.effort = effort;
        self
    }

    /// Whether cycles or bytes come first.
    pub fn objective(mut self, objective: Objective) -> Self {
        self.compiler.objective = objective;
        self
    }

    /// How much evidence a group's form needs.
    pub fn forms(mut self, forms: FormSet) -> Self {
        self.compiler.forms = forms.into();
        self
    }

    /// The most temporary registers to use, if fewer than the core has.
    pub fn max_temps(mut self, temps: u32) -> Self {
        self.compiler.max_temps = Some(temps);
        self
    }

    /// Allows spills, to the driver's area that this shared register and the next two describe.
    pub fn spill_info(mut self, shared_register: u16) -> Self {
        self.compiler.spill_info = Some(shared_register);
        self
    }

    /// How much of the work that all lanes share is done once. The driver must then allocate
    /// [`Compiled::shared_registers`], do the [`Compiled::uploads`] and start the [`Compiled::preamble`].
    ///
    /// ```
    /// use rogueopt::{Hoist, Options};
    ///
    /// let options = Options::default().hoist(Hoist::All).free_shared(8);
    /// let shader = rogueopt::read("frcp %0, sh0\nfmul %1, vi0, %0\nuvsw.write %1, 0", &options)?.remove(0)?;
    /// let compiled = rogueopt::compile(&shader, &options)?;
    /// assert!(compiled.preamble().is_some());
    /// assert_eq!(compiled.shared_registers(), Some(9));
    /// # Ok::<(), rogueopt::Error>(())
    /// ```
    pub fn hoist(mut self, hoist: Hoist) -> Self {
        self.compiler.hoist = hoist;
        self
    }

    /// The first shared register that the driver does not use. Without it, [`Options::hoist`] takes an estimate,
    /// which is good for figures and not for a driver. A request that `rogueopt run` has captured keeps its own.
    pub fn free_shared(mut self, shared_register: u16) -> Self {
        self.compiler.shared.free_shared = Some(shared_register);
        self
    }

    /// For [`verify`]: how much of the spill area a lane has, as [`Compiled::spill_bytes`] reported.
    pub fn spill_bytes(mut self, bytes: u32) -> Self {
        self.spill_bytes = bytes;
        self
    }

    /// Whether [`compile`] ends by simulating its result against the shader.
    pub fn verify(mut self, verify: bool) -> Self {
        self.compiler.verify = verify;
        self
    }

    /// Uses the built-in rules and those in a `.rules` file, or in a folder of such files.
    ///
    /// Each rule is tested on random inputs first, and then proved if cvc5 or z3 is on the `PATH`. The error for a
    /// wrong one has a counterexample. [`Options::rule_warnings`] tells of those that are only tested.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("my.rules");
    /// std::fs::write(&path, "(rule times-one (fmul ?x 1.0) ?x)")?;
    /// let error = rogueopt::Options::default().load_rules(&path).unwrap_err();
    /// assert_eq!(error.message, "rule `times-one` is wrong"); // The product flushes denormals.
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn load_rules(mut self, path: impl AsRef<Path>) -> Result<Self> {
        (self.compiler.rules, self.rule_warnings) = RuleSet::shipped_with(path.as_ref())?;
        Ok(self)
    }

    /// Which rules [`Options::load_rules`] took without a proof, because no solver is there or it gave no answer.
    pub fn rule_warnings(&self) -> &[Error] {
        &self.rule_warnings
    }

    fn for_shader(&self, shader: &Shader) -> Result<compiler::Options> {
        let core = self.compiler.core;
        if shader.context.is_none() && shader.core != core {
            return Err(Error::new(format!("the shader was read for {}, not for {core}", shader.core)));
        }
        self.compiler.spill_info.map_or(Ok(()), |first| isa::check_spill_info(first).map_err(Error::new))?;
        Ok(self.compiler.within(shader.context.as_ref()))
    }
}

/// A shader that has been read for one core. It displays as IR, which [`read`] takes too.
#[derive(Clone, Debug)]
pub struct Shader {
    name: String,
    core: Core,
    ir: Arc<Deep>,
    mesa: Option<Reference>,
    context: Option<crate::read::Context>,
    origins: Option<Origins>,
}

impl Shader {
    /// A name that no other shader of its input has, and that is safe as a file name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The stage of the pipeline that it runs in.
    pub fn stage(&self) -> Stage {
        self.ir.0.stage
    }

    /// Mesa's own machine code, if the log has it.
    pub fn mesa_binary(&self) -> Option<&[u8]> {
        self.mesa.as_ref().map(|mesa| &*mesa.binary)
    }

    /// The text of the source file that a [`LineCost`](crate::LineCost) names, if the log has it.
    pub fn source_text(&self, file: &str) -> Option<&str> {
        self.origins.as_ref()?.files.get(file)?.as_deref()
    }

    fn explanation(&self, code: &Code) -> Explanation {
        let core = self.context.as_ref().map_or(self.core, |context| context.core);
        with_room(|| Explanation::new(&self.ir.0, self.origins.as_ref(), core, code))
    }
}

impl fmt::Display for Shader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&with_room(|| self.ir.0.to_string()))
    }
}

/// IR that is shown and dropped without recursion on the caller's stack, which may be small.
struct Deep(ir::Shader);

impl fmt::Debug for Deep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&with_room(|| format!("{:?}", self.0)))
    }
}

impl Drop for Deep {
    fn drop(&mut self) {
        let mut regions = vec![std::mem::take(&mut self.0.body)];
        while let Some(mut region) = regions.pop() {
            let inner = region.statements.iter_mut().flat_map(ir::Statement::regions_mut);
            regions.extend(inner.map(std::mem::take));
        }
    }
}

/// Machine code, and what a driver needs to run it.
#[derive(Clone, Debug)]
pub struct Compiled(compiler::Compiled);

impl Compiled {
    /// The machine code.
    pub fn binary(&self) -> &[u8] {
        &self.0.binary
    }

    /// How many temporary registers it uses.
    pub fn temps(&self) -> u32 {
        self.0.temps
    }

    /// How many vertex input registers it may read or write.
    pub fn vertex_inputs(&self) -> u32 {
        self.0.vertex_inputs.into()
    }

    /// How much spill memory the driver must provide for each lane.
    pub fn spill_bytes(&self) -> u32 {
        self.0.spill_bytes
    }

    /// With [`Options::hoist`], how many shared registers the driver must allocate, its own included.
    pub fn shared_registers(&self) -> Option<u32> {
        self.0.hoisted.as_ref().map(|hoisted| hoisted.shared_registers.into())
    }

    /// What the driver must put into shared registers at each draw or dispatch.
    pub fn uploads(&self) -> &[Upload] {
        self.0.uploads()
    }

    /// The program that the driver must run once, after the uploads.
    pub fn preamble(&self) -> Option<Preamble> {
        let compiler::Preamble { offset, temps, ref groups, .. } = *self.0.preamble()?;
        Some(Preamble { offset, temps, statistics: Census::of(groups) })
    }

    /// The bytes, groups and cycles of each lane, without the preamble.
    pub fn statistics(&self) -> Census {
        Census::of(&self.0.groups)
    }

    /// Its assembly text, as [`disassemble`] gives it.
    pub fn listing(&self) -> String {
        isa::listing(&self.0.all_groups())
    }

    /// What the check against the shader showed, unless [`Options::verify`] turned it off.
    pub fn verdict(&self) -> Option<Verdict> {
        self.0.verdict
    }
}

/// The part of a binary that computes uniform values once, and leaves them in shared registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Preamble {
    /// Where in the binary it starts, in bytes. The shader is all that comes before.
    pub offset: u32,
    /// How many temporary registers it uses.
    pub temps: u32,
    /// Its bytes, groups and cycles.
    pub statistics: Census,
}

/// Reads every shader of a Mesa log or an IR file, in order.
///
/// A shader that is bad has an error of its own, and does not stop the others.
///
/// ```
/// let mut shaders = rogueopt::read("fadd %0, vi0, vi1\nuvsw.write %7, 0", &Default::default())?;
/// let error = shaders.remove(0).unwrap_err();
/// assert_eq!(error.span.map(|at| (at.line, at.column)), Some((2, 12)));
/// # Ok::<(), rogueopt::Error>(())
/// ```
pub fn read(input: impl AsRef<[u8]>, options: &Options) -> Result<Vec<Result<Shader>>> {
    use crate::read::{self, Entry};
    let (core, rounded_floats) = (options.compiler.core, options.rounded_floats);
    let text = read::text(input.as_ref())?;
    let entries = with_room(|| read::read(&text, read::Options { core, rounded_floats }))?;
    let shader = |Entry { name, shader, mesa, context, origins, .. }| {
        Ok(Shader { name, core, ir: Arc::new(Deep(shader?)), mesa, origins, context })
    };
    Ok(entries.into_iter().map(shader).collect())
}

/// Compiles a shader. The same shader and options always give the same bytes.
///
/// It is an error if the shader does not fit its registers, or was read for another core.
///
/// ```
/// use rogueopt::{Core, Options};
///
/// let options = Options::default();
/// let shader = rogueopt::read(std::fs::read("bench/shaders/lighting.frag.log")?, &options)?.remove(0)?;
///
/// let tight = options.clone().max_temps(18);
/// assert!(rogueopt::compile(&shader, &tight.clone().max_temps(2)).is_err());
/// let compiled = rogueopt::compile(&shader, &tight.spill_info(200))?;
/// assert!(compiled.temps() <= 18);
/// println!("a lane needs {} bytes of spill memory", compiled.spill_bytes());
///
/// assert!(rogueopt::compile(&shader, &options.core(Core::Gx6250)).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn compile(shader: &Shader, options: &Options) -> Result<Compiled> {
    with_room(|| compiler::compile(&shader.ir.0, &options.for_shader(shader)?).map(Compiled))
}

/// Says what the code that [`compile`] has made of a shader costs.
///
/// A shader has source lines if its log has them. `rogueopt compile SHADER --emit log` makes such a log of GLSL, or of
/// SPIR-V with debug information.
///
/// ```
/// let options = rogueopt::Options::default();
/// let shader = rogueopt::read(std::fs::read("bench/shaders/lighting.frag.log")?, &options)?.remove(0)?;
/// let ours = rogueopt::explain(&shader, &rogueopt::compile(&shader, &options)?);
/// for cost in &ours.source_lines {
///     println!("{:?}:{:?} takes {} cycles", cost.file, cost.line, cost.cycles);
/// }
/// assert_eq!(ours.source_lines.iter().map(|cost| cost.cycles).sum::<u32>(), ours.statistics.cycles);
/// assert!(ours.statistics.cycles < rogueopt::explain_mesa(&shader)?.statistics.cycles);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn explain(shader: &Shader, compiled: &Compiled) -> Explanation {
    shader.explanation(&Code::ours(&compiled.0))
}

/// Says the same of Mesa's own code. It is an error if the log does not have that.
pub fn explain_mesa(shader: &Shader) -> Result<Explanation> {
    Ok(shader.explanation(&Code::of_mesa(shader.mesa.as_ref(), shader.origins.as_ref())?))
}

/// Simulates any binary against a shader, on random inputs.
///
/// An error names the mismatch, or the rule of the hardware that is broken. A verdict is a pass only if it is
/// [`conclusive`](Verdict::conclusive).
///
/// ```
/// let options = rogueopt::Options::default();
/// let sum = rogueopt::read("fadd %0, vi0, vi1\nuvsw.write %0, 0", &options)?.remove(0)?;
/// let binary = |op| rogueopt::assemble(&format!("r0 = {op} vi1, vi0\nuvsw.write.emit.endtask 0, r0 {{end}}"));
///
/// assert!(rogueopt::verify(&sum, &binary("fadd")?, &options)?.conclusive);
/// assert!(rogueopt::verify(&sum, &binary("fmul")?, &options).is_err());
/// # Ok::<(), rogueopt::Error>(())
/// ```
pub fn verify(shader: &Shader, binary: &[u8], options: &Options) -> Result<Verdict> {
    let compiler::Options { core, spill_info, .. } = options.for_shader(shader)?;
    let spill = spill_info.map(|info| sim::Spill { info, bytes: options.spill_bytes });
    with_room(|| sim::verify(&shader.ir.0, binary, &sim::Options { core, spill, ..sim::Options::default() }))
}

/// Turns assembly text into machine code, and pads its end if the hardware needs that.
///
/// A group must have an encoding, but need not be legal: [`verify`] checks that.
///
/// ```
/// let binary = rogueopt::assemble("r0 = fmul vi0, vi1 ; r1 = fadd vi2, 0.5\nnop {end}")?;
/// let text = rogueopt::disassemble(&binary)?;
/// assert!(text.contains("r0 = fmul vi0, vi1 ; r1 = fadd vi2, 0.5"));
/// assert_eq!(rogueopt::assemble(&text)?, binary);
/// # Ok::<(), rogueopt::Error>(())
/// ```
pub fn assemble(text: &str) -> Result<Vec<u8>> {
    let as_written = isa::assemble(text, false)?;
    let aligned =
        if isa::is_end_aligned(&as_written.groups) { as_written } else { isa::assemble(text, true)? };
    isa::encode(&aligned.groups)
}

/// Turns machine code into assembly text, one instruction group a line.
pub fn disassemble(binary: &[u8]) -> Result<String> {
    Ok(isa::listing(&isa::decode(binary)?))
}
