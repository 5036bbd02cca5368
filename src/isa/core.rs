//! The cores, and the few ways in which they differ for a compiler.
//!
//! The figures are those of Mesa's `device_info` headers, and the limits follow its `rogue_hw_utils.h`.

use super::Opcode::{self, Ditr, Fitr};
use crate::choice::{Choice, choice};
use crate::numerics::Rounding::{self, NearestEven, TowardZero};

choice! {
    /// A PowerVR Rogue core.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Core {
        /// BXS-4-64, as in TI's AM68.
        #[default]
        Bxs4_64 = 0 "bxs-4-64",
        /// BXM-4-64, as in the TH1520.
        Bxm4_64 = 1 "bxm-4-64",
        /// BXE-2-32, as in SpacemiT's K1.
        Bxe2_32 = 2 "bxe-2-32",
        /// AXE-1-16M, as in TI's AM62.
        Axe1_16m = 3 "axe-1-16m",
        /// GX6250, as in MediaTek's MT8173.
        Gx6250 = 4 "gx6250",
        /// GE8300, as in Allwinner's A133.
        Ge8300 = 5 "ge8300",
        /// BXE-4-32, as in StarFive's JH7110.
        Bxe4_32 = 6 "bxe-4-32",
        /// GX6650, as in Renesas's R-Car H3.
        Gx6650 = 7 "gx6650",
        /// G6110, as in Rockchip's RK3368.
        G6110 = 8 "g6110",
        /// GE7800, as in Renesas's R-Car M3-N.
        Ge7800 = 9 "ge7800",
    }
}

/// A row of the table of cores.
struct Row {
    bvncs: &'static [&'static str],
    chips: &'static [&'static str],
    /// Mesa's `usc_alu_roundingmode_rne`.
    rounding: Rounding,
    /// Mesa's `usc_itrsmp_enhanced`.
    interpolation: Opcode,
    /// Mesa's `unified_store_depth`: the rows in each bank of the store that holds temps.
    store_depth: u32,
    /// Mesa's `usc_slots`: the most tasks that a cluster holds.
    slots: u32,
}

/// The lanes of a task.
const TASK: u32 = 32;
/// Temps are handed out in lines of the unified store, and a line is this many allocations.
const LINE: u32 = 16;
/// A task gets its temps in steps of this many.
pub const TEMP_STEP: u32 = 8;

impl Core {
    #[rustfmt::skip]
    fn row(self) -> Row {
        let (rounding, interpolation, store_depth, slots, bvncs, chips): (_, _, _, _, &[&str], &[&str]) = match self {
            Self::Bxs4_64  => (NearestEven, Ditr, 256, 64, &["36.53.104.796"], &["am62p", "am67", "am68", "am69", "j721s2", "j722s", "j784s4"]),
            Self::Bxm4_64  => (NearestEven, Ditr, 256, 64, &["36.52.104.182", "36.56.104.183"], &["th1520", "a733"]),
            Self::Bxe4_32  => (NearestEven, Ditr, 208, 64, &["36.50.54.182"], &["jh7110"]),
            Self::Bxe2_32  => (NearestEven, Ditr, 128, 32, &["36.29.52.182"], &["k1"]),
            Self::Axe1_16m => (TowardZero,  Fitr,  64, 14, &["33.15.11.3"], &["am62", "am625"]),
            Self::Ge8300   => (TowardZero,  Ditr, 208, 64, &["22.67.54.30", "22.68.54.30", "22.102.54.38"], &["a133"]),
            Self::Ge7800   => (TowardZero,  Fitr, 208, 56, &["15.5.1.64"], &["r-car-m3-n"]),
            Self::G6110    => (TowardZero,  Fitr, 208, 56, &["5.9.1.46"], &["rk3368"]),
            Self::Gx6650   => (TowardZero,  Fitr, 256, 32, &["4.46.6.62"], &["r-car-h3"]),
            Self::Gx6250   => (TowardZero,  Fitr, 256, 32, &["4.40.2.51", "4.45.2.58"], &["mt8173", "r-car-m3-w"]),
        };
        Row { bvncs, chips, rounding, interpolation, store_depth, slots }
    }

    /// The core with this name or BVNC, or the one in this chip. Case does not matter.
    ///
    /// ```
    /// use rogueopt::Core;
    ///
    /// assert_eq!(Core::find("AM62"), Some(Core::Axe1_16m));
    /// assert_eq!(Core::find("36.50.54.182"), Some(Core::Bxe4_32));
    /// ```
    pub fn find(name: &str) -> Option<Self> {
        let is_meant = |known: &str| known.eq_ignore_ascii_case(name);
        Self::ALL.iter().copied().find(|core| is_meant(core.name()) || core.aliases().any(is_meant))
    }

    /// The hardware versions (branch, version, number of units, configuration) that Mesa knows the core by.
    pub fn bvncs(self) -> &'static [&'static str] {
        self.row().bvncs
    }

    /// Its BVNCs, and the chips that have it.
    pub(crate) fn aliases(self) -> impl Iterator<Item = &'static str> {
        self.bvncs().iter().chain(self.row().chips).copied()
    }

    pub(crate) fn rounding(self) -> Rounding {
        self.row().rounding
    }

    /// The op with which Mesa interpolates varyings.
    pub(crate) fn interpolation(self) -> Opcode {
        self.row().interpolation
    }

    /// The lines of the unified store that tasks may have. Eight banks make a line of 16 rows, and two are reserved.
    fn store_lines(self) -> u32 {
        self.row().store_depth / 16 - 2
    }

    /// How many temporary registers a shader may use. This is Mesa's `rogue_get_temps`.
    pub fn max_temps(self) -> u32 {
        self.stored_temps().min(248)
    }

    /// The temps of all resident tasks together. A line holds 128 registers, and a task takes each of its temps twice,
    /// for its two halves.
    fn stored_temps(self) -> u32 {
        self.store_lines() * 128 / 2
    }

    /// How many tasks of 32 lanes fit a cluster at once, if each takes this many temps. More of them hide more latency.
    ///
    /// This is worked out from Mesa's constants, and leaves out the vertex inputs, which share the store.
    ///
    /// ```
    /// assert_eq!([16, 17, 24].map(|temps| rogueopt::Core::Bxs4_64.resident_tasks(temps)), [56, 37, 37]);
    /// ```
    pub fn resident_tasks(self, temps: u32) -> u32 {
        (self.stored_temps() / TEMP_STEP / temps.div_ceil(TEMP_STEP).max(1)).min(self.row().slots)
    }

    /// The most temps that leave room for as many tasks as these do.
    pub(crate) fn top_of_step(self, temps: u32) -> u32 {
        let tasks = self.resident_tasks(temps);
        let steps = (temps.next_multiple_of(TEMP_STEP)..=self.max_temps()).step_by(TEMP_STEP as usize);
        steps.take_while(|&more| self.resident_tasks(more) == tasks).last().unwrap_or(temps)
    }

    /// The same for a workgroup of this many lanes with a barrier, whose tasks must all be resident at once.
    /// This is Mesa's `rogue_max_wg_temps`.
    pub fn max_temps_with_barrier(self, lanes: u32) -> u32 {
        const TEMPS_PER_ALLOCATION: u32 = 4;
        if lanes <= TASK {
            return self.max_temps();
        }
        // One task more allows for fragmentation.
        let tasks = lanes.div_ceil(TASK) + 1;
        let allocations = match self.store_lines() / tasks {
            0 => self.store_lines() * LINE / tasks,
            lines => lines * LINE,
        };
        self.max_temps().min(allocations * TEMPS_PER_ALLOCATION)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_barrier_lowers_the_limit_as_in_mesa() {
        let limits = |core: Core| [32, 64, 96, 128].map(|lanes| core.max_temps_with_barrier(lanes));
        assert_eq!(limits(Core::Axe1_16m), [128, 40, 32, 24]);
        assert_eq!(limits(Core::Bxs4_64), [248, 248, 192, 128]);
        assert_eq!(limits(Core::Bxe2_32), [248, 128, 64, 64]);
    }

    #[test]
    fn temps_cost_resident_tasks_in_steps() {
        let tasks = |core: Core| [8, 16, 24, 32, 40, 48, 64].map(|temps| core.resident_tasks(temps));
        assert_eq!(tasks(Core::Bxs4_64), [64, 56, 37, 28, 22, 18, 14]);
        assert_eq!(tasks(Core::Gx6250), [32, 32, 32, 28, 22, 18, 14]);
        assert_eq!(tasks(Core::Axe1_16m), [14, 8, 5, 4, 3, 2, 2]);
        assert_eq!([9, 17, 24].map(|temps| Core::Bxs4_64.top_of_step(temps)), [16, 24, 24]);
        assert_eq!((Core::Gx6250.top_of_step(9), Core::Axe1_16m.top_of_step(41)), (24, 64));
    }

    #[test]
    fn each_name_means_one_core() {
        for &core in Core::ALL {
            for name in core.aliases().chain([core.name()]) {
                assert_eq!(Core::find(&name.to_uppercase()), Some(core), "{name}");
            }
        }
        assert_eq!(Core::find("22.87.104.18"), None);
    }

    #[test]
    fn the_manual_and_the_capture_script_have_every_core() {
        for &core in Core::ALL {
            let Row { bvncs, chips, rounding, interpolation, .. } = core.row();
            let row = format!(
                "| `{core}` | {} | `{}` | {} | {} | {} | `{}` |",
                bvncs.join(", "),
                chips.join("`, `"),
                if rounding == NearestEven { "To nearest even" } else { "Toward zero" },
                core.max_temps(),
                core.max_temps_with_barrier(128),
                interpolation.info().name,
            );
            assert!(include_str!("../../docs/hardware.md").contains(&row), "{row}");
            let entry = format!("\"{core}\": \"{}\",", bvncs[0]);
            assert!(include_str!("../../bench/mesa/mesa-log").contains(&entry), "{entry}");
        }
    }
}
