//! Intel's GPUs at three levels of detail. In a list of names, the first is the one that prints.
//!
//! The numbers are those of `igfxfmid.h` and `iga.h` in intel-graphics-compiler, and of
//! `platforms.h` in compute-runtime.

use crate::IpVersion;

/// A generation of the instruction set.
pub(crate) struct Core {
    pub(crate) id: u32,
    pub(crate) names: &'static str,
    pub(crate) iga: u32,
}

/// A product family.
pub(crate) struct Family {
    pub(crate) id: u32,
    pub(crate) names: &'static str,
    pub(crate) core: u32,
}

/// A chip, in the revision that was sold.
pub(crate) struct Chip {
    pub(crate) version: IpVersion,
    pub(crate) names: &'static str,
    pub(crate) family: u32,
}

const fn core(id: u32, names: &'static str, iga: u32) -> Core {
    Core { id, names, iga }
}

const fn family(id: u32, names: &'static str, core: u32) -> Family {
    Family { id, names, core }
}

const fn chip([major, minor, revision]: [u32; 3], family: u32, names: &'static str) -> Chip {
    Chip { version: IpVersion::pack(major, minor, revision), names, family }
}

pub(crate) const CORES: &[Core] = &[
    core(9, "gen7", 0x7_0000),
    core(10, "gen7.5", 0x7_0005),
    core(11, "gen8", 0x8_0000),
    core(12, "gen9", 0x9_0000),
    core(13, "gen10", 0xa_0000),
    core(15, "gen11", 0xb_0000),
    core(16, "gen11lp", 0xb_0000),
    core(18, "gen12lp xe-lp gen12", 0x100_0000),
    core(0xc05, "xe-hp", 0x100_0001),
    core(0xc07, "xe-hpg", 0x100_0002),
    core(0xc08, "xe-hpc", 0x100_0004),
    core(0xc09, "xe2 xe2-hpg", 0x200_0000),
    core(0x1e00, "xe3 xe3-lpg", 0x300_0000),
    core(0x2300, "xe3p", 0x300_0003),
];

/// The families for which IGA has a variant of their core's instruction set.
pub(crate) const IGA_VARIANTS: &[(u32, u32)] =
    &[(17, 0x8_0001), (19, 0x9_0005), (20, 0x9_0005), (22, 0x9_0001)];

pub(crate) const FAMILIES: &[Family] = &[
    family(16, "bdw broadwell", 11),
    family(17, "chv cherryview", 11),
    family(18, "skl skylake", 12),
    family(19, "kbl kabylake", 12),
    family(20, "cfl coffeelake", 12),
    family(22, "apl bxt apollolake", 12),
    family(23, "glk geminilake", 12),
    family(24, "cnl cannonlake", 13),
    family(26, "icllp icl icelake", 15),
    family(27, "lkf lakefield", 15),
    family(28, "ehl jsl elkhartlake jasperlake", 15),
    family(29, "tgllp tgl tigerlake", 18),
    family(30, "rkl rocketlake", 18),
    family(31, "adl-s rpl-s", 18),
    family(32, "adl-p rpl-p", 18),
    family(33, "adl-n", 18),
    family(1210, "dg1", 18),
    family(1250, "xe-hp-sdv", 0xc05),
    family(1270, "dg2 acm alchemist", 0xc07),
    family(1271, "pvc pontevecchio", 0xc08),
    family(1272, "mtl meteorlake xe-lpg", 0xc07),
    family(1273, "arl arrowlake xe-lpgplus", 0xc07),
    family(1274, "bmg battlemage", 0xc09),
    family(1275, "lnl lunarlake xe2-lpg", 0xc09),
    family(1300, "ptl pantherlake", 0x1e00),
    family(1340, "nvl-xe3g", 0x1e00),
    family(1360, "nvl", 0x2300),
    family(1380, "cri", 0x2300),
];

/// The first chip of a family is the one that ocloc means by the family's name.
pub(crate) const CHIPS: &[Chip] = &[
    chip([8, 0, 0], 16, "bdw"),
    chip([9, 0, 9], 18, "skl"),
    chip([9, 1, 9], 19, "kbl"),
    chip([9, 2, 9], 20, "cfl"),
    chip([9, 3, 0], 22, "apl"),
    chip([9, 4, 0], 23, "glk"),
    chip([9, 5, 0], 20, "whl"),
    chip([9, 6, 0], 19, "aml"),
    chip([9, 7, 0], 20, "cml"),
    chip([11, 0, 0], 26, "icllp"),
    chip([11, 1, 0], 27, "lkf"),
    chip([11, 2, 0], 28, "ehl"),
    chip([12, 0, 0], 29, "tgllp"),
    chip([12, 1, 0], 30, "rkl"),
    chip([12, 2, 0], 31, "adl-s"),
    chip([12, 3, 0], 32, "adl-p"),
    chip([12, 4, 0], 33, "adl-n"),
    chip([12, 10, 0], 1210, "dg1"),
    chip([12, 50, 4], 1250, "xe-hp-sdv"),
    chip(
        [12, 55, 8],
        1270,
        "dg2 acm-g10 dg2-g10 ats-m150 a770 a750 a580 a770m a730m a550m flex170",
    ),
    chip([12, 56, 5], 1270, "dg2-g11 acm-g11 ats-m75 a380 a310 a370m a350m a40 a50 flex140"),
    chip([12, 57, 0], 1270, "dg2-g12 acm-g12 a570m a530m a60"),
    chip([12, 60, 7], 1271, "pvc max1100 max1550"),
    chip([12, 60, 1], 1271, "pvc-sdv"),
    chip([12, 61, 7], 1271, "pvc-vg"),
    chip([12, 70, 4], 1272, "mtl-u mtl-s mtl-m arl-u arl-s"),
    chip([12, 71, 4], 1272, "mtl-h mtl-p"),
    chip([12, 74, 4], 1273, "arl-h 130t 140t"),
    chip([20, 1, 0], 1274, "bmg bmg-g21 b580 b570 b50 b60"),
    chip([20, 2, 0], 1274, "bmg-g31"),
    chip([20, 4, 4], 1275, "lnl lnl-m 130v 140v"),
    chip([30, 0, 4], 1300, "ptl-h"),
    chip([30, 1, 0], 1300, "ptl-u"),
    chip([30, 3, 1], 1300, "wcl"),
    chip([30, 4, 4], 1340, "nvl-s nvl-hx nvl-ul"),
    chip([30, 5, 4], 1340, "nvl-u nvl-h"),
    chip([35, 10, 4], 1360, "nvl-p"),
    chip([35, 11, 0], 1380, "cri"),
];

/// Code for the first chip also runs on the others, by the driver's `compatibilityMapping`.
pub(crate) const COMPATIBLE: &[([u32; 3], &[[u32; 3]])] = &[
    ([12, 55, 8], &[[12, 56, 5], [12, 57, 0]]),
    ([12, 70, 4], &[[12, 71, 4]]),
    ([20, 1, 0], &[[20, 2, 0], [20, 4, 4]]),
    ([20, 1, 1], &[[20, 1, 0], [20, 2, 0], [20, 4, 4]]),
    ([20, 1, 4], &[[20, 1, 0], [20, 2, 0], [20, 4, 4]]),
    ([30, 0, 4], &[[30, 1, 0], [30, 3, 1], [30, 4, 4], [30, 5, 4]]),
];
