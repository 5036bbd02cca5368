//! What a device has earned, kept for `run`.
//!
//! A profile counts only for the device, the driver and the tests that made it. Any other unlocks nothing. But a
//! form that did not pass is not given back to the same device just because its driver has changed.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::suite::{TESTS, all_shaders};
use super::{Report, Subject};
use crate::choice::Choice;
use crate::driver::{Device, Home, digest_of, write_json};
use crate::error::{Error, Result};
use crate::hoist::Hoist;
use crate::isa::Forms;

const VERSION: u32 = 1;

/// docs/selftest.md describes the fields.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Profile {
    version: u32,
    #[serde(flatten)]
    subject: Subject,
    tests: String,
    passed: String,
    /// Older profiles lack it, and their checksums are without it.
    #[serde(skip_serializing_if = "Option::is_none")]
    hoist: Option<String>,
    fails_without_forms: bool,
    /// Of the profile with this field empty.
    checksum: String,
}

/// What `run` may do on a device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Permit {
    pub forms: Forms,
    pub hoist: Hoist,
    /// Whether our code was wrong there with no form at all.
    pub keeps_mesa: bool,
    pub warning: Option<Error>,
}

/// Changes with the release and with the shaders.
fn tests_identity() -> String {
    let shaders = all_shaders().into_iter().map(|shader| shader.spirv);
    format!("rogueopt {} ({:.16})", env!("CARGO_PKG_VERSION"), digest_of(shaders))
}

impl Profile {
    /// All real devices share a name, so that a home folder that moves to another board gets a warning.
    pub fn path(home: &Home, device: &Device) -> PathBuf {
        home.profiles().join(match device {
            Device::Real(_) => "board.json".to_owned(),
            Device::Virtual(core) => format!("virtual-{core}.json"),
        })
    }

    /// The profile that is to replace the one at this path. Only a pass of `together` takes back a failure of it.
    pub fn replacing(path: &Path, subject: &Subject, report: &Report) -> Self {
        let has_failed = || Permit::read(path, || Ok(subject.clone())).keeps_mesa;
        let profile = Self {
            version: VERSION,
            subject: subject.clone(),
            tests: tests_identity(),
            passed: report.unlocked().to_string(),
            fails_without_forms: report.fails_without_forms() || !report.passes_together() && has_failed(),
            hoist: Some(report.passed_hoist().to_string()),
            checksum: String::new(),
        };
        Self { checksum: profile.checksum(), ..profile }
    }

    pub fn keeps_mesa(&self) -> bool {
        self.fails_without_forms
    }

    fn checksum(&self) -> String {
        digest_of(serde_json::to_vec(&Self { checksum: String::new(), ..self.clone() }))
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        write_json(path, self)
    }

    /// Or else what is wrong with it.
    fn parse(bytes: &[u8]) -> Result<(Self, Forms), String> {
        let json: serde_json::Value = serde_json::from_slice(bytes).unwrap_or_default();
        if let Some(version) = json["version"].as_u64().filter(|&version| version != u64::from(VERSION)) {
            return Err(format!("has version {version}, and this rogueopt reads version {VERSION}"));
        }
        let whole = Self::deserialize(json).ok().filter(|profile| profile.checksum == profile.checksum());
        let profile = whole.ok_or("is damaged")?;
        let passed = profile.passed.parse::<Forms>().map_err(|_| format!("was made by {}", profile.tests))?;
        Ok((profile, passed))
    }
}

impl Permit {
    /// Reads the profile at a path, if there is one. Only then is the subject needed.
    pub fn read(path: &Path, subject: impl FnOnce() -> Result<Subject>) -> Self {
        let unproven =
            Self { forms: Forms::attested(), hoist: Hoist::None, keeps_mesa: false, warning: None };
        let refusal = |why: String| {
            let message = format!("the profile {} {why}, so it unlocks nothing", path.display());
            Some(Error::new(message).help("`rogueopt selftest` makes a new one"))
        };
        let read = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return unproven,
            read => read.map_err(|error| format!("cannot be read ({error})")),
        };
        let subject = || subject().map_err(|error| format!("cannot be checked ({error})"));
        let ((profile, passed), subject) =
            match read.and_then(|bytes| Ok((Profile::parse(&bytes)?, subject()?))) {
                Ok(found) => found,
                Err(why) => return Self { warning: refusal(why), ..unproven },
            };
        let Profile { subject: tested, tests, hoist, fails_without_forms: keeps_mesa, .. } = profile;
        if (tested.is_virtual, &tested.device) != (subject.is_virtual, &subject.device) {
            return Self {
                warning: refusal(format!("is for another device, {}", tested.device)),
                ..unproven
            };
        }
        let outdated = if tested.driver != subject.driver {
            format!("is for another driver, {}", tested.driver)
        } else if tests != tests_identity() {
            format!("was made by {tests}")
        } else {
            let hoist = hoist.and_then(|name| Hoist::from_name(&name)).unwrap_or_default();
            return Self { forms: passed, hoist, keeps_mesa, warning: None };
        };
        let not_passed = TESTS.iter().map(|test| test.form).collect::<Forms>() - passed;
        Self {
            forms: unproven.forms - not_passed,
            hoist: Hoist::None,
            keeps_mesa,
            warning: refusal(outdated),
        }
    }
}
