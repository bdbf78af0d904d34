//! The operations, and the defaults that depend on them.

use crate::Width;
use crate::macros::tags;

tags! {
    /// An operation. Those from 0x8000 are the extensions `amd:gcn`, `amd:mipmap` and `amd:dg`.
    Opcode(u16) {
        NOP = 0 "nop", ABS = 1 "abs", ADD = 2 "add", BORROW = 3 "borrow", CARRY = 4 "carry",
        CEIL = 5 "ceil", COPYSIGN = 6 "copysign", DIV = 7 "div", FLOOR = 8 "floor", FMA = 9 "fma",
        FRACT = 10 "fract", MAD = 11 "mad", MAX = 12 "max", MIN = 13 "min", MUL = 14 "mul",
        MULHI = 15 "mulhi", NEG = 16 "neg", REM = 17 "rem", RINT = 18 "rint", SQRT = 19 "sqrt",
        SUB = 20 "sub", TRUNC = 21 "trunc", MAD24 = 22 "mad24", MAD24HI = 23 "mad24hi",
        MUL24 = 24 "mul24", MUL24HI = 25 "mul24hi", SHL = 26 "shl", SHR = 27 "shr", AND = 28 "and",
        NOT = 29 "not", OR = 30 "or", POPCOUNT = 31 "popcount", XOR = 32 "xor",
        BITEXTRACT = 33 "bitextract", BITINSERT = 34 "bitinsert", BITMASK = 35 "bitmask",
        BITREV = 36 "bitrev", BITSELECT = 37 "bitselect", FIRSTBIT = 38 "firstbit",
        LASTBIT = 39 "lastbit", COMBINE = 40 "combine", EXPAND = 41 "expand", LDA = 42 "lda",
        MOV = 43 "mov", SHUFFLE = 44 "shuffle", UNPACKHI = 45 "unpackhi", UNPACKLO = 46 "unpacklo",
        PACK = 47 "pack", UNPACK = 48 "unpack", CMOV = 49 "cmov", CLASS = 50 "class",
        NCOS = 51 "ncos", NEXP2 = 52 "nexp2", NFMA = 53 "nfma", NLOG2 = 54 "nlog2",
        NRCP = 55 "nrcp", NRSQRT = 56 "nrsqrt", NSIN = 57 "nsin", NSQRT = 58 "nsqrt",
        BITALIGN = 59 "bitalign", BYTEALIGN = 60 "bytealign", PACKCVT = 61 "packcvt",
        UNPACKCVT = 62 "unpackcvt", LERP = 63 "lerp", SAD = 64 "sad", SADHI = 65 "sadhi",
        SEGMENTP = 66 "segmentp", FTOS = 67 "ftos", STOF = 68 "stof", CMP = 69 "cmp",
        CVT = 70 "cvt", LD = 71 "ld", ST = 72 "st", ATOMIC = 73 "atomic",
        ATOMICNORET = 74 "atomicnoret", SIGNAL = 75 "signal", SIGNALNORET = 76 "signalnoret",
        MEMFENCE = 77 "memfence", RDIMAGE = 78 "rdimage", LDIMAGE = 79 "ldimage",
        STIMAGE = 80 "stimage", IMAGEFENCE = 81 "imagefence", QUERYIMAGE = 82 "queryimage",
        QUERYSAMPLER = 83 "querysampler", CBR = 84 "cbr", BR = 85 "br", SBR = 86 "sbr",
        BARRIER = 87 "barrier", WAVEBARRIER = 88 "wavebarrier", ARRIVEFBAR = 89 "arrivefbar",
        INITFBAR = 90 "initfbar", JOINFBAR = 91 "joinfbar", LEAVEFBAR = 92 "leavefbar",
        RELEASEFBAR = 93 "releasefbar", WAITFBAR = 94 "waitfbar", LDF = 95 "ldf",
        ACTIVELANECOUNT = 96 "activelanecount", ACTIVELANEID = 97 "activelaneid",
        ACTIVELANEMASK = 98 "activelanemask", ACTIVELANEPERMUTE = 99 "activelanepermute",
        CALL = 100 "call", SCALL = 101 "scall", ICALL = 102 "icall", RET = 103 "ret",
        ALLOCA = 104 "alloca", CURRENTWORKGROUPSIZE = 105 "currentworkgroupsize",
        CURRENTWORKITEMFLATID = 106 "currentworkitemflatid", DIM = 107 "dim",
        GRIDGROUPS = 108 "gridgroups", GRIDSIZE = 109 "gridsize",
        PACKETCOMPLETIONSIG = 110 "packetcompletionsig", PACKETID = 111 "packetid",
        WORKGROUPID = 112 "workgroupid", WORKGROUPSIZE = 113 "workgroupsize",
        WORKITEMABSID = 114 "workitemabsid", WORKITEMFLATABSID = 115 "workitemflatabsid",
        WORKITEMFLATID = 116 "workitemflatid", WORKITEMID = 117 "workitemid",
        CLEARDETECTEXCEPT = 118 "cleardetectexcept", GETDETECTEXCEPT = 119 "getdetectexcept",
        SETDETECTEXCEPT = 120 "setdetectexcept", ADDQUEUEWRITEINDEX = 121 "addqueuewriteindex",
        CASQUEUEWRITEINDEX = 122 "casqueuewriteindex", LDQUEUEREADINDEX = 123 "ldqueuereadindex",
        LDQUEUEWRITEINDEX = 124 "ldqueuewriteindex", STQUEUEREADINDEX = 125 "stqueuereadindex",
        STQUEUEWRITEINDEX = 126 "stqueuewriteindex", CLOCK = 127 "clock", CUID = 0x80 "cuid",
        DEBUGTRAP = 0x81 "debugtrap", GROUPBASEPTR = 0x82 "groupbaseptr",
        KERNARGBASEPTR = 0x83 "kernargbaseptr", LANEID = 0x84 "laneid", MAXCUID = 0x85 "maxcuid",
        MAXWAVEID = 0x86 "maxwaveid", NULLPTR = 0x87 "nullptr", WAVEID = 0x88 "waveid",
        AMD_GCN_MADU = 0x8000 "amd_gcn_madu", AMD_GCN_MADS = 0x8001 "amd_gcn_mads",
        AMD_GCN_MAX3 = 0x8002 "amd_gcn_max3", AMD_GCN_MIN3 = 0x8003 "amd_gcn_min3",
        AMD_GCN_MED3 = 0x8004 "amd_gcn_med3", AMD_GCN_FLDEXP = 0x8005 "amd_gcn_fldexp",
        AMD_GCN_FREXP_EXP = 0x8006 "amd_gcn_frexp_exp",
        AMD_GCN_FREXP_MANT = 0x8007 "amd_gcn_frexp_mant",
        AMD_GCN_TRIG_PREOP = 0x8008 "amd_gcn_trig_preop", AMD_GCN_BFM = 0x8009 "amd_gcn_bfm",
        AMD_GCN_LD = 0x800a "amd_gcn_ld", AMD_GCN_ST = 0x800b "amd_gcn_st",
        AMD_GCN_ATOMIC = 0x800c "amd_gcn_atomic",
        AMD_GCN_ATOMICNORET = 0x800d "amd_gcn_atomicNoRet", AMD_GCN_SLEEP = 0x800e "amd_gcn_sleep",
        AMD_GCN_PRIORITY = 0x800f "amd_gcn_priority",
        AMD_GCN_REGION_ALLOC = 0x8010 "amd_gcn_region_alloc", AMD_GCN_MSAD = 0x8011 "amd_gcn_msad",
        AMD_GCN_QSAD = 0x8012 "amd_gcn_qsad", AMD_GCN_MQSAD = 0x8013 "amd_gcn_mqsad",
        AMD_GCN_MQSAD4 = 0x8014 "amd_gcn_mqsad4", AMD_GCN_SADW = 0x8015 "amd_gcn_sadw",
        AMD_GCN_SADD = 0x8016 "amd_gcn_sadd",
        AMD_GCN_ATOMIC_CONSUME = 0x8017 "amd_gcn_atomic_consume",
        AMD_GCN_ATOMIC_APPEND = 0x8018 "amd_gcn_atomic_append",
        AMD_GCN_B4XCHG = 0x8019 "amd_gcn_b4xchg", AMD_GCN_B32XCHG = 0x801a "amd_gcn_b32xchg",
        AMD_GCN_MAX = 0x801b "amd_gcn_max", AMD_GCN_MIN = 0x801c "amd_gcn_min",
        AMD_GCN_DIVRELAXED = 0x801d "amd_gcn_divrelaxed",
        AMD_GCN_DIVRELAXEDNARROW = 0x801e "amd_gcn_divrelaxednarrow",
        AMD_MIPMAP_RDIMAGELOD = 0x801f "amd_mipmap_rdimagelod",
        AMD_MIPMAP_RDIMAGEGRAD = 0x8020 "amd_mipmap_rdimagegrad",
        AMD_MIPMAP_LDIMAGEMIP = 0x8021 "amd_mipmap_ldimagemip",
        AMD_MIPMAP_STIMAGEMIP = 0x8022 "amd_mipmap_stimagemip",
        AMD_MIPMAP_QUERYIMAGE = 0x8023 "amd_mipmap_queryimage",
        AMD_DG_GROUPSTATICSIZE = 0x8024 "amd_dg_groupstaticsize",
        AMD_DG_GROUPTOTALSIZE = 0x8025 "amd_dg_grouptotalsize",
    }
}

impl Opcode {
    /// The width that an instruction has when its text names none.
    pub const fn default_width(self) -> Width {
        match self {
            Self::BR | Self::CALL | Self::BARRIER => Width::ALL,
            Self::WAVEBARRIER
            | Self::ARRIVEFBAR
            | Self::JOINFBAR
            | Self::LEAVEFBAR
            | Self::WAITFBAR => Width::WAVESIZE,
            Self::ST | Self::ALLOCA | Self::AMD_GCN_ST => Width::NONE,
            _ => Width::ONE,
        }
    }

    /// Which operand gives the mnemonic its `v2`, `v3` or `v4`, if it is a vector.
    pub const fn vector_operand(self) -> Option<usize> {
        match self {
            Self::COMBINE => Some(1),
            Self::EXPAND
            | Self::LD
            | Self::ST
            | Self::ACTIVELANEMASK
            | Self::RDIMAGE
            | Self::LDIMAGE
            | Self::STIMAGE
            | Self::AMD_GCN_LD
            | Self::AMD_GCN_ST
            | Self::AMD_MIPMAP_RDIMAGELOD
            | Self::AMD_MIPMAP_RDIMAGEGRAD
            | Self::AMD_MIPMAP_LDIMAGEMIP
            | Self::AMD_MIPMAP_STIMAGEMIP => Some(0),
            _ => None,
        }
    }
}
