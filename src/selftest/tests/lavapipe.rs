//! The shaders on another Vulkan driver, under the validation layers.

use std::process::Command;
use std::{env, fs};

use crate::selftest::job::results;
use crate::selftest::probes::job_of_probes;
use crate::selftest::suite::all_shaders;
use crate::vulkan::{Device, Features};

const NAME: &str = "selftest::tests::lavapipe::every_shader_gives_its_expected_results_and_is_valid";
const INNER: &str = "ROGUEOPT_TEST_ON_LAVAPIPE";
const LAYER: &str = "VK_LAYER_KHRONOS_validation";

/// The loader takes its settings from the environment, and the layers print, so the test starts itself again.
#[test]
#[ignore = "needs lavapipe and Vulkan's validation layers"]
fn every_shader_gives_its_expected_results_and_is_valid() {
    if env::var_os(INNER).is_some() {
        return run_every_shader();
    }
    let mut manifests = fs::read_dir("/usr/share/vulkan/icd.d").unwrap().map(|entry| entry.unwrap().path());
    let manifest = manifests.find(|path| path.to_string_lossy().contains("lvp_icd")).expect("no lavapipe");
    let output = Command::new(env::current_exe().unwrap())
        .args([NAME, "--exact", "--ignored", "--nocapture"])
        .envs(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].map(|name| (name, &manifest)))
        .envs([(INNER, "1"), ("VK_INSTANCE_LAYERS", LAYER), ("VK_LOADER_DEBUG", "layer")])
        .env("VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT")
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
    assert!(printed.contains(&format!("Insert instance layer \"{LAYER}\"")), "{printed}");
    assert!(!printed.contains("Validation Error") && !printed.contains("Validation Warning"), "{printed}");
}

fn run_every_shader() {
    let device = Device::open(Features::default()).unwrap();
    device.run(&job_of_probes()).unwrap();
    for shader in all_shaders() {
        let [small, large] = [1, 3].map(|side| device.run(&shader.job(side)).unwrap());
        assert_eq!(shader.mistake(results(&small)), None, "{}", shader.name);
        assert!(results(&small) == results(&large), "{}", shader.name);
    }
}
