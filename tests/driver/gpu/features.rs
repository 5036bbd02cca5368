//! Each thing that the virtual GPU covers, against lavapipe.

use serde_json::{Value, json};

use super::{assert_none, compare, dispatch, noise, on_lavapipe, on_virtual_gpu, same_bits, shader, storage};

/// Runs a job on PCO's code, and on what `run` gives by default.
#[track_caller]
fn agrees(job: Value) {
    assert_none(&compare(&["the job".into()], &[job], &["--mesa", "--keep-worse"], same_bits));
}

fn one_dispatch(shader: Vec<u32>, workgroups: u32, words: usize) -> Value {
    json!({ "shaders": [shader], "buffers": [noise(1, words)], "commands": [dispatch(0, workgroups)] })
}

#[test]
#[ignore = "needs the driver and lavapipe"]
fn buffers_of_each_kind_at_offsets_and_push_constants() {
    let declarations = "layout(binding = 1) uniform A { uvec4 a[4]; };
        layout(binding = 2) uniform B { uvec4 b[4]; };
        layout(binding = 3) buffer C { uint c[]; };
        layout(push_constant) uniform P { uint p[6]; };";
    let body = "u[i] += a[i & 3].x * b[i >> 2].w + p[i % 6]; c[i] ^= u[i] + p[5] + u.length();";
    let binding = |kind, buffer, offset| json!({ "kind": kind, "buffer": buffer, "offset": offset });
    let dispatch = |offset: u64| {
        let bindings = [
            binding("storage", 0, 256),
            binding("uniform", 1, 512),
            binding("dynamic_uniform", 1, offset),
            binding("dynamic_storage", 2, offset),
        ];
        let workgroups = json!({ "count": [1, 1, 1] });
        json!({ "dispatch": { "shader": 0, "bindings": bindings, "push_constants": noise(offset, 6), "workgroups": workgroups } })
    };
    let buffers = [1, 2, 3].map(|seed| noise(seed, 256));
    agrees(
        json!({ "shaders": [shader(16, declarations, body)], "buffers": buffers, "commands": [dispatch(256), dispatch(768)] }),
    );
}

#[test]
#[ignore = "needs the driver and lavapipe"]
fn grids_that_are_direct_based_indirect_and_empty() {
    let body = "uvec3 id = gl_WorkGroupID, n = gl_NumWorkGroups;
        u[((id.z * 4 + id.y) * 4 + id.x) * 5 + gl_LocalInvocationIndex] += i + (n.x << 8 | n.y << 12 | n.z << 16);";
    let sizes = shader(1, "", "u[1] = 3; u[2] = 2; u[3] = 4; u[4] = 0;");
    let on = |shader, buffer, workgroups: Value| json!({ "dispatch": { "shader": shader, "bindings": [storage(buffer)], "workgroups": workgroups } });
    let commands = [
        on(0, 0, json!({ "count": [4, 3, 2] })),
        on(1, 1, json!({ "count": [1, 1, 1] })),
        on(0, 0, json!({ "indirect": { "buffer": 1, "offset": 4 } })),
        on(0, 0, json!({ "indirect": { "buffer": 1, "offset": 8 } })),
        on(0, 0, json!({ "based": { "base": [1, 2, 3], "count": [2, 2, 1] } })),
    ];
    agrees(
        json!({ "shaders": [shader(5, "", body), sizes], "buffers": [vec![0; 320], vec![0; 5]], "commands": commands }),
    );
}

#[test]
#[ignore = "needs the driver and lavapipe"]
fn workgroup_memory_barriers_and_atomics_across_many_tasks() {
    let body = "uint lane = gl_LocalInvocationIndex;
        sums[lane] = u[i + 2];
        for (uint stride = 128; stride > 0; stride >>= 1) {
            barrier();
            if (lane < stride) sums[lane] += sums[lane + stride];
        }
        barrier();
        if (lane == 0) most = 0;
        barrier();
        atomicMax(most, u[i + 2]);
        barrier();
        u[i + 2] = sums[0] - most;
        atomicAdd(u[0], sums[lane]);
        for (uint old = 0, seen; lane % 64 == 0 && (seen = atomicCompSwap(u[1], old, old + i)) != old;) old = seen;";
    agrees(one_dispatch(shader(256, "shared uint sums[256], most;", body), 3, 770));
}

#[test]
#[ignore = "needs the driver and lavapipe"]
fn each_lane_has_its_own_scratch_memory_across_a_barrier() {
    let body = "uint table[100];
        for (uint at = 0; at < 100; at++) table[at * 7 % 100] = u[i] * at;
        barrier();
        u[i] = table[u[i] % 100] + table[i % 100];";
    agrees(one_dispatch(shader(96, "", body), 2, 192));
}

#[test]
#[ignore = "needs the driver and lavapipe"]
fn both_compilers_spill_where_a_barrier_leaves_few_temps() {
    let each = |line: fn(u32) -> String| (0..44).map(line).collect::<String>();
    let loads = each(|at| format!("uint v{at} = u[(i + {at} * 13) % 128];\n"));
    let sums = each(|at| format!("sum = sum * 3 + v{at};\n"));
    let body = format!("{loads} barrier(); uint sum = 0; {sums} u[i] = sum;");
    let jobs = [one_dispatch(shader(128, "", &body), 1, 128)];
    let expected = on_lavapipe(&jobs);
    for options in ["--mesa", "--keep-worse"] {
        let run = on_virtual_gpu(&format!("--core axe-1-16m {options}"), &jobs);
        assert_none(&run.differences(&["the job".into()], &expected, same_bits));
        let side = &run.report["shaders"][0][if options == "--mesa" { "mesa" } else { "optimized" }];
        assert!(run.is_as_asked(options) && side["temps"].as_u64().unwrap() < 44, "{:#}", run.report);
    }
}

#[test]
#[ignore = "needs the driver and lavapipe"]
fn copies_fills_and_updates_keep_their_order_among_dispatches() {
    let at = |buffer: usize, offset: u64| json!({ "buffer": buffer, "offset": offset });
    // The driver splits a long or unaligned transfer into several.
    let commands = [
        json!({ "fill": { "to": at(1, 4), "size": 39_000, "word": 0x1234_5678 } }),
        json!({ "update": { "to": at(0, 8), "words": [1, 2, 3] } }),
        dispatch(0, 2),
        json!({ "copy": { "from": at(0, 0), "to": at(1, 16), "size": 1040 } }),
        json!({ "copy": { "from": at(1, 3), "to": at(0, 6), "size": 20_003 } }),
        dispatch(1, 1),
        dispatch(0, 3),
    ];
    let shaders = ["u[i] = u[i] * 3 + i;", "u[i] ^= u[i + 1000];"].map(|body| shader(64, "", body));
    agrees(
        json!({ "shaders": shaders, "buffers": [noise(1, 10_000), noise(2, 10_000)], "commands": commands }),
    );
}

#[test]
#[ignore = "needs the driver and lavapipe"]
fn every_core_runs_and_rounds_in_its_own_way() {
    let body = "sums[i] = u[i]; barrier(); u[i] = floatBitsToUint(float(sums[63 - i]) + 16777216.0);";
    let job = json!({
        "shaders": [shader(64, "shared uint sums[64];", body)],
        "buffers": [Vec::from_iter(0..64)],
        "commands": [dispatch(0, 1), dispatch(0, 0)],
    });
    let toward_zero = ["axe-1-16m", "gx6250", "ge8300"].map(|core| (core, 62.0));
    let to_nearest = ["bxs-4-64", "bxm-4-64", "bxe-2-32"].map(|core| (core, 64.0));
    for (core, sixty_three) in toward_zero.into_iter().chain(to_nearest) {
        let run = on_virtual_gpu(&format!("--core {core} --internal -O1"), std::slice::from_ref(&job));
        let first =
            run.outcomes.first().and_then(|outcome| Some(f32::from_bits(outcome.as_ref().ok()?[0][0])));
        assert_eq!(first, Some(16_777_216.0 + sixty_three), "{core}: {}", run.messages);
    }
}

#[test]
#[ignore = "needs the driver and lavapipe"]
fn a_loop_with_a_single_barrier() {
    let body = "uint lane = gl_LocalInvocationIndex; sums[lane] = u[i];
        for (uint step = 64; step > 0; step >>= u[0] - u[1] + 1) {
            barrier();
            if (lane < step) sums[lane] += sums[lane + step];
        }
        if (lane == 0) u[2] = sums[0];";
    let mut words = noise(1, 128);
    words[1] = words[0];
    agrees(
        json!({ "shaders": [shader(128, "shared uint sums[128];", body)], "buffers": [words], "commands": [dispatch(0, 1)] }),
    );
}
