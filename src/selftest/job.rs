//! The Vulkan job that runs a shader, and whether its results are right.

use super::data::{Data, LANES, Lane, SIDE, Vector, WORKGROUP};
use super::shaders::{COVER, SHOW, Shader};
use crate::ir::Stage;
use crate::vulkan::{
    Binding, BindingKind, Command, Dispatch, Draw, Job, Outcome, Place, Topology, Workgroups,
};

const INPUTS: Place = Place { buffer: 0, offset: 0 };
const RESULTS: Place = Place { buffer: 1, offset: 0 };
/// With a dynamic offset that every device allows.
const UNIFORMS: Place = Place { buffer: 2, offset: 256 };
const UNIFORM_BYTES: u64 = 1024;
/// What the results hold until they are written.
const UNWRITTEN: u32 = 0xdead_beef;

/// A job that repeats the work of all lanes, about as often as the square of `side`. The results do not depend on that.
pub fn job(stage: Stage, spirv: &[u8], inputs: &[Vector], side: u32) -> Job {
    let storage = |place| Binding { kind: BindingKind::Storage, place };
    let push_constants = vec![Lane::SCALE.to_bits()];
    let square = [SIDE as u32; 2];
    let points = Draw {
        vertex_shader: 0,
        fragment_shader: 1,
        bindings: vec![storage(INPUTS)],
        push_constants: push_constants.clone(),
        topology: Topology::Points,
        vertices: LANES as u32,
        instances: side * side,
        size: square,
        read_back: square,
        to: RESULTS,
    };
    let (shaders, command) = match stage {
        Stage::Vertex => (vec![spirv, SHOW], Command::Draw(points)),
        // More instances would only hide each other, and a hidden pixel is not shaded. So the target grows, from
        // the least at which its top left half holds the square.
        Stage::Fragment => {
            let size = square.map(|pixels| pixels * (side + 1));
            let triangle = Draw { topology: Topology::Triangles, vertices: 3, instances: 1, size, ..points };
            (vec![COVER, spirv], Command::Draw(triangle))
        }
        Stage::Compute => {
            let workgroups = Workgroups::Count([(LANES / WORKGROUP) as u32, side * side, 1]);
            let bindings = vec![storage(INPUTS), storage(RESULTS)];
            (vec![spirv], Command::Dispatch(Dispatch { shader: 0, bindings, push_constants, workgroups }))
        }
    };
    let words = |bytes: &[u8]| bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    Job {
        shaders: shaders.into_iter().map(words).collect(),
        buffers: vec![inputs.as_flattened().to_vec(), vec![UNWRITTEN; 4 * LANES]],
        commands: vec![command],
    }
}

/// Does the work twice, and has the GPU fill the uniform buffer in between. So a stale copy of that gives wrong results.
fn with_uniforms(mut job: Job) -> Job {
    if let Command::Dispatch(Dispatch { bindings, .. }) | Command::Draw(Draw { bindings, .. }) =
        &mut job.commands[0]
    {
        bindings.resize(2, bindings[0]);
        bindings.push(Binding { kind: BindingKind::DynamicUniform, place: UNIFORMS });
    }
    job.buffers.push(vec![0; (UNIFORMS.offset + UNIFORM_BYTES) as usize / 4]);
    let again = job.commands[0].clone();
    job.commands.extend([Command::Copy { from: INPUTS, to: UNIFORMS, size: UNIFORM_BYTES }, again]);
    job
}

/// Four words for each lane.
pub fn results(outcome: &Outcome) -> &[u32] {
    outcome.buffers.get(RESULTS.buffer).map_or(&[], Vec::as_slice)
}

impl Shader {
    pub fn job(&self, side: u32) -> Job {
        let job = job(self.stage(), self.spirv, &self.data.inputs(), side);
        if self.has_uniforms() { with_uniforms(job) } else { job }
    }

    /// The results of the first lanes, which are the same on every device.
    pub fn expected_results(&self) -> Vec<u32> {
        let inputs = &self.data.inputs();
        (0..self.data.exact_lanes()).map(|number| Lane::new(number, inputs)).flat_map(self.expected).collect()
    }

    /// How results differ from the expected ones, if they do.
    pub fn mistake(&self, results: &[u32]) -> Option<String> {
        // Vulkan leaves the sign of a zero open.
        let unsigned = |&word: &u32| if self.data == Data::Floats && word << 1 == 0 { 0 } else { word };
        let [results, expected] =
            [results, &self.expected_results()].map(|words| words.iter().map(unsigned).collect::<Vec<_>>());
        difference(&results, &expected)
    }
}

/// How results differ from these, which may be for the first lanes only.
pub fn difference(results: &[u32], right: &[u32]) -> Option<String> {
    if results.len() != 4 * LANES {
        return Some(format!("{} words came back, not {}", results.len(), 4 * LANES));
    }
    let mut wrong = (0..right.len()).filter(|&at| results[at] != right[at]);
    let first = wrong.next()?;
    Some(format!(
        "{} of {} words are wrong; word {} of lane {} is {:#010x}, not {:#010x}",
        1 + wrong.count(),
        right.len(),
        first % 4,
        first / 4,
        results[first],
        right[first]
    ))
}
