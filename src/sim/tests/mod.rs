mod bundled;
mod corpus;
mod forms;
mod freedoms;
mod hazards;
mod mismatches;
mod obligations;
mod ordering;

use super::{Options, Verdict, verify};
use crate::error::Result;
use crate::ir::{Effect, Kind, Memory, Region, Shader, Statement};
use crate::isa::{assemble, encode};
use crate::testing;

/// Mesa's fence, for either side of a `ditr`.
const FENCE: &str = "p0 = tst.z.u32 0\n if(p0) br 8\n if(!p0) br 8";

/// A shader to hold binaries against.
#[derive(Clone)]
struct Subject {
    shader: Shader,
    options: Options,
}

impl Subject {
    fn new(stage: &str, ir: &str) -> Self {
        Self {
            shader: testing::shader(&format!("stage: MESA_SHADER_{stage}\n{ir}")),
            options: Options::default(),
        }
    }

    /// Says what all loads and stores touch, which in a log the NIR does.
    fn with_memory(mut self, memory: Memory) -> Self {
        fn retag(region: &mut Region, memory: Memory) {
            for statement in &mut region.statements {
                if let Statement::Inst(inst) = statement
                    && let Kind::Effect(Effect::Load(_, old) | Effect::Store(_, old)) = &mut inst.kind
                {
                    *old = memory;
                }
                statement.regions_mut().iter_mut().for_each(|region| retag(region, memory));
            }
        }
        retag(&mut self.shader.body, memory);
        self
    }

    fn verify_as_written(&self, assembly: &str, align: bool) -> Result<Verdict> {
        let groups = assemble(&assembly.replace("FENCE", FENCE), align).unwrap().groups;
        verify(&self.shader, &encode(&groups).unwrap(), &self.options)
    }

    /// Adds the group that ends the shader.
    fn verify(&self, assembly: &str) -> Result<Verdict> {
        self.verify_as_written(&format!("{assembly}\nnop {{end}}"), true)
    }

    #[track_caller]
    fn accepts(&self, assembly: &str) {
        let verdict = self.verify(assembly).unwrap();
        assert!(verdict.conclusive && verdict.reached == verdict.groups, "{verdict:?}");
    }

    #[track_caller]
    fn refuses(&self, assembly: &str, reason: &str) {
        assert_refused(self.verify(assembly), reason);
    }

    /// Accepts a binary, and refuses it once `old` is replaced with `new`.
    #[track_caller]
    fn refuses_edit(&self, right: &str, old: &str, new: &str, reason: &str) {
        self.accepts(right);
        assert!(right.contains(old), "there is no `{old}`");
        self.refuses(&right.replacen(old, new, 1), reason);
    }
}

#[track_caller]
fn assert_refused(outcome: Result<Verdict>, reason: &str) {
    let message = outcome.unwrap_err().message;
    assert!(message.contains(reason), "{message}");
}
