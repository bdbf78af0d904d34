//! The small numbers in entries, with their spellings in HSAIL.

use gpubin_bytes::open_enum;

use crate::macros::tags;

tags! {
    /// A kind of memory.
    Segment(u8) {
        NONE = 0 "", FLAT = 1 "", GLOBAL = 2 "global", READONLY = 3 "readonly",
        KERNARG = 4 "kernarg", GROUP = 5 "group", PRIVATE = 6 "private", SPILL = 7 "spill",
        ARG = 8 "arg", AMD_GCN_REGION = 0x80 "region",
    }

    /// Where a name is visible.
    Linkage(u8) {
        NONE = 0 "", PROGRAM = 1 "prog", MODULE = 2 "", FUNCTION = 3 "", ARG = 4 "",
    }

    /// Who shares one copy of a variable.
    Allocation(u8) {
        NONE = 0 "", PROGRAM = 1 "", AGENT = 2 "alloc(agent)", AUTOMATIC = 3 "",
    }

    /// Which features a module may use.
    Profile(u8) {
        BASE = 0 "$base", FULL = 1 "$full",
    }

    /// The size of a flat or global address: 32 or 64 bits.
    MachineModel(u8) {
        SMALL = 0 "$small", LARGE = 1 "$large",
    }

    /// A class of registers: 1, 32, 64 or 128 bits.
    RegisterClass(u16) {
        CONTROL = 0 "$c", SINGLE = 1 "$s", DOUBLE = 2 "$d", QUAD = 3 "$q",
    }

    /// A rounding mode.
    Round(u8) {
        NONE = 0 "", DEFAULT = 1 "", NEAR_EVEN = 2 "near", ZERO = 3 "zero", UP = 4 "up",
        DOWN = 5 "down", INT_NEAR_EVEN = 6 "neari", INT_ZERO = 7 "zeroi", INT_UP = 8 "upi",
        INT_DOWN = 9 "downi", INT_NEAR_EVEN_SAT = 10 "neari_sat", INT_ZERO_SAT = 11 "zeroi_sat",
        INT_UP_SAT = 12 "upi_sat", INT_DOWN_SAT = 13 "downi_sat",
        SIGNALING_INT_NEAR_EVEN = 14 "sneari", SIGNALING_INT_ZERO = 15 "szeroi",
        SIGNALING_INT_UP = 16 "supi", SIGNALING_INT_DOWN = 17 "sdowni",
        SIGNALING_INT_NEAR_EVEN_SAT = 18 "sneari_sat", SIGNALING_INT_ZERO_SAT = 19 "szeroi_sat",
        SIGNALING_INT_UP_SAT = 20 "supi_sat", SIGNALING_INT_DOWN_SAT = 21 "sdowni_sat",
    }

    /// Whether each source is packed or scalar, and whether the result saturates.
    Pack(u8) {
        NONE = 0 "", PP = 1 "pp", PS = 2 "ps", SP = 3 "sp", SS = 4 "ss", S = 5 "s", P = 6 "p",
        PP_SAT = 7 "pp_sat", PS_SAT = 8 "ps_sat", SP_SAT = 9 "sp_sat", SS_SAT = 10 "ss_sat",
        S_SAT = 11 "s_sat", P_SAT = 12 "p_sat",
    }

    /// A comparison.
    Compare(u8) {
        EQ = 0 "eq", NE = 1 "ne", LT = 2 "lt", LE = 3 "le", GT = 4 "gt", GE = 5 "ge", EQU = 6 "equ",
        NEU = 7 "neu", LTU = 8 "ltu", LEU = 9 "leu", GTU = 10 "gtu", GEU = 11 "geu", NUM = 12 "num",
        NAN = 13 "nan", SEQ = 14 "seq", SNE = 15 "sne", SLT = 16 "slt", SLE = 17 "sle",
        SGT = 18 "sgt", SGE = 19 "sge", SGEU = 20 "sgeu", SEQU = 21 "sequ", SNEU = 22 "sneu",
        SLTU = 23 "sltu", SLEU = 24 "sleu", SNUM = 25 "snum", SNAN = 26 "snan", SGTU = 27 "sgtu",
    }

    /// What an atomic or signal instruction does.
    AtomicOperation(u8) {
        ADD = 0 "add", AND = 1 "and", CAS = 2 "cas", EXCH = 3 "exch", LD = 4 "ld", MAX = 5 "max",
        MIN = 6 "min", OR = 7 "or", ST = 8 "st", SUB = 9 "sub", WRAPDEC = 10 "wrapdec",
        WRAPINC = 11 "wrapinc", XOR = 12 "xor", WAIT_EQ = 13 "wait_eq", WAIT_NE = 14 "wait_ne",
        WAIT_LT = 15 "wait_lt", WAIT_GTE = 16 "wait_gte", WAITTIMEOUT_EQ = 17 "waittimeout_eq",
        WAITTIMEOUT_NE = 18 "waittimeout_ne", WAITTIMEOUT_LT = 19 "waittimeout_lt",
        WAITTIMEOUT_GTE = 20 "waittimeout_gte",
    }

    /// How an access is ordered with others.
    MemoryOrder(u8) {
        NONE = 0 "", RELAXED = 1 "rlx", ACQUIRE = 2 "scacq", RELEASE = 3 "screl",
        ACQUIRE_RELEASE = 4 "scar",
    }

    /// Who takes part in an ordering.
    MemoryScope(u8) {
        NONE = 0 "", WORK_ITEM = 1 "", WAVEFRONT = 2 "wave", WORK_GROUP = 3 "wg", AGENT = 4 "agent",
        SYSTEM = 5 "system",
    }

    /// What a control directive states.
    Control(u16) {
        ENABLEBREAKEXCEPTIONS = 1 "enablebreakexceptions",
        ENABLEDETECTEXCEPTIONS = 2 "enabledetectexceptions",
        MAXDYNAMICGROUPSIZE = 3 "maxdynamicgroupsize", MAXFLATGRIDSIZE = 4 "maxflatgridsize",
        MAXFLATWORKGROUPSIZE = 5 "maxflatworkgroupsize", REQUIREDDIM = 6 "requireddim",
        REQUIREDGRIDSIZE = 7 "requiredgridsize", REQUIREDWORKGROUPSIZE = 8 "requiredworkgroupsize",
        REQUIRENOPARTIALWORKGROUPS = 9 "requirenopartialworkgroups",
    }

    /// The shape of an image.
    Geometry(u8) {
        IMAGE_1D = 0 "1d", IMAGE_2D = 1 "2d", IMAGE_3D = 2 "3d", IMAGE_1DA = 3 "1da",
        IMAGE_2DA = 4 "2da", IMAGE_1DB = 5 "1db", IMAGE_2DDEPTH = 6 "2ddepth",
        IMAGE_2DADEPTH = 7 "2dadepth",
    }

    /// The channels of an image.
    ChannelOrder(u8) {
        A = 0 "a", R = 1 "r", RX = 2 "rx", RG = 3 "rg", RGX = 4 "rgx", RA = 5 "ra", RGB = 6 "rgb",
        RGBX = 7 "rgbx", RGBA = 8 "rgba", BGRA = 9 "bgra", ARGB = 10 "argb", ABGR = 11 "abgr",
        SRGB = 12 "srgb", SRGBX = 13 "srgbx", SRGBA = 14 "srgba", SBGRA = 15 "sbgra",
        INTENSITY = 16 "intensity", LUMINANCE = 17 "luminance", DEPTH = 18 "depth",
        DEPTH_STENCIL = 19 "depth_stencil",
    }

    /// The encoding of an image's channels.
    ChannelType(u8) {
        SNORM_INT8 = 0 "snorm_int8", SNORM_INT16 = 1 "snorm_int16", UNORM_INT8 = 2 "unorm_int8",
        UNORM_INT16 = 3 "unorm_int16", UNORM_INT24 = 4 "unorm_int24",
        UNORM_SHORT_555 = 5 "unorm_short_555", UNORM_SHORT_565 = 6 "unorm_short_565",
        UNORM_INT_101010 = 7 "unorm_int_101010", SIGNED_INT8 = 8 "signed_int8",
        SIGNED_INT16 = 9 "signed_int16", SIGNED_INT32 = 10 "signed_int32",
        UNSIGNED_INT8 = 11 "unsigned_int8", UNSIGNED_INT16 = 12 "unsigned_int16",
        UNSIGNED_INT32 = 13 "unsigned_int32", HALF_FLOAT = 14 "half_float", FLOAT = 15 "float",
    }

    /// A property of an image.
    ImageQuery(u8) {
        WIDTH = 0 "width", HEIGHT = 1 "height", DEPTH = 2 "depth", ARRAY = 3 "array",
        CHANNELORDER = 4 "channelorder", CHANNELTYPE = 5 "channeltype",
        AMD_NUMMIPLEVELS = 6 "nummiplevels",
    }

    /// A property of a sampler.
    SamplerQuery(u8) {
        ADDRESSING = 0 "addressing", COORD = 1 "coord", FILTER = 2 "filter",
    }

    /// Whether a sampler's coordinates run from 0 to 1.
    Coordinates(u8) {
        UNNORMALIZED = 0 "unnormalized", NORMALIZED = 1 "normalized",
    }

    /// How a sampler combines pixels.
    Filter(u8) {
        NEAREST = 0 "nearest", LINEAR = 1 "linear",
    }

    /// What a sampler reads outside the image.
    Addressing(u8) {
        UNDEFINED = 0 "undefined", CLAMP_TO_EDGE = 1 "clamp_to_edge",
        CLAMP_TO_BORDER = 2 "clamp_to_border", REPEAT = 3 "repeat",
        MIRRORED_REPEAT = 4 "mirrored_repeat",
    }
}

open_enum! {
    /// An alignment, stored as one more than its logarithm.
    pub struct Alignment(u8) {
        NONE = 0,
    }
}

impl Alignment {
    /// The alignment in bytes, if it is one of those from 1 to 256 that HSAIL has.
    pub const fn bytes(self) -> Option<u64> {
        if matches!(self.0, 1..=9) { Some(1 << (self.0 - 1)) } else { None }
    }
}

open_enum! {
    /// How many neighbouring work-items act alike, stored as one more than its logarithm.
    pub struct Width(u8) {
        NONE = 0,
        ONE = 1,
        WAVESIZE = 33,
        ALL = 34,
    }
}

impl Width {
    /// The number of work-items, if it is a fixed one.
    pub const fn work_items(self) -> Option<u64> {
        if matches!(self.0, 1..=32) { Some(1 << (self.0 - 1)) } else { None }
    }
}

bitflags::bitflags! {
    /// The qualifiers of a variable, an executable or an fbarrier.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Modifier: u8 {
        /// It is defined here, and not just declared.
        const DEFINITION = 1;
        /// The variable does not change.
        const CONST = 2;
        const _ = !0;
    }
}

open_enum! {
    /// The kind of an entry in the code or operand section.
    pub struct Kind(u16) {
        NONE = 0x0000, ARG_BLOCK_END = 0x1000, ARG_BLOCK_START = 0x1001, COMMENT = 0x1002,
        CONTROL = 0x1003, EXTENSION = 0x1004, FBARRIER = 0x1005, FUNCTION = 0x1006,
        INDIRECT_FUNCTION = 0x1007, KERNEL = 0x1008, LABEL = 0x1009, LOC = 0x100a, MODULE = 0x100b,
        PRAGMA = 0x100c, SIGNATURE = 0x100d, VARIABLE = 0x100e, INST_ADDR = 0x2000,
        INST_ATOMIC = 0x2001, INST_BASIC = 0x2002, INST_BR = 0x2003, INST_CMP = 0x2004,
        INST_CVT = 0x2005, INST_IMAGE = 0x2006, INST_LANE = 0x2007, INST_MEM = 0x2008,
        INST_MEM_FENCE = 0x2009, INST_MOD = 0x200a, INST_QUERY_IMAGE = 0x200b,
        INST_QUERY_SAMPLER = 0x200c, INST_QUEUE = 0x200d, INST_SEG = 0x200e, INST_SEG_CVT = 0x200f,
        INST_SIGNAL = 0x2010, INST_SOURCE_TYPE = 0x2011, OPERAND_ADDRESS = 0x3000,
        OPERAND_ALIGN = 0x3001, OPERAND_CODE_LIST = 0x3002, OPERAND_CODE_REF = 0x3003,
        OPERAND_CONSTANT_BYTES = 0x3004, OPERAND_CONSTANT_IMAGE = 0x3006,
        OPERAND_CONSTANT_LIST = 0x3007, OPERAND_CONSTANT_SAMPLER = 0x3008, OPERAND_VECTOR = 0x3009,
        OPERAND_REGISTER = 0x300a, OPERAND_STRING = 0x300b, OPERAND_WAVESIZE = 0x300c,
    }
}

impl Kind {
    /// Whether it lies in the range that is set aside for operands.
    pub const fn is_operand(self) -> bool {
        matches!(self.0, 0x3000..0x4000)
    }
}
