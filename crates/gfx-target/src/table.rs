//! Every processor. To add one, add its row.
//!
//! The machine numbers are LLVM's `EF_AMDGPU_MACH_*`, from several releases: no one release has
//! them all. The features are those that a target id may name.

use crate::processor::{Row, Version};

pub(crate) const XNACK: u8 = 1;
pub(crate) const SRAMECC: u8 = 2;

const fn row(
    name: &'static str,
    machine: u8,
    (major, minor, stepping): (u8, u8, u8),
    features: u8,
    generic: &'static str,
) -> Row {
    Row { name, machine, version: Version { major, minor, stepping }, features, generic }
}

#[rustfmt::skip]
pub(crate) static PROCESSORS: &[Row] = &[
    //  name               machine version  features         covered by
    row("gfx600",          0x20, (6, 0, 0),  0,               ""),
    row("gfx601",          0x21, (6, 0, 1),  0,               ""),
    row("gfx602",          0x3a, (6, 0, 2),  0,               ""),
    row("gfx700",          0x22, (7, 0, 0),  0,               ""),
    row("gfx701",          0x23, (7, 0, 1),  0,               ""),
    row("gfx702",          0x24, (7, 0, 2),  0,               ""),
    row("gfx703",          0x25, (7, 0, 3),  0,               ""),
    row("gfx704",          0x26, (7, 0, 4),  0,               ""),
    row("gfx705",          0x3b, (7, 0, 5),  0,               ""),
    row("gfx801",          0x28, (8, 0, 1),  XNACK,           ""),
    row("gfx802",          0x29, (8, 0, 2),  0,               ""),
    row("gfx803",          0x2a, (8, 0, 3),  0,               ""),
    row("gfx805",          0x3c, (8, 0, 5),  0,               ""),
    row("gfx810",          0x2b, (8, 1, 0),  XNACK,           ""),
    row("gfx900",          0x2c, (9, 0, 0),  XNACK,           "gfx9-generic"),
    row("gfx902",          0x2d, (9, 0, 2),  XNACK,           "gfx9-generic"),
    row("gfx904",          0x2e, (9, 0, 4),  XNACK,           "gfx9-generic"),
    row("gfx906",          0x2f, (9, 0, 6),  XNACK | SRAMECC, "gfx9-generic"),
    row("gfx908",          0x30, (9, 0, 8),  XNACK | SRAMECC, ""),
    row("gfx909",          0x31, (9, 0, 9),  XNACK,           "gfx9-generic"),
    row("gfx90a",          0x3f, (9, 0, 10), XNACK | SRAMECC, ""),
    row("gfx90c",          0x32, (9, 0, 12), XNACK,           "gfx9-generic"),
    row("gfx940",          0x40, (9, 4, 0),  XNACK | SRAMECC, ""),
    row("gfx941",          0x4b, (9, 4, 1),  XNACK | SRAMECC, ""),
    row("gfx942",          0x4c, (9, 4, 2),  XNACK | SRAMECC, "gfx9-4-generic"),
    row("gfx950",          0x4f, (9, 5, 0),  XNACK | SRAMECC, "gfx9-4-generic"),
    row("gfx1010",         0x33, (10, 1, 0), XNACK,           "gfx10-1-generic"),
    row("gfx1011",         0x34, (10, 1, 1), XNACK,           "gfx10-1-generic"),
    row("gfx1012",         0x35, (10, 1, 2), XNACK,           "gfx10-1-generic"),
    row("gfx1013",         0x42, (10, 1, 3), XNACK,           "gfx10-1-generic"),
    row("gfx1030",         0x36, (10, 3, 0), 0,               "gfx10-3-generic"),
    row("gfx1031",         0x37, (10, 3, 1), 0,               "gfx10-3-generic"),
    row("gfx1032",         0x38, (10, 3, 2), 0,               "gfx10-3-generic"),
    row("gfx1033",         0x39, (10, 3, 3), 0,               "gfx10-3-generic"),
    row("gfx1034",         0x3e, (10, 3, 4), 0,               "gfx10-3-generic"),
    row("gfx1035",         0x3d, (10, 3, 5), 0,               "gfx10-3-generic"),
    row("gfx1036",         0x45, (10, 3, 6), 0,               "gfx10-3-generic"),
    row("gfx1100",         0x41, (11, 0, 0), 0,               "gfx11-generic"),
    row("gfx1101",         0x46, (11, 0, 1), 0,               "gfx11-generic"),
    row("gfx1102",         0x47, (11, 0, 2), 0,               "gfx11-generic"),
    row("gfx1103",         0x44, (11, 0, 3), 0,               "gfx11-generic"),
    row("gfx1150",         0x43, (11, 5, 0), 0,               "gfx11-generic"),
    row("gfx1151",         0x4a, (11, 5, 1), 0,               "gfx11-generic"),
    row("gfx1152",         0x55, (11, 5, 2), 0,               "gfx11-generic"),
    row("gfx1153",         0x58, (11, 5, 3), 0,               "gfx11-generic"),
    row("gfx1154",         0x57, (11, 5, 4), 0,               "gfx11-generic"),
    row("gfx1170",         0x5d, (11, 7, 0), 0,               "gfx11-7-generic"),
    row("gfx1171",         0x5e, (11, 7, 1), 0,               "gfx11-7-generic"),
    row("gfx1172",         0x5c, (11, 7, 2), 0,               "gfx11-7-generic"),
    row("gfx1200",         0x48, (12, 0, 0), 0,               "gfx12-generic"),
    row("gfx1201",         0x4e, (12, 0, 1), 0,               "gfx12-generic"),
    row("gfx1250",         0x49, (12, 5, 0), XNACK | SRAMECC, "gfx12-5-generic"),
    row("gfx1251",         0x5a, (12, 5, 1), XNACK | SRAMECC, "gfx12-5-generic"),
    row("gfx1310",         0x50, (13, 1, 0), 0,               "gfx13-generic"),
    row("gfx9-generic",    0x51, (9, 0, 0),  XNACK,           ""),
    row("gfx9-4-generic",  0x5f, (9, 4, 0),  XNACK | SRAMECC, ""),
    row("gfx10-1-generic", 0x52, (10, 1, 0), XNACK,           ""),
    row("gfx10-3-generic", 0x53, (10, 3, 0), 0,               ""),
    row("gfx11-generic",   0x54, (11, 0, 3), 0,               ""),
    row("gfx11-7-generic", 0x62, (11, 7, 0), 0,               ""),
    row("gfx12-generic",   0x59, (12, 0, 0), 0,               ""),
    row("gfx12-5-generic", 0x5b, (12, 5, 0), XNACK | SRAMECC, ""),
    row("gfx13-generic",   0x63, (13, 1, 0), 0,               ""),
];

/// The code names that LLVM accepts in place of a processor.
#[rustfmt::skip]
pub(crate) static ALIASES: &[(&str, &str)] = &[
    ("tahiti", "gfx600"), ("pitcairn", "gfx601"), ("verde", "gfx601"), ("hainan", "gfx602"),
    ("oland", "gfx602"), ("kaveri", "gfx700"), ("hawaii", "gfx701"), ("kabini", "gfx703"),
    ("mullins", "gfx703"), ("bonaire", "gfx704"), ("carrizo", "gfx801"), ("iceland", "gfx802"),
    ("tonga", "gfx802"), ("fiji", "gfx803"), ("polaris10", "gfx803"), ("polaris11", "gfx803"),
    ("tongapro", "gfx805"), ("stoney", "gfx810"),
];
