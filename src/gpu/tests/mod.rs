//! Jobs that are put together by hand, as the driver would, for what no right driver and compiler ever submit.

mod breaches;
mod jobs;

use std::sync::Mutex;

use super::cdm::PDS_HEAP;
use super::kernel::Context;
use super::memory::Storage;
use super::pds::USC_HEAP;
use super::{Gpu, Label};
use crate::error::Result;
use crate::isa::{Core, assemble, encode};

const PAGE: u64 = 4096;
const STREAM: u64 = 0x80_0000_0000;
/// One page, with nothing mapped after it.
const BUFFER: u64 = 0x80_0001_0000;
const SPILL_AREA: u64 = 0x80_0002_0000;

const HALT: u32 = 0xd300_0000;
const TERMINATE: u32 = 2 << 30;
/// In the control word of a `DOUTW`.
const COMMON: u32 = 1 << 28;

/// Leaves the address of the lane's own word of the buffer in r0 and r1.
const OWN_WORD: &str = "r0, r1 = imadd64 vi0, 4, sh0, sh1@s3";

fn dout(kind: u32, wide: u32, control: u32) -> u32 {
    0xf << 28 | control << 16 | wide << 8 | kind
}

fn halves(address: u64) -> [u32; 2] {
    [address as u32, (address >> 32) as u32]
}

/// A shader called `probe`. It has the buffer's address in sh0, the spill area in sh2, its workgroup's x in cf0,
/// and its lane in vi0.
#[derive(Clone)]
struct Job {
    assembly: String,
    temps: u32,
    lanes: u32,
    workgroups: u32,
    spill_bytes: u32,
}

impl Job {
    fn new(assembly: &str) -> Self {
        Self {
            assembly: format!("{assembly}\nnop {{end}}"),
            temps: 8,
            lanes: 32,
            workgroups: 1,
            spill_bytes: 8,
        }
    }

    /// Stores r2 to the lane's own word.
    fn storing(assembly: &str) -> Self {
        Self::new(&format!("{assembly}\n{OWN_WORD}\nst.drc0 r0..1, r2\nwdf.drc0"))
    }
}

struct Board {
    gpu: Gpu,
    context: Context,
}

impl Board {
    fn new() -> Self {
        let file = tempfile::tempfile().unwrap();
        file.set_len(5 * PAGE).unwrap();
        let mut context = Context::new(Storage::new(&file).unwrap());
        for (page, address) in (0..).zip([STREAM, BUFFER, SPILL_AREA, PDS_HEAP, USC_HEAP]) {
            context.memory.map(address, PAGE, page * PAGE).unwrap();
        }
        let (labels, tally) = (Mutex::default(), Mutex::default());
        let gpu = Gpu { core: Core::default(), defect: None, watchdog: 10_000, labels, tally };
        Self { gpu, context }
    }

    fn write(&self, address: u64, words: &[u32]) {
        (address..)
            .step_by(4)
            .zip(words)
            .for_each(|(at, &word)| self.context.memory.store(at, word).unwrap());
    }

    fn buffer(&self, count: u64) -> Vec<u32> {
        (0..count).map(|at| self.context.memory.load(BUFFER + 4 * at).unwrap()).collect()
    }

    /// Uploads a kernel that fills the shared registers, and one that runs the shader.
    fn upload(&self, job: &Job) {
        let code = encode(&assemble(&job.assembly, true).unwrap().groups).unwrap();
        let words: Vec<_> = code.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect();
        self.write(USC_HEAP, &words);
        if self.gpu.label_of(&code).is_none() {
            self.gpu.label(&code, Label { name: "probe".into(), spill_info: Some(2) });
        }

        let (descriptors, [low, high]) = (STREAM + 0x800, halves(STREAM + 0x800));
        self.write(descriptors, &[&halves(BUFFER)[..], &halves(SPILL_AREA), &[job.spill_bytes]].concat());
        self.write(PDS_HEAP, &[low, high, COMMON | 5, 0]);
        self.write(PDS_HEAP + 0x40, &[dout(0, 0, 2), HALT]);

        const FIRST_TEMPS: u32 = 64;
        let skip_unless_if1 = 0xc << 28 | 2 << 24 | 1 << 23 | 8 << 19 | 3;
        let launch_if0 = dout(2, 0, 0) | 1 << 27;
        self.write(PDS_HEAP + 0x80, &[0, (job.temps / 4) << 3, COMMON, 0]);
        let program =
            [skip_unless_if1, dout(1, FIRST_TEMPS, 2), HALT, dout(1, FIRST_TEMPS, 3), launch_if0, HALT];
        self.write(PDS_HEAP + 0xc0, &program);

        // Each has 16 common registers and four constants. The second has four vertex inputs too.
        let sizes = 1 << 18 | 1 << 2;
        self.write(STREAM, &[sizes, 2, 0x40, 0, 0, 0, 0]);
        let kernel =
            [sizes | 1 << 12, 0x80, 0xc0, job.workgroups - 1, 0, 0, (job.lanes - 1) << 18, TERMINATE];
        self.write(STREAM + 28, &kernel);
    }

    fn submit(&mut self) -> Result<()> {
        self.context.run(&self.gpu, STREAM, &|| false)
    }

    fn run(&mut self, job: &Job) -> Result<()> {
        self.upload(job);
        self.submit()
    }
}

#[track_caller]
fn assert_lost(outcome: Result<()>, parts: &[&str]) {
    let message = outcome.unwrap_err().message;
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}
